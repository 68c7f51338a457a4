"""Summarise the authors' open data as the shipped benchmarks. docs/analysis/profiles.md credits them.

    python analyses/profiles/make_benchmarks.py FOLDER --out cogrel/analysis/comparative/data

FOLDER holds these files. Other columns in them are ignored.

    sable-meyer2021-intruder-baboons.csv            ID, shape, success (a row for each trial)
    sable-meyer2021-intruder-adults-all-trials.csv  shape, error (the group's error rate)
    sable-meyer2021-intruder-adults.csv             shape, length (the number of adults)
    sable-meyer-intruder-side-children-adults.csv   group, subject, shape_name, correct (each trial)
    zerroug2022-cvr-adults.csv                      subject, task_name, accuracy (each block of 20 trials)

Only means, spreads and covariances are written, so no subject's own data are shipped. The children's trials
with no response are left out. The adults on the intruder are known only by their mean for each shape, which
rises with the shape's regularity (r = .88).
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

# The authors' `hinge` is the right hinge, and their `rustedHinge` is the hinge.
SHAPES = {
    "square": "square",
    "rectangle": "rectangle",
    "losange": "rhombus",
    "parallelogram": "parallelogram",
    "rightKite": "right-kite",
    "isoTrapezoid": "isosceles-trapezoid",
    "kite": "kite",
    "hinge": "right-hinge",
    "rustedHinge": "hinge",
    "trapezoid": "trapezoid",
    "random": "irregular",
}
# The adults met 45 rules. cogrel draws these.
RULES = {
    "task_shape": "cvr/shape",
    "task_rot": "cvr/rotation",
    "task_flip": "cvr/flip",
    "task_pos": "cvr/position",
    "task_size": "cvr/size",
    "task_color": "cvr/colour",
    "task_count": "cvr/count",
    "task_inside": "cvr/inside",
    "task_contact": "cvr/contact",
    "task_shape_color": "cvr/shape-colour",
    "task_color_inside_1": "cvr/colour-inside",
    "task_size_inside_1": "cvr/size-inside",
    "task_pos_size_1": "cvr/position-size",
    "task_inside_count_1": "cvr/inside-count",
    "task_shape_contact_2": "cvr/shape-contact",
}
CVR_BLOCK = 20


def summarise(
    rows: pd.DataFrame, subject: str, name: str, score: str, trials_a_row: int = 1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each name's mean and SD over subjects, and the sampling covariances of those means."""
    scores = rows.astype({score: float}).pivot_table(score, subject, name)
    n = scores.count()
    summary = {"n": n, "trials": trials_a_row * rows.groupby(name)[score].count(), "mean": scores.mean()}
    parts = ((scores - scores.mean()) / np.sqrt(n * (n - 1))).fillna(0)
    return pd.DataFrame(summary | {"sd": scores.std()}), parts.T @ parts


def make(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table of means, and that of covariances, in which a pair that is not listed has 0."""
    baboons = pd.read_csv(folder / "sable-meyer2021-intruder-baboons.csv")
    children = pd.read_csv(folder / "sable-meyer-intruder-side-children-adults.csv")
    children = children[children["group"] == "children"]
    errors = pd.read_csv(folder / "sable-meyer2021-intruder-adults-all-trials.csv", index_col="shape")
    counts = pd.read_csv(folder / "sable-meyer2021-intruder-adults.csv", index_col="shape")
    # The spreads in the second file are those of first responses, and do not belong with these means.
    adults = pd.DataFrame({"n": counts["length"], "mean": 1 - errors["error"]})
    cvr = pd.read_csv(folder / "zerroug2022-cvr-adults.csv")
    cvr = cvr[cvr["task_name"].isin(RULES)]
    groups = [
        ("intruder", "baboons", 1 / 6, *summarise(baboons, "ID", "shape", "success")),
        ("intruder", "6-year-olds", 1 / 2, *summarise(children, "subject", "shape_name", "correct")),
        ("intruder", "adults", 1 / 6, adults, pd.DataFrame()),
        ("cvr", "adults", 1 / 4, *summarise(cvr, "subject", "task_name", "accuracy", CVR_BLOCK)),
    ]
    means, covariances = [], []
    for benchmark, group, chance, summary, covariance in groups:
        about, names = {"benchmark": benchmark, "group": group}, RULES if benchmark == "cvr" else SHAPES
        if unknown := set(summary.index) - set(names):
            raise SystemExit(f"The {group} have shapes that cogrel does not know: {sorted(unknown)}")
        theirs = [name for name in names if name in summary.index]
        for place, name in enumerate(theirs):
            task, condition = (names[name], "") if benchmark == "cvr" else (benchmark, names[name])
            row = {"task": task, "condition": condition, "their_name": name, "chance": chance}
            means.append(about | row | summary.loc[name].to_dict())
            covariances += [
                about | {"a": name, "b": other, "covariance": covariance.loc[name, other]}
                for other in theirs[place:]
                if name in covariance and abs(covariance.loc[name, other]) > 1e-12
            ]
    return pd.DataFrame(means), pd.DataFrame(covariances)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="the folder to write the summaries in")
    arguments = parser.parse_args()
    try:
        tables = make(arguments.folder)
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing. --help lists the files.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for table, name in zip(tables, ("benchmarks.csv", "benchmark-covariances.csv"), strict=True):
        table.to_csv(arguments.out / name, index=False, float_format="%.6g", lineterminator="\n")
