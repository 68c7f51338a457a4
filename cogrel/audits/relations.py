"""Checking relations on the masks of a finished image, independently of the code that placed the objects."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from cogrel.stimuli.rendering.raster import filled
from cogrel.stimuli.scenes.checks import Check

Mask = NDArray[np.bool_]


def _span(mask: Mask, axis: int) -> slice:
    used = np.flatnonzero(mask.any(axis=1 - axis))
    return slice(used[0], used[-1] + 1)


def _inside(masks: Sequence[Mask], zoom: float) -> bool:
    return not (masks[0] & ~filled(masks[1])).any()


def _touch(masks: Sequence[Mask], zoom: float, overlap: int = 4) -> bool:
    return 0 < int((filled(masks[0]) & filled(masks[1])).sum()) <= math.ceil(overlap * zoom**2)


def _gap(masks: Sequence[Mask], zoom: float, min: float = 0, max: float | None = None) -> bool:
    pairs = combinations(map(np.argwhere, masks), 2)
    gaps = (KDTree(a).query(b)[0].min() / zoom for a, b in pairs)
    return all(min <= gap and (max is None or gap <= max) for gap in gaps)


def _in_order(axis: int) -> Callable[..., bool]:
    def holds(masks: Sequence[Mask], zoom: float, by: float = 0) -> bool:
        spans = pairwise(_span(mask, axis) for mask in masks)
        return all((b.start - a.stop) / zoom >= by - 1e-9 for a, b in spans)

    return holds


def _reflected(masks: Sequence[Mask], zoom: float, axis: str = "vertical") -> bool:
    first, second = (mask[_span(mask, 0), _span(mask, 1)] for mask in masks)
    return np.array_equal(np.flip(first, int(axis == "vertical")), second)


_READERS: dict[str, Callable[..., bool]] = {
    "inside": _inside,
    "touch": _touch,
    "gap": _gap,
    "above": _in_order(0),
    "left-of": _in_order(1),
    "reflected": _reflected,
}


def is_legible(check: Check) -> bool:
    """Tell whether a relation can be checked on masks, which show no anchor or slanted mirror axis."""
    return check.relation.name in _READERS and check.arguments.get("axis") != "bisector"


def read(check: Check, masks: Sequence[Mask] | Mapping[int, Mask], zoom: float) -> bool:
    """Tell whether a relation holds on the masks, ignoring any `not`. It must pass `is_legible`."""
    own = [masks[index] for index in check.objects]
    return all(m.any() for m in own) and bool(_READERS[check.relation.name](own, zoom, **check.arguments))
