"""Time the default analysis of 7 models x 4 tasks x 14 families x 10 seeds: python benchmarks/stats.py."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from cogrel.analysis.stats import stats

SHAPE = {"model": 7, "task": 4, "family": 14, "seed": 10}
TRIALS = 11_200
SPREADS = {("model",): 1.0, ("family",): 1.0, ("model", "family"): 0.6, ("model", "task", "seed"): 0.3}


def simulate(rng: np.random.Generator) -> pd.DataFrame:
    table = pd.MultiIndex.from_product(map(range, SHAPE.values()), names=list(SHAPE)).to_frame(index=False)
    logit = rng.normal(1.5, 0.25, len(table))
    for columns, spread in SPREADS.items():
        level = table.groupby(list(columns)).ngroup().to_numpy()
        logit += rng.normal(0, spread, level.max() + 1)[level]
    return table.assign(trained=table["family"] == 0, n=TRIALS, correct=rng.binomial(TRIALS, expit(logit)))


def main() -> None:
    table = simulate(np.random.default_rng(0))
    cases = {"balanced": table, "5% of cells missing": table.sample(frac=0.95, random_state=0)}
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in cases.items():
            rows.to_csv(path := Path(folder) / "table.csv", index=False)
            start = time.perf_counter()
            stats(path).render()
            print(f"{name}: {len(rows):,} rows in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
