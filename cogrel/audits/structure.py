"""What a task says about its trials: which objects a viewer can tell apart, and what each answer needs."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, permutations, product
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from cogrel.audits.attributes import unread_name
from cogrel.audits.relations import is_legible
from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.scenes.answers import Answer, Plan
from cogrel.stimuli.scenes.checks import HAS, SAMENESS, Check, joined
from cogrel.stimuli.scenes.layout import Box, Layout, Place

_UNORDERED = ("distance", "gap", "mirrored", "spaced", "touch")
"""The relations that hold whatever the order of their objects."""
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
        self.compares_choices = answers[0].compares_choices
        """Whether the right choice is known only beside the others."""
        self._weights = [answer.weights for answer in answers]
        self._rules = [[_among(plan.checks, self._images[0]) for plan in plans] for plans in self._plans]
        rules = [rule for own in self._rules for rule in own]
        checks = [check for rule in rules for check in rule]
        others = [[check for check in rule if check.relation.name not in SAMENESS] for rule in rules]
        everywhere = set.intersection(*({(c.key, c.negated) for c in rule} for rule in others))
        self.other_checks = [
            check
            for rule in others
            for check in rule
            if (check.key, check.negated) not in everywhere or max(check.objects) >= self.n_given
        ]
        """The relations besides sameness that tell answers apart."""
        of_place = (c for c in self.other_checks if not (c.construction.redraw or c.attribute))
        self.spatial = sorted({check.relation.name for check in of_place})
        """The names of those relations that are about position, and not about shape."""
        whole = [check for plans in self._plans for plan in plans for check in plan.checks]
        self.attributes = {key for name in spec.objects for key in spec.attributes_of(name)}
        self.attributes |= {check.attribute for check in whole if check.attribute}
        """Those that the task gives any of its objects."""
        self.relevant = _relevant(answers, layout)
        """The dimensions whose relations tell the answers apart."""
        self.counts_vary, self.odd_image = layout.counts_vary, layout.odd_image
        self.by_name = layout.odd_image or layout.counts_vary or any(check.attribute for check in whole)
        """Whether its labels can be checked only where it is known which object is which."""
        self.declared = tuple(spec.declared_cues)
        self.by_contact = any(check.construction.allows == "contact" for check in self.other_checks)
        self.legible = {check.key: check for check in checks if is_legible(check)}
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
        self._all_poses = pattern(
            _pose(spec.attributes_of(place.group), self.attributes) for place in layout.places
        )
        self._poses = [self._all_poses[index] for index in self._images[0]]
        self.poses_copies = any(
            check.relation.name == "same" and len({self._poses[k] for k in check.objects}) > 1
            for check in checks
        )
        """Whether the task itself scales or rotates one copy relative to another."""
        self.unrelated_groups = self._unrelated_groups()
        """The sets of objects that no answer makes copies of each other, such as the three pairs of RMTS."""
        self.candidates = self._candidates()
        """The objects among which the answer chooses, such as all those of an oddity task."""
        self._related = {index for check in checks for index in check.objects}
        slow = self.has_camera or any(check.construction.where for check in checks)
        most = min(4000, max(2000, 12_000 // self.n_objects))
        self.default_trials = 1000 if slow or self.n_choices > 2 else 2000 if self.n_choices else most
        self.unread: set[str] = set()
        """The relations that no image can be checked for, even with masks."""
        if self.by_name:
            self.unread = {name for c in whole if c.relation is not HAS and (name := unread_name(c))}
        self.allows_contact = layout.gap == 0 and any(others)
        self.can_try_orders = math.prod(math.factorial(len(p.members)) for p in self.panels) <= _MAX_ORDERS
        if self.compares_choices and not self.by_name:
            self.can_try_orders = all(len(panel.members) == 1 for panel in self.panels)
            # Across images, only sameness is read.
            compared = [check for plan in self._plans[0] for check in plan.visible]
            self.unread = {check.relation.name for check in compared} - set(SAMENESS)
            self.poses_copies = any(
                check.relation.name == "same" and len({self._all_poses[k] for k in check.objects}) > 1
                for check in compared
            )

    def _unrelated_groups(self) -> list[list[int]]:
        links: list[Sequence[int]] = [panel.members for panel in self.panels]
        for plan, image in product((plan for plans in self._plans for plan in plans), self._images):
            identities = [plan.identity_of[index] for index in image]
            links += [[k for k, own in enumerate(identities) if own == one] for one in set(identities)]
        heads = joined(self.n_objects, links)
        return [[k for k, head in enumerate(heads) if head == one] for one in sorted(set(heads))]

    def _candidates(self) -> set[int]:
        """Return the objects whose role varies with the answer, if the answers only exchange roles."""
        roles = []
        for label in self.labels:
            # An object's role is its number of copies, among those of the others, in each alternative.
            chances: list[dict[Hashable, float]] = [defaultdict(float) for _ in range(self.n_objects)]
            for plan, weight in zip(self._plans[label], self._weights[label], strict=True):
                copies = [plan.identity_of.count(plan.identity_of[k]) for k in self._images[0]]
                for own, count in zip(chances, copies, strict=True):
                    own[count, tuple(sorted(copies))] += weight
            roles.append([frozenset((role, round(p, 9)) for role, p in own.items()) for own in chances])
        if any(Counter(row) != Counter(roles[0]) for row in roles):
            return set()
        return {k for k in range(self.n_objects) if len({row[k] for row in roles}) > 1}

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
        return self._best(
            lambda plan: self.signatures(
                [[plan.identity_of[k] for k in own] for own in self._images], visible
            ),
            shares,
        )

    def place_ceiling(self, shares: Sequence[float], *, named: bool) -> float:
        """Return the best accuracy possible from knowing only which relations of position hold.

        Unless the objects are `named`, those of one panel are not told apart. Then "the large one is left of
        the small one" and its opposite are the same arrangement.
        """
        places = {k: k if named else panel.members[0] for panel in self.panels for k in panel.members}
        return self._best(
            lambda plan: [_arrangement(_among(plan.checks, own), places) for own in self._images], shares
        )

    def _best(self, signatures: Callable[[Plan], Sequence[Hashable]], shares: Sequence[float]) -> float:
        """Return the accuracy of the best response to what is seen: a signature of each image of a plan."""
        joint: dict[Hashable, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
        for label, (plans, weights) in enumerate(zip(self._plans, self._weights, strict=True)):
            for plan, weight in zip(plans, weights, strict=True):
                seen = signatures(plan)
                # Choices are shuffled, so an observer can only guess among those with the same signature.
                response = seen[0] if self.n_choices else label
                joint[frozenset(Counter(seen).items())][response] += (
                    weight * shares[label] / seen.count(seen[0])
                )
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
            holds = read.get(check.key, _sameness(check, order, self._poses, exact))
            return holds is None or holds != check.negated

        return {
            label
            for label, rules in enumerate(self._rules)
            if any(all(allows(check, order) for check in rule) for rule in rules for order in orders)
        }

    def fitting_choices(self, equal: tuple[Pattern, ...], *, exact: bool) -> set[int]:
        """Return the choices that may be right, given which objects of all the images are identical."""
        rules = [[c for c in plan.checks if c.relation.name in SAMENESS] for plan in self._plans[0]]

        def fits(images: Sequence[Pattern]) -> bool:
            placed = dict(zip(chain(*self._images), chain(*images), strict=True))
            looks = [placed[index] for index in range(len(placed))]
            return any(
                all(_sameness(check, looks, self._all_poses, exact) != check.negated for check in rule)
                for rule in rules
            )

        others = [set(permutations(equal[:k] + equal[k + 1 :])) for k in range(len(equal))]
        return {k for k, orders in enumerate(others) if any(fits([equal[k], *order]) for order in orders)}

    def _orders(self, equal: Pattern) -> list[Pattern]:
        places = [index for panel in self.panels for index in panel.members]
        orders = []
        for parts in product(*(set(permutations(equal[i] for i in p.members)) for p in self.panels)):
            values = dict(zip(places, (value for part in parts for value in part), strict=True))
            orders.append(tuple(values[index] for index in range(self.n_objects)))
        return orders


def _sameness(check: Check, equal: Sequence[int], poses: Sequence[int], exact: bool) -> bool | None:
    """Tell whether a relation of sameness holds, or return None if pixels cannot tell."""
    if check.relation.name not in SAMENESS:
        return None
    looks = {equal[index] for index in check.objects}
    if check.relation.name != "same":
        return False if len(looks) < len(check.objects) else None
    posed = {(poses[index], equal[index]) for index in check.objects}
    if exact and len(posed) > len({pose for pose, _ in posed}):
        return False
    return True if len(looks) == 1 else None


def _arrangement(checks: Iterable[Check], places: dict[int, int]) -> Hashable:
    """Describe relations of position by each object's place and its parts in them, and not by name."""
    parts: dict[int, list[str]] = {index: [] for index in places}
    for check in checks:
        name, objects, arguments = check.relation.name, check.objects, check.arguments
        if name in SAMENESS or check.construction.redraw or check.attribute:
            continue
        if name == "offset" and (arguments.get("x") or arguments.get("y") or 0) < 0:
            objects = objects[::-1]
            arguments = arguments | {key: 0 - arguments[key] for key in "xy" if arguments.get(key)}
        for rank, index in enumerate(objects):
            parts[index].append(repr((name, arguments, check.negated, name in _UNORDERED or rank)))
    return tuple(sorted((places[index], *sorted(own)) for index, own in parts.items()))


