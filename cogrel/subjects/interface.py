"""What a study needs from a subject. It never asks which kind of subject it has.

To add a kind, subclass `Subject`, and name the class as the `subject` of a model's card.
"""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from cogrel._presentation import Presentation
from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel.identity.fingerprints import Fingerprint
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import Architecture
from cogrel.models.network import Network
from cogrel.models.recipe import Recipe
from cogrel.protocols.conditions import Condition
from cogrel.protocols.protocol import Protocol
from cogrel.results.records import ModelRecord, RunRecord, TrainingRecord
from cogrel.stimuli.storage.needs import CachedSet, Need

CurveLog = Callable[[pd.DataFrame], None]


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """What one run still asks of its subject."""

    title: str
    protocol: Protocol
    """That of seed 0. `protocol.for_seed(seed)` has the run's own trials, which can be slow to set up."""
    seed: int
    folder: Path
    stored: bool
    """Whether `folder` exists, so that there is nothing left to learn."""
    test_sizes: Mapping[str, int]
    """The number of trials in each condition that is still to be tested."""
    awaits_pretraining: bool
    """Whether its initial weights have yet to be made by the study."""
    device: torch.device
    capacity: int | None = None
    """How many trials fit in memory at once, if that is known."""
    start: RunRecord | None = None
    """The finished run whose weights it goes on from."""
    log: CurveLog = field(default=lambda curve: None)
    """To be given the whole learning curve after each epoch."""

    def test_sets(self, protocol: Protocol, shown: Presentation) -> list[Need]:
        """Return the sets of the conditions that are still to be tested, apart from folders."""
        waiting = (c for c in protocol.conditions if c.name in self.test_sizes)
        return [CachedSet(c.stream, self.test_sizes[c.name], shown) for c in waiting if c.stream]


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """The time and disk space that some work will take, apart from drawing its stimuli."""

    seconds: float
    in_words: str
    warning: str = ""
    presentation: Presentation | None = None
    """How it is shown its trials, if only building it can tell."""
    capacity: int | None = None
    gpu_bytes: int | None = None
    """The most memory that it will take on its GPU, if that has been measured."""
    n_bytes: int = 0
    checkpoint_bytes: int = 0

    def announce(self, title: str, *, warn: bool = True) -> None:
        say(f"{title}: {self.in_words}.")
        if warn and self.warning:
            say(self.warning)


@dataclass(frozen=True, kw_only=True)
class Responses:
    """A subject's responses to the first trials of a condition, beside the right labels."""

    labels: NDArray[np.int64]
    responses: NDArray[np.int64]
    probabilities: NDArray[np.float32]
    record: Mapping[str, Any]
    """What the subject adds to the `TestRecord`, such as its `device`."""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Tables to store with the test, by file name."""
    remark: str | None = None
    """What to tell the user about these responses."""
    notices: Sequence[str] = ()
    """What every later reader of them must know."""


class Description(NamedTuple):
    """What the `RunRecord` says of a subject."""

    model: ModelRecord
    recipe: dict[str, Any]
    unrecorded: Collection[str] = ()
    """Settings that cannot change a response, and so are not reported as changed."""


class Identity(NamedTuple):
    """What tells a subject from another with the same name and settings."""

    fingerprint: Fingerprint = {}  # noqa: RUF012 - never changed
    parents: tuple[dict[str, Any], ...] = ()
    """The `history` of the runs whose weights it starts from."""


class Subject(ABC):
    """Whatever answers trials. Making one costs nothing, and each run has its own."""

    kind: ClassVar[str]
    """Its name in the `kind` column of results."""

    def __init__(self, architecture: Architecture, recipe: Recipe, options: dict[str, Any]) -> None:
        self.architecture, self.recipe, self.options = architecture, recipe, options

    @abstractmethod
    def estimate_cost(self, assignments: Sequence[Assignment], measured: dict[str, Any]) -> list[Forecast]:
        """Check that it can do some runs that differ only in seed, and forecast each.

        `measured` is shared by the whole study, so that nothing slow need be measured twice.
        """

    @abstractmethod
    def learn(self, assignment: Assignment, out: Path, checkpoints: Path) -> TrainingRecord | None:
        """Learn from the protocol, and write the weights to `out`. Return None if there is nothing to keep.

        `out` becomes the run's folder. What is left in `checkpoints` is still there after an interruption.
        """

    @abstractmethod
    def respond(self, assignment: Assignment, condition: Condition) -> Responses:
        """Answer a condition's trials. It may have learned in another process."""

    @abstractmethod
    def describe(self) -> Description:
        """Describe itself, after it has learned or responded."""

    def needs(self, assignment: Assignment, protocol: Protocol, shown: Presentation | None) -> list[Need]:
        """List the trials of `protocol` that it will ask for, so that they can be drawn ahead.

        `shown` is the `presentation` of its forecast.
        """
        return []

    def fetch_weights(self) -> list[str]:
        """Download any that `estimate_cost` did not. Return a sentence for what will still need a network."""
        return []

    def must_repeat(self, test: Path) -> bool:
        """Whether the stored test in this folder is known to be wrong."""
        return False

    def uses(self, setting: str) -> bool:
        """Whether a setting applies to it. "train_families" stands for the training trials."""
        return True

    def learns_from(self, protocol: Protocol) -> bool:
        """Whether anything in it is fitted to the protocol's training trials."""
        return self.uses("train_size")

    def varies_with_seed(self) -> bool:
        """Whether its runs with different seeds are different subjects."""
        return True

    def pretrained_on(self) -> frozenset[str]:
        """Return the `family_digest` of each family that it is known to have met before the study."""
        return frozenset()

    def identify(self, task: TaskInfo, *, load_weights: bool) -> Identity:
        """Build it to see what it is, unless its card and settings say all."""
        return Identity()

    def reproduces(self, run: RunRecord) -> bool:
        """Whether it could be the subject of a stored run that has no fingerprint."""
        return True

    def new_network(self, task: TaskInfo) -> Network:
        """Build its untrained network, for `create_model`."""
        raise CogrelError(
            f"{self.architecture.name} is asked, not trained, so it has no network. Give it to `evaluate`."
        )

    def close(self) -> None:  # noqa: B027
        """Let go of its device or connection."""


def make_subject(architecture: Architecture, recipe: Recipe, options: dict[str, Any]) -> Subject:
    card = architecture.readout(options).card or architecture.card
    return pkgutil.resolve_name(card.subject)(architecture, recipe, options)
