"""A masked autoencoder that paints in a problem's missing cell, and picks the choice most like it.

He et al. (2022), Masked autoencoders are scalable vision learners.
Webb, Mondal & Cohen (2023) name no size and released no code for it, so this is a reconstruction.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cogrel._support.errors import CogrelError
from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.layers.precision import widen
from cogrel.models.option_checks import at_least, multiple_of


def _sinusoids(side: int, width: int) -> Tensor:
    """Return the sinusoidal position encoding of each patch of a square grid, row by row."""
    cells = torch.cartesian_prod(torch.arange(side), torch.arange(side))
    phases = cells[:, :, None] * 10000 ** -(torch.arange(width // 4) / (width // 4))
    return torch.cat([phases.sin(), phases.cos()], dim=2).flatten(1)


def _blocks(width: int, depth: int, heads: int) -> nn.Sequential:
    blocks = (
        nn.TransformerEncoderLayer(
            width, heads, 4 * width, 0.0, "gelu", layer_norm_eps=1e-6, batch_first=True, norm_first=True
        )
        for _ in range(depth)
    )
    return nn.Sequential(*blocks, nn.LayerNorm(width, eps=1e-6))


def _patches_under(region: Sequence[float] | None, task: TaskInfo, side: int) -> list[int]:
    if not task.image_per_choice or region is None:
        raise CogrelError(
            f"mae fills in the missing cell of art/dist3 or art/id, and cannot do {task.name}. On another "
            "task whose choices each have an image and lie in one place, give that place in pixels with "
            "--set 'model.hidden_region=[LEFT, TOP, WIDTH, HEIGHT]'."
        )

    def covered(start: float, extent: float, size: int) -> list[int]:
        return [
            k for k in range(side) if max(k * size / side, start) < min((k + 1) * size / side, start + extent)
        ]

    patches = []
    if len(region) == 4:
        left, top, width, height = region
        columns, rows = covered(left, width, task.width), covered(top, height, task.height)
        patches = [row * side + column for row in rows for column in columns]
    if not 0 < len(patches) < side**2:
        raise CogrelError(
            f"The setting model.hidden_region is {region}. Give [left, top, width, height] in pixels, "
            "covering some of the canvas's patches but not all."
        )
    return patches


class MAE(nn.Module):
    """Paints the hidden part of a grey image, and picks the choice with the least squared error.

    Parameters
    ----------
    hidden_region
        Where the choices lie, as `[left, top, width, height]` in pixels of the canvas. Every patch that
        touches it is hidden. The recipe sets it for `art/dist3` and `art/id`; any other task needs it.
    resolution
        The side of the square to which each image is resized, in pixels.
    patch_size
        The side of each patch of the image, in pixels.
    width
        The width of the encoder.
    depth
        The number of layers in the encoder.
    heads
        The number of attention heads in the encoder.
    decoder_width
        The width of the decoder.
    decoder_depth
        The number of layers in the decoder.
    decoder_heads
        The number of attention heads in the decoder.
    """

    presentation = "aligned-choices"
    hidden: Tensor
    visible: Tensor
    positions: Tensor
    decoder_positions: Tensor

    def __init__(
        self,
        task: TaskInfo,
        *,
        hidden_region: Sequence[float] | None = None,
        resolution: int = 128,
        patch_size: int = 16,
        width: int = 768,
        depth: int = 12,
        heads: int = 12,
        decoder_width: int = 512,
        decoder_depth: int = 8,
        decoder_heads: int = 16,
    ) -> None:
        super().__init__()
        at_least(1, resolution=resolution, patch_size=patch_size, depth=depth, decoder_depth=decoder_depth)
        at_least(1, width=width, heads=heads, decoder_width=decoder_width, decoder_heads=decoder_heads)
        multiple_of(patch_size, "the size of a patch", resolution=resolution)
        multiple_of(4, "a sine and a cosine for each axis", width=width, decoder_width=decoder_width)
        multiple_of(heads, "the number of heads", width=width)
        multiple_of(decoder_heads, "the number of heads", decoder_width=decoder_width)
        self.preprocessing = Preprocessing(grey=True, size=(resolution, resolution))
        self.patch_size, side = patch_size, resolution // patch_size
        hidden = _patches_under(hidden_region, task, side)
        visible = sorted(set(range(side**2)) - set(hidden))
        for name, value in {
            "hidden": torch.tensor(hidden),
            "visible": torch.tensor(visible),
            "positions": _sinusoids(side, width)[visible],
            "decoder_positions": _sinusoids(side, decoder_width)[visible + hidden],
        }.items():
            self.register_buffer(name, value, persistent=False)

        self.embedding = nn.Linear(patch_size**2, width)
        self.class_token = nn.Parameter(0.02 * torch.randn(width))
        self.encoder = _blocks(width, depth, heads)
        self.decoder_embedding = nn.Linear(width, decoder_width)
        self.mask_token = nn.Parameter(0.02 * torch.randn(decoder_width))
        self.decoder = _blocks(decoder_width, decoder_depth, decoder_heads)
        self.pixels = nn.Linear(decoder_width, patch_size**2)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def errors(self, choices: Tensor) -> Tensor:
        """Map (batch, choice, 1, y, x) to each choice's mean squared distance from the painted patches."""
        size, batch = self.patch_size, len(choices)
        patches = choices[:, :, 0].unfold(2, size, size).unfold(3, size, size).flatten(4).flatten(2, 3)
        # Always the first choice's image, so that the visible patches cannot reveal the right choice.
        tokens = self.embedding(patches[:, 0, self.visible]) + self.positions
        tokens = torch.cat([self.class_token.expand(batch, 1, -1), tokens], dim=1)
        tokens = widen(self.decoder_embedding(self.encoder(tokens)))
        places = torch.cat([tokens[:, 1:], self.mask_token.expand(batch, len(self.hidden), -1)], dim=1)
        decoded = self.decoder(torch.cat([tokens[:, :1], places + self.decoder_positions], dim=1))
        painted = widen(self.pixels(decoded[:, -len(self.hidden) :]))
        return (painted[:, None] - patches[:, :, self.hidden]).square().mean((2, 3))

    def forward(self, choices: Tensor) -> Tensor:
        return _logits(self.errors(choices))

    def loss(self, choices: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the squared error of the hidden patches against the right choice."""
        errors = self.errors(choices)
        return errors.gather(1, labels[:, None]).mean(), _logits(errors)


def _logits(errors: Tensor) -> Tensor:
    return -errors.clamp_min(1e-12).log()
