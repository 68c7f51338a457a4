"""The manual's generated page of spec keys."""

import re
import runpy
from pathlib import Path

import pytest

from cogrel.stimuli.registry import RELATIONS, SHAPES
from cogrel.stimuli.schema import json_schema

ROOT = Path(__file__).parents[1]


@pytest.fixture
def page(monkeypatch):
    # Other tests register shapes and relations of their own.
    for registry in (SHAPES, RELATIONS):
        registry._import_built_in()
        monkeypatch.setattr(registry, "_entries", dict(registry._built_in))
    return runpy.run_path(str(ROOT / "tools/manual/spec_keys.py"))["markdown"]()


def named_keys(schema):
    """Yield each key, shape, relation and parameter that a schema names, with its description."""
    if isinstance(schema, list):
        for item in schema:
            yield from named_keys(item)
    elif isinstance(schema, dict):
        for name, inner in schema.get("properties", {}).items():
            options = [inner, *inner.get("anyOf", ())]
            yield name, next((each["description"] for each in options if "description" in each), "")
            yield from named_keys(inner)
        yield from named_keys([inner for key, inner in schema.items() if key != "properties"])


def test_every_key_shape_and_relation_is_described(page):
    keys = set(named_keys(json_schema()["$defs"]))
    assert {"star", "inner", "same-colour", "by", "max_requeues", "not"} <= {name for name, _ in keys}
    entries = [" ".join(entry.split()) for entry in re.split(r"^(?=#|\|)", page, flags=re.MULTILINE)]
    missing = [
        name
        for name, text in keys
        if not (text and any(f"`{name}`" in entry and " ".join(text.split()) in entry for entry in entries))
    ]
    assert missing == []


def test_a_key_has_its_type_and_default(page):
    assert "| `sides` | whole number from 3 to 1,000<br>Default: `5` | The number of sides. |" in page
    assert "| `kind` | `suite`<br>Required |" in page
