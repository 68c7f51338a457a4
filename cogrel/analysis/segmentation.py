"""How well slots divide a scene into its objects."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray

from cogrel.analysis.figures import figure


def adjusted_rand_index(truth: NDArray[np.integer], found: NDArray[np.integer]) -> float:
    """Compare two partitions (Hubert & Arabie, 1985): 1 if they are the same, and about 0 by chance."""
    counts = np.zeros((truth.max() + 1, found.max() + 1))
    np.add.at(counts, (truth, found), 1)
    both, in_truth, in_found, total = (
        (n * (n - 1) / 2).sum() for n in (counts, counts.sum(1), counts.sum(0), counts.sum())
    )
    expected, highest = in_truth * in_found / max(total, 1), (in_truth + in_found) / 2
    return 1.0 if highest == expected else float((both - expected) / (highest - expected))


def foreground_ari(true_masks: NDArray[np.bool_], slot_masks: NDArray[np.floating]) -> float:
    """Score (slot, y, x) masks against (object, y, x) ones, on the objects' pixels only."""
    ink = true_masks.any(axis=0)
    return adjusted_rand_index(true_masks.argmax(axis=0)[ink], slot_masks.argmax(axis=0)[ink])


def write_mask_figure(
    images: Sequence[NDArray[np.uint8]],
    reconstructions: Sequence[NDArray[np.floating]] | None,
    masks: Sequence[NDArray[np.floating]],
    title: str,
    path: Path,
) -> None:
    """Show each trial, any reconstruction in [0, 1], its ink coloured by slot, and each slot's mask."""
    n_trials, n_slots = len(masks), len(masks[0])
    headings = ["trial", *["reconstruction"] * (reconstructions is not None), "ink by slot"]
    headings += [f"slot {k + 1}" for k in range(n_slots)]
    with figure(path, 1.15 * len(headings), 1.15 * n_trials + 0.6) as canvas:
        canvas.suptitle(title, fontsize=9)
        grid = canvas.subplots(n_trials, len(headings), squeeze=False)
        for k, (row, image, slots) in enumerate(zip(grid, images, masks, strict=True)):
            coloured = colormaps["tab10"](slots.argmax(axis=0) % 10)
            coloured[(image == image[0, 0]).all(axis=2)] = 1
            redrawn = [] if reconstructions is None else [reconstructions[k].squeeze().clip(0, 1)]
            for axes, picture in zip(row, [image, *redrawn, coloured, *slots], strict=True):
                axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
                axes.set(xticks=[], yticks=[])
                axes.spines[:].set(visible=True, color="0.7")
        for axes, heading in zip(grid[0], headings, strict=True):
            axes.set_title(heading, fontsize=8)
