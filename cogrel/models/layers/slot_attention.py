"""Slot attention, with the position code and the blending of slots that go with it.

Locatello et al. (2020), Object-centric learning with slot attention.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel.models.layers.ink import far_apart
from cogrel.models.layers.precision import full_precision, widen

_SIMILARITY_GAIN = 2.0
_POSITION_GAIN = 5.0


class PositionCode(nn.Module):
    """A learned linear code of each cell's distances to the four edges of a square grid."""

    grid: Tensor

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        ramp = torch.linspace(0, 1, size)
        cells = torch.cartesian_prod(ramp, ramp)
        self.register_buffer("grid", torch.cat([cells, 1 - cells], dim=1), persistent=False)
        self.embedding = nn.Linear(4, width)

    def forward(self) -> Tensor:
        """Return (cell, width), row by row."""
        with full_precision(self.grid):
            return self.embedding(self.grid)


class SlotAttention(nn.Module):
    """Slots are vectors that compete for the inputs. Each call draws them from a fixed normal distribution.

    `mean` and `std` have one value for each feature. Neither is learned.
    """

    def __init__(
        self, *, slots: int, iterations: int, hidden: int, bias: bool, mean: Tensor, std: Tensor
    ) -> None:
        super().__init__()
        width = len(mean)
        self.slots = slots
        self.iterations = iterations
        self.mean = mean
        self.std = std
        self.fixed_noise: Tensor | None = None
        self.norm_inputs = nn.LayerNorm(width)
        self.norm_slots = nn.LayerNorm(width)
        self.query = nn.Linear(width, width, bias=bias)
        self.key = nn.Linear(width, width, bias=bias)
        self.value = nn.Linear(width, width, bias=bias)
        self.gru = nn.GRUCell(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
        )

    def draw(self, batch: int) -> Tensor:
        """Return initial slots: (batch, slot, width)."""
        shape = (batch, self.slots, len(self.mean))
        if self.fixed_noise is None:
            return self.mean + self.std * torch.randn(shape, device=self.mean.device, dtype=self.mean.dtype)
        return self.mean + self.std * self.fixed_noise.to(self.mean).expand(shape)

    @torch.no_grad()
    def start_local(self, position: PositionCode) -> None:
        """Set initial weights under which a slot attends to the inputs that lie near it."""
        across = position.embedding.weight[:, :2] * _POSITION_GAIN
        position.embedding.weight.copy_(torch.cat([across, -across], dim=1))
        for layer in (self.query, self.key):
            layer.weight.copy_(_SIMILARITY_GAIN * torch.eye(len(self.mean)))

    def forward(self, inputs: Tensor, ink: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Map (batch, input, width) to the slots and two views of the last attention (batch, slot, input).

        The first view sums to 1 over slots, and the second over inputs. If `ink` (batch, y, x) is given,
        inputs count in proportion to it, and the slots start as the inputs at inked places far apart.
        """
        # Sums over thousands of inputs need float32, and they are a small share of the time.
        with full_precision(inputs):
            inputs = self.norm_inputs(widen(inputs))
            if ink is None:
                slots = self.draw(len(inputs))
            else:
                slots = inputs.take_along_dim(far_apart(ink, self.slots)[:, :, None], dim=1)
            for _ in range(self.iterations):
                # The key and value maps are linear, so they can act on a few slots instead of every input.
                query = self.query(self.norm_slots(slots)) * slots.shape[-1] ** -0.5
                logits = (inputs @ (query @ self.key.weight).mT).mT
                if self.key.bias is not None:
                    logits = logits + query @ self.key.bias[:, None]
                shares = logits.softmax(1)
                weights = shares + 1e-8 if ink is None else (shares + 1e-8) * ink.flatten(1)[:, None]
                weights = functional.normalize(weights, p=1, dim=2)
                update = self.value(weights @ inputs)
                slots = self.gru(update.flatten(0, 1), slots.flatten(0, 1)).view_as(slots)
                slots = slots + self.mlp(slots)
        return slots, shares, weights


@contextmanager
def fixed_slot_noise(module: nn.Module, seed: int) -> Iterator[None]:
    """Give every item of every batch the same seeded initial slots, on any device.

    Integrated gradients need this: otherwise the function changes along the path. A module without
    slot attention is left as it is, and so is the global generator.
    """
    generator = torch.Generator().manual_seed(seed)
    before = {part: part.fixed_noise for part in module.modules() if isinstance(part, SlotAttention)}
    try:
        for part in before:
            part.fixed_noise = torch.randn(part.slots, len(part.mean), generator=generator).to(part.mean)
        yield
    finally:
        for part, noise in before.items():
            part.fixed_noise = noise


def as_tokens(maps: Tensor) -> Tensor:
    """Map (batch, channel, y, x) to (batch, cell, channel). In channels-last layout this copies nothing."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2)


def as_maps(tokens: Tensor, size: int) -> Tensor:
    """Map (batch, cell, channel) to square maps in channels-last layout."""
    return tokens.unflatten(1, (size, size)).permute(0, 3, 1, 2)


def blend(decoded: Tensor) -> tuple[Tensor, Tensor]:
    """Mix (batch, slot, channel + 1, y, x) by its last channel into an image, and return the masks too."""
    decoded = widen(decoded).contiguous()
    masks = decoded[:, :, -1].softmax(1)
    return (decoded[:, :, :-1] * masks[:, :, None]).sum(1), masks
