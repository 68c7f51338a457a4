"""A suite: the protocol of training and testing."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from cogrel._support.errors import suggest
from cogrel.specs.base import AnyCase, AnySpelling, OneOrMore, Section, Spec, mistake

MAX_CONDITIONS = 1000
Level = int | float | str
_COLUMNS = {
    *("subject", "model", "kind", "suite", "task", "seed", "scale", "settings", "run", "parent", "shaping"),
    *("condition", "condition_task", "family", "trained", "stage", "training_items", "overlap", "notices"),
    *("chance", "n_trials", "n_correct", "n_wrong", "n_nonresponses", "accuracy", "preference", "learned"),
    *("group", "age", "simulated", "passed_practice", "median_rt", "elogit", "obs", "share", "choice"),
    *("trial", "id", "label", "answer", "response", "probability", "correct", "case", "plain"),
    *("trained_at", "validation_accuracy", "criterion", "trials_to_criterion", "trials_trained"),
}
"""The columns of results, whose names a factor cannot take."""


def level_of(value: Any) -> Level:
    """Return a level as results show it. A name that is a number is that number."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", value):
        return float(value) if "." in value else int(value)
    return value


class Factor(Section):
    """A value of the task or family that differs between conditions. A list alone is short for `levels`.

    A factor that changes no pixel is refused. A condition that does not vary a factor has the level that its
    task and family give. If they give none, and no level is their default, its cell in the results is empty.
    """

    shorthand = "levels"
    levels: Any
    """A list of 1 to 100 numbers or words. Other values need names, as in `{small: [8, 12], large: [24,
    36]}`."""
    set: OneOrMore[str] = ()
    """The keys that lead to the value, starting from `task` or `family`, as in `task.objects.items.count`. An
    item of a list is given by its number, from 1. By default the factor sets the variable that has its name.
    """
    train: AnyCase[Literal["once", "each"]] = "once"
    """With `once`, one run is trained on the task and family as they are written, and is tested at every
    level. With `each`, every level gets a run of its own, and the results name the suite as in `psvrt
    [canvas=30]`."""

    @property
    def values(self) -> list[Level]:
        return list(map(level_of, self.levels))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not isinstance(self.levels, list | dict) or not 1 <= len(self.levels) <= 100:
            raise mistake("A factor takes 1 to 100 levels, in a list such as [2, 4, 8].", "levels")
        if not all(isinstance(level, Level) for level in self.levels):
            raise mistake(
                "These levels need names, as in `levels: {small: [8, 12], large: [24, 36]}`.", "levels"
            )
        if len(set(self.values)) < len(self.levels):
            raise mistake("A level is given twice. Give each once.", "levels")
        for path in self.set:
            if not re.fullmatch(r"(task|family)(\.[^.]+)+", path, re.IGNORECASE):
                raise mistake(
                    f"'{path}' must lead into the task or the family, as `task.canvas` does.", "set"
                )
        return self


class SplitSizes(Section):
    """The number of trials of each family at `--scale paper`."""

    train: PositiveInt = 28_000
    """The trials that are trained on."""
    validation: PositiveInt = 5_600
    """The trials that measure progress during training."""
    test: PositiveInt = 11_200
    """The trials of each test condition."""


class ConditionSpec(Section):
    """A test condition. A family's name alone is short for `{family: NAME}`."""

    shorthand = "family"
    family: str | None = None
    """The family to test. By default it is the first training family."""
    items: AnyCase[Literal["novel", "trained"]] = "novel"
    """In a suite with `stages` or `hold_out`: whether the test uses the items that were `trained` on, or
    `novel` ones."""
    task: str | None = None
    """The task to test, which must have the same answers in the same order as the task that was trained. By
    default it is that task."""
    name: str | None = None
    """The condition's name in the results. By default it is the family's, after the task's if one is given.
    """
    vary: OneOrMore[AnySpelling[str]] | None = None
    """The factors to cross, with a condition for each combination of their levels. By default all the suite's
    factors are crossed. `vary: []` gives one condition with nothing varied."""
    levels: dict[str, Annotated[Level, BeforeValidator(level_of)]] = Field(default_factory=dict)
    """Fixes some factors at one level, as in `{line_width: 3}`. A name that is not one of the suite's
    `factors` only labels the condition, and becomes a column of the results."""


