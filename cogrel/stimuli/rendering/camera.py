"""CLEVR's camera, and what it sees of solids on a floor. Lengths are in CLEVR's units, with z up."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely import Geometry

from cogrel.stimuli.rendering.sprite import Canvas
from cogrel.stimuli.shapes.solids import Solid, surface

UNIT = 20
"""The number of canvas units in one CLEVR unit."""
EYE = (7.481, -6.508, 5.344)
"""The camera's position. It looks at the origin."""
FIELD_OF_VIEW = 49.13
ASPECT = 3 / 4
AWAY = 139
"""The direction on the floor that leads away from the camera, in degrees anticlockwise from x."""

_FORWARD = -np.array(EYE) / np.linalg.norm(EYE)
_RIGHT = np.cross(_FORWARD, (0, 0, 1)) / math.hypot(*_FORWARD[:2])
_AXES = np.stack([_RIGHT, np.cross(_FORWARD, _RIGHT), _FORWARD], axis=1)
_FOCAL_LENGTH = 0.5 / math.tan(math.radians(FIELD_OF_VIEW) / 2)
_FRAME = shapely.box(-0.5, -ASPECT / 2, 0.5, ASPECT / 2)


def project(points: ArrayLike) -> NDArray[np.float64]:
    """Return where points appear, in widths of the image from its middle, with y running down."""
    seen = (np.asarray(points) - EYE) @ _AXES
    # What lies behind the camera lands far outside the frame.
    return _FOCAL_LENGTH * seen[..., :2] / np.maximum(seen[..., 2:], 1e-3)


@dataclass(frozen=True)
class Body:
    """A solid that stands on the floor."""

    solid: Solid
    x: float
    y: float

    @property
    def radius(self) -> float:
        return self.solid.radius / UNIT

    @property
    def centre(self) -> tuple[float, float, float]:
        return self.x, self.y, self.radius

    @property
    def rotation(self) -> NDArray[np.float64]:
        """The matrix that rotates row vectors about the vertical axis."""
        turn = cmath.rect(1, math.radians(AWAY + self.solid.angle))
        return np.array([[turn.real, turn.imag, 0], [-turn.imag, turn.real, 0], [0, 0, 1]])

    @cached_property
    def vertices(self) -> NDArray[np.float64]:
        return self.radius * surface(self.solid.form).vertices @ self.rotation + self.centre

    @cached_property
    def footprint(self) -> Geometry:
        return shapely.linestrings(self.vertices[:, :2]).convex_hull

    @cached_property
    def silhouette(self) -> Geometry:
        """Its outline in the image if nothing hid it. Every solid is convex."""
        return shapely.linestrings(project(self.vertices)).convex_hull

    def is_near(self, other: "Body") -> bool:
        return math.hypot(self.x - other.x, self.y - other.y) < math.sqrt(2) * (self.radius + other.radius)

    def is_before(self, other: "Body") -> bool:
        """Tell whether the camera is on this one's side of an upright plane between the two."""
        near, far = shapely.get_coordinates(shapely.shortest_line(self.footprint, other.footprint))
        across = far - near if (far != near).any() else (other.x - self.x, other.y - self.y)
        return bool(np.dot(EYE[:2] - near, across) < 0)


def are_in_plain_view(bodies: Sequence[Body]) -> bool:
    """Cheaply test, by bounding boxes, that at least half of each body is visible. False is inconclusive."""
    points = [project(body.vertices).T.copy() for body in bodies]
    boxes = np.array([[*(p.min(axis=1)), *(p.max(axis=1))] for p in points] + [_FRAME.bounds])
    sides = np.minimum(boxes[:-1, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:-1, None, :2], boxes[:, :2])
    shared = sides.clip(0).prod(axis=2)
    # A silhouette fills over half of its box, so half of it still shows if a quarter of the box is covered.
    return bool((shared[:, :-1].sum(axis=1) - shared[:, -1] < shared.diagonal() / 4).all())


def in_pixels(points: NDArray[np.float64], canvas: Canvas) -> NDArray[np.float64]:
    return points * canvas.width + np.array([canvas.width, canvas.height]) / 2


def pixels_within(outline: Geometry, canvas: Canvas) -> NDArray[np.bool_]:
    """Return which pixels have their centres inside an outline, which is in pixels."""
    shapely.prepare(outline)
    x, y = np.arange(canvas.width) + 0.5, np.arange(canvas.height)[:, None] + 0.5
    return shapely.contains_xy(outline, x, y)


def visible_parts(bodies: Sequence[Body]) -> list[Geometry]:
    """Return the part of each silhouette that is inside the frame and not hidden by another body."""
    parts = [body.silhouette & _FRAME for body in bodies]
    for (i, first), (j, second) in combinations(enumerate(bodies), 2):
        if first.silhouette.intersects(second.silhouette):
            hidden, front = (j, first) if first.is_before(second) else (i, second)
            parts[hidden] -= front.silhouette
    return parts
