"""Reading the relations that a task writes for one answer, into alternative lists of checks."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any, NamedTuple

from cogrel._support.errors import suggest
from cogrel.specs.base import parse
from cogrel.specs.library import Document
from cogrel.specs.source import Location, placed
from cogrel.specs.task import ODD, REST, InImages, OneOf, Slot, TaskSpec
from cogrel.stimuli.registry import EACH, RELATIONS, REQUIRED, RegisteredFunction
from cogrel.stimuli.relations.dimensions import DIMENSIONS, SHAPE
from cogrel.stimuli.relations.statements import Analogy, Assignment, Comparison, Group
from cogrel.stimuli.scenes import analogies
from cogrel.stimuli.scenes.attributes import attribute_samplers
from cogrel.stimuli.scenes.checks import COMPARES, HAS, UNSHARED, Check
from cogrel.stimuli.scenes.layout import Layout
from cogrel.stimuli.scenes.names import applications

_MAX_ALTERNATIVES = 1000
_Keys = tuple[str | int, ...]


class _Unspelled(NamedTuple):
    """An analogy, which is spelled out once the other relations of its alternative are known."""

    analogy: Analogy
    text: str
    location: Location


class Branch(NamedTuple):
    """One alternative, with its probability and its names."""

    weight: float
    checks: list[Any]
    names: tuple[str, ...] = ()


class ConstraintReader:
    def __init__(self, document: Document[TaskSpec], layout: Layout, answer: str, location: Location) -> None:
        self._document, self._layout, self._answer, self._location = document, layout, answer, location
        self._label = document.spec.answer_names.index(answer)

    def branches(self) -> list[Branch]:
        spec, images = self._document.spec, range(len(self._layout.choices))
        found = self._expand(spec.always, ("always",), images)
        if spec.answers:
            own = spec.answers[self._answer]
            found = self._combine(self._expand(own, ("answers", self._answer), images) if own else [], found)
        spelled: list[Branch] = []
        for branch in found:
            if not (options := self._spelled(branch)):
                _, text, location = next(c for c in branch.checks if isinstance(c, _Unspelled))
                raise location.error(f"{text} can never hold with the other relations. Remove one of them.")
            spelled += options
            self._limit(len(spelled))
        return spelled

    def _expand(self, constraints: Sequence[Any], keys: _Keys, images: Sequence[int]) -> list[Branch]:
        """Expand every `one_of` into branches."""
        branches = [Branch(1.0, [])]
        for index, constraint in enumerate(constraints):
            if isinstance(constraint, OneOf):
                weights = constraint.weights or [1.0] * len(constraint.one_of)
                options = []
                for k, (weight, option) in enumerate(zip(weights, constraint.one_of, strict=True)):
                    name = (constraint.names or ())[k : k + 1]
                    for share, checks, names in self._expand(option, (*keys, index, "one_of", k), images):
                        options.append(Branch(weight / sum(weights) * share, checks, name + names))
            elif isinstance(constraint, InImages):
                if not self._layout.odd_image:
                    raise self._document.at(*keys, index).error(
                        "`rest` and `odd` hold relations only in a task with `odd_image`. Add that."
                    )
                options = self._combine(
                    self._expand(constraint.rest, (*keys, index, REST), [k for k in images if k]),
                    self._expand(constraint.odd, (*keys, index, ODD), [k for k in images if not k]),
                )
            else:
                options = [Branch(1.0, self._checks(constraint, (*keys, index), images))]
            branches = self._combine(branches, options)
        return branches

    def _combine(self, first: list[Branch], second: list[Branch]) -> list[Branch]:
        self._limit(len(first) * len(second))
        return [Branch(p * q, a + b, m + n) for p, a, m in first for q, b, n in second]

    def _limit(self, alternatives: int) -> None:
        if alternatives > _MAX_ALTERNATIVES:
            raise self._location.error(
                f"'{self._answer}' has over {_MAX_ALTERNATIVES:,} alternatives. Use fewer."
            )

    def _spelled(self, branch: Branch) -> list[Branch]:
        """Replace each analogy by the patterns that the other relations allow, all equally likely."""
        at = next((k for k, check in enumerate(branch.checks) if isinstance(check, _Unspelled)), None)
        if at is None:
            return [branch]
        analogy, text, location = branch.checks[at]

        def tried(statements: list[Comparison]) -> Branch | None:
            own = [check for each in statements for check in self._compared(each, text, location)]
            checks = [*branch.checks[:at], *own, *branch.checks[at + 1 :]]
            is_possible = not analogies.contradicted([c for c in checks if isinstance(c, Check)])
            return branch._replace(checks=checks) if is_possible else None

        by_first, total = [], 0
        for first, partners in analogies.spellings(analogy):
            whole = [tried(first + second) for second in partners] if tried(first) else []
            if options := [spelled for each in whole if each and (spelled := self._spelled(each))]:
                by_first.append(options)
                self._limit(total := total + sum(map(len, options)))
        return [
            each._replace(weight=each.weight / len(by_first) / len(options))
            for options in by_first
            for spelled in options
            for each in spelled
        ]

    def _negations(self, given: dict[str, Any], keys: _Keys, images: Sequence[int]) -> list[Check]:
        relation = {name: value for name, value in given.items() if name != "margin"}
        (name,), where, negations = relation, self._document.at(*keys, "margin"), []
        if RELATIONS.find(name, location := self._document.at(*keys, name)).construction.restates:
            raise location.error(
                f"`{name.replace('_', '-')}` cannot go under `not`, which would allow differences too small "
                "to see. Say what holds in its place."
            )
        for check in self._checks(relation, keys, images):
            if check.relation.name == UNSHARED:
                raise check.location.error(
                    f"{check.text} cannot go under `not`. Say which objects are shared, with `same`."
                )
            arguments, known = dict(check.arguments), check.relation.arguments
            if "margin" in given:
                if "within" not in known:
                    raise where.error(
                        f"{check.text} has no tolerance, so it takes no margin. Add a `gap` instead."
                    )
                arguments["within"] = known["within"].check("margin", given["margin"], where)
            text = f"`not: {check.text[1:]}"
            negations.append(replace(check, arguments=arguments, text=text, negated=True))
        return negations

    def _checks(self, constraint: dict[str, dict[str, Any]], keys: _Keys, images: Sequence[int]) -> list[Any]:
        ((name, given),) = constraint.items()
        if name == "not":
            return self._negations(given, (*keys, name), images)
        location = self._document.at(*keys, name)
        relation = RELATIONS.find(name, location)
        applied = applications(given["objects"], self._layout, self._label, images, location)
        text = f"`{relation.name}: [{', '.join(given['objects'])}]`"
        known = {"each": EACH} | relation.arguments
        arguments = {}
        for key in sorted(given.keys() - {"objects"}):
            where = self._document.at(*keys, name, key)
            if key not in known:
                raise where.error(f"'{key}' is not a parameter of {name}. {suggest(key, relation.arguments)}")
            arguments[key] = known[key].check(key, given[key], where)
        for key, argument in relation.arguments.items():
            if argument.default is REQUIRED and key not in arguments:
                raise location.error(f"{text} needs '{key}'. Write `{name}: {{objects: [...], {key}: ...}}`.")
        if "each" not in relation.arguments and arguments.pop("each", False):
            if len({len(group) for group in applied[0]}) > 1:
                raise location.error(f"{text} has `each`, so its groups must be of one size. Check them.")
            applied = [[(k,) for k in members] for groups in applied for members in zip(*groups, strict=True)]
        return [c for groups in applied for c in self._applied(relation, groups, arguments, text, location)]

    def _applied(
        self,
        relation: RegisteredFunction,
        groups: list[Group],
        arguments: dict[str, Any],
        text: str,
        location: Location,
    ) -> list[Any]:
        objects = tuple(index for group in groups for index in group)
        if len(set(objects)) < len(objects):
            raise location.error(f"{text} names an object twice. Name each once.")
        if relation.name == UNSHARED:
            if len(groups) < 2:
                raise location.error(f"{text} needs two groups or more. Within one group, use `different`.")
            pairs = (pair for two in combinations(groups, 2) for pair in product(*two))
            return [self._check(relation, pair, arguments, text, location) for pair in pairs]
        restates = relation.construction.restates
        try:
            inspect.signature(relation.function).bind(*(groups if restates else objects), **arguments)
        except TypeError:
            things = f"{len(groups)} group(s)" if restates else f"{len(objects)} object(s)"
            raise location.error(f"{text} cannot relate {things}. Check its list.") from None
        if not restates:
            return [self._check(relation, objects, arguments, text, location)]
        try:
            statements = relation.function(*groups, **arguments)
        except ValueError as error:
            raise location.error(f"{text} cannot be used: {error}.") from None
        return [check for statement in statements for check in self._restated(statement, text, location)]

    def _check(
        self,
        relation: RegisteredFunction,
        objects: Group,
        arguments: dict[str, Any],
        text: str,
        location: Location,
        dimension: str = "",
    ) -> Check:
        may_lack = any(self._layout.places[index].may_be_absent for index in objects)
        return Check(relation, objects, arguments, text, location, dimension=dimension, may_lack=may_lack)

    def _restated(
        self, statement: Comparison | Analogy | Assignment, text: str, location: Location
    ) -> list[Any]:
        if isinstance(statement, Comparison):
            return self._compared(statement, text, location)
        if isinstance(statement, Assignment):
            return self._assigned(statement, text, location)
        problem = analogies.objection(statement)
        if any(self._layout.places[index].may_be_absent for group in statement.groups for index in group):
            problem = "needs groups with a fixed `count`"
        if problem:
            raise location.error(f"{text} {problem}.")
        return [_Unspelled(statement, text, location)]

    def _compared(self, statement: Comparison, text: str, location: Location) -> list[Check]:
        kind, dimension, groups, by, if_drawn = statement
        objects = self._bearers(dimension, groups, text, location)
        if len(objects) < 2:
            things = "objects" if sum(map(len, groups)) < 2 else "groups"
            raise location.error(f"{text} needs two {things} or more. Check its list.")
        if dimension == SHAPE:
            return [self._check(RELATIONS.find(kind, location), objects, {}, text, location, SHAPE)]
        places, spec = self._layout.places, self._document.spec
        if if_drawn and not any(dimension in spec.attributes_of(places[k].group) for k in objects):
            return []
        arguments = {"kind": kind, "dimension": dimension, "by": by}
        return [self._check(COMPARES, objects, arguments, text, location, dimension)]

    def _assigned(self, statement: Assignment, text: str, location: Location) -> list[Check]:
        data = placed(statement.values, location)
        slot, checks = parse(Slot, data), []
        for name, values in attribute_samplers(slot, data, ()).items():
            objects = self._bearers(name, statement.groups, text, location)
            for index in objects if name == "count" else ():
                own = self._document.spec.objects[self._layout.places[index].group].counts
                if not min(own) <= min(slot.counts) <= max(slot.counts) <= max(own):
                    raise location.error(
                        f"{text} gives a count outside the group's own, {min(own)} to {max(own)}. Widen that."
                    )
            arguments = {"attribute": name, "values": values}
            checks.append(self._check(HAS, objects, arguments, text, location, name))
        return checks

    def _bearers(self, dimension: str, groups: Sequence[Group], text: str, location: Location) -> Group:
        """Return the objects that have a value in a dimension: all, or the first of each group."""
        if dimension == SHAPE or not DIMENSIONS[dimension].of_groups:
            return tuple(index for group in groups for index in group)
        if not all(group == self._layout.places[group[0]].members for group in groups):
            raise location.error(
                f"{text} is about the {dimension} of whole groups. Name each by its own name."
            )
        return tuple(group[0] for group in groups)
