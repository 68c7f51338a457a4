"""One problem: its images, its label and its objects."""

from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from shapely import Geometry, affinity

from cogrel._errors import CogrelError
from cogrel._presentation import Presentation
from cogrel.stimuli.sprite import PIXEL, Canvas, Sprite

_PRESENTATIONS = get_args(Presentation)


@dataclass(slots=True)
class SceneObject:
    """An object in its place. Lengths are in canvas units, with x running right and y running down.

    Attributes
    ----------
    name
        Its name in the task, such as `sample` or `top.2`.
    identity
        A number that it shares with the objects that were built as its copies.
    """

    name: str
    identity: int
    _sprite: Sprite = field(repr=False)
    _x: int
    _y: int

    @property
    def position(self) -> tuple[float, float]:
        """The (x, y) of its anchor."""
        zoom = self._sprite.canvas.zoom
        return self._x / zoom, self._y / zoom

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The (left, top, right, bottom) edges of its ink."""
        sprite, zoom = self._sprite, self._sprite.canvas.zoom
        left, top = self._x + sprite.left, self._y + sprite.top
        return left / zoom, top / zoom, (left + sprite.width) / zoom, (top + sprite.height) / zoom

    @property
    def geometry(self) -> Geometry:
        """Its Shapely geometry on the canvas."""
        unit = 1 / self._sprite.canvas.zoom
        shift = (self._x + 0.5) * unit, (self._y + 0.5) * unit
        return affinity.affine_transform(self._sprite.geometry, [unit, 0, 0, unit, *shift])

    @property
    def parameters(self) -> dict[str, Any]:
        """The values that its family drew for its shape and style."""
        return dict(self._sprite.values)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Which pixels of the image are its ink."""
        sprite = self._sprite
        mask = np.zeros((sprite.canvas.height, sprite.canvas.width), np.bool_)
        left, top = self._x + sprite.left, self._y + sprite.top
        mask[top : top + sprite.height, left : left + sprite.width] = sprite.mask
        return mask


@dataclass(frozen=True, slots=True)
class Trial:
    """One problem.

    Attributes
    ----------
    id
        Names this trial among those of every spec, stimulus seed and split.
    index
        Its place in its split, from 0.
    label
        The number of the correct answer.
    answer
        The name of the correct answer.
    objects
        Its objects, in the task's order.
    """

    id: str
    index: int
    label: int
    answer: str
    objects: tuple[SceneObject, ...]
    _canvas: Canvas = field(repr=False)

    def images(self, presentation: Presentation = "scene") -> NDArray[np.uint8]:
        """Return RGB images as (image, y, x, channel).

        A "scene" is one image. "objects" puts each object on a canvas of its own, where it lies in the
        scene, and "centred-objects" puts it in the middle.
        """
        canvas = self._canvas
        if presentation not in _PRESENTATIONS:
            raise CogrelError(
                f"There is no presentation '{presentation}'. Use scene, objects or centred-objects."
            )
        images = np.empty(
            (1 if presentation == "scene" else len(self.objects), *canvas.blank.shape), np.uint8
        )
        images[:] = canvas.blank
        pixels = images.view(PIXEL)[..., 0]
        for index, item in enumerate(self.objects):
            sprite, x, y = item._sprite, item._x, item._y
            if presentation == "centred-objects":
                x = (canvas.width - sprite.width) // 2 - sprite.left
                y = (canvas.height - sprite.height) // 2 - sprite.top
            sprite.stamp(pixels[0 if presentation == "scene" else index], x, y)
        return images

    def masks(self) -> NDArray[np.bool_]:
        """Return each object's ink in the scene, as (object, y, x)."""
        return np.stack([item.mask for item in self.objects])
