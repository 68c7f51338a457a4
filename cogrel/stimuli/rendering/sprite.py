"""A sprite is an object rasterised once. Its exact copies are stamps of the same pixels.

Its anchor is the point that a position refers to: the shape's origin, centroid or middle of its box.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageOps
from shapely import Geometry

from cogrel.specs.colour import RGB
from cogrel.stimuli.rendering.raster import Ink, Matrix, Unusable, filled, rasterise, trace, trim
from cogrel.stimuli.shapes.items import Item
from cogrel.stimuli.shapes.solids import Solid

PIXEL = np.dtype((np.void, 3))
"""An RGB triple as one item, so that a 2-D mask can copy whole pixels."""


@dataclass(frozen=True, kw_only=True)
class Canvas:
    """The size, in pixels, and the appearance of the image that objects are drawn on."""

    width: int
    height: int
    zoom: float
    """The number of pixels in one canvas unit."""
    antialias: bool
    background: RGB
    is_floor: bool = False
    """Whether this is a floor plan: the view from above on which solids are placed for a camera."""

    @cached_property
    def blank(self) -> NDArray[np.uint8]:
        return np.full((self.height, self.width, 3), self.background, np.uint8)


class Piece(NamedTuple):
    """A quadrant of a scrambled object: its side of the anchor, as -1 or 1, and how far it has moved."""

    side_x: int
    side_y: int
    dx: int
    dy: int


class Sprite:
    """The pixels of one object, with the geometry and the parameters that they came from."""

    item: Item
    """What it is, whatever its pose and size. Its family sets this."""
    attributes: Mapping[str, Any] = {}
    """What its task drew for it."""
    is_absent = False

    def __init__(
        self, shape: Geometry | Image.Image, values: dict[str, Any], scale: float, anchor: str, canvas: Canvas
    ) -> None:
        self.values = values
        self.canvas = canvas
        self.pieces: tuple[Piece, ...] = ()
        self.form: Sprite | None = None
        """The sprite that this is an inexact copy of, under `up_to` or a task's scaling or rotation."""
        self.reflected = False
        self.padding = 0
        """The distance, in pixels, that it keeps from the edges of its region."""
        self.picture: NDArray[np.uint8] | None = None
        self.solid: Solid | None = None
        """On a floor plan, the solid that this sprite stands for."""
        self._halos: dict[int, NDArray[np.bool_]] = {}
        ink = self._take_picture(shape) if isinstance(shape, Image.Image) else self._draw(shape, scale)
        x, y = self._anchor(ink, anchor)
        self.origin = (-x, -y)
        """The shape's own origin, relative to the anchor."""
        self._set_ink(Ink(ink.coverage, ink.left - x, ink.top - y))

    @property
    def original(self) -> "Sprite":
        """The sprite that this is a copy of, or else itself."""
        return self.form or self

    def _draw(self, shape: Geometry, scale: float) -> Ink:
        values, canvas = self.values, self.canvas
        if values["colour"] == canvas.background and not canvas.is_floor:
            raise Unusable("has the colour of the background")
        angle, flip = math.radians(values["rotation"]), -1 if values["mirror"] else 1
        cos, sin = scale * math.cos(angle), scale * math.sin(angle)
        self.shape = shape
        self.matrix: Matrix = (flip * cos, sin, -flip * sin, cos)
        self.line_width = values["line_width"] * canvas.zoom
        # A fill with no outline keeps its true edges; snapping would only distort it.
        snap = not canvas.antialias and self.line_width > 0
        return rasterise(
            trace(shape, self.matrix, snap=snap),
            line_width=self.line_width,
            fill=values["fill"],
            antialias=canvas.antialias,
            limit=max(canvas.width, canvas.height),
        )

    def _take_picture(self, image: Image.Image) -> Ink:
        image = image.convert("RGBA")
        if self.values["mirror"]:
            image = ImageOps.mirror(image)
        pixels = np.asarray(image.rotate(self.values["rotation"], Image.Resampling.BICUBIC, expand=True))
        visible = (_blend(pixels[..., :3], pixels[..., 3], self.canvas) != self.canvas.background).any(axis=2)
        coverage, left, top = trim(Ink(visible, 0, 0))
        self.picture = pixels[top : top + coverage.shape[0], left : left + coverage.shape[1]]
        return Ink(self.picture[..., 3], left - pixels.shape[1] // 2, top - pixels.shape[0] // 2)

    def _anchor(self, ink: Ink, anchor: str) -> tuple[int, int]:
        height, width = ink.coverage.shape
        if anchor == "origin":
            return 0, 0
        if anchor == "box":
            return ink.left + width // 2, ink.top + height // 2
        if self.picture is not None:
            y, x = np.argwhere(ink.coverage).mean(axis=0)
            return ink.left + round(x), ink.top + round(y)
        area = shapely.polygons(self.shape) if isinstance(self.shape, shapely.LinearRing) else self.shape
        ((u, v),) = shapely.get_coordinates(shapely.centroid(area)).tolist()
        a, b, c, d = self.matrix
        # An outline that crosses itself can have its centroid anywhere.
        return (
            min(max(round(a * u + b * v), ink.left), ink.left + width - 1),
            min(max(round(c * u + d * v), ink.top), ink.top + height - 1),
        )

    def _set_ink(self, ink: Ink) -> None:
        self.coverage, self.left, self.top = ink
        self.height, self.width = ink.coverage.shape
        colour = self.values["colour"]
        self.mask: NDArray[np.bool_]
        self.key: Hashable
        """Equal for two sprites exactly when they look the same."""
        if ink.coverage.dtype == np.bool_:
            self.mask, self.pixels = ink.coverage, np.frombuffer(bytes(colour), PIXEL)
            self.key = (self.width, colour, self.mask.tobytes())
            if self.canvas.is_floor:
                # Turning a sphere's plan changes its pixels, and nothing that a camera sees.
                self.key = self.solid = Solid.of_plan(self.geometry, self.values, self.canvas.zoom)
            return
        rgb = _blend(colour if self.picture is None else self.picture[..., :3], ink.coverage, self.canvas)
        self.mask, self.pixels = (rgb != self.canvas.background).any(axis=2), rgb.view(PIXEL)[..., 0]
        seen = trim(Ink(self.mask, 0, 0))
        height, width = seen.coverage.shape
        self.key = (width, rgb[seen.top : seen.top + height, seen.left : seen.left + width].tobytes())

    def scramble(self, spread: float, least: int, rng: Generator) -> None:
        """Cut the ink into quadrants, and move each outward by `least` pixels and up to `spread` radii."""
        if self.picture is not None or self.solid:
            raise Unusable(f"is a {'solid' if self.solid else 'picture'}, which cannot be cut into quadrants")
        radius = max(-self.left, -self.top, self.left + self.width - 1, self.top + self.height - 1)
        reach = max(4, int(spread * (radius + 1)))
        moves = rng.random((2, reach)).argsort()[:, :4] if spread else np.zeros((2, 4), int)
        (across, down), reach = (moves + least).tolist(), reach + least
        sides = ((-1, -1), (1, -1), (-1, 1), (1, 1))
        self.pieces = tuple(
            Piece(x, y, x * u, y * v) for (x, y), u, v in zip(sides, across, down, strict=True)
        )
        moved = np.zeros((self.height + 2 * reach, self.width + 2 * reach), self.coverage.dtype)
        cut_x, cut_y = min(max(-self.left, 0), self.width), min(max(-self.top, 0), self.height)
        for side_x, side_y, dx, dy in self.pieces:
            x0, x1 = (0, cut_x) if side_x < 0 else (cut_x, self.width)
            y0, y1 = (0, cut_y) if side_y < 0 else (cut_y, self.height)
            x, y = reach + dx, reach + dy
            moved[y + y0 : y + y1, x + x0 : x + x1] = self.coverage[y0:y1, x0:x1]
        self._set_ink(trim(Ink(moved, self.left - reach, self.top - reach)))

    def take_flipped_ink(self, model: "Sprite", *, upside_down: bool) -> None:
        """Take the flipped pixels of `model`, since rasterising a mirrored line may give other ones."""
        if upside_down:
            self._set_ink(Ink(model.coverage[::-1], model.left, 1 - model.top - model.height))
        else:
            self._set_ink(Ink(model.coverage[:, ::-1], 1 - model.left - model.width, model.top))

    def stamp(self, image: NDArray[Any], x: int, y: int) -> None:
        """Copy the ink to an array of `PIXEL`, with the anchor at (x, y)."""
        left, top = x + self.left, y + self.top
        np.copyto(image[top : top + self.height, left : left + self.width], self.pixels, where=self.mask)

    def halo(self, gap: int) -> NDArray[np.bool_]:
        """Return the mask grown by `gap` pixels on every side."""
        if gap not in self._halos:
            wide = np.zeros((self.height, self.width + 2 * gap), np.bool_)
            halo = np.zeros((self.height + 2 * gap, self.width + 2 * gap), np.bool_)
            for shift in range(2 * gap + 1):
                wide[:, shift : shift + self.width] |= self.mask
            for shift in range(2 * gap + 1):
                halo[shift : shift + self.height] |= wide
            self._halos[gap] = halo
        return self._halos[gap]

    @cached_property
    def area(self) -> NDArray[np.bool_]:
        """The mask with its holes filled."""
        return filled(self.mask)

    @cached_property
    def hull(self) -> Geometry:
        """The convex hull of the ink, in pixels from the anchor."""
        points = np.argwhere(self.mask)[:, ::-1] + (self.left, self.top)
        return shapely.linestrings(np.vstack([points, points[:1]])).convex_hull

    @cached_property
    def radius(self) -> float:
        """That of the smallest circle around its geometry, in pixels."""
        return shapely.minimum_bounding_radius(self.geometry)

    @cached_property
    def geometry(self) -> Geometry:
        """The geometry in pixels from the anchor. A picture's is its convex hull."""
        if self.picture is not None:
            return self.hull
        matrix = np.reshape(self.matrix, (2, 2)).T
        whole = shapely.transform(self.shape, lambda xy: xy @ matrix + self.origin)
        if not self.pieces:
            return whole
        far = self.width + self.height + abs(self.left) + abs(self.top)
        pieces = []
        for side_x, side_y, dx, dy in self.pieces:
            (left, right), (top, bottom) = sorted((-0.5, side_x * far)), sorted((-0.5, side_y * far))
            piece = shapely.clip_by_rect(whole, left, top, right, bottom)
            pieces.append(shapely.set_coordinates(piece, shapely.get_coordinates(piece) + np.array([dx, dy])))
        return shapely.geometrycollections(pieces)


class AbsentSprite(Sprite):
    """Holds the place of a member that a group lacks in one trial. It has no ink."""

    is_absent = True

    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.values = canvas, {}
        self.form, self.key = None, object()
        self.left = self.top = self.width = self.height = 0
        self.mask, self.pixels = np.zeros((0, 0), np.bool_), np.zeros(1, PIXEL)


def _blend(colour: Any, coverage: NDArray[np.uint8], canvas: Canvas) -> NDArray[np.uint8]:
    alpha = coverage[..., None].astype(np.int32)
    return ((alpha * colour + (255 - alpha) * canvas.background + 127) // 255).astype(np.uint8, order="C")
