"""The built-in relations of attributes, such as `same-colour` and `larger`.

Each takes groups of objects' indices, and restates what it says in a few basic terms. `scenes.constraints`
turns those statements into checks.
"""

import math
from collections.abc import Callable
from itertools import combinations, product
from typing import Any, Literal, NamedTuple

from pydantic import PositiveFloat

from cogrel.specs.base import AnyCase, AnySpelling, OneOrMore, Pair, Range
from cogrel.stimuli.registry import RELATIONS, Construction, F
from cogrel.stimuli.relations.dimensions import DIMENSIONS, SHAPE, Kind

Group = tuple[int, ...]
Order = Literal["ignored", "same", "reversed", "either"]
_OF_OBJECTS = (SHAPE, *(name for name, each in DIMENSIONS.items() if not each.of_groups))
_WITHOUT_DEGREES = (SHAPE, "texture")


def _one_of(names: tuple[str, ...]) -> Any:
    return AnySpelling[Literal[names]]  # type: ignore[misc, valid-type]


_Any: Any = _one_of((SHAPE, *DIMENSIONS))
_Ordered: Any = _one_of(tuple(name for name, each in DIMENSIONS.items() if each.is_ordered))
_OfObjects: Any = _one_of(_OF_OBJECTS)
_Attribute: Any = _one_of(_OF_OBJECTS[1:])
_By = PositiveFloat | Range[PositiveFloat] | None


class Comparison(NamedTuple):
    """Objects, or groups, are the same, all different, or in increasing order, in one dimension."""

    kind: Kind
    dimension: str
    groups: tuple[Group, ...]
    by: tuple[float, float] | None = None
    """The least and the greatest difference."""
    if_drawn: bool = False
    """Whether it is void where the task does not draw the attribute."""


class Analogy(NamedTuple):
    """Two groups show the same relation among their members, or different ones."""

    is_same: bool
    groups: tuple[Group, Group]
    dimensions: tuple[str, str]
    order: Order
    rearranged: bool = False


class Assignment(NamedTuple):
    """Objects take these attributes, in place of those that they have otherwise."""

    groups: tuple[Group, ...]
    values: dict[str, Any]


Statements = list[Comparison] | list[Analogy] | list[Assignment]


def _relation(name: str) -> Callable[[F], F]:
    return RELATIONS.register(name, None, Construction(restates=True), gives_way=True)


def _compared(kind: Kind, dimension: str, groups: tuple[Group, ...], by: Any = None) -> list[Comparison]:
    limits = (by, math.inf) if isinstance(by, float) else by
    if limits and dimension in _WITHOUT_DEGREES:
        raise ValueError(f"{dimension} has no degrees of difference. Remove 'by'")
    if limits and DIMENSIONS[dimension].is_ratio and limits[0] < 1:
        raise ValueError("its 'by' is the ratio of the larger to the smaller. Make it 1 or more")
    return [Comparison(kind, dimension, groups, limits)]


@_relation("same-in")
def same_in(*groups: Group, dimension: OneOrMore[_Any]) -> Statements:
    """The objects are the same in one dimension, or in each of several.

    Parameters
    ----------
    dimension
        The dimensions in which they are the same.
    """
    return [Comparison("same", name, groups) for name in dimension]


@_relation("different-in")
def different_in(*groups: Group, dimension: _Any, by: _By = None) -> Statements:
    """No two of the objects are the same in a dimension.

    Parameters
    ----------
    dimension
        The dimension in which they differ.
    by
        The least difference, such as `1.5`, or a range of differences, such as `[2, 3]`. The default depends
        on the dimension.
    """
    return _compared("different", dimension, groups, by)


@_relation("no-shared-values")
def no_shared_values(first: Group, second: Group, *others: Group, dimension: _Attribute) -> Statements:
    """No object of one group has the same value as an object of another group.

    Within a group, objects may have the same value.

    Parameters
    ----------
    dimension
        The dimension in which the groups share no value.
    """
    pairs = (pair for two in combinations((first, second, *others), 2) for pair in product(*two))
    return [Comparison("different", dimension, (pair,)) for pair in pairs]


@_relation("increasing")
def increasing(*groups: Group, dimension: _Ordered, by: _By = None) -> Statements:
    """Each object is larger, darker or more numerous than the one before.

    Parameters
    ----------
    dimension
        The dimension that increases.
    by
        The least difference, such as `1.5`, or a range of differences, such as `[2, 3]`. The default depends
        on the dimension.
    """
    return _compared("increasing", dimension, groups, by)


