"""The manual's reference page of models, which is generated from the cards and docstrings."""

import re
import runpy
from dataclasses import fields
from pathlib import Path

import pytest

from cogrel.models.catalogue import cards
from cogrel.models.factory import built_in_architecture
from cogrel.models.readout import Readout
from cogrel.models.recipe import Recipe


@pytest.fixture(scope="module")
def sections():
    page = runpy.run_path(str(Path(__file__).parents[1] / "tools/manual/models.py"))["markdown"]()
    _, *parts = re.split(r"^#+ (.+)$", page, flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described(section):
    """Return the names in a table whose last cell is a sentence."""
    return set(re.findall(r"^\| `([\w.]+)` \| [^|]+ \| [^|]{10,}\. \|$", section, re.M))


def row(section, name):
    return next(line for line in section.splitlines() if line.startswith(f"| {name}"))


def test_every_setting_is_described(sections):
    assert described(sections["Training settings"]) == {field.name for field in fields(Recipe)}
    assert described(sections["Reading a backbone"]) == {f"model.{field.name}" for field in fields(Readout)}


@pytest.mark.parametrize("name", cards())
def test_every_model_has_its_description_departures_and_options(sections, name):
    card = cards()[name]
    title = f"{name}:NAME" if card.argument else name
    section = sections[title]
    assert all(text in section for text in (card.description, card.paper, *card.departures, *card.notes))
    assert described(section) >= set(built_in_architecture(title).options)


def test_a_default_is_that_of_the_card_if_it_has_one(sections):
    assert "| `true` |" in row(sections["ocra"], "`eval_after_first_batch`")
    assert "| `false` |" in row(sections["ocra-small"], "`eval_after_first_batch`")


def test_a_recipe_has_both_scales_and_what_it_inherits(sections):
    _, _, paper, quick, _ = row(sections["resnet50"], "any task").split("|")
    assert "`learning_rate=5e-05`" in paper and "`learning_rate=0.0003`" in quick
    assert "`epochs=600`" in row(sections["ocrabs"], "`art/sd` in `art-m95`")
    assert "`epochs=750`" in row(sections["The slot autoencoder"], "the suite `art-displays`")
