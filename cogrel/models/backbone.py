"""Any module that returns features, read at one of its layers, under a linear head."""

import zlib
from collections.abc import Mapping
from typing import Any, Self

import torch
from torch import Tensor, nn

from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel.models.activations import Layer, read_layers
from cogrel.models.network import Network

# A feature that hardly varies in training must not be blown up without limit.
_LEAST_SPREAD = 0.1


class AtLayer(nn.Module):
    """A backbone that stops at one of its layers."""

    def __init__(self, features: Network, layers: Mapping[str, Layer], layer: Layer) -> None:
        super().__init__()
        self.whole = features.model
        self.preprocessing = features.preprocess.steps
        self.presentation = features.presentation
        self.weights_name = getattr(features.model, "weights_name", None)
        self._layers, self._layer = layers, layer

    def forward(self, inputs: Tensor) -> Tensor:
        return read_layers(self.whole, [self._layer], lambda: self.whole(inputs))[self._layer.name]


class LinearHead(nn.Module):
    """Flattens a backbone's output and maps it to logits."""

    def __init__(self, features: Network, n_features: int) -> None:
        super().__init__()
        self.backbone = features.model
        self.preprocessing = features.preprocess.steps
        self.presentation = features.presentation
        self.head: nn.Module = nn.Linear(n_features, features.task.n_answers)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.backbone(inputs).flatten(1))


class FrozenLinearHead(LinearHead):
    """The backbone keeps its weights and its batch statistics."""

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


class LinearProbe(FrozenLinearHead):
    """A head on standardised features, so that layers of any scale can be compared.

    A backbone that is `fetched`, and so can be had again, is left out of its state but for a checksum.
    """

    def __init__(self, features: Network, n_features: int, *, fetched: bool) -> None:
        super().__init__(features, n_features)
        self.head = nn.Sequential(Standardiser(n_features), self.head)
        if fetched:
            self.register_buffer("checksum", torch.tensor(list(weights_digest(self.backbone).encode())))
            self.register_state_dict_post_hook(_leave_backbone_out)
            self.register_load_state_dict_pre_hook(_keep_backbone)


def _leave_backbone_out(probe: LinearProbe, state: dict[str, Tensor], prefix: str, _: Any) -> None:
    for key in [key for key in state if key.startswith(f"{prefix}backbone.")]:
        del state[key]


def _keep_backbone(probe: LinearProbe, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    stored = state.get(f"{prefix}checksum")
    if stored is not None and stored.tolist() != probe.get_buffer("checksum").tolist():
        raise CogrelError(
            "The pretrained weights are no longer those that this head was trained on. "
            "Put them back as they were, or evaluate again with another --out."
        )
    state |= probe.backbone.state_dict(prefix=f"{prefix}backbone.")


class Standardiser(nn.Module):
    """Standardises by all the training trials so far. Batch norm would tell a batch's family by its mean."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(n_features))
        self.register_buffer("variance", torch.ones(n_features))

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            variance, mean = torch.var_mean(features.detach().float(), dim=0, correction=0)
            self.count += len(features)
            share, shift = len(features) / self.count, mean - self.mean
            self.variance.copy_((1 - share) * (self.variance + share * shift**2) + share * variance)
            self.mean += share * shift
        spread = self.variance.sqrt()
        # Rounding errors are all that varies in a constant layer, such as a class token before attention.
        least = (_LEAST_SPREAD * spread.mean()).maximum(1e-4 * self.mean.abs().mean()) + 1e-12
        return (features - self.mean) / spread.maximum(least)


def weights_digest(model: nn.Module) -> str:
    """Digest a model's tensors without their names, which a library's upgrade may change."""
    tensors = (value for value in model.state_dict().values() if isinstance(value, Tensor))
    rows = (each.cpu().contiguous().flatten().view(torch.uint8).numpy() for each in tensors)
    return digest(sorted(zlib.crc32(row.data) for row in rows))


def with_linear_head(features: Network, *, frozen: bool, fetched: bool = False) -> Network:
    """Put a head on a network whose output is features, not logits."""
    if isinstance(features.model, AtLayer):
        n_features = features.model._layer.size
        if frozen:
            return Network(LinearProbe(features, n_features, fetched=fetched), features.task).train()
    else:
        with torch.no_grad():
            n_features = features.eval()(features.example_pixels(1)).numel()
    return Network((FrozenLinearHead if frozen else LinearHead)(features, n_features), features.task).train()
