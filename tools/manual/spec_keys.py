"""The reference page of specs, made from their pydantic classes and the registered shapes and relations."""

import inspect
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from cogrel.specs import base, distribution, family, source, study, suite, task
from cogrel.specs.colour import Colour
from cogrel.specs.library import KINDS
from cogrel.stimuli import schema
from cogrel.stimuli.families.controls import CHANGES
from cogrel.stimuli.families.variant import STYLE, TRANSFORMS
from cogrel.stimuli.registry import EACH, RELATIONS, REQUIRED, SHAPES, Argument, RegisteredFunction, Registry
from cogrel.stimuli.relations.dimensions import DIMENSIONS, SHAPE
from cogrel.stimuli.scenes.attributes import ATTRIBUTES

Schema = dict[str, Any]
Row = tuple[str, str, str]

DEFINITIONS = models_json_schema([(model, "validation") for model in KINDS.values()])[1]["$defs"]
COLOUR = "[colour](#colours)"
RANDOM = "[random value](#random-values)"
RELATION_LIST = "list of [relations](#relations)"
SECTIONS = {
    "Distribution": RANDOM,
    "Different": "[rule](#rules-for-a-different-object)",
    "Form": "[changes](#variants)",
    "Variant": "[variant](#variants)",
    "Slot": "[object](#objects)",
    "Attributes": "[attributes](#attributes)",
    "Camera": "[camera](#camera)",
    "ConditionSpec": "[condition](#conditions)",
    "Factor": "[factor](#factors)",
    "Stage": "[stage](#stages)",
    "HoldOut": "[hold-out](#hold-out)",
    "SplitSizes": "[numbers of trials](#numbers-of-trials)",
    "PooledTasks": "[pooled tasks](#pooled-tasks)",
    "PretrainingSpec": "[pretraining](#pretraining)",
    "SlurmSpec": "[Slurm keys](#slurm)",
}
"""What each class is called where it is the value of a key."""
VALUES = {
    **dict.fromkeys(("always", "rest", "odd"), RELATION_LIST),
    "answers": f"{RELATION_LIST} for each name",
    "one_of": "list of lists of [relations](#relations)",
    "declared_cues": "cue, or a list",
    "background": COLOUR,
    "style": "[style](#style)",
    "up_to": "[changes](#changes-under-up_to)",
    "turn": f"number or {RANDOM}",
    "time": "minutes, or a time",
    "version": "whole number",
    "choices": f"list of 2 to {len(task.CHOICE_NAMES)} names",
    "names": "list of names",
}
"""The values of keys whose schema says too little, or too much, to be put into words."""
RELATION_TITLES = {
    "form": "Relations of shape",
    "positions": "Relations of position",
    "contact": "Relations of contact",
    "statements": "Relations of attributes",
}


def markdown() -> str:
    return "\n\n".join([*_general(), *_families(), *_tasks(), *_relations(), *_suites(), *_studies()])


def _general() -> list[str]:
    return [
        *_section("## Every spec", base.Spec),
        "Tasks and families have one more key.",
        _keys(base.StimulusSpec, without=base.Spec),
        *_section("### Random values", distribution.Distribution),
        "### Colours",
        'A colour is a CSS name such as `teal`, a code in quotes such as `"#d55e00"`, or '
        "`[red, green, blue]` with each from 0 to 255.",
        "### Limits",
        f"A file may have {source.MAX_BYTES:,} bytes, {source.MAX_DEPTH} levels of nesting, and "
        f"{source.MAX_VALUES:,} values once its aliases and variables are expanded. A task may have "
        f"{task.MAX_OBJECTS} objects, and images of {task.MAX_CANVAS:,} pixels a side. A suite's factors may "
        f"make {suite.MAX_CONDITIONS:,} conditions.",
    ]


def _families() -> list[str]:
    parts = [
        *_section("## Family", family.FamilySpec, without=base.StimulusSpec),
        "### Style",
        f"Each key under `style` may also be a {RANDOM}.",
        _arguments(STYLE),
        *_section("### Rules for a different object", family.Different),
        "### Changes under `up_to`",
        f"Give `shift` and `noise` as numbers. Give each of the others as a {RANDOM}, so that every object "
        "draws its own.",
        _table((f"`{name}`", _value(name, each), each.description) for name, each in CHANGES.items()),
        *_section("### Variants", family.Variant, without=family.Form),
        "## Shapes",
        f"Each parameter of a shape may also be a {RANDOM}. Every shape takes these, besides its own.",
        _arguments(TRANSFORMS),
    ]
    for entry in _built_in(SHAPES):
        parts += _function(entry)
    return parts


