"""RViT: one transformer block applied again and again, on a rotation-equivariant stem.

Messina, Amato, Carrara, Gennaro & Falchi (2022), Recurrent vision transformer for solving visual
reasoning problems. The stem spans the steerable filters of Weiler & Cesa (2019), without their library.
The sizes are those of Puebla & Bowers (2024).
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.layers.precision import full_precision, widen
from cogrel.models.layers.transformer import SelfAttention
from cogrel.models.option_checks import at_least, multiple_of, probability

ROTATIONS = 8


def _steerable_basis() -> Tensor:
    """Return six 3 x 3 filters at each rotation, as (rotation, filter, tap)."""
    y, x = torch.cartesian_prod(torch.tensor([1.0, 0.0, -1.0]), torch.tensor([-1.0, 0.0, 1.0])).T
    radius = torch.hypot(x, y)
    angle = torch.atan2(y, x) - torch.arange(ROTATIONS)[:, None] * 2 * math.pi / ROTATIONS
    ring = torch.exp(-((radius - 1) ** 2) / (2 * 0.4**2))
    waves = [ring * (radius > 0) * wave(k * angle) for k in (1, 2) for wave in (torch.cos, torch.sin)]
    basis = torch.stack(torch.broadcast_tensors((radius == 0).float(), ring, *waves), dim=1)
    squared_norms = torch.tensor([1.0, 1, 2, 2, 2, 2])[:, None]
    return basis * (squared_norms / basis.square().sum((0, 2), keepdim=True)).sqrt()


class EquivariantLayer(nn.Module):
    """Convolution, batch norm and ReLU that commute with rotations by 45 degrees.

    A field has one channel for each rotation. Channels are ordered by rotation, then field, so that in
    channels-last layout the norm sees all rotations of a field as one channel without a copy.
    """

    basis: Tensor
    offsets: Tensor

    def __init__(self, before: int, fields: int, *, lifting: bool) -> None:
        """`before` counts plain channels in a lifting layer, and fields in any other."""
        super().__init__()
        self.stride = 1 if lifting else 2
        turns = 1 if lifting else ROTATIONS
        basis = _steerable_basis()
        offsets = (torch.arange(turns) - torch.arange(ROTATIONS)[:, None]) % turns
        self.register_buffer("basis", basis, persistent=False)
        self.register_buffer("offsets", offsets, persistent=False)
        # Scaled so that the dense kernel has a variance of 1 / fan-in.
        std = (basis.square().sum() / ROTATIONS * before * turns).rsqrt()
        self.coefficients = nn.Parameter(std * torch.randn(fields, before, turns, basis.shape[1]))
        self.bias = nn.Parameter(torch.zeros(fields))
        self.norm = nn.BatchNorm2d(fields)

    def kernel(self) -> Tensor:
        """Return the dense kernel (out, in, 3, 3)."""
        with full_precision(self.basis):
            taps = torch.einsum("fgorb,obt->ofrgt", self.coefficients[:, :, self.offsets], self.basis)
        return taps.reshape(ROTATIONS * len(self.bias), -1, 3, 3)

    def forward(self, maps: Tensor) -> Tensor:
        maps = functional.conv2d(maps, self.kernel(), self.bias.repeat(ROTATIONS), self.stride, padding=1)
        batch, _, height, width = maps.shape
        fields = maps.permute(0, 2, 3, 1).reshape(batch, height, width * ROTATIONS, -1).permute(0, 3, 1, 2)
        fields = self.norm(fields).relu_()
        return fields.permute(0, 2, 3, 1).reshape(batch, height, width, -1).permute(0, 3, 1, 2)


class UnbiasedNorm(nn.LayerNorm):
    """Layer norm that divides by the unbiased standard deviation."""

    def forward(self, x: Tensor) -> Tensor:
        n = x.shape[-1]
        return functional.layer_norm(x, (n,), self.weight * math.sqrt((n - 1) / n), self.bias, eps=1e-12)


class RecurrentBlock(nn.Module):
    """Attention, then two convolutions along the sequence of tokens."""

    REACH = 3
    """How many leading tokens can affect the class token through two convolutions of width 3."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention_norm = UnbiasedNorm(width)
        self.attention = SelfAttention(width, heads, width // heads, dropout=0.0, out_bias=False)
        self.conv_norm = UnbiasedNorm(width)
        self.convs = nn.Sequential(
            nn.Conv1d(width, width, 3, padding=1), nn.ReLU(), nn.Conv1d(width, width, 3, padding=1), nn.ReLU()
        )

    def forward(self, tokens: Tensor, keep: int | None) -> Tensor:
        tokens = tokens[:, :keep] + self.attention(self.attention_norm(tokens), keep)
        return tokens + self.convs(self.conv_norm(tokens).mT).mT


class RViT(nn.Module):
    """Answers after every step, and gives for each image the answer of its most confident step.

    Parameters
    ----------
    resolution
        The side of the square to which each image is resized, in pixels.
    fields
        The number of fields in each layer of the convolutional stem. A field has a channel for each of 8
        rotations.
    width
        The width of the transformer block.
    heads
        The number of attention heads.
    steps
        How many times the block is applied.
    dropout
        The dropout rate on the block's input.
    head_dropout
        The dropout rate before the final layer.
    position_scale
        The initial standard deviation of the learned positions and of the class token.
    sinusoid_scale
        The amplitude of the sinusoids that mark each position and each step.
    """

    sinusoids: Tensor

    def __init__(
        self,
        task: TaskInfo,
        *,
        resolution: int = 128,
        fields: Sequence[int] = (16, 24, 32, 48),
        width: int = 512,
        heads: int = 4,
        steps: int = 9,
        dropout: float = 0.1,
        head_dropout: float = 0.5,
        position_scale: float = 1.0,
        sinusoid_scale: float = 1.0,
    ) -> None:
        super().__init__()
        at_least(0, position_scale=position_scale, sinusoid_scale=sinusoid_scale)
        at_least(1, fields=fields, heads=heads, steps=steps)
        at_least(4, resolution=resolution, width=width)
        multiple_of(math.lcm(2, heads), "even, and shared among the heads", width=width)
        probability(dropout=dropout, head_dropout=head_dropout)
        self.preprocessing = Preprocessing(size=(resolution, resolution), standardise=True)
        self.stem = nn.Sequential()
        for depth, (before, after) in enumerate(zip((3, *fields), fields, strict=False)):
            self.stem.append(EquivariantLayer(before, after, lifting=depth == 0))
        n_tokens = 1 + math.ceil(resolution / 2 ** (len(fields) - 1)) ** 2
        self.embedding = nn.Linear(fields[-1] * ROTATIONS, width)
        self.class_token = nn.Parameter(position_scale * torch.randn(width))
        self.positions = nn.Parameter(position_scale * torch.randn(n_tokens, width))
        self.dropout = nn.Dropout(dropout)
        phases = torch.arange(max(n_tokens, steps))[:, None] * 10000 ** -torch.linspace(0, 1, width // 2)
        sinusoids = sinusoid_scale * torch.cat([phases.sin(), phases.cos()], dim=1)
        self.register_buffer("sinusoids", sinusoids, persistent=False)
        self.block = RecurrentBlock(width, heads)
        self.head = nn.Sequential(nn.Dropout(head_dropout), nn.Linear(width, task.n_answers))
        self.log_variances = nn.Parameter(torch.full((steps,), -2.3))

    def step_logits(self, images: Tensor) -> Tensor:
        """Return the logits after each step: (batch, step, answer)."""
        tokens = self.embedding(self.stem(images).permute(0, 2, 3, 1).flatten(1, 2))
        tokens = torch.cat([self.class_token.expand(len(tokens), 1, -1), widen(tokens)], dim=1)
        places = self.sinusoids[: tokens.shape[1]]
        tokens = self.dropout(tokens + self.positions) + (places + self.sinusoids[0])
        read = []
        for following in range(1, len(self.log_variances)):
            # As published, the class token is read with the next step's signal already added.
            tokens = self.block(tokens, None) + (places + self.sinusoids[following])
            read.append(tokens[:, 0])
        read.append(self.block(tokens, RecurrentBlock.REACH)[:, 0])
        return widen(self.head(torch.stack(read, dim=1)))

    def forward(self, images: Tensor) -> Tensor:
        return _most_confident(self.step_logits(images))

    def loss(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the steps' cross-entropies, each weighted by a learned uncertainty. It can be negative."""
        logits = self.step_logits(images)
        targets = labels[:, None].expand(logits.shape[:2])
        errors = functional.cross_entropy(logits.mT, targets, reduction="none")
        loss = 0.5 * (errors * (-self.log_variances).exp() + self.log_variances).mean()
        return loss, _most_confident(logits)


def _most_confident(logits: Tensor) -> Tensor:
    step = logits.log_softmax(2).amax(2).argmax(1)
    return logits.gather(1, step[:, None, None].expand(-1, 1, logits.shape[2]))[:, 0]
