"""How well slots divide a scene into its objects."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray

from cogrel.analysis.figures import figure


def foreground_ari(true_masks: NDArray[np.bool_], slot_masks: NDArray[np.floating]) -> float:
    """Return the adjusted Rand index of (slot, y, x) masks with (object, y, x) ones, on objects' pixels."""
    from sklearn.metrics import adjusted_rand_score

    ink = true_masks.any(axis=0)
    return adjusted_rand_score(true_masks.argmax(axis=0)[ink], slot_masks.argmax(axis=0)[ink])


def write_mask_figure(
    images: Sequence[NDArray[np.uint8]],
    reconstructions: Sequence[NDArray[np.floating]],
    masks: Sequence[NDArray[np.floating]],
    title: str,
    path: Path,
) -> None:
    """Show each trial, its reconstruction in [0, 1], its ink coloured by slot, and each slot's mask."""
    n_trials, n_slots = len(masks), len(masks[0])
    headings = ["trial", "reconstruction", "ink by slot", *(f"slot {k + 1}" for k in range(n_slots))]
    with figure(path, 1.15 * len(headings), 1.15 * n_trials + 0.6) as canvas:
        canvas.suptitle(title, fontsize=9)
        grid = canvas.subplots(n_trials, len(headings), squeeze=False)
        for row, image, redrawn, slots in zip(grid, images, reconstructions, masks, strict=True):
            coloured = colormaps["tab10"](slots.argmax(axis=0) % 10)
            coloured[(image == image[0, 0]).all(axis=2)] = 1
            for axes, picture in zip(
                row, [image, redrawn.squeeze().clip(0, 1), coloured, *slots], strict=True
            ):
                axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
                axes.set(xticks=[], yticks=[])
                axes.spines[:].set(visible=True, color="0.7")
        for axes, heading in zip(grid[0], headings, strict=True):
            axes.set_title(heading, fontsize=8)
