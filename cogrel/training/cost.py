"""Measuring what a network costs on this machine, before training it."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch
from torch import Tensor

from cogrel.training.step import LossFunction, Stepper

_ENOUGH_SECONDS = 0.75
# The peak of a step, gradients and scratch space included, over what it saves for the backward pass.
_PEAK_OVER_SAVED = 2.5


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Seconds for one trial, and how many trials fit in memory at once where that must be foreseen."""

    training: float
    testing: float
    encoding: float
    """The part of both that cached encodings save."""
    capacity: int | None
    gpu_bytes: int | None = None
    """The memory that training takes on a CUDA device, if its batches fit there."""


def measure_cost(stepper: Stepper) -> Cost:
    """Time a few steps on made-up pixels. This changes batch statistics, so pass a spare network."""
    network, device = stepper.network, stepper.device

    def seconds(
        run: Callable[..., tuple[Tensor, Tensor]], n: int, loss: LossFunction = network.loss
    ) -> float:
        pixels, labels = network.example_pixels(n).to(device), torch.zeros(n, dtype=torch.long, device=device)
        start = time.perf_counter()
        float(run(loss, pixels, labels)[0])
        return time.perf_counter() - start

    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    network.start_epoch(0)
    saved: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        seconds(stepper.accumulate, n := 2)
    for parameter in network.parameters():
        saved.pop(parameter.untyped_storage().data_ptr(), None)
    # A GPU reports running out of memory, but the system just kills a process that does.
    per_trial = _PEAK_OVER_SAVED * max(1, sum(saved.values())) / n
    capacity = max(2, int(free_memory() / per_trial)) if device.type == "cpu" else None

    largest = min(stepper.recipe.batch_size, capacity or stepper.recipe.batch_size)
    elapsed = seconds(stepper.accumulate, n)
    while n < largest and elapsed < _ENOUGH_SECONDS:
        n = min(4 * n, largest)
        # The first pass at any size also pays for choosing kernels.
        elapsed = min(seconds(stepper.accumulate, n) for _ in range(2))
    training, gpu_bytes = elapsed / n, _gpu_bytes(stepper, n)
    network.eval()
    testing = seconds(stepper.measure, n) / n
    encoding = 0.0
    if stepper.recipe.cached_draws and hasattr(network.model, "encode"):

        def encode_only(pixels: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
            return network.encode(pixels).sum(), labels

        encoding = min(training, testing, seconds(stepper.measure, n, encode_only) / n)
    return Cost(training=training, testing=testing, encoding=encoding, capacity=capacity, gpu_bytes=gpu_bytes)


def _gpu_bytes(stepper: Stepper, n: int) -> int | None:
    """Scale the peak of the steps just taken, of up to `n` trials, to a whole batch with its optimiser."""
    recipe = stepper.recipe
    if stepper.device.type != "cuda" or stepper.micro_batch != recipe.micro_batch:
        return None
    one_pass = min(recipe.batch_size, recipe.micro_batch or recipe.batch_size)
    moments = 2 * sum(each.nbytes for each in stepper.network.parameters() if each.requires_grad)
    return int(torch.cuda.max_memory_allocated(stepper.device) * max(1, one_pass / n)) + moments


def _from_slurm(name: str) -> int:
    """Return a number that Slurm has given to this job, or 0."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def free_memory() -> int:
    """Return the bytes of the machine's own memory that this process may still take."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        # A container may be allowed less than the machine has.
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    per_node, per_cpu, n_cpus = map(_from_slurm, ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"))
    if megabytes := per_node or per_cpu * n_cpus:
        free = min(free, megabytes * 2**20 - psutil.Process().memory_info().rss)
    # A limit on the process, as `ulimit` sets. psutil can read one only on Linux and FreeBSD.
    with suppress(AttributeError):
        process = psutil.Process()
        used = process.memory_info()
        for kind, n_bytes in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (allowed := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                free = min(free, allowed - n_bytes)
    return free
