"""The psychometric curves of a severe test."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cogrel.analysis.figures import COLOURS, MARKERS
from cogrel.analysis.intervals import accuracy_interval
from cogrel.probes.drawing import by_design, captioned, seeds_of
from cogrel.probes.severe.changes import CHANGES, Graded
from cogrel.probes.severe.text import threshold_text

_D_PRIME = "d\N{PRIME}"


def draw(path: Path, runs: Sequence[xr.Dataset]) -> None:
    designs, answers = by_design(runs), {tuple(run["answer"].to_numpy()) for run in runs}
    covered = "test trials and seeds" if len(runs) > len(designs) else "test trials only"
    bias = f"“{next(iter(answers))[0]}”" if len(answers) == 1 else "the first answer"
    caption = (
        f"Every change keeps the right answer. Bars are 95% intervals, which cover {covered}. "
        "Dashed: chance. Dotted: the accuracy that defines the threshold. "
        f"Small panels: {_D_PRIME} (filled) and the criterion c (open), positive for a bias against {bias}."
    )
    with captioned(path, 10, 6.2 + 0.1 * len(designs), caption, runs) as canvas:
        grid = canvas.subplots(4, len(CHANGES) // 2, height_ratios=(5, 2, 5, 2), sharey="row")
        for change, upper, lower in zip(CHANGES, grid[::2].flat, grid[1::2].flat, strict=True):
            for k, seeds in enumerate(designs.values()):
                offset = (k - (len(designs) - 1) / 2) * min(0.15, 0.6 / len(designs))
                _curves(upper, lower, [run.sel(change=change.name) for run in seeds], offset, _style(k))
            _decorate(upper, lower, change, [run.sel(change=change.name) for run in runs])
        for axes, label in zip(grid[:, 0], ["Accuracy (%)", f"{_D_PRIME}, c"] * 2, strict=True):
            axes.set_ylabel(label)
        canvas.legend(
            [Line2D([], [], **_style(k)) for k in range(len(designs))],
            [f"{title}, {seeds_of(s)}; {s[0].attrs['families']}" for title, s in designs.items()],
            loc="outside upper center",
            ncols=2,
            frameon=False,
        )


def _style(k: int) -> dict[str, Any]:
    return {"color": COLOURS[k % len(COLOURS)], "marker": MARKERS[k % len(MARKERS)], "ms": 3.5, "lw": 1.2}


def _curves(upper: Axes, lower: Axes, seeds: list[xr.Dataset], offset: float, style: dict[str, Any]) -> None:
    accuracy = np.array([curve["accuracy"] for curve in seeds])
    if not len(steps := np.flatnonzero(np.isfinite(accuracy).all(axis=0))):
        return
    n_trials, mean = min(int(curve["n_trials"]) for curve in seeds), accuracy[:, steps].mean(axis=0)
    low, high = np.array([accuracy_interval(accuracy[:, step].tolist(), n_trials) for step in steps]).T
    upper.errorbar(steps + offset, 100 * mean, 100 * np.clip([mean - low, high - mean], 0, None), **style)
    d_prime = np.mean([curve["d_prime"].mean("answer") for curve in seeds], axis=0)
    criterion = np.mean([curve["criterion"].isel(answer=0) for curve in seeds], axis=0)
    lower.plot(steps + offset, d_prime[steps], **style)
    lower.plot(steps + offset, criterion[steps], linestyle=":", markerfacecolor="white", **style)


def _decorate(upper: Axes, lower: Axes, change: Graded, curves: list[xr.Dataset]) -> None:
    for chance, criterion in {(float(c["chance"]), float(c["threshold_accuracy"])) for c in curves}:
        upper.axhline(100 * chance, color="0.35", linestyle="--", linewidth=0.8, zorder=1)
        upper.axhline(100 * criterion, color="0.6", linestyle=":", linewidth=0.8, zorder=1)
    lower.axhline(0, color="0.8", linewidth=0.8, zorder=1)
    unchanged = {"foil": "own", "contrast": "100"}.get(change.name, "0")
    ticks = [unchanged, *(f"{level:g}" for level in change.levels)]
    for axes in (upper, lower):
        axes.set_xticks(range(len(ticks)), ticks if axes is lower else [], fontsize=8)
        axes.set_xlim(-0.5, len(ticks) - 0.5)
    upper.set_ylim(0, 104)
    upper.set_title(f"{change.label} ({change.unit.strip()})" if change.unit else change.label, fontsize=9)
    if not any(int(curve["n_trials"]) for curve in curves):
        note = textwrap.fill(f"Not tested: {curves[0]['not_tested_because'].item()}", 30)
    else:
        note = f"Threshold: {threshold_text(curves[0], change)}" if len(curves) == 1 else ""
    upper.text(0.04, 0.04, note, transform=upper.transAxes, fontsize=8, color="0.25")
