"""Where the results came from: settings, devices and software."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from cogrel import __version__
from cogrel._support.lists import listed
from cogrel.models.catalogue import cards
from cogrel.reports.page import Block, Grid, Text, warning
from cogrel.results.records import ParticipantRecord, describe_settings, shown_suite, task_title
from cogrel.results.selection import Cell, current_runs


def section(cells: Sequence[Cell], people: Sequence[ParticipantRecord]) -> list[Block]:
    source = f"Written by cogrel {__version__} from stored folders, which hold the full specs and responses."
    blocks: list[Block] = [Text(source)]
    versions: dict[str, dict[str, None]] = defaultdict(dict)
    for run, test in cells:
        for name, version in [*run.versions.items(), *test.versions.items()]:
            versions[name][str(version)] = None
    if mixed := [name for name, found in versions.items() if len(found) > 1 and name != "system"]:
        blocks.append(warning(f"The runs used more than one version of {listed(mixed)}."))
    if cells:
        software = [["software", "version"], *([name, "; ".join(found)] for name, found in versions.items())]
        blocks += [*_designs(cells), *_parents(cells), *_small_forms(cells)]
        blocks.append(Grid("Software used in training and testing", software, folded=True))
    if people:
        blocks.append(_experiments(people))
    return blocks


def _designs(cells: Sequence[Cell]) -> list[Grid]:
    designs: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        designs[cell.run.design_key].append(cell)
    head = ["model", "suite", "task"]
    runs = [[*head, "scale", "seed numbers", "parameters", "device", "finished (UTC)", "changed", "shaping"]]
    recipes = [[*head, "key", "recipe", "options", "pretrained weights"]]
    for key, own in designs.items():
        first, finished = own[0].run, max(run.created_ns for run, _ in own)
        names, model = [first.subject, shown_suite(first.task, first.suite), first.task], first.model
        runs.append(
            [
                *names,
                first.scale,
                listed(sorted(run.seed for run, _ in own), 20),
                f"{model.parameters:,}" if model.parameters else "",
                listed((run.training or test).device for run, test in own),
                f"{datetime.fromtimestamp(finished / 1e9, UTC):%Y-%m-%d %H:%M}",
                describe_settings(first.changed) or "nothing",
                ", ".join(first.shaping),
            ]
        )
        recipe = describe_settings({k: v for k, v in first.recipe.items() if v not in (None, [])})
        weights = model.weights_name or describe_settings(model.identity)
        recipes.append([*names, key[:10], recipe, describe_settings(model.options), weights])
    return [Grid("Runs", _filled(runs)), Grid("Recipes", _filled(recipes), folded=True)]


def _filled(rows: list[list[str]]) -> list[tuple[str, ...]]:
    """Leave out the columns that have only a heading."""
    return list(zip(*(column for column in zip(*rows, strict=True) if any(column[1:])), strict=True))


def _parents(cells: Sequence[Cell]) -> list[Grid]:
    rows = [
        [run.title, parent["run"], task_title(parent["task"], parent["suite"]), ", ".join(parent["families"])]
        for run in current_runs(cells)
        for parent in run.parents or ()
    ]
    caption = "Earlier training, whose weights a run started from"
    return [Grid(caption, [["run", "parent run", "its task", "its families"], *rows])] if rows else []


def _small_forms(cells: Sequence[Cell]) -> list[Text]:
    used = {run.model.built_in for run, _ in cells}
    return [
        Text(f"{name} is not the published {card.small_form_of}. {' '.join(card.departures)}")
        for name, card in cards().items()
        if name in used and card.small_form_of
    ]


def _experiments(people: Sequence[ParticipantRecord]) -> Grid:
    members = defaultdict(list)
    for person in people:
        members[person.experiment, person.simulated].append(person)
    rows = [["experiment", "tasks", "participants", "procedure", "exported by"]]
    for (key, simulated), own in members.items():
        procedure, versions = own[0].procedure, own[0].versions
        rows.append(
            [
                key[:10],
                listed(person.task for person in own),
                f"{len({person.subject for person in own})}{' (simulated)' if simulated else ''}",
                describe_settings({name: value for name, value in procedure.items() if value is not None}),
                f"cogrel {versions['cogrel']}, jsPsych {versions['jspsych']}",
            ]
        )
    return Grid("Experiments", rows)
