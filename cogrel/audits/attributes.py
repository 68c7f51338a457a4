"""Checking a trial's relations on its pixels, where it is known which object is which.

Sizes, colours, counts and areas are measured afresh, and never taken from the values that were drawn.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from cogrel.audits.relations import Mask, is_legible, read
from cogrel.stimuli.relations.dimensions import DIMENSIONS
from cogrel.stimuli.rendering.raster import filled
from cogrel.stimuli.scenes.checks import COMPARES, SAMENESS, Check
from cogrel.stimuli.stream import TrialStream
from cogrel.stimuli.trial import Trial

_Range = tuple[float, float]
"""The least and the most that something may measure, given that pixels are whole."""
_PIXELS_OFF = 1.5
_LOST_TIPS = 5
"""The most pixels by which an object shrinks when its outline has spikes too thin to be drawn."""


class _Ink(NamedTuple):
    mask: Mask
    contrast: NDArray[np.int16]
    """Each of its pixels, less the background."""


def _size(group: Sequence[_Ink]) -> _Range:
    across = 2 * shapely.minimum_bounding_radius(shapely.multipoints(np.argwhere(group[0].mask)))
    return across - _PIXELS_OFF, across + _LOST_TIPS


def _area(group: Sequence[_Ink]) -> _Range:
    areas = [int(filled(ink.mask).sum()) for ink in group]
    # About the pixels of an object's edge, which it may cover only in part.
    edges = sum(5 * math.sqrt(area) for area in areas)
    return sum(areas) - edges, sum(areas) + edges / 2


_AMOUNTS: dict[str, Callable[[Sequence[_Ink]], _Range]] = {
    "size": _size,
    "area": _area,
    "count": lambda group: (len(group), len(group)),
}


def unread_name(check: Check) -> str:
    """Name what a check is about, if that cannot be read from pixels. Otherwise return an empty text."""
    if check.relation is COMPARES and (check.dimension in _AMOUNTS or check.attribute == "colour"):
        return ""
    if check.relation.name in SAMENESS:
        return "shape"
    return "" if is_legible(check) else check.dimension or check.relation.name


def bears_out(stream: TrialStream, trial: Trial, images: NDArray[np.uint8]) -> bool:
    """Tell whether one of the alternatives of a trial's answer is true of its pixels, as far as they tell."""
    places, background = stream.layout.places, np.array(stream.canvas.background, np.int16)
    found = {}
    # The given objects are in every image, and count as they are in the right one.
    for number in sorted(range(len(images)), key=lambda number: number == trial.label):
        for item in trial.scenes[number]:
            mask = item.mask
            found[item.name] = _Ink(mask, images[number][mask] - background)
    inks = {index: found[place.name] for index, place in enumerate(places) if place.name in found}
    absent, masks = set(range(len(places))) - inks.keys(), {index: ink.mask for index, ink in inks.items()}
    verdicts: dict[Any, bool] = {}

    def holds(check: Check) -> bool:
        if check.relation is COMPARES and check.attribute == "colour":
            return _colours_agree(check, [inks[index] for index in check.objects], background, stream)
        if check.relation is COMPARES:
            whole = DIMENSIONS[check.dimension].of_groups
            groups = [
                [inks[k] for k in (places[i].members if whole else [i]) if k in inks] for i in check.objects
            ]
            return _amounts_agree(check, [_AMOUNTS[check.dimension](group) for group in groups])
        if not all(stream.layout.meet(*two) for two in combinations(check.objects, 2)):
            return True
        return read(check, masks, stream.canvas.zoom) != check.negated

    def is_possible(check: Check) -> bool:
        if (key := (check.key, check.negated)) not in verdicts:
            own = check.without(absent) if check.may_lack else check
            verdicts[key] = own is None or bool(unread_name(own)) or holds(own)
        return verdicts[key]

    plans = stream.compiled_answers[trial.label].plans
    return any(all(map(is_possible, plan.rule if _apart(stream) else plan.checks)) for plan in plans)


def _apart(stream: TrialStream) -> bool:
    """Whether each choice's image has positions of its own, for the given objects too."""
    return stream.image_per_choice and not stream.layout.odd_image


def _amounts_agree(check: Check, ranges: Sequence[_Range]) -> bool:
    if (kind := check.arguments["kind"]) == "same":
        return max(low for low, _ in ranges) <= min(high for _, high in ranges)
    least, most = check.arguments["by"] or (DIMENSIONS[check.dimension].least, math.inf)

    def rises(a: _Range, b: _Range) -> bool:
        return b[1] > a[0] and b[1] >= least * a[0] - 1e-9 and b[0] <= most * a[1] + 1e-9

    if kind == "increasing":
        return all(rises(a, b) for a, b in pairwise(ranges))
    return all(rises(a, b) or rises(b, a) for a, b in combinations(ranges, 2))


def _colours_agree(
    check: Check, inks: Sequence[_Ink], background: NDArray[np.int16], stream: TrialStream
) -> bool:
    colours = []
    for ink in inks:
        strongest = ink.contrast[np.abs(ink.contrast).sum(axis=1).argmax()]
        # A thin anti-aliased line may cover no pixel wholly, and so never show its true colour.
        if stream.canvas.antialias and (ink.contrast == strongest).all(axis=1).sum() < 3:
            return True
        colours.append(tuple((strongest + background).tolist()))
    dimension, arguments = DIMENSIONS[check.dimension], check.arguments
    return bool(dimension.holds(arguments["kind"], list(dimension.measured(colours)), arguments["by"]))
