"""The figure of accuracy by condition."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogrel.analysis.figures import COLOURS, MARKERS, figure, short
from cogrel.analysis.intervals import caveats, marked_names, summarise
from cogrel.results.records import task_title

FIGURE = "accuracy.png"


def write_accuracy_figure(results: pd.DataFrame, path: Path) -> None:
    """Draw one panel for each suite and task."""
    summary = summarise(results)
    panels = list(summary.groupby(["suite", "task"], sort=False))
    subjects = summary["subject"].unique().tolist()
    most = max(panel["condition"].nunique() for _, panel in panels)
    width = min(30, max(6.5, 2.5 + most * max(0.45, 0.1 * len(subjects))))
    notes = [line for note in caveats(summary) for line in textwrap.wrap(note, int(15 * width), max_lines=3)]
    with figure(path, width, 3.3 * len(panels) + 0.16 * len(notes)) as canvas:
        for axes, ((suite, task), panel) in zip(
            canvas.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True
        ):
            _panel(axes, panel, subjects)
            axes.set_title(short(task_title(task, suite), 80), loc="left", fontweight="bold")
        canvas.supxlabel("\n".join(notes), fontsize=8, x=0.01, ha="left")


def _panel(axes: Axes, panel: pd.DataFrame, subjects: list[str]) -> None:
    conditions = panel.drop_duplicates("condition").reset_index()
    position = {name: index for index, name in enumerate(conditions["condition"])}
    present = [subject for subject in subjects if subject in set(panel["subject"])]
    handles, labels = [], []
    for place, subject in enumerate(present):
        rows, style = panel[panel["subject"] == subject], subjects.index(subject)
        shift = (place - (len(present) - 1) / 2) * min(0.22, 0.8 / len(present))
        margins = 100 * np.array([rows["accuracy"] - rows["low"], rows["high"] - rows["accuracy"]])
        handles.append(
            axes.errorbar(
                rows["condition"].map(position) + shift,
                100 * rows["accuracy"],
                margins.clip(min=0),
                fmt=MARKERS[style % len(MARKERS)],
                color=COLOURS[style % len(COLOURS)],
                markersize=4,
                markerfacecolor="white" if rows["n_not_learned"].all() else None,
                elinewidth=1,
                capsize=2,
            )
        )
        labels.append(textwrap.fill(short(marked_names(rows)[subject], 120), 30))
    chance = 100 * panel["chance"].iloc[0]
    extras: dict[str, Any] = {
        "chance": axes.axhline(chance, color="0.35", linestyle="--", linewidth=1, zorder=1)
    }
    trained = panel.loc[panel["trained"].astype(bool), "condition"]
    for index in conditions.index[conditions["condition"].isin(trained)]:
        extras["trained on"] = axes.axvspan(index - 0.5, index + 0.5, color="0.92", linewidth=0, zorder=0)
    axes.set_xticks(
        conditions.index,
        [short(name, 46 if "=" in name else 26) for name in position],
        rotation=40,
        ha="right",
        rotation_mode="anchor",
    )
    ylabel = "Accuracy (%)" if panel["measure"].eq("accuracy").all() else "Accuracy or share of choices (%)"
    floor = max(0, 10 * np.floor(min(chance - 5, 100 * panel["low"].min()) / 10))
    axes.set(xlim=(-0.5, len(position) - 0.5), ylim=(floor, 102), ylabel=ylabel)
    axes.grid(axis="y", color="0.88", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.legend(
        [*handles, *extras.values()],
        [*labels, *extras],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )
