"""From a task's relations to a rule that answers by distances.

Each way in which an answer can be true calls some pairs of images the same, and others different. Its
evidence is the sum of (threshold - distance) over the first, less that over the second, and the answer with
the most evidence is given. Where every answer names as many pairs of each kind, the threshold cancels. What
is left is the nearest for matching, and the furthest for oddity.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise, product

import numpy as np
from numpy.typing import NDArray

from cogrel._support.errors import CogrelError
from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.relations.dimensions import DIMENSIONS, SHAPE
from cogrel.stimuli.scenes.answers import Answer
from cogrel.stimuli.scenes.checks import COMPARES, Check, joined
from cogrel.stimuli.scenes.layout import Layout

Floats = NDArray[np.float64]
_Pair = tuple[int, int]
_Statement = tuple[str, _Pair, int]
"""A dimension, two objects, and 1 if they are the same in it or -1 if they differ."""
_Stated = frozenset[_Statement]
_Pattern = frozenset[tuple[_Pair, int]]
_MOST_PATTERNS, _CANDIDATES = 5000, 400
_ALMOST = 0.999
"""Of two answers that both fit, the one that leaves less open is given."""
_OPPOSITE = {"same": "different", "different": "same"}


class Rule:
    """Raises an error for a task whose answers do not differ in what is the same."""

    def __init__(self, task: Document[TaskSpec]) -> None:
        self.task, layout = task.name, Layout(task)
        self.whole_images = layout.odd_image
        """Whether it compares a trial's images, and not its objects."""
        self.objects = [place.name for place in layout.places]
        n = len(task.spec.answer_names)
        by_answer = [{_odd_one(k, n)} for k in range(n)] if layout.odd_image else _patterns(task, layout)
        if not all(by_answer) or len(set().union(*by_answer)) < sum(map(len, by_answer)):
            raise _no_rule(task, "its answers do not differ in which objects are the same")
        patterns = [(label, dict(each)) for label, own in enumerate(by_answer) for each in own]
        pairs = sorted({pair for _, pattern in patterns for pair in pattern})
        if not layout.odd_image and any(layout.places[k].may_be_absent for pair in pairs for k in pair):
            raise _no_rule(task, "the number of objects to compare differs between its trials")
        self.pairs = np.array(pairs)
        self._labels = np.array([label for label, _ in patterns])
        self._weights = np.array([[each.get(pair, 0) for pair in pairs] for _, each in patterns], np.float64)
        # Or the answer that says most would win. What an answer leaves open counts as agreeing with it.
        said = np.abs(self._weights)
        self._open = (said.max(axis=0) - said) * (len(set(said.sum(axis=1))) > 1)
        self.needs_threshold = len(set(self._weights.sum(axis=1))) > 1 or bool(self._open.any())

    def evidence(self, distances: Floats, threshold: float) -> Floats:
        """Map (trial, pair) to (trial, answer)."""
        each = threshold * self._weights.sum(axis=1) - distances @ self._weights.T
        each += _ALMOST * np.abs(threshold - distances) @ self._open.T
        return np.stack([each[:, self._labels == k].max(axis=1) for k in np.unique(self._labels)], axis=1)

    def fit(self, distances: Floats, labels: NDArray[np.int64]) -> float:
        """Return the threshold that answers most trials rightly: of several, the one in the middle."""
        values = np.unique(distances)
        edges = np.concatenate([values[:1] - 1e-9, (values[:-1] + values[1:]) / 2, values[-1:] + 1e-9])
        edges = edges[np.unique(np.linspace(0, len(edges) - 1, _CANDIDATES).round().astype(int))]
        right = np.array([accuracy(self.evidence(distances, edge), labels) for edge in edges])
        best = edges[right == right.max()]
        return float(best[len(best) // 2])


def best_answers(evidence: Floats) -> NDArray[np.bool_]:
    """Mark the answers with the most evidence. Sums in another order may differ in their last bits."""
    rounding = 1e-12 * np.abs(evidence).max(axis=1, keepdims=True)
    return evidence >= evidence.max(axis=1, keepdims=True) - rounding


def accuracy(evidence: Floats, labels: NDArray[np.int64]) -> float:
    """Return the expected accuracy, when a tie is settled by a guess."""
    best = best_answers(evidence)
    return float(np.mean(best[np.arange(len(labels)), labels] / best.sum(axis=1).clip(1)))


def _no_rule(task: Document[TaskSpec], reason: str) -> CogrelError:
    return CogrelError(
        f"{task.name} cannot be answered by similarity: {reason}. "
        "Choose a task of matching, oddity or same-different, or train a head with --set model.readout=head."
    )


def _odd_one(odd: int, n: int) -> _Pattern:
    return frozenset((pair, -1 if odd in pair else 1) for pair in combinations(range(n), 2))


def _patterns(task: Document[TaskSpec], layout: Layout) -> list[set[_Pattern]]:
    """Return the patterns of each answer, with objects numbered as a trial presents them."""
    stated = []
    for label, name in enumerate(task.spec.answer_names):
        # What is said of a wrong choice is how it was made, and no part of the rule.
        shown = {index: k for k, index in enumerate(layout.given)}
        for k, index in enumerate(layout.choices[0] if layout.choices else ()):
            shown[index] = len(layout.given) + label * len(layout.choices[0]) + k
        plans = Answer(name, task, layout).plans
        own = {_statements(plan.checks, len(layout.places), shown) for plan in plans}
        stated.append(_in_any_order(task, own, _swaps(task, layout, shown)))
    # What holds under every answer is no evidence for any.
    everywhere = frozenset.intersection(*(each for own in stated for each in own))
    return [{_summed(each - everywhere) for each in own} for own in stated]


def _statements(checks: Iterable[Check], n: int, shown: Mapping[int, int]) -> _Stated:
    """Return all that follows about pairs: a copy of a copy is a copy, and differs from what that does."""
    said: dict[str, dict[str, list[Sequence[int]]]] = defaultdict(lambda: defaultdict(list))
    for check in checks:
        kind = check.arguments["kind"] if check.relation is COMPARES else check.relation.name
        if check.negated:
            kind = _OPPOSITE.get(kind, "") if len(check.objects) == 2 else ""
        if kind in _OPPOSITE and not (check.attribute and DIMENSIONS[check.dimension].of_groups):
            said[check.attribute or SHAPE][kind].append(check.objects)
    found = set()
    for dimension, kinds in said.items():
        head = joined(n, kinds["same"])
        unlike = {(head[a], head[b]) for each in kinds["different"] for a, b in product(each, each) if a != b}
        for a, b in combinations(shown, 2):
            if head[a] == head[b] or (head[a], head[b]) in unlike:
                found.add((dimension, _pair(shown[a], shown[b]), 1 if head[a] == head[b] else -1))
    return frozenset(found)


def _pair(a: int, b: int) -> _Pair:
    return min(a, b), max(a, b)


def _summed(statements: Iterable[_Statement]) -> _Pattern:
    weights = Counter[_Pair]()
    for _, pair, sign in statements:
        weights[pair] += sign
    return frozenset((pair, weight) for pair, weight in weights.items() if weight)


def _swaps(task: Document[TaskSpec], layout: Layout, shown: Mapping[int, int]) -> list[_Pair]:
    """Return pairs of objects that only their names tell apart, such as the members of a scattered group."""
    alike = defaultdict(list)
    for index, slot in shown.items():
        place = layout.places[index]
        own = task.spec.objects[place.group].model_dump_json(exclude={"count"})
        alike[own, place.anchors, index in layout.given].append(slot)
    return [pair for slots in alike.values() for pair in pairwise(slots)]


def _in_any_order(task: Document[TaskSpec], patterns: set[_Stated], swaps: Sequence[_Pair]) -> set[_Stated]:
    """Add every order of those objects, or their names would tell the subject which ones to compare."""
    waiting = list(patterns)
    while waiting:
        pattern = waiting.pop()
        for a, b in swaps:
            moved = {a: b, b: a}
            other = frozenset(
                (d, _pair(moved.get(x, x), moved.get(y, y)), sign) for d, (x, y), sign in pattern
            )
            if other not in patterns:
                patterns.add(other)
                waiting.append(other)
        if len(patterns) > _MOST_PATTERNS:
            raise _no_rule(task, f"its objects can be grouped in over {_MOST_PATTERNS:,} ways")
    return patterns
