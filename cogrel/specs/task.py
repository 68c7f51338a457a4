"""A task: which objects appear where, and which relations hold under each answer."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    Tag,
    model_validator,
)

from cogrel.specs.base import AnyCase, OneOrMore, Pair, Section, Spec, mistake
from cogrel.specs.colour import Colour
from cogrel.specs.family import Size

MAX_CANVAS = 4096
MAX_OBJECTS = 256

Augmentation = Literal["flip-horizontal", "flip-vertical"]
_Side = Annotated[int, Field(ge=8, le=MAX_CANVAS)]
_Length = Annotated[float, Field(ge=0, le=MAX_CANVAS)]


class Slot(Section):
    """Where an object, or each of a group, may appear. With no keys, anywhere on the canvas."""

    region: tuple[NonNegativeFloat, NonNegativeFloat, PositiveFloat, PositiveFloat] | None = None
    """[x, y, width, height]: the object lies anywhere within."""
    at: tuple[float, float] | None = None
    """[x, y]: the position of the object's anchor."""
    jitter: Pair[_Length] | None = None
    """With `at`: the largest random shift along each axis."""
    count: Annotated[int, Field(ge=1, le=MAX_OBJECTS)] | None = None
    """Makes a group, whose members are NAME.1, NAME.2 and so on."""
    grid: tuple[PositiveInt, PositiveInt] | None = None
    """With `count`: [columns, rows] that divide the region. Each member takes a random cell of its own."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.at and (self.region or self.grid):
            raise mistake("'at' cannot go with 'region' or 'grid'. Remove one, or set it to null.", "at")
        if self.jitter and not self.at:
            raise mistake("'jitter' needs 'at'. Within a region, position is random already.", "jitter")
        if self.grid and not (self.count or MAX_OBJECTS**2) <= self.grid[0] * self.grid[1] <= 4096:
            raise mistake(
                "'grid' needs a 'count' no larger than its cells, of which 4,096 is the most.", "grid"
            )
        return self


def _relation_or_alternatives(value: Any) -> str:
    chooses = isinstance(value, OneOf) or (isinstance(value, dict) and "one_of" in value)
    return "<one of>" if chooses else "<relation>"


def _one_relation(value: Any) -> Any:
    if not isinstance(value, dict) or len(value) != 1:
        raise mistake("Each item names one relation and its objects, as in `- same: [a, b]`.")
    ((name, arguments),) = value.items()
    arguments = arguments if isinstance(arguments, dict) else {"objects": arguments}
    objects = arguments.get("objects")
    names = objects if isinstance(objects, list) else [objects]
    if not all(isinstance(item, str | int) for item in names):
        raise mistake(f"'{name}' needs the names of its objects, as in `{name}: [a, b]`.", name)
    return {name: {**arguments, "objects": [str(item) for item in names]}}


Relation = Annotated[dict[str, dict[str, Any]], BeforeValidator(_one_relation)]
Constraint = Annotated[
    Annotated[Relation, Tag("<relation>")] | Annotated["OneOf", Tag("<one of>")],
    Discriminator(_relation_or_alternatives),
]
Constraints = Annotated[OneOrMore[Constraint], Field(min_length=1)]


class OneOf(Section):
    """Alternatives, of which each trial draws one."""

    one_of: Annotated[tuple[Constraints, ...], Field(min_length=1)]
    weights: tuple[PositiveFloat, ...] | None = None
    """The relative chance of each alternative."""

    @model_validator(mode="after")
    def _a_weight_each(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.one_of):
            raise mistake(f"'weights' needs {len(self.one_of)} numbers, one for each alternative.", "weights")
        return self


class TaskSpec(Spec):
    """Which objects appear where, and which relations hold under each answer."""

    kind: AnyCase[Literal["task"]]
    objects: Annotated[dict[str, Slot], Field(min_length=1)]
    answers: Annotated[dict[str, Constraints | None], Field(min_length=2, max_length=100)]
    """The relations that hold under each answer. Labels count from 0 in this order."""
    always: OneOrMore[Constraint] = ()
    """Relations that hold under every answer."""
    preference: tuple[str, str] | None = None
    """Makes this a test of preference: names for choosing the labelled answer, and for choosing another."""
    canvas: Pair[_Side] = (128, 128)
    """[width, height], in the units of every other length. x runs right and y runs down."""
    size: AnyCase[Size] = "full"
    """Which of a family's sizes to use."""
    scale: Annotated[float, Field(gt=0, le=100)] = 1
    """A further factor on the size of every object."""
    margin: _Length = 1
    """The least distance from an object to the edge of its region and of the canvas."""
    gap: Annotated[float, Field(ge=0, le=64)] = 1
    """The least width of background between two objects."""
    augment: OneOrMore[AnyCase[Augmentation]] = ()
    """Changes to a training image that cannot alter its answer."""
    resolution: _Side | None = None
    """The width of an image in pixels. By default a unit is a pixel."""
    antialias: bool = False
    background: Colour = (255, 255, 255)

    @model_validator(mode="after")
    def _answers_occur(self) -> Self:
        empty = [name for name, constraints in self.answers.items() if constraints is None]
        if empty and (self.preference is None or len(empty) == len(self.answers)):
            raise mistake(f"The answer '{empty[0]}' has no relations. Add some.", "answers", empty[0])
        if self.preference and self.preference[0] == self.preference[1]:
            raise mistake("'preference' needs two different names.", "preference")
        return self
