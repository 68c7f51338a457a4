"""The JSON files of a results folder, as typed objects. `docs/formats.md` describes the folder.

A field that was not set is not written, so each kind of subject stores only what applies to it.
"""

import math
import os
import time
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, Field, ValidationError

from cogrel._presentation import Presentation
from cogrel._support.errors import CogrelError
from cogrel._support.files import read_record, slug, write_json
from cogrel.results.learning import ACQUISITION, Acquisition, reaches_criterion, read_acquisitions
from cogrel.specs.library import load
from cogrel.specs.suite import Stage, SuiteSpec
from cogrel.specs.task import DEFAULT_SUITE

FORMAT_VERSION = 1
Json = dict[str, Any]
AFTER = " after "
"""In the name of a model that goes on from another run, as in "gamr after mts"."""


def stamp(kind: str) -> Json:
    """Return the keys that every record starts with."""
    return {"format": f"cogrel-{kind}", "format_version": FORMAT_VERSION, "created_ns": time.time_ns()}


def describe_settings(settings: Json) -> str:
    return "; ".join(f"{key}={value}" for key, value in sorted(settings.items()))


def swept_name(model: str, grid: "GridPoint | None") -> str:
    """Name a model at one point of a grid, so that nothing pools it with the other points."""
    return f"{model} [{describe_settings(grid.swept)}]" if grid else model


def model_of(subject: str) -> str:
    """Return a subject's name without its point of a grid, or the run that it went on from."""
    return subject.partition(AFTER)[0].partition(" [")[0]


def shown_suite(task: str, suite: str) -> str:
    """Return the suite's name for display, or "" if it is the default suite and the task is not its own."""
    return "" if suite == DEFAULT_SUITE and task not in _default_tasks() else suite


@cache
def _default_tasks() -> tuple[str, ...]:
    return load(SuiteSpec, DEFAULT_SUITE).spec.tasks


def task_title(task: str, suite: str) -> str:
    return f"{task} ({suite})" if shown_suite(task, suite) else task


class Record(BaseModel, frozen=True):
    """The file `KIND.json` of a folder."""

    KIND: ClassVar[str]
    folder: Path = Field(exclude=True)
    created_ns: int = 0

    @classmethod
    def read(cls, folder: Path, **replaced: Any) -> Self:
        # Joined as text, because pathlib is slow over thousands of files.
        path = f"{folder}{os.sep}{cls.KIND}.json"
        stored = read_record(path, f"cogrel-{cls.KIND}", FORMAT_VERSION)
        try:
            return cls.model_validate(stored | replaced | {"folder": folder})
        except ValidationError as error:
            key = error.errors()[0]["loc"][0]
            raise CogrelError(
                f"{path}: is damaged at '{key}'. Restore it, or move its folder away."
            ) from None

    def write(self) -> None:
        content = self.model_dump(exclude_unset=True, by_alias=True)
        write_json(self.folder / f"{self.KIND}.json", stamp(self.KIND) | content)


class GridPoint(BaseModel, frozen=True):
    swept: Json
    """The value of each setting that the grid varies."""
    key: str
    """Shared by all points of the grid."""


class ModelRecord(BaseModel, frozen=True):
    built_in: str | None = None
    """Its name in cogrel, or None for a user's own model."""
    options: Json = {}
    weights_name: str | None = None
    presentation: Presentation = "scene"
    preprocessing: Json = {}
    parameters: int = 0
    identity: Json = {}
    """For a model whose weights are not stored: what tells its versions apart."""


class TrainingRecord(BaseModel, frozen=True):
    epochs: int = 0
    kept_epoch: int = 0
    micro_batch: int | None = None
    device: str = ""
    waiting_share: float | None = None
    """The share of the training steps' time that was spent waiting for data, since it last resumed."""


class StoredStage(BaseModel, frozen=True):
    name: str
    shaping: bool
    task_name: str
    task: Json
    families: dict[str, Json]


class StoredSpecs(BaseModel, frozen=True):
    """The resolved specs of the suite, the task and each training family."""

    suite: Json = {}
    task: Json = {}
    families: dict[str, Json] = {}
    stages: list[StoredStage] = []
    """Empty unless the run was shaped, or a stage has a task or families of its own."""


