"""A suite: the protocol of training and testing."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from cogrel.specs.base import AnyCase, OneOrMore, Section, Spec, mistake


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

    def sizes(self, task: str) -> SplitSizes:
        """Return the split sizes of a task."""
        own = self.trials_by_task.get(task, SplitSizes())
        return self.trials.model_copy(update=own.model_dump(exclude_unset=True))
