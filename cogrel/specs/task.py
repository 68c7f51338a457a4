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
from cogrel.specs.distribution import Parameter
from cogrel.specs.family import Size

MAX_CANVAS = 4096
MAX_OBJECTS = 256
DEFAULT_SUITE = "premack"

Augmentation = Literal["flip-horizontal", "flip-vertical", "jitter"]
CHOICE_NAMES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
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
    step: tuple[float, float] | None = None
    """With `count` and `at`: [x, y] from each member to the next."""
    shape: dict[str, Parameter] | None = None
    """Values that replace the family's, where its shape has those parameters."""
    scale: Parameter = None
    """A factor on this object alone. It stays a copy of those that it is the same as."""
    rotation: Parameter = None
    """A turn of this object alone, in degrees. It stays a copy too."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.at and (self.region or self.grid):
            raise mistake("'at' cannot go with 'region' or 'grid'. Remove one, or set it to null.", "at")
        if self.jitter and not self.at:
            raise mistake("'jitter' needs 'at'. Within a region, position is random already.", "jitter")
        if self.step and not (self.at and self.count):
            raise mistake("'step' needs 'count' and 'at', which places the first member.", "step")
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
    if name == "not":
        negated = {k: v for k, v in arguments.items() if k != "margin"} if isinstance(arguments, dict) else {}
        if len(negated) != 1 or negated.keys() & {"not", "one_of"}:
            raise mistake("'not' takes one relation, as in `not: {between: [a, b, c], margin: 6}`.", name)
        return {name: {**arguments, **_one_relation(negated)}}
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
    names: tuple[Annotated[str, Field(min_length=1)], ...] | None = None
    """Makes the alternatives cases, whose accuracy is also given apart."""

    @model_validator(mode="after")
    def _one_for_each(self) -> Self:
        for key in ("weights", "names"):
            if getattr(self, key) is not None and len(getattr(self, key)) != len(self.one_of):
                raise mistake(f"'{key}' needs {len(self.one_of)} items, one for each alternative.", key)
        return self


class Camera(Section):
    """Makes the canvas a floor, on which solids stand. CLEVR's camera sees it from beyond its lower edge."""

    turn: Parameter = 0
    """Degrees by which positions turn anticlockwise about the middle of the canvas, drawn for each trial."""
    lamp_jitter: Annotated[float, Field(ge=0, le=40)] = 0
    """The largest random shift of each lamp along each axis, drawn for each image."""
    samples: Literal[1, 4, 9, 16, 25, 36, 64, 100, 256, 1024] = 16
    """Paths of light to a pixel. Four times as many take four times as long, and halve the noise."""


class TaskSpec(Spec):
    """Which objects appear where, and which relations hold under each answer."""

    kind: AnyCase[Literal["task"]]
    objects: Annotated[dict[str, Slot], Field(min_length=1)]
    answers: Annotated[dict[str, Constraints | None], Field(min_length=2, max_length=100)] = Field(
        default_factory=dict
    )
    """The relations that hold under each answer. Labels count from 0 in this order."""
    choices: Annotated[tuple[str, ...], Field(min_length=2, max_length=len(CHOICE_NAMES))] = ()
    """In place of `answers`: objects or groups that each get an image. The first named is right."""
    always: OneOrMore[Constraint] = ()
    """Relations that hold under every answer."""
    question: str = ""
    """What a person or a vision-language model is asked. Their replies are the names of the answers."""
    suite: str = DEFAULT_SUITE
    """The suite to use when none is named. Its first training family is this task's default one."""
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
    nesting: bool = False
    """Whether an object may come to lie inside another, though no relation asks for it."""
    augment: OneOrMore[AnyCase[Augmentation]] = ()
    """Changes to a training image that cannot alter its answer."""
    resolution: _Side | None = None
    """The width of an image in pixels. By default a unit is a pixel."""
    antialias: bool = False
    background: Colour = (255, 255, 255)
    camera: Camera | None = None
    """Path-traces a family of solids, in images of 4:3."""

    @property
    def answer_names(self) -> tuple[str, ...]:
        """In the order of their labels. With `choices`, they name the place of the right image."""
        return tuple(self.answers) or CHOICE_NAMES[: len(self.choices)]

    @model_validator(mode="after")
    def _answers_occur(self) -> Self:
        if not (self.answers or self.choices):
            raise mistake("'answers' is missing. Add it, or `choices` for a task with one image each.")
        if self.answers and self.choices:
            raise mistake("'choices' cannot go with 'answers'. Put the relations under `always`.", "choices")
        if self.choices and not self.always:
            raise mistake("'choices' needs relations under `always` that single out the first.", "choices")
        empty = [name for name, constraints in self.answers.items() if constraints is None]
        if empty and (self.preference is None or len(empty) == len(self.answers)):
            raise mistake(f"The answer '{empty[0]}' has no relations. Add some.", "answers", empty[0])
        if self.preference and self.preference[0] == self.preference[1]:
            raise mistake("'preference' needs two different names.", "preference")
        if self.camera and "jitter" in self.augment:
            raise mistake(
                "With a `camera`, 'jitter' would render all images in each epoch. Write `augment: []`.",
                "augment",
            )
        return self
