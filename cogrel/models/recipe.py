"""The settings that decide how a model is trained."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from cogrel._support.errors import CogrelError

Scale = Literal["quick", "paper"]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Training settings. The defaults serve any model or task that has no published recipe."""

    optimiser: Literal["adam", "adamw", "sgd"] = "adam"
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    batch_size: int = 64
    epochs: int = 100
    epoch_size: int | None = None
    """Training trials in an epoch, in whole batches. Unset, an epoch is one pass over the training set."""
    schedule: Literal["constant", "step", "plateau", "cosine"] = "constant"
    milestones: tuple[int, ...] = ()
    """For `step`: the rate is multiplied by `decay` after each of these epochs."""
    patience: int = 10
    """For `plateau`: epochs without a better validation loss before the rate is multiplied by `decay`."""
    decay: float = 0.1
    warmup_steps: int = 0
    clip_norm: float | None = None
    stop_accuracy: float | None = 0.99
    """Training stops once validation accuracy exceeds this."""
    keep: Literal["last", "best-accuracy", "best-loss"] = "last"
    augment: bool = True
    precision: Literal["float32", "bf16"] = "float32"
    compile: bool = False
    micro_batch: int | None = None
    """Trials in one forward pass; gradients are accumulated over the rest of the batch."""
    cached_draws: int = 0
    """Encodings kept for each training trial by a model with a frozen encoder; 0 encodes afresh."""
    train_size: int | None = None
    """Trials of each training family. Unset sizes are the suite's."""
    validation_size: int | None = None
    test_size: int | None = None
    shaping: tuple[int | str | dict[str, Any], ...] = ()
    """Easier stages that come first, written as a suite's `stages` are. No test follows them."""

    def epoch_trials(self, n_train: int) -> int:
        """Return about how many trials an epoch trains on, when the training sets hold `n_train`."""
        return self.epoch_size or n_train

    def __post_init__(self) -> None:
        for names, lowest in ((_COUNTS, 1), (_AMOUNTS, 0)):
            for name in names:
                value = getattr(self, name)
                if value is not None and not (math.isfinite(value) and value >= lowest):
                    raise CogrelError(f"The setting {name} is {value}. It must be {lowest} or more.")
        if self.stop_accuracy is not None and not 0 < self.stop_accuracy <= 1:
            raise CogrelError(
                f"The setting stop_accuracy is {self.stop_accuracy}. Give a proportion, such as 0.99, "
                "or null never to stop early."
            )


_COUNTS = ("batch_size", "epochs", "epoch_size", "micro_batch", "train_size", "validation_size", "test_size")
_AMOUNTS = ("learning_rate", "weight_decay", "patience", "decay", "warmup_steps", "clip_norm", "cached_draws")
