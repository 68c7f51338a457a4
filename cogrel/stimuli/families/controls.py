"""Controls against shortcuts: inexact copies (`up_to`), and foils matched in size or ink (`match`)."""

import math
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field

from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Document
from cogrel.specs.task import MAX_OBJECTS
from cogrel.stimuli.families.parameters import samplers
from cogrel.stimuli.families.variant import STYLE, TRANSFORMS
from cogrel.stimuli.registry import Argument
from cogrel.stimuli.rendering.changes import Change, changed
from cogrel.stimuli.rendering.raster import trace
from cogrel.stimuli.rendering.sprite import Sprite

_Distance = Annotated[float, Field(ge=0, le=64)]
CHANGES = {
    "shift": Argument(_Distance, 0, "The furthest that the object moves along each axis."),
    "noise": Argument(_Distance, 0, "The furthest that a smooth random warp moves a point of its outline."),
    **{key: TRANSFORMS[key] for key in ("scale", "rotation", "mirror")},
    **{key: STYLE[key] for key in ("colour", "line_width")},
}
"""The parameters that a family's `up_to` may set: the ways in which two copies may differ."""

_DEFAULT_LEAST_DIFFERENCE = 0.1
_ALIGNMENT_ERROR = 0.06
"""How far apart two poses of one outline can seem to be, as a share of their size."""
_MOST_STRETCH = 1.6
_INK_TOLERANCE = 0.04
_OUTLINE_POINTS = 64
_ANGLE_STEP = 6


class Poses(NamedTuple):
    """The largest rotation, scale ratio and reflection that the task itself can put between two copies."""

    turn: float = 0
    scale_ratio: float = 1
    mirror: bool = False
    any_size: bool = False
    """Whether the size that a family gives an object says nothing of which object it is."""
    styles: frozenset[str] = frozenset()
    """The keys of `style` that say nothing of it either."""


class Controls:
    """Applies a family's `up_to`, `match` and `least_difference` settings to its objects."""

    def __init__(self, document: Document[FamilySpec], poses: Poses) -> None:
        spec = document.spec
        self._changes = samplers(spec.up_to, CHANGES, document.data, ("up_to",), "up_to")
        self._match = set(spec.match)
        self.inexact = bool(self._changes)
        bounds = {key: sampler.bounds for key, sampler in self._changes.items()}
        (low_turn, high_turn), (low, high) = bounds.get("rotation", (0, 0)), bounds.get("scale", (1, 1))
        # Two objects each draw a change, so they can differ by its whole range in either direction.
        turn, self._scale_ratio = min(180, high_turn - low_turn + poses.turn), high / low * poses.scale_ratio
        self._turns = np.exp(1j * np.radians(np.linspace(-turn, turn, 2 * math.ceil(turn / _ANGLE_STEP) + 1)))
        self._mirrors = poses.mirror or ("mirror" in bounds and self._changes["mirror"].varies)
        self._most_scaled = math.inf if poses.any_size else self._scale_ratio
        self._styles = STYLE.keys() - self._changes.keys() - poses.styles
        self._noise = bounds.get("noise", (0, 0))[1]
        self._least = spec.least_difference
        if self._least is None and (self.inexact or poses != Poses()):
            self._least = _DEFAULT_LEAST_DIFFERENCE
        self.content = [{k: s.content for k, s in self._changes.items()}, sorted(self._match), self._least]
        self.active = bool(self._match) or self._least is not None

    def copy(self, form: Sprite, anchor: str, siblings: list[Sprite], rng: Generator) -> Sprite:
        """Return a randomly changed copy. Every object is changed, so none stands out as the original."""
        # A shift is meant to defeat pixel matching, so it is redrawn until no sibling has the same pixels.
        for _ in range(20 if "shift" in self._changes else 1):
            drawn = {key: sampler.draw(rng) for key, sampler in self._changes.items()}
            reach = drawn.pop("shift", 0)
            shift = (2 * rng.random() - 1) * reach, (2 * rng.random() - 1) * reach
            sprite = changed(form, Change(shift=shift, **drawn), rng, anchor)
            if all(sprite.key != sibling.key for sibling in siblings):
                break
        sprite.form = form
        sprite.values = sprite.values | {"up_to": {**drawn, "shift": shift}}
        return sprite

    def matched(self, first: Sprite, foil: Sprite, anchor: str, rng: Generator) -> Sprite | None:
        """Resize a foil to match the first object's bounding box or ink area, or return None."""
        if not self._match:
            return foil
        if "box" in self._match:
            # A line has no width to match, so half a pixel is added to both.
            ratios = (_extent(first) + 0.5) / (_extent(foil) + 0.5)
        else:
            ratios = np.full(2, (_ink(first) / _ink(foil)) ** (0.5 if _is_solid(foil) else 1))
        if np.abs(np.log(ratios)).max() > math.log(_MOST_STRETCH):
            return None
        # A mismatch far smaller than the declared changes of scale cannot be a cue, so it is tolerated.
        tolerance = max(_INK_TOLERANCE, math.log(self._scale_ratio) / 5 * (2 if _is_solid(foil) else 1))
        if "ink" in self._match and abs(math.log(_ink(foil, ratios) / _ink(first))) > tolerance:
            return None
        return changed(foil, Change(stretch=tuple(ratios)), rng, anchor)

    def are_different(self, a: Sprite, b: Sprite) -> bool:
        """Tell whether two objects differ by more than the declared changes could account for."""
        return self._differ(a, b, self._least)

    def are_one_object(self, a: Sprite, b: Sprite) -> bool:
        """Tell whether the declared changes could turn one into the other, and not merely make them alike."""
        return not self._differ(a, b, self._least and min(self._least, _ALIGNMENT_ERROR))

    # A family of a few fixed shapes is asked about the same pairs again and again.
    @lru_cache(maxsize=256)  # noqa: B019 - it is small
    def _differ(self, a: Sprite, b: Sprite, least: float | None) -> bool:
        if a.key == b.key or least is None:
            return a.key != b.key
        if a.picture is not None or b.picture is not None:
            return a.values.get("source", a) != b.values.get("source", b)
        if any(a.values[key] != b.values[key] for key in self._styles):
            return True
        p, q = _outline(a), _outline(b)
        size, other_size = (2 * max(float(points.std()), 0.5) for points in (p, q))
        q = q * min(max(size / other_size, 1 / self._most_scaled), self._most_scaled)
        poses: NDArray[np.complex128] = np.outer(self._turns, q)
        if self._mirrors:
            # Any fixed turn comes after the reflection, so it is the same for both and cancels.
            poses = np.vstack([poses, np.outer(self._turns, -q.conj())])
        hausdorff = _least_hausdorff(p, poses)
        return bool(hausdorff > least * max(size, 2 * q.std()) + 2 * self._noise * a.canvas.zoom)


