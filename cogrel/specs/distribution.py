"""Random parameters."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, NonNegativeFloat, PositiveInt, Tag, model_validator

from cogrel.specs.base import Section, mistake
from cogrel.specs.colour import PALETTE, Channel

KINDS = ("integer", "uniform", "choice", "rgb", "hue", "palette", "deal")
_Whole = Annotated[int, Field(ge=-(10**9), le=10**9)]
_Degrees = Annotated[float, Field(ge=-360, le=360)]


class Distribution(Section):
    """A value that is drawn afresh for each object, as in `radius: {uniform: [12, 22]}`.

    Give exactly one of the keys from `integer` to `deal`. Ranges include both ends.
    """

    integer: tuple[_Whole, _Whole] | None = None
    """A whole number in the range `[low, high]`."""
    uniform: tuple[float, float] | None = None
    """Any number in the range `[low, high]`, with or without a fraction."""
    choice: Annotated[tuple[Any, ...], Field(min_length=1)] | Annotated[str, Field(min_length=1)] | None = (
        None
    )
    """One item of a list, or one character of a text."""
    rgb: tuple[Channel, Channel] | None = None
    """A colour whose red, green and blue each lie in the range `[low, high]`."""
    hue: tuple[_Degrees, _Degrees] | None = None
    """A vivid colour whose hue lies in `[low, high]` degrees. Red is 0, green is 120 and blue is 240."""
    palette: Annotated[int, Field(ge=2, le=len(PALETTE))] | None = None
    """One of the first so many of Okabe and Ito's colours, which people with any common colour deficiency can
    tell apart."""
    deal: Annotated[tuple[Any, ...], Field(min_length=1)] | None = None
    """One item of a list, drawn without replacement, so that no two objects of a trial get the same item. It
    is only for the attributes that a task gives its objects."""
    step: PositiveInt | None = None
    """With `integer`: the spacing of the values. For example, 2 gives every second number."""
    mode: float | None = None
    """With `integer` or `uniform`: the likeliest value. The distribution is then triangular."""
    weights: tuple[NonNegativeFloat, ...] | None = None
    """With `choice`: the relative chance of each item, such as `[3, 1]`."""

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
