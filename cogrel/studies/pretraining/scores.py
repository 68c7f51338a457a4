"""How well a pretrained autoencoder's slots divide test trials into their objects."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.nn import functional

from cogrel._support.console import progress
from cogrel._support.tables import write_table
from cogrel.analysis.segmentation import foreground_ari, write_mask_figure
from cogrel.models.network import Network
from cogrel.results.runs import SEGMENTATION
from cogrel.stimuli.stream import TrialStream

MASKS = "masks.png"
_SHOWN = 6


def score_slots(
    network: Network, streams: list[TrialStream], n: int, folder: Path, record: dict[str, Any]
) -> pd.DataFrame:
    rows, examples = [], []
    with progress("Scoring masks", n * len(streams)) as advance:
        for stream in streams:
            scores = []
            for trial in stream.trials(range(n)):
                image = trial.images()[0]
                reconstruction, masks = _segment(network, image)
                scores.append(foreground_ari(trial.masks(), masks))
                if trial.index < max(1, _SHOWN // len(streams)):
                    examples.append((image, reconstruction, masks))
                advance(1)
            mean, error = np.mean(scores), pd.Series(scores).sem()
            rows.append((stream.task.name, stream.family.name, n, mean, error, record["scale"]))
    table = pd.DataFrame(rows, columns=["task", "family", "n_trials", "foreground_ari", "se", "scale"])
    origin = "imported weights" if record["imported"] else f"{record['scale']} scale"
    title = f"Slot masks on test trials ({origin}). Foreground ARI {table['foreground_ari'].mean():.2f}."
    images, reconstructions, all_masks = zip(*examples[: 2 * _SHOWN], strict=True)
    write_mask_figure(images, reconstructions, all_masks, title, folder / MASKS)
    write_table(table, folder / SEGMENTATION)
    return table


def _segment(network: Network, image: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the reconstruction as (y, x, channel) in [0, 1], and the masks at the image's size."""
    model: Any = network.model
    steps = network.preprocess
    with torch.no_grad():
        reconstruction, masks = model.reconstruct(
            steps(torch.from_numpy(image).to(steps.mean.device).movedim(-1, 0)[None])
        )
        masks = functional.interpolate(masks, image.shape[:2], mode="bilinear")
    image_again = (reconstruction * steps.std + steps.mean)[0].movedim(0, -1)
    return image_again.cpu().numpy(), masks[0].cpu().numpy()