class Stage(Section):
    """A stage of training. A number alone is short for `{items: N}`, and a name for `{task: NAME}`.

    The optimiser and the schedule of the learning rate start afresh at each stage. A condition counts as
    trained from the first stage that has its task and family.
    """

    task: str | None = None
    """The task of this stage. It must have as many answers as the run's own task, which is the default, and
    images of the same size."""
    train: OneOrMore[str] = ()
    """The training families of this stage. By default they are the run's own."""
    items: Annotated[int, Field(ge=2, le=100_000)] | None = None
    """How many distinct objects of each family the trials are made from. By default there is no limit. With a
    limit, a different object is simply another item, and the family's `different`, `match` and
    `counterbalance` are not used."""
    criterion: Annotated[float, Field(gt=0, le=1)] | None = None
    """The stage ends once validation accuracy exceeds this. The default is the setting `stop_accuracy`."""
    epochs: PositiveInt | None = None
    """The stage ends after this many epochs at the latest. The default is the setting `epochs`."""
    name: Annotated[str, Field(min_length=1)] | None = None
    """The conditions that are tested after this stage have names that begin with this. By default the stage
    is named for its task, families and items."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, data: Any) -> Any:
        if isinstance(data, str) and not data.strip().isdecimal():
            return {"task": data}
        return {"items": data} if isinstance(data, str | int | float) else data


class HoldOut(Section):
    """What each run withholds from training. Each seed withholds its own random selection.

    For example, `{items: 95, of: 100}` trains on 5 of 100 objects, and keeps the other 95 for testing. Every
    combination of objects comes once before any comes twice. A different object is simply another item, so
    the family's `different`, `match` and `counterbalance` are not used.
    """

    of: Annotated[int, Field(ge=2, le=100_000)]
    """How many distinct objects of the family there are in all."""
    items: NonNegativeInt = 0
    """How many of those objects are kept for testing."""
    problems: Annotated[float, Field(ge=0, lt=1)] = 0
    """In place of `items`: the share of the combinations of objects that is kept for testing."""

    @model_validator(mode="after")
    def _something_each(self) -> Self:
        if bool(self.items) == bool(self.problems):
            raise mistake("'hold_out' takes either `items` or `problems`, above 0.")
        if self.items >= self.of:
            raise mistake(f"'items' must be under {self.of}, or nothing is left to train on.", "items")
        return self


class PooledTasks(Section):
    """Tasks that the statistics treat as a sample of problems. A name alone is short for `{name: NAME}`."""

    shorthand = "name"
    name: Annotated[str, Field(min_length=1)]
    """What the tasks are called together. Tables show it in lower case, in place of a task's name."""
    tasks: Annotated[OneOrMore[str], Field(min_length=1)] = ("*",)
    """The tasks to pool, named as in the results. `*` stands for any text, as in `svrt/*`."""


class SuiteSpec(Spec):
    """A suite says what is trained on, which conditions are tested, and with how many trials."""

    kind: AnyCase[Literal["suite"]]
    """Says that this file is a suite."""
    tasks: Annotated[OneOrMore[str], Field(min_length=1)]
    """The tasks. Each is trained in a run of its own."""
    train: Annotated[OneOrMore[str], Field(min_length=1)]
    """The training families. They take turns, one batch each, unless the setting `mix_families` is true."""
    test: Annotated[OneOrMore[ConditionSpec], Field(min_length=1)]
    """The test conditions. The simplest condition is the name of a family."""
    factors: dict[str, Factor] = Field(default_factory=dict)
    """Values of the task or family that differ between conditions, by name. Each becomes a column of
    `results.csv`, and a coordinate of the results in xarray."""
    stages: tuple[Stage, ...] = ()
    """Stages of training. One learner goes through them in order, and is tested in every condition after
    each."""
    hold_out: HoldOut | None = None
    """Withholds some objects, or some combinations of them, from training. It cannot go with `stages`."""
    trials: SplitSizes = SplitSizes()
    """The numbers of training, validation and test trials."""
    trials_by_task: dict[str, SplitSizes] = Field(default_factory=dict)
    """Other numbers of trials for particular tasks, by the task's name. Any number that is left out is taken
    from `trials`."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Training settings, such as `epochs`, that replace every model's own."""
    paper_settings: dict[str, Any] = Field(default_factory=dict)
    """Training settings that replace every model's own, but only at `--scale paper`."""
    stimulus_seed: NonNegativeInt = 0
    """The seed from which trials are drawn. Every run meets the same trials, whatever its own seed."""
    pooled: PooledTasks | None = None
    """Makes `cogrel stats` compare models over several tasks together. It does not change any run."""

    @model_validator(mode="after")
    def _one_kind_of_pool(self) -> Self:
        if self.stages and self.hold_out:
            raise mistake("'hold_out' cannot go with 'stages', which hold items out already.", "hold_out")
        return self

    @model_validator(mode="after")
    def _factors_are_known(self) -> Self:
        names: dict[str, tuple[str | int, ...]] = {name: ("factors", name) for name in self.factors}
        for index, condition in enumerate(self.test):
            for name in (name for name in condition.vary or () if name not in self.factors):
                hint = suggest(name, self.factors) if self.factors else "Add it under `factors`."
                raise mistake(f"There is no factor '{name}'. {hint}", "test", index, "vary")
            for name, level in condition.levels.items():
                names.setdefault(name, ("test", index, "levels", name))
                if name in self.factors and level not in (known := self.factors[name].values):
                    hint = suggest(level, list(map(str, known)))
                    raise mistake(f"'{name}' has no level '{level}'. {hint}", "test", index, "levels", name)
        for name, keys in names.items():
            if name in _COLUMNS or name.startswith(("accuracy_", "share_")):
                raise mistake(
                    f"Results already have a column '{name}'. Rename it, as in 'object_{name}'.", *keys
                )
            if not name.isidentifier():
                raise mistake(f"'{name}' cannot be a term of a formula. Use letters, digits and _.", *keys)
        return self

    def sizes(self, task: str) -> SplitSizes:
        """Return the split sizes of a task."""
        own = self.trials_by_task.get(task, SplitSizes())
        return self.trials.model_copy(update=own.model_dump(exclude_unset=True))
