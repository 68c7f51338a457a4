"""The attributes that a task gives its objects, and drawing an object again so that it has them."""

import copy
import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cogrel.specs.library import Document
from cogrel.specs.source import Map
from cogrel.specs.task import MAX_CANVAS, Attributes, Count, TaskSpec, rival_keys
from cogrel.stimuli.families.parameters import Sampler, samplers
from cogrel.stimuli.families.variant import STYLE, TRANSFORMS
from cogrel.stimuli.registry import Argument
from cogrel.stimuli.rendering.changes import Change, changed
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.rendering.textures import Texture, interior
from cogrel.stimuli.scenes.layout import Layout
from cogrel.stimuli.shapes.geometric import Length

_Amount = Annotated[float, Field(gt=0, le=MAX_CANVAS**2)]
ATTRIBUTES = {
    "size": Argument(Length),
    "orientation": Argument(float),
    "colour": STYLE["colour"],
    "texture": Argument(Texture),
    **{key: TRANSFORMS[key] for key in ("scale", "rotation", "mirror")},
    "count": Argument(Count),
    "area": Argument(_Amount),
    "spread": Argument(Length),
    "density": Argument(_Amount),
}
_POSE = ("rotation", "scale")
_NOT_ON_SOLIDS = ("texture", "area", "mirror")

Values = dict[str, Any]
"""The attributes of one object, with those of its group."""


def attribute_samplers(section: Attributes, data: Map, keys: tuple[str, ...]) -> dict[str, Sampler]:
    given = section.given()
    if count := getattr(section, "count", None):
        given["count"] = count
    return samplers(given, ATTRIBUTES, data, keys, "an object", may_deal=True)


def own_samplers(task: Document[TaskSpec], layout: Layout) -> list[dict[str, Sampler]]:
    """Return each object's samplers. Objects that share a dealt one are dealt from one list."""
    shared, groups = attribute_samplers(task.spec.attributes, task.data, ("attributes",)), {}
    for name, slot in task.spec.objects.items():
        groups[name] = own = shared | attribute_samplers(slot, task.data, ("objects", name))
        if complaint := rival_keys(own):
            raise task.at("objects", name).error(complaint)
        if own.keys() & {"spread", "density"} and (slot.at or slot.grid):
            raise task.at("objects", name).error(
                "A `spread` or `density` needs a region, with no `at` or `grid`."
            )
        if task.spec.camera and (own.keys() & _NOT_ON_SOLIDS or len(slot.counts) > 1):
            raise task.at("objects", name).error(
                f"With a `camera`, objects take no {', '.join(_NOT_ON_SOLIDS)} or varying count. Remove it."
            )
    return [groups[place.group] for place in layout.places]


def own_scale(sprite: Sprite, values: Values, task_scale: float) -> float:
    """Return the factor that gives an object its `size` or `scale`."""
    if "size" not in values:
        return values.get("scale", 1)
    if not sprite.radius:
        raise Unusable("is a point, which cannot be given a size")
    return values["size"] * task_scale * sprite.canvas.zoom / 2 / sprite.radius


def scale_for_area(sprites: Sequence[Sprite], scales: Sequence[float], area: float) -> float:
    """Return the further factor at which a group covers an area in pixels. Its lines keep their width."""
    inside = edge = 0.0
    measures = {id(sprite): _area_and_edge(sprite) for sprite in dict.fromkeys(sprites)}
    for sprite, scale in zip(sprites, scales, strict=True):
        own_inside, own_edge = measures[id(sprite)]
        inside, edge = inside + own_inside * scale**2, edge + own_edge * scale
    if not inside:
        raise Unusable("has no inside, so its group cannot be given an area")
    return (math.sqrt(edge**2 + 4 * inside * area) - edge) / (2 * inside)


def _area_and_edge(sprite: Sprite) -> tuple[float, float]:
    """Return the area within an outline, and that of the half of its line which lies outside."""
    if sprite.picture is not None:
        return float(np.sum(sprite.coverage) / 255), 0
    return interior(sprite.geometry).area, sprite.geometry.length * sprite.line_width / 2


def with_attributes(sprite: Sprite, values: Values, scale: float) -> Sprite:
    """Draw an object again. It stays a copy of those that it was a copy of."""
    rotation, mirror = values.get("rotation", 0), values.get("mirror", False)
    if "orientation" in values:
        own = sprite.values["rotation"] + sprite.values.get("up_to", {}).get("rotation", 0)
        rotation = values["orientation"] + (own if mirror else -own)
    look = {key: values[key] for key in ("colour", "texture") if key in values}
    if values.keys() <= {"count", "spread", "density"}:
        result = copy.copy(sprite)
    else:
        result = changed(sprite, Change(scale=scale, rotation=rotation, mirror=mirror, **look))
    result.form, result.attributes = sprite.original, values
    if pose := {key: values[key] for key in _POSE if key in values}:
        result.values = result.values | {"pose": pose}
    return result
