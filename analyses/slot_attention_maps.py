"""Where each slot of a trained slot model attends, on the run's own test trials.

python analyses/slot_attention_maps.py results/runs/RUN --out attention.png
"""

import argparse

import common
import numpy as np
import slot_runs
from scipy.stats import sem

from cogrel.analysis.segmentation import foreground_ari, write_mask_figure

SHOWN = 6

parser = slot_runs.make_parser(__doc__)


def main(arguments: argparse.Namespace) -> None:
    seen = slot_runs.look(arguments)
    truths = [trial.masks() for trial in seen.trials]
    # Any tiling of the canvas parts some objects, so another trial's maps show what comes for free.
    own, other = (list(map(foreground_ari, truths, np.roll(seen.attention, k, axis=0))) for k in (0, 1))
    finding = (
        f"Foreground ARI {np.mean(own):.2f} (SE {sem(own):.2f}); "
        f"with another trial's maps, {np.mean(other):.2f} (SE {sem(other):.2f})."
    )
    images = [trial.images()[0] for trial in seen.trials[:SHOWN]]
    write_mask_figure(images, None, list(seen.attention[:SHOWN]), f"{seen.title}\n{finding}", arguments.out)
    print(seen.title, finding, f"Figure: {arguments.out}", sep="\n")


if __name__ == "__main__":
    common.run(parser, main)
