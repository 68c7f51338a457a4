"""How one mapping is laid over another: the rule behind `extends`, `variants` and `sizes`."""

from collections.abc import Iterator
from typing import Any

from cogrel.specs.source import Map, standard_key

# How many levels below each key are merged entry by entry. Anything else is replaced whole.
_MERGED_LEVELS = {"shape": 2, "style": 1, "objects": 2, "trials": 1, "trials_by_task": 2, "settings": 1}
_MERGED_LEVELS |= {"paper_settings": 1, "up_to": 1, "slurm": 1, "grid": 1, "camera": 1}
_MERGED_LEVELS |= {"attributes": 1, "variables": 1, "factors": 1}


def overlay(parent: Map, child: Map) -> Map:
    """Return the parent's keys with the child's on top."""
    if "shape" in parent and "shape" in child and _shape_name(parent) != _shape_name(child):
        parent = parent.without("shape", "different", "variants", "sizes", "declared_cues")
    merged = parent.without()
    merged.location = child.location
    if isinstance(sizes := parent.get("sizes"), Map):
        # An inherited size must not silently undo what the child has set.
        changed = set(_settings(child))
        merged["sizes"] = sizes.without(*(s for s in sizes if changed.intersection(_settings(sizes[s]))))
    for key in child:
        inherited = merged.get(key)
        merged.take(child, key)
        if key == "sizes" and isinstance(inherited, Map) and isinstance(child[key], Map):
            merged[key] = _merge(inherited, child[key], 1)
            for size in inherited.keys() & child[key].keys():
                if isinstance(inherited[size], Map) and isinstance(child[key][size], Map):
                    merged[key][size] = overlay(inherited[size], child[key][size])
        elif key == "shape" and isinstance(child[key], str) and inherited is not None:
            merged.take(parent, key)
        else:
            merged[key] = _merge(inherited, child[key], _MERGED_LEVELS.get(key, 0))
    return merged


def _merge(parent: Any, child: Any, levels: int) -> Any:
    if not (levels and isinstance(parent, Map) and isinstance(child, Map)):
        return child
    merged = parent.without()
    for key in child:
        merged.take(child, key)
        merged[key] = _merge(parent.get(key), child[key], levels - 1)
    return merged


def _shape_name(data: Map) -> str:
    shape = data["shape"]
    return standard_key(str(next(iter(shape), "") if isinstance(shape, dict) else shape))


def _settings(form: Any) -> Iterator[str]:
    """Yield the name of everything that a family's form sets."""
    if not isinstance(form, dict):
        return
    yield from form.keys() & {"different", "anchor", "padding"}
    shape = form.get("shape")
    for parameters in (form.get("style"), *(shape.values() if isinstance(shape, dict) else ())):
        if isinstance(parameters, dict):
            yield from parameters
