"""Finding positions for drawn objects."""

from collections.abc import Sequence
from typing import NamedTuple

import shapely
from numpy.random import Generator

from cogrel.specs.source import Location
from cogrel.stimuli.answers import Plan
from cogrel.stimuli.layout import Box, Layout, Place
from cogrel.stimuli.sprite import Sprite
from cogrel.stimuli.trial import SceneObject

_RESTARTS = 4
_TRIES = 12


class Obstacle(NamedTuple):
    """Why a scene could not be finished."""

    location: Location
    cause: str
    fix: str


def place(
    layout: Layout, plan: Plan, sprites: Sequence[Sprite], rng: Generator
) -> list[SceneObject] | Obstacle:
    """Place one sprite for each object, in the task's order.

    Positions are tried again before shapes are, so that crowding does little to favour small objects.
    """
    for _ in range(_RESTARTS):
        scene: list[SceneObject] = []
        free: dict[str, list[Box]] = {}
        for spot, sprite, identity, checks in zip(
            layout.places, sprites, plan.identity_of, plan.checks_after, strict=True
        ):
            region = spot.regions[0]
            if len(spot.regions) > 1:
                cells = free.setdefault(spot.group, list(spot.regions))
                region = cells.pop(int(rng.random() * len(cells)))
            x, y, n_x, n_y = _anchor_range(spot, region, sprite)
            if n_x < 1 or n_y < 1:
                fix = "Give it more room, or lower the task's `scale` or the family's size."
                return Obstacle(spot.location, f"'{spot.name}' does not fit in its place", fix)
            item = SceneObject(spot.name, identity, sprite, x, y)
            earlier, scene = scene, [*scene, item]
            for _ in range(_TRIES + 4 * len(earlier)):
                item._x, item._y = x + int(rng.random() * n_x), y + int(rng.random() * n_y)
                other = failed = None
                for candidate in earlier:
                    if clash(candidate, item, layout.gap):
                        other = candidate
                        break
                else:
                    failed = (
                        next((check for check in checks if not check.holds(scene)), None) if checks else None
                    )
                    if failed is None:
                        break
            else:
                if failed is not None:
                    obstacle = Obstacle(
                        failed.location, f"{failed.text} does not come true", "Loosen or remove it."
                    )
                elif other is not None:
                    fix = "Give them more room, or lower the task's `gap` or `scale`."
                    obstacle = Obstacle(
                        spot.location, f"'{spot.name}' cannot be kept clear of '{other.name}'", fix
                    )
                break
        else:
            return scene
    return obstacle


def _anchor_range(spot: Place, region: Box, sprite: Sprite) -> tuple[int, int, int, int]:
    """Return the lowest anchor that keeps the ink in its region, and the number of choices on each axis."""
    left, top = region[0] - sprite.left, region[1] - sprite.top
    right, bottom = region[2] - sprite.left - sprite.width, region[3] - sprite.top - sprite.height
    if spot.anchors is not None:
        low_x, low_y, high_x, high_y = spot.anchors
        left, top, right, bottom = max(left, low_x), max(top, low_y), min(right, high_x), min(bottom, high_y)
    elif sprite.padding:
        # Padding gives way where there is no room for it.
        pad_x = min(sprite.padding, max(0, right - left) // 2)
        pad_y = min(sprite.padding, max(0, bottom - top) // 2)
        left, top, right, bottom = left + pad_x, top + pad_y, right - pad_x, bottom - pad_y
    return left, top, right - left + 1, bottom - top + 1


def clash(first: SceneObject, second: SceneObject, gap: int) -> bool:
    """Tell whether two objects come closer than `gap` pixels, or one lies inside the other."""
    a, b = first._sprite, second._sprite
    # The second's top left corner, seen from that of the first's halo.
    x, y = second._x + b.left - first._x - a.left + gap, second._y + b.top - first._y - a.top + gap
    if x >= a.width + 2 * gap or y >= a.height + 2 * gap or x <= -b.width or y <= -b.height:
        return False
    left, top = max(x, 0), max(y, 0)
    near = a.halo(gap)[top : y + b.height, left : x + b.width]
    if (near & b.mask[top - y : top - y + near.shape[0], left - x : left - x + near.shape[1]]).any():
        return True
    return _encloses(first, second) or _encloses(second, first)


def _encloses(outer: SceneObject, inner: SceneObject) -> bool:
    a, b = outer._sprite, inner._sprite
    x, y = inner._x - outer._x + b.left, inner._y - outer._y + b.top
    if x < a.left or y < a.top or x + b.width > a.left + a.width or y + b.height > a.top + a.height:
        return False
    row, column = divmod(int(b.mask.argmax()), b.width)
    return bool(shapely.contains_xy(a.hull, x + column, y + row))
