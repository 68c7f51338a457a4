"""Choose each encoder's layer on validation, and tabulate its accuracy in the 13 other families.

    cogrel evaluate analyses/encoders/similarity.yaml --out similarity
    cogrel evaluate analyses/encoders/head.yaml --out head
    python analyses/encoders/summarise.py similarity head --out counts.csv

Given only a counts.csv that it wrote, it prints the same table.

Each family has 16 test trials. Similarity fits its threshold on 60 trials, and has 80 for validation. A head
has 500 trials for training and 100 for validation.
"""

import argparse
from pathlib import Path

import pandas as pd

TASKS = ["mts", "sd", "sosd", "rmts"]
READOUTS = {"similarity": "similarity", "network": "head"}


def read_counts(source: Path) -> pd.DataFrame:
    """Return a row for each run, with its counts outside the training family."""
    if source.suffix == ".csv":
        return pd.read_csv(source, dtype={"layer": str})
    table = pd.read_csv(source / "results.csv", dtype={"model.layer": str}).query("family != 'original'")
    table = table.assign(readout=table["kind"].map(READOUTS), layer=table["model.layer"].fillna("output"))
    runs = table.groupby(["readout", "subject", "task", "layer", "validation_accuracy"], sort=False)
    return runs[["n_trials", "n_correct"]].sum().reset_index().round(4)


def table_of(counts: pd.DataFrame) -> str:
    lines = [
        f"| readout | model | {' | '.join(task.upper() for task in TASKS)} |",
        "|---|---|--:|--:|--:|--:|",
    ]
    for (readout, model), own in counts.groupby(["readout", "subject"], sort=False):
        # Of layers that tie, the earliest.
        chosen = own.loc[own.groupby("task")["validation_accuracy"].idxmax()].set_index("task").loc[TASKS]
        cells = [
            f"{100 * row.validation_accuracy:.0f}, **{100 * row.n_correct / row.n_trials:.0f}**"
            + (f" ({row.layer})" if own["layer"].nunique() > 1 else "")
            for row in chosen.itertuples()
        ]
        lines.append(f"| {readout} | `{model}` | {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, help="where to write the counts")
    arguments = parser.parse_args()
    counts = pd.concat(map(read_counts, arguments.sources), ignore_index=True)
    if arguments.out:
        counts.to_csv(arguments.out, index=False)
    print(table_of(counts))