def looks_turned(sprite: Sprite, degrees: float) -> bool:
    """Tell whether a turn can be seen, as that of a circle, or of a square by 90 degrees, cannot."""
    if sprite.picture is not None:
        return True
    points = _outline(sprite)
    moved = _least_hausdorff(points, np.outer(np.exp(1j * np.radians([degrees])), points))
    return moved > _ALIGNMENT_ERROR * 2 * float(points.std())


def _least_hausdorff(points: NDArray[np.complex64], poses: NDArray[np.complex128]) -> float:
    """Return the Hausdorff distance from `points` to the nearest of several poses of other points."""
    p = points.view(np.float32).reshape(-1, 2)
    q = poses.astype(np.complex64).view(np.float32).reshape(-1, 2)
    squared = (-2 * p) @ q.T
    squared += (p * p).sum(axis=1)[:, None]
    squared += (q * q).sum(axis=1)
    squared = squared.reshape(len(p), *poses.shape)
    worst = np.maximum(squared.min(axis=0).max(axis=1), squared.min(axis=2).max(axis=0))
    return math.sqrt(max(0, worst.min()))


def _extent(sprite: Sprite) -> NDArray[np.float64]:
    left, top, right, bottom = sprite.geometry.bounds
    return np.array([right - left, bottom - top])


def _is_solid(sprite: Sprite) -> bool:
    return sprite.picture is not None or sprite.values["fill"]


def _ink(sprite: Sprite, stretch: NDArray[np.float64] | None = None) -> float:
    """Return the area of an object's ink from its geometry, which unlike a pixel count ignores rotation."""
    if sprite.picture is not None:
        return float(sprite.mask.sum() * (1 if stretch is None else stretch.prod()))
    geometry = sprite.geometry
    if stretch is not None:
        geometry = shapely.transform(geometry, lambda xy: xy * stretch)
    outline = geometry.length * sprite.line_width
    if not sprite.values["fill"]:
        return max(outline, 1)
    parts = [
        shapely.polygons(p) if isinstance(p, shapely.LinearRing) else p for p in shapely.get_parts(geometry)
    ]
    return max(float(shapely.area(parts).sum()) + outline / 2, 1)


# Each candidate for a foil is compared with all the objects of its trial.
@lru_cache(maxsize=MAX_OBJECTS)
def _outline(sprite: Sprite) -> NDArray[np.complex64]:
    """Return evenly spaced points along all of a sprite's lines, centred on their mean."""
    parts = trace(sprite.geometry, (1, 0, 0, 1), snap=False)
    paths = [np.array(path) @ (1, 1j) for part in parts for path in part.paths]
    starts, steps = np.concatenate([p[:-1] for p in paths]), np.concatenate([np.diff(p) for p in paths])
    if not len(steps) or not steps.any():
        return np.zeros(1, np.complex64)
    ends = np.abs(steps).cumsum()
    along = (np.arange(_OUTLINE_POINTS) + 0.5) / _OUTLINE_POINTS * ends[-1]
    k = ends.searchsorted(along)
    points = starts[k] + steps[k] * (1 - (ends[k] - along) / np.abs(steps[k]))
    return (points - points.mean()).astype(np.complex64)
