"""Time the default analysis and a logistic mixed model: python benchmarks/stats.py.

On one thread of a first-generation AMD EPYC, the default analysis of 7 models, 4 tasks, 14 families and 10
seeds takes 1.3 s of processor time, or 18 s with 5% of its cells missing. `FORMULA` takes 1.0 s on 10,000
trials and 8.8 s on 100,000.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from cogrel.analysis.stats import stats

SHAPE = {"model": 7, "task": 4, "family": 14, "seed": 10}
FORMULA = "correct ~ cue + (cue||subject) + (1|item)"
TRIALS = 11_200
SPREADS = {("model",): 1.0, ("family",): 1.0, ("model", "family"): 0.6, ("model", "task", "seed"): 0.3}


def simulate(rng: np.random.Generator) -> pd.DataFrame:
    table = pd.MultiIndex.from_product(map(range, SHAPE.values()), names=list(SHAPE)).to_frame(index=False)
    logit = rng.normal(1.5, 0.25, len(table))
    for columns, spread in SPREADS.items():
        level = table.groupby(list(columns)).ngroup().to_numpy()
        logit += rng.normal(0, spread, level.max() + 1)[level]
    return table.assign(trained=table["family"] == 0, n=TRIALS, correct=rng.binomial(TRIALS, expit(logit)))


def simulate_trials(rng: np.random.Generator, subjects: int, items: int = 100) -> pd.DataFrame:
    subject, item = (index.ravel() for index in np.indices((subjects, items)))
    cue = rng.integers(0, 2, len(item))
    logit = rng.normal(0.5, 1, subjects)[subject] + rng.normal(0, 0.5, items)[item]
    logit += rng.normal(0.3, 0.4, subjects)[subject] * cue
    return pd.DataFrame(
        {"subject": subject, "item": item, "cue": cue, "correct": rng.binomial(1, expit(logit))}
    )


def main() -> None:
    table = simulate(np.random.default_rng(0))
    cases = [
        ("balanced", table, None),
        ("5% of cells missing", table.sample(frac=0.95, random_state=0), None),
    ]
    cases += [(FORMULA, simulate_trials(np.random.default_rng(0), n), FORMULA) for n in (100, 1000)]
    with tempfile.TemporaryDirectory() as folder:
        for name, rows, formula in cases:
            rows.to_csv(path := Path(folder) / "table.csv", index=False)
            start = time.process_time()
            stats(path, formula=formula).render()
            print(f"{name}: {len(rows):,} rows in {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
