"""Shapes read from SVG files, SVG path data and fonts."""

import hashlib
import importlib.util
import io
import math
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import shapely
from pydantic import Field
from shapely import Geometry

from cogrel._support.errors import CogrelError
from cogrel.stimuli.registry import Suffixes, register_shape
from cogrel.stimuli.shapes.geometric import Length
from cogrel.stimuli.shapes.image_files import AS_SHOWN, version_of
from cogrel.stimuli.shapes.silhouettes import Silhouette

SVG_SUFFIXES = (".svg",)
_CURVE_POINTS = 16
_MAX_SVG_BYTES = 2_000_000


@register_shape("svg", style={"fill": True})
def svg(
    *,
    source: Annotated[Path, Suffixes(SVG_SUFFIXES)] | None = None,
    path: str | None = None,
    size: Length = 36,
) -> Geometry:
    """The silhouette of an SVG drawing, which is filled by default.

    Clip paths, masks, opacity and the edges of the page all apply. A stroke under about 6% of the drawing's
    size becomes a line of the family's `line_width`, and a thicker one becomes a filled area.

    Parameters
    ----------
    source
        An SVG file, or a folder from which one is picked for each object.
    path
        In place of `source`: SVG path data, such as `"M 0 0 L 10 0 L 5 8 Z"`.
    size
        The length of its longer side.
    """
    if (source is None) == (path is None):
        raise ValueError("give either `source` or `path`")
    return _fit(svg_file(source).geometry if source else _read_path(str(path)), size)


@register_shape("glyph", style={"fill": True, "line_width": 0})
def glyph(
    *,
    character: Annotated[str, Field(min_length=1, max_length=1)],
    font: Annotated[Path, Suffixes((".ttf", ".otf"))] | None = None,
    size: Length = 30,
    stretch: bool = False,
) -> Geometry:
    """A letter or other character of a font.

    By default it is filled, with a `line_width` of 0.

    Parameters
    ----------
    character
        The character. `{choice: ABC}` picks one for each object.
    font
        A TrueType or OpenType file, or a folder of them. The default is DejaVu Sans.
    size
        The length of its longer side.
    stretch
        Whether the shorter side is stretched to the same length.
    """
    font = font or _dejavu_sans()
    return _fit(_read_glyph(font, font.stat().st_mtime_ns, character), size, stretch)


def _fit(geometry: Geometry, size: float, stretch: bool = False) -> Geometry:
    left, top, right, bottom = geometry.bounds
    longer = max(right - left, bottom - top)
    if not (math.isfinite(longer) and longer > 0):
        raise ValueError("it has no visible outline")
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


class SvgFile(NamedTuple):
    """What is learned of an SVG file by reading it once."""

    digest: str
    geometry: Geometry


def svg_file(path: Path) -> SvgFile:
    """Return a file's silhouette. It is read again only if it has changed."""
    try:
        return _svg_file(path, version_of(path))
    except SyntaxError as error:
        raise CogrelError(f"{path}: is not valid SVG ({error}). Export it again, or remove it.") from None
    except (OSError, ValueError) as error:
        raise CogrelError(f"{path}: cannot be read as a silhouette: {error}. Edit or remove it.") from None


@lru_cache(maxsize=32_768)
def _svg_file(path: Path, version: Hashable) -> SvgFile:
    """Keep the file's own curves if they are what a browser shows, and otherwise trace what it shows."""
    import svgelements

    if path.stat().st_size > _MAX_SVG_BYTES:
        raise ValueError(f"it is over the limit of {_MAX_SVG_BYTES:,} bytes")
    content = path.read_bytes()
    document = svgelements.SVG.parse(io.BytesIO(content))
    if not isinstance(document, svgelements.SVG):
        raise SyntaxError("it has no <svg> element")
    curves, digest = _curves(document), hashlib.sha256(content).hexdigest()
    silhouette = Silhouette(content, (document.width, document.height), curves)
    if silhouette.agrees_with(curves):
        return SvgFile(digest, curves)
    if silhouette.outline.is_empty:
        raise ValueError("it shows nothing on a white page")
    return SvgFile(digest + AS_SHOWN, silhouette.outline)


def _curves(document: Any) -> Geometry:
    """Return a drawing's filled area, and then its strokes as lines."""
    import svgelements

    area, strokes = shapely.Polygon(), []
    for element in document.elements():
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
