"""A JSON Schema of the spec language, with every registered shape and relation, for editors."""

from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import models_json_schema

from cogrel._support.lists import as_list
from cogrel.specs.library import KINDS
from cogrel.specs.task import ODD, REST
from cogrel.specs.variables import REFERENCE
from cogrel.stimuli.families.controls import CHANGES
from cogrel.stimuli.families.variant import STYLE, TRANSFORMS
from cogrel.stimuli.registry import EACH, RELATIONS, SHAPES, Argument, RegisteredFunction
from cogrel.stimuli.scenes.attributes import ATTRIBUTES

OBJECTS = (
    "The objects that the relation is about. Name an object, a group, a member of a group such as `left.1`, "
    "or a run of members such as `items.1-4`."
)
NEGATION = (
    "The relation inside it must fail, as in `not: {inside: [a, b]}`. It cannot hold `no-shared-objects` or "
    "a relation of attributes. Use the opposite relation there, or `one_of`."
)
MARGIN = (
    "The relation must fail even with a tolerance of this distance, as in "
    "`not: {between: [a, b, c], margin: 6}`. It is only for relations that take `within`."
)
_Schema = dict[str, Any]
_OF_STIMULI = (
    *("TaskSpec", "Slot", "Attributes", "Constraints", "OneOf", "InImages", "Camera"),
    *("FamilySpec", "Form", "Variant", "Different", "Distribution"),
)


def json_schema() -> _Schema:
    """Return one schema for all kinds of spec file."""
    _, top = models_json_schema([(model, "validation") for model in KINDS.values()])
    definitions = top["$defs"]
    shapes = {
        entry.name: _entry(entry, _values(TRANSFORMS | entry.arguments, random=True)) for entry in SHAPES
    }

    def retype(model: str, key: str, **schema: Any) -> None:
        """Replace the schema of a model's field, keeping its description and default."""
        properties = definitions[model]["properties"]
        properties[key] = _annotations(properties[key]) | schema

    for name in ("FamilySpec", "Form", "Variant"):
        retype(name, "shape", anyOf=[{"enum": list(shapes)}, _mapping(shapes, 1)])
        retype(name, "style", **_mapping(_values(STYLE, random=True)))
    retype("FamilySpec", "up_to", **_mapping(_values(CHANGES, random=True)))

    names = _one_or_more({"type": ["string", "integer"]})
    shared = {
        "objects": {"description": OBJECTS, **names},
        "each": {"description": EACH.description, "type": "boolean"},
    }
    relations = {
        entry.name: {"anyOf": [names, _entry(entry, shared | _values(entry.arguments))]}
        for entry in RELATIONS
    }
    margin = {"description": MARGIN, "type": "number", "minimum": 0}
    negation = {"not": {"description": NEGATION, **_mapping(relations | {"margin": margin})}}
    kinds = [_mapping(relations | negation, 1), _reference("OneOf"), _reference("InImages")]
    definitions["Constraints"] = _one_or_more({"anyOf": kinds})
    for key in (ODD, REST):
        retype("InImages", key, **_reference("Constraints"))
    retype("OneOf", "one_of", type="array", items=_reference("Constraints"))
    retype("TaskSpec", "always", **_reference("Constraints"))
    answer = {"anyOf": [_reference("Constraints"), {"type": "null"}]}
    retype("TaskSpec", "answers", type="object", additionalProperties=answer)
    definitions["Slot"]["type"] = ["object", "null"]
    for key, values in _values(ATTRIBUTES, random=True).items():
        for name in ("Slot", "Attributes"):
            if key in definitions[name]["properties"]:
                retype(name, key, anyOf=[*values["anyOf"], {"type": "null"}])
    retype("Camera", "turn", anyOf=[{"type": "number"}, _reference("Distribution")])
    retype("Slot", "shape", type="object")
    definitions["Stage"]["type"] = ["object", "integer"]
    definitions["Factor"]["type"] = ["object", "array"]
    for name in ("ConditionSpec", "PretrainingSpec"):
        definitions[name]["type"] = ["object", "string"]

    for name in _OF_STIMULI:
        definitions[name] = _with_variables(definitions[name])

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


def _with_variables(schema: _Schema) -> _Schema:
    """Return a schema in which `$NAME` may stand for any inner value."""
    result = dict(schema)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            result[key] = _or_variable(schema[key])
    if "prefixItems" in schema:
        result["prefixItems"] = list(map(_or_variable, schema["prefixItems"]))
    if "properties" in schema:
        result["properties"] = {key: _or_variable(inner) for key, inner in schema["properties"].items()}
    if "anyOf" in schema:
        result["anyOf"] = list(map(_with_variables, schema["anyOf"]))
    return result


def _or_variable(schema: _Schema) -> _Schema:
    schema, variable = _with_variables(schema), {"type": "string", "pattern": REFERENCE}
    if "anyOf" in schema:
        return schema | {"anyOf": [*schema["anyOf"], variable]}
    if schema.keys() & {"$ref", "enum", "const"}:
        return _annotations(schema) | {"anyOf": [schema, variable]}
    types = as_list(schema.get("type", "string"))
    # A pattern bears only on text, so the other types stay as they are.
    return schema if "string" in types else schema | variable | {"type": [*types, "string"]}


def _annotations(schema: _Schema) -> _Schema:
    return {key: schema[key] for key in ("description", "default") if key in schema}


def _reference(name: str) -> _Schema:
    return {"$ref": f"#/$defs/{name}"}


def _one_or_more(item: _Schema) -> _Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _mapping(properties: _Schema, limit: int | None = None) -> _Schema:
    size = {"minProperties": limit, "maxProperties": limit} if limit else {}
    return {"type": "object", "properties": properties, "additionalProperties": False, **size}


def _entry(entry: RegisteredFunction, properties: _Schema) -> _Schema:
    return {"description": entry.description, **_mapping(properties)}


def _values(arguments: Mapping[str, Argument], random: bool = False) -> _Schema:
    drawn = [_reference("Distribution")] if random else []
    return {
        name: {"description": argument.description, "anyOf": [argument.adapter.json_schema(), *drawn]}
        for name, argument in arguments.items()
    }
