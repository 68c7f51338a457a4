"""The built-in relations of form: which objects are copies."""

import cmath
import math
from collections.abc import Hashable
from typing import Literal

from cogrel.stimuli.registry import RELATIONS, Construction, register_relation
from cogrel.stimuli.rendering.changes import mirror_image
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.trial import SceneObject

Axis = Literal["vertical", "horizontal", "bisector"]


def _form(item: SceneObject) -> Hashable:
    return item._sprite.original.key


@register_relation("same")
def same(first: SceneObject, second: SceneObject, *others: SceneObject) -> bool:
    """All the objects are copies of one object.

    They have the same pixels, unless the family's `up_to` or the task's attributes change them.
    """
    model, form = first._sprite, _form(first)
    for item in (second, *others):
        sprite = item._sprite
        if sprite.key != model.key and (_form(item) != form or sprite.reflected != model.reflected):
            return False
    return True


@register_relation("different")
def different(first: SceneObject, second: SceneObject, *others: SceneObject) -> bool:
    """No two of the objects are copies or reflections of each other, or have the same pixels.

    The object that is named first is the family's first object. The others are made from it by the family's
    rule under `different`.
    """
    items = (first, second, *others)
    return len({item._sprite.key for item in items}) == len(set(map(_form, items))) == len(items)


@register_relation("no-shared-objects")
def no_shared_objects(first: SceneObject, second: SceneObject) -> bool:
    """No object of one group is also in another of the groups.

    Within a group, objects may be the same or different.
    """
    # A task applies this to each pair of objects from two of the groups.
    return different(first, second)


def _reflection(first: SceneObject, second: SceneObject, *, axis: Axis = "vertical") -> Sprite:
    between = complex(second._x - first._x, second._y - first._y)
    normal = {"vertical": 1, "horizontal": 1j, "bisector": between}[axis]
    return mirror_image(first._sprite, math.degrees(cmath.phase(normal)))


@RELATIONS.register("reflected", construction=Construction(redraw=_reflection))
def reflected(first: SceneObject, second: SceneObject, *, axis: Axis = "vertical") -> bool:
    """Each of two objects is the mirror image of the other.

    Parameters
    ----------
    axis
        The direction of the mirror. The `bisector` lies at right angles to the line between their anchors.
    """
    pairs = ((first, second), (second, first))
    return any(_reflection(a, b, axis=axis).key == b._sprite.key for a, b in pairs)
