"""Accuracy by condition and model, for the terminal."""

import pandas as pd
from rich import box
from rich.table import Table

from cogrel._support.console import plain_table
from cogrel.analysis.intervals import caveats, marked_names, summarise
from cogrel.results.records import task_title

_MODELS_SIDE_BY_SIDE = 3


def accuracy_text(results: pd.DataFrame) -> str:
    """Return one table for each suite and task."""
    parts = []
    for (suite, task), summary in summarise(results).groupby(["suite", "task"], sort=False):
        chance = summary["chance"].iloc[0]
        parts.append(f"{task_title(task, suite)}: % correct [95% interval]; chance is {chance:.0%}")
        subjects = summary["subject"].unique().tolist()
        for start in range(0, len(subjects), _MODELS_SIDE_BY_SIDE):
            parts.append(plain_table(_table(summary, subjects[start : start + _MODELS_SIDE_BY_SIDE])))
        key = ["* trained on"] if summary["trained"].any() else []
        parts.append("\n".join([*key, *caveats(summary)]))
    return "".join(f"{part}\n\n" for part in parts)


def _table(summary: pd.DataFrame, subjects: list[str]) -> Table:
    table = Table("condition", box=box.MARKDOWN)
    names = marked_names(summary)
    for heading in ("trials", *map(names.__getitem__, subjects)):
        table.add_column(heading, justify="right")
    cells = {(row.condition, row.subject): row for row in summary.itertuples() if row.subject in subjects}
    held_out = []
    for condition in summary["condition"].unique():
        rows = [cells.get((condition, subject)) for subject in subjects]
        if not (present := [row for row in rows if row is not None]):
            continue
        sizes = "/".join(dict.fromkeys(f"{row.n_trials:,}" for row in present))
        figures = [
            f"{100 * r.accuracy:5.1f} [{100 * r.low:4.1f}, {100 * r.high:5.1f}]" if r else "" for r in rows
        ]
        measure = present[0].measure
        trained = any(row.trained for row in present)
        mark = " *" if trained else "" if measure == "accuracy" else f" ({measure})"
        table.add_row(condition + mark, sizes, *figures)
        if not mark:
            held_out.append(rows)
    if len(held_out) > 1 and summary["stage"].eq("").all():
        # A mean over some of the conditions could not be compared with its neighbours.
        means = [
            f"{100 * sum(row.accuracy for row in column) / len(column):.1f}" if all(column) else ""
            for column in zip(*held_out, strict=True)
        ]
        table.add_row(f"mean of the {len(held_out)} others", "", *means)
    return table
