"""The reference page of models, made from their cards and from the docstrings of their classes."""

import ast
import inspect
import itertools
import pkgutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from cogrel.models.catalogue import OPTION, Card, cards, read_card
from cogrel.models.factory import Architecture
from cogrel.models.readout import Readout
from cogrel.models.recipe import Recipe
from cogrel.stimuli.registry import parameters_in

SETTINGS = """\
Change a setting for every model with `--set KEY=VALUE`, or for one model with `--set MODEL/KEY=VALUE`.
Changes are recorded, and shown under every table of results. The defaults here apply unless a model's recipe
gives another value."""

BACKBONES = """\
These options say how a backbone is read out, as [Pretrained encoders](../subjects/encoders.md) explains. They
apply to {names} and to a model of your own."""

READOUT_CARDS = {
    "shared/linear-probe": "A head on a `model.layer` of a frozen backbone is a linear probe.",
    "shared/similarity": "A readout by similarity fits only a threshold.",
}

RECIPES = """\
Set a model's option with `--set model.NAME=VALUE`. Each model's recipe is a table. Its first row gives the
settings that differ from the defaults above. If a later row names your task, it gives what differs from the
first row; where several rows do, use the most specific. A row that names only a suite applies to all its
tasks. A `*` stands for any text.

A suite can change these settings too. For example, those of ART, SVRT and CLEVR-ART never stop early. At the
quick scale, `train_size` is shared among the training families, and no size exceeds the suite's. The quick
recipes of the full-size models were sized by time, and were not tuned for accuracy."""

Case = tuple[str, str]
"""A task and a suite, as a card names them. Either may be a pattern, or empty."""


def markdown() -> str:
    parts = ["## Training settings", SETTINGS, fields_table(Recipe, "setting")]
    parts += [*backbone_section(), "## Models", RECIPES]
    for name in sorted(cards()):
        parts += [f"### {title(name)}", *model_section(cards()[name])]
    parts += ["## The slot autoencoder", *model_section(read_card("pretraining/slot-autoencoder"))]
    return "\n\n".join(parts) + "\n"


def title(name: str) -> str:
    return f"{name}:NAME" if cards()[name].argument else name


def backbone_section() -> Iterator[str]:
    names = [f"`{title(name)}`" for name, card in cards().items() if card.head or card.gives_features]
    yield "## Reading a backbone"
    yield BACKBONES.format(names=", ".join(names))
    yield fields_table(Readout, "option", prefix=OPTION)
    for name, sentence in READOUT_CARDS.items():
        paper, quick = (read_card(name).section(section, "") for section in ("recipe", "quick"))
        yield f"{sentence} It uses these settings in place of the model's own: {listed(paper)}."
        if quick:
            yield f"At the quick scale, it also has {listed(quick)}."


def model_section(card: Card) -> Iterator[str]:
    own_and_shared = [card, *(read_card(name) for name in ancestors(card) if name.startswith("shared/"))]
    yield card.description
    if full := card.small_form_of:
        yield f"**Source.** See [`{full}`](#{full}), which has the same code."
    else:
        yield "**Source.** " + (card.paper or "It is cogrel's own.")
    yield from (note for each in own_and_shared for note in each.notes)
    if card.departures:
        yield "**Departures from the published model**"
        yield bullets(card.departures)
    if rows := option_rows(card):
        yield table(["option", "default", "what it does"], rows)
    if any(not key.startswith(OPTION) for key in card.section("recipe", "")):
        yield "**Recipe**"
        yield bullets(note for each in own_and_shared for note in each.recipe_notes)
        yield table(["for", "at the paper scale", "at the quick scale"], recipe_rows(card))


def ancestors(card: Card) -> list[str]:
    """Name the card that this one extends, then the card which that one extends, and so on."""
    return [card.extends, *ancestors(read_card(card.extends))] if card.extends else []


def option_rows(card: Card) -> list[list[str]]:
    """Describe each option. Its default is the card's, or else that of the class."""
    model = pkgutil.resolve_name(card.source)
    # With any built-in name, the options include those that the class hands to its base.
    architecture = Architecture(name="", built_in_name="model", card=card, constructor=model)
    defaults = {name: each.default for name, each in architecture.options.items() if name != card.argument}
    from_card, described = card.section("recipe", ""), descriptions(model)
    rows = [
        [f"`{name}`", default_cell(from_card.get(OPTION + name, default)), described[name]]
        for name, default in defaults.items()
    ]
    for name in sorted(architecture.readout_options):
        if OPTION + name in from_card:
            rows.append([f"`{name}`", default_cell(from_card[OPTION + name]), descriptions(Readout)[name]])
    return rows


def recipe_rows(card: Card) -> list[list[str]]:
    """Give the usual settings at both scales, then what differs for each task or suite in the card."""
    usual = [card.settings("", "paper"), card.settings("", "quick")]
    # The table of options has the defaults of the options.
    shown = {key: value for key, value in usual[0].items() if key.startswith(OPTION)}
    rows = [["any task", *(listed(differences(settings, shown)) for settings in usual)]]

    cases_by_cells: dict[tuple[str, str], list[Case]] = {}
    for task, suite in named_cases(card):
        paper = differences(card.settings(task, "paper", suite), usual[0])
        quick = differences(card.settings(task, "quick", suite), usual[1])
        cases_by_cells.setdefault((listed(paper), listed(quick)), []).append((task, suite))
    for cells, cases in cases_by_cells.items():
        rows.append([", ".join(case_name(*case) for case in cases), *(cell or "no change" for cell in cells)])
    return rows


def named_cases(card: Card) -> list[Case]:
    chain = [*map(read_card, reversed(ancestors(card))), card]
    cases = [case for each in chain for section in (each.recipe, each.quick) for case in cases_in(section)]
    return sorted(dict.fromkeys(cases), key=lambda case: case[1])


def cases_in(section: Mapping[str, Any], suite: str = "") -> Iterator[Case]:
    for patterns in section.get("tasks", {}):
        yield from ((task, suite) for task in patterns.split(", "))
    for patterns, layer in section.get("suites", {}).items():
        for name in patterns.split(", "):
            if layer.keys() - {"tasks"}:
                yield "", name
            yield from cases_in(layer, name)


def case_name(task: str, suite: str) -> str:
    if task and suite:
        return f"`{task}` in `{suite}`"
    return f"`{task}`" if task else f"the suite `{suite}`"


def differences(settings: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in usual or usual[key] != value}


def descriptions(cls: type) -> dict[str, str]:
    """Describe a class's options, from the Parameters of its docstring and its bases', or from its fields."""
    found = {}
    for each in reversed(cls.__mro__):
        if each.__module__.startswith("cogrel."):
            found |= parameters_in(inspect.cleandoc(each.__doc__ or "")) | field_docs(each)
    return {name: " ".join(text.split()) for name, text in found.items()}


def field_docs(cls: type) -> dict[str, str]:
    """Read the string that follows each field of a dataclass."""
    (definition,) = ast.parse(inspect.getsource(cls)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): ast.literal_eval(following.value)
        for field, following in itertools.pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr)
    }


def fields_table(cls: type, heading: str, prefix: str = "") -> str:
    described = descriptions(cls)
    rows = [
        [f"`{prefix}{each.name}`", default_cell(each.default), described[each.name]] for each in fields(cls)
    ]
    return table([heading, "default", "what it does"], rows)


def default_cell(value: Any) -> str:
    return "unset" if value is None else f"`{written(value)}`"


def listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"`{key}={written(value)}`" for key, value in settings.items())


def written(value: Any) -> str:
    """Write a value as `--set` takes it."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(written, value)) + "]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])
