"""A task: which objects appear where, and which relations hold under each answer."""

from collections.abc import Collection, Sequence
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

from cogrel._support.lists import as_list
from cogrel.specs.base import AnyCase, OneOrMore, Pair, Section, StimulusSpec, mistake
from cogrel.specs.colour import Colour
from cogrel.specs.cue_names import CueNames
from cogrel.specs.distribution import Distribution, Parameter, fixed_or_random
from cogrel.specs.family import Size

MAX_CANVAS = 4096
MAX_OBJECTS = 256
DEFAULT_SUITE = "premack"

Augmentation = Literal["flip-horizontal", "flip-vertical", "jitter"]
CHOICE_NAMES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_Side = Annotated[int, Field(ge=8, le=MAX_CANVAS)]
_Length = Annotated[float, Field(ge=0, le=MAX_CANVAS)]


ODD, REST, ALL = "odd", "rest", "all"
"""What the relations of an odd-one-out task call the odd one, the others, and all of them."""
_ANSWER_KEYS = ("answers", "choices", "odd_object", "odd_image")
_RIVAL_KEYS = (("size", "scale"), ("orientation", "rotation"), ("density", "spread"))


class Attributes(Section):
    """What the task sets or draws for each object, in place of its family. None stops it being a copy."""

    size: Parameter = None
    """The diameter of the smallest circle around it."""
    orientation: Parameter = None
    """Its angle in degrees, in place of any `rotation` of its family."""
    colour: Parameter = None
    texture: Parameter = None
    """What is inside its outline: empty, solid, horizontal, vertical, diagonal, grid or dots."""
    scale: Parameter = None
    """A factor on the size that its family gave it."""
    rotation: Parameter = None
    """A turn from the angle that its family gave it, in degrees."""
    mirror: Parameter = None
    """Whether it is mirrored from left to right, before it is turned."""
    area: Parameter = None
    """The total area of a group. Its members are all scaled by one factor to reach it."""
    spread: Parameter = None
    """The diameter of a disc, in the middle of its region, that holds a group."""
    density: Parameter = None
    """In place of `spread`: the members in each 1,000 square units of that disc."""

    def given(self) -> dict[str, Any]:
        return {key: value for key in Attributes.model_fields if (value := getattr(self, key)) is not None}


def rival_keys(keys: Collection[str]) -> str:
    """Return a complaint if two of an object's attributes decide one thing, or else an empty text."""
    pairs = [(a, b) for a, b in _RIVAL_KEYS if a in keys and b in keys]
    return "'{}' and '{}' decide the same thing. Remove one.".format(*pairs[0]) if pairs else ""


Count = Annotated[int, Field(ge=1, le=MAX_OBJECTS)]


class Slot(Attributes):
    """Where an object, or each of a group, may appear. With no keys, anywhere on the canvas."""

    region: tuple[NonNegativeFloat, NonNegativeFloat, PositiveFloat, PositiveFloat] | None = None
    """[x, y, width, height]: the object lies anywhere within."""
    at: tuple[float, float] | None = None
    """[x, y]: the position of the object's anchor."""
    jitter: Pair[_Length] | None = None
    """With `at`: the largest random shift along each axis."""
    count: (
        Annotated[
            Annotated[Count, Tag("<fixed>")] | Annotated[Distribution, Tag("<random>")],
            Discriminator(fixed_or_random),
        ]
        | None
    ) = None
    """Makes a group, whose members are NAME.1, NAME.2 and so on. It may be drawn for each trial."""
    grid: tuple[PositiveInt, PositiveInt] | None = None
    """With `count`: [columns, rows] that divide the region. Each member takes a random cell of its own."""
    step: tuple[float, float] | None = None
    """With `count` and `at`: [x, y] from each member to the next."""
    shape: dict[str, Parameter] | None = None
    """Values that replace the family's, where its shape has those parameters."""

    @property
    def counts(self) -> Sequence[Any]:
        """The numbers of members that it may have."""
        if not isinstance(count := self.count, Distribution):
            return [count or 1]
        if count.integer:
            return range(count.integer[0], count.integer[1] + 1, count.step or 1)
        return count.choice or count.deal or ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.counts or not all(type(n) is int and 1 <= n <= MAX_OBJECTS for n in self.counts):
            raise mistake(
                f"'count' takes whole numbers from 1 to {MAX_OBJECTS}, as in `{{integer: [1, 5]}}`.", "count"
            )
        if self.at and (self.region or self.grid):
            raise mistake("'at' cannot go with 'region' or 'grid'. Remove one, or set it to null.", "at")
        if self.jitter and not self.at:
            raise mistake("'jitter' needs 'at'. Within a region, position is random already.", "jitter")
        if self.step and not (self.at and self.count):
            raise mistake("'step' needs 'count' and 'at', which places the first member.", "step")
        if self.grid and not (self.count and max(self.counts) <= self.grid[0] * self.grid[1] <= 4096):
            raise mistake(
                "'grid' needs a 'count' no larger than its cells, of which 4,096 is the most.", "grid"
            )
        return self


