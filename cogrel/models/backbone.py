"""A linear head on any module that returns features."""

from typing import Self

import torch
from torch import Tensor, nn

from cogrel.models.network import Network


class LinearHead(nn.Module):
    """Flattens a backbone's output and maps it to logits."""

    def __init__(self, features: Network, n_features: int) -> None:
        super().__init__()
        self.backbone = features.model
        self.preprocessing = features.preprocess.steps
        self.presentation = features.presentation
        self.head = nn.Linear(n_features, features.task.n_answers)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.backbone(inputs).flatten(1))


class FrozenLinearHead(LinearHead):
    """A linear probe: the backbone keeps its weights and its batch statistics."""

    def __init__(self, features: Network, n_features: int) -> None:
        super().__init__(features, n_features)
        self.backbone.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()
        return self

    def encode(self, inputs: Tensor) -> Tensor:
        return self.backbone(inputs).flatten(1)

    def reason(self, encoding: Tensor) -> Tensor:
        return self.head(encoding)


def with_linear_head(features: Network, *, frozen: bool) -> Network:
    """Put a head on a network whose output is features, not logits."""
    with torch.no_grad():
        n_features = features.eval()(features.example_pixels(1)).numel()
    return Network((FrozenLinearHead if frozen else LinearHead)(features, n_features), features.task).train()
