"""Drawing attributes so that the relations among them hold.

Related values are drawn all together, and all again if a relation fails. Drawing them one after another
would give the first another range than the last, and so tell which object has which part in the answer.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator, Philox
from numpy.typing import NDArray

from cogrel._support.errors import CogrelError
from cogrel.specs.source import Location
from cogrel.specs.task import rival_keys
from cogrel.stimuli.families.parameters import Sampler
from cogrel.stimuli.relations.dimensions import DIMENSIONS, GROUP_ATTRIBUTES, Dimension, Measures
from cogrel.stimuli.scenes.analogies import contradicted
from cogrel.stimuli.scenes.attributes import Values
from cogrel.stimuli.scenes.checks import COMPARES, HAS, Check, joined
from cogrel.stimuli.scenes.layout import Layout

_LEVELS = 1024
"""How many values stand for a continuous range, where relations bear on it."""
_GRID = 256
_BATCHES = (16, 128, 1024, 8192)
_PILOT_BATCHES, _MOST_BATCHES = 20, 500
_EXAMPLES = {
    "colour": "{palette: 6}",
    "texture": "{choice: [solid, grid, dots]}",
    "count": "{integer: [1, 5]}",
}


class Levels:
    """The values of a sampler as a table, so that many draws can be tried at once."""

    def __init__(self, sampler: Sampler, values: Sequence[float] = ()) -> None:
        rng = Generator(Philox(key=0))
        self.sampler = sampler
        self.values = list(values or sampler.options) or [sampler.draw(rng) for _ in range(_LEVELS)]
        chances = np.array(sampler.chances or [1] * len(self.values), float)
        self.edges, self.is_even = chances.cumsum() / chances.sum(), not np.ptp(chances)
        self._measures: dict[str, Measures] = {}

    def measures(self, dimension: Dimension) -> Measures:
        if dimension.name not in self._measures:
            self._measures[dimension.name] = dimension.measured(self.values)
        return self._measures[dimension.name]

    @cached_property
    def told_by(self) -> set[str]:
        """The dimensions of colour in which two of these colours can be alike only by being alike in all."""

        def distances(dimension: Dimension) -> NDArray[np.float64]:
            return dimension.distance(self.measures(dimension)[None], self.measures(dimension)[:, None])

        apart = distances(DIMENSIONS["colour"]) >= DIMENSIONS["colour"].least
        parts = (DIMENSIONS[name] for name in ("hue", "shade"))
        return {part.name for part in parts if (distances(part)[apart] > part.tolerance).all()}


def _on_a_grid(check: Check, tables: dict[str, Levels]) -> dict[str, Levels]:
    """Round continuous values to a fine grid, on which they can differ by exactly what a relation asks."""
    dimension = DIMENSIONS[check.dimension]
    ranges = {name: levels for name, levels in tables.items() if levels.sampler.continuous}
    (step,) = dimension.measure(check.arguments["by"][0])
    if not (ranges and step):
        return tables
    narrowest = min(np.ptp(levels.measures(dimension)) for levels in ranges.values())
    spacing = step / math.ceil(_GRID * step / narrowest)
    listed = (levels.measures(dimension)[0, 0] for name, levels in tables.items() if name not in ranges)
    origin, rounded = next(listed, 0), {}
    for name, levels in ranges.items():
        points = origin + spacing * np.round((levels.measures(dimension)[:, 0] - origin) / spacing)
        values = (np.exp(points) if dimension.is_ratio else points).tolist()
        rounded[name] = Levels(levels.sampler, list(filter(levels.sampler.permits, values)))
    return tables | rounded


class Dealer:
    """Draws the attributes of one plan."""

    def __init__(
        self,
        checks: Sequence[Check],
        samplers: Sequence[dict[str, Sampler]],
        layout: Layout,
        tables: dict[str, Levels],
    ) -> None:
        """`tables` remembers the levels of each kind of sampler, for all the plans of a task."""
        self._places = layout.places
        self.samplers = own = [dict(each) for each in samplers]
        assigned: dict[tuple[int, str], Check] = {}
        for check in (check for check in checks if check.relation is HAS):
            for index in check.objects:
                if (other := assigned.setdefault((index, check.attribute), check)).key[2] != check.key[2]:
                    raise check.location.error(
                        f"{check.text} and {other.location} both set {check.attribute}. Remove one."
                    )
                own[index][check.attribute] = check.arguments["values"]
                if complaint := rival_keys(own[index]):
                    raise check.location.error(complaint)
        compared = [check for check in checks if check.relation is COMPARES]
        if impossible := contradicted(compared):
            raise impossible.location.error(
                f"{impossible.text} can never hold, since it contradicts the other relations of "
                f"{impossible.attribute}. Remove one of them."
            )
        self._of_groups: list[_Puzzle] = []
        self._of_objects: list[_Puzzle] = []
        for key in sorted({key for each in own for key in each} | {check.attribute for check in compared}):
            puzzles = self._puzzles(key, [check for check in compared if check.attribute == key], tables)
            (self._of_groups if key in GROUP_ATTRIBUTES else self._of_objects).extend(puzzles)
        # What no relation bears on is drawn straight from its sampler.
        solved = {(k, p.key) for p in self._of_objects for objects in p.variables for k in objects}
        self._free = [
            [
                (key, each[key].draw)
                for key in sorted(each)
                if key not in GROUP_ATTRIBUTES and (k, key) not in solved
            ]
            for k, each in enumerate(own)
        ]

    def _puzzles(self, key: str, checks: Sequence[Check], tables: dict[str, Levels]) -> Iterator["_Puzzle"]:
        places, own = self._places, self.samplers
        is_of_groups = key in GROUP_ATTRIBUTES
        bearers = [
            k
            for k, place in enumerate(places)
            if key in own[k] and (k == place.members[0] or not is_of_groups)
        ]
        for check in checks:
            for index in (index for index in check.objects if index not in bearers):
                example = _EXAMPLES.get(key, "{uniform: [LOW, HIGH]}")
                where = "to it" if key == "count" else "to it, or under `attributes`"
                raise check.location.error(
                    f"{check.text} needs the task to give '{places[index].group}' a {key}. "
                    f"Add `{key}: {example}` {where}."
                )
        decks: dict[int, list[int]] = {}
        for index in (index for index in bearers if own[index][key].is_dealt):
            decks.setdefault(id(own[index][key]), []).append(index)
        links = [*(check.objects for check in checks), *decks.values()]
        if is_of_groups:
            links += [[k] for k in bearers if key != "count" or self._count_matters(k)]
        heads = joined(len(places), links)
        for head in sorted({heads[link[0]] for link in links}):
            samplers = {index: own[index][key] for index in bearers if heads[index] == head}
            for sampler in samplers.values():
                if repr(sampler) not in tables:
                    tables[repr(sampler)] = Levels(sampler)
            related = [check for check in checks if heads[check.objects[0]] == head]
            yield _Puzzle(key, samplers, related, tables, places[head].location)

    def _count_matters(self, first: int) -> bool:
        """A fixed count is left out, so that a group with no attributes is not drawn again."""
        last = self._places[self._places[first].members[-1]]
        return last.may_be_absent or "density" in self.samplers[first]

    def of_groups(self, rng: Generator) -> list[Values]:
        """Draw the attributes of the groups, and give them to each member."""
        found: list[Values] = [{} for _ in self._places]
        for puzzle in self._of_groups:
            for first, value in puzzle.solve(rng):
                for index in self._places[first].members:
                    found[index][puzzle.key] = value
        return found

    def of_objects(self, rng: Generator, of_groups: Sequence[Values]) -> Iterator[Values]:
        """Yield all the attributes of each object in turn."""
        found = [dict(values) for values in of_groups]
        for puzzle in self._of_objects:
            for index, value in puzzle.solve(rng):
                found[index][puzzle.key] = value
        for values, free in zip(found, self._free, strict=True):
            yield values | {key: draw(rng) for key, draw in free}


class _Puzzle:
    """One attribute of the objects that are tied together by relations, or by being dealt from one list."""

    def __init__(
        self,
        key: str,
        samplers: dict[int, Sampler],
        checks: Sequence[Check],
        tables: dict[str, Levels],
        location: Location,
    ) -> None:
        self.key, self._location = key, location
        exact = (check for check in checks if (by := check.arguments["by"]) and by[0] == by[1])
        if first_exact := next((check for check in exact if check.dimension == key != "colour"), None):
            tables = _on_a_grid(first_exact, {repr(each): tables[repr(each)] for each in samplers.values()})

        def is_equality(check: Check) -> bool:
            told = (check.dimension in tables[repr(samplers[k])].told_by for k in check.objects)
            return check.arguments["kind"] == "same" and (check.dimension == key or all(told))

        equalities = [check for check in checks if is_equality(check)]
        heads = joined(max(samplers) + 1, [check.objects for check in equalities])
        firsts = sorted({heads[index] for index in samplers})
        self.variables = [[index for index in samplers if heads[index] == first] for first in firsts]
        """The objects that share each value."""
        self._levels: list[Levels] = []
        self._permitted: list[tuple[int, NDArray[np.bool_], Check]] = []
        decks: dict[int, list[int]] = {}
        for number, objects in enumerate(self.variables):
            # A value that is drawn from a list is in a range far more often than the other way round.
            source, *others = sorted(
                (samplers[k] for k in objects), key=lambda s: (not s.is_dealt, not s.options)
            )
            self._levels.append(levels := tables[repr(source)])
            if source.is_dealt:
                decks.setdefault(id(source), []).append(number)
            if others := [
                each
                for each in others
                if each is not source and (each.is_dealt or repr(each) != repr(source))
            ]:
                check = next(check for check in equalities if check.objects[0] in objects)
                if any(each.is_dealt for each in others):
                    raise check.location.error(
                        f"{check.text} joins objects whose {key} is dealt from two lists. Write one list, "
                        "under `attributes`."
                    )
                mask = np.array([all(each.permits(value) for each in others) for value in levels.values])
                self._permitted.append((number, mask, check))
        self._checks = [
            (check, [firsts.index(heads[k]) for k in check.objects])
            for check in checks
            if check not in equalities
        ]
        self._dealt = list(decks.values())
        for deck in (deck for deck in self._dealt if len(deck) > len(self._levels[deck[0]].values)):
            raise location.error(
                f"`deal` has {len(self._levels[deck[0]].values)} values of {key} for {len(deck)} objects. "
                "List more, or use `choice`."
            )
        self._sorted: list[tuple[list[int], Measures]] = []
        self._narrow_the_search()
        list(self.solve(Generator(Philox(key=0)), _PILOT_BATCHES))

    def _narrow_the_search(self) -> None:
        """Deal values that must differ, and sort those that must be in order.

        Fewer draws then fail, and every valid outcome stays as likely as it was.
        """
        for check, numbers in self._checks:
            levels, among = self._levels[numbers[0]], set(numbers)
            if check.arguments["kind"] == "same" or any(self._levels[k] is not levels for k in numbers):
                continue
            touched = [set(deck) for deck in self._dealt if among.intersection(deck)]
            if any(not among <= deck for deck in touched) or any(among & {*own} for own, _ in self._sorted):
                continue
            if not touched and levels.is_even and len(among) <= len(levels.values) < 10 * len(among):
                self._dealt.append(sorted(among))
            if check.arguments["kind"] == "increasing":
                self._sorted.append((numbers, levels.measures(DIMENSIONS[check.dimension])[:, 0]))

    def solve(self, rng: Generator, batches: int = _MOST_BATCHES) -> Iterator[tuple[int, Any]]:
        """Yield each object with its value."""
        blamed: list[Check] = []
        for batch in range(batches):
            n = _BATCHES[min(batch, len(_BATCHES) - 1)] if self._checks or self._permitted else 1
            found = self._passing(self._candidates(n, rng))
            if isinstance(found, Check):
                blamed.append(found)
                continue
            for objects, levels, level in zip(self.variables, self._levels, found.tolist(), strict=True):
                yield from ((index, levels.values[level]) for index in objects)
            return
        raise self._refusal(blamed[-1])

    def _candidates(self, n: int, rng: Generator) -> NDArray[np.intp]:
        """Return `n` draws of every variable, as the numbers of their levels."""
        shares = rng.random((len(self._levels), n))
        drawn = np.array(
            [each.edges.searchsorted(row, "right") for each, row in zip(self._levels, shares, strict=True)]
        )
        for deck in self._dealt:
            drawn[deck] = rng.random((len(self._levels[deck[0]].values), n)).argsort(axis=0)[: len(deck)]
        for numbers, measures in self._sorted:
            order = measures[drawn[numbers]].argsort(axis=0, kind="stable")
            drawn[numbers] = np.take_along_axis(drawn[numbers], order, axis=0)
        return drawn

    def _passing(self, drawn: NDArray[np.intp]) -> NDArray[np.intp] | Check:
        """Return the first draw that satisfies every relation, or else the one that the last draws fail."""
        for number, mask, check in self._permitted:
            if not (drawn := drawn[:, mask[drawn[number]]]).size:
                return check
        for check, numbers in self._checks:
            dimension = DIMENSIONS[check.dimension]
            measures = [self._levels[k].measures(dimension)[drawn[k]] for k in numbers]
            if not (
                drawn := drawn[:, dimension.holds(check.arguments["kind"], measures, check.arguments["by"])]
            ).size:
                return check
        return drawn[:, 0]

    def _refusal(self, check: Check) -> CogrelError:
        dimension, fix = DIMENSIONS[check.dimension], "Give them values in common."
        if check.arguments["kind"] != "same":
            least = (check.arguments["by"] or [dimension.least])[0]
            step = f"a ratio of {least:g}" if dimension.is_ratio else f"{least:g}"
            fix = "Give them more values."
            if least > 1:
                fix = f"A difference must be at least {step}. Give values further apart, or change `by`."
        return check.location.error(
            f"{check.text} never comes true with the values of {self.key} that its objects can take. {fix}"
        )
