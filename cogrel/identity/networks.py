"""The fingerprint of a network as it is built: its code, layers, weights, input and output."""

import copy
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from cogrel._support.files import digest
from cogrel.identity.fingerprints import Fingerprint, Part, Parts, summary
from cogrel.identity.inventory import Inventory

if TYPE_CHECKING:
    from cogrel.models.network import Network

CODE = "code"
PARENTS = "_cogrel_parents"
"""The attribute in which each layer of a loaded network keeps the runs that trained it."""
_BATCH, _OUTPUT_DIGITS = 3, 5
_BOOKKEEPING = {*vars(nn.Module()), PARENTS}


class _NetworkInventory(Inventory):
    def _compound(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            if nn.parameter.is_lazy(value):
                return "lazy"
            values = value.detach().cpu().to_dense()
            values = torch.view_as_real(values) if values.is_complex() else values
            hooks = list((value._backward_hooks or {}).values())
            return self._each([values.double().numpy(), value.dtype, value.requires_grad, hooks])
        if isinstance(value, nn.Module):
            return self._each([type(value), self._attributes(value), _tensors(value), value._modules])
        if isinstance(value, torch.dtype):
            return str(value)
        # Where it runs is no part of a model.
        return "a device" if isinstance(value, torch.device) else super()._compound(value)

    def layers(self, model: nn.Module) -> Parts:
        layers = dict(model.named_modules())
        self._named |= {id(layer): (f"layer {name}", layer) for name, layer in layers.items()}
        structure = [(name, type(layer), list(layer._modules.values())) for name, layer in layers.items()]
        # One part for each attribute of each kind of layer keeps the fingerprint of a deep network small.
        attributes = defaultdict(list)
        for name, layer in layers.items():
            for key, value in self._attributes(layer).items():
                attributes[f"`{key}` of {type(layer).__name__}"].append((name, value))
        tensors = {name: own for name, layer in layers.items() if (own := _tensors(layer))}
        sizes = [(name, _size(value)) for name, own in tensors.items() for value in own.values()]
        return {
            # An attribute that the user sets on a library's layer counts, and one of an upgrade must not.
            "its layers": self.part([structure, sizes, sorted(self._own_attributes(layers))]),
            "its initial weights": self.part(tensors),
            **{title: self.part(values) for title, values in attributes.items()},
        }

    def _own_attributes(self, layers: dict[str, nn.Module]) -> list[tuple[str, str]]:
        return [
            (name, key)
            for name, layer in layers.items()
            for key, value in self._attributes(layer).items()
            if self.is_users(type(layer)) or key.endswith("hooks") or (callable(value) and not name)
        ]

    def _attributes(self, layer: nn.Module) -> dict[str, Any]:
        own = self.is_users(type(layer))
        found = {}
        for key, value in vars(layer).items():
            if key in _BOOKKEEPING:
                # Hooks are kept under serial numbers.
                if key.endswith("hooks") and value:
                    found[key] = list(value.values())
            elif own or (key[0] != "_" and _is_setting(value)):
                found[key] = value
        return found


def _is_setting(value: Any) -> bool:
    """Whether an attribute of a library's layer is plain. Others hold such things as its version."""
    return value is None or callable(value) or isinstance(value, int | float | str | tuple | list | Tensor)


def _tensors(layer: nn.Module) -> dict[str, Tensor]:
    return dict(layer.named_parameters(recurse=False)) | dict(layer.named_buffers(recurse=False))


def _size(tensor: Tensor) -> list[Any]:
    return [None if nn.parameter.is_lazy(tensor) else tuple(tensor.shape), tensor.requires_grad]


def network_fingerprint(network: "Network", factory: Any = None, package: str = "") -> Fingerprint:
    """Describe a network, and what built it, before it has run."""
    inventory = _NetworkInventory(package)
    layers = inventory.layers(network.model)
    code = dict(inventory.parts)
    arguments = inventory.part(factory)
    building = {name: part for name, part in inventory.parts.items() if name not in code}
    steps = {"its preprocessing": vars(network.preprocess.steps), "its presentation": network.presentation}
    return {
        CODE: code,
        "building": building | {"the arguments that it is built with": arguments},
        "input": {name: inventory.part(value) for name, value in steps.items()},
        "layers": layers,
    }


def code_digest(network: "Network", package: str = "") -> str:
    """Digest the user's code that a network runs, without the values that this code may change."""
    inventory = _NetworkInventory(package)
    inventory.layers(network.model)
    return digest({name: part for name, part in inventory.parts.items() if name.startswith("the code of")})


def output_parts(network: "Network") -> Parts:
    """Describe its output. The caller seeds the generators, in case it is noisy."""
    return {"its output on a fixed batch": _outcome(lambda: network.eval()(fixed_batch(network)))}


def training_parts(network: "Network") -> Parts:
    """Describe a step of training."""

    def loss() -> Tensor:
        # A step changes batch statistics, and a layer may be one that the user still holds.
        spare = copy.deepcopy(network)
        spare.start_epoch(0)
        pixels = fixed_batch(spare)
        with torch.enable_grad():
            return spare.loss(pixels, torch.arange(_BATCH).to(pixels.device) % network.task.n_answers)[0]

    return {"its loss on a fixed batch": _outcome(loss)}


def fixed_batch(network: "Network") -> Tensor:
    """Return sparse ink, in colours, with more of it in each trial than in the one before."""
    pixels = network.example_pixels(_BATCH)
    for trial, images in enumerate(pixels):
        images[..., trial, : 10 * trial, :] //= 2
    device = next(network.parameters(), pixels).device
    network.preprocess.to(device)
    return pixels.to(device)


def _outcome(compute: Callable[[], Tensor]) -> Part:
    # A fault is explained when the model is checked against the contract.
    with suppress(Exception), torch.no_grad():
        values = compute().detach().cpu().double().numpy()
        return {"exact": str(values.shape), "numbers": [summary(values, _OUTPUT_DIGITS)]}
    return {"exact": "fails"}
