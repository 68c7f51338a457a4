"""Compiling a task's answers into plans.

Each answer is expanded into one plan for every combination of its `one_of` options. A plan says which
objects are copies of each other, which must differ, and which other relations must hold.
"""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice, permutations, product
from typing import Any, NamedTuple

import numpy as np

from cogrel._support.errors import suggest
from cogrel._support.plugins import describe_failure
from cogrel.specs.library import Document
from cogrel.specs.source import Location
from cogrel.specs.task import OneOf, TaskSpec
from cogrel.stimuli.families.parameters import chooser
from cogrel.stimuli.registry import RELATIONS, REQUIRED, Construction, RegisteredFunction
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.scenes.layout import Layout
from cogrel.stimuli.trial import SceneObject

UNSHARED = "no-shared-objects"
SAMENESS = ("same", "different", UNSHARED)
"""The relations that say only which objects are copies."""
_MAX_ALTERNATIVES = 1000
_MAX_ORDERS = 24


@dataclass(frozen=True)
class Check:
    """A relation applied to particular objects, which are given by their indices in the layout."""

    relation: RegisteredFunction
    objects: tuple[int, ...]
    arguments: dict[str, Any]
    text: str
    location: Location
    negated: bool = False

    @property
    def construction(self) -> Construction:
        return self.relation.construction

    @property
    def key(self) -> tuple[str, tuple[int, ...], str]:
        """What it is about, whether or not it is negated."""
        return self.relation.name, self.objects, repr(self.arguments)

    def holds(self, scene: Sequence[SceneObject]) -> bool:
        return bool(self.call(self.relation.function, *[scene[k] for k in self.objects])) != self.negated

    def where(self, scene: Sequence[SceneObject]) -> Any:
        """Return a mask of the positions where it holds, when one object's coordinates are arrays."""
        function = self.construction.where or self.relation.function
        return np.not_equal(self.call(function, *[scene[k] for k in self.objects]), self.negated)

    def call(self, function: Any, *leading: Any) -> Any:
        try:
            return function(*leading, **self.arguments)
        except Unusable:
            raise
        except Exception as error:
            raise self.location.error(f"{self.text} cannot be checked: {describe_failure(error)}.") from error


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
        parts = [part for check in checks for part in _parts(check)]
        self.steps = [PlacementStep(index, parts, layout) for index in range(len(copies))]
        self.exacting = any(c.construction.broadcasts or c.construction.arrange for c in checks)
        """Whether early positions often leave no room for a later object, so that placement restarts more."""
        foils = {index for choice in layout.choices[1:] for index in choice}
        self.rule = [check for check in checks if foils.isdisjoint(check.objects)]
        """The relations that name no wrong choice."""
        self.visible = [
            check
            for check in checks
            if check.relation.name in SAMENESS
            or all(layout.meet(*two) for two in combinations(check.objects, 2))
        ]
        """The relations that a viewer can see. Positions in the images of two choices are unrelated."""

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


def joined(n: int, links: Iterable[Sequence[int]]) -> list[int]:
    """Give each of `n` objects the lowest index among those that a chain of links joins it to."""
    heads = list(range(n))
    for link in links:
        linked = {heads[index] for index in link}
        heads = [min(linked) if head in linked else head for head in heads]
    return heads


def _parts(check: Check) -> list[Check]:
    if check.negated or not check.construction.pairwise:
        return [check]
    return [replace(check, objects=pair) for pair in combinations(check.objects, 2)]


class _Branch(NamedTuple):
    weight: float
    checks: list[Check]
    names: tuple[str, ...] = ()


