"""A trial: its images, its label and its objects."""

import base64
import html
import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from shapely import Geometry, affinity

from cogrel._presentation import Presentation
from cogrel._support.errors import CogrelError, suggest
from cogrel.stimuli.rendering.sprite import PIXEL, Canvas, Sprite


@dataclass(slots=True)
class SceneObject:
    """An object in its place. Lengths are in canvas units, with x running right and y running down.

    In a task with a camera, they are in pixels of the image, and describe what can be seen of the solid,
    without its shadow. Its place on the canvas is then `parameters["floor_position"]`.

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
        """The (x, y) of its anchor, which is the point of the object that the task positions."""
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
    def attributes(self) -> dict[str, Any]:
        """The values that its task gave it and its group, such as `colour`, `size` and `count`."""
        return dict(self._sprite.attributes)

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
    """One trial of a task: its images, its correct answer and its objects.

    Attributes
    ----------
    id
        A name that no trial of another task, family, stimulus seed or split has.
    index
        Its place in its split, from 0.
    label
        The number of the correct answer.
    answer
        The name of the correct answer.
    objects
        Its objects, in the task's order. With an image for each choice: the given objects as they lie in
        the first image, and then each choice's as it lies in its own.
    case
        The name of the alternative that it shows, if its task names them.
    """

    id: str
    index: int
    label: int
    answer: str
    objects: tuple[SceneObject, ...]
    case: str
    _canvas: Canvas = field(repr=False)
    _choices: tuple[tuple[SceneObject, ...], ...] = field(default=(), repr=False)
    _places: tuple[tuple[SceneObject, ...], ...] = field(default=(), repr=False)
    """Where counts vary: each scene with stand-ins for the members that it lacks."""
    _slots: tuple[SceneObject, ...] = field(default=(), repr=False)
    """The same for `objects`."""

    @property
    def scenes(self) -> tuple[tuple[SceneObject, ...], ...]:
        """The objects of each image: one scene, or one for each choice."""
        return self._choices or (self.objects,)

    def images(self, presentation: Presentation = "scene") -> NDArray[np.uint8]:
        """Return RGB images as (image, y, x, channel).

        Parameters
        ----------
        presentation
            "scene" gives one image, or one for each choice. "aligned-choices" gives every choice the
            positions of the first. "objects" puts each object on a canvas of its own, where it lies in the
            scene, and "centred-objects" puts it in the middle. If a group has fewer members in this trial
            than in others, each missing member has a blank canvas.
        """
        return self._draw(presentation)

    def _draw(self, presentation: Presentation, into: NDArray[np.uint8] | None = None) -> NDArray[np.uint8]:
        views, canvas = self._views(presentation), self._canvas
        images = np.empty((len(views), *canvas.blank.shape), np.uint8) if into is None else into
        images[:] = canvas.blank
        for pixels, view in zip(images.view(PIXEL)[..., 0], views, strict=True):
            for item in view:
                item._sprite.stamp(pixels, item._x, item._y)
        return images

    def masks(self, image: int = 0) -> NDArray[np.bool_]:
        """Return which pixels belong to each object of one image, as (object, y, x).

        Parameters
        ----------
        image
            Which image, from 0, if the trial has one for each choice.
        """
        return np.stack([item.mask for item in self.scenes[image]])

    def _repr_html_(self) -> str:
        """How a notebook shows it."""
        tags = []
        for image in self.images():
            Image.fromarray(image).save(file := io.BytesIO(), "png")
            source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
            tags.append(f'<img src="{source}" alt="A scene" style="border: 1px solid #888; margin: 2px">')
        caption = html.escape(f"{self.id}: {self.answer}" + (f" ({self.case})" if self.case else ""))
        return f'<figure style="margin: 0">{"".join(tags)}<figcaption>{caption}</figcaption></figure>'

    def _without_absent(self) -> "Trial":
        """Return the trial with the stand-ins of absent objects put aside."""
        objects, *choices = (
            tuple(item for item in scene if not item._sprite.is_absent)
            for scene in (self.objects, *self._choices)
        )
        return replace(
            self, objects=objects, _choices=tuple(choices), _places=self.scenes, _slots=self.objects
        )

    def _image(self, index: int, presentation: Presentation = "scene") -> NDArray[np.uint8]:
        return self.images(presentation)[index]

    def _views(self, presentation: Presentation) -> Sequence[Sequence[SceneObject]]:
        if presentation == "scene":
            return self.scenes
        if presentation == "objects":
            return [[item] for item in self._slots or self.objects]
        if presentation == "centred-objects":
            return [[_centred(item)] for item in self._slots or self.objects]
        if presentation == "aligned-choices":
            scenes = self._places or self.scenes
            return [list(map(_aligned, scene, scenes[0])) for scene in scenes]
        hint = suggest(presentation, get_args(Presentation))
        raise CogrelError(f"There is no presentation '{presentation}'. {hint}")


def _centred(item: SceneObject) -> SceneObject:
    sprite, canvas = item._sprite, item._sprite.canvas
    x, y = (canvas.width - sprite.width) // 2, (canvas.height - sprite.height) // 2
    return replace(item, _x=x - sprite.left, _y=y - sprite.top)


def _aligned(item: SceneObject, model: SceneObject) -> SceneObject:
    """Move an object to another object's anchor, or as near to it as the canvas allows."""
    sprite, canvas = item._sprite, item._sprite.canvas
    if model._sprite.is_absent:
        return item
    x = min(max(model._x, -sprite.left), canvas.width - sprite.width - sprite.left)
    y = min(max(model._y, -sprite.top), canvas.height - sprite.height - sprite.top)
    return replace(item, _x=x, _y=y)
