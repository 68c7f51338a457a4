"""The slot autoencoder, whose pretrained encoder is the front end of OCRAbs.

Locatello et al. (2020), Object-centric learning with slot attention.
Webb, Mondal & Cohen (2023), Systematic visual reasoning through object-centric relational
abstraction, Tables S2 and S3.
"""

from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel._support.errors import CogrelError
from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.layers.ink import GRID, InkEncoder
from cogrel.models.layers.patch_decoder import PATCH_SIDE, PatchDecoder
from cogrel.models.layers.precision import full_precision, widen
from cogrel.models.layers.slot_attention import PositionCode, SlotAttention, as_maps, as_tokens, blend
from cogrel.models.layers.winograd import SameConv, SameTransposedConv
from cogrel.models.option_checks import at_least

InputRange = Literal["signed", "unit", "inverted"]
"""Black to white is -1 to 1, 0 to 1, or 1 to 0."""

_MEAN_AND_STD = {"signed": (0.5, 0.5), "unit": (0.0, 1.0), "inverted": (1.0, -1.0)}


def default_slots(task: TaskInfo, ink_only: bool = False) -> int:
    """Return the published six slots, or for larger scenes one for each object and the background."""
    if ink_only:
        return max(2, task.n_objects)
    return 6 if task.n_objects <= 6 else task.n_objects + 1


class Slots(NamedTuple):
    """What the encoder finds. The first three are (batch, slot, width)."""

    vectors: Tensor
    features: Tensor
    """The attention-weighted mean of the features, without position."""
    positions: Tensor
    """The attention-weighted mean of the position code, without features."""
    attention: Tensor
    """(batch, slot, y, x), summing to 1 over slots."""


class SlotEncoder(nn.Module):
    """Convolutions, then slot attention over every pixel or, with `ink_only`, over cells of ink."""

    def __init__(
        self,
        *,
        slots: int,
        width: int,
        resolution: int,
        encoder_depth: int,
        iterations: int,
        grey: bool,
        input_range: InputRange,
        ink_only: bool,
    ) -> None:
        super().__init__()
        at_least(1, encoder_depth=encoder_depth, iterations=iterations)
        at_least(2, slots=slots, width=width)
        at_least(5, resolution=resolution)
        if input_range not in _MEAN_AND_STD:
            raise CogrelError(
                f"The setting model.input_range is '{input_range}'. Use signed, unit or inverted."
            )
        if ink_only and input_range != "inverted":
            raise CogrelError("`ink_only` needs a background of 0. Add --set model.input_range=inverted.")
        self.ink_only = ink_only
        self.options: dict[str, Any] = {
            "slots": slots,
            "width": width,
            "resolution": resolution,
            "encoder_depth": encoder_depth,
            "iterations": iterations,
            "grey": grey,
            "input_range": input_range,
            "ink_only": ink_only,
        }
        mean, std = _MEAN_AND_STD[input_range]
        self.preprocessing = Preprocessing(grey=grey, size=(resolution, resolution), mean=(mean,), std=(std,))
        channels = [1 if grey else 3] + [width] * (encoder_depth - 1)
        if ink_only:
            self.cells = InkEncoder(channels[0], width, encoder_depth, resolution)
        else:
            self.convs = nn.ModuleList(SameConv(before, width, 5) for before in channels)
        self.position = PositionCode(GRID if ink_only else resolution, width)
        self.mlp = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        # The published model counts these as parameters, but no gradient reaches them.
        self.attention = SlotAttention(
            slots=slots,
            iterations=iterations,
            hidden=width,
            bias=True,
            mean=nn.Parameter(torch.randn(width), requires_grad=False),
            std=nn.Parameter(torch.randn(width).abs(), requires_grad=False),
        )
        if ink_only:
            self.attention.start_local(self.position)

    def forward(self, images: Tensor, ink: Tensor | None = None) -> Slots:
        """If `ink` (batch, y, x) is given, pixels count in proportion to it. `ink_only` finds its own."""
        if self.ink_only:
            ink, local, maps = self.cells(images)
        else:
            maps = images
            for conv in self.convs:
                maps = conv(maps).relu_()
            local = maps
        features, positions = widen(as_tokens(local)), self.position()
        # One norm over positions and channels together, as the released weights require.
        inputs = self.mlp(functional.layer_norm(widen(as_tokens(maps)) + positions, positions.shape))
        vectors, shares, weights = self.attention(inputs, ink)
        with full_precision(images):
            attention = shares.unflatten(2, maps.shape[2:])
            return Slots(vectors, weights @ features, weights @ positions, attention)