@_relation("decreasing")
def decreasing(*groups: Group, dimension: _Ordered, by: _By = None) -> Statements:
    """Each object is larger, darker or more numerous than the next.

    Parameters
    ----------
    dimension
        The dimension that decreases.
    by
        The least difference, such as `1.5`, or a range of differences, such as `[2, 3]`. The default depends
        on the dimension.
    """
    if not DIMENSIONS[dimension].of_groups:
        groups = tuple((index,) for group in groups for index in group)
    return _compared("increasing", dimension, groups[::-1], by)


@_relation("same-except")
def same_except(*groups: Group, dimension: OneOrMore[_OfObjects]) -> Statements:
    """The objects are the same in shape, size, colour, texture and orientation, apart from those named.

    Parameters
    ----------
    dimension
        The dimensions in which they are free to differ.
    """
    free = {DIMENSIONS[name].attribute if name in DIMENSIONS else name for name in dimension}
    rest = (name for name in (SHAPE, "size", "colour", "texture", "orientation") if name not in free)
    return [Comparison("same", name, groups, if_drawn=True) for name in rest]


@_relation("same-relation")
def same_relation(
    first: Group, second: Group, *, dimension: Pair[_OfObjects], order: AnyCase[Order] = "ignored"
) -> Statements:
    """The members of one group are related to each other as the members of a second group are.

    For example, small-large-small is related in size as red-blue-red is in colour. Both groups need the same
    number of members, from 2 to 4. Every pattern of the first group that the task's other relations allow is
    equally likely.

    Parameters
    ----------
    dimension
        One dimension for both groups, or one for each.
    order
        With `ignored`, only which members are equal matters. With `same`, they must also rise and fall
        together. With `reversed`, one group rises where the other falls. `either` allows both. Only size and
        shade have an order.
    """
    return [Analogy(True, (first, second), dimension, order)]


@_relation("different-relation")
def different_relation(
    first: Group,
    second: Group,
    *,
    dimension: Pair[_OfObjects],
    order: AnyCase[Order] = "ignored",
    rearranged: bool = False,
) -> Statements:
    """The members of one group are not related to each other as the members of a second group are.

    Parameters
    ----------
    dimension
        One dimension for both groups, or one for each.
    order
        What would count as the same relation, as in `same-relation`.
    rearranged
        Whether the second group has the very values of the first, in another order.
    """
    return [Analogy(False, (first, second), dimension, order, rearranged)]


@_relation("has")
def has(
    *groups: Group,
    size: Any = None,
    orientation: Any = None,
    colour: Any = None,
    texture: Any = None,
    count: Any = None,
    area: Any = None,
    spread: Any = None,
    density: Any = None,
) -> Statements:
    """The objects take these attributes in place of their own, as in `has: {objects: left, colour: red}`.

    Parameters
    ----------
    size
        The `size` that they take.
    orientation
        The `orientation` that they take.
    colour
        The `colour` that they take.
    texture
        The `texture` that they take.
    count
        The `count` that they take.
    area
        The `area` that they take.
    spread
        The `spread` that they take.
    density
        The `density` that they take.
    """
    given = {"size": size, "orientation": orientation, "colour": colour, "texture": texture}
    given |= {"count": count, "area": area, "spread": spread, "density": density}
    if not (values := {key: value for key, value in given.items() if value is not None}):
        raise ValueError("it names no attribute. Add one, as in `has: {objects: [a], colour: red}`")
    return [Assignment(groups, values)]


def _about_by(dimension: str) -> str:
    if dimension in _WITHOUT_DEGREES:
        return f"This cannot be used, since {dimension} has no degrees of difference."
    measure = "ratio" if DIMENSIONS[dimension].is_ratio else "difference"
    return f"The least {measure}, or a range for it."


def _name_for(name: str, general: Callable[..., Statements], dimension: str, meaning: str) -> None:
    """Register a short name for a general relation in one dimension."""

    def alike(*groups: Group) -> Statements:
        return general(*groups, dimension=[dimension])

    def unlike(*groups: Group, by: _By = None) -> Statements:
        return general(*groups, dimension=dimension, by=by)

    function: Callable[..., Statements] = alike if general is same_in else unlike
    function.__doc__ = f"{meaning}\n\nParameters\n----------\nby\n    {_about_by(dimension)}"
    _relation(name)(function)


for _name in (SHAPE, *DIMENSIONS):
    _name_for(f"same-{_name}", same_in, _name, f"All have the same {_name}.")
    _name_for(f"different-{_name}", different_in, _name, f"No two have the same {_name}.")
for _name, _more, _less, _meaning in (
    ("size", "larger", "smaller", "Each object is {} than the next."),
    ("shade", "darker", "lighter", "Each object is {} than the next."),
    ("count", "more", "fewer", "Each group has {} members than the next."),
):
    _name_for(_more, decreasing, _name, _meaning.format(_more))
    _name_for(_less, increasing, _name, _meaning.format(_less))
