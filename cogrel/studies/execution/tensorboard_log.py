"""`--log tensorboard`: a copy of a run's learning curve and test scores, written as they come."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from cogrel._support.errors import CogrelError, suggest
from cogrel.results.learning import CURVE
from cogrel.results.runs import read_run, tests_of
from cogrel.subjects.interface import CurveLog

LOGS = ("tensorboard",)
_TAGS = {
    "train_loss": "loss/training",
    "validation_loss": "loss/validation",
    "train_accuracy": "accuracy/training",
    "validation_accuracy": "accuracy/validation",
    "learning_rate": "learning rate",
}


def check_log(log: str | None) -> None:
    if log not in (None, *LOGS):
        raise CogrelError(f"There is no log '{log}'. {suggest(log, LOGS)}")
    if log and not find_spec("tensorboard"):
        raise CogrelError(
            "--log tensorboard needs that package: pip install '.[tensorboard]' in cogrel's folder."
        )


def log_folder(run: Path) -> Path:
    return run.parent.parent / "tensorboard" / run.name


@contextmanager
def tensorboard_log(run: Path) -> Iterator[CurveLog]:
    """Yield what to call with the curve so far. At the end, whatever the run's folder holds is logged."""
    from torch.utils.tensorboard import SummaryWriter

    # A resumed run brings its whole curve, so no epoch is logged twice.
    shutil.rmtree(log_folder(run), ignore_errors=True)
    writer: Any = SummaryWriter(log_folder(run))
    n_logged = step = 0

    def log(curve: pd.DataFrame) -> None:
        nonlocal n_logged, step
        for epoch in curve.iloc[n_logged:].to_dict("records"):
            n_logged, step = n_logged + 1, int(epoch["trials_seen"])
            for column, tag in _TAGS.items():
                writer.add_scalar(tag, epoch[column], step)
        writer.flush()

    with writer:
        yield log
        if (run / CURVE).is_file():
            log(pd.read_csv(run / CURVE))
        for test in tests_of(read_run(run), brief=True):
            measure = f"share of {test.preference[0]}" if test.preference else "test accuracy"
            writer.add_scalar(f"{measure}/{test.condition}", test.n_as_labelled / test.n_trials, step)
