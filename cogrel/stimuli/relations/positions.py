"""The built-in relations of position.

Each is written so that one object's coordinates may be arrays. The same function thus checks a finished
scene, and finds every position of an object at which it would hold.
"""

import cmath
import math
from collections.abc import Callable
from functools import reduce
from itertools import accumulate, combinations, pairwise
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat

from cogrel.specs.base import Range
from cogrel.stimuli.registry import RELATIONS, Construction, F
from cogrel.stimuli.rendering.sprite import Canvas
from cogrel.stimuli.trial import SceneObject

Truth = Any
"""A boolean, or an array of them."""
Anchors = list[complex]
"""Positions in pixels, as x + iy."""
_Arc = Range[Annotated[float, Field(gt=0, lt=360)]]
_Fraction = Annotated[float, Field(ge=0, le=1)]
_ROUNDING = 0.71
"""The furthest, in pixels, that a point moves to the nearest pixel."""


def _relation(name: str, *, gives_way: bool = False, **construction: Any) -> Callable[[F], F]:
    return RELATIONS.register(name, None, Construction(broadcasts=True, **construction), gives_way=gives_way)


def _anchor(item: SceneObject) -> Any:
    x, y = item.position
    return x + 1j * y


def _slack(item: SceneObject, within: float) -> float:
    return max(within, _ROUNDING / item._sprite.canvas.zoom)


def _all(truths: Any) -> Truth:
    return reduce(np.logical_and, truths)


@_relation("left-of")
def left_of(first: SceneObject, second: SceneObject, *others: SceneObject, by: NonNegativeFloat = 0) -> Truth:
    """Each object lies wholly to the left of the next.

    Parameters
    ----------
    by
        The least horizontal distance between their bounding boxes.
    """
    return _all(a.box[2] + by <= b.box[0] for a, b in pairwise((first, second, *others)))


@_relation("above")
def above(first: SceneObject, second: SceneObject, *others: SceneObject, by: NonNegativeFloat = 0) -> Truth:
    """Each object lies wholly above the next.

    Parameters
    ----------
    by
        The least vertical distance between their bounding boxes.
    """
    return _all(a.box[3] + by <= b.box[1] for a, b in pairwise((first, second, *others)))


@_relation("spaced", pairwise=True)
def spaced(first: SceneObject, second: SceneObject, *others: SceneObject, by: NonNegativeFloat) -> Truth:
    """The anchors of any two of the objects are well apart, either horizontally or vertically.

    Parameters
    ----------
    by
        The least difference in x or in y.
    """
    pairs = combinations([item.position for item in (first, second, *others)], 2)
    return _all((abs(x - u) >= by) | (abs(y - v) >= by) for (x, y), (u, v) in pairs)


@_relation("distance")
def distance(
    first: SceneObject, second: SceneObject, *, min: NonNegativeFloat = 0, max: NonNegativeFloat | None = None
) -> Truth:
    """The distance between the anchors of two objects lies within a range.

    Parameters
    ----------
    min
        The shortest distance.
    max
        The longest distance. By default there is no limit.
    """
    length = abs(_anchor(first) - _anchor(second))
    return (min <= length) & (length <= (np.inf if max is None else max))


@_relation("same-position", pairwise=True, gives_way=True)
def same_position(first: SceneObject, second: SceneObject, *others: SceneObject) -> Truth:
    """The objects have their anchors in the same place, which is possible if they are in different images."""
    return _all(_anchor(item) == _anchor(first) for item in (second, *others))


@_relation("along", gives_way=True)
def along(
    first: SceneObject,
    second: SceneObject,
    *others: SceneObject,
    axis: Literal["horizontal", "vertical"],
    by: Annotated[float, Field(ge=0, lt=45)] = 0,
) -> Truth:
    """The objects are arranged more along one axis than along the other.

    This is judged by the mean slope of the lines between each two of their anchors.

    Parameters
    ----------
    axis
        The axis along which they lie.
    by
        The least number of degrees by which that slope differs from the diagonal.
    """
    steps = [_anchor(a) - _anchor(b) for a, b in combinations((first, second, *others), 2)]
    slope = sum(np.degrees(np.arctan2(abs(step.imag), abs(step.real))) for step in steps) / len(steps)
    return (45 - slope if axis == "horizontal" else slope - 45) > by + 1e-9