def _among(checks: Iterable[Check], image: list[int]) -> list[Check]:
    """Keep the relations among the objects of one image, renumbered by their order in that image."""
    kept = (check for check in checks if set(check.objects) <= set(image))
    return [replace(check, objects=tuple(map(image.index, check.objects))) for check in kept]


def _pose(own: dict[str, Any], attributes: set[str]) -> Hashable:
    """Return a value that two objects share if the task always draws them alike."""
    pose = own.get("scale"), own.get("rotation")
    is_fixed = attributes <= {"scale", "rotation", "count", "spread", "density"}
    return pose if is_fixed and all(isinstance(value, int | float | None) for value in pose) else object()


def _relevant(answers: Sequence[Answer], layout: Layout) -> set[str]:
    """Return the dimensions of the relations that would not hold just as well with another answer."""
    if layout.choices:
        right, wrong = layout.choices[:2]
        swapped = dict(zip(right + wrong, wrong + right, strict=True))
        sides = [(answers[0].plans, moved) for moved in ({}, swapped)]
    else:
        sides = [(answer.plans, {}) for answer in answers if answer.plans]

    def dimension_of(check: Check) -> str:
        if check.attribute:
            return check.dimension
        # Other tasks' relations of place are read from one image, which cannot show what makes it odd.
        if not layout.odd_image or check.relation.name in SAMENESS or check.construction.redraw:
            return ""
        if check.construction.allows == "contact":
            return "contact"
        return "" if layout.meet(min(check.objects), max(check.objects)) else "position"

    def stated(plan: Plan, dimension: str, moved: dict[int, int]) -> frozenset[Hashable]:
        found: set[Hashable] = set()
        for check in (check for check in plan.checks if dimension_of(check) == dimension):
            objects = tuple(moved.get(index, index) for index in check.objects)
            about = objects if check.arguments.get("kind") == "increasing" else frozenset(objects)
            found.add((repr(check.arguments), about))
        return frozenset(found)

    dimensions = {dimension_of(c) for plans, _ in sides for plan in plans for c in plan.checks} - {""}
    return {
        name
        for name in dimensions
        if len({frozenset(stated(plan, name, moved) for plan in plans) for plans, moved in sides}) > 1
    }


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
