"""Finding positions for drawn objects."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.random import Generator

from cogrel.specs.source import Location
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.scenes.answers import PlacementStep, Plan
from cogrel.stimuli.scenes.checks import Check
from cogrel.stimuli.scenes.layout import Box, Layout, Place
from cogrel.stimuli.trial import SceneObject

_RESTARTS, _EXACTING_RESTARTS = 4, 20
_TRIES = 12
_ARRANGEMENTS = 200
_NOWHERE = -(10**6)

Range = tuple[int, int, int, int]
"""A range of anchors: the lowest x and y, and the number of possible values of each."""
_Disc = tuple[int, int, float]
"""The x and y of its centre, and its radius, in pixels."""


class Obstacle(NamedTuple):
    """Why a scene could not be finished."""

    location: Location
    cause: str
    fix: str
    drawn: int | None = None
    """If no further different object could be found: how many distinct ones had been drawn."""


def place(
    layout: Layout, plan: Plan, sprites: Sequence[Sprite], rng: Generator
) -> list[SceneObject] | Obstacle:
    """Place one sprite for each object, in the task's order.

    Positions are tried again before shapes are, so that crowding does little to favour small objects.
    """
    steps = plan.steps_without({k for k, sprite in enumerate(sprites) if sprite.is_absent})
    for _ in range(_EXACTING_RESTARTS if plan.exacting else _RESTARTS):
        scene: list[SceneObject] = []
        free: dict[int, list[Box]] = {}
        arranged: dict[int, tuple[int, int]] = {}
        for spot, sprite, identity, step in zip(layout.places, sprites, plan.identity_of, steps, strict=True):
            if sprite.is_absent:
                scene.append(SceneObject(spot.name, identity, sprite, _NOWHERE, _NOWHERE))
                continue
            region = spot.regions[0]
            if len(spot.regions) > 1:
                cells = free.setdefault(spot.members[0], list(spot.regions))
                region = cells.pop(int(rng.random() * len(cells)))
            span = anchor_range(spot, region, None if step.redraw else sprite)
            if span[2] < 1 or span[3] < 1:
                return _too_large(spot)
            if disc := _disc(sprite, spot):
                if not _holds_disc(span, disc):
                    fix = "Give it more room, or a smaller `spread` or higher `density`."
                    return Obstacle(
                        spot.location, f"the disc of '{spot.group}' does not fit in its place", fix
                    )
                span = _around(disc)
            if step.arrangement and arranged.keys().isdisjoint(step.arrangement.objects):
                if (anchors := _arrangement(step.arrangement, layout, sprites, rng)) is None:
                    return _untrue(step.arrangement)
                arranged |= anchors
            fixed = arranged.get(len(scene))
            item = SceneObject(spot.name, identity, sprite, span[0], span[1])
            scene.append(item)
            blame: Check | SceneObject | None = None
            for position in _positions(step, scene, span, fixed, rng):
                if isinstance(position, Check):
                    blame = position
                    continue
                item._x, item._y = position
                if disc and math.dist(position, disc[:2]) > disc[2]:
                    continue
                if (blame := _objection(step, scene, region, layout.gap)) is None:
                    break
            else:
                break
        else:
            return scene
    if isinstance(blame, Check):
        return _untrue(blame)
    if blame is None or blame is item:
        return _too_large(spot)
    fix = "Give them more room, or lower the task's `gap` or `scale`."
    return Obstacle(spot.location, f"'{spot.name}' cannot be kept clear of '{blame.name}'", fix)


def _disc(sprite: Sprite, spot: Place) -> _Disc | None:
    """Return the disc in which the anchors of an object's group lie, if it has a spread or a density."""
    if not (values := sprite.attributes).keys() & {"spread", "density"}:
        return None
    radius = (
        values["spread"] / 2
        if "spread" in values
        else math.sqrt(1000 * values.get("count", 1) / values["density"] / math.pi)
    )
    left, top, right, bottom = spot.regions[0]
    return (left + right) // 2, (top + bottom) // 2, radius * sprite.canvas.zoom


def _around(disc: _Disc) -> Range:
    x, y, radius = disc[0], disc[1], int(disc[2])
    return x - radius, y - radius, 2 * radius + 1, 2 * radius + 1


def _holds_disc(span: Range, disc: _Disc) -> bool:
    x, y, n_x, n_y = _around(disc)
    return span[0] <= x and span[1] <= y and x + n_x <= span[0] + span[2] and y + n_y <= span[1] + span[3]


def _untrue(check: Check) -> Obstacle:
    return Obstacle(check.location, f"{check.text} does not come true", "Loosen or remove it.")


def _too_large(spot: Place) -> Obstacle:
    fix = "Give it more room, or lower the task's `scale` or the family's size."
    return Obstacle(spot.location, f"'{spot.name}' does not fit in its place", fix)