@_relation("equal-distance")
def equal_distance(
    a: SceneObject, b: SceneObject, c: SceneObject, d: SceneObject, *, within: NonNegativeFloat = 0
) -> Truth:
    """Of four objects, the anchors of the first two are as far apart as those of the last two.

    Parameters
    ----------
    within
        How far the positions may be from this. By default they may be off only by rounding to whole pixels.
    """
    return abs(abs(_anchor(a) - _anchor(b)) - abs(_anchor(c) - _anchor(d))) <= _slack(a, within)


@_relation("offset")
def offset(
    first: SceneObject,
    second: SceneObject,
    *,
    x: float | None = None,
    y: float | None = None,
    within: NonNegativeFloat = 0,
) -> Truth:
    """The anchor of the second object lies at a given step from that of the first.

    Parameters
    ----------
    x
        How far to the right it lies. If this is left out, any distance will do.
    y
        How far below it lies. If this is left out, any distance will do.
    within
        How far the positions may be from this. By default they may be off only by rounding to whole pixels.
    """
    step = _anchor(second) - _anchor(first)
    error = np.hypot(0 if x is None else step.real - x, 0 if y is None else step.imag - y)
    return error <= _slack(first, within)


@_relation("equal-offset")
def equal_offset(
    a: SceneObject, b: SceneObject, c: SceneObject, d: SceneObject, *, within: NonNegativeFloat = 0
) -> Truth:
    """Of four objects, the step from the first to the second equals that from the third to the fourth.

    Parameters
    ----------
    within
        How far the positions may be from this. By default they may be off only by rounding to whole pixels.
    """
    return abs(_anchor(b) - _anchor(a) - _anchor(d) + _anchor(c)) <= _slack(a, within)


@_relation("mirrored")
def mirrored(
    first: SceneObject,
    second: SceneObject,
    *,
    axis: Literal["vertical", "horizontal"] = "vertical",
    within: NonNegativeFloat = 0,
) -> Truth:
    """The anchors of two objects mirror each other across the middle of the canvas.

    Parameters
    ----------
    axis
        The direction of the mirror.
    within
        How far the positions may be from this. By default they may be off only by rounding to whole pixels.
    """
    canvas, anchor = first._sprite.canvas, np.conj(_anchor(first))
    width, height = (canvas.width - 1) / canvas.zoom, (canvas.height - 1) / canvas.zoom
    image = width - anchor if axis == "vertical" else 1j * height + anchor
    return abs(image - _anchor(second)) <= _slack(first, within)


def _anywhere(canvas: Canvas, rng: Generator) -> complex:
    return complex(int(rng.random() * canvas.width), int(rng.random() * canvas.height))


def _line(canvas: Canvas, n: int, rng: Generator, *, at: tuple[float, float] = (0, 1), **_: Any) -> Anchors:
    start, end = _anywhere(canvas, rng), _anywhere(canvas, rng)
    return [start, start + (end - start) * (at[0] + (at[1] - at[0]) * rng.random()), end]


@_relation("between", arrange=_line)
def between(
    start: SceneObject,
    middle: SceneObject,
    end: SceneObject,
    *,
    at: Range[_Fraction] = (0, 1),
    within: NonNegativeFloat = 0,
) -> Truth:
    """Of three objects, the second has its anchor on the line from the first to the third.

    Parameters
    ----------
    at
        How far along the line it lies, as a fraction or a range of fractions.
    within
        How far the positions may be from this. By default they may be off only by rounding to whole pixels.
    """
    line, step = _anchor(end) - _anchor(start), _anchor(middle) - _anchor(start)
    share = (step * np.conj(line)).real / np.maximum(abs(line) ** 2, 1e-9)
    return abs(step - line * np.clip(share, *at)) <= _slack(start, within)


