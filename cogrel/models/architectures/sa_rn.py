"""SA-RN: slot attention and a relation network, trained together with a reconstruction loss.

Puebla & Bowers (2024), Visual reasoning in object-centric deep neural networks: a comparative
cognition approach. Its parts are from Locatello et al. (2020) and Santoro et al. (2017).
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.layers.ink import GRID, InkEncoder
from cogrel.models.layers.patch_decoder import PATCH_SIDE, PatchDecoder
from cogrel.models.layers.relation_mlp import RelationMLP
from cogrel.models.layers.slot_attention import PositionCode, SlotAttention, as_maps, as_tokens, blend
from cogrel.models.layers.winograd import SameConv, SameTransposedConv
from cogrel.models.option_checks import at_least, multiple_of


class SARN(nn.Module):
    """Sums an MLP over the pairs of distinct slots. The decoder runs only for the loss and the masks.

    Parameters
    ----------
    slots
        The number of slots. If unset, there is one for each object and, unless `ink_only` is set, one for the
        background.
    width
        The width of each slot and of the convolutions.
    resolution
        The side of the square to which each image is resized, in pixels.
    encoder_depth
        The number of convolutions in the encoder.
    upsamplings
        How many times the decoder doubles the size of its image.
    iterations
        The number of rounds of slot attention.
    relation_width
        The width of the relation network.
    reconstruction_weight
        The weight of the reconstruction error in the loss.
    reconstruction_epochs
        The number of epochs at the start in which it learns to reconstruct, and not yet to answer.
    ink_only
        Whether slots compete for ink alone and ignore blank canvas. This is cogrel's own aid to
        segmentation, and suits only separate dark objects on white. The model then sees grey images, and each
        slot redraws one patch in place of the whole image.
    patch_side
        With `ink_only`, the side of the patch that each slot redraws, as a share of the canvas.
    """

    def __init__(
        self,
        task: TaskInfo,
        *,
        slots: int | None = None,
        width: int = 64,
        resolution: int = 128,
        encoder_depth: int = 4,
        upsamplings: int = 4,
        iterations: int = 3,
        relation_width: int = 256,
        reconstruction_weight: float = 1.0,
        reconstruction_epochs: int = 0,
        ink_only: bool = False,
        patch_side: float = PATCH_SIDE,
    ) -> None:
        super().__init__()
        at_least(0, upsamplings=upsamplings, reconstruction_epochs=reconstruction_epochs)
        at_least(0, reconstruction_weight=reconstruction_weight)
        at_least(1, resolution=resolution, encoder_depth=encoder_depth, iterations=iterations)
        at_least(2, slots=slots, width=width, relation_width=relation_width)
        multiple_of(
            2**upsamplings, f"the decoder doubles the size {upsamplings} times", resolution=resolution
        )
        size = resolution, resolution
        self.preprocessing = (
            Preprocessing(grey=True, size=size, mean=(1.0,), std=(-1.0,))
            if ink_only
            else Preprocessing(size=size, mean=(0.5,), std=(0.5,))
        )
        self.ink_only = ink_only
        self.reconstruction_weight = reconstruction_weight
        self.reconstruction_epochs = reconstruction_epochs
        self.epoch = reconstruction_epochs

        if ink_only:
            self.cells = InkEncoder(1, width, encoder_depth, resolution)
        else:
            self.convs = nn.Sequential()
            for before in [3] + [width] * (encoder_depth - 1):
                self.convs.extend([SameConv(before, width, 5), nn.LeakyReLU(inplace=True)])
        self.position = PositionCode(GRID if ink_only else resolution, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.LeakyReLU(), nn.Linear(width, width)
        )
        bound = math.sqrt(3 / width)
        self.attention = SlotAttention(
            slots=max(2, task.n_objects + (0 if ink_only else 1)) if slots is None else slots,
            iterations=iterations,
            hidden=2 * width,
            bias=False,
            mean=nn.Buffer(torch.empty(width).uniform_(-bound, bound)),
            std=nn.Buffer(torch.empty(width).uniform_(-bound, bound).exp()),
        )

        pooled = relation_width // 2
        self.relations = RelationMLP(
            width, relation_width, pooled, self_pairs=False, final_activation=False, activation=nn.LeakyReLU
        )
        self.head = nn.Sequential(
            nn.Linear(pooled, relation_width), nn.LeakyReLU(), nn.Linear(relation_width, task.n_answers)
        )

        if ink_only:
            self.attention.start_local(self.position)
            self.patches = PatchDecoder(
                width=width, resolution=resolution, depth=2, channels=1, side=patch_side, ink_only=True
            )
        else:
            self._add_decoder(width, resolution, upsamplings)

    def _add_decoder(self, width: int, resolution: int, upsamplings: int) -> None:
        self.seed_size = resolution // 2**upsamplings
        self.decoder_position = PositionCode(self.seed_size, width)
        self.decoder = nn.Sequential()
        for _ in range(upsamplings):
            double = nn.ConvTranspose2d(width, width, 5, stride=2, padding=2, output_padding=1)
            self.decoder.extend([double, nn.LeakyReLU(inplace=True)])
        self.decoder.extend(
            [SameTransposedConv(width, width, 5), nn.LeakyReLU(inplace=True), SameTransposedConv(width, 4, 3)]
        )

    def _slots(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the slots, and their attention (batch, slot, y, x)."""
        if self.ink_only:
            ink, _, maps = self.cells(images)
        else:
            ink, maps = None, self.convs(images)
        slots, shares, _ = self.attention(self.mlp(as_tokens(maps) + self.position()), ink)
        return slots, shares.unflatten(2, maps.shape[2:])

    def _decode(self, slots: Tensor, attention: Tensor, images: Tensor) -> tuple[Tensor, Tensor]:
        if self.ink_only:
            return self.patches(slots, attention, images)
        tiled = as_maps(slots.flatten(0, 1)[:, None] + self.decoder_position(), self.seed_size)
        return blend(self.decoder(tiled).unflatten(0, slots.shape[:2]))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.relations(self._slots(images)[0]))

    def reconstruct(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the reconstruction, in the range of the inputs, and the masks (batch, slot, y, x)."""
        return self._decode(*self._slots(images), images)

    def slot_masks(self, images: Tensor) -> Tensor:
        """Return the decoder's masks (batch, slot, y, x), which sum to 1 over slots."""
        return self.reconstruct(images)[1]

    def start_epoch(self, epoch: int) -> None:
        """Leave the answers out of the training loss for the first `reconstruction_epochs`."""
        self.epoch = epoch

    @property
    def classifying(self) -> bool:
        """Whether the loss includes cross-entropy. In validation it always does, so that epochs compare."""
        return self.epoch >= self.reconstruction_epochs or not self.training

    def loss(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the squared error summed over each image, plus cross-entropy."""
        slots, attention = self._slots(images)
        logits = self.head(self.relations(slots))
        redrawn = self._decode(slots, attention, images)[0]
        error = functional.mse_loss(redrawn, images, reduction="sum") / len(images)
        loss = self.reconstruction_weight * error
        if self.classifying:
            loss = loss + functional.cross_entropy(logits, labels)
        return loss, logits
