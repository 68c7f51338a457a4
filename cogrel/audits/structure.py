"""What a task says about its trials: which objects a viewer can tell apart, and what each answer needs."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product

import numpy as np
from scipy.sparse.csgraph import connected_components

from cogrel.audits.relations import is_legible
from cogrel.specs.library import Document
from cogrel.specs.task import Slot, TaskSpec
from cogrel.stimuli.scenes.answers import Answer, Check
from cogrel.stimuli.scenes.layout import Box, Layout, Place

_SAMENESS = ("same", "different")
_MAX_ORDERS = 720

Pattern = tuple[int, ...]
Verdicts = tuple[bool, ...]
"""Whether each relation in `TaskStructure.legible` holds in an image."""


def pattern(keys: Iterable[Hashable]) -> Pattern:
    """Number keys by first appearance, so that only their equalities remain: a, b, a gives 0, 1, 0."""
    seen: dict[Hashable, int] = {}
    return tuple(seen.setdefault(key, len(seen)) for key in keys)


@dataclass(frozen=True)
class Panel:
    """A group of objects whose regions overlap, so that position does not tell a viewer which is which."""

    name: str
    members: tuple[int, ...]
    zone: Box


class TaskStructure:
    """A task, as the audit needs it.

    Objects are numbered as in one image. Where each choice has an image, the given objects come first and
    then the choice's.
    """

    def __init__(self, task: Document[TaskSpec]) -> None:
        layout, spec = Layout(task), task.spec
        self._images = [layout.given + choice for choice in layout.choices] or [layout.given]
        places = [layout.places[index] for index in self._images[0]]
        self.name, self.canvas, self.n_objects = task.name, layout.canvas, len(places)
        self.n_choices, self.n_given = len(layout.choices), len(layout.given)
        self.has_camera = bool(spec.camera)
        self.names = [place.name for place in places]
        self.answers = list(spec.answer_names)
        zones = [_around([_zone(layout.places[k]) for k in own]) for own in zip(*self._images, strict=True)]
        self.panels = _panels(places, zones)
        answers = [Answer(name, task, layout) for name in self.answers]
        self._plans = [answer.plans for answer in answers]
        self.labels = [label for label, plans in enumerate(self._plans) if plans]
        """The labels that occur: all of them, except in some tests of preference."""
        self._weights = [answer.weights for answer in answers]
        self._rules = [[_among(plan.checks, self._images[0]) for plan in plans] for plans in self._plans]
        rules = [rule for own in self._rules for rule in own]
        checks = [check for rule in rules for check in rule]
        others = [[check for check in rule if check.relation.name not in _SAMENESS] for rule in rules]
        everywhere = set.intersection(*({(_key(c), c.negated) for c in rule} for rule in others))
        self.other_checks = [
            check
            for rule in others
            for check in rule
            if (_key(check), check.negated) not in everywhere or max(check.objects) >= self.n_given
        ]
        """The relations besides sameness that tell answers apart."""
        self.spatial = sorted({c.relation.name for c in self.other_checks if not c.construction.redraw})
        """The names of those relations that are about position, and not about shape."""
        self.legible = {_key(check): check for check in checks if is_legible(check)}
        """The relations besides sameness that can be read from masks."""
        self.contacts = {
            frozenset(pair)
            for answer in answers
            for plan in answer.plans
            for image in self._images
            for check in _among(plan.checks, image)
            if check.construction.allows == "contact" and not check.negated
            for pair in combinations(check.objects, 2)
        }
        """The pairs of objects that some answer makes touch."""
        self._poses = pattern(_pose(spec.objects[place.group]) for place in places)
        self.poses_copies = any(
            check.relation.name == "same" and len({self._poses[k] for k in check.objects}) > 1
            for check in checks
        )
        """Whether the task itself scales or rotates one copy relative to another."""
        self._related = {index for check in checks for index in check.objects}
        slow = self.has_camera or any(check.construction.where for check in checks)
        most = min(4000, max(2000, 12_000 // self.n_objects))
        self.default_trials = 1000 if slow or self.n_choices > 2 else 2000 if self.n_choices else most
        self.allows_contact = layout.gap == 0 and any(others)
        self.can_try_orders = math.prod(math.factorial(len(p.members)) for p in self.panels) <= _MAX_ORDERS

    def hidings(self) -> dict[str, tuple[int, ...]]:
        """Return, by name, the sets of objects that can be hidden from an observer. None holds a choice."""
        parts: dict[str, tuple[int, ...]] = {}
        for panel in self.panels:
            if max(panel.members) < self.n_given:
                parts[panel.name] = parts.get(panel.name, ()) + panel.members
        if self.n_choices:
            parts = {name: part for name, part in parts.items() if self._related.intersection(part)}
            if len(parts) > 1:
                parts["+".join(parts)] = sum(parts.values(), ())
        return {name: part for name, part in parts.items() if len(part) < self.n_objects}

    def signatures(self, images: Sequence[Sequence[Hashable]], visible: Sequence[int]) -> list[Pattern]:
        """For each image, give which visible objects are copies, and how many choices share its objects."""
        held = Counter(key for image in images for key in set(image[self.n_given :]))
        return [
            (*pattern(image[index] for index in visible), *(held[key] for key in image[self.n_given :]))
            for image in images
        ]

    def ceiling(self, visible: Sequence[int], shares: Sequence[float]) -> float | None:
        """Return the best accuracy possible from knowing only which visible objects are copies.

        Return None if other relations among the visible objects bear on the answer.
        """
        if any(set(check.objects) <= set(visible) for check in self.other_checks):
            return None
        joint: dict[Hashable, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
        for label, (plans, weights) in enumerate(zip(self._plans, self._weights, strict=True)):
            for plan, weight in zip(plans, weights, strict=True):
                seen = self.signatures([[plan.identity_of[k] for k in own] for own in self._images], visible)
                # Choices are shuffled, so an observer can only guess among those with the same signature.
                response = seen[0] if self.n_choices else label
                joint[tuple(sorted(seen))][response] += weight * shares[label] / seen.count(seen[0])
        return round(sum(max(row.values()) for row in joint.values()), 9)

    def needs_copies(self, label: int) -> bool:
        return all(
            any(len({plan.identity_of[k] for k in image}) < self.n_objects for image in self._images)
            for plan in self._plans[label]
        )

    def fitting(self, equal: Pattern, verdicts: Verdicts | None, *, exact: bool, named: bool) -> set[int]:
        """Return the answers that an image leaves possible, given its pattern of pixel-identical objects.

        Unless copies are `exact`, unequal pixels prove nothing. Unless the objects are `named`, every
        order within each panel is tried. An image of a choice fits every answer or none.
        """
        orders = [equal] if named else self._orders(equal)
        read = dict(zip(self.legible, verdicts, strict=True)) if verdicts else {}

        def allows(check: Check, order: Pattern) -> bool:
            holds = read.get(_key(check), self._sameness(check, order, exact))
            return holds is None or holds != check.negated

        return {
            label
            for label, rules in enumerate(self._rules)
            if any(all(allows(check, order) for check in rule) for rule in rules for order in orders)
        }

    def _sameness(self, check: Check, equal: Pattern, exact: bool) -> bool | None:
        """Tell whether a `same` or `different` relation holds, or return None if pixels cannot tell."""
        if check.relation.name not in _SAMENESS:
            return None
        looks = {equal[index] for index in check.objects}
        poses = {self._poses[index] for index in check.objects}
        if check.relation.name == "different":
            return False if len(looks) < len(check.objects) else None
        if exact and len({(self._poses[index], equal[index]) for index in check.objects}) > len(poses):
            return False
        return True if len(looks) == 1 else None

    def _orders(self, equal: Pattern) -> list[Pattern]:
        places = [index for panel in self.panels for index in panel.members]
        orders = []
        for parts in product(*(set(permutations(equal[i] for i in p.members)) for p in self.panels)):
            values = dict(zip(places, (value for part in parts for value in part), strict=True))
            orders.append(tuple(values[index] for index in range(self.n_objects)))
        return orders


def _key(check: Check) -> Hashable:
    return check.relation.name, check.objects, repr(check.arguments)


def _among(checks: Iterable[Check], image: list[int]) -> list[Check]:
    """Keep the relations among the objects of one image, renumbered by their order in that image."""
    kept = (check for check in checks if set(check.objects) <= set(image))
    return [replace(check, objects=tuple(map(image.index, check.objects))) for check in kept]


def _pose(slot: Slot) -> Hashable:
    """Return a value that two objects share if the task always scales and turns them alike."""
    pose = slot.scale, slot.rotation
    return pose if all(isinstance(value, int | float | None) for value in pose) else object()


def _zone(place: Place) -> Box:
    if place.anchors is not None:
        left, top, right, bottom = place.anchors
        return left, top, right + 1, bottom + 1
    return _around(place.regions)


def _around(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _panels(places: Sequence[Place], zones: Sequence[Box]) -> list[Panel]:
    overlap = [[a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for b in zones] for a in zones]
    count, panel_of = connected_components(np.array(overlap))
    panels = []
    for panel in range(count):
        members = tuple(np.flatnonzero(panel_of == panel).tolist())
        name = "+".join(dict.fromkeys(places[index].group for index in members))
        panels.append(Panel(name, members, _around([zones[index] for index in members])))
    return panels
