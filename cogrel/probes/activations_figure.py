"""Decoding accuracy by layer, with a panel for each thing that is decoded."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cogrel.analysis.figures import COLOURS, MARKERS, short
from cogrel.probes.activations import HELD_OUT
from cogrel.probes.drawing import by_design, captioned, seeds_of

_MOST_TICKS = 20
_CAPTION = (
    "Balanced accuracy of a linear decoder on trials, or whole families, that it was not fitted on. "
    "One line for each seed, with its 95% interval. The dashed line is chance."
)


def draw(path: Path, runs: Sequence[xr.Dataset]) -> None:
    designs, n_columns = by_design(runs), max(run.sizes["target"] for run in runs)
    with captioned(path, max(6, 3.8 * n_columns), 0.3 + 3.3 * len(designs), _CAPTION, runs) as canvas:
        for part, (title, seeds) in zip(
            canvas.subfigures(len(designs), squeeze=False).flat, designs.items(), strict=True
        ):
            part.suptitle(f"{short(title, 70)}, {seeds_of(seeds)}", x=0.01, ha="left", fontweight="bold")
            panels, targets = part.subplots(1, n_columns, sharey=True, squeeze=False)[0], seeds[0]["target"]
            for axes, target in zip(panels, targets.to_numpy(), strict=False):
                _panel(axes, [run.sel(target=target) for run in seeds if target in run["target"]])
                axes.set_title(f"The {target}", loc="left")
            for axes in panels[len(targets) :]:
                axes.set_axis_off()
            panels[0].set(ylabel="Decoded (%)", ylim=(-2, 102))
            keys = [
                Line2D([], [], color=COLOURS[k], marker=MARKERS[k], markersize=3, label=f"new {kind}")
                for k, kind in enumerate(HELD_OUT)
                if seeds[0]["accuracy"].sel(held_out=kind).notnull().any()
            ]
            panels[0].legend(handles=keys, frameon=False, loc="lower left")


def _panel(axes: Axes, runs: Sequence[xr.Dataset]) -> None:
    for run in runs:
        for k, kind in enumerate(HELD_OUT):
            own, depth = run.sel(held_out=kind), run["depth"]
            axes.plot(depth, 100 * own["accuracy"], color=COLOURS[k], marker=MARKERS[k], markersize=3)
            shade = 0.18 / len(runs)
            axes.fill_between(depth, 100 * own["low"], 100 * own["high"], color=COLOURS[k], alpha=shade, lw=0)
            if len(depth) == 1:
                axes.vlines(depth, 100 * own["low"], 100 * own["high"], color=COLOURS[k], alpha=0.5)
    axes.axhline(100 * float(runs[0]["chance"]), color="0.35", linestyle="--", linewidth=1, zorder=1)
    layers = runs[0]["layer"].to_numpy()
    ticks = np.arange(len(layers))[:: -int(np.ceil(len(layers) / _MOST_TICKS))]
    names = [short(layers[tick], 24) for tick in ticks]
    axes.set_xticks(ticks, names, rotation=60, ha="right", rotation_mode="anchor", fontsize=7)
