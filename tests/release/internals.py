"""The only private names that these tests use. When a module moves, nothing else here may have to change."""

import dataclasses
from pathlib import Path

from cogrel.models.catalogue import cards
from cogrel.models.factory import built_in_architecture
from cogrel.models.recipe import Recipe
from cogrel.protocols.request import Request
from cogrel.stimuli.registry import RELATIONS, SHAPES
from cogrel.studies.plan import plan


def planned_folders(study):
    """Return the folders of the runs, tests and pretrainings that a study would make."""
    folders = []
    for run in plan(Request(study, {}), Path()):
        folders += [run.folder, *map(run.test_folder, run.design.protocol.conditions)]
        if run.design.pretraining:
            folders.append(run.design.pretraining.folder(Path()))
    return folders


def settings():
    return dataclasses.asdict(Recipe())


def model_options():
    models = [built_in_architecture(f"{name}:x" if card.argument else name) for name, card in cards().items()]
    return {model.name: model.options for model in models}


def spec_arguments():
    return {
        kind: {
            entry.name: {name: each.default for name, each in entry.arguments.items()} for entry in entries
        }
        for kind, entries in {"shapes": SHAPES, "relations": RELATIONS}.items()
    }
