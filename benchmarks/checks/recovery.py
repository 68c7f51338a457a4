"""A run ends as it would have, though it is killed, runs out of memory, or is done by a worker."""

import gc
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.optim.optimizer import register_optimizer_step_post_hook

import cogrel
from benchmarks import isolated
from benchmarks.checks.bench import CPU, FAILED, Bench, Line, Verdict, attempt, joined, verdict
from cogrel.models import factory
from cogrel.models.network import Network
from cogrel.results.records import RunRecord
from cogrel.results.runs import weights_file
from cogrel.training.checkpoints import Checkpoints
from cogrel.training.device import seeded

_STEADY, _NOISY = (f"{Path(__file__).with_name('networks.py')}:{name}" for name in ("Steady", "Noisy"))
_THREE_EPOCHS = {"batch_size": 8, "train_size": 32, "epochs": 3, "learning_rate": 3e-3, "compile": False}
# Adam makes a whole step of a gradient that is only rounding error, and SGD does not.
_SGD = {"optimiser": "sgd", "learning_rate": 0.01}
_STEPS, _SAVED_AFTER, _KILLED_AFTER = 12, 6, 7
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
# Differences are shares of the distance that the weights have moved in training.
_GPU_TOLERANCE, _SPLIT_TOLERANCE = 1e-2, 1e-3


def check_recovery(bench: Bench, name: str) -> Iterator[Line]:
    with bench.logged(name) as folder:
        yield attempt("same weights", partial(CHECKS[name], bench, folder))


def resumes(bench: Bench, folder: Path) -> Verdict:
    victim = isolated.processes(bench.device).Process(
        target=_die_in_training, args=(bench, folder / "killed")
    )
    victim.start()
    victim.join()
    if abs(victim.exitcode) != _KILL:
        return FAILED, f"the run to be killed ended by itself, with status {victim.exitcode}"
    with _steps() as steps:
        (resumed,) = _repeatable_run(bench, folder / "killed")
    if len(steps) != _STEPS - _SAVED_AFTER:
        return FAILED, f"it took {len(steps)} more steps, where {_STEPS - _SAVED_AFTER} were left"
    (whole,) = _repeatable_run(bench, folder / "whole")
    tolerance = 0 if bench.device.type == "cpu" else _GPU_TOLERANCE
    return _compare(resumed, whole, _NOISY, tolerance, f"killed at step {_KILLED_AFTER} of {_STEPS}")


def _repeatable_run(bench: Bench, out: Path) -> list[RunRecord]:
    torch.backends.cudnn.deterministic = True
    with _replaying():
        return bench.evaluate(_NOISY, out, _THREE_EPOCHS)


def _replaying() -> Any:
    """Let steps be replayed wherever those of a built-in model would be."""
    return mock.patch.object(factory, "Network", lambda *given, **_: Network(*given, cuda_graph=True))


def _die_in_training(bench: Bench, out: Path) -> None:
    def die(step: int) -> None:
        if step == _KILLED_AFTER:
            os.kill(os.getpid(), _KILL)

    # A checkpoint falls due within the second epoch, as one would after a minute.
    due = property(lambda _: len(steps) == _SAVED_AFTER)
    with bench.logged("victim"), _steps(die) as steps, mock.patch.object(Checkpoints, "due", due):
        _repeatable_run(bench, out)


@contextmanager
def _steps(then: Callable[[int], None] = lambda _: None) -> Iterator[list[None]]:
    """Yield a list that grows with each step of any optimiser."""
    steps: list[None] = []

    def note(*_: Any) -> None:
        steps.append(None)
        then(len(steps))

    with register_optimizer_step_post_hook(note):
        yield steps


def survives_lack_of_memory(bench: Bench, folder: Path) -> Verdict:
    # On CUDA a batch's activations, 1 MB a trial in the first layer, must dwarf all that cannot be split.
    batch, width = (256, 64) if bench.device.type == "cuda" else (16, 4)
    settings = _THREE_EPOCHS | _SGD | {"batch_size": batch, "train_size": batch, "model.width": width}
    (whole,) = bench.evaluate(_STEADY, folder / "whole", settings)
    for number, limit in enumerate(_limits(bench.device, batch)):
        with limit as how, _replaying():
            (split,) = bench.evaluate(_STEADY, folder / f"split-{number}", settings)
        if split.training and (size := split.training.micro_batch):
            tolerance = _GPU_TOLERANCE if bench.device.type == "cuda" else _SPLIT_TOLERANCE
            return _compare(
                split, whole, _STEADY, tolerance, f"{how}, {batch} trials went in passes of {size}"
            )
    return FAILED, "no batch was split"


def _limits(device: torch.device, batch: int) -> list[Any]:
    if device.type != "cuda":
        return [_refusing(device, batch // 3)]
    # The peak includes workspace that cuDNN can do without, so half of it may still be enough.
    peak = torch.cuda.max_memory_allocated(device)
    return [_memory_limit(device, peak // 2**halvings) for halvings in range(1, 5)]


@contextmanager
def _memory_limit(device: torch.device, n_bytes: int) -> Iterator[str]:
    gc.collect()
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(device).total_memory
    torch.cuda.set_per_process_memory_fraction(n_bytes / total, device)
    try:
        yield f"with {n_bytes / 2**20:.0f} MiB"
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, device)


@contextmanager
def _refusing(device: torch.device, most: int) -> Iterator[str]:
    """Have a pass of more than `most` trials ask the device's own allocator for a petabyte."""

    def ask(module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        if isinstance(module, nn.Linear) and module.training and len(inputs[0]) > most:
            torch.empty(2**50, dtype=torch.uint8, device=device)

    with register_module_forward_pre_hook(ask):
        yield f"with room for {most}"


def workers_agree(bench: Bench, folder: Path) -> Verdict:
    alone, shared = (
        bench.evaluate(_NOISY, folder / str(n), _THREE_EPOCHS | _SGD, seeds=2, workers=n) for n in (1, 2)
    )
    if any("Failed:" in log.read_text() for log in (folder / "2" / "logs").iterdir()):
        return FAILED, "a run failed in its worker, and finished only with the device to itself"
    # A worker may have more threads, which round differently.
    tolerance = _SPLIT_TOLERANCE if bench.device.type == "cpu" else _GPU_TOLERANCE
    verdicts = [
        _compare(*pair, _NOISY, tolerance, "2 workers and 1") for pair in zip(shared, alone, strict=True)
    ]
    return next((each for each in verdicts if each[0] == FAILED), verdicts[0])


def _compare(run: RunRecord, expected: RunRecord, model: str, tolerance: float, what: str) -> Verdict:
    with seeded(CPU, run.seed, "weights"):
        initial = cogrel.create_model(model, task=run.task, **run.model.options).model
    names = [name for name, _ in initial.named_parameters()]
    ours, theirs = (load_file(weights_file(each.folder)) for each in (run, expected))
    moved = joined({name: theirs[name] - initial.get_parameter(name) for name in names}).norm()
    difference = float((joined(ours) - joined(theirs)).norm() / moved)
    return verdict(difference <= tolerance), f"{what}: off by {difference:.2g}, of {tolerance:g} allowed"


CHECKS = {"kill": resumes, "memory": survives_lack_of_memory, "workers": workers_agree}
