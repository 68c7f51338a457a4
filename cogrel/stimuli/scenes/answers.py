"""Compiling a task's answers into plans.

Each answer is expanded into one plan for every combination of its `one_of` options. A plan says which
objects are copies of each other, which must differ, and which other relations must hold.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice, permutations

from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.parameters import chooser
from cogrel.stimuli.scenes.checks import SAMENESS, UNSHARED, Check, joined
from cogrel.stimuli.scenes.constraints import ConstraintReader
from cogrel.stimuli.scenes.layout import Layout
from cogrel.stimuli.trial import SceneObject

_MAX_ORDERS = 24


@dataclass(frozen=True)
class Identity:
    """A set of objects that are copies of each other, and so share one drawn shape."""

    first: int
    """The index of its first object."""
    unlike: tuple[int, ...]
    """The earlier identities that it must differ from."""
    check: Check | None


class PlacementStep:
    """The constraints on one object's position, given the objects that were placed before it."""

    def __init__(self, index: int, checks: Sequence[Check], layout: Layout) -> None:
        self.checks = own = [check for check in checks if max(check.objects) == index]
        self.guides = [
            c for c in own if c.construction.broadcasts or (c.construction.where and len(c.objects) == 2)
        ]
        self.redraw = next((c for c in own if c.construction.redraw and not c.negated), None)
        starting = (c for c in checks if min(c.objects) == index and not c.negated)
        self.arrangement = next((c for c in starting if c.construction.arrange), None)
        touching = {k for c in own if c.construction.allows == "contact" and not c.negated for k in c.objects}
        nesting = {k for c in own if c.construction.allows == "nesting" for k in c.objects}
        self.neighbours = [
            (k, layout.nesting or k in nesting)
            for k in range(index)
            if k not in touching and layout.meet(k, index)
        ]
        """The earlier objects that it must not touch, each with whether one may lie inside the other."""


class Plan:
    """One way to make an answer true: the identities to draw, and a placement step for each object."""

    def __init__(self, checks: list[Check], case: str, layout: Layout) -> None:
        self.checks, self.case = checks, case
        asserted = [check for check in checks if not check.negated]
        sames = [check.objects for check in asserted if check.relation.name == "same"]
        reflections = [check.objects for check in asserted if check.construction.redraw]
        self._same = joined(len(layout.places), sames)
        copies = joined(len(layout.places), sames + reflections)
        differences = [check for check in asserted if check.relation.name == "different"]
        # The object that `different` names first is the family's first object; later ones are its partners.
        order = list(dict.fromkeys([copies[i] for check in differences for i in check.objects] + copies))
        self.identity_of = [order.index(head) for head in copies]
        unlike: list[dict[int, Check]] = [{} for _ in order]
        for (a, b), check in self._pairs(differences).items():
            unlike[b][a] = check
        self.unshared = self._pairs(check for check in asserted if check.relation.name == UNSHARED)
        """The pairs of identities that are drawn independently, but must not turn out to be one object."""
        self.identities = [
            Identity(head, tuple(edges), next(iter(edges.values()), None))
            for head, edges in zip(order, unlike, strict=True)
        ]
        # Attributes are settled before any object is placed.
        self._parts = [part for check in checks if not check.attribute for part in _parts(check)]
        self._layout = layout
        self.steps = [PlacementStep(index, self._parts, layout) for index in range(len(copies))]
        self.exacting = any(c.construction.broadcasts or c.construction.arrange for c in checks)
        """Whether early positions often leave no room for a later object, so that placement restarts more."""
        foils = {index for choice in layout.choices[1:] for index in choice}
        self.rule = [check for check in checks if foils.isdisjoint(check.objects)]
        """The relations that name no wrong choice."""
        self.visible = [
            check
            for check in checks
            if check.relation.name in SAMENESS
            or check.attribute
            or layout.odd_image
            or all(layout.meet(*two) for two in combinations(check.objects, 2))
        ]
        """The relations that a viewer can see. Positions in the images of two `choices` are unrelated."""
        # Those of few objects are the quickest to check, and the likeliest to fail for a wrong choice.
        self.visible.sort(key=lambda check: len(check.objects))

    def steps_without(self, absent: set[int]) -> list[PlacementStep]:
        """Return the placement steps of a trial that lacks some objects."""
        lacking = [check for check in self._parts if check.may_lack and check.relation.name not in SAMENESS]
        if not (absent and lacking):
            return self.steps
        parts = [
            part for check in self._parts if (part := check.without(absent) if check.may_lack else check)
        ]
        return [PlacementStep(index, parts, self._layout) for index in range(len(self.steps))]

    def _pairs(self, checks: Iterable[Check]) -> dict[tuple[int, int], Check]:
        """Return each pair of identities that must differ, with the first relation that says so."""
        pairs: dict[tuple[int, int], Check] = {}
        for check in checks:
            for a, b in combinations(sorted(self.identity_of[index] for index in check.objects), 2):
                if a == b:
                    raise check.location.error(
                        f"{check.text} can never hold, since two of its objects must also be the same. "
                        "Remove one of the two relations."
                    )
                pairs.setdefault((a, b), check)
        return pairs

    def holds(self, scene: Sequence[SceneObject]) -> bool:
        """Tell whether a scene has this answer. Relations that involve a wrong choice are ignored."""
        return all(check.holds(scene) for check in self.rule)

    def ensures(self, check: Check) -> bool:
        """Tell whether a relation follows from this plan's own, and so holds in all of its trials."""
        if check.negated or check.relation.name not in SAMENESS:
            return any((own.key, own.negated) == (check.key, check.negated) for own in self.checks)
        if check.relation.name == "same":
            return len({self._same[index] for index in check.objects}) == 1
        pairs = combinations(sorted(self.identity_of[index] for index in check.objects), 2)
        return all(a in self.identities[b].unlike or (a, b) in self.unshared for a, b in pairs)


