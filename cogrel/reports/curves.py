"""Learning curves: one line for each run, since a mean would hide the runs that never learned."""

import math
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from cogrel._support.lists import listed
from cogrel.analysis.comparative.learning import read_curve
from cogrel.analysis.figures import COLOURS, figure, footnote, short, sign, wrapped
from cogrel.analysis.intervals import caveats, summarise
from cogrel.reports.page import Block, Text, picture
from cogrel.results.figure_folder import claimed, file_name
from cogrel.results.records import task_title

_COLUMNS = 3
_KEY: dict[str, Any] = {"validation": ("-", "o"), "training": (":", "x"), "chance": ("--", "")}


def section(folder: Path, results: pd.DataFrame, figures: Path) -> list[Block]:
    blocks: list[Block] = []
    used: set[str] = set()
    single = []
    subjects = results["subject"].unique().tolist()
    for (suite, task), rows in results.groupby(["suite", "task"], sort=False):
        curves = {
            subject: found
            for subject, own in rows.groupby("subject", sort=False)
            if (found := [c for run in own["run"].unique() if (c := read_curve(folder, run)) is not None])
        }
        for subject in [name for name, own in curves.items() if max(map(len, own)) == 1]:
            single.append(f"{subject} on {task_title(task, suite)}")
            del curves[subject]
        if not curves:
            continue
        # The other caveats are about test intervals, which this figure lacks.
        notes = [note for note in caveats(summarise(rows)) if note.startswith(("Quick", "Changed", "Shaped"))]
        n_columns, n_rows = min(_COLUMNS, len(curves)), math.ceil(len(curves) / _COLUMNS)
        width = 7.2 if n_columns > 1 else 5
        text, room = footnote(
            ["One line for each run, with a point at the end of each epoch.", *notes], width
        )
        with (
            claimed(figures, file_name("learning", suite, task, used=used)) as path,
            figure(path, width, 0.5 + 2.1 * n_rows + room) as canvas,
        ):
            panels = canvas.subplots(n_rows, n_columns, sharey=True, squeeze=False)
            for axes, (subject, own) in zip(panels.flat, curves.items(), strict=False):
                _panel(axes, own, COLOURS[subjects.index(subject) % len(COLOURS)], rows["chance"].iloc[0])
                axes.set_title(wrapped(subject, 20), loc="left", fontsize=9)
            for axes in panels.flat[len(curves) :]:
                axes.set_axis_off()
            floor = panels[0, 0].get_ylim()[0] - 2
            for axes in panels[:, 0]:
                axes.set(ylabel="Accuracy (%)", ylim=(floor, 102))
            handles = [
                Line2D([], [], color="0.3", linestyle=line, marker=marker, markersize=3, linewidth=1)
                for line, marker in _KEY.values()
            ]
            panels[0, -1].legend(handles, _KEY, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
            canvas.suptitle(short(task_title(task, suite), 60), x=0.01, ha="left", fontweight="bold")
            sign(canvas, text)
        blocks.append(picture(path, f"Learning curves on {task_title(task, suite)}.", folder))
    if single:
        blocks.append(Text(f"Trained for one epoch only, and so without a curve: {listed(single)}."))
    return blocks


def _panel(axes: Axes, curves: list[pd.DataFrame], colour: str, chance: float) -> None:
    for curve in curves:
        style: dict[str, Any] = {"color": colour, "alpha": 1 if len(curves) == 1 else 0.6, "linewidth": 1.2}
        size = 3 if len(curve) < 30 else 0
        axes.plot(curve["trials_seen"], 100 * curve["validation_accuracy"], "o-", markersize=size, **style)
        axes.plot(curve["trials_seen"], 100 * curve["train_accuracy"], "x:", markersize=size, **style)
    if "stage" in (first := curves[0]) and len({tuple(curve["trials_seen"]) for curve in curves}) == 1:
        for end in first.groupby("stage", sort=False)["trials_seen"].max().iloc[:-1]:
            axes.axvline(end, color="0.88", linewidth=0.8, zorder=0)
    axes.axhline(100 * chance, color="0.35", linestyle="--", linewidth=1, zorder=1)
    axes.set_xlim(left=0)
    axes.set_xlabel("Training trials")
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
