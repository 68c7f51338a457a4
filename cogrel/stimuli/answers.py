"""A task's answers as plans: which objects are copies, which differ, and what else must hold."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from cogrel._errors import suggest
from cogrel._plugins import describe_failure
from cogrel.specs.library import Document
from cogrel.specs.source import Location
from cogrel.specs.task import OneOf, TaskSpec
from cogrel.stimuli.layout import Layout
from cogrel.stimuli.parameters import chooser
from cogrel.stimuli.registry import RELATIONS, REQUIRED, Entry
from cogrel.stimuli.trial import SceneObject

_MAX_ALTERNATIVES = 1000


@dataclass(frozen=True)
class Check:
    """One relation among particular objects."""

    relation: Entry
    objects: tuple[int, ...]
    arguments: dict[str, Any]
    text: str
    location: Location

    def holds(self, scene: Sequence[SceneObject]) -> bool:
        try:
            return self.relation.function(*[scene[index] for index in self.objects], **self.arguments)
        except Exception as error:
            raise self.location.error(f"{self.text} cannot be checked: {describe_failure(error)}.") from error


@dataclass(frozen=True)
class Identity:
    """An object to draw, and the earlier ones that it must differ from."""

    unlike: tuple[int, ...]
    check: Check | None


class Plan:
    """One way of making an answer true."""

    def __init__(self, checks: list[Check], n_objects: int) -> None:
        self.checks = checks
        copies = list(range(n_objects))
        for check in checks:
            if check.relation.name == "same":
                joined = {copies[index] for index in check.objects}
                copies = [min(joined) if head in joined else head for head in copies]
        differences = [check for check in checks if check.relation.name == "different"]
        # The object that `different` names first is the family's first object; later ones are its partners.
        order = list(dict.fromkeys([copies[i] for check in differences for i in check.objects] + copies))
        self.identity_of = [order.index(head) for head in copies]
        unlike: list[dict[int, Check]] = [{} for _ in order]
        for check in differences:
            for a, b in combinations(sorted(self.identity_of[index] for index in check.objects), 2):
                if a == b:
                    raise check.location.error(
                        f"{check.text} can never hold, since two of its objects must also be the same. "
                        "Remove one of the two relations."
                    )
                unlike[b].setdefault(a, check)
        self.identities = [Identity(tuple(edges), next(iter(edges.values()), None)) for edges in unlike]
        self.checks_after: list[list[Check]] = [[] for _ in copies]
        """For each object, the relations that can be checked once it has been placed."""
        for check in checks:
            self.checks_after[max(check.objects)].append(check)

    def holds(self, scene: Sequence[SceneObject]) -> bool:
        return all(check.holds(scene) for check in self.checks)


class Answer:
    """A named answer, with its alternative plans."""

    def __init__(self, name: str, document: Document[TaskSpec], layout: Layout) -> None:
        self.name = name
        self.location = document.at("answers", name)
        self._document, self._layout = document, layout
        spec = document.spec
        own = spec.answers[name]
        branches = self._combine(
            self._expand(own, ("answers", name)) if own else [], self._expand(spec.always, ("always",))
        )
        self.plans = [Plan(checks, len(layout.places)) for _, checks in branches]
        self.weights = [weight for weight, _ in branches]
        self.plan = chooser(self.plans, self.weights)
        self.content = [
            [
                weight,
                [[c.relation.name, c.relation.source_digest, c.objects, repr(c.arguments)] for c in checks],
            ]
            for weight, checks in branches
        ]

    def _expand(
        self, constraints: Sequence[Any], keys: tuple[str | int, ...]
    ) -> list[tuple[float, list[Check]]]:
        """Multiply out every `one_of`, giving the probability and the relations of each branch."""
        branches: list[tuple[float, list[Check]]] = [(1.0, [])]
        for index, constraint in enumerate(constraints):
            if isinstance(constraint, OneOf):
                weights = constraint.weights or [1.0] * len(constraint.one_of)
                options = [
                    (weight / sum(weights) * share, checks)
                    for k, (weight, option) in enumerate(zip(weights, constraint.one_of, strict=True))
                    for share, checks in self._expand(option, (*keys, index, "one_of", k))
                ]
            else:
                options = [(1.0, [self._check(constraint, (*keys, index))])]
            branches = self._combine(branches, options)
        return branches

    def _combine(
        self, first: list[tuple[float, list[Check]]], second: list[tuple[float, list[Check]]]
    ) -> list[tuple[float, list[Check]]]:
        if len(first) * len(second) > _MAX_ALTERNATIVES:
            raise self.location.error(
                f"'{self.name}' has over {_MAX_ALTERNATIVES:,} alternatives. Use fewer."
            )
        return [(p * q, a + b) for p, a in first for q, b in second]

    def _check(self, constraint: dict[str, dict[str, Any]], keys: tuple[str | int, ...]) -> Check:
        ((name, given),) = constraint.items()
        location = self._document.at(*keys, name)
        relation = RELATIONS.find(name, location)
        objects = tuple(k for written in given["objects"] for k in self._layout.find(written, location))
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
        try:
            inspect.signature(relation.function).bind(*objects, **arguments)
        except TypeError:
            raise location.error(f"{text} cannot relate {len(objects)} object(s). Check its list.") from None
        return Check(relation, objects, arguments, text, location)
