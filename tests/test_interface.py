"""The public surface. Adding to it is a promise; changing or removing any of it breaks users' programs."""

import dataclasses
import inspect
import json
import subprocess
import sys
from pathlib import Path

import click
import pytest

import cogrel
from cogrel.cli import main
from cogrel.models.catalogue import cards
from cogrel.models.factory import built_in_architecture
from cogrel.models.recipe import Recipe
from cogrel.stimuli.schema import json_schema

PINNED = Path(__file__).parent / "data" / "interface.json"


def parameters(function):
    marks = {inspect.Parameter.KEYWORD_ONLY: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return " ".join(marks.get(p.kind, "") + p.name for p in inspect.signature(function).parameters.values())


def python_surface(thing):
    if not inspect.isclass(thing):
        return parameters(thing)
    fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
    return " ".join(sorted({name for name in (*vars(thing), *fields) if not name.startswith("_")}))


def surface():
    context = click.Context(main)
    commands = {"": main} | {name: main.get_command(context, name) for name in main.list_commands(context)}
    for group in ("probe", "experiment"):
        commands |= {f"{group} {name}": command for name, command in commands[group].commands.items()}
    definitions = json_schema()["$defs"]
    family = definitions["FamilySpec"]["properties"]
    models = [built_in_architecture(f"{name}:x" if card.argument else name) for name, card in cards().items()]
    return {
        "python": {name: python_surface(getattr(cogrel, name)) for name in cogrel.__all__},
        "commands": {name: " ".join(p.opts[0] for p in command.params) for name, command in commands.items()},
        "spec keys": {
            name: " ".join(schema["properties"])
            for name, schema in definitions.items()
            if "properties" in schema
        },
        "shapes": {
            name: " ".join(schema["properties"])
            for name, schema in family["shape"]["anyOf"][1]["properties"].items()
            if not name.startswith("test-")
        },
        "style and changes": {key: " ".join(family[key]["properties"]) for key in ("style", "up_to")},
        "names": {
            what: " ".join(name for name in cogrel.describe(what) if not name.startswith("test-"))
            for what in ("tasks", "families", "suites", "studies", "relations")
        },
        "settings": " ".join(field.name for field in dataclasses.fields(Recipe)),
        "models": {model.name: " ".join(model.options) for model in models},
    }


def test_the_public_surface_is_pinned():
    """After adding to it on purpose, run this file to renew the record."""
    assert surface() == json.loads(PINNED.read_text())


def test_every_public_name_is_documented():
    page = (Path(__file__).parents[1] / "docs/python.md").read_text()
    assert [
        name for name in cogrel.__all__ if f"`{name}" not in page or not getattr(cogrel, name).__doc__
    ] == []


def test_light_commands_load_no_torch(tmp_path):
    script = """
import sys
from cogrel.cli import main
main(["--help"], standalone_mode=False)
assert not {"numpy", "pydantic", "rich"} & set(sys.modules)
for line in ["list models", "list families", "new study s", "validate s.yaml arrows rmts", "schema",
             "preview sd --family wider --out a.png", "generate sd -n 1 --out set"]:
    assert not main(line.split(), standalone_mode=False)
assert "torch" not in sys.modules
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True).stderr
        == ""
    )


def test_list_prints_json(shell):
    assert {"name": "sd", "description": "Same-different: are the two objects copies?"} in json.loads(
        shell("list tasks --json").stdout
    )


@pytest.mark.parametrize("kind", ["family", "task", "suite", "study"])
def test_new_writes_a_valid_file_and_never_replaces_one(shell, kind):
    shell(f"new {kind} lab/mine")
    assert f"a valid {kind}" in shell("validate lab/mine.yaml").stdout
    Path("lab/mine.yaml").write_text("edited")
    assert "exists already" in shell(f"new {kind} lab/mine.yaml", 2).stderr
    assert Path("lab/mine.yaml").read_text() == "edited"


def test_a_missing_cairo_is_explained_for_every_system(shell, monkeypatch):
    from cogrel.stimuli.rendering.cairo import cairo

    assert "ok      Cairo" in shell("doctor").stdout

    class Missing:
        def find_spec(self, name, *args):
            if name == "cairocffi":
                raise OSError("no library called cairo was found")

    monkeypatch.delitem(sys.modules, "cairocffi")
    monkeypatch.setattr(sys, "meta_path", [Missing(), *sys.meta_path])
    cairo.cache_clear()
    for command in ("doctor", "preview sd --family filled --out sheet.png"):
        message = shell(command, 2).output
        assert all(word in message for word in ("apt-get", "brew", "conda", "Windows"))


def test_an_unwritable_path_is_a_message(write, shell):
    write("file", "")
    assert "Check the path" in shell("preview sd --family lines --out file/sheet.png", 2).stderr


if __name__ == "__main__":
    PINNED.write_text(json.dumps(surface(), indent=1) + "\n")
