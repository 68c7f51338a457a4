"""The built-in relations, each a check on placed objects."""

from collections.abc import Hashable
from itertools import combinations, pairwise

from pydantic import NonNegativeFloat

from cogrel.stimuli.registry import register_relation
from cogrel.stimuli.trial import SceneObject


def _form(item: SceneObject) -> Hashable:
    return (item._sprite.form or item._sprite).key


@register_relation("same")
def same(first: SceneObject, second: SceneObject, *others: SceneObject) -> bool:
    """All the objects are copies: pixel for pixel, or up to the changes that their family declares."""
    return _form(first) == _form(second) and all(_form(first) == _form(other) for other in others)


@register_relation("different")
def different(first: SceneObject, second: SceneObject, *others: SceneObject) -> bool:
    """No two of the objects are copies, or have the same pixels."""
    items = (first, second, *others)
    return len({item._sprite.key for item in items}) == len(set(map(_form, items))) == len(items)


@register_relation("left-of")
def left_of(first: SceneObject, second: SceneObject, *others: SceneObject, by: NonNegativeFloat = 0) -> bool:
    """Each object ends at least `by` to the left of where the next begins."""
    return all(a.box[2] + by <= b.box[0] for a, b in pairwise((first, second, *others)))


@register_relation("above")
def above(first: SceneObject, second: SceneObject, *others: SceneObject, by: NonNegativeFloat = 0) -> bool:
    """Each object ends at least `by` above where the next begins."""
    return all(a.box[3] + by <= b.box[1] for a, b in pairwise((first, second, *others)))


@register_relation("gap")
def gap(
    first: SceneObject,
    second: SceneObject,
    *others: SceneObject,
    min: NonNegativeFloat = 0,
    max: NonNegativeFloat | None = None,
) -> bool:
    """The least distance between the geometries of any two of the objects lies in [`min`, `max`]."""
    distances = (a.geometry.distance(b.geometry) for a, b in combinations((first, second, *others), 2))
    return all(min <= distance and (max is None or distance <= max) for distance in distances)
