"""The silhouette of an SVG file, as a browser shows it on white."""

import io
from xml.etree import ElementTree

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image
from shapely import Geometry

_SVG = "{http://www.w3.org/2000/svg}"
_SIDE = 400
# In levels of 255: how far from white a ground may be, and how much darker than it ink and a hairline are.
_OFF_WHITE, _INK, _HAIRLINE = 48, 12, 2
# As shares of a drawing's longer side: the error of flattening its curves, and half a thin stroke's width.
_SLACK, _THIN = 0.016, 0.016

_Box = tuple[float, float, float, float]


class Silhouette:
    """The ink of a drawing, rendered by resvg. Its coordinates are those of a page of the given size."""

    def __init__(self, content: bytes, page: tuple[float, float], curves: Geometry) -> None:
        """A drawing that states no size is shown around its `curves`."""
        self._root = root = ElementTree.fromstring(content)
        for element in root.iter():
            _prepare(element)
        if min(page) <= 0:
            raise ValueError("its page has no width or height")
        box: _Box = (0, 0, *page)
        root.attrib |= {"x": "0", "y": "0"}
        if "viewBox" in root.attrib or {"width", "height"} <= root.attrib.keys():
            root.attrib |= {"width": str(page[0]), "height": str(page[1])}
        else:
            root.set("overflow", "visible")
            if curves.length:
                box = curves.envelope.buffer(curves.envelope.length / 8).bounds
        pixels = self._render(box)
        ground = np.median(np.concatenate([pixels[1], pixels[-2], pixels[:, 1], pixels[:, -2]]), axis=0)
        if ground.min() < 255 - _OFF_WHITE or not _contrast(pixels[1:-1, 1:-1], ground).any():
            ground = np.full(3, 255.0)
        self._contrast = _contrast(pixels, ground)
        self.outline = self._traced(_INK)
        if self.outline.length and _longer_side(self.outline) < self._pixel * _SIDE / 2:
            # A drawing that fills little of its page is rendered again, larger.
            self._contrast = _contrast(self._render(self.outline.buffer(3 * self._pixel).bounds), ground)
            self.outline = self._traced(_INK)

    def _render(self, box: _Box) -> NDArray[np.uint8]:
        import resvg_py

        left, top, right, bottom = box
        self._corner, self._pixel = np.array([left, top]), max(right - left, bottom - top) / _SIDE
        width, height = (max(4, round(side / self._pixel)) for side in (right - left, bottom - top))
        view = f"{left} {top} {width * self._pixel} {height * self._pixel}"
        frame = ElementTree.Element(f"{_SVG}svg", width=str(width), height=str(height), viewBox=view)
        frame.append(self._root)
        text = ElementTree.tostring(frame, "unicode")
        png = resvg_py.svg_to_bytes(text, background="white", dpi=96, skip_system_fonts=True)
        return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))

    def _traced(self, least: float) -> Geometry:
        """Return the area whose contrast is over `least`, or over half the highest if all is faint."""
        import contourpy

        contours = contourpy.contour_generator(z=np.pad(self._contrast, 1), fill_type="OuterOffset")
        level = max(0.5, min(least, self._contrast.max() / 2))
        parts = []
        for points, offsets in zip(*contours.filled(level, 256), strict=True):
            shell, *holes = np.split((points - 0.5) * self._pixel + self._corner, offsets[1:-1])
            parts.append(shapely.Polygon(shell, holes))
        return shapely.simplify(shapely.MultiPolygon(parts), self._pixel / 2)

    def agrees_with(self, curves: Geometry) -> bool:
        """Tell whether the ink is a filled area and thin strokes, as `curves` lists them."""
        if not (curves.length and self.outline.length):
            return False
        area, *lines = shapely.get_parts(curves)
        size, strokes = _longer_side(curves), shapely.multilinestrings(lines) if lines else shapely.Polygon()
        slack = _SLACK * size
        wide = strokes.buffer(_THIN * size + slack, cap_style="square", join_style="mitre")
        return bool(
            area.buffer(slack, quad_segs=2).union(wide).covers(self.outline)
            and (area.is_empty or self.outline.buffer(slack, quad_segs=2).covers(area))
            and (not lines or self._traced(_HAIRLINE).buffer(slack, quad_segs=2).covers(strokes))
        )


def _prepare(element: ElementTree.Element) -> None:
    """Refuse what would look different on another machine, and supply a missing namespace."""
    if not element.tag.startswith("{"):
        element.tag = _SVG + element.tag
    if element.tag in (f"{_SVG}text", f"{_SVG}flowRoot") and "".join(element.itertext()).strip():
        raise ValueError("it has text, which must be converted to paths")
    links = [value for key, value in element.attrib.items() if key.endswith("href")]
    if element.tag != f"{_SVG}a" and any(not link.startswith(("#", "data:")) for link in links):
        raise ValueError("it links to another file, which must be embedded")


def _contrast(pixels: NDArray[np.uint8], ground: NDArray[np.float64]) -> NDArray[np.int16]:
    """Return how much darker than the ground each pixel is, in its darkest channel."""
    return np.maximum.reduce([np.int16(ground[k]) - pixels[..., k].astype(np.int16) for k in range(3)]).clip(
        0
    )


def _longer_side(geometry: Geometry) -> float:
    left, top, right, bottom = geometry.bounds
    return max(right - left, bottom - top)
