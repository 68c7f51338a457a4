"""Model cards: each built-in model's class and recipes, as data. Loads no torch."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal

from cogrel.models.recipe import Scale

OPTION = "model."
"""Prefix of the settings that go to a model's constructor."""

ENTRY_POINTS = "cogrel.models"
_CARDS = Path(__file__).parent / "cards"
_QUICK = {"train_size": 2000, "validation_size": 200, "test_size": 200, "epochs": 5}


@dataclass(frozen=True, kw_only=True)
class Card:
    """One file of `cards/`. Settings are `Recipe` fields, or constructor options under `model`."""

    description: str
    source: str
    """`module:Class`."""
    subject: str = "cogrel.subjects.supervised:SupervisedNetwork"
    """The `Subject` that learns and responds with it, as `module:Class`."""
    version: int = 1
    """Raise this whenever the same settings would give another network, so that stored runs are redone."""
    argument: str | None = None
    """For names such as `timm:NAME`: the constructor option that takes what follows the colon."""
    head: str | None = None
    """The final layer, if what precedes it can serve as a frozen backbone."""
    gives_features: bool = False
    """Whether it has no final layer, so that it is always a backbone."""
    trunk: str = ""
    """The part whose layers `model.layer` names, if the class only wraps a library's network."""
    cuda_graph: bool = False
    """Whether a training step may be recorded on CUDA and replayed. Its Python must then never depend on a
    batch's values, or draw random numbers. The tests check this for each card that says so."""
    extends: str | None = None
    """A card whose settings apply first."""
    small_form_of: str | None = None
    """The published model that this is a smaller form of. Its recipe is whole at the quick scale too."""
    paper: str = ""
    """Where it was published, if it is not cogrel's own. A small form has that of its full model."""
    departures: Sequence[str] = ()
    """How it differs from the published model. Any model may have some, and reports print a small form's."""
    notes: Sequence[str] = ()
    """Anything else that its user should know. The manual adds those of a shared card that it extends."""
    recipe_notes: Sequence[str] = ()
    """Where its recipes come from. The manual adds those of a shared card that it extends."""
    recipe: Mapping[str, Any] = field(default_factory=dict)
    """Settings at every scale. Those under `tasks.NAME`, `suites.NAME` and `suites.NAME.tasks.NAME` apply
    there alone. A name may be a pattern such as `art/*`, or several with commas. Later entries outrank
    earlier ones."""
    quick: Mapping[str, Any] = field(default_factory=dict)
    """What changes at the quick scale, laid out like `recipe`."""
    tiny: Mapping[str, Any] = field(default_factory=dict)
    """Settings of a form small enough for tests, laid out like `recipe`."""

    def settings(self, task: str, scale: Scale, suite: str = "") -> dict[str, Any]:
        """Return the flat settings for one task of a suite at one scale."""
        settings = self.section("recipe", task, suite)
        if scale != "quick":
            return settings
        return settings | ({} if self.small_form_of else _QUICK) | self.section("quick", task, suite)

    def section(self, name: Literal["recipe", "quick", "tiny"], task: str, suite: str = "") -> dict[str, Any]:
        """Return one section alone, flat, laid over that of the card which this one extends."""
        inherited = read_card(self.extends).section(name, task, suite) if self.extends else {}
        return inherited | for_task(getattr(self, name), task, suite)


def for_task(section: Mapping[str, Any], task: str, suite: str = "") -> dict[str, Any]:
    """Flatten a card's section to dotted keys, with the task's settings on top, and then the suite's."""
    flat = {key: value for key, value in section.items() if key not in ("tasks", "suites", "model")}
    flat |= {OPTION + key: value for key, value in section.get("model", {}).items()}
    for kind, name in (("tasks", task), ("suites", suite)):
        for pattern, layer in section.get(kind, {}).items():
            if any(fnmatchcase(name, each) for each in pattern.split(", ")):
                flat |= for_task(layer, task, suite)
    return flat


def split_settings(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Separate flat settings into `Recipe` fields and constructor options."""
    training = {key: value for key, value in settings.items() if not key.startswith(OPTION)}
    options = {key.removeprefix(OPTION): value for key, value in settings.items() if key not in training}
    return training, options


@cache
def read_card(name: str) -> Card:
    return Card(**tomllib.loads((_CARDS / f"{name}.toml").read_text(encoding="utf-8")))


@cache
def cards() -> dict[str, Card]:
    """Return the cards of the built-in models, by name."""
    return {path.stem: read_card(path.stem) for path in sorted(_CARDS.glob("*.toml"))}


def small_form(model: str | None) -> str | None:
    """Return the name of a built-in model's small form, if it has one."""
    return next((name for name, card in cards().items() if model and card.small_form_of == model), None)


def model_descriptions() -> dict[str, str]:
    """Describe every model that has a name: the built-in ones, then those of installed packages."""
    own = {f"{name}:NAME" if card.argument else name: card.description for name, card in cards().items()}
    others = {point.name: f"Installed, from {point.value}." for point in entry_points(group=ENTRY_POINTS)}
    return own | {name: text for name, text in others.items() if name not in own}
