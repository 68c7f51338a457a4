"""OCRAbs: a transformer over the similarities between frozen, pretrained slots.

Webb, Mondal & Cohen (2023), Systematic visual reasoning through object-centric relational abstraction,
where it is called OCRA. The name and the defaults are those of Puebla & Bowers (2024).
No code was released for the ablations, so they are reconstructions.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel._support.errors import CogrelError
from cogrel.models.contract import TaskInfo
from cogrel.models.layers.precision import full_precision, widen
from cogrel.models.layers.slot_attention import as_maps, as_tokens
from cogrel.models.layers.transformer import Transformer
from cogrel.models.slots.autoencoder import SlotEncoder, Slots
from cogrel.models.slots.base import SlotModel, SumThenMLP, mlp

_GRID = 4


class GridEncoder(nn.Module):
    """A slot encoder's feature map, averaged within the cells of a fixed grid that stand in for slots."""

    def __init__(self, encoder: SlotEncoder) -> None:
        super().__init__()
        self.convs, self.position = encoder.convs, encoder.position

    def forward(self, images: Tensor) -> Slots:
        maps, size = images, images.shape[-1]
        for conv in self.convs:
            maps = conv(maps).relu_()
        features, positions = (
            as_tokens(functional.adaptive_avg_pool2d(each, _GRID))
            for each in (widen(maps), as_maps(self.position()[None], size))
        )
        line = torch.arange(size, device=images.device) * _GRID // size
        cells = torch.arange(_GRID**2, device=images.device)[:, None, None] == _GRID * line[:, None] + line
        masks = cells.to(features.dtype).expand(len(images), -1, -1, -1)
        return Slots(features + positions, features, positions.expand_as(features), masks)


class OCRAbs(SlotModel):
    """Each pair of slots becomes one token, which holds their positions and only how alike they are.

    Parameters
    ----------
    depth
        The number of transformer layers.
    heads
        The number of attention heads.
    head_width
        The width of each attention head.
    mlp_width
        The width of the hidden layer in each transformer layer.
    dropout
        The dropout rate in the transformer.
    slot_attention
        Set it to false to remove slot attention. The feature map is then averaged in a 4 x 4 grid and trained
        with the rest, and `weights` is not read.
    factorised
        Set it to false to stop separating features from positions. The whole slot then stands for both.
    relations
        Set it to false to give the transformer the slots themselves, as `slot-transformer` does.
    bottleneck
        Set it to false to compare two slots' features by a small network, in place of their dot product.
    transformer
        Set it to false to replace the transformer by a small network on the sum of its tokens.
    """

    pairs: Tensor

    def __init__(
        self,
        task: TaskInfo,
        *,
        depth: int = 24,
        heads: int = 8,
        head_width: int = 64,
        mlp_width: int = 512,
        dropout: float = 0.0,
        slot_attention: bool = True,
        factorised: bool = True,
        relations: bool = True,
        bottleneck: bool = True,
        transformer: bool = True,
        **options: Any,
    ) -> None:
        if not slot_attention:
            if options.get("true_masks"):
                raise CogrelError(
                    "model.slot_attention=false leaves no slots for model.true_masks. Set only one."
                )
            options |= {"pretrained": False, "frozen": False, "slots": _GRID**2, "ink_only": False}
        super().__init__(task, **options)
        if not slot_attention:
            self.encoder = GridEncoder(self.encoder)  # type: ignore[assignment]
        self.factorised, self.relations, self.bottleneck = factorised, relations, bottleneck
        width = self.width
        if relations:
            self.feature_map = nn.Linear(width, width)
            self.position_map = nn.Linear(width, width)
            self.relation_map = nn.Linear(1, width) if bottleneck else mlp(2 * width, width, width)
            self.register_buffer("pairs", torch.triu_indices(self.n_slots, self.n_slots), persistent=False)
        sizes = {"depth": depth, "heads": heads, "head_width": head_width, "mlp_width": mlp_width}
        self.transformer = (
            Transformer(width, self.n_scores, dropout=dropout, **sizes)
            if transformer
            else SumThenMLP(width, mlp_width, self.n_scores)
        )

    def read(self, found: Slots) -> Tensor:
        """Return the feature and position embeddings, as (batch, 2, slot, width)."""
        if not self.relations:
            return found.vectors
        return torch.stack([found.features, found.positions] if self.factorised else [found.vectors] * 2, 1)

    def relate(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """Return the relation embedding of each of `pairs`, and the sum of its two position embeddings."""
        # The dot products are not scaled, so they are too large for bf16's three digits.
        with full_precision(slots):
            features, positions = self.feature_map(slots[:, 0]), self.position_map(slots[:, 1])
            i, j = self.pairs
            if self.bottleneck:
                compared = (features @ features.mT).softmax(-1)[:, i, j, None]
            else:
                compared = torch.cat([features[:, i], features[:, j]], dim=2)
            return self.relation_map(compared), positions[:, i] + positions[:, j]

    def score(self, slots: Tensor) -> Tensor:
        return self.transformer(torch.add(*self.relate(slots)) if self.relations else slots)
