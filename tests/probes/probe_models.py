"""Models whose behaviour is known beforehand, and a way to give them a run folder."""

from pathlib import Path

import torch
from torch import nn

import cogrel

BRIEFLY = {"train_size": 8, "validation_size": 4, "test_size": 20, "epochs": 1, "batch_size": 8}


class PixelMatcher(nn.Module):
    """Says "same" exactly when its two images are equal."""

    presentation = "centred-objects"

    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.tensor(5.0))

    def forward(self, objects):
        sign = 2.0 * (objects[:, 0] == objects[:, 1]).flatten(1).all(1) - 1
        return self.gain * torch.stack([sign, -sign], 1)


class Linear(nn.Module):
    """Its integrated gradients are its weights times the change in its input."""

    preprocessing = cogrel.Preprocessing(grey=True)

    def __init__(self, n_answers):
        super().__init__()
        self.layer = nn.Linear(128 * 128, n_answers)

    def forward(self, images):
        return self.layer(images.flatten(1))


def trained(out, model, /, task="sd", seeds=1, **settings):
    """Return the folder of the first run."""
    cogrel.evaluate(
        out=out, models=model, tasks=task, test_families="original", seeds=seeds, settings=BRIEFLY | settings
    )
    return min(Path(out, "runs").iterdir())
