"""Attn-ResNet: ResNet-50 with one layer of self-attention, trained from scratch.

Vaishnav et al. (2022), Understanding the computational demands underlying visual reasoning.
Webb, Mondal & Cohen (2023) quote its results without saying which variant. This is a reconstruction of
the one that attends over spatial positions.
"""

from collections.abc import Sequence

from torch import Tensor, nn

from cogrel._support.errors import CogrelError
from cogrel.models.architectures.resnet50 import ResNet50
from cogrel.models.contract import TaskInfo
from cogrel.models.layers.slot_attention import as_tokens
from cogrel.models.option_checks import at_least, probability

_SECOND_STAGE_CHANNELS = 512


class SpatialAttention(nn.Module):
    """Self-attention among the positions of a feature map, with no position encoding and no MLP."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, dropout=dropout, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width)

    def forward(self, maps: Tensor) -> Tensor:
        tokens = as_tokens(maps)
        mixed = self.attention(tokens, tokens, tokens, need_weights=False)[0]
        return self.norm(tokens + self.dropout(mixed)).unflatten(1, maps.shape[2:]).permute(0, 3, 1, 2)


class AttnResNet(ResNet50):
    """ResNet-50 with spatial self-attention after the second of its four stages.

    Parameters
    ----------
    resolution
        The side of the square to which each image is resized, in pixels. If unset, the image keeps its size.
    blocks
        The number of blocks in each of the four stages.
    width
        The number of channels in the first bottleneck.
    heads
        The number of attention heads. It must divide 512.
    dropout
        The dropout rate in the attention layer.
    """

    def __init__(
        self,
        task: TaskInfo,
        *,
        resolution: int | None = None,
        blocks: Sequence[int] = (3, 4, 6, 3),
        width: int = 64,
        heads: int = 4,
        dropout: float = 0.1,
    ) -> None:
        super().__init__(task, pretrained=False, resolution=resolution, blocks=blocks, width=width)
        at_least(1, heads=heads)
        probability(dropout=dropout)
        if _SECOND_STAGE_CHANNELS % heads:
            raise CogrelError(f"The setting model.heads is {heads}. It must divide {_SECOND_STAGE_CHANNELS}.")
        self.backbone.layer2.append(SpatialAttention(_SECOND_STAGE_CHANNELS, heads, dropout))
