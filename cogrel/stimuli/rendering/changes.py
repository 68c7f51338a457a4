"""Redrawing an object with a change, which is how inexact copies and graded foils are both made."""

import math
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageOps
from shapely import Geometry

from cogrel.specs.colour import RGB
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.rendering.textures import Texture, textured

_WAVES = 6


@dataclass(frozen=True, kw_only=True)
class Change:
    """A transformation of an object about its anchor, and of its style. Lengths are in canvas units."""

    shift: tuple[float, float] = (0, 0)
    scale: float = 1
    stretch: tuple[float, float] = (1, 1)
    rotation: float = 0
    mirror: bool = False
    noise: float = 0
    """The furthest that any point of the contour moves, under a smooth random warp."""
    colour: RGB | None = None
    line_width: float | None = None
    texture: Texture | None = None

    def matrix(self) -> NDArray[np.float64]:
        cos, sin = math.cos(math.radians(self.rotation)), math.sin(math.radians(self.rotation))
        factors = self.scale * np.array(self.stretch) * (-1 if self.mirror else 1, 1)
        return np.array([[cos, sin], [-sin, cos]]) * factors


def changed(sprite: Sprite, change: Change, rng: Generator | None = None, anchor: str = "origin") -> Sprite:
    """Return a new sprite. With the anchor "origin", it keeps the old one's place in a scene.

    Noise needs `rng`.
    """
    zoom, values = sprite.canvas.zoom, dict(sprite.values)
    values |= {key: value for key in ("colour", "line_width") if (value := getattr(change, key)) is not None}
    shift = zoom * np.array(change.shift)
    shape: Geometry | Image.Image
    if sprite.picture is None:
        geometry = sprite.geometry
        if change.noise:
            assert rng is not None
            geometry = _warped(geometry, change.noise * zoom, rng)
        matrix = change.matrix()
        shape = shapely.transform(geometry, lambda xy: xy @ matrix.T + shift)
        if change.texture:
            shape = textured(shape, change.texture, zoom)
            values |= {"fill": change.texture == "solid", "line_width": values["line_width"] or 1}
    elif change.noise or change.colour or change.texture or change.line_width is not None:
        raise Unusable("is a picture, which has no contour, colour or line width to change")
    else:
        shape = _changed_picture(sprite, change, shift)
    result = Sprite(shape, values | {"rotation": 0, "mirror": False}, 1, anchor, sprite.canvas)
    result.values, result.padding, result.item = values, sprite.padding, sprite.item
    result.attributes = sprite.attributes
    return result


def mirror_image(sprite: Sprite, normal: float) -> Sprite:
    """Reflect a sprite in a line through its anchor. `normal` is in degrees, clockwise from the right."""
    result = changed(sprite, Change(mirror=True, rotation=-2 * normal))
    if normal % 90 == 0 and sprite.picture is None:
        result.take_flipped_ink(sprite, upside_down=normal % 180 != 0)
    result.form, result.reflected = sprite.original, not sprite.reflected
    return result


def _warped(geometry: Geometry, distance: float, rng: Generator) -> Geometry:
    """Move points by a sum of plane waves, so that lines which meet still do."""
    left, top, right, bottom = geometry.bounds
    size = max(right - left, bottom - top, 1)
    heading, phase, push, length = rng.random((4, _WAVES))
    wave = np.exp(2j * np.pi * heading) * 2 * np.pi / (size * (0.5 + 0.5 * length))

    def warp(xy: NDArray[np.float64]) -> NDArray[np.float64]:
        moves = np.sin(xy @ np.stack([wave.real, wave.imag]) + 2 * np.pi * phase) @ np.exp(2j * np.pi * push)
        moves -= moves.mean()
        moves *= distance / max(np.abs(moves).max(), 1e-9)
        return xy + np.column_stack([moves.real, moves.imag])

    return shapely.transform(shapely.segmentize(geometry, size / 16), warp)


def _changed_picture(sprite: Sprite, change: Change, shift: NDArray[np.float64]) -> Image.Image:
    """Resample a picture onto a square whose middle pixel is the anchor."""
    assert sprite.picture is not None
    matrix = change.matrix()
    reach = math.hypot(abs(sprite.left) + sprite.width, abs(sprite.top) + sprite.height)
    half = math.ceil(reach * np.abs(matrix).sum(axis=1).max() + np.abs(shift).max()) + 2
    if half > 4 * max(sprite.canvas.width, sprite.canvas.height):
        raise Unusable("is larger than the canvas")
    inverse = np.linalg.inv(matrix)
    # A transparent border lets the edges blend, as those of a drawn shape do.
    source = ImageOps.expand(Image.fromarray(sprite.picture), 2)
    offset = np.array([2.5 - sprite.left, 2.5 - sprite.top]) - inverse @ (half + 0.5 + shift)
    coefficients = np.column_stack([inverse, offset]).ravel().tolist()
    size = (2 * half + 1, 2 * half + 1)
    return source.transform(size, Image.Transform.AFFINE, coefficients, Image.Resampling.BICUBIC)
