"""Which parts of a model moved while it learned (Puebla & Bowers, 2024, Appendix A)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.ticker import MaxNLocator

from cogrel.analysis.figures import COLOURS
from cogrel.probes.drawing import by_design, captioned, seeds_of
from cogrel.probes.probed_run import ProbedRun, Unsuitable
from cogrel.training.drift import COLUMN

_LINE_STYLES = ("-", "--", ":", "-.")


def measure(probed: ProbedRun) -> xr.Dataset:
    curve = probed.curve()
    columns = [column for column in curve if column.startswith(COLUMN)]
    if not columns:
        raise Unsuitable(f"{probed.run.title} has no record of its weights' drift. Train it again.")
    names = np.array([column.removeprefix(COLUMN) for column in columns], object)
    data = xr.Dataset(coords={"epoch": curve.index.to_numpy(), "part": names})
    data["cosine"] = ("epoch", "part"), curve[columns].to_numpy(float)
    data["train_loss"] = "epoch", curve["train_loss"].to_numpy(float)
    last, loss = data["cosine"].isel(epoch=-1).to_series(), curve["train_loss"]
    parts = ", ".join(
        f"{part} {'undefined (it began at zero)' if np.isnan(value) else f'{value:.4f}'}"
        for part, value in last.items()
    )
    start = "the weights with which each stage began" if "stage" in curve else "the initial weights"
    return data.assign_attrs(
        since=start,
        summary=f"After {len(curve)} epoch(s), the cosine similarity to {start} is: {parts}. "
        f"The training loss went from {loss.iloc[0]:.3g} in the first epoch to {loss.iloc[-1]:.3g}.",
    )


def draw(path: Path, runs: Sequence[xr.Dataset]) -> None:
    designs = by_design(runs)
    since = " or ".join(dict.fromkeys(run.attrs["since"] for run in runs))
    caption = f"Similarity to {since}, with one line for each seed. Frozen parameters are left out."
    with captioned(path, 8, 2.7 * len(designs), caption, runs) as canvas:
        rows = canvas.subplots(len(designs), 2, squeeze=False, sharey="col")
        for (drift, loss), (title, seeds) in zip(rows, designs.items(), strict=True):
            for run in seeds:
                epochs, lines = run["epoch"].to_numpy(), []
                for k, values in enumerate(run["cosine"].to_numpy().T):
                    style, colour = _LINE_STYLES[k % len(_LINE_STYLES)], COLOURS[k % len(COLOURS)]
                    lines += drift.plot(
                        np.r_[0, epochs], np.r_[1, values], style, color=colour, linewidth=1.2
                    )
                loss.plot(epochs, run["train_loss"], ".-", color="0.3", linewidth=1)
            parts = run["part"].to_numpy()
            loss.legend(lines, parts, title="Part", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
            drift.set_title(f"{title}, {seeds_of(seeds)}", loc="left", fontweight="bold")
            drift.set(xlabel="Epoch", ylabel="Cosine similarity")
            loss.set(xlabel="Epoch", ylabel="Training loss", xlim=drift.get_xlim())
            for axes in (drift, loss):
                axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        # Rounding errors must not fill the axis and look like drift.
        drift.set_ylim(min(0.99, drift.get_ylim()[0]), max(1.001, drift.get_ylim()[1]))
        loss.set_ylim(bottom=min(0, loss.get_ylim()[0]), top=1.05 * abs(loss.get_ylim()[1]))
