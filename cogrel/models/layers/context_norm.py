"""Temporal context normalisation.

Webb et al. (2020), Learning representations that support extrapolation.
"""

import torch
from torch import Tensor, nn

from cogrel.models.layers.precision import widen


class ContextNorm(nn.Module):
    """Standardises each feature across the items of one trial: (..., item, feature).

    It magnifies the smallest differences between items, so it always works in float32.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, items: Tensor) -> Tensor:
        items = widen(items)
        # The variance is unbiased, which a lone item does not allow.
        variance = items.var(-2, keepdim=True, correction=int(items.shape[-2] > 1))
        return (items - items.mean(-2, keepdim=True)) / (variance + 1e-8).sqrt() * self.weight + self.bias
