"""Shapes read from SVG files, SVG path data and fonts."""

import importlib.util
import io
import math
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import shapely
from pydantic import Field
from shapely import Geometry

from cogrel.stimuli.registry import Suffixes, register_shape
from cogrel.stimuli.shapes.geometric import Length

_CURVE_POINTS = 16
_MAX_SVG_BYTES = 2_000_000


@register_shape("svg", style={"fill": True})
def svg(
    *, source: Annotated[Path, Suffixes((".svg",))] | None = None, path: str | None = None, size: Length = 36
) -> Geometry:
    """The silhouette in an SVG file, in one of a folder of them, or in SVG `path` data.

    `size` is its longer side.
    """
    if (source is None) == (path is None):
        raise ValueError("give either `source` or `path`")
    return _fit(_read_svg(source.name, _svg_bytes(source)) if source else _read_path(str(path)), size)


@register_shape("glyph", style={"fill": True, "line_width": 0})
def glyph(
    *,
    character: Annotated[str, Field(min_length=1, max_length=1)],
    font: Annotated[Path, Suffixes((".ttf", ".otf"))] | None = None,
    size: Length = 30,
    stretch: bool = False,
) -> Geometry:
    """A character of a TrueType or OpenType font, by default DejaVu Sans. `size` is its longer side.

    `stretch` makes the shorter side as long.
    """
    font = font or _dejavu_sans()
    return _fit(_read_glyph(font, font.stat().st_mtime_ns, character), size, stretch)


def _fit(geometry: Geometry, size: float, stretch: bool = False) -> Geometry:
    left, top, right, bottom = geometry.bounds
    longer = max(right - left, bottom - top)
    if not (math.isfinite(longer) and longer > 0):
        raise ValueError("it has no visible outline (text in an SVG file must be converted to paths)")
    centre = np.array([left + right, top + bottom]) / 2
    sides = np.array([right - left or longer, bottom - top or longer]) if stretch else longer
    return shapely.transform(geometry, lambda xy: (xy - centre) * (size / sides))


def _dejavu_sans() -> Path:
    # Found without importing matplotlib, which takes longer than a preview does.
    spec = importlib.util.find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


@lru_cache(maxsize=8)
def _read_font(path: Path, modified: int) -> Any:
    from fontTools.ttLib import TTFont

    return TTFont(io.BytesIO(path.read_bytes()))


@lru_cache(maxsize=4096)
def _read_glyph(path: Path, modified: int, character: str) -> Geometry:
    from fontTools.pens.svgPathPen import SVGPathPen

    font = _read_font(path, modified)
    name = font.getBestCmap().get(ord(character))
    if name is None:
        raise ValueError(f"{path.name} has no character {character!r}; name another font")
    glyphs = font.getGlyphSet()
    pen = SVGPathPen(glyphs)
    glyphs[name].draw(pen)
    return shapely.transform(_read_path(pen.getCommands()), lambda xy: xy * (1, -1))


def _svg_bytes(path: Path) -> bytes:
    if path.stat().st_size > _MAX_SVG_BYTES:
        raise ValueError(f"{path.name} is over the limit of {_MAX_SVG_BYTES:,} bytes; simplify it")
    return path.read_bytes()


@lru_cache(maxsize=4096)
def _read_svg(name: str, content: bytes) -> Geometry:
    import svgelements

    try:
        elements = list(svgelements.SVG.parse(io.BytesIO(content)).elements())
    except SyntaxError as error:
        raise ValueError(f"{name} is not valid SVG ({error})") from None
    area, strokes = shapely.Polygon(), []
    for element in elements:
        if not isinstance(element, svgelements.Shape) or element.values.get("visibility") == "hidden":
            continue
        paths = [points for points, _ in _subpaths(svgelements.Path(element))]
        if _is_painted(element.fill):
            filled = _fill(paths, even_odd=element.values.get("fill-rule") == "evenodd")
            # White is how drawings erase, and how they paint their background.
            area = area.difference(filled) if element.fill.hexrgb == "#ffffff" else area.union(filled)
        if _is_painted(element.stroke) and element.stroke.hexrgb != "#ffffff":
            strokes += [shapely.linestrings(points) for points in paths]
    return shapely.geometrycollections([area, *strokes])


def _is_painted(colour: Any) -> bool:
    return colour is not None and colour.value is not None and colour.alpha > 0


@lru_cache(maxsize=4096)
def _read_path(data: str) -> Geometry:
    import svgelements

    subpaths = _subpaths(svgelements.Path(data))
    area = _fill([points for points, closed in subpaths if closed], even_odd=False)
    lines = [shapely.linestrings(points) for points, closed in subpaths if not closed]
    return shapely.geometrycollections([area, *lines])


def _subpaths(path: Any) -> list[tuple[list[tuple[float, float]], bool]]:
    """Flatten a path into lists of points, each with whether it is closed."""
    import svgelements

    subpaths: list[tuple[list[tuple[float, float]], bool]] = []
    for segment in path.segments():
        if isinstance(segment, svgelements.Move) or not subpaths:
            subpaths.append(([(segment.end.x, segment.end.y)], False))
            continue
        steps = 1 if isinstance(segment, svgelements.Linear) else _CURVE_POINTS
        points = [*(segment.point(k / steps) for k in range(1, steps)), segment.end]
        closed = isinstance(segment, svgelements.Close)
        subpaths[-1] = subpaths[-1][0] + [(p.x, p.y) for p in points], closed
    return [(points, closed) for points, closed in subpaths if len(points) > 1]


def _fill(paths: list[list[tuple[float, float]]], *, even_odd: bool) -> Geometry:
    """Return the area that paths enclose under SVG's fill rule."""
    rings = [np.array([*points, points[0]]) for points in paths if len(points) > 2]
    edges = shapely.union_all([shapely.linestrings(ring) for ring in rings])
    faces = shapely.get_parts(shapely.polygonize([edges]))
    inside = []
    for face in faces:
        point = complex(*face.representative_point().coords[0])
        rays = [ring[:, 0] + 1j * ring[:, 1] - point for ring in rings]
        winding = round(sum(np.angle(ray[1:] / ray[:-1]).sum() for ray in rays) / math.tau)
        if winding % 2 if even_odd else winding:
            inside.append(face)
    return shapely.union_all(inside) if inside else shapely.Polygon()