class SlotDecoder(nn.Module):
    """Spreads each slot over the whole canvas and convolves it into an image and a mask."""

    regions: Tensor

    def __init__(self, *, width: int, resolution: int, depth: int, channels: int) -> None:
        super().__init__()
        self.resolution = resolution
        self.position = PositionCode(resolution, width)
        self.convs = nn.ModuleList(SameTransposedConv(width, width, 5) for _ in range(depth))
        self.out = SameTransposedConv(width, channels + 1, 3)
        line = torch.eye(5)[[0, 1, *[2] * (resolution - 4), 3, 4]]
        self.register_buffer("regions", torch.kron(line, line), persistent=False)

    def forward(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        # The first layer is linear, so the position code goes through it once for the whole batch. What a
        # tiled slot adds differs only within two pixels of the edges: 25 regions, which a 5 x 5 tile has too.
        first, *others = self.convs
        tiles = slots.flatten(0, 1)[:, :, None, None].expand(-1, -1, 5, 5)
        own = as_tokens(functional.conv_transpose2d(tiles, first.get_parameter("weight"), padding=2))
        shared = as_tokens(first(as_maps(self.position()[None], self.resolution)))
        tokens = torch.baddbmm(shared, self.regions.expand(len(own), -1, -1), own).relu_()
        maps = as_maps(tokens, self.resolution)
        for conv in others:
            maps = conv(maps).relu_()
        return blend(self.out(maps).unflatten(0, slots.shape[:2]))


class SlotAutoencoder(nn.Module):
    """Learns to divide images into objects by reconstructing them. It gives no answers: its logits are 0.

    Parameters
    ----------
    slots
        The number of slots. If unset, it is 6, or the number of objects plus 1 if there are more than six.
        With `ink_only` there is one for each object.
    width
        The width of each slot and of the convolutions.
    resolution
        The side of the square to which each image is resized, in pixels.
    encoder_depth
        The number of convolutions in the encoder.
    iterations
        The number of rounds of slot attention.
    grey
        Whether it sees images in grey. If false, it sees colour.
    input_range
        How black and white are coded: `signed` as -1 and 1, `unit` as 0 and 1, or `inverted` as 1 and 0.
    ink_only
        Whether slots compete for ink alone and ignore blank canvas. This is cogrel's own aid to
        segmentation, and suits only separate dark objects on white. It needs the input range `inverted`.
    decoder
        `broadcast` is the published decoder. `patches` is cogrel's own, for pretraining on a CPU: each slot
        draws one small patch at the centre of the ink that it attends to. That assumes that objects are
        compact and can move, which the published decoder must learn. It suits only small dark objects on
        white, and needs the input range `inverted`.
    decoder_depth
        The number of hidden layers in the decoder.
    patch_side
        With the decoder `patches`, the side of each patch as a share of the canvas.
    """

    classifying = False

    def __init__(
        self,
        task: TaskInfo,
        *,
        slots: int | None = None,
        width: int = 64,
        resolution: int = 128,
        encoder_depth: int = 4,
        decoder: Literal["broadcast", "patches"] = "broadcast",
        decoder_depth: int = 5,
        iterations: int = 3,
        grey: bool = True,
        input_range: InputRange = "signed",
        ink_only: bool = False,
        patch_side: float = PATCH_SIDE,
    ) -> None:
        super().__init__()
        at_least(1, decoder_depth=decoder_depth)
        if decoder not in ("broadcast", "patches"):
            raise CogrelError(f"The setting model.decoder is '{decoder}'. Use broadcast or patches.")
        if decoder == "patches" and input_range != "inverted":
            raise CogrelError("Patches add ink to a background of 0. Add --set model.input_range=inverted.")
        self.n_answers = task.n_answers
        self.encoder = SlotEncoder(
            slots=default_slots(task, ink_only) if slots is None else slots,
            width=width,
            resolution=resolution,
            encoder_depth=encoder_depth,
            iterations=iterations,
            grey=grey,
            input_range=input_range,
            ink_only=ink_only,
        )
        sizes = {
            "width": width,
            "resolution": resolution,
            "depth": decoder_depth,
            "channels": 1 if grey else 3,
        }
        self.decoder = (
            PatchDecoder(**sizes, side=patch_side, ink_only=ink_only)
            if decoder == "patches"
            else SlotDecoder(**sizes)
        )
        self.preprocessing = self.encoder.preprocessing
        self.options = self.encoder.options | {
            "decoder": decoder,
            "decoder_depth": decoder_depth,
            "patch_side": float(patch_side),
        }

    def forward(self, images: Tensor) -> Tensor:
        return images.new_zeros(len(images), self.n_answers)

    def reconstruct(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the reconstruction, in the range of the inputs, and the masks (batch, slot, y, x)."""
        found = self.encoder(images)
        if isinstance(self.decoder, PatchDecoder):
            return self.decoder(found.vectors, found.attention, images)
        return self.decoder(found.vectors)

    def slot_masks(self, images: Tensor) -> Tensor:
        """Return the decoder's masks (batch, slot, y, x), which sum to 1 over slots."""
        return self.reconstruct(images)[1]

    def loss(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean squared error of the reconstruction. Labels are ignored."""
        return functional.mse_loss(self.reconstruct(images)[0], images), self(images)
