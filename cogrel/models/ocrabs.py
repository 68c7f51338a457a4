"""OCRAbs: a transformer over the similarities between frozen, pretrained slots.

Webb, Mondal & Cohen (2023), Systematic visual reasoning through object-centric relational abstraction,
where it is called OCRA. The name and the defaults are those of Puebla & Bowers (2024).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel._errors import CogrelError
from cogrel.models.context_norm import ContextNorm
from cogrel.models.contract import TaskInfo
from cogrel.models.option_checks import at_least, probability
from cogrel.models.precision import full_precision, widen
from cogrel.models.slot_autoencoder import InputRange, SlotEncoder, default_slots
from cogrel.models.slot_weights import HOW_TO_GET, load_slot_encoder
from cogrel.models.transformer import Transformer


class OCRAbs(nn.Module):
    """Each pair of slots becomes one token, which holds their positions and only how alike they are."""

    pairs: Tensor

    def __init__(
        self,
        task: TaskInfo,
        *,
        pretrained: bool = True,
        weights: str | None = None,
        slots: int | None = None,
        width: int = 64,
        resolution: int = 128,
        encoder_depth: int = 4,
        iterations: int = 3,
        grey: bool = True,
        input_range: InputRange = "signed",
        depth: int = 24,
        heads: int = 8,
        head_width: int = 64,
        mlp_width: int = 512,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        at_least(1, depth=depth, heads=heads, head_width=head_width, mlp_width=mlp_width)
        probability(dropout=dropout)
        if pretrained and weights is None:
            raise CogrelError(f"ocrabs needs pretrained slot weights. {HOW_TO_GET.format(task=task.name)}")
        slots = default_slots(task) if slots is None else slots
        self.encoder = SlotEncoder(
            slots=slots,
            width=width,
            resolution=resolution,
            encoder_depth=encoder_depth,
            iterations=iterations,
            grey=grey,
            input_range=input_range,
        ).requires_grad_(False)
        if pretrained and weights is not None:
            load_slot_encoder(self.encoder, weights)
        self.preprocessing = self.encoder.preprocessing
        self.norm = ContextNorm(width)
        self.feature_map = nn.Linear(width, width)
        self.position_map = nn.Linear(width, width)
        self.relation_map = nn.Linear(1, width)
        self.register_buffer("pairs", torch.triu_indices(slots, slots), persistent=False)
        self.transformer = Transformer(
            width,
            1 if task.n_answers == 2 else task.n_answers,
            depth=depth,
            heads=heads,
            head_width=head_width,
            mlp_width=mlp_width,
            dropout=dropout,
        )
        self.binary = task.n_answers == 2

    def encode(self, images: Tensor) -> Tensor:
        """Return the frozen feature and position embeddings, as (batch, 2, slot, width).

        Keep them in float32: `reason` magnifies small differences between slots.
        """
        found = self.encoder(images)
        return torch.stack([found.features, found.positions], dim=1)

    def reason(self, encoding: Tensor) -> Tensor:
        """Map encodings to logits. With two answers the one score s becomes [0, s]."""
        features, positions = self.norm(encoding).unbind(1)
        # The dot products are not scaled, so they are too large for bf16's three digits.
        with full_precision(encoding):
            features, positions = self.feature_map(features), self.position_map(positions)
            similarity = (features @ features.mT).softmax(-1)
            i, j = self.pairs
            tokens = self.relation_map(similarity[:, i, j, None]) + positions[:, i] + positions[:, j]
        scores = widen(self.transformer(tokens))
        # Cross-entropy on [0, s] is the published binary cross-entropy on s.
        return functional.pad(scores, (1, 0)) if self.binary else scores

    def forward(self, images: Tensor) -> Tensor:
        return self.reason(self.encode(images))

    def slot_masks(self, images: Tensor) -> Tensor:
        """Return the encoder's attention (batch, slot, y, x), which sums to 1 over slots."""
        return self.encoder(images).attention