def _positions(
    step: PlacementStep, scene: list[SceneObject], span: Range, fixed: tuple[int, int] | None, rng: Generator
) -> Iterator[tuple[int, int] | Check]:
    """Yield positions to try for the scene's last object, or else the relation that rules them all out."""
    x, y, n_x, n_y = span
    tries = _TRIES + 4 * (len(scene) - 1)
    if fixed:
        if 0 <= fixed[0] - x < n_x and 0 <= fixed[1] - y < n_y:
            yield fixed
    elif step.guides:
        # All positions are tested at once, so a rare valid position is as quick to find as a common one.
        everywhere: Any = scene[-1]
        everywhere._x, everywhere._y = np.arange(x, x + n_x)[None], np.arange(y, y + n_y)[:, None]
        allowed = np.ones((n_y, n_x), np.bool_)
        for guide in step.guides:
            allowed &= guide.where(scene)
            if not allowed.any():
                yield guide
                return
        cells = np.flatnonzero(allowed)
        for _ in range(min(tries, 2 * len(cells) - 1)):
            row, column = divmod(int(cells[int(rng.random() * len(cells))]), n_x)
            yield x + column, y + row
    else:
        for _ in range(tries):
            yield x + int(rng.random() * n_x), y + int(rng.random() * n_y)


def _objection(
    step: PlacementStep, scene: list[SceneObject], region: Box, gap: int
) -> Check | SceneObject | None:
    """Return the object or relation that rejects the last object's position: itself if it does not fit."""
    item = scene[-1]
    if redraw := step.redraw:
        item._sprite = redraw.call(redraw.construction.redraw, scene[min(redraw.objects)], item)
        if not within(item, region):
            return item
    for index, may_nest in step.neighbours:
        if clash(scene[index], item, gap, may_nest):
            return scene[index]
    for check in step.checks:
        if not check.holds(scene):
            return check
    return None


def _arrangement(
    check: Check, layout: Layout, sprites: Sequence[Sprite], rng: Generator
) -> dict[int, tuple[int, int]] | None:
    """Draw the anchors of all a relation's objects together, retrying until each is inside its region."""
    places = [layout.places[index] for index in check.objects]
    if any(len(spot.regions) > 1 for spot in places):
        return {}
    spans = [
        anchor_range(spot, spot.regions[0], sprites[k]) for spot, k in zip(places, check.objects, strict=True)
    ]
    for _ in range(_ARRANGEMENTS):
        drawn = check.call(check.construction.arrange, layout.floor, len(spans), rng)
        anchors = [(round(anchor.real), round(anchor.imag)) for anchor in drawn]
        if all(
            0 <= u - x < n_x and 0 <= v - y < n_y
            for (u, v), (x, y, n_x, n_y) in zip(anchors, spans, strict=True)
        ):
            return dict(zip(check.objects, anchors, strict=True))
    return None


def within(item: SceneObject, region: Box) -> bool:
    sprite, (left, top, right, bottom) = item._sprite, region
    x, y = item._x + sprite.left, item._y + sprite.top
    return left <= x and top <= y and x + sprite.width <= right and y + sprite.height <= bottom


def anchor_range(spot: Place, region: Box, sprite: Sprite | None) -> Range:
    """Return the anchors that keep a sprite inside its region. With no sprite, treat it as a point."""
    x, y, width, height = (sprite.left, sprite.top, sprite.width, sprite.height) if sprite else (0, 0, 1, 1)
    left, top, right, bottom = region[0] - x, region[1] - y, region[2] - x - width, region[3] - y - height
    if spot.anchors is not None:
        low_x, low_y, high_x, high_y = spot.anchors
        left, top, right, bottom = max(left, low_x), max(top, low_y), min(right, high_x), min(bottom, high_y)
    elif sprite and sprite.padding:
        # Padding is reduced where there is no room for it.
        pad_x = min(sprite.padding, max(0, right - left) // 2)
        pad_y = min(sprite.padding, max(0, bottom - top) // 2)
        left, top, right, bottom = left + pad_x, top + pad_y, right - pad_x, bottom - pad_y
    return left, top, right - left + 1, bottom - top + 1


def clash(first: SceneObject, second: SceneObject, gap: int, may_nest: bool = False) -> bool:
    """Tell whether two objects come closer than `gap` pixels, or one lies inside the other."""
    a, b = first._sprite, second._sprite
    # The second's top left corner, relative to that of the first's halo.
    x, y = second._x + b.left - first._x - a.left + gap, second._y + b.top - first._y - a.top + gap
    if x >= a.width + 2 * gap or y >= a.height + 2 * gap or x <= -b.width or y <= -b.height:
        return False
    left, top = max(x, 0), max(y, 0)
    near = a.halo(gap)[top : y + b.height, left : x + b.width]
    if (near & b.mask[top - y : top - y + near.shape[0], left - x : left - x + near.shape[1]]).any():
        return True
    return not may_nest and (_encloses(first, second) or _encloses(second, first))


def _encloses(outer: SceneObject, inner: SceneObject) -> bool:
    a, b = outer._sprite, inner._sprite
    x, y = inner._x - outer._x + b.left, inner._y - outer._y + b.top
    if x < a.left or y < a.top or x + b.width > a.left + a.width or y + b.height > a.top + a.height:
        return False
    row, column = divmod(int(b.mask.argmax()), b.width)
    return bool(shapely.contains_xy(a.hull, x + column, y + row))
