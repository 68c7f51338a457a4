"""The dimensions in which objects can be the same, different or ordered, and how each is measured."""

import colorsys
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from cogrel.specs.colour import RGB
from cogrel.stimuli.rendering.textures import Texture

SHAPE = "shape"
"""The dimension that a family decides. All the others are attributes, which a task draws."""
Kind = Literal["same", "different", "increasing"]
Measures = NDArray[np.float64]
"""The last axis holds the measure of one value: one number, or three for a colour."""

_ROUNDING = 1e-9
# From linear sRGB to CIE XYZ, with each row as a share of the white of daylight.
_TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]])


@dataclass(frozen=True, kw_only=True)
class Dimension:
    name: str
    description: str
    attribute: str
    measure: Callable[[Any], Sequence[float]]
    least: float
    """The smallest difference that counts as one, unless a relation gives its own `by`."""
    tolerance: float = 0
    """The largest that counts as none."""
    is_ratio: bool = False
    """Whether differences are ratios, as those of size are."""
    is_angle: bool = False
    is_ordered: bool = False
    of_groups: bool = False

    def measured(self, values: Sequence[Any]) -> Measures:
        return np.array([self.measure(value) for value in values], float)

    def distance(self, a: Measures, b: Measures) -> NDArray[np.float64]:
        steps = (a - b + 180) % 360 - 180 if self.is_angle else a - b
        return np.abs(steps[..., 0]) if steps.shape[-1] == 1 else np.sqrt((steps**2).sum(axis=-1))

    def holds(self, kind: Kind, measures: Sequence[Measures], by: tuple[float, float] | None = None) -> Any:
        """Tell whether objects stand in a relation. Each may have many candidate values at once."""
        least, most = by or (self.least, math.inf)
        if self.is_ratio:
            least, most = math.log(least), math.log(most)
        if kind == "same":
            steps, least, most = [self.distance(measures[0], b) for b in measures[1:]], -1, self.tolerance
        elif kind == "different":
            steps = [self.distance(a, b) for a, b in combinations(measures, 2)]
        else:
            steps = [(b - a)[..., 0] for a, b in pairwise(measures)]
        found = np.array(steps)
        is_right = (found >= least - _ROUNDING) & (found <= most + _ROUNDING)
        return (is_right if kind == "same" else is_right & (found > _ROUNDING)).all(axis=0)


@lru_cache(maxsize=4096)
def _lab(colour: RGB) -> tuple[float, float, float]:
    """Return a colour's CIELAB coordinates, in which distance is roughly what people see as difference."""
    shares = np.array(colour) / 255
    xyz = _TO_XYZ @ np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).tolist()
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def _hue(colour: RGB) -> list[float]:
    # A grey has no hue, so it is neither the same as another colour in hue nor different.
    return [360 * colorsys.rgb_to_hsv(*colour)[0] if max(colour) - min(colour) > 16 else math.nan]


def _amount(name: str, description: str, least: float = 1.2, *, of_groups: bool = True) -> Dimension:
    return Dimension(
        name=name,
        description=description,
        attribute=name,
        measure=lambda value: [math.log(value)],
        least=least,
        is_ratio=True,
        is_ordered=True,
        of_groups=of_groups,
    )


_ALL = (
    _amount("size", "The ratio of two objects' sizes.", of_groups=False),
    Dimension(
        name="colour",
        description="The distance between two colours in CIELAB.",
        attribute="colour",
        measure=_lab,
        least=20,
    ),
    Dimension(
        name="hue",
        description="Degrees around the colour wheel. Within 3 counts as the same. A grey has no hue.",
        attribute="colour",
        measure=_hue,
        least=30,
        tolerance=3,
        is_angle=True,
    ),
    Dimension(
        name="shade",
        description="Darkness from 0 to 100, by CIELAB's lightness. Within 1 counts as the same.",
        attribute="colour",
        measure=lambda colour: [100 - _lab(colour)[0]],
        least=10,
        tolerance=1,
        is_ordered=True,
    ),
    Dimension(
        name="texture",
        description="Any two textures are different.",
        attribute="texture",
        measure=lambda v: [get_args(Texture).index(v)],
        least=1,
    ),
    Dimension(
        name="orientation",
        description="The angle between two objects in degrees.",
        attribute="orientation",
        measure=lambda v: [v],
        least=15,
        is_angle=True,
    ),
    _amount(
        "count", "The ratio of two groups' numbers of members. They must differ by at least one.", least=1
    ),
    _amount("area", "The ratio of two groups' total areas."),
    _amount("spread", "The ratio of the diameters of the discs that hold two groups."),
    _amount("density", "The ratio of two groups' densities."),
)
DIMENSIONS = {dimension.name: dimension for dimension in _ALL}
GROUP_ATTRIBUTES = tuple(dimension.attribute for dimension in _ALL if dimension.of_groups)