class Answer:
    """A named answer, with its alternative plans."""

    def __init__(self, name: str, document: Document[TaskSpec], layout: Layout) -> None:
        spec = document.spec
        self.name = name
        self.location = document.at("choices") if spec.choices else document.at("answers", name)
        self._document, self._layout = document, layout
        branches = self._expand(spec.always, ("always",))
        if not spec.choices:
            own = spec.answers[name]
            branches = self._combine(self._expand(own, ("answers", name)) if own else [], branches)
        self.plans = [Plan(branch.checks, "/".join(branch.names), layout) for branch in branches]
        self.weights = [branch.weight for branch in branches]
        self.plan = chooser(self.plans, self.weights)
        self.content = [[branch.weight, list(map(_content, branch.checks))] for branch in branches]
        self.compares_choices = any(self._fits_by_design(foil) for foil in layout.choices[1:])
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
        for order in islice(permutations(others), _MAX_ORDERS if self.compares_choices else 1):
            moved = list(scene)
            for places, source in zip(choices, (foil, *order), strict=True):
                for place, index in zip(places, choices[source], strict=True):
                    moved[place] = scene[index]
            for plan in self.plans:
                if all(c.holds(moved) for c in (plan.visible if self.compares_choices else plan.rule)):
                    return True
        return False

    def _expand(self, constraints: Sequence[Any], keys: tuple[str | int, ...]) -> list[_Branch]:
        """Expand every `one_of` into branches, each with its probability and its relations."""
        branches = [_Branch(1.0, [])]
        for index, constraint in enumerate(constraints):
            if isinstance(constraint, OneOf):
                weights = constraint.weights or [1.0] * len(constraint.one_of)
                options = []
                for k, (weight, option) in enumerate(zip(weights, constraint.one_of, strict=True)):
                    name = (constraint.names or ())[k : k + 1]
                    for share, checks, names in self._expand(option, (*keys, index, "one_of", k)):
                        options.append(_Branch(weight / sum(weights) * share, checks, name + names))
            else:
                options = [_Branch(1.0, self._checks(constraint, (*keys, index)))]
            branches = self._combine(branches, options)
        return branches

    def _combine(self, first: list[_Branch], second: list[_Branch]) -> list[_Branch]:
        if len(first) * len(second) > _MAX_ALTERNATIVES:
            raise self.location.error(
                f"'{self.name}' has over {_MAX_ALTERNATIVES:,} alternatives. Use fewer."
            )
        return [_Branch(p * q, a + b, m + n) for p, a, m in first for q, b, n in second]

    def _negation(self, given: dict[str, Any], keys: tuple[str | int, ...]) -> Check:
        check, *_ = self._checks({name: value for name, value in given.items() if name != "margin"}, keys)
        if check.relation.name == UNSHARED:
            raise check.location.error(
                f"{check.text} cannot go under `not`. Say which objects are shared, with `same`."
            )
        arguments, where = dict(check.arguments), self._document.at(*keys, "margin")
        if "margin" in given:
            if "within" not in check.relation.arguments:
                raise where.error(
                    f"{check.text} has no tolerance, so it takes no margin. Add a `gap` instead."
                )
            arguments["within"] = check.relation.arguments["within"].check("margin", given["margin"], where)
        return replace(check, arguments=arguments, text=f"`not: {check.text[1:]}", negated=True)

    def _checks(self, constraint: dict[str, dict[str, Any]], keys: tuple[str | int, ...]) -> list[Check]:
        ((name, given),) = constraint.items()
        if name == "not":
            return [self._negation(given, (*keys, name))]
        location = self._document.at(*keys, name)
        relation = RELATIONS.find(name, location)
        groups = [self._layout.find(written, location) for written in given["objects"]]
        objects = tuple(index for group in groups for index in group)
        text = f"`{relation.name}: [{', '.join(given['objects'])}]`"
        if len(set(objects)) < len(objects):
            raise location.error(f"{text} names an object twice. Name each once.")
        arguments = {}
        for key in sorted(given.keys() - {"objects"}):
            where = self._document.at(*keys, name, key)
            if key not in relation.arguments:
                raise where.error(f"'{key}' is not a parameter of {name}. {suggest(key, relation.arguments)}")
            arguments[key] = relation.arguments[key].check(key, given[key], where)
        for key, argument in relation.arguments.items():
            if argument.default is REQUIRED and key not in arguments:
                raise location.error(f"{text} needs '{key}'. Write `{name}: {{objects: [...], {key}: ...}}`.")
        if relation.name == UNSHARED:
            if len(groups) < 2:
                raise location.error(f"{text} needs two groups or more. Within one group, use `different`.")
            pairs = (pair for two in combinations(groups, 2) for pair in product(*two))
            return [Check(relation, pair, arguments, text, location) for pair in pairs]
        try:
            inspect.signature(relation.function).bind(*objects, **arguments)
        except TypeError:
            raise location.error(f"{text} cannot relate {len(objects)} object(s). Check its list.") from None
        return [Check(relation, objects, arguments, text, location)]


def _content(check: Check) -> list[Any]:
    name = f"not {check.relation.name}" if check.negated else check.relation.name
    return [name, check.relation.origin, check.objects, repr(check.arguments)]
