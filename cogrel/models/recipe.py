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
    """`adam`, `adamw`, or `sgd`, which has a momentum of 0.9."""
    learning_rate: float = 1e-3
    """The size of the optimiser's steps, before any warm-up or schedule."""
    weight_decay: float = 0.0
    """How strongly the weights are pulled towards zero."""
    batch_size: int = 64
    """The number of trials in each update of the weights."""
    epochs: int = 100
    """The most epochs that training may take."""
    epoch_size: int | None = None
    """The number of trials in an epoch, rounded up to whole batches. If unset, an epoch is one pass over the
    training set. Each epoch goes on where the last one stopped, so a slow model can have a learning curve
    without seeing any trial twice."""
    schedule: Literal["constant", "step", "plateau", "cosine"] = "constant"
    """How the learning rate changes. `constant` keeps it, `step` cuts it at `milestones`, `plateau` cuts it
    when the validation loss stops falling, and `cosine` lowers it smoothly to zero."""
    milestones: tuple[int, ...] = ()
    """With the schedule `step`, the epochs after which the learning rate is cut."""
    patience: int = 10
    """With the schedule `plateau`, the rate is cut after more than this many epochs without improvement."""
    decay: float = 0.1
    """What the learning rate is multiplied by each time that it is cut."""
    warmup_steps: int = 0
    """The number of updates at the start over which the learning rate rises to its full value."""
    clip_norm: float | None = None
    """The largest norm that a gradient may have. If unset, gradients are not clipped."""
    stop_accuracy: float | None = 0.99
    """Training stops once validation accuracy exceeds this proportion. With `null` it never stops early."""
    keep: Literal["last", "best-accuracy", "best-loss"] = "last"
    """Which weights are tested: the `last`, or those that had the `best-accuracy` or the `best-loss` on the
    validation trials."""
    augment: bool = True
    """Whether training images get the changes that the task allows, such as flips. Tests never get them."""
    precision: Literal["float32", "bf16"] = "float32"
    """`float32`, or `bf16` for mixed precision."""
    compile: bool = False
    """Whether to train with `torch.compile`."""
    micro_batch: int | None = None
    """The most trials that go through the network at once. A larger batch is split and its gradients are
    added up, which changes only its batch statistics. If unset, a batch is split only when it does not fit in
    memory, and you are told."""
    cached_draws: int = 0
    """Speeds up a model with a frozen encoder. Each training trial is encoded this many times, with fresh
    noise and flips, and training samples from those encodings. With fewer draws than epochs this is an
    approximation. With 0, trials are encoded afresh each time. A model with its own `loss` cannot use it."""
    train_size: int | None = None
    """The number of training trials in each family. If unset, the suite decides. Changing it also limits the
    validation trials to that number, unless you set `validation_size` too."""
    validation_size: int | None = None
    """The number of validation trials in each training family. If unset, the suite decides."""
    test_size: int | None = None
    """The number of trials in each test condition. If unset, the suite decides."""
    shaping: tuple[int | str | dict[str, Any], ...] = ()
    """Easier stages to train on first, written as a suite's `stages` are. No test follows them."""
    mix_families: bool = False
    """Whether each batch draws on all the training families. If false, they take turns, one batch each. A
    network with batch normalisation can then come to depend on each family's own statistics, and score far
    less in tests than in training."""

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
