"""A slot decoder light enough to train on a CPU, for small dark objects on white.

It is cogrel's own, after the attention windows of Eslami et al. (2016), Attend, infer, repeat. It assumes
more than the published decoder, which must learn from scratch that objects are compact and can move.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel._support.errors import CogrelError
from cogrel.models.layers.precision import full_precision

PATCH_SIDE = 5 / 16
"""The usual side of a patch, as a fraction of the canvas. An icon of ART fills about half of it."""
_BLANK_WEIGHT = 0.05
_HIDDEN = 256


class PatchDecoder(nn.Module):
    """Each slot draws one small patch of ink, at the centre of what it attends to. The patches add up."""

    def __init__(
        self, *, width: int, resolution: int, depth: int, channels: int, side: float, ink_only: bool
    ) -> None:
        """With `ink_only`, the attention that it is given means nothing where there is no ink."""
        super().__init__()
        if not 0 < side <= 1:
            raise CogrelError(f"The setting model.patch_side is {side}. Give a share of the canvas, up to 1.")
        self.channels, self.side = channels, max(2, round(side * resolution))
        self.blank_weight = 0 if ink_only else _BLANK_WEIGHT
        self.draw = nn.Sequential()
        for before in [width] + [_HIDDEN] * (depth - 1):
            self.draw.extend([nn.Linear(before, _HIDDEN), nn.ReLU()])
        self.draw.append(last := nn.Linear(_HIDDEN, channels * self.side**2))
        nn.init.constant_(last.bias, -3.5 if ink_only else -2)

    def forward(self, slots: Tensor, attention: Tensor, ink: Tensor) -> tuple[Tensor, Tensor]:
        """Return the image, and each slot's share of the ink drawn at each pixel (batch, slot, y, x)."""
        with full_precision(slots):
            # Ink weighs more than background, so that rough attention is enough to find an object.
            attention = functional.interpolate(attention, ink.shape[2:])
            weights = attention * (ink.mean(1, keepdim=True) + self.blank_weight) + 1e-6
            rows, columns = self._placing(weights.sum(3)), self._placing(weights.sum(2))
            patches = self.draw(slots).sigmoid().unflatten(2, (self.channels, self.side, self.side))
            layers = rows.mT @ patches @ columns
            drawn = layers.sum(2) + 1e-3
            return layers.sum(1), drawn / drawn.sum(1, keepdim=True)

    def _placing(self, weights: Tensor) -> Tensor:
        """Return matrices (batch, slot, 1, side, pixel) that centre a patch on the mean of `weights`."""
        pixels = torch.arange(weights.shape[2], device=weights.device)
        offsets = torch.arange(self.side, device=weights.device)[:, None] - (self.side - 1) / 2
        centres = (weights * pixels).sum(2) / weights.sum(2)
        return (1 - (centres[:, :, None, None, None] + offsets - pixels).abs()).relu()