def _tasks() -> list[str]:
    attributes = DEFINITIONS["Attributes"]["properties"]
    return [
        *_section("## Task", task.TaskSpec, without=base.StimulusSpec),
        *_section("### Objects", task.Slot, without=task.Attributes),
        "### Attributes",
        DEFINITIONS["Attributes"]["description"],
        _table(
            (f"`{key}`", _value(key, ATTRIBUTES[key]), attributes[key]["description"]) for key in attributes
        ),
        *_section("### Alternatives", task.OneOf),
        *_section("### Relations in some images", task.InImages),
        *_section("### Camera", task.Camera),
    ]


def _relations() -> list[str]:
    parts = [
        "## Relations",
        "A relation is written with its objects, as in `same: [a, b]`. If it has parameters, write "
        "`gap: {objects: [a, b], min: 2}`. An object's *anchor* is the point that counts as its position, "
        "and is usually its middle. These keys go with any relation.",
        _table(
            [
                ("`objects`", "name, or a list", schema.OBJECTS),
                ("`each`", "true or false<br>Default: `false`", EACH.description),
                ("`not`", "relation", schema.NEGATION),
                ("`margin`", "number, under `not`", schema.MARGIN),
            ]
        ),
    ]
    for module, title in RELATION_TITLES.items():
        entries = [entry for entry in _built_in(RELATIONS) if entry.function.__module__.endswith(module)]
        short = [entry for entry in entries if "<locals>" in entry.function.__qualname__]
        parts.append(f"## {title}")
        if short:
            parts += [*_dimensions(), *_short_names(short)]
        for entry in entries:
            if entry not in short:
                parts += _function(entry)
    return parts


def _dimensions() -> list[str]:
    rows = [(f"`{SHAPE}`", "any", "Shapes are compared as by `same` and `different`.")]
    for name, each in DIMENSIONS.items():
        least = "any" if each.least == 1 else f"{each.least:g} times" if each.is_ratio else f"{each.least:g}"
        rows.append((f"`{name}`", least, each.description))
    return [
        "These relations decide which [attributes](#attributes) are drawn, within the ranges that you give.",
        "### Dimensions",
        "A dimension is a respect in which objects are compared. To count as different, two values must "
        "differ by the least difference below. The parameter `by` changes that: `by: 1.5` sets another least "
        "difference, `by: [2, 3]` a range, and `by: [2, 2]` an exact difference.",
        _table(rows, ("Dimension", "Least difference", "How it is measured")),
    ]


def _short_names(entries: list[RegisteredFunction]) -> list[str]:
    rows = []
    for entry in entries:
        parameters = [f"`{name}`: {argument.description}" for name, argument in entry.arguments.items()]
        rows.append((f"`{entry.name}`", entry.description, " ".join(parameters) or "none"))
    return ["### Comparisons in one dimension", _table(rows, ("Relation", "Meaning", "Parameters"))]


def _suites() -> list[str]:
    return [
        *_section("## Suite", suite.SuiteSpec, without=base.Spec),
        *_section("### Conditions", suite.ConditionSpec),
        *_section("### Factors", suite.Factor),
        *_section("### Stages", suite.Stage),
        *_section("### Hold-out", suite.HoldOut),
        *_section("### Numbers of trials", suite.SplitSizes),
        *_section("### Pooled tasks", suite.PooledTasks),
    ]


def _studies() -> list[str]:
    return [
        *_section("## Study", study.StudySpec, without=base.Spec),
        *_section("### Pretraining", study.PretrainingSpec),
        *_section("### Slurm", study.SlurmSpec),
    ]


def _built_in(registry: Registry) -> list[RegisteredFunction]:
    return [entry for entry in registry if not entry.plugin]


def _function(entry: RegisteredFunction) -> list[str]:
    table = [_arguments(entry.arguments)] if entry.arguments else []
    return [f"### `{entry.name}`", entry.description, *table]


def _section(heading: str, model: type[BaseModel], without: type[BaseModel] | None = None) -> list[str]:
    return [heading, inspect.getdoc(model) or "", _keys(model, without)]


