"""Choosing a device, and the state of torch while a run lasts."""

import gc
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel.models.network import needs_plain_layout


def choose_device(name: str) -> torch.device:
    """Resolve `auto` to CUDA, then MPS, then the CPU, and check that a named device exists."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    kind, _, index = name.strip().lower().partition(":")
    # GPUs are counted even if their driver cannot run this build of torch.
    if counts["cuda"] and kind != "cpu" and not torch.cuda.is_available():
        counts["cuda"] = 0
        problem = (
            f"This machine has a GPU, but torch {torch.__version__} cannot use it. "
            "Update its driver, or install a torch that is built for the driver's version of CUDA."
        )
        if kind == "cuda":
            raise CogrelError(problem)
        say(f"Warning: {problem}")
    if kind == "auto":
        kind = next(kind for kind, count in counts.items() if count)
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        found = [f"cuda:{k}" for k in range(counts["cuda"])] + ["mps"] * counts["mps"] + ["cpu"]
        raise CogrelError(f"There is no device '{name}' on this machine. Use auto, {', '.join(found)}.")
    return torch.device(kind, int(index or 0)) if kind == "cuda" else torch.device(kind)


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU, {torch.get_num_threads()} thread(s)" if device.type == "cpu" else device.type


@contextmanager
def working_on(device: torch.device) -> Iterator[None]:
    """Make a GPU the current one, and afterwards free the memory that torch would keep in reserve on it."""
    if device.type != "cuda":
        yield
        return
    # Otherwise whatever names no GPU, such as a model's own `.cuda()`, would go to the first.
    with torch.cuda.device(device):
        yield
        gc.collect()
        torch.cuda.empty_cache()


def to_device(network: nn.Module, device: torch.device) -> None:
    """Move a network, with its 2-D convolutions in the layout that their inputs arrive in."""
    network.to(device)
    for module in network.modules():
        if needs_plain_layout(device):
            # A model may also permute the axes by itself.
            if isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.register_forward_pre_hook(_contiguous)
        elif isinstance(module, nn.Conv2d | nn.ConvTranspose2d) and not nn.parameter.is_lazy(module.weight):
            module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _contiguous(module: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(each.contiguous() for each in inputs)


@contextmanager
def seeded(device: torch.device, *parts: int | str) -> Iterator[None]:
    """Seed every global generator from `parts`, and give the caller's states back afterwards."""
    seed = int(digest(parts)[:8], 16)
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def random_states(device: torch.device) -> dict[str, Any]:
    """Return the state of every global generator, in types that load without running code."""
    kind, key, *rest = np.random.get_state()
    states = {
        "python": random.getstate(),
        "numpy": (kind, np.asarray(key).tolist(), *rest),
        "cpu": torch.get_rng_state(),
    }
    if device.type in ("cuda", "mps"):
        states[device.type] = getattr(torch, device.type).get_rng_state(device)
    return states


def set_random_states(states: dict[str, Any], device: torch.device) -> None:
    random.setstate(states["python"])
    np.random.set_state(states["numpy"])
    torch.set_rng_state(states["cpu"])
    if device.type != "cpu" and device.type in states:
        getattr(torch, device.type).set_rng_state(states[device.type], device)


@contextmanager
def fast_arithmetic() -> Iterator[None]:
    """Flush denormal numbers, which slow Gaussian filters severalfold on a CPU."""
    # Worker threads copy this flag when they start, and NumPy warns if it first sees its limits under it.
    np.finfo(np.float32), np.finfo(np.float64)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
