"""What OCRAbs and the slot baselines share: a frozen, pretrained slot encoder, and one score.

Webb, Mondal & Cohen (2023), Systematic visual reasoning through object-centric relational abstraction.
"""

import itertools

from torch import Tensor, nn
from torch.nn import functional

from cogrel._support.errors import CogrelError
from cogrel.models.contract import TaskInfo
from cogrel.models.layers.context_norm import ContextNorm
from cogrel.models.layers.precision import widen
from cogrel.models.slots.autoencoder import InputRange, SlotEncoder, Slots, default_slots
from cogrel.models.slots.true_masks import TrueMaskEncoder, require_one_scene
from cogrel.models.slots.weights import HOW_TO_GET, load_slot_encoder


class SlotModel(nn.Module):
    """The base of the slot models. A subclass sets `head`, from (batch, slot, width) to (batch, `n_scores`).

    A subclass passes its `**options` on to this class.

    Parameters
    ----------
    pretrained
        Whether the slot encoder starts from `weights`. If false, it starts from random ones.
    weights
        The pretrained slots: `slots.safetensors` from `cogrel pretrain`, a checkpoint from the weights folder
        of github.com/Shanka123/OCRA, or `cogrel/premack`, which are the small slots that come with cogrel.
    frozen
        Whether the slot encoder stays as it is. If false, it is trained with the rest. Setting both this and
        `pretrained` to false tests the model without pretraining.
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
    true_masks
        A control that is told where the objects are. The encoder sees each object alone, in its place, and
        makes one slot of its pixels, so `slots` is not used. It needs a plain background.
    context_norm
        Whether to standardise each feature across the slots of a trial (context normalisation).
    pretraining_range
        Accept weights that were pretrained on this input range, even if `input_range` is another.
    """

    head: nn.Module
    unkeyed_options = ("pretraining_range",)
    """These only allow or refuse, so they stay out of a run's key."""

    def __init__(
        self,
        task: TaskInfo,
        *,
        pretrained: bool = True,
        weights: str | None = None,
        frozen: bool = True,
        slots: int | None = None,
        width: int = 64,
        resolution: int = 128,
        encoder_depth: int = 4,
        iterations: int = 3,
        grey: bool = True,
        input_range: InputRange = "signed",
        context_norm: bool = True,
        ink_only: bool = False,
        true_masks: bool = False,
        pretraining_range: InputRange | None = None,
    ) -> None:
        super().__init__()
        if pretrained and weights is None:
            raise CogrelError(f"A slot model needs pretrained slot weights. {HOW_TO_GET}")
        self.width, self.frozen = width, frozen
        self.n_slots = default_slots(task, ink_only) if slots is None else slots
        if true_masks:
            require_one_scene(task)
            self.n_slots, self.presentation = task.n_objects, "objects"
        self.binary = task.n_answers == 2
        self.n_scores = 1 if self.binary else task.n_answers
        self.encoder = (TrueMaskEncoder if true_masks else SlotEncoder)(
            slots=self.n_slots,
            width=width,
            resolution=resolution,
            encoder_depth=encoder_depth,
            iterations=iterations,
            grey=grey,
            input_range=input_range,
            ink_only=ink_only,
        )
        if frozen:
            self.encoder.requires_grad_(False)
        if pretrained and weights is not None:
            load_slot_encoder(self.encoder, weights, pretraining_range)
        self.preprocessing = self.encoder.preprocessing
        self.norm = ContextNorm(width) if context_norm else nn.Identity()

    def read(self, found: Slots) -> Tensor:
        """Select the part of the encoder's output that the head uses."""
        return found.vectors

    def score(self, slots: Tensor) -> Tensor:
        """Map what `read` returned, normalised, to the scores."""
        return self.head(slots)

    def encode(self, images: Tensor) -> Tensor:
        """Run the frozen part, if there is one. Keep the result in float32: `reason` magnifies its noise."""
        return self.read(self.encoder(images)) if self.frozen else images

    def reason(self, encoding: Tensor) -> Tensor:
        """Map encodings to logits. With two answers the one score s becomes [0, s]."""
        slots = encoding if self.frozen else self.read(self.encoder(encoding))
        scores = widen(self.score(self.norm(slots)))
        # Cross-entropy on [0, s] is the published binary cross-entropy on s.
        return functional.pad(scores, (1, 0)) if self.binary else scores

    def forward(self, images: Tensor) -> Tensor:
        return self.reason(self.encode(images))

    def slot_masks(self, images: Tensor) -> Tensor:
        """Return the encoder's attention (batch, slot, y, x), which sums to 1 over slots."""
        return self.encoder(images).attention


def mlp(*widths: int) -> nn.Sequential:
    """Return linear layers with a ReLU between each and the next."""
    layers = [(nn.Linear(before, after), nn.ReLU()) for before, after in itertools.pairwise(widths)]
    return nn.Sequential(*itertools.chain(*layers))[:-1]


class SumThenMLP(nn.Module):
    """Maps (batch, item, width) to (batch, out)."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        self.mlp = mlp(*widths)

    def forward(self, items: Tensor) -> Tensor:
        return self.mlp(items.sum(1))
