"""Aligning two outlines, and measuring the transformation and the remaining gaps. Nothing is learned.

Points are complex numbers, so a pose is z -> factor * z + shift, between outlines centred on their means.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cogrel.models.relational.grouping import Indices, Outlines, Points

MEASURES = ("mean gap", "typical wide gap", "widest gap", "change of size", "turn")
_FURTHEST = 5
_SEARCH_POINTS, _FIT_POINTS, _MEASURE_POINTS = 16, 48, 128
_TURNS = np.radians(np.arange(-35, 36, 7)).astype(np.float32)
# A penalty on rotation, in pixels of mean gap per radian, so that a round outline is not turned needlessly.
_TURN_COST = 0.3
_SLIDES, _FITS = 3, 5
# Each point, except the end of a line, stands for a segment that reaches this far along its tangent.
_HALF_STEP = 0.6
_DISC = sorted(
    ((x, y) for x in range(-_FURTHEST, _FURTHEST + 1) for y in range(-_FURTHEST, _FURTHEST + 1)),
    key=lambda step: -np.hypot(*step),
)


class Shapes:
    """The outlines of candidate objects, each with a lookup table from nearby pixels to its nearest point."""

    def __init__(self, outlines: Outlines, members: Sequence[Indices]) -> None:
        self.length = np.array([len(indices) for indices in members])
        self._starts = starts = np.cumsum(self.length) - self.length
        owner, indices = np.repeat(np.arange(len(members)), self.length), np.concatenate(members)
        self.centre = (np.add.reduceat(outlines.point[indices], starts) / self.length).astype(np.complex64)
        points = outlines.point[indices] - self.centre[owner]
        # Sorted by angle, so that an evenly spaced sample goes all the way round.
        order = np.argsort(8 * owner + np.angle(points), kind="stable")
        indices, self._points = indices[order], points[order]
        self._tangents = outlines.tangent[indices] * ~outlines.free_end[indices]
        self.radius = np.sqrt(np.add.reduceat(np.abs(points) ** 2, starts) / self.length + 0.1)

        pixels = outlines.pixel[indices]
        self._to_pixel = pixels - outlines.point[indices]
        xy = np.stack([pixels.real, pixels.imag]).astype(np.intp)
        corner = np.minimum.reduceat(xy, starts, axis=1) - _FURTHEST - 1
        width, height = np.maximum.reduceat(xy, starts, axis=1) + _FURTHEST + 2 - corner
        self._width, self._height = width.astype(np.int32), height.astype(np.int32)
        self._maps = np.cumsum(width * height) - width * height
        self._origin = (self.centre - corner[0] - 1j * corner[1] + 0.5 + 0.5j).astype(np.complex64)
        self._nearest = np.full((width * height).sum(), -1, np.int32)
        x, y = xy - corner[:, owner]
        stride, numbers = width[owner], np.arange(len(indices), dtype=np.int32)
        places = self._maps[owner] + y * stride + x
        for dx, dy in _DISC:
            if np.hypot(dx, dy) <= _FURTHEST:
                self._nearest[places + dy * stride + dx] = numbers

    def sample(self, shapes: Indices, n: int) -> Points:
        """Return (shape, n) points, spread evenly over each outline."""
        return self._points[self._spread(shapes, n)]

    def to_pixels(self, shapes: Indices, n: int) -> Points:
        """Return the vector from each point of `sample` to the pixel that it was smoothed from."""
        return self._to_pixel[self._spread(shapes, n)]

    def _spread(self, shapes: Indices, n: int) -> Indices:
        return self._starts[shapes, None] + (2 * np.arange(n) + 1) * self.length[shapes, None] // (2 * n)

    def gaps(
        self, shapes: Indices, points: Points, aim: Points | int = 0
    ) -> tuple[Points, NDArray[np.float32]]:
        """Return the vector from each of (shape, n) points to that shape (0 if far), and the distance.

        The nearest point is looked up at `points + aim`. Aiming at its own pixel gives an exact copy no gap.
        """
        places, width = points + aim + self._origin[shapes, None], self._width[shapes, None]
        x = np.minimum(np.maximum(places.real.astype(np.int32), 0), width - 1)
        y = np.minimum(np.maximum(places.imag.astype(np.int32), 0), self._height[shapes, None] - 1)
        nearest = self._nearest.take(self._maps[shapes, None] + (y * width + x))
        way, tangent = self._points.take(nearest) - points, self._tangents.take(nearest)
        way -= tangent * (way * tangent.conj()).real.clip(-_HALF_STEP, _HALF_STEP)
        far = nearest < 0
        way[far] = 0
        return way, np.maximum(np.abs(way), far * np.float32(_FURTHEST))


def align(shapes: Shapes, a: Indices, b: Indices) -> NDArray[np.float32]:
    """Return (pair, 2, measure): after sliding `a` onto `b`, and after also resizing and turning it."""
    size = (shapes.radius[b] / shapes.radius[a]).astype(np.float32)[:, None]
    poses = size * np.exp(1j * _TURNS)
    p, q = shapes.sample(a, _SEARCH_POINTS)[:, None], shapes.sample(b, _SEARCH_POINTS)[:, None]
    cost = sum(
        shapes.gaps(onto, moved.reshape(len(a), -1))[1].reshape(moved.shape).mean(axis=2) / 2
        for onto, moved in ((b, p * poses[..., None]), (a, q / poses[..., None]))
    )
    best = np.take_along_axis(poses, (cost + _TURN_COST * np.abs(_TURNS)).argmin(axis=1)[:, None], axis=1)
    fits = _fit(shapes, a, b, np.ones_like(best), free=False), _fit(shapes, a, b, best, free=True)
    return np.stack([_measure(shapes, a, b, *pose) for pose in fits], axis=1)


def _fit(shapes: Shapes, a: Indices, b: Indices, factor: Points, *, free: bool) -> tuple[Points, Points]:
    """Improve a pose by iterated closest points, taken in both directions."""
    p, q = shapes.sample(a, _FIT_POINTS), shapes.sample(b, _FIT_POINTS)
    shift, start = np.zeros_like(factor), factor
    for _ in range(_FITS if free else _SLIDES):
        back = (q - shift) * (1 / factor)
        pull = np.hstack([shapes.gaps(b, factor * p + shift)[0], -factor * shapes.gaps(a, back)[0]])
        # A gap shows only the half of an error that lies across the line, so steps are lengthened.
        pull *= np.float32(1.6)
        shift = shift + pull.mean(axis=1, keepdims=True)
        if free:
            arm = np.hstack([p, back])
            inertia = (np.abs(arm) ** 2).sum(axis=1, keepdims=True) + 1
            factor = factor + (pull * arm.conj()).sum(axis=1, keepdims=True) / inertia
            factor = np.where(np.abs(factor / start - 1) < 0.5, factor, start)
    return factor, shift


def _measure(shapes: Shapes, a: Indices, b: Indices, factor: Points, shift: Points) -> NDArray[np.float32]:
    p, q = shapes.sample(a, _MEASURE_POINTS), shapes.sample(b, _MEASURE_POINTS)
    # Gaps are measured at the size halfway between the two.
    half = np.sqrt(np.abs(factor))
    there = shapes.gaps(b, factor * p + shift, shapes.to_pixels(a, _MEASURE_POINTS))[1]
    back = shapes.gaps(a, (q - shift) * (1 / factor), shapes.to_pixels(b, _MEASURE_POINTS))[1]
    gaps = np.hstack([there / half, back * half])
    change = np.log(factor[:, 0])
    wide = np.square(np.square(gaps)).mean(axis=1) ** 0.25
    return np.stack([gaps.mean(axis=1), wide, gaps.max(axis=1), np.abs(change.real), np.abs(change.imag)], 1)
