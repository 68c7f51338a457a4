"""What the checks share: a brief study through `evaluate`, and the verdict on a figure."""

import argparse
import os
import shutil
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from benchmarks import isolated, model_setup
from cogrel import evaluate
from cogrel.results.records import RunRecord
from cogrel.results.runs import all_runs

OK, FAILED, UNCLEAR = "ok", "FAILED", "unclear"
FAMILY = "original"
"""It is drawn without Cairo."""
CPU = torch.device("cpu")
TEST_TRIALS = 4

Verdict = tuple[str, str]
"""One of the three words above, and the figure behind it."""


class Line(NamedTuple):
    check: str
    verdict: str
    figure: str
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Bench:
    """The device under test, and how its runs are set up."""

    device: torch.device
    folder: Path
    task: str
    batch: int | None
    tiny: bool
    compile: bool
    bf16: bool

    @classmethod
    def of(cls, arguments: argparse.Namespace, device: torch.device, folder: Path) -> Self:
        os.environ["COGREL_CACHE"] = str(folder / "cache")
        given = {key: getattr(arguments, key) for key in ("task", "batch", "tiny", "bf16")}
        return cls(device=device, folder=folder, compile=bool(arguments.compile), **given)

    @contextmanager
    def logged(self, name: str) -> Iterator[Path]:
        """Send messages to a log, and yield a folder that is deleted afterwards, since weights are large."""
        with (self.folder / f"{name}.log").open("a", buffering=1) as log, redirect_stderr(log):
            try:
                yield self.folder / name
            finally:
                shutil.rmtree(self.folder / name, ignore_errors=True)

    def task_of(self, name: str) -> str:
        choice = name in model_setup.MODELS and model_setup.fills_in_a_choice(name)
        return str(Path(__file__).with_name("choice.yaml")) if choice else self.task

    def settings(self, name: str) -> dict[str, Any]:
        """Return the settings of three batches of training."""
        own = model_setup.settings(name, self.task, tiny=self.tiny) if name in model_setup.MODELS else {}
        batch = self.batch or 8
        own |= {"batch_size": batch, "train_size": 3 * batch, "epochs": 1, "epoch_size": None, "shaping": []}
        own |= {"validation_size": TEST_TRIALS, "test_size": TEST_TRIALS, "stop_accuracy": None}
        precision = "bf16" if self.bf16 else "float32"
        return own | {"warmup_steps": 0, "compile": self.compile, "precision": precision}

    def evaluate(self, name: str, out: Path, changes: Mapping[str, Any], **study: Any) -> list[RunRecord]:
        """Train and test a built-in model, or one that is named as file.py:Name."""
        settings, task = self.settings(name) | dict(changes), self.task_of(name)
        if name in model_setup.MODELS and (argument := model_setup.card(name).argument):
            name += f":{settings.pop(f'model.{argument}')}"
        study |= {"tasks": task, "suites": "premack", "train_families": FAMILY, "test_families": FAMILY}
        evaluate(out=out, models=name, settings=settings, device=str(self.device), **study)
        return all_runs(out)


def attempt(check: str, action: Callable[[], Verdict]) -> Line:
    """Run one check. An error fails that check alone, and its traceback goes to the log."""
    start = time.monotonic()
    try:
        verdict, figure = action()
    except Exception as error:
        traceback.print_exc()
        verdict, figure = FAILED, isolated.first_line(error)
    return Line(check, verdict, figure, time.monotonic() - start)


def verdict(passed: bool) -> str:
    return OK if passed else FAILED


def joined(tensors: Mapping[str, Tensor]) -> Tensor:
    """Return named tensors as one vector of float64 on the CPU, which MPS does not have."""
    return torch.cat([tensors[name].detach().cpu().double().flatten() for name in sorted(tensors)])


def relative(found: Tensor, expected: Tensor) -> float:
    return float((found - expected).norm() / expected.norm().clamp_min(1e-30))
