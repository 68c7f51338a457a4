"""Relations between relations, and finding comparisons that contradict each other.

A group's pattern ranks its members in one dimension: small, large, small is (0, 1, 0). An analogy is spelled
out as every pair of patterns that would make it true.
"""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, permutations, product

from cogrel.stimuli.relations.dimensions import DIMENSIONS, SHAPE
from cogrel.stimuli.relations.statements import Analogy, Comparison, Group
from cogrel.stimuli.scenes.checks import COMPARES, Check, joined

Pattern = tuple[int, ...]
_MOST_MEMBERS = 4


def objection(analogy: Analogy) -> str:
    """Say why an analogy has no meaning, or return an empty text."""
    first, second = analogy.groups
    if len(first) != len(second) or not 2 <= len(first) <= _MOST_MEMBERS:
        return f"needs two groups of one size, from 2 to {_MOST_MEMBERS}"
    for name in analogy.dimensions:
        if analogy.order != "ignored" and not (name in DIMENSIONS and DIMENSIONS[name].is_ordered):
            return f"has an `order`, and {name} has none. Use size or shade, or remove `order`"
    if analogy.rearranged and len(set(analogy.dimensions)) > 1:
        return "can rearrange values only within one dimension. Name one"
    return ""


def spellings(analogy: Analogy) -> Iterator[tuple[list[Comparison], list[list[Comparison]]]]:
    """Yield each pattern of the first group, with the patterns of the second that go with it."""
    (first, second), (one, other) = analogy.groups, analogy.dimensions
    ordered = analogy.order != "ignored"
    ranks = product(range(len(first)), repeat=len(first))
    patterns = sorted({_standard(pattern, ordered) for pattern in ranks})
    for pattern in patterns:
        mirrored = tuple(max(pattern) - rank for rank in pattern)
        alike = {"reversed": [mirrored], "either": [pattern, mirrored]}.get(analogy.order, [pattern])
        if analogy.rearranged:
            orders = [p for p in sorted(set(permutations(pattern))) if _standard(p, ordered) not in alike]
            partners = [_linked(first + second, pattern + order, one) for order in orders]
        else:
            fitting = [p for p in patterns if (p in alike) == analogy.is_same]
            partners = [_stated(second, p, other, ordered) for p in fitting]
        yield _stated(first, pattern, one, ordered), partners


def _standard(pattern: Pattern, ordered: bool) -> Pattern:
    ranks = sorted(set(pattern)) if ordered else list(dict.fromkeys(pattern))
    return tuple(map(ranks.index, pattern))


def _linked(group: Group, pattern: Pattern, dimension: str) -> list[Comparison]:
    equals = [tuple(k for k, own in zip(group, pattern, strict=True) if own == rank) for rank in set(pattern)]
    return [Comparison("same", dimension, (members,)) for members in equals if len(members) > 1]


def _stated(group: Group, pattern: Pattern, dimension: str, ordered: bool) -> list[Comparison]:
    firsts = tuple(group[pattern.index(rank)] for rank in range(max(pattern) + 1))
    apart = Comparison("increasing" if ordered else "different", dimension, (firsts,))
    return _linked(group, pattern, dimension) + ([apart] if len(firsts) > 1 else [])


def contradicted(checks: Sequence[Check]) -> Check | None:
    """Return a comparison that cannot hold with the others, whatever values the objects may take."""
    n = 1 + max((index for check in checks for index in check.objects), default=0)
    stated = [(check, *found) for check in checks if (found := _comparison(check))]
    for dimension in dict.fromkeys(name for _, _, name in stated):
        # Objects of one colour are of one hue and shade.
        implying = dimension, DIMENSIONS[dimension].attribute if dimension != SHAPE else SHAPE
        heads = joined(n, [c.objects for c, kind, name in stated if kind == "same" and name in implying])
        before: dict[int, set[int]] = {}
        for check, kind, name in stated:
            if name != dimension or kind == "same":
                continue
            classes = [heads[index] for index in check.objects]
            if len(set(classes)) < len(classes):
                return check
            if kind == "increasing":
                for lower, higher in pairwise(classes):
                    before.setdefault(higher, set()).add(lower)
                try:
                    TopologicalSorter(before).prepare()
                except CycleError:
                    return check
    return None


def _comparison(check: Check) -> tuple[str, str] | None:
    """Return the kind and the dimension of a check that compares objects."""
    if check.relation is COMPARES:
        return check.arguments["kind"], check.dimension
    return (
        (check.relation.name, SHAPE)
        if check.relation.name in ("same", "different") and not check.negated
        else None
    )
