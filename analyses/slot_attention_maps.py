"""Where each slot of a trained slot model attends, on the run's own test trials.

python analyses/slot_attention_maps.py results/runs/RUN --out attention.png

The manual's figure is of ocrabs in art-sd-reduced/study.yaml, with -n 200. The ARI says little on art/sd,
whose icons hardly move, so that another trial's maps score almost as well. It also ignores the background,
and so does not count an icon that is lost to the background's slot.
"""

import argparse
from pathlib import Path

import common
import numpy as np
import slot_runs
from matplotlib import colormaps
from scipy.stats import sem
from sklearn.metrics import adjusted_rand_score

SHOWN = 6

parser = slot_runs.make_parser(__doc__)


def foreground_ari(objects: np.ndarray, slots: np.ndarray) -> float:
    """Score (slot, y, x) maps against (object, y, x) masks, on the objects' pixels only."""
    ink = objects.any(axis=0)
    return adjusted_rand_score(objects.argmax(axis=0)[ink], slots.argmax(axis=0)[ink])


def draw(seen: slot_runs.Seen, title: str, path: Path) -> None:
    """Show the first trials, their ink coloured by slot, and each slot's map."""
    shown = seen.attention[:SHOWN]
    headings = ["trial", "ink by slot", *(f"slot {k + 1}" for k in range(shown.shape[1]))]
    with slot_runs.figure(path, 1.15 * len(headings), 1.15 * len(shown) + 0.6) as canvas:
        canvas.suptitle(title, fontsize=9)
        grid = canvas.subplots(len(shown), len(headings), subplot_kw={"xticks": [], "yticks": []})
        for row, trial, slots in zip(grid, seen.trials, shown, strict=False):
            image = trial.images()[0]
            coloured = colormaps["tab10"](slots.argmax(axis=0) % 10)
            coloured[(image == image[0, 0]).all(axis=2)] = 1
            for axes, picture in zip(row, [image, coloured, *slots], strict=True):
                axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
                axes.spines[:].set_color("0.7")
        for axes, heading in zip(grid[0], headings, strict=True):
            axes.set_title(heading, fontsize=8)


def main(arguments: argparse.Namespace) -> None:
    seen = slot_runs.look(arguments)
    truths = [trial.masks() for trial in seen.trials]
    # Any tiling of the canvas parts some objects, so another trial's maps show what comes for free.
    own, other = (list(map(foreground_ari, truths, np.roll(seen.attention, k, axis=0))) for k in (0, 1))
    finding = (
        f"Foreground ARI {np.mean(own):.2f} (SE {sem(own):.2f}); "
        f"with another trial's maps, {np.mean(other):.2f} (SE {sem(other):.2f})."
    )
    draw(seen, f"{seen.title}\n{finding}", arguments.out)
    print(seen.title, finding, f"Figure: {arguments.out}", sep="\n")


if __name__ == "__main__":
    common.run(parser, main)
