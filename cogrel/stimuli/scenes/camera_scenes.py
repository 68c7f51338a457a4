"""Trials of a task with a camera: built on a floor plan, and rendered when their images are asked for."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from shapely import Geometry

from cogrel._presentation import Presentation
from cogrel.specs.library import Document
from cogrel.specs.task import Camera, TaskSpec
from cogrel.stimuli.families.parameters import samplers
from cogrel.stimuli.registry import Argument
from cogrel.stimuli.rendering.camera import (
    AWAY,
    UNIT,
    Body,
    are_in_plain_view,
    in_pixels,
    pixels_within,
    project,
    visible_parts,
)
from cogrel.stimuli.rendering.path_tracing import LAMPS, RENDERER_VERSION, SECONDS_A_SAMPLE, Exposure, render
from cogrel.stimuli.rendering.sprite import Canvas
from cogrel.stimuli.scenes.layout import Layout
from cogrel.stimuli.scenes.placement import Obstacle
from cogrel.stimuli.trial import SceneObject, Trial

_LEAST_IN_VIEW = 0.5
_MOST_OVERLAP = 0.05


class Rig:
    """A task's compiled `camera` settings, from which each trial's `Shot` is drawn."""

    def __init__(self, task: Document[TaskSpec], spec: Camera, layout: Layout) -> None:
        self._spec, self._layout = spec, layout
        arguments = {"turn": Argument(float)}
        self._turn = samplers({"turn": spec.turn}, arguments, task.data, ("camera",), "camera")["turn"]
        self.content = [RENDERER_VERSION, self._turn.content, float(spec.lamp_jitter), spec.samples]
        self.seconds_an_image = SECONDS_A_SAMPLE * spec.samples * layout.canvas.width * layout.canvas.height

    def shot(self, rng: Generator) -> "Shot":
        turn, exposures = self._turn.draw(rng), []
        for _ in range(self._layout.n_images("scene")):
            moves = (2 * rng.random((len(LAMPS), 3)) - 1) * self._spec.lamp_jitter / UNIT
            exposures.append(Exposure(tuple(map(tuple, moves.tolist())), int(rng.random() * 2**31)))
        return Shot(turn, tuple(exposures), self._spec.samples, self._layout)


@dataclass(frozen=True)
class Shot:
    """The camera settings of one trial: the rotation of the floor, the lighting and the number of samples."""

    turn: float
    exposures: tuple[Exposure, ...]
    """One for each scene."""
    samples: int
    layout: Layout

    def body(self, item: SceneObject) -> Body:
        """Return an object in 3D. The floor plan's middle is the origin, and its top is furthest away."""
        floor, solid = self.layout.floor, item._sprite.solid
        assert solid is not None
        left, top, right, bottom = item._sprite.geometry.bounds
        x, y = item._x + (left + right - floor.width) / 2, item._y + (top + bottom - floor.height) / 2
        spot = complex(-y, -x) * cmath.rect(1 / (floor.zoom * UNIT), math.radians(AWAY + self.turn))
        return Body(solid, spot.real, spot.imag)

    def objection(self, scene: Sequence[SceneObject]) -> Obstacle | None:
        """Return an obstacle if a solid is mostly hidden or passes through another."""
        bodies, places = list(map(self.body, scene)), {place.name: place for place in self.layout.places}
        parts = [] if are_in_plain_view(bodies) else visible_parts(bodies)
        for item, body, part in zip(scene, bodies, parts, strict=False):
            if part.area < _LEAST_IN_VIEW * body.silhouette.area:
                cause = f"over half of '{item.name}' is hidden from the camera or out of its view"
                fix = "Move it clear of the others, or toward the middle of the canvas."
                return Obstacle(places[item.name].location, cause, fix)
        for (first, a), (second, b) in combinations(zip(scene, bodies, strict=True), 2):
            if (
                a.is_near(b)
                and (a.footprint & b.footprint).area > _MOST_OVERLAP * min(a.radius, b.radius) ** 2
            ):
                cause = f"'{second.name}' passes through '{first.name}'"
                return Obstacle(places[second.name].location, cause, "Solids must stand apart.")
        return None

    def seen(self, scene: Sequence[SceneObject]) -> tuple[SceneObject, ...]:
        view = _View(tuple(map(self.body, scene)), self.layout.canvas)
        return tuple(
            SeenObject(item.name, item.identity, item._sprite, item._x, item._y, view, k)
            for k, item in enumerate(scene)
        )


@dataclass(frozen=True)
class _View:
    bodies: tuple[Body, ...]
    canvas: Canvas

    @cached_property
    def parts(self) -> list[Geometry]:
        # A body caches its vertices when measured. Measuring copies keeps a list of trials small.
        bodies = [Body(body.solid, body.x, body.y) for body in self.bodies]
        return [
            shapely.transform(part, partial(in_pixels, canvas=self.canvas)) for part in visible_parts(bodies)
        ]


@dataclass(slots=True)
class SeenObject(SceneObject):
    """A solid as the camera sees it. Lengths are in pixels of the image."""

    _view: _View = field(repr=False)
    _index: int = field(repr=False)

    @property
    def position(self) -> tuple[float, float]:
        x, y = in_pixels(project(self._view.bodies[self._index].centre), self._view.canvas).round(2).tolist()
        return x, y

    @property
    def box(self) -> tuple[float, float, float, float]:
        left, top, right, bottom = (round(edge, 2) for edge in self.geometry.bounds)
        return left, top, right, bottom

    @property
    def geometry(self) -> Geometry:
        return self._view.parts[self._index]

    @property
    def parameters(self) -> dict[str, Any]:
        zoom = self._sprite.canvas.zoom
        return self._sprite.values | {"floor_position": (self._x / zoom, self._y / zoom)}

    @property
    def mask(self) -> NDArray[np.bool_]:
        return pixels_within(self.geometry, self._view.canvas)


@dataclass(frozen=True, slots=True, kw_only=True)
class RenderedTrial(Trial):
    """A trial whose images are path-traced."""

    _shot: Shot = field(repr=False)

    def images(self, presentation: Presentation = "scene") -> NDArray[np.uint8]:
        return np.stack([self._image(k, presentation) for k in range(len(self._views(presentation)))])

    def _image(self, index: int, presentation: Presentation = "scene") -> NDArray[np.uint8]:
        shot, view = self._shot, self._views(presentation)[index]
        exposure = shot.exposures[index if presentation == "scene" else 0]
        return render(tuple(map(shot.body, view)), exposure, self._canvas, shot.samples)

    def _views(self, presentation: Presentation) -> Sequence[Sequence[SceneObject]]:
        return list(map(self._shot.seen, Trial._views(self, presentation)))
