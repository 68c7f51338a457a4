"""The figure of accuracy by condition."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogrel.analysis.figures import COLOURS, MARKERS, figure, short, wrapped
from cogrel.analysis.intervals import NOT_LEARNED, caveats, marked_names, summarise
from cogrel.results.records import task_title

FIGURE = "accuracy.png"
UPRIGHT_WIDTH = 3.7
"""In inches: a phone's screen, or one column of a journal."""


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
            key = _panel(axes, panel, subjects, upright=False)
            axes.legend(*key, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
            axes.set_title(short(task_title(task, suite), 80), loc="left", fontweight="bold")
        canvas.supxlabel("\n".join(notes), fontsize=8, x=0.01, ha="left")


def write_upright_figure(summary: pd.DataFrame, path: Path) -> None:
    """Draw one suite and task with its conditions as rows. `summary` is from `summarise`."""
    subjects = summary["subject"].unique().tolist()
    lines = max(_condition_label(name).count("\n") + 1 for name in summary["condition"])
    row = max(0.06 + 0.14 * lines, 0.08 * len(subjects))
    key_lines = 2 + sum(_subject_label(name).count("\n") + 1 for name in marked_names(summary).values())
    # The figure may be shown without the report, so it carries the main caveats.
    notes = [note for note in caveats(summary) if note.startswith(("Quick", "Not accuracy"))]
    if summary["n_not_learned"].any():
        notes.insert(0, f"{NOT_LEARNED} Some or all seeds did not learn.")
    text = "\n".join(wrapped(note, 54) for note in ["Bars are 95% intervals.", *notes])
    height = 1 + row * summary["condition"].nunique() + 0.19 * key_lines + 0.15 * text.count("\n")
    with figure(path, UPRIGHT_WIDTH, height) as canvas:
        key = _panel(canvas.subplots(), summary, subjects, upright=True)
        title = task_title(summary["task"].iloc[0], summary["suite"].iloc[0])
        style: dict[str, Any] = {"alignment": "left", "title_fontproperties": {"weight": "bold"}}
        canvas.legend(*key, loc="outside upper left", frameon=False, title=short(title, 38), **style)
        canvas.supxlabel(text, fontsize=9, x=0.01, ha="left")


def _condition_label(name: str) -> str:
    return wrapped(name, 20)


def _subject_label(name: str) -> str:
    return wrapped(name, 30)


def _panel(
    axes: Axes, panel: pd.DataFrame, subjects: list[str], *, upright: bool
) -> tuple[list[Any], list[str]]:
    """Draw the marks and the axes, and return the handles and labels of their legend."""
    conditions = panel.drop_duplicates("condition").reset_index()
    position = {name: index for index, name in enumerate(conditions["condition"])}
    present = [subject for subject in subjects if subject in set(panel["subject"])]
    handles, labels = [], []
    for place, subject in enumerate(present):
        rows, style = panel[panel["subject"] == subject], subjects.index(subject)
        shift = (place - (len(present) - 1) / 2) * min(0.22, 0.8 / len(present))
        margins = 100 * np.array([rows["accuracy"] - rows["low"], rows["high"] - rows["accuracy"]])
        at, scores = rows["condition"].map(position) + shift, 100 * rows["accuracy"]
        handles.append(
            axes.errorbar(
                x=scores if upright else at,
                y=at if upright else scores,
                xerr=margins.clip(min=0) if upright else None,
                yerr=None if upright else margins.clip(min=0),
                fmt=MARKERS[style % len(MARKERS)],
                color=COLOURS[style % len(COLOURS)],
                markersize=4,
                markerfacecolor="white" if rows["n_not_learned"].all() else None,
                elinewidth=1,
                capsize=2,
            )
        )
        labels.append(_subject_label(marked_names(rows)[subject]))
    chance = 100 * panel["chance"].iloc[0]
    line, span = (axes.axvline, axes.axhspan) if upright else (axes.axhline, axes.axvspan)
    extras: dict[str, Any] = {"chance": line(chance, color="0.35", linestyle="--", linewidth=1, zorder=1)}
    trained = panel.loc[panel["trained"].astype(bool), "condition"]
    for index in conditions.index[conditions["condition"].isin(trained)]:
        extras["trained on"] = span(index - 0.5, index + 0.5, color="0.92", linewidth=0, zorder=0)
    label = "Accuracy (%)" if panel["measure"].eq("accuracy").all() else "Accuracy or share (%)"
    limits = max(0, 10 * np.floor(min(chance - 5, 100 * panel["low"].min()) / 10)), 102
    if upright:
        axes.set_yticks(conditions.index, list(map(_condition_label, position)))
        axes.set(ylim=(len(position) - 0.5, -0.5), xlim=limits, xlabel=label)
        axes.hlines(conditions.index[1:] - 0.5, *limits, color="0.88", linewidth=0.6)
    else:
        names = [short(name, 46 if "=" in name else 26) for name in position]
        axes.set_xticks(conditions.index, names, rotation=40, ha="right", rotation_mode="anchor")
        axes.set(xlim=(-0.5, len(position) - 0.5), ylim=limits, ylabel=label)
    axes.grid(axis="x" if upright else "y", color="0.88", linewidth=0.6)
    axes.set_axisbelow(True)
    return [*handles, *extras.values()], [*labels, *extras]
