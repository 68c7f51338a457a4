"""The scripts in analyses/ are examples for users, so they use only what a user may."""

import ast
from pathlib import Path

import pytest

import cogrel

SCRIPTS = sorted((Path(__file__).parents[2] / "analyses").rglob("*.py"))


def private_names(source):
    used = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            used |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            used |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            used.add(f"{node.value.id}.{node.attr}")
    public = {f"cogrel.{name}" for name in (*cogrel.__all__, "__version__")}
    return {name for name in used if name.startswith("cogrel.")} - public


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_a_script_uses_only_public_names(script):
    assert private_names(script.read_text(encoding="utf-8")) == set()


@pytest.mark.parametrize(
    "source",
    ["import cogrel.specs", "from cogrel import specs", "from cogrel.specs import x", "cogrel.specs.x"],
)
def test_each_way_to_a_private_name_is_seen(source):
    assert private_names(source)
