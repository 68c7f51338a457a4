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
    """What a task sets or draws for an object, in place of its family's values.

    Attributes go under `attributes` for every object, or under one of the `objects` for that one. Each may be
    fixed or random. Two objects that are `same` still count as the same whatever attributes they get, and
    objects that must be `different` differ at every size and angle that the task can give them.
    """

    size: Parameter = None
    """The diameter of the smallest circle around the object. Without `antialias`, very thin tips may not be
    drawn, so the object can measure up to 5 pixels less."""
    orientation: Parameter = None
    """The object's angle in degrees, in place of its family's `rotation`. cogrel does not know that a square
    looks the same after 90 degrees, so choose angles that suit your shapes."""
    colour: Parameter = None
    """The colour of the object's line and texture."""
    texture: Parameter = None
    """What is drawn inside the object's outline."""
    scale: Parameter = None
    """In place of `size`: a factor by which the size that the family drew is multiplied."""
    rotation: Parameter = None
    """In place of `orientation`: degrees that are added to the angle that the family drew."""
    mirror: Parameter = None
    """Whether the object is mirrored from left to right, before it is turned."""
    area: Parameter = None
    """The total area of a group. Its members are all scaled by one factor to reach it."""
    spread: Parameter = None
    """The diameter of a disc within which the members of a group have their anchors. The disc lies in the
    middle of the group's region."""
    density: Parameter = None
    """In place of `spread`: the number of members in each 1,000 square units of that disc."""

    def given(self) -> dict[str, Any]:
        return {key: value for key in Attributes.model_fields if (value := getattr(self, key)) is not None}


def rival_keys(keys: Collection[str]) -> str:
    """Return a complaint if two of an object's attributes decide one thing, or else an empty text."""
    pairs = [(a, b) for a, b in _RIVAL_KEYS if a in keys and b in keys]
    return "'{}' and '{}' decide the same thing. Remove one.".format(*pairs[0]) if pairs else ""


Count = Annotated[int, Field(ge=1, le=MAX_OBJECTS)]


class Slot(Attributes):
    """Where an object, or each member of a group, may appear.

    An object with no keys lies anywhere on the canvas. It may also have any of the attributes.
    """

    region: tuple[NonNegativeFloat, NonNegativeFloat, PositiveFloat, PositiveFloat] | None = None
    """The object lies anywhere within `[x, y, width, height]`. By default this is the whole canvas."""
    at: tuple[float, float] | None = None
    """In place of `region`: the object's anchor, which is usually its middle, is put at `[x, y]`."""
    jitter: Pair[_Length] | None = None
    """With `at`: the largest random shift. Give one number for both axes, or `[x, y]`."""
    count: (
        Annotated[
            Annotated[Count, Tag("<fixed>")] | Annotated[Distribution, Tag("<random>")],
            Discriminator(fixed_or_random),
        ]
        | None
    ) = None
    """Makes a group of so many objects, which are called `NAME.1`, `NAME.2` and so on. A random count is
    drawn for each trial."""
    grid: tuple[PositiveInt, PositiveInt] | None = None
    """With `count`: divides the region into `[columns, rows]`. Each member gets a random cell of its own."""
    step: tuple[float, float] | None = None
    """With `count` and `at`: puts the members in a row, each `[x, y]` from the one before."""
    shape: dict[str, Parameter] | None = None
    """Parameters that replace the family's, such as `{radius: 10}`. Any that the family's shape does not have
    are ignored. Copies take those of the first object."""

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
    """Alternative ways in which an answer can be true. Each trial draws one of them.

    A scene that cannot be built is given new positions, and then new shapes. It is never given another
    alternative, so the alternatives keep their proportions.
    """

    one_of: Annotated[tuple[Constraints, ...], Field(min_length=1)]
    """The alternatives, each of which is a list of relations."""
    weights: tuple[PositiveFloat, ...] | None = None
    """The relative chance of each alternative. By default they are equally likely."""
    names: tuple[Annotated[str, Field(min_length=1)], ...] | None = None
    """A name for each alternative. The results then also give the accuracy for each name."""

    @model_validator(mode="after")
    def _one_for_each(self) -> Self:
        for key in ("weights", "names"):
            if getattr(self, key) is not None and len(getattr(self, key)) != len(self.one_of):
                raise mistake(f"'{key}' needs {len(self.one_of)} items, one for each alternative.", key)
        return self


class InImages(Section):
    """In a task with `odd_image`, these keys hold relations that are true in only some of the images.

    Any other relation between plain names holds in every image. To relate the images to each other, write
    `odd.NAME` for an object in the odd image, `rest.NAME` for that object in the others, and `all.NAME` for
    it in all.
    """

    rest: OneOrMore[Constraint] = ()
    """Relations that hold in every image except the odd one."""
    odd: OneOrMore[Constraint] = ()
    """Relations that hold in the odd image."""


