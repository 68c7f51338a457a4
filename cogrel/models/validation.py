"""Checking a model against the contract before any time is spent on it."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, SupportsFloat, get_args

import torch
from torch import Tensor, nn

from cogrel._presentation import Presentation
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.plugins import describe_failure
from cogrel.models.contract import Preprocessing
from cogrel.models.network import Network, out_of_memory

_BATCH = 3
_FILTERS = ("bilinear", "bicubic")


def check_declarations(name: str, model: Any) -> None:
    """Check what a model says about itself."""
    if not isinstance(model, nn.Module):
        raise CogrelError(f"{name} gave a {type(model).__name__}. It must be or return a torch.nn.Module.")
    presentation = getattr(model, "presentation", "scene")
    if presentation not in get_args(Presentation):
        hint = suggest(presentation, get_args(Presentation))
        raise CogrelError(f"{name}: `presentation` cannot be {presentation!r}. {hint}")
    steps = getattr(model, "preprocessing", Preprocessing())
    if not isinstance(steps, Preprocessing):
        raise CogrelError(
            f"{name}: `preprocessing` is a {type(steps).__name__}. Use cogrel.Preprocessing(...)."
        )
    if steps.size is not None and not (_holds(steps.size, Integral, 2) and min(steps.size) > 0):
        raise CogrelError(
            f"{name}: `preprocessing.size` is {steps.size!r}. Give (height, width), such as (64, 64)."
        )
    # The filter matters only for resizing.
    if steps.size and steps.interpolation not in _FILTERS:
        hint = suggest(steps.interpolation, _FILTERS)
        raise CogrelError(f"{name}: `preprocessing.interpolation` cannot be {steps.interpolation!r}. {hint}")
    channels = 1 if steps.grey else 3
    for field in ("mean", "std"):
        values = getattr(steps, field)
        if not _holds(values, SupportsFloat, 1, channels):
            raise CogrelError(
                f"{name}: `preprocessing.{field}` is {values!r}. Give a tuple of one value, such as (0.5,), "
                f"or of one for each of the {channels} channel(s)."
            )
    if 0 in steps.std:
        raise CogrelError(f"{name}: `preprocessing.std` holds a zero. Pixels are divided by it.")


def _holds(values: Any, kind: type, *lengths: int) -> bool:
    is_list = isinstance(values, tuple | list) and len(values) in lengths
    return is_list and all(isinstance(value, kind) for value in values)


def check_behaviour(name: str, network: Network) -> None:
    """Run one small batch forward and backward. This changes batch statistics, so pass a spare network."""
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise CogrelError(
            f"{name} has no trainable parameters. For a linear head on it, use --set model.backbone=frozen."
        )
    for n in range(_BATCH, 0, -1):
        try:
            return _check_batch(name, network, n)
        except Exception as error:
            if not out_of_memory(error):
                raise
    raise CogrelError(f"{name}: one trial does not fit in memory. Try a smaller model, or another device.")


def _check_batch(name: str, network: Network, n: int) -> None:
    device = next(network.parameters()).device
    pixels = network.example_pixels(n).to(device)
    labels = torch.arange(n, device=device) % network.task.n_answers
    expected = (n, network.task.n_answers)
    given = f"a batch of shape {tuple(network.preprocess(pixels).shape)}"

    def attempt(what: str, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except CogrelError as error:
            raise CogrelError(f"{name}: {what} fails on {given}: {error}") from error
        except Exception as error:
            if out_of_memory(error):
                raise
            raise CogrelError(
                f"{name}: {what} fails on {given}: {describe_failure(error)}. "
                "`preprocessing` sets the size and channels of its input."
            ) from error

    with torch.no_grad():
        _check_logits(name, "`forward`", attempt("`forward`", lambda: network.eval()(pixels)), expected)
    network.start_epoch(0)
    result = attempt("a training step", lambda: network.loss(pixels, labels))
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[0], Tensor)):
        raise CogrelError(f"{name}: `loss(inputs, labels)` must return the pair (loss, logits).")
    loss, logits = result
    _check_logits(name, "`loss`", logits, expected)
    if loss.ndim or not loss.isfinite():
        raise CogrelError(
            f"{name}: the loss must be one finite number, the mean over the batch. It is {loss}."
        )
    if not loss.requires_grad:
        raise CogrelError(f"{name}: no gradient reaches its parameters. Remove `detach` or `no_grad`.")
    attempt("the backward pass", loss.backward)
    network.zero_grad()


def _check_logits(name: str, what: str, logits: Any, expected: tuple[int, int]) -> None:
    if not isinstance(logits, Tensor) or not logits.is_floating_point():
        kind = logits.dtype if isinstance(logits, Tensor) else type(logits).__name__
        raise CogrelError(f"{name}: {what} returned {kind}. It must return one float tensor of logits.")
    if logits.shape != expected:
        raise CogrelError(
            f"{name}: {what} returned shape {tuple(logits.shape)} for {expected[0]} trials of a task with "
            f"{expected[1]} answers. It must be {expected}. If these are features, add a linear head with "
            "--set model.backbone=frozen or --set model.backbone=fine-tuned."
        )
    if not logits.isfinite().all():
        raise CogrelError(f"{name}: {what} returned NaN or infinity. Look for a division by zero or log(0).")
    if (logits >= 0).all() and (logits.sum(1) - 1).abs().max() < 1e-6:
        raise CogrelError(f"{name}: {what} returned probabilities. Return logits: remove the final softmax.")
