"""Attribution maps on a logarithmic scale, with slot masks and glimpse paths."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, to_rgba_array
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from cogrel.analysis.figures import COLOURS
from cogrel.probes.attribution import relative_error
from cogrel.probes.drawing import by_design, captioned, seeds_of

_FLOOR = 1e-4
_MOST_COLUMNS = 16


def draw(path: Path, runs: Sequence[xr.Dataset]) -> None:
    """Draw one run: a column for each of its first trials, and at least one for each family."""
    (data,) = runs
    n = min(data.sizes["trial"], max(6, len(set(data["family"].to_numpy()))), _MOST_COLUMNS)
    extras = {"slot_mask": ("Slots", _slots), "glimpse_centre": ("Glimpses", _glimpses)}
    views = [view for name, view in extras.items() if name in data]
    by_choice = "chosen_image" in data
    tall = min(6, 1.45 * data.sizes["image"] * data.sizes["y"] / data.sizes["x"])
    caption = (
        f"Integrated gradients from the {data.attrs['baseline']} baseline. Error: the gap between their sum "
        f"and the output difference; over {data.attrs['tolerance']:.0%}, a map does not explain the response."
    )
    if "slot_mask" in data:
        caption += " Colours show the slot with the largest mask."
    if "glimpse_centre" in data:
        caption += " Glimpses run from the ring; the box is the last window."
    if by_choice:
        caption += " Choices run from top to bottom."
    if by_choice and views:
        caption += " The last row is of the chosen image."
    heights = [tall, tall, *[tall / data.sizes["image"] if by_choice else tall] * len(views)]
    with captioned(path, max(6, 1.2 + 1.45 * n), 1.2 + sum(heights), caption, runs) as canvas:
        bare: dict[str, list[float]] = {"xticks": [], "yticks": []}
        grid = canvas.subplots(len(heights), n, squeeze=False, height_ratios=heights, subplot_kw=bare)
        canvas.suptitle(f"{next(iter(by_design(runs)))}, {seeds_of(runs)}", x=0.01, ha="left", weight="bold")
        for k, (shown, heat, *rest) in enumerate(grid.T):
            trial = data.isel(trial=k)
            pixels = np.vstack(list(trial["pixels"].values))
            magnitude = np.vstack(list(trial["magnitude"].values))
            shown.imshow(pixels)
            title = (
                f"{trial['family'].item()}\nis: {trial['answer'].item()}\nsaid: {trial['response'].item()}"
            )
            shown.set_title(title, fontsize=8)
            scaled = (magnitude / max(magnitude.max(), 1e-30)).clip(_FLOOR)
            image = heat.imshow(scaled, norm=LogNorm(_FLOOR, 1), cmap="viridis")
            error, converged = float(relative_error(trial)), bool(trial["converged"])
            label = f"error {error:.1%}" if np.isfinite(error) else "no output difference"
            colour = "black" if converged else COLOURS[1]
            heat.set_xlabel(label if converged else f"{label}\nnot converged", fontsize=8, color=colour)
            for axes in (shown, heat):
                for edge in range(1, data.sizes["image"]):
                    axes.axhline(edge * data.sizes["y"] - 0.5, color="0.6", linewidth=0.8)
            for axes, (_, view) in zip(rest, views, strict=True):
                view(axes, trial, trial["pixels"].values[int(trial["chosen_image"])] if by_choice else pixels)
        row_names = ["Trial", "Attribution", *(name for name, _ in views)]
        for axes, name in zip(grid[:, 0], row_names, strict=True):
            axes.set_ylabel(name)
        for axes in grid.flat:
            axes.spines[:].set(visible=True, color="0.6")
        canvas.colorbar(image, ax=grid, shrink=0.7, format="%g", label="|attribution| / the trial's largest")


def _slots(axes: Axes, trial: xr.Dataset, pixels: NDArray[np.uint8]) -> None:
    winners = trial["slot_mask"].to_numpy().argmax(axis=0)
    axes.imshow(pixels)
    axes.imshow(to_rgba_array(COLOURS, alpha=0.45)[winners % len(COLOURS)])


def _glimpses(axes: Axes, trial: xr.Dataset, pixels: NDArray[np.uint8]) -> None:
    height, width = pixels.shape[:2]
    centres, extent = trial["glimpse_centre"].to_numpy(), trial["glimpse_extent"].to_numpy()[-1]
    axes.imshow(pixels, extent=(0, width, height, 0))
    axes.plot(*centres.T, ".-", color=COLOURS[1], markersize=3, linewidth=0.8)
    axes.plot(*centres[0], "o", color=COLOURS[1], markerfacecolor="none")
    axes.add_patch(Rectangle(centres[-1] - extent / 2, *extent, fill=False, color=COLOURS[0], linewidth=0.8))
    axes.set(xlim=(0, width), ylim=(height, 0))