def _circle_through(points: NDArray[np.complex128]) -> tuple[complex, float]:
    """Return the centre and radius of the best-fitting circle. Points in line have an infinite one."""
    terms = np.column_stack([2 * points.real, 2 * points.imag, np.ones(len(points))])
    (x, y, _), _, rank, _ = np.linalg.lstsq(terms, abs(points) ** 2, rcond=None)
    centre = complex(x, y) if rank == 3 else complex(np.inf)
    return centre, float(abs(points - centre).mean())


def _filled_arcs(arcs: Any, n: int, choose: Callable[[int, float, float], float]) -> list[float]:
    """Return arcs in radians: `choose` picks one within each range, and the others share what is left."""
    if arcs is not None and (len(arcs) != n or None not in arcs):
        raise ValueError(f"`arcs` needs {n} items, one or more of them null")
    chosen = {k: choose(k, *map(math.radians, arc)) for k, arc in enumerate(arcs or ()) if arc}
    rest = (math.tau - sum(chosen.values())) / (n - len(chosen))
    return [chosen.get(k, rest) for k in range(n)]


def _ring(
    canvas: Canvas, n: int, rng: Generator, *, arcs: Any = None, radius: Any = None, **_: Any
) -> Anchors:
    low, high = radius or (0, min(canvas.width, canvas.height) / 2 / canvas.zoom)
    steps = _filled_arcs(arcs, n, lambda _, least, most: least + (most - least) * rng.random())
    start, sense = math.tau * rng.random(), 1 if rng.random() < 0.5 else -1
    centre, size = _anywhere(canvas, rng), (low + (high - low) * rng.random()) * canvas.zoom
    return [centre + cmath.rect(size, start + sense * turn) for turn in accumulate(steps[:-1], initial=0)]


@RELATIONS.register("on-circle", construction=Construction(arrange=_ring))
def on_circle(
    a: SceneObject,
    b: SceneObject,
    c: SceneObject,
    *others: SceneObject,
    arcs: tuple[_Arc | None, ...] | None = None,
    radius: Range[NonNegativeFloat] | None = None,
    within: NonNegativeFloat = 0,
) -> bool:
    """The anchors of three or more objects lie on a circle, by default evenly spaced.

    Parameters
    ----------
    arcs
        For each object, the degrees from it to the next, as a number or a range. At least one must be `null`,
        which takes an equal share of the remaining degrees.
    radius
        The radius of the circle, or a range for it. By default any radius will do.
    within
        How far the positions may be from this. By default they may be off only by rounding to whole pixels.
    """
    points, slack = np.array([_anchor(item) for item in (a, b, c, *others)]), _slack(a, within)
    centre, size = _circle_through(points)
    low, high = radius or (0, 1e6)
    if not low - slack <= size <= high + slack or abs(abs(points - centre) - size).max() > slack:
        return False
    if arcs is None:
        points = points[np.angle(points - centre).argsort()]
    following = np.roll(points, -1)
    turns = np.angle((following - centre) / (points - centre)) % (2 * np.pi)
    if turns.sum() > 3 * np.pi:
        turns = 2 * np.pi - turns
    wanted = _filled_arcs(arcs, len(points), lambda k, least, most: min(max(turns[k], least), most))
    # Chords are compared, since rounding the corners of a thin triangle moves its arcs a long way.
    return bool(abs(abs(following - points) - 2 * size * np.sin(np.divide(wanted, 2))).max() <= 2 * slack)


@_relation("centre-of")
def centre_of(
    centre: SceneObject, a: SceneObject, b: SceneObject, c: SceneObject, *, within: NonNegativeFloat = 0
) -> Truth:
    """Of four objects, the first has its anchor at the point that is equally far from the other three.

    Parameters
    ----------
    within
        How far the positions may be from this. By default they may be off only by rounding to whole pixels.
    """
    u, v = _anchor(b) - _anchor(a), _anchor(c) - _anchor(a)
    # Multiplied through by the triangle's area, which is 0 for anchors in line.
    area = 2j * (np.conj(u) * v).imag
    error = (_anchor(centre) - _anchor(a)) * area - (abs(u) ** 2 * v - abs(v) ** 2 * u)
    return abs(error) < _slack(centre, within) * abs(area)
