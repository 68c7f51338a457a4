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
    """How a different object is made from the first. Parameters that are not named here are kept."""

    vary: OneOrMore[_Key] = ()
    """Drawn again until each has another value."""
    redraw: OneOrMore[_Key] = ()
    """Drawn again, and free to repeat."""
    swap: tuple[_Key, _Key] | None = None
    """Two parameters that exchange their values."""
    set: dict[str, Parameter] = Field(default_factory=dict)
    """Values that the different object takes."""


class Form(Section):
    """The look of a family's objects."""

    shape: Annotated[dict[str, dict[str, Parameter]], BeforeValidator(_one_shape)] | None = None
    """One shape, with its parameters."""
    style: dict[str, Parameter] = Field(default_factory=dict)
    """`line_width`, `colour` and `fill`."""
    different: OneOrMore[Different] | None = None
    """A rule, or a list of equally likely rules. With none, a different object is an independent draw."""
    anchor: AnyCase[Literal["box", "origin", "centroid"]] = "box"
    """The point of an object that a task's `at` positions."""
    padding: NonNegativeFloat = 0
    """Extra distance that objects keep from the edges of their region."""


class Variant(Form):
    """One of several kinds of object in a family."""

    weight: PositiveFloat = 1
    sizes: dict[Size, Form] = Field(default_factory=dict)


class FamilySpec(Form, StimulusSpec):
    """What objects look like, and what makes a different one."""

    kind: AnyCase[Literal["family"]]
    sizes: dict[Size, Form] = Field(default_factory=dict)
    """What changes at the size that a task asks for."""
    up_to: dict[str, Parameter] = Field(default_factory=dict)
    """Changes that leave an object the same. Each object draws its own."""
    match: OneOrMore[AnyCase[Literal["box", "ink"]]] = ()
    """Measures in which a different object equals the first."""
    counterbalance: bool = False
    """Let a coin decide which of a different pair is the first object, in "same" trials too."""
    least_difference: Annotated[float, Field(ge=0, le=1)] | None = None
    """How far different outlines must lie apart at their best alignment, as a share of their size."""
    declared_cues: CueNames = ()
    """Cues that are part of the design, by their names in the audit. It reports them as declared."""
    variants: tuple[Variant, ...] = ()
    """Changes to the above, of which each first object draws one."""


def family_digest(family: FamilySpec) -> str:
    """Identify a family by what it says, whatever its name or description."""
    about = {"version", "description", "extends", "kind"}
    return digest(family.model_dump(mode="json", exclude=about, exclude_defaults=True))
