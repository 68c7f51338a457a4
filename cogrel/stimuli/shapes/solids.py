"""Cubes, cylinders and spheres: their plan views, and their surfaces in three dimensions."""

import cmath
import math
from functools import cache
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Geometry

from cogrel.specs.colour import RGB
from cogrel.stimuli.registry import register_shape
from cogrel.stimuli.shapes.geometric import Length

Form = Literal["cube", "cylinder", "sphere"]
Material = Literal["rubber", "metal"]

_BEVELS = {"cube": 0.21, "cylinder": 0.07, "sphere": 1.0}
"""The radius of the rounded edges, as a share of the solid's."""


@register_shape("solid", style={"fill": True, "line_width": 0, "colour": "grey"})
def solid(*, form: Form = "cube", radius: Length = 10, material: Material = "rubber") -> Geometry:
    """A cube, cylinder or sphere, for a task with a `camera`.

    It is grey by default. Other tasks show it from above as a square or a disc, with a groove for a cylinder
    and a hole for metal.

    Parameters
    ----------
    form
        Which solid it is.
    radius
        Half of its width and height.
    material
        Whether it is matt like rubber or shiny like metal.
    """

    def disc(share: float) -> Geometry:
        return shapely.Point(0, 0).buffer(share * radius)

    plan = shapely.box(-radius, -radius, radius, radius) if form == "cube" else disc(1)
    if form == "cylinder":
        plan -= disc(0.8) - disc(0.55)
    return plan - disc(0.3) if material == "metal" else plan


class Solid(NamedTuple):
    """A solid's visible properties. Two solids look the same exactly when these are equal."""

    form: Form
    material: Material
    colour: RGB
    radius: float
    """In canvas units."""
    angle: int
    """A cube's turn in degrees, anticlockwise from above."""

    @classmethod
    def of_plan(cls, plan: Geometry, values: dict[str, Any], zoom: float) -> "Solid":
        """Recover a solid from its view from above, in pixels, which may have been scaled and rotated."""
        outline, cube = plan.convex_hull, values["form"] == "cube"
        radius = max(1, round(math.sqrt(outline.area / (4 if cube else math.pi)))) / zoom
        (x, y), (next_x, next_y) = shapely.get_coordinates(outline)[:2]
        angle = round(math.degrees(cmath.phase(complex(next_x - x, y - next_y)))) % 90 if cube else 0
        return cls(values["form"], values["material"], values["colour"], radius, angle)


class Surface(NamedTuple):
    """A triangle mesh. Each face's corners run anticlockwise, seen from outside."""

    vertices: NDArray[np.float64]
    normals: NDArray[np.float64]
    faces: NDArray[np.int64]


@cache
def surface(form: Form) -> Surface:
    """Return a solid of radius 1 around the origin, with z up.

    Each is a ball of the bevel's radius, cut into eighths that are moved apart: to the corners of a cube, or
    to the rims of a cylinder.
    """
    bevel, steps = _BEVELS[form], 4 if form == "cube" else 12
    quarter = np.linspace(0, math.pi / 2, steps + 1)
    rows = [(-math.pi / 2, -1, 0)]
    rows += [(angle + min(side, 0) * math.pi / 2, side, 1) for side in (-1, 1) for angle in quarter]
    rows += [(math.pi / 2, 1, 0)]
    columns = [
        (angle + k * math.pi / 2, k) for k in range(4) for angle in quarter[: None if form == "cube" else -1]
    ]
    normals, cores = [], []
    for (latitude, height, reach), (longitude, k) in product(rows, columns):
        outward = cmath.rect(1, longitude)
        core = reach * ((1 + 1j) * 1j**k if form == "cube" else outward)
        normals.append([*(math.cos(latitude) * np.array([outward.real, outward.imag])), math.sin(latitude)])
        cores.append([core.real, core.imag, height])
    grid = np.arange(len(normals)).reshape(len(rows), len(columns))
    turned = np.roll(grid, -1, axis=1)
    faces = np.stack([grid[:-1], turned[:-1], turned[1:], grid[:-1], turned[1:], grid[1:]], axis=-1)
    vertices, faces = (1 - bevel) * np.array(cores) + bevel * np.array(normals), faces.reshape(-1, 3)
    a, b, c = vertices[faces.T]
    # Triangles collapse at the poles.
    used, faces = np.unique(faces[np.linalg.norm(np.cross(b - a, c - a), axis=1) > 1e-9], return_inverse=True)
    return Surface(vertices[used], np.array(normals)[used], faces.reshape(-1, 3))
