"""The public surface as JSON. A later release may add to a dict or a list, and must keep every text."""

import configparser
import dataclasses
import inspect
import json
import re
import tempfile
from pathlib import Path
from unittest import mock

import click

import cogrel
from cogrel.cli import main
from release import internals
from release.samples import run

ROOT = Path(__file__).parents[2]
RETURNING = ("stats", "compare")
"""The functions that return an object of a class which has no public name."""


def surface():
    definitions = json.loads(run("schema").stdout)["$defs"]
    family = definitions["FamilySpec"]["properties"]
    shapes = family["shape"]["anyOf"][1]["properties"]
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    manual = " ".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").rglob("*.md"))
    public = {name: getattr(cogrel, name) for name in cogrel.__all__}
    return {
        "python": {
            name: members(it) if inspect.isclass(it) else signature(it) for name, it in public.items()
        },
        "returned": {name: members(inspect.signature(public[name]).return_annotation) for name in RETURNING},
        "commands": dict(commands(main, "cogrel")),
        "spec keys": {name: keys(schema) for name, schema in definitions.items() if "properties" in schema},
        "style and changes": {key: keys(family[key]) for key in ("style", "up_to")},
        "shape keys": {name: keys(shapes[name]) for name in built_in(shapes)},
        **{
            kind: {name: defaults(entries[name]) for name in built_in(entries)}
            for kind, entries in internals.spec_arguments().items()
        },
        "names": {
            what: built_in(cogrel.describe(what))
            for what in ("tasks", "families", "suites", "studies", "models")
        },
        "settings": defaults(internals.settings()),
        "models": {
            model: defaults({name: option.default for name, option in options.items()})
            for model, options in internals.model_options().items()
        },
        "routes": routes(),
        "entry-point groups": sorted(set(re.findall(r"entry-point\s+group\s+`(.+?)`", manual))),
        "console scripts": setup["options.entry_points"]["console_scripts"].strip().splitlines(),
    }


def breaks(released, today, place=""):
    """Yield a line for each part of a released surface that is gone or has changed."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key in today:
                yield from breaks(value, today[key], f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif isinstance(released, list) and isinstance(today, list):
        yield from (f"{place}/{item} is gone" for item in released if item not in today)
    elif place.endswith("/(required)"):
        yield from (f"{place} now has {name}" for name in today.split() if name not in released.split())
    elif released != today:
        yield f"{place} was {released}, and is {today}"


def built_in(names):
    """Other tests register shapes and relations of their own."""
    return [name for name in names if not str(name).startswith("test-")]


def defaults(values):
    return {name: "required" if is_required(value) else repr(value) for name, value in values.items()}


def is_required(default):
    return default is inspect.Parameter.empty


def signature(function):
    found, required = {}, []
    for place, (name, each) in enumerate(inspect.signature(function).parameters.items()):
        kind = each.kind.description + f" {place}" * (each.kind < each.KEYWORD_ONLY)
        found[name] = kind if is_required(each.default) else f"{kind} = {each.default!r}"
        if is_required(each.default) and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            required.append(name)
    # A new argument that has no default breaks every call.
    return found | {"(required)": " ".join(sorted(required))}


def members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("cogrel.")]
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    found = {}
    for name in sorted({*fields, *(name for base in ours for name in vars(base))}):
        if not name.startswith("_"):
            member = getattr(kind, name, None)
            found[name] = signature(member) if inspect.isroutine(member) and callable(member) else "attribute"
    if kind in (cogrel.Preprocessing, cogrel.TaskInfo):
        found["(constructor)"] = signature(kind)
    return found | {"(bases)": [base.__name__ for base in kind.__mro__[:-1] if base not in ours]}


def commands(command, name):
    context = click.Context(command, **main.context_settings)
    parameters = command.get_params(context)
    arguments = [each for each in parameters if isinstance(each, click.Argument)]
    found = {f"argument {place}": flag(each) for place, each in enumerate(arguments)}
    for each in parameters:
        if each not in arguments:
            found |= dict.fromkeys(each.opts, flag(each)) | dict.fromkeys(each.secondary_opts, "negation")
    needed = [key for key, value in found.items() if "required" in str(value)]
    yield name, found | {"(required)": " ".join(sorted(needed))}
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, inner), f"{name} {inner}")


def flag(parameter):
    info = parameter.to_info_dict()
    words = ["flag" if info.get("is_flag") else info["type"]["name"].removesuffix(" range")]
    words += ["repeated"] * (info["multiple"] or info["nargs"] == -1) + ["required"] * info["required"]
    # Releases of click differ in how they say that there is no default.
    if isinstance(info["default"], str | int | float) and info["default"] is not False:
        words.append(f"= {info['default']}")
    choices = info["type"].get("choices")
    return {"takes": " ".join(words), "choices": list(choices)} if choices else " ".join(words)


def keys(schema):
    """Give each key its default and the words that it takes, as far as the schema tells."""
    found = {}
    for name, key in schema["properties"].items():
        default = [f"= {json.dumps(key['default'])}"] if "default" in key else []
        words = [word for each in (key, *key.get("anyOf", ())) for word in each.get("enum", ())]
        found[name] = default + sorted(built_in(words), key=str)
    return found | {"(required)": " ".join(sorted(schema.get("anyOf", [schema])[0].get("required", ())))}


def routes():
    with tempfile.TemporaryDirectory() as folder, mock.patch("waitress.create_server") as create_server:
        run(f"experiment export sd --test-family lines -n 2 --practice 0 --out '{folder}'")
        run(f"experiment serve '{folder}' --port 0")
    rules = create_server.call_args.args[0].url_map.iter_rules()
    return sorted(f"{method} {rule.rule}" for rule in rules for method in rule.methods - {"HEAD", "OPTIONS"})
