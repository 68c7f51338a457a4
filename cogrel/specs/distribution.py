"""Random parameters."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, NonNegativeFloat, PositiveInt, Tag, model_validator

from cogrel.specs.base import Section, mistake
from cogrel.specs.colour import PALETTE, Channel

KINDS = ("integer", "uniform", "choice", "rgb", "hue", "palette", "deal")
_Whole = Annotated[int, Field(ge=-(10**9), le=10**9)]
_Degrees = Annotated[float, Field(ge=-360, le=360)]


class Distribution(Section):
    """A value that is drawn afresh for each object. Ranges include both ends."""

    integer: tuple[_Whole, _Whole] | None = None
    """A whole number in [low, high]."""
    uniform: tuple[float, float] | None = None
    """A real number in [low, high]."""
    choice: Annotated[tuple[Any, ...], Field(min_length=1)] | Annotated[str, Field(min_length=1)] | None = (
        None
    )
    """One item of a list, or one character of a text."""
    rgb: tuple[Channel, Channel] | None = None
    """A colour whose three channels each lie in [low, high]."""
    hue: tuple[_Degrees, _Degrees] | None = None
    """A vivid colour whose hue lies in [low, high] degrees: red is 0, green 120 and blue 240."""
    palette: Annotated[int, Field(ge=2, le=len(PALETTE))] | None = None
    """One of so many colours that are easy to tell apart."""
    deal: Annotated[tuple[Any, ...], Field(min_length=1)] | None = None
    """In a task: one item of a list. Within a trial, each item is used at most once."""
    step: PositiveInt | None = None
    """With `integer`: the spacing of the values."""
    mode: float | None = None
    """With `integer` or `uniform`: the likeliest value. Chances fall linearly toward both ends."""
    weights: tuple[NonNegativeFloat, ...] | None = None
    """With `choice`: the relative chance of each item."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = [kind for kind in KINDS if getattr(self, kind) is not None]
        if len(given) != 1:
            raise mistake(f"A random value takes exactly one of: {', '.join(KINDS)}.")
        kind = given[0]
        for key, kinds in (("step", KINDS[:1]), ("mode", KINDS[:2]), ("weights", KINDS[2:3])):
            if getattr(self, key) is not None and kind not in kinds:
                raise mistake(f"'{key}' goes with {' or '.join(kinds)}, not with {kind}. Remove it.", key)
        if self.choice is not None:
            if self.weights is not None and (len(self.weights) != len(self.choice) or not any(self.weights)):
                raise mistake(f"'weights' needs {len(self.choice)} numbers, not all zero.", "weights")
            return self
        if kind in ("palette", "deal"):
            return self
        low, high = getattr(self, kind)
        if low > high:
            raise mistake(f"The range [{low:g}, {high:g}] is reversed. Write [{high:g}, {low:g}].", kind)
        if self.mode is not None and not low <= self.mode <= high:
            raise mistake(f"'mode' is {self.mode:g}. It must lie in [{low:g}, {high:g}].", "mode")
        return self


def fixed_or_random(value: Any) -> str:
    return "<random>" if isinstance(value, dict | Distribution) else "<fixed>"


Parameter = Annotated[
    Annotated[Distribution, Tag("<random>")] | Annotated[Any, Tag("<fixed>")], Discriminator(fixed_or_random)
]
