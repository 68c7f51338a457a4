"""Rasterising Shapely geometry. "Ink" means the pixels that an object covers."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from cogrel.stimuli.rendering import prepared_ink
from cogrel.stimuli.rendering.cairo import cairo, has_cairo

Matrix = tuple[float, float, float, float]
"""(a, b, c, d) takes (x, y) to (a x + b y, c x + d y)."""
Points = list[tuple[float, float]]
_DENSE = 16


class PathGroup(NamedTuple):
    """Paths that are filled together: an open line, or an outline and its holes."""

    paths: list[Points]
    closed: bool


class Ink(NamedTuple):
    """Pixel coverage (booleans, or 0 to 255), and the offset of its top left pixel from the origin."""

    coverage: NDArray[Any]
    left: int
    top: int


class Unusable(Exception):
    """Raised when a drawn object cannot be shown. The caller may draw another from its family."""


def trace(geometry: Geometry, matrix: Matrix, *, snap: bool) -> list[PathGroup]:
    """Return a geometry's paths in pixels. `snap` moves each vertex to the nearest pixel centre."""
    a, b, c, d = matrix
    parts = []
    for lines, closed in _lines(geometry):
        paths: list[Points] = []
        for line in lines:
            points = shapely.get_coordinates(line)
            if len(points) > _DENSE:
                moved = points[:, :1] * (a, c) + points[:, 1:] * (b, d)
                paths.append(_thinned(moved.round().astype(int).tolist()) if snap else moved.tolist())
            elif snap:
                paths.append([(round(a * x + b * y), round(c * x + d * y)) for x, y in points.tolist()])
            else:
                paths.append([(a * x + b * y, c * x + d * y) for x, y in points.tolist()])
        if paths[0]:
            parts.append(PathGroup(paths, closed))
    return parts


def _lines(geometry: Geometry) -> Iterator[tuple[list[Geometry], bool]]:
    if isinstance(geometry, shapely.LineString | shapely.Point):
        yield [geometry], isinstance(geometry, shapely.LinearRing)
    elif isinstance(geometry, shapely.Polygon):
        yield [geometry.exterior, *geometry.interiors], True
    else:
        for part in shapely.get_parts(geometry):
            yield from _lines(part)


def rasterise(parts: list[PathGroup], *, line_width: float, fill: bool, antialias: bool, limit: int) -> Ink:
    """Draw paths on the smallest array that holds them. `limit` is the largest side allowed, in pixels."""
    if not parts:
        raise Unusable("has an empty geometry")
    xs, ys = zip(*(point for part in parts for path in part.paths for point in path), strict=True)
    # A one-pixel Cairo stroke lays up to 60% more ink than a stepped path, and a thinner one breaks up.
    hairline = not antialias and 0 < line_width <= 1
    pad = 0 if hairline and not fill else math.ceil(line_width / 2) + 1
    left, top = math.floor(min(xs)) - pad, math.floor(min(ys)) - pad
    width, height = math.ceil(max(xs)) + pad - left + 1, math.ceil(max(ys)) + pad - top + 1
    if max(width, height) > limit + 2 * pad:
        raise Unusable("is larger than the canvas")
    if hairline and not fill:
        return Ink(_stepped(parts, left, top, width, height), left, top)

    box = left, top, width, height
    coverage: NDArray[Any] = _coverage(parts, box, 0 if hairline else line_width, fill, antialias)
    if not antialias:
        coverage = coverage > 0
    if hairline:
        coverage |= _stepped(parts, left, top, width, height)
    return trim(Ink(coverage, left, top))