def _parts(check: Check) -> list[Check]:
    if check.negated or not check.construction.pairwise:
        return [check]
    return [replace(check, objects=pair) for pair in combinations(check.objects, 2)]


class Answer:
    """A named answer, with its alternative plans."""

    def __init__(self, name: str, document: Document[TaskSpec], layout: Layout) -> None:
        key = document.spec.answers_key
        self.name, self._layout = name, layout
        self.location = document.at(key, name) if key == "answers" else document.at(key)
        branches = ConstraintReader(document, layout, name, self.location).branches()
        self.plans = [Plan(branch.checks, "/".join(branch.names), layout) for branch in branches]
        self.weights = [branch.weight for branch in branches]
        self.plan = chooser(self.plans, self.weights)
        self.content = [[branch.weight, [check.content for check in branch.checks]] for branch in branches]
        self.compares_choices = layout.odd_image or any(map(self._fits_by_design, layout.choices[1:]))
        """Whether the right choice is known only beside the others, as the odd one out is."""

    def _fits_by_design(self, foil: list[int]) -> bool:
        """Tell whether some plan makes a wrong choice satisfy the rule in all of its trials."""
        moved = dict(zip(self._layout.choices[0], foil, strict=True))
        rules = (
            [replace(check, objects=tuple(moved.get(k, k) for k in check.objects)) for check in plan.rule]
            for plan in self.plans
        )
        return any(all(map(plan.ensures, rule)) for rule in rules for plan in self.plans)

    def fits_choice(self, scene: Sequence[SceneObject], foil: int) -> bool:
        """Tell whether the wrong choice with this number would be right as well."""
        choices = self._layout.choices
        others = [0 if k == foil else k for k in range(1, len(choices))]
        # What is said of the images beside an odd one is said of each, so their order does not matter.
        orders = _MAX_ORDERS if self.compares_choices and not self._layout.odd_image else 1
        for order in islice(permutations(others), orders):
            moved = list(scene)
            for places, source in zip(choices, (foil, *order), strict=True):
                for place, index in zip(places, choices[source], strict=True):
                    moved[place] = scene[index]
            for plan in self.plans:
                if all(c.holds(moved) for c in (plan.visible if self.compares_choices else plan.rule)):
                    return True
        return False
