"""The public surface. Adding to it is a promise; changing or removing any of it breaks users' programs."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from release.surface import surface

import cogrel

PINNED = Path(__file__).parent / "data" / "interface.json"


def test_the_public_surface_is_pinned():
    """After adding to it on purpose, run this file to renew the record."""
    assert surface() == json.loads(PINNED.read_text())


def test_every_public_name_is_documented():
    """The manual's reference is made from the docstrings."""
    missing = []
    for name in cogrel.__all__:
        found = getattr(cogrel, name)
        assert found.__doc__
        if inspect.isfunction(found):
            entries = " ".join(re.findall(r"(?m)^[*\w, ]+(?= :|\n    )", inspect.getdoc(found)))
            described = set(re.findall(r"\w+", entries))
            missing += [f"{name}: {key}" for key in inspect.signature(found).parameters.keys() - described]
    assert missing == []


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
    from cogrel.stimuli.rendering.cairo import cairo, has_cairo

    assert "ok      Cairo" in shell("doctor").stdout

    class Missing:
        def find_spec(self, name, *args):
            if name == "cairocffi":
                raise OSError("no library called cairo was found")

    monkeypatch.delitem(sys.modules, "cairocffi")
    monkeypatch.setattr(sys, "meta_path", [Missing(), *sys.meta_path])
    cairo.cache_clear()
    monkeypatch.setattr("cogrel.stimuli.rendering.raster.has_cairo", has_cairo.__wrapped__)
    for command in ("doctor", "preview sd --family filled --out sheet.png"):
        message = shell(command, 2).output
        assert all(word in message for word in ("apt-get", "brew", "conda", "Windows"))


def test_an_unwritable_path_is_a_message(write, shell):
    write("file", "")
    assert "Check the path" in shell("preview sd --family lines --out file/sheet.png", 2).stderr


if __name__ == "__main__":
    PINNED.write_text(json.dumps(surface(), indent=1) + "\n")
