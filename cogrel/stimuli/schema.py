"""A JSON Schema of the spec language, with every registered shape and relation, for editors."""

import inspect
from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import models_json_schema

from cogrel.specs.library import KINDS
from cogrel.stimuli.families.controls import CHANGES
from cogrel.stimuli.families.variant import STYLE, TRANSFORMS
from cogrel.stimuli.registry import RELATIONS, SHAPES, Argument, RegisteredFunction

_Schema = dict[str, Any]


def json_schema() -> _Schema:
    """Return one schema for all kinds of spec file."""
    _, top = models_json_schema([(model, "validation") for model in KINDS.values()])
    definitions = top["$defs"]
    shapes = {
        entry.name: _entry(entry, _values(TRANSFORMS | entry.arguments, random=True)) for entry in SHAPES
    }

    def retype(model: str, key: str, **schema: Any) -> None:
        """Replace the schema of a model's field, keeping its description."""
        properties = definitions[model]["properties"]
        properties[key] = {"description": properties[key]["description"], **schema}

    for name in ("FamilySpec", "Form", "Variant"):
        retype(name, "shape", anyOf=[{"enum": list(shapes)}, _mapping(shapes, 1)])
        retype(name, "style", **_mapping(_values(STYLE, random=True)))
    retype("FamilySpec", "up_to", **_mapping(_values(CHANGES, random=True)))

    names = _one_or_more({"type": ["string", "integer"]})
    relations = {
        entry.name: {"anyOf": [names, _entry(entry, {"objects": names, **_values(entry.arguments)})]}
        for entry in RELATIONS
    }
    negation = {"not": _mapping(relations | {"margin": {"type": "number", "minimum": 0}})}
    constraints = _one_or_more({"anyOf": [_mapping(relations | negation, 1), _reference("OneOf")]})
    definitions["Constraints"] = constraints
    definitions["OneOf"]["properties"]["one_of"] = {"type": "array", "items": _reference("Constraints")}
    retype("TaskSpec", "always", **_reference("Constraints"))
    answer = {"anyOf": [_reference("Constraints"), {"type": "null"}]}
    retype("TaskSpec", "answers", type="object", additionalProperties=answer)
    definitions["Slot"]["type"] = ["object", "null"]
    for name, key in (("Slot", "scale"), ("Slot", "rotation"), ("Camera", "turn")):
        retype(name, key, anyOf=[{"type": "number"}, _reference("Distribution")])
    retype("Slot", "shape", type="object")
    definitions["Stage"]["type"] = ["object", "integer"]
    for name in ("ConditionSpec", "PretrainingSpec"):
        definitions[name]["type"] = ["object", "string"]

    cases = []
    for kind, model in KINDS.items():
        # A spec that extends another may leave out what it inherits.
        required = definitions[model.__name__].pop("required")
        definitions[model.__name__]["anyOf"] = [{"required": required}, {"required": ["extends"]}]
        cases.append({"if": {"properties": {"kind": {"const": kind}}}, "then": _reference(model.__name__)})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "cogrel spec",
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(KINDS)}},
        "allOf": cases,
        "$defs": definitions,
    }


def _reference(name: str) -> _Schema:
    return {"$ref": f"#/$defs/{name}"}


def _one_or_more(item: _Schema) -> _Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _mapping(properties: _Schema, limit: int | None = None) -> _Schema:
    size = {"minProperties": limit, "maxProperties": limit} if limit else {}
    return {"type": "object", "properties": properties, "additionalProperties": False, **size}


def _entry(entry: RegisteredFunction, properties: _Schema) -> _Schema:
    return {"description": inspect.getdoc(entry.function) or "", **_mapping(properties)}


def _values(arguments: Mapping[str, Argument], random: bool = False) -> _Schema:
    drawn = [_reference("Distribution")] if random else []
    return {name: {"anyOf": [argument.adapter.json_schema(), *drawn]} for name, argument in arguments.items()}
