"""Shapes made from numbers. Lengths are in canvas units, angles in degrees, and y runs down."""

import cmath
import math
from typing import Annotated, Literal

import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, PositiveInt
from shapely import Geometry

from cogrel.specs.colour import Colour
from cogrel.specs.task import MAX_CANVAS
from cogrel.stimuli.registry import SHAPES, register_shape

Length = Annotated[float, Field(gt=0, le=4096)]
Corners = Annotated[int, Field(ge=3, le=1000)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Point = tuple[float, float]
_WIDE_HOLE, _BATCH = 0.25, 48


def _around(radii: list[float], phase: float = 0) -> list[Point]:
    """Return evenly spaced points, anticlockwise from the top."""
    start, step = math.radians(phase), math.tau / len(radii)
    return [(-r * math.sin(start + k * step), -r * math.cos(start + k * step)) for k, r in enumerate(radii)]


def _path(vertices: list[Point], closed: bool = True) -> Geometry:
    array = np.array(vertices, dtype=float)
    return shapely.linearrings(array) if closed and len(array) > 2 else shapely.linestrings(array)


def _circle(radius: float, y: float = 0) -> Geometry:
    return _path([(px, py + y) for px, py in _around([radius] * 8 * max(8, math.ceil(radius)))])


@register_shape("polygon")
def polygon(*, sides: Corners = 5, radius: Length = 18) -> Geometry:
    """A regular polygon with a corner at the top.

    Parameters
    ----------
    sides
        The number of sides.
    radius
        The distance from the centre to a corner.
    """
    return _path(_around([radius] * sides))


@register_shape("irregular-polygon")
def irregular_polygon(
    *,
    rng: Generator,
    sides: Corners = 5,
    radius: Length = 18,
    phase: float = 0,
    jitter: Fraction = 0.5,
    closed: bool = True,
) -> Geometry:
    """A regular polygon whose corners are each moved diagonally by a random distance.

    Parameters
    ----------
    sides
        The number of sides.
    radius
        The distance from the centre to a corner, before the corner is moved.
    phase
        Degrees by which the polygon is turned before its corners are moved.
    jitter
        The furthest that a corner moves along each axis, as a share of `radius`.
    closed
        If false, the side at the top is left out.
    """
    reach = jitter * radius
    corners = []
    for (x, y), draw in zip(_around([radius] * sides, phase), rng.random(sides).tolist(), strict=True):
        shift = (2 * draw - 1) * reach
        corners.append((x + shift, y + shift))
    mean_x, mean_y = (sum(axis) / sides for axis in zip(*corners, strict=True))
    corners.sort(key=lambda corner: math.atan2(corner[0] - mean_x, corner[1] - mean_y))
    return _path(corners, closed)


@register_shape("star")
def star(*, points: Corners = 5, radius: Length = 18, inner: Fraction = 0.5) -> Geometry:
    """A star with a point at the top.

    Parameters
    ----------
    points
        The number of points.
    radius
        The distance from the centre to a point.
    inner
        The distance from the centre to the notches between the points, as a share of `radius`.
    """
    return _path(_around([radius, radius * inner] * points))


@register_shape("rectangle")
def rectangle(*, width: Length = 36, height: Length = 24) -> Geometry:
    """An upright rectangle.

    Parameters
    ----------
    width
        The length of its horizontal sides.
    height
        The length of its vertical sides.
    """
    x, y = width / 2, height / 2
    return _path([(-x, -y), (x, -y), (x, y), (-x, y)])


@register_shape("ellipse")
def ellipse(*, radius: Length = 18, aspect: Annotated[float, Field(gt=0, le=1)] = 1) -> Geometry:
    """An ellipse, which by default is a circle.

    Parameters
    ----------
    radius
        Half of its width.
    aspect
        Its height divided by its width.
    """
    return shapely.transform(_circle(radius), lambda xy: xy * (1, aspect))


@register_shape("line")
def line(*, length: Length = 36) -> Geometry:
    """A horizontal line.

    Parameters
    ----------
    length
        The length of the line.
    """
    return _path([(-length / 2, 0), (length / 2, 0)])


@register_shape("points")
def point_list(
    *,
    points: Annotated[tuple[Point, ...], Field(min_length=2)],
    closed: bool = True,
    corner: PositiveInt = 1,
    slide: float = 0,
    swing: float = 0,
) -> Geometry:
    """A path through points that you list.

    `slide` and `swing` make a deviant version of the shape by moving one corner.

    Parameters
    ----------
    points
        The corners in order, each as `[x, y]`.
    closed
        Whether the last point is joined to the first.
    corner
        The number of the corner that `slide` and `swing` move, counted from 1.
    slide
        How far that corner moves away from the corner before it.
    swing
        How far that corner moves anticlockwise around the corner before it, as a length.
    """
    corners = list(points)
    if slide or swing:
        if corner > len(corners):
            raise ValueError(f"`corner` is {corner}, and there are only {len(corners)} points")
        pivot = complex(*corners[corner - 2])
        side = complex(*corners[corner - 1]) - pivot
        length = abs(side) + slide
        if not side or length <= abs(swing) / 2:
            raise ValueError("the side before `corner` is too short for that `slide` or `swing`")
        moved = pivot + cmath.rect(length, cmath.phase(side) - 2 * math.asin(swing / length / 2))
        corners[corner - 1] = moved.real, moved.imag
    return _path(corners, closed)


@SHAPES.register("bits", gives_way=True)
def bits(
    *,
    rng: Generator,
    zoom: float,
    side: Annotated[int, Field(ge=1, le=256)] = 4,
    cell: Annotated[float, Field(gt=0, le=256)] = 1,
    dark: Colour = (0, 0, 0),
    light: Colour = (255, 255, 255),
) -> Image.Image:
    """A square of cells, each of which is dark or light at random.

    The task needs a background of a third colour.

    Parameters
    ----------
    side
        The number of cells along each side.
    cell
        The width of one cell.
    dark
        The colour of the dark cells.
    light
        The colour of the light cells.
    """
    cells = np.where(rng.random((side, side, 1)) < 0.5, dark, light).astype(np.uint8)
    width = side * max(1, round(cell * zoom))
    if width > MAX_CANVAS:
        raise ValueError(f"it would be {width:,} pixels wide")
    return Image.fromarray(cells).resize((width, width), Image.Resampling.NEAREST)


@register_shape("stacked-circles")
def stacked_circles(*, upper: Length = 10, lower: Length = 14) -> Geometry:
    """Two touching circles, one above the other.

    Parameters
    ----------
    upper
        The radius of the upper circle.
    lower
        The radius of the lower circle.
    """
    return shapely.geometrycollections([_circle(upper, -lower), _circle(lower, upper)])


@register_shape("arrow")
def arrow(
    *,
    head: Length = 7,
    ends: Literal["lower", "upper", "both"] = "upper",
    sense: Literal["outward", "inward"] = "outward",
) -> Geometry:
    """An upright shaft with a triangle at one or both ends.

    Parameters
    ----------
    head
        The radius of a triangle. The shaft is three times as long.
    ends
        Which ends have a triangle.
    sense
        Whether the triangles point away from the shaft or toward it.
    """
    near, far, half_base = 1.5 * head, 3 * head, 0.866 * head
    tip, base = (far, near) if sense == "outward" else (near, far)
    signs = {"lower": (1,), "upper": (-1,), "both": (1, -1)}[ends]
    heads = [_path([(0, s * tip), (-half_base, s * base), (half_base, s * base)]) for s in signs]
    return shapely.geometrycollections([_path([(0, -near), (0, near)]), *heads])


@register_shape("contour")
def contour(*, rng: Generator, radius: Length = 26.25, hole: Fraction = 0.095) -> Geometry:
    """The random closed outline of the SVRT (Fleuret et al., 2011).

    Parameters
    ----------
    radius
        The furthest that the outline may be from its centre.
    hole
        The nearest that the outline may come to its centre, as a share of `radius`.
    """
    # Few outlines stay clear of a wide hole, so many are drawn at once and dropped as they fail.
    batch = 1 if hole < _WIDE_HOLE else _BATCH
    for _ in range(1000):
        draws = rng.random((batch, 9))
        distances = radius * np.sqrt(hole**2 + draws[:, :4] * (1 - hole**2))
        vertices = distances * np.exp(0.5j * np.pi * (np.arange(4) + draws[:, 4:8]))
        vertices = np.concatenate([vertices, vertices[:, :1]], axis=1)
        for level in range(max(2, math.ceil(math.log2(np.abs(vertices[:, 1:] - vertices[:, :-1]).max())))):
            vertices = _roughen(vertices, radius, rng)
            if batch > 1:
                vertices = vertices[np.abs(vertices).min(axis=1) >= hole * radius][: None if level < 3 else 1]
        if len(vertices) and np.abs(vertices[0]).min() >= hole * radius:
            turned = vertices[0, :-1] * np.exp(2j * np.pi * draws[0, 8])
            return shapely.linearrings(turned.view(float).reshape(-1, 2))
    raise ValueError(f"no contour stays clear of a hole of {hole}; make it smaller")


def _roughen(vertices: NDArray[np.complex128], radius: float, rng: Generator) -> NDArray[np.complex128]:
    """Split each side of each outline at its midpoint, moved within a disc a fifth of the side's length."""
    starts, ends = vertices[:, :-1], vertices[:, 1:]
    middles, reach = ((starts + ends) / 2).ravel(), np.abs(ends - starts).ravel() / 5
    moved, pending = np.empty_like(middles), np.arange(len(middles))
    while len(pending):
        distance, angle = rng.random((2, len(pending)))
        moved[pending] = middles[pending] + reach[pending] * np.sqrt(distance) * np.exp(2j * np.pi * angle)
        pending = (np.abs(moved) > radius).nonzero()[0]
    result = np.empty((len(vertices), 2 * vertices.shape[1] - 1), dtype=complex)
    result[:, ::2], result[:, 1::2] = vertices, moved.reshape(starts.shape)
    return result
