"""A family: what objects look like, and what makes a different one."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat

from cogrel._support.files import digest
from cogrel.specs.base import AnyCase, AnySpelling, OneOrMore, Section, StimulusSpec, mistake
from cogrel.specs.cue_names import CueNames
from cogrel.specs.distribution import Parameter
from cogrel.specs.source import standard_key

Size = Literal["full", "pair", "panel"]
SIZE_SCALES: dict[Size, float] = {"full": 1.0, "pair": 1.0, "panel": 0.5}
"""How a family is scaled for a size that it does not declare."""

_Key = AnySpelling[str]


def _one_shape(value: Any) -> Any:
    if isinstance(value, str):
        return {standard_key(value): {}}
    if not isinstance(value, dict):
        return value
    if len(value) != 1:
        raise mistake(
            "'shape' takes one shape, with its parameters indented below it. See `variants` for a mix."
        )
    return {name: {} if parameters is None else parameters for name, parameters in value.items()}


class Different(Section):
    """A rule for making a different object from the first object of a trial.

    The different object keeps every value that the rule does not name. Randomness within the shape itself,
    such as the outline of a `contour`, is always drawn again.

    When many objects must all differ, each gets its own value of a varied parameter for as long as there are
    unused values. If the rule can give no further object, as in a family of mirror pairs, the remaining
    objects are drawn independently.
    """

    vary: OneOrMore[_Key] = ()
    """Parameters that are drawn again until each has another value than in the first object."""
    redraw: OneOrMore[_Key] = ()
    """Parameters that are drawn again, and may by chance get the same value."""
    swap: tuple[_Key, _Key] | None = None
    """Two parameters that exchange their values, such as `[width, height]`."""
    set: dict[str, Parameter] = Field(default_factory=dict)
    """Values that the different object takes, such as `{mirror: true}`."""


class Form(Section):
    """The keys that say how a family's objects look."""

    shape: Annotated[dict[str, dict[str, Parameter]], BeforeValidator(_one_shape)] | None = None
    """One shape with its parameters, as in `{star: {points: 5}}`. A name alone takes the defaults."""
    style: dict[str, Parameter] = Field(default_factory=dict)
    """How the shape is drawn: its `line_width`, `colour` and `fill`."""
    different: OneOrMore[Different] | None = None
    """How a different object is made from the first. Give one rule, or a list of rules of which one is picked
    at random. With no rule, a different object is drawn independently of the first."""
    anchor: AnyCase[Literal["box", "origin", "centroid"]] = "box"
    """The point that counts as an object's position. It is the middle of its bounding `box`, the `origin`
    around which the shape is drawn, or its `centroid`."""
    padding: NonNegativeFloat = 0
    """An extra distance that objects keep from the edges of their region."""


class Variant(Form):
    """One of several kinds of object in a family.

    A variant may change the family's `shape`, `style`, `different`, `anchor` and `padding`. So may each entry
    of `sizes`.
    """

    weight: PositiveFloat = 1
    """The relative chance that this variant is drawn."""
    sizes: dict[Size, Form] = Field(default_factory=dict)
    """This variant's changes for each size, written like the family's own `sizes`."""


class FamilySpec(Form, StimulusSpec):
    """A family says what objects look like, and what makes a different one."""

    kind: AnyCase[Literal["family"]]
    """Says that this file is a family."""
    sizes: dict[Size, Form] = Field(default_factory=dict)
    """Changes to the family for each `size` that a task can ask for: `full` (as in MTS), `pair` (SD) or
    `panel` (SOSD and RMTS). A family that has no entry for `panel` is drawn at half its size there."""
    up_to: dict[str, Parameter] = Field(default_factory=dict)
    """Changes that still leave an object the same, so that copies need not have the same pixels. Every object
    draws its own changes, so none stands out as the original. If these changes could turn an object into its
    different partner, as `mirror` would in the family `lines`, cogrel reports an error."""
    match: OneOrMore[AnyCase[Literal["box", "ink"]]] = ()
    """Makes a different object equal the first in size. `box` stretches it to the same width and height, and
    `ink` scales it to the same amount of ink. With both, it is drawn again until its ink is within 4%, or
    within a fifth of the range of `scale` under `up_to` if that is more."""
    counterbalance: bool = False
    """Draws a pair of different objects for every trial, even a "same" trial, and picks at random which of
    them is the first object. No single object then gives the answer away."""
    least_difference: Annotated[float, Field(ge=0, le=1)] | None = None
    """How far apart the outlines of different objects must lie, as a share of their size. This is the
    Hausdorff distance at the best alignment that `up_to` allows. It is 0.1 by default if the family has
    `up_to`, or the task turns or resizes its objects. With 0, any difference counts."""
    declared_cues: CueNames = ()
    """Cues that are part of the design, such as `colour` where objects are meant to differ in colour. `cogrel
    audit` reports these as declared. Use the names that it prints. `box` is short for `equal-boxes`, and
    `ink` for `total-ink`, `ink-centroid` and `equal-ink`."""
    variants: tuple[Variant, ...] = ()
    """Several kinds of object, each written as changes to the family. The first object of a trial is drawn
    from one of them at random."""


def family_digest(family: FamilySpec) -> str:
    """Identify a family by what it says, whatever its name or description."""
    about = {"version", "description", "extends", "kind"}
    return digest(family.model_dump(mode="json", exclude=about, exclude_defaults=True))
