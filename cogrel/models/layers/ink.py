"""What lets slot attention segment thin outlines after minutes of training: it looks at the ink alone.

These parts are cogrel's own. They assume dark objects on white, which arrive inverted, on a background of 0.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel.models.layers.precision import widen
from cogrel.models.option_checks import multiple_of

GRID = 16
"""The number of cells along each side of the canvas."""
_GAIN = 4.0
"""Thin lines are faint once resized, and would give features far below 1."""
_FAINTEST = 0.1
"""No slot starts in a cell with less than this share of the darkest cell's ink."""


class InkCells(NamedTuple):
    """A canvas as `GRID` x `GRID` cells."""

    ink: Tensor
    """(batch, y, x), and never quite 0."""
    local: Tensor
    """(batch, width, y, x): the mean of the first convolution over each cell's ink."""
    in_context: Tensor
    """The same, plus what the other convolutions make of the neighbouring cells."""


class InkEncoder(nn.Module):
    """One convolution over pixels, and the others over cells.

    A mean of `local`, weighted by ink, is a mean over inked pixels. So it stays as it is when an object moves
    across the cells, which strided convolutions cannot offer.
    """

    def __init__(self, channels: int, width: int, depth: int, resolution: int) -> None:
        super().__init__()
        multiple_of(GRID, "the number of cells along a side", resolution=resolution)
        self.side = resolution // GRID
        self.first = nn.Conv2d(channels, width, 5, padding=2)
        self.others = nn.Sequential()
        for _ in range(depth - 1):
            self.others.extend([nn.Conv2d(width, width, 5, padding=2), nn.ReLU()])
        for conv in (self.first, *self.others[::2]):
            nn.init.kaiming_normal_(conv.get_parameter("weight"), nonlinearity="relu")
            nn.init.zeros_(conv.get_parameter("bias"))

    def forward(self, images: Tensor) -> InkCells:
        pixels = widen(images).mean(1, keepdim=True)
        ink = functional.avg_pool2d(pixels, self.side) + 1e-6
        totals = functional.avg_pool2d(self.first(images * _GAIN).relu_() * pixels, self.side)
        local = totals / ink
        return InkCells(ink[:, 0], local, local + self.others(totals * _GAIN) if self.others else local)


def far_apart(ink: Tensor, n: int) -> Tensor:
    """Choose `n` inked cells of (batch, y, x), each the furthest from those before. Return flat indices."""
    cells = torch.cartesian_prod(*(torch.arange(size, device=ink.device) for size in ink.shape[1:]))
    ink = ink.detach().flatten(1)
    inked = ink >= _FAINTEST * ink.amax(1, keepdim=True)

    def squared_distances(index: Tensor) -> Tensor:
        return (cells - cells[index][:, None]).square().sum(2)

    # The first is the furthest from the darkest cell, and so lies at an edge of the display.
    chosen, nearest = [], squared_distances(ink.argmax(1))
    for number in range(n):
        chosen.append(((nearest + 1) * inked).argmax(1))
        distances = squared_distances(chosen[-1])
        nearest = distances if number == 0 else nearest.minimum(distances)
    return torch.stack(chosen, dim=1)
