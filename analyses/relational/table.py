"""Test a results folder's `premack` runs with stray pixels, and tabulate the held-out families.

for study in analyses/relational/*.yaml; do cogrel evaluate $study --out relational; done
python analyses/relational/table.py relational

counts.csv beside this script holds the manual's results, from one thread of a 2 GHz Xeon. The baselines have
short budgets. In premack, object-files has 2,000 trials, and small-cnn has 16,000 for two epochs. In
premack-controlled, both have 2,000 trials for five epochs. All seeds meet the same test trials.

The stray pixels touch a contour. Those of the severe probe keep clear of the objects, and are easier.
The manual's two figures come from these commands:

cogrel probe pixel-inversion relational --task sd --seed 0
cogrel probe severe relational --task sd --seed 0 --trials 100
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy import ndimage

import cogrel

STRAYS = 10
CELL = ["suite", "task", "condition", "model", "seed"]


def with_strays(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ink background pixels that touch a contour, by a side or a corner, in that contour's colour."""
    spread = ndimage.minimum_filter(image, (3, 3, 1))
    beside = np.flatnonzero((image == 255).all(axis=2) & (spread < 255).any(axis=2))
    chosen, result = rng.choice(beside, STRAYS, replace=False), image.copy()
    result.reshape(-1, 3)[chosen] = spread.reshape(-1, 3)[chosen]
    return result


@torch.no_grad()
def stray_counts(folder: Path, cells: pd.DataFrame) -> pd.DataFrame:
    """Show each run its own test trials again, with stray pixels."""
    networks = {run: cogrel.load_model(folder / "runs" / run).eval() for run in cells["run"].unique()}
    cells = cells.assign(suite="premack with strays")
    for (task, family, n), group in cells.groupby(["task", "condition", "trials"]):
        trials, rng = list(cogrel.trials(task, family, n=n)), np.random.default_rng(0)
        images = torch.from_numpy(np.stack([with_strays(trial.images()[0], rng) for trial in trials]))
        labels = torch.tensor([trial.label for trial in trials])
        for row, run in group["run"].items():
            logits = torch.cat([networks[run](batch) for batch in images.movedim(-1, 1).split(32)])
            cells.loc[row, "correct"] = int((logits.argmax(1) == labels).sum())
    return cells


def main(folder: Path) -> None:
    responses = cogrel.load_responses(folder)
    grouped = responses.groupby([*CELL, "run"], observed=True)["correct"]
    cells = grouped.agg(trials="size", correct="sum").reset_index()
    cells = pd.concat([cells, stray_counts(folder, cells[cells["suite"] == "premack"])])
    cells.drop(columns="run").to_csv(folder / "counts.csv", index=False)

    held_out = cells[~cells["condition"].str.endswith("original")]
    percent = held_out.assign(percent=100 * held_out["correct"] / held_out["trials"])
    seeds = percent.groupby(["suite", "model", "task", "seed"], observed=True)["percent"].agg(
        ["mean", "size"]
    )
    # An unfinished run has met fewer families, and its mean cannot be compared.
    table = seeds.groupby(["suite", "model", "task"], observed=True).agg(
        mean=("mean", "mean"),
        lowest=("mean", "min"),
        highest=("mean", "max"),
        seeds=("mean", "size"),
        families=("size", "min"),
    )
    print(f"% correct on the held-out families, over seeds:\n{table.round(1).to_string()}")
    print(f"Counts: {folder / 'counts.csv'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    try:
        main(parser.parse_args().results)
    except cogrel.CogrelError as error:
        parser.exit(2, f"Error: {error}\n")
