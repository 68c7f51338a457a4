"""What a task says about its trials: which objects a viewer can tell apart, and what each answer needs."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from scipy.sparse.csgraph import connected_components

from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.answers import Answer, Check
from cogrel.stimuli.layout import Box, Layout, Place

_SAMENESS = ("same", "different")
_MAX_ORDERS = 720

Pattern = tuple[int, ...]


def pattern(keys: Iterable[Hashable]) -> Pattern:
    """Number keys by first appearance, which keeps only which of them are equal."""
    seen: dict[Hashable, int] = {}
    return tuple(seen.setdefault(key, len(seen)) for key in keys)


@dataclass(frozen=True)
class Panel:
    """Objects whose places overlap, so that a viewer cannot know which has which name."""

    name: str
    members: tuple[int, ...]
    zone: Box


class Design:
    """A task, as the audit needs it."""

    def __init__(self, task: Document[TaskSpec]) -> None:
        layout = Layout(task)
        self.name, self.canvas, self.n_objects = task.name, layout.canvas, len(layout.places)
        self.names = [place.name for place in layout.places]
        self.answers = list(task.spec.answers)
        self.panels = _panels(layout.places)
        answers = [Answer(name, task, layout) for name in self.answers]
        self._plans = [answer.plans for answer in answers]
        self.labels = [label for label, plans in enumerate(self._plans) if plans]
        """The labels that occur: all of them, except in some tests of preference."""
        self._weights = [answer.weights for answer in answers]
        others = [
            [check for check in plan.checks if check.relation.name not in _SAMENESS]
            for plans in self._plans
            for plan in plans
        ]
        texts = [{(check.text, repr(check.arguments)) for check in checks} for checks in others]
        everywhere = set.intersection(*texts)
        self.other_checks = [
            c for checks in others for c in checks if (c.text, repr(c.arguments)) not in everywhere
        ]
        """The relations besides sameness that tell answers apart."""
        self.default_trials = min(4000, max(2000, 12_000 // self.n_objects))
        self.allows_contact = layout.gap == 0 and any(others)
        self.can_try_orders = math.prod(math.factorial(len(p.members)) for p in self.panels) <= _MAX_ORDERS

    def ceiling(self, visible: Sequence[int], shares: Sequence[float]) -> float:
        """Return the best accuracy that the task's own relations among the visible objects allow."""
        if any(set(check.objects) <= set(visible) for check in self.other_checks):
            return 1.0
        joint: dict[Pattern, list[float]] = defaultdict(lambda: [0.0] * len(shares))
        for label, (plans, weights) in enumerate(zip(self._plans, self._weights, strict=True)):
            for plan, weight in zip(plans, weights, strict=True):
                joint[pattern(plan.identity_of[i] for i in visible)][label] += weight * shares[label]
        return round(sum(max(row) for row in joint.values()), 9)

    def needs_copies(self, label: int) -> bool:
        return all(len(set(plan.identity_of)) < self.n_objects for plan in self._plans[label])

    def fitting(self, equal: Pattern, *, exact: bool, named: bool) -> set[int]:
        """Return the answers that a pattern of pixel-identical objects leaves possible.

        Unless copies are `exact`, unequal pixels prove nothing. Unless the objects are `named`, every
        order within each panel is tried.
        """
        orders = [equal] if named else self._orders(equal)
        return {
            label
            for label, plans in enumerate(self._plans)
            if any(all(_allows(c, order, exact) for c in plan.checks) for plan in plans for order in orders)
        }

    def _orders(self, equal: Pattern) -> list[Pattern]:
        places = [index for panel in self.panels for index in panel.members]
        orders = []
        for parts in product(*(set(permutations(equal[i] for i in p.members)) for p in self.panels)):
            values = dict(zip(places, (value for part in parts for value in part), strict=True))
            orders.append(tuple(values[index] for index in range(self.n_objects)))
        return orders


def _allows(check: Check, equal: Pattern, exact: bool) -> bool:
    distinct = len({equal[index] for index in check.objects})
    if check.relation.name == "different":
        return distinct == len(check.objects)
    return check.relation.name != "same" or not exact or distinct == 1


def _zone(place: Place) -> Box:
    if place.anchors is not None:
        left, top, right, bottom = place.anchors
        return left, top, right + 1, bottom + 1
    return _around(place.regions)


def _around(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _panels(places: Sequence[Place]) -> list[Panel]:
    zones = [_zone(place) for place in places]
    overlap = [[a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for b in zones] for a in zones]
    count, panel_of = connected_components(np.array(overlap))
    panels = []
    for panel in range(count):
        members = tuple(np.flatnonzero(panel_of == panel).tolist())
        name = "+".join(dict.fromkeys(places[index].group for index in members))
        panels.append(Panel(name, members, _around([zones[index] for index in members])))
    return panels
