"""The built-in relations between objects' ink: gaps, contact and containment.

Each has a function that checks a scene, and a `_where_` function that finds every position at which the
relation would hold, by cross-correlating the two masks.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveInt

from cogrel.stimuli.registry import RELATIONS, Construction
from cogrel.stimuli.trial import SceneObject

Mask = NDArray[np.bool_]


def _offset(first: SceneObject, second: SceneObject) -> tuple[Any, Any]:
    """Return the second object's top left corner, relative to the first's."""
    a, b = first._sprite, second._sprite
    return second._x + b.left - first._x - a.left, second._y + b.top - first._y - a.top


def _shared(first: SceneObject, a: Mask, second: SceneObject, b: Mask) -> int:
    """Count the pixels that are in both `a`, a mask of the first object, and `b`, a mask of the second."""
    x, y = _offset(first, second)
    under = a[max(y, 0) : max(y + b.shape[0], 0), max(x, 0) : max(x + b.shape[1], 0)]
    return int((under & b[max(-y, 0) :, max(-x, 0) :][: under.shape[0], : under.shape[1]]).sum())


def _meetings(items: Sequence[SceneObject], a: Mask, b: Mask, squared_reach: int = 0) -> NDArray[np.float64]:
    """For each candidate position, count the pairs of pixels of `a` and `b` within reach, by FFT."""
    x, y = _offset(*items)
    reach = math.isqrt(squared_reach)
    # Room for the whole correlation and a last row and column of zeros, at sizes that transform quickly.
    height, width = (-((-m - n - 2 * reach) // 16) * 16 for m, n in zip(a.shape, b.shape, strict=True))
    spectrum = np.fft.rfft2(a, (height, width)) * np.fft.rfft2(b[::-1, ::-1], (height, width))
    if reach:
        spectrum *= _disc(squared_reach, height, width)
    counts = np.fft.irfft2(spectrum, (height, width))
    rows, columns = y + b.shape[0] - 1 + reach, x + b.shape[1] - 1 + reach
    rows, columns = rows.clip(-1, height - 1).ravel(), columns.clip(-1, width - 1).ravel()
    return counts.round().take(rows, axis=0).take(columns, axis=1)


@lru_cache(maxsize=128)
def _disc(squared_radius: int, height: int, width: int) -> NDArray[np.complex128]:
    steps = np.arange(-math.isqrt(squared_radius), math.isqrt(squared_radius) + 1) ** 2
    return np.fft.rfft2(steps + steps[:, None] <= squared_radius, (height, width))


def _where_gap(first: SceneObject, second: SceneObject, *, min: float = 0, max: float | None = None) -> Any:
    canvas, pair = first._sprite.canvas, ((first, second), first._sprite.mask, second._sprite.mask)
    far = canvas.width**2 + canvas.height**2
    nearest, furthest = (np.minimum((length * canvas.zoom) ** 2, far) for length in (min, max or 0))
    clear = _meetings(*pair, math.ceil(nearest) - 1) == 0 if min else True
    return clear if max is None else clear & (_meetings(*pair, math.floor(furthest)) > 0)


@RELATIONS.register("gap", construction=Construction(where=_where_gap, pairwise=True))
def gap(
    first: SceneObject,
    second: SceneObject,
    *others: SceneObject,
    min: NonNegativeFloat = 0,
    max: NonNegativeFloat | None = None,
) -> bool:
    """The shortest distance between the ink of any two of the objects lies within a range.

    Parameters
    ----------
    min
        The narrowest gap.
    max
        The widest gap. By default there is no limit.
    """
    pairs = combinations((first, second, *others), 2)
    # Two objects whose boxes are far enough apart need no closer look.
    distances = (_ink_distance(a, b) for a, b in pairs if max is not None or _box_distance(a, b) < min)
    return all(min <= distance and (max is None or distance <= max) for distance in distances)


def _box_distance(first: SceneObject, second: SceneObject) -> float:
    a, b = first.box, second.box
    return math.hypot(max(a[0] - b[2], b[0] - a[2], 0), max(a[1] - b[3], b[1] - a[3], 0))


def _ink_distance(first: SceneObject, second: SceneObject) -> float:
    from scipy.spatial import KDTree

    x, y = _offset(first, second)
    ours, theirs = np.argwhere(first._sprite.mask), np.argwhere(second._sprite.mask) + np.array([y, x])
    return KDTree(ours).query(theirs)[0].min() / first._sprite.canvas.zoom


def _most_shared(item: SceneObject, overlap: int) -> int:
    return math.ceil(overlap * item._sprite.canvas.zoom**2)


def _where_touch(first: SceneObject, second: SceneObject, *, overlap: int = 4) -> Mask:
    shared = _meetings((first, second), first._sprite.area, second._sprite.area)
    return (shared > 0) & (shared <= _most_shared(first, overlap))


@RELATIONS.register("touch", construction=Construction(where=_where_touch, allows="contact"))
def touch(first: SceneObject, second: SceneObject, *, overlap: PositiveInt = 4) -> bool:
    """The areas of two objects meet.

    In a task with `touch` or `inside`, an outline that crosses itself is drawn again.

    Parameters
    ----------
    overlap
        The largest area that they may share, in square units.
    """
    return 0 < _shared(first, first._sprite.area, second, second._sprite.area) <= _most_shared(first, overlap)


def _where_inside(inner: SceneObject, outer: SceneObject) -> Mask:
    return _meetings((inner, outer), inner._sprite.mask, outer._sprite.area) == inner._sprite.mask.sum()


@RELATIONS.register("inside", construction=Construction(where=_where_inside, allows="nesting"))
def inside(inner: SceneObject, outer: SceneObject) -> bool:
    """The first object lies within the outline of the second."""
    return _shared(inner, inner._sprite.mask, outer, outer._sprite.area) == inner._sprite.mask.sum()
