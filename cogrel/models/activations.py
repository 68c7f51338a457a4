"""Finding the layers of any network, and reading one vector from each."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from cogrel._support.errors import CogrelError, suggest
from cogrel.models.network import Network

OUTPUT = "output"
"""The name of what the whole network returns."""
Pooling = Literal["none", "class token", "mean of tokens", "mean over space", "mean, channels last"]

_CLASS_TOKEN = re.compile(r"(cls|class)_(token|embedding)$")
_PASS_THROUGH = (nn.Identity, nn.Flatten, nn.modules.dropout._DropoutNd)
_WIDTHS = ("out_channels", "out_features", "num_features", "num_channels")
# A part with more of the parameters than this only wraps the layers.
_WRAPPER_SHARE = 0.8


class Layer(NamedTuple):
    """A module whose output can be read."""

    name: str
    path: str
    """Its name within the whole model, which may wrap the network that users know."""
    pooling: Pooling
    size: int
    """Its features for one trial."""
    calls: int
    """How often one pass calls it. The last call is read."""
    main: bool
    """Whether it is a step of the network itself, and not a part or a group of such steps."""


class _EnoughError(Exception):
    """Ends a pass once every layer that is wanted has been read."""


def find_layers(network: Network, trunk: str = "", *, batched: bool = True) -> dict[str, Layer]:
    """Return the layers within `trunk`, in the order in which they run, and then the output.

    With `batched`, only those that have a row for each input. The others can be read one trial at a time.
    """
    root = network.model.get_submodule(trunk)
    height, width = network.preprocess.steps.size or (network.task.height, network.task.width)
    has_token = any(_CLASS_TOKEN.search(name) for name, _ in root.named_parameters())
    main, calls, found, patches = set(_steps(root, _count(root))), Counter[str](), dict[str, Layer](), 0

    def note(name: str, module: nn.Module, _: Any, output: Any) -> None:
        nonlocal patches
        if (values := _first_tensor(output)) is None or (batched and len(values) != 1):
            return
        if isinstance(module, nn.Conv2d):
            patches = values.shape[-2] * values.shape[-1]
        calls[name] += 1
        pooling = _pooling(module, values, has_token and values.shape[1] > patches, height == width)
        size, path = _pooled(values, pooling).numel(), f"{trunk}.{name}".lstrip(".")
        found.pop(name, None)
        found[name] = Layer(name, path, pooling, size, calls[name], name in main)

    with ExitStack() as hooks, torch.no_grad():
        for name, module in root.named_modules():
            if name not in ("", OUTPUT) and not isinstance(module, torch.jit.ScriptModule):
                hooks.enter_context(module.register_forward_hook(partial(note, name)))
        size = network.eval()(network.example_pixels(1).to(network.preprocess.mean.device)).numel()
    return found | {OUTPUT: Layer(OUTPUT, "", "none", size, 1, True)}


def _count(module: nn.Module) -> int:
    return sum(each.numel() for each in module.parameters() if not nn.parameter.is_lazy(each))


def _steps(module: nn.Module, total: int, prefix: str = "") -> Iterator[str]:
    for name, child in module.named_children():
        is_list = isinstance(child, nn.Sequential | nn.ModuleList | nn.ModuleDict)
        parts = list(child.children())
        holds_a_list = [type(part) for part in parts] == [nn.ModuleList]
        if is_list or holds_a_list or (parts and _count(child) > _WRAPPER_SHARE * total):
            yield from _steps(child, total, f"{prefix}{name}.")
        elif not isinstance(child, _PASS_THROUGH):
            yield prefix + name


def _first_tensor(output: Any) -> Tensor | None:
    if isinstance(output, Mapping | tuple | list):
        output = next(iter(output.values() if isinstance(output, Mapping) else output), None)
    usable = isinstance(output, Tensor) and output.is_floating_point() and output.ndim > 1
    return output if usable else None


def _pooling(module: nn.Module, values: Tensor, has_token: bool, square: bool) -> Pooling:
    if values.ndim == 2:
        return "none"
    # Nothing in a tensor says which axis has the channels, but the layer's own widths do.
    parts = list(module.modules())
    widths = [getattr(part, key, None) for part in parts for key in _WIDTHS]
    widths += [part.normalized_shape[-1] for part in parts if isinstance(part, nn.LayerNorm)]
    first, last = values.shape[1] in widths, values.shape[-1] in widths
    if values.ndim > 3:
        if first == last:
            last = square and values.shape[1] == values.shape[2] != values.shape[-1]
        return "mean, channels last" if last else "mean over space"
    if first and not last:
        return "mean over space"
    return "class token" if has_token else "mean of tokens"


def _pooled(values: Tensor, pooling: Pooling) -> Tensor:
    # Always a copy, since the next layer may work in place.
    if pooling in ("none", "class token"):
        return (values if pooling == "none" else values[:, 0]).clone()
    return values.flatten(2).mean(2) if pooling == "mean over space" else values.flatten(1, -2).mean(1)


def read_layers(model: nn.Module, layers: Sequence[Layer], run: Callable[[], Tensor]) -> dict[str, Tensor]:
    """Call `run`, which uses the model, and return each layer's vectors. It stops after the last of them."""
    found: dict[str, Tensor] = {}
    left = Counter({layer.name: layer.calls for layer in layers})

    def note(layer: Layer, module: nn.Module, _: Any, output: Any) -> None:
        if (values := _first_tensor(output)) is not None:
            found[layer.name] = _pooled(values, layer.pooling)
            left[layer.name] -= 1
        if not +left:
            raise _EnoughError

    with ExitStack() as hooks, suppress(_EnoughError):
        for layer in layers:
            if layer.name != OUTPUT:
                module = model.get_submodule(layer.path)
                hooks.enter_context(module.register_forward_hook(partial(note, layer)))
        found[OUTPUT] = run().flatten(1)
    return {layer.name: found[layer.name] for layer in layers}


def numbered(layers: Mapping[str, Layer]) -> dict[str, str]:
    """Return the names of the main layers by their numbers, unless the model's own names are numbers."""
    if any(name.isdecimal() for name in layers):
        return {}
    main = [name for name, layer in layers.items() if layer.main and name != OUTPUT]
    return {str(number): name for number, name in enumerate(main)}


def choose_layer(network: Network, layers: Mapping[str, Layer], wanted: int | str, model: str) -> Layer:
    """Find a layer by its name or its number."""
    numbers, name = numbered(layers), str(wanted).strip()
    if (layer := layers.get(numbers.get(name, name))) is None:
        hint = suggest(name, [each.name for each in layers.values() if each.main])
        if numbers and name.lstrip("-").isdecimal():
            hint = f"Its layers are numbered 0 to {len(numbers) - 1}."
        raise CogrelError(
            f"{model} has no layer '{name}'. {hint} `cogrel list layers --model MODEL` shows them."
        )
    # A sequence returns what its last step does, and that may be stored already.
    while isinstance(module := network.model.get_submodule(layer.path), nn.Sequential) and not layer.main:
        last = layers.get(f"{layer.name}.{[*module._modules][-1]}") if len(module) else None
        if last is None or type(module).forward is not nn.Sequential.forward:
            break
        layer = last
    return layer
