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
    """A value of a task or family that differs between conditions. A list alone is short for `levels`."""

    shorthand = "levels"
    levels: Any
    """Its values in a list, or as `NAME: VALUE` if they are not plain numbers or words."""
    set: OneOrMore[str] = ()
    """The keys that lead to the value, as in `task.canvas`. By default, it is the variable of this name."""
    train: AnyCase[Literal["once", "each"]] = "once"
    """Whether one run, trained on the task and family as written, meets every level, or each has its own."""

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
    """The number of trials in each split, for each family, at the paper scale."""

    train: PositiveInt = 28_000
    validation: PositiveInt = 5_600
    test: PositiveInt = 11_200


class ConditionSpec(Section):
    """A test condition. A family's name alone is short for `{family: NAME}`."""

    shorthand = "family"
    family: str | None = None
    """By default, the first training family."""
    items: AnyCase[Literal["novel", "trained"]] = "novel"
    """In a suite with `stages` or `hold_out`: the items of training, or items that it never has."""
    task: str | None = None
    """By default, the task that was trained."""
    name: str | None = None
    """By default, the family's name, after the task's if one is given."""
    vary: OneOrMore[AnySpelling[str]] | None = None
    """The factors that are crossed, to give a condition for each combination. By default, all the suite's."""
    levels: dict[str, Annotated[Level, BeforeValidator(level_of)]] = Field(default_factory=dict)
    """Its one level of some factors. A name that is not among the suite's `factors` only labels it."""


class Stage(Section):
    """A stage of training. A number alone is short for `{items: N}`, and a name for `{task: NAME}`."""

    task: str | None = None
    """By default, the run's own. Another must have as many answers, and images of the same size."""
    train: OneOrMore[str] = ()
    """The training families. By default, the run's own."""
    items: Annotated[int, Field(ge=2, le=100_000)] | None = None
    """How many distinct objects of each family the trials are made from. By default, there is no limit."""
    criterion: Annotated[float, Field(gt=0, le=1)] | None = None
    """The stage ends once validation accuracy exceeds this. By default, the setting `stop_accuracy`."""
    epochs: PositiveInt | None = None
    """Or else after so many epochs. By default, the setting `epochs`."""
    name: Annotated[str, Field(min_length=1)] | None = None
    """By default, it is named for its task, families and items."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, data: Any) -> Any:
        if isinstance(data, str) and not data.strip().isdecimal():
            return {"task": data}
        return {"items": data} if isinstance(data, str | int | float) else data


class HoldOut(Section):
    """What each run withholds from training, drawn anew for each seed."""

    of: Annotated[int, Field(ge=2, le=100_000)]
    """How many distinct objects of the family there are in all."""
    items: NonNegativeInt = 0
    """How many of them are for testing only."""
    problems: Annotated[float, Field(ge=0, lt=1)] = 0
    """In place of `items`: the share of their combinations that is for testing only."""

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
    """What they are called together. Tables give it in lower case, in place of a task."""
    tasks: Annotated[OneOrMore[str], Field(min_length=1)] = ("*",)
    """Their names as in the results, in which `*` stands for any text. By default, all."""


class SuiteSpec(Spec):
    """A protocol: tasks, training families, test conditions and split sizes."""

    kind: AnyCase[Literal["suite"]]
    tasks: Annotated[OneOrMore[str], Field(min_length=1)]
    """Each task is trained in a run of its own."""
    train: Annotated[OneOrMore[str], Field(min_length=1)]
    """The training families. They take turns, one batch each."""
    test: Annotated[OneOrMore[ConditionSpec], Field(min_length=1)]
    factors: dict[str, Factor] = Field(default_factory=dict)
    """Values of the task or family that differ between conditions, and that results can be analysed by."""
    stages: tuple[Stage, ...] = ()
    """One learner goes through these in order, and is tested in every condition after each."""
    hold_out: HoldOut | None = None
    trials: SplitSizes = SplitSizes()
    trials_by_task: dict[str, SplitSizes] = Field(default_factory=dict)
    """Split sizes of particular tasks, by name. Sizes that are left out are those of `trials`."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Training settings that replace every model's own."""
    paper_settings: dict[str, Any] = Field(default_factory=dict)
    """The same, at the paper scale only."""
    stimulus_seed: NonNegativeInt = 0
    pooled: PooledTasks | None = None
    """Makes `cogrel stats` compare models over these tasks together. It changes no run."""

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
