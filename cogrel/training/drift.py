"""How far each part of a model has turned from its initial weights."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

COLUMN = "cosine."
"""In a learning curve, the prefix of each part's name."""


def trained_weights(model: nn.Module) -> dict[str, Tensor]:
    """Return a copy, on the CPU, of every parameter that training can change."""
    return {
        name: parameter.detach().to("cpu", copy=True)
        for name, parameter in model.named_parameters()
        if parameter.requires_grad and not nn.parameter.is_lazy(parameter)
    }


def cosines(model: nn.Module, initial: Mapping[str, Tensor]) -> dict[str, float]:
    """Return each part's cosine similarity to `initial`, with its parameters joined into one vector."""
    products = {}
    for name, before in initial.items():
        pair = torch.stack([before.flatten(), model.get_parameter(name).detach().cpu().flatten()]).double()
        products[name] = pair @ pair.T
    result = {}
    for part in _parts(model, list(initial)):
        gram = sum(value for name, value in products.items() if f"{name}.".startswith(f"{part}."))
        (before, both), (_, after) = torch.as_tensor(gram).tolist()
        result[COLUMN + part] = min(1, both / math.sqrt(before * after)) if before * after else math.nan
    return result


def _parts(model: nn.Module, names: list[str]) -> list[str]:
    """Name the model's children, looking through wrappers, and any recurrent layer that lies deeper."""
    paths, depth = [name.split(".") for name in names], 1
    while len({tuple(path[:depth]) for path in paths}) == 1 and all(len(path) > depth + 1 for path in paths):
        depth += 1
    recurrent = [
        name
        for name, module in model.named_modules()
        if isinstance(module, nn.RNNBase | nn.RNNCellBase) and any(n.startswith(f"{name}.") for n in names)
    ]
    return list(dict.fromkeys([".".join(path[:depth]) for path in paths] + recurrent))