class Camera(Section):
    """A camera turns the canvas into a floor with solids on it, seen from beyond its lower edge as in CLEVR.

    The family must have the shape `solid`. Objects can have no `texture`, `area`, `mirror` or random `count`.
    """

    turn: Parameter = 0
    """Degrees by which the whole scene is turned anticlockwise about the middle of the canvas. A random value
    is drawn for each trial."""
    lamp_jitter: Annotated[float, Field(ge=0, le=40)] = 0
    """The largest random shift of each lamp along each axis, drawn for each image."""
    samples: Literal[1, 4, 9, 16, 25, 36, 64, 100, 256, 1024] = 16
    """The paths of light that are traced for each pixel. Four times as many take four times as long, and
    halve the noise."""


class TaskSpec(StimulusSpec):
    """A task says which objects appear where, and which relations hold under each answer.

    It needs `objects`, and exactly one of `answers`, `choices`, `odd_object` and `odd_image`.

    With `choices`, each image has positions of its own, and the alternatives of a `one_of` keep their
    proportions at each place of the correct image. If every wrong choice satisfies the task's relations by
    design, as in oddity, the correct image is the one that satisfies them in comparison with the other
    images.

    A task whose relations contradict each other, or whose ranges leave no room for them, is refused with the
    line and the cause. This usually takes seconds. A canvas that is only just too crowded takes longest,
    about 15 s for 220 objects.
    """

    kind: AnyCase[Literal["task"]]
    """Says that this file is a task."""
    objects: Annotated[dict[str, Slot], Field(min_length=1)]
    """The objects and groups, each under a name of your choice. They are placed in this order, so list the
    large ones first."""
    attributes: Attributes = Attributes()
    """Attributes, such as a size or a colour, for every object that does not give its own."""
    answers: Annotated[dict[str, Constraints | None], Field(min_length=2, max_length=100)] = Field(
        default_factory=dict
    )
    """The answers by name, each with the list of relations that hold when it is correct. Labels count from 0
    in this order. A scene in which another answer is also true is drawn again."""
    choices: Annotated[tuple[str, ...], Field(min_length=2, max_length=len(CHOICE_NAMES))] = ()
    """Makes a multiple-choice task. Each object or group that is listed gets an image of its own, together
    with all the objects that are not listed. List the correct one first. The images are shuffled, and the
    answers are their places: `first`, `second` and so on."""
    odd_object: OneOrMore[str] = ()
    """Makes an odd-one-out task among 3 to 100 objects or groups, or among the members of one group. The
    relations under `always` call the odd one `odd`, the others `rest`, and all of them `all`. A relation
    between `rest` and `odd` holds for each of the rest."""
    odd_image: Annotated[int, Field(ge=3, le=len(CHOICE_NAMES))] | None = None
    """Makes an odd-one-out task with this many images, each of which has all the `objects`. The answer is the
    place of the odd image."""
    always: OneOrMore[Constraint] = ()
    """Relations that hold in every trial, whatever its answer."""
    question: str = ""
    """What a person or a vision-language model is asked. They reply with the name of an answer."""
    suite: str = DEFAULT_SUITE
    """The suite to use when none is named. Its first training family is this task's default family."""
    preference: tuple[str, str] | None = None
    """Makes a test of preference, which has no correct answer. Give a name for choosing the labelled answer,
    and a name for choosing another. The results then give the share of each, and no accuracy. An answer that
    never occurs may be `null`."""
    canvas: Pair[_Side] = (128, 128)
    """The `[width, height]` of the scene, in the units of every other length. Changing it does not move or
    scale any object."""
    size: AnyCase[Size] = "full"
    """Which of the family's `sizes` to use."""
    scale: Annotated[float, Field(gt=0, le=100)] = 1
    """A further factor by which the size of every object is multiplied."""
    margin: _Length = 1
    """The least distance from an object to the edge of its region and of the canvas."""
    gap: Annotated[float, Field(ge=0, le=64)] = 1
    """The least width of background between two objects, unless a relation says that they `touch`."""
    nesting: bool = False
    """Whether an object may happen to lie inside another when no relation asks for it."""
    augment: OneOrMore[AnyCase[Augmentation]] = ()
    """Random changes to training images. `jitter` draws the positions again each time that a trial is shown.
    `cogrel validate` and `cogrel evaluate` try each flip on scenes of every answer, and refuse a flip that
    changes the answer, even if it is inherited."""
    resolution: _Side | None = None
    """The width of the image in pixels. Changing it scales everything. By default a unit is one pixel."""
    antialias: bool = False
    """Whether edges are smoothed with shades of their colour. Otherwise every pixel is ink or background."""
    background: Colour = (255, 255, 255)
    """The colour of the background."""
    camera: Camera | None = None
    """Renders a family of solids in three dimensions, in images with the proportions 4:3."""
    declared_cues: CueNames = ()
    """Cues that are part of the design, written like a family's `declared_cues`."""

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