def _keys(model: type[BaseModel], without: type[BaseModel] | None) -> str:
    """Return the table of a class's keys, apart from those that it inherits from `without`."""
    own = DEFINITIONS.get(model.__name__) or model.model_json_schema()
    rows = []
    for key in sorted(own["properties"], key=lambda key: key != "kind"):
        if without and key in without.model_fields:
            continue
        field = own["properties"][key]
        value = VALUES.get(key) or _in_words(field)
        if key == "shape":
            value = "parameters" if model is task.Slot else "[shape](#shapes)"
        default = REQUIRED if key in own.get("required", ()) else field.get("default")
        rows.append((f"`{key}`", _with_default(value, default), field["description"]))
    return _table(rows)


def _arguments(arguments: Mapping[str, Argument]) -> str:
    return _table(
        (f"`{name}`", _with_default(_value(name, argument), argument.default), argument.description)
        for name, argument in arguments.items()
    )


def _value(name: str, argument: Argument) -> str:
    if argument.annotation == Colour:
        return COLOUR
    if argument.annotation is Any and name in ATTRIBUTES:
        return f"{_value(name, ATTRIBUTES[name])}, or a {RANDOM}"
    return _in_words(argument.adapter.json_schema())


def _with_default(value: str, default: Any) -> str:
    if default is REQUIRED:
        return f"{value}<br>Required"
    if default in (None, "", [], ()) or isinstance(default, dict):
        return value
    return f"{value}<br>Default: `{json.dumps(default).replace(chr(34), '')}`"


def _in_words(value: Schema) -> str:
    """Say what a JSON Schema allows, as in "whole number from 3 to 1,000"."""
    if "$ref" in value:
        return SECTIONS[value["$ref"].rpartition("/")[2]]
    if options := value.get("anyOf") or value.get("oneOf"):
        return _alternatives([option for option in options if option.get("type") != "null"])
    if words := value.get("enum") or ("const" in value and [value["const"]]):
        return _either([f"`{word}`" for word in words])
    match value.get("type"):
        case "integer":
            return f"whole number{_bounds(value)}"
        case "number":
            return f"number{_bounds(value)}"
        case "boolean":
            return "true or false"
        case "string":
            return "path" if value.get("format") == "path" else "text"
        case "array" if "prefixItems" in value:
            items = value["prefixItems"]
            return f"list of {len(items)} {'names' if items[0]['type'] == 'string' else 'numbers'}"
        case "array":
            return f"list of {_plural(_in_words(value['items']))}" if value.get("items") else "list"
        case "object":
            inner = value.get("additionalProperties")
            is_section = isinstance(inner, dict) and "$ref" in inner
            return f"{_in_words(inner) if is_section else 'a value'} for each name"
    return "any value"


def _alternatives(options: list[Schema]) -> str:
    if len(options) == 2 and options[1].get("items") == options[0]:
        return f"{_in_words(options[0])}, or a list"
    if len(options) == 2 and options[1].get("prefixItems") == [options[0]] * 2:
        return f"{_in_words(options[0])}, or a list of two"
    # One option may only repeat the start of another, as a number does that of "a number, or a list of two".
    words = list(dict.fromkeys(map(_in_words, options)))
    return " or ".join(word for word in words if not any(other.startswith(f"{word},") for other in words))


def _plural(words: str) -> str:
    return re.sub(r"^\[?(whole )?\w+", r"\g<0>s", words)


def _either(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}" if len(words) > 1 else words[0]


def _bounds(value: Schema) -> str:
    if "minimum" in value and "maximum" in value:
        return f" from {value['minimum']:,} to {value['maximum']:,}"
    if value.keys() & {"minimum", "maximum", "exclusiveMaximum"} == {"minimum"}:
        return f" of {value['minimum']:,} or more"
    phrases = {
        "minimum": "from",
        "exclusiveMinimum": "above",
        "maximum": "up to",
        "exclusiveMaximum": "below",
    }
    limits = [f"{phrase} {value[key]:,}" for key, phrase in phrases.items() if key in value]
    return f" {' and '.join(limits)}" if limits else ""


def _table(rows: Iterable[Row], headings: Row = ("Key", "Value", "Meaning")) -> str:
    lines = [headings, ("---", "---", "---"), *rows]
    return "\n".join(f"| {' | '.join(' '.join(cell.split()) for cell in line)} |" for line in lines)