def _kind_of_constraint(value: Any) -> str:
    keys = value if isinstance(value, dict) else {}
    if isinstance(value, OneOf) or "one_of" in keys:
        return "<one of>"
    # A plug-in may have named a relation `odd`, which is followed by objects and not by relations.
    parts = [part for key in keys.keys() & {ODD, REST} for part in as_list(keys[key])]
    in_images = isinstance(value, InImages) or any(isinstance(p, dict) and "objects" not in p for p in parts)
    return "<in images>" if in_images else "<relation>"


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
    Annotated[Relation, Tag("<relation>")]
    | Annotated["OneOf", Tag("<one of>")]
    | Annotated["InImages", Tag("<in images>")],
    Discriminator(_kind_of_constraint),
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


class InImages(Section):
    """In a task with `odd_image`: relations that hold in some of the images."""

    rest: OneOrMore[Constraint] = ()
    """These hold in each image but the odd one."""
    odd: OneOrMore[Constraint] = ()
    """These hold in the odd image."""


class Camera(Section):
    """Makes the canvas a floor, on which solids stand. CLEVR's camera sees it from beyond its lower edge."""

    turn: Parameter = 0
    """Degrees by which positions turn anticlockwise about the middle of the canvas, drawn for each trial."""
    lamp_jitter: Annotated[float, Field(ge=0, le=40)] = 0
    """The largest random shift of each lamp along each axis, drawn for each image."""
    samples: Literal[1, 4, 9, 16, 25, 36, 64, 100, 256, 1024] = 16
    """Paths of light to a pixel. Four times as many take four times as long, and halve the noise."""


class TaskSpec(StimulusSpec):
    """Which objects appear where, and which relations hold under each answer."""

    kind: AnyCase[Literal["task"]]
    objects: Annotated[dict[str, Slot], Field(min_length=1)]
    attributes: Attributes = Attributes()
    """What every object has, unless it gives a value of its own."""
    answers: Annotated[dict[str, Constraints | None], Field(min_length=2, max_length=100)] = Field(
        default_factory=dict
    )
    """The relations that hold under each answer. Labels count from 0 in this order."""
    choices: Annotated[tuple[str, ...], Field(min_length=2, max_length=len(CHOICE_NAMES))] = ()
    """In place of `answers`: objects or groups that each get an image. The first named is right."""
    odd_object: OneOrMore[str] = ()
    """In place of `answers`: the objects or groups of which one is the odd one, or one group's name."""
    odd_image: Annotated[int, Field(ge=3, le=len(CHOICE_NAMES))] | None = None
    """In place of `answers`: the number of images, of which one is the odd one. Each has all the objects."""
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
    declared_cues: CueNames = ()
    """Cues that are part of the design, by their names in the audit. It reports them as declared."""

    @property
    def answer_names(self) -> tuple[str, ...]:
        """In the order of their labels. With `choices`, they name the place of the right image."""
        if len(self.odd_object) == 1 and (group := self.objects.get(self.odd_object[0])):
            return tuple(f"{self.odd_object[0]}.{k + 1}" for k in range(min(group.counts)))
        return tuple(self.answers) or self.odd_object or CHOICE_NAMES[: self.odd_image or len(self.choices)]

    @property
    def answers_key(self) -> str:
        """The key that gives the answers."""
        return next(key for key in _ANSWER_KEYS if getattr(self, key))

    def attributes_of(self, group: str) -> dict[str, Any]:
        return self.attributes.given() | self.objects[group].given()

    @model_validator(mode="after")
    def _answers_occur(self) -> Self:
        keys = [key for key in _ANSWER_KEYS if getattr(self, key)]
        if not keys:
            raise mistake(
                "'answers' is missing. Add it, or `choices` for a task with one image each, or `odd_object` "
                "or `odd_image`."
            )
        if len(keys) > 1:
            raise mistake(
                f"'{keys[1]}' cannot go with '{keys[0]}'. Put the relations under `always`.", keys[1]
            )
        if not (self.answers or self.always):
            one = "the first" if self.choices else "the odd one"
            raise mistake(f"'{keys[0]}' needs relations under `always` that single out {one}.", keys[0])
        if self.odd_object and not 3 <= len(self.answer_names) <= 100:
            raise mistake("'odd_object' needs 3 to 100 objects. Name them, or their group.", "odd_object")
        if self.odd_object or self.odd_image:
            for name in (name for name in self.objects if name.split(".")[0] in (ODD, REST, ALL)):
                raise mistake(f"With '{keys[0]}', '{name}' has a meaning. Rename it.", "objects", name)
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