def _coverage(
    parts: list[PathGroup], box: tuple[int, int, int, int], line_width: float, fill: bool, antialias: bool
) -> NDArray[np.uint8]:
    """Return what Cairo draws in a box or, on a machine without it, what it drew for `--prepare`."""
    left, top, width, height = box

    def key() -> str:
        groups = [(len(part.paths), part.closed) for part in parts]
        settings = [*box, float(line_width), bool(fill), bool(antialias), groups]
        return prepared_ink.ink_key([path for part in parts for path in part.paths], settings)

    if not has_cairo():
        return prepared_ink.stored_ink(key(), width, height)
    library = cairo()
    stride = library.ImageSurface.format_stride_for_width(library.FORMAT_A8, width)
    memory = bytearray(stride * height)
    surface = library.ImageSurface(library.FORMAT_A8, width, height, memory, stride)
    context = library.Context(surface)
    context.set_antialias(library.ANTIALIAS_GRAY if antialias else library.ANTIALIAS_NONE)
    context.translate(0.5 - left, 0.5 - top)
    paint(context, parts, line_width=line_width, fill=fill)
    surface.flush()
    coverage = np.frombuffer(memory, np.uint8).reshape(height, stride)[:, :width]
    if prepared_ink.is_recording():
        prepared_ink.record(key(), coverage)
    return coverage


def paint(context: Any, parts: list[PathGroup], *, line_width: float, fill: bool) -> None:
    """Fill and stroke paths on any Cairo surface."""
    library = cairo()
    context.set_line_width(line_width)
    context.set_line_join(library.LINE_JOIN_ROUND)
    context.set_line_cap(library.LINE_CAP_ROUND)
    context.set_fill_rule(library.FILL_RULE_EVEN_ODD)
    for paths, closed in parts:
        for path in paths:
            context.move_to(*path[0])
            for point in path[1:] or path:
                context.line_to(*point)
            if closed:
                context.close_path()
        if fill and closed:
            context.fill_preserve()
        context.stroke()


def trim(ink: Ink) -> Ink:
    """Cut away the rows and columns that hold no ink."""
    rows, columns = np.flatnonzero(ink.coverage.any(axis=1)), np.flatnonzero(ink.coverage.any(axis=0))
    if not len(rows):
        raise Unusable("leaves no ink (a line needs a line_width, and a shape a visible size)")
    coverage = ink.coverage[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return Ink(coverage, ink.left + int(columns[0]), ink.top + int(rows[0]))


def filled(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a mask with its holes filled."""
    from scipy.ndimage import label

    ground = np.ones((mask.shape[0] + 2, mask.shape[1] + 2), np.bool_)
    ground[1:-1, 1:-1] = ~mask
    regions, _ = label(ground)
    return regions[1:-1, 1:-1] != regions[0, 0]


def _stepped(parts: list[PathGroup], left: int, top: int, width: int, height: int) -> NDArray[np.bool_]:
    """Join whole-pixel vertices by 8-connected lines, one pixel for each step along the longer axis."""
    pixels = bytearray(width * height)
    for part in parts:
        for path in part.paths:
            points: list[Any] = path
            x, y = points[0]
            for next_x, next_y in points:
                start = (y - top) * width + x - left
                for step_x, step_y in _steps(next_x - x, next_y - y):
                    pixels[start + step_y * width + step_x] = 1
                x, y = next_x, next_y
    return np.frombuffer(pixels, np.bool_).reshape(height, width)


@lru_cache(maxsize=16_384)
def _steps(dx: int, dy: int) -> tuple[tuple[int, int], ...]:
    n = max(abs(dx), abs(dy), 1)
    return tuple(((2 * k * dx + n) // (2 * n), (2 * k * dy + n) // (2 * n)) for k in range(1, n + 1))


def _thinned(path: Points) -> Points:
    """Drop the vertices of a dense curve that would only thicken the corners of its pixel staircase."""
    kept = [path[0]]
    x, y = path[0]
    for point, (next_x, next_y) in pairwise(path[1:]):
        if not (-1 <= next_x - x <= 1 and -1 <= next_y - y <= 1):
            x, y = point
            kept.append(point)
    return [*kept, path[-1]]