class RunRecord(Record, frozen=True):
    """One subject on one task of a suite, with one seed."""

    KIND = "run"
    plain_name: str = Field(alias="subject")
    kind: str
    suite: str
    task: str
    seed: int
    scale: str
    asked_ns: int = 0
    grid: GridPoint | None = None
    changed: Json
    """The settings that the user changed from their defaults."""
    design_key: str
    training_stimuli_key: str | None
    """None if the subject was shown no training trials."""
    recipe: Json = {}
    model: ModelRecord = ModelRecord()
    task_info: Json = {}
    specs: StoredSpecs = StoredSpecs()
    versions: Json = {}
    training: TrainingRecord | None = None
    fingerprint: Json | None = None
    """What its model and stimuli were when it was made, to notice later that they have changed."""
    parents: list[Json] | None = None
    """The runs whose weights it started from: the `run`, `suite`, `task` and `families` of each."""

    @property
    def subject(self) -> str:
        """The model's name, with its point of any grid."""
        return swept_name(self.plain_name, self.grid)

    @property
    def title(self) -> str:
        return f"{self.subject} on {task_title(self.task, self.suite)}, seed {self.seed}"

    @property
    def has_weights(self) -> bool:
        """Whether it was trained here, so that its folder holds weights and a learning curve."""
        return self.training is not None

    @property
    def shaping(self) -> list[str]:
        """The names of the stages that came before the suite's own training."""
        return [stage.name for stage in self.specs.stages if stage.shaping]

    @cached_property
    def _acquisitions(self) -> dict[str, Acquisition]:
        stages = map(Stage.model_validate, self.specs.suite.get("stages") or ())
        criteria = [stage.criterion for stage in stages] or [None]
        return read_acquisitions(self.folder, self.recipe.get("keep", "last"), criteria)

    def learned(self, test: "TestRecord") -> bool | None:
        """Say whether it had learned its training condition by this test. None if that is not known."""
        accuracy = self.acquisition(test)["validation_accuracy"]
        # A subject that fits nothing has nothing to learn, though it may have been scored on validation.
        fitted = bool(self._acquisitions) or test.threshold is not None
        return reaches_criterion(accuracy, test.chance) if fitted and not math.isnan(accuracy) else None

    def acquisition(self, test: "TestRecord") -> dict[str, float]:
        """Say how well and how soon it learned in the stage before a test. NaN if that is not known."""
        if stage := self._acquisitions.get(test.stage and slug(test.stage)):
            return stage.outcome(test.chance)
        own = {} if test.validation_accuracy is None else {"validation_accuracy": test.validation_accuracy}
        return dict.fromkeys(ACQUISITION, math.nan) | own


class Counts(BaseModel, frozen=True):
    n_trials: int
    n_as_labelled: int


class TestRecord(Record, frozen=True, extra="allow"):
    """The outcome of one run, or one participant, in one condition. A subject may add keys of its own."""

    KIND = "test"
    asked_ns: int = 0
    marked_ns: int | None = Field(None, exclude=True)
    """The time in its `requested.txt`, if it was asked for again."""
    condition: str
    condition_task: str
    family: str
    trained: bool
    stage: str
    training_items: int | None = None
    levels: dict[str, int | float | str] = {}
    """Its level of each of the suite's factors."""
    preference: tuple[str, str] | None
    chance: float
    test_stimuli_key: str
    source: Json = {}
    """The specs of its `task` and `family`, with any `hold_out`; or else its `folder` and its `files`."""
    n_trials: int
    n_as_labelled: int
    """The number correct or, in a test of preference, the number of times the first choice was made."""
    n_nonresponses: int
    cases: dict[str, Counts] = {}
    changed: Json = {}
    test_key: str = ""
    versions: Json = {}
    device: str = ""
    details: Json = {}
    """What else the report should show, such as a bias toward one answer."""
    median_rt: float | None = None
    validation_accuracy: float | None = None
    """Of a subject that has no learning curve to give it."""
    threshold: float | None = None
    """What such a subject fitted to its training trials, if anything."""
    overlap: float | None = None
    """The share of its objects, or of a folder's trials, that were in training. None if not measured."""
    notices: list[str] = []

    @property
    def requested_ns(self) -> int:
        """When `evaluate` last asked for it, which decides whether it is current."""
        return self.marked_ns or self.asked_ns or self.created_ns


class PracticeRecord(BaseModel, frozen=True):
    n_trials: int
    n_correct: int
    passed: bool | None
    """None if the experiment had no practice."""


class ParticipantRecord(Record, frozen=True):
    """One participant's session of one task."""

    KIND = "participant"
    subject: str
    kind: str
    session: str
    experiment: str
    code: str
    group: str
    age: float | None
    list: int | None
    simulated: bool
    suite: str
    task: str
    procedure: Json
    practice: PracticeRecord
    n_trials: int
    n_planned: int
    median_rt: float | None
    specs: StoredSpecs
    versions: Json
    recruitment: dict[str, str] = {}
    """The identifiers that were in the link, such as PROLIFIC_PID."""


Tested = RunRecord | ParticipantRecord
"""A run or a participant. Both have a folder `tests`."""
