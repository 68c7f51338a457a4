"""Textures: lines or dots inside an outline. They keep their spacing and direction whatever the object's."""

import math
from typing import Literal

import numpy as np
import shapely
from shapely import Geometry

from cogrel.stimuli.rendering.raster import Unusable

Texture = Literal["empty", "solid", "horizontal", "vertical", "diagonal", "grid", "dots"]
_SPACING = 4
# For each set of parallel lines: its direction, and the step from one line to the next in spacings.
_LINES: dict[str, list[tuple[complex, complex]]] = {
    "horizontal": [(1, 1j)],
    "vertical": [(1j, 1)],
    "diagonal": [(1 - 1j, 1.5)],
}
_LINES["grid"] = _LINES["horizontal"] + _LINES["vertical"]


def interior(outline: Geometry) -> Geometry:
    """Return the area within a geometry's closed lines."""
    parts = shapely.get_parts(outline)
    areas = [shapely.polygons(p) if isinstance(p, shapely.LinearRing) else p for p in parts]
    return shapely.union_all([area for area in shapely.make_valid(areas) if area.area])


def textured(outline: Geometry, texture: Texture, zoom: float) -> Geometry:
    """Add a texture to an outline that is given in pixels. A solid one is left for its fill to do."""
    spacing = max(2, round(_SPACING * zoom))
    # Every texture needs room, or the small objects would all be plain ones.
    if (inside := interior(outline)).buffer(-spacing * 0.75).is_empty:
        raise Unusable("has too little room inside its outline to show a texture")
    if texture in ("empty", "solid"):
        return outline
    reach = math.ceil(2 * np.abs(outline.bounds).max() / spacing)
    steps = spacing * np.arange(-reach, reach + 1)
    if texture == "dots":
        x, y = np.meshgrid(steps, steps)
        clear = shapely.contains_xy(inside.buffer(-zoom), x, y)
        return shapely.geometrycollections([outline, *shapely.points(x[clear], y[clear])])
    ends = np.concatenate(
        [np.add.outer(steps * apart, steps[[0, -1]] * way) for way, apart in _LINES[texture]]
    )
    lines = shapely.intersection(shapely.linestrings(np.stack([ends.real, ends.imag], axis=-1)), inside)
    return shapely.geometrycollections([outline, *lines[~shapely.is_empty(lines)]])
