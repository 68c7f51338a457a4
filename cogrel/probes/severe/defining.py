"""Finding out whether size or orientation is what makes a family's objects different.

Where it is, a scaled or turned copy is a foil, and scoring it as "same" would be a wrong label.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from cogrel.probes.probed_run import BaseTrial
from cogrel.probes.severe.scenes import form_of, plan_of
from cogrel.stimuli.rendering.sprite import Sprite

Points = NDArray[np.float64]

_PAIRS = 30
_MOST_POINTS = 400
_MOST_STRETCH = 4
_ROUNDING = 1.5
"""How far apart, in pixels, two renderings of one contour can lie."""


def differ_in_size(bases: Sequence[BaseTrial]) -> bool:
    def residual(a: Points, b: Points) -> float:
        box = np.minimum(np.ptp(a, axis=0), np.ptp(b, axis=0))
        # Squashed flat enough, any shape is a line.
        if (np.maximum(np.ptp(a, axis=0), np.ptp(b, axis=0)) + 1 > _MOST_STRETCH * (box + 1)).any():
            return np.inf
        return _hausdorff(*(points * box / np.ptp(points, axis=0).clip(min=1) for points in (a, b)))

    return _explains_foils(bases, residual)


def differ_in_orientation(bases: Sequence[BaseTrial], degrees: float) -> bool:
    """Tell whether foils are turned so little that copies turned by `degrees` could be taken for them."""

    def residual(a: Points, b: Points) -> float:
        def at(angle: float) -> float:
            cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
            return _hausdorff(a, b @ [[cos, sin], [-sin, cos]])

        nearest = min(np.arange(-2 * degrees, 2 * degrees + 1, 8), key=at)
        return min(map(at, nearest + np.arange(-4, 5)))

    return _explains_foils(bases, residual)


def _explains_foils(bases: Sequence[BaseTrial], residual: Callable[[Points, Points], float]) -> bool:
    """Tell whether, in any family, a transformation removes the difference in over a tenth of the pairs."""
    by_family: dict[str, list[bool]] = {}
    for base in bases:
        explained = by_family.setdefault(base.stream.key, [])
        forms = {item.identity: form_of(item) for item in base.trial.objects}
        for number, identity in enumerate(plan_of(base).identities):
            if identity.unlike and len(explained) < _PAIRS:
                a, b = _edge(forms[identity.unlike[0]]), _edge(forms[number])
                left = residual(a, b)
                explained.append(left <= _ROUNDING and 2 * left < _hausdorff(a, b))
    return any(sum(explained) > len(explained) / 10 for explained in by_family.values())


def _edge(sprite: Sprite) -> Points:
    mask = np.pad(sprite.mask, 1)
    inner = mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:]
    points = np.argwhere(sprite.mask & ~inner).astype(float)
    return points[:: -(-len(points) // _MOST_POINTS)]


def _hausdorff(a: Points, b: Points) -> float:
    """Return the Hausdorff distance between two sets of points, with their boxes centred on each other."""
    squared = cdist(*(p - (p.min(axis=0) + p.max(axis=0)) / 2 for p in (a, b)), "sqeuclidean")
    return float(max(squared.min(axis=0).max(), squared.min(axis=1).max()) ** 0.5)
