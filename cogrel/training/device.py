"""Choosing a device, and the state of torch while a run lasts."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from cogrel._support.errors import CogrelError
from cogrel._support.files import digest


def choose_device(name: str) -> torch.device:
    """Resolve `auto` to CUDA, then MPS, then the CPU, and check that a named device exists."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    kind, _, index = name.strip().lower().partition(":")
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


def to_device(network: nn.Module, device: torch.device) -> None:
    """Move a network, with its 2-D convolutions in the layout that batches arrive in."""
    network.to(device)
    for module in network.modules():
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d) and not nn.parameter.is_lazy(module.weight):
            module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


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
