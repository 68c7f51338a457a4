"""The public functions that build a network, fresh or trained."""

import os
from pathlib import Path
from typing import Any, cast

from torch import nn

from cogrel._support.errors import CogrelError
from cogrel.models.activations import OUTPUT, find_layers, numbered
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import ModelLike, built_in_architecture, find_architecture
from cogrel.models.network import Network
from cogrel.protocols.protocol import task_info
from cogrel.protocols.request import flat_settings
from cogrel.results import runs
from cogrel.results.records import RunRecord
from cogrel.specs.library import Reference, load
from cogrel.specs.task import TaskSpec
from cogrel.studies.settings import resolve, share_out
from cogrel.subjects.interface import make_subject
from cogrel.subjects.stored_networks import changed_families, changes_since, note_history, restore

_CHANGES_NAMED = 4


def create_model(
    name: ModelLike, *, task: Reference = "mts", pretrained: bool | None = None, **options: Any
) -> nn.Module:
    """Build a model that has not been trained on a task, with the options that it has at the paper scale.

    The module takes RGB images as (batch, 3, y, x), either uint8 or floats in [0, 1], does its own
    preprocessing, and returns (batch, answer) logits. A model that is shown one object at a time takes
    (batch, object, 3, y, x). The architecture itself is its attribute `model`.

    Parameters
    ----------
    name
        Anything that `evaluate` takes as a model.
    task
        The task that it is built for, which decides the number of answers and options such as the number
        of slots.
    pretrained
        False gives random weights. By default a model has pretrained weights if its recipe calls for them.
    **options
        The model's own options: `steps=6` is `--set model.steps=6`.
    """
    architecture, info = find_architecture(name), task_info(load(TaskSpec, task))
    if pretrained and "pretrained" not in architecture.options:
        raise CogrelError(f"{architecture.name} has no pretrained weights. Leave `pretrained` out.")
    if pretrained is not None:
        options["pretrained"] = pretrained
    (changes,) = share_out(flat_settings({"model": options}), [architecture])
    settings = resolve(architecture, architecture.card.settings(info.name, "paper"), changes)
    return make_subject(architecture, settings.recipe, settings.options).new_network(info)


def describe_layers(model: ModelLike) -> dict[str, str]:
    """Describe the main layers of a model as it is built for MTS, with no download of weights."""
    architecture = find_architecture(model)
    options: dict[str, Any] = {"pretrained": False} if "pretrained" in architecture.options else {}
    if "readout" in architecture.readout_options:
        backbone: Any = create_model(model, readout="similarity", **options).model
        network, layers = backbone.whole, backbone._layers
    else:
        whole = cast(Network, create_model(model, **options))
        network, layers = whole.model, find_layers(whole, architecture.card.trunk, batched=False)
    numbers, lines = {name: number for number, name in numbered(layers).items()}, {}
    for layer in (layer for layer in layers.values() if layer.main):
        number = f"{numbers.get(layer.name, ''):>2}  " if numbers else ""
        kind = (
            "the whole network" if layer.name == OUTPUT else type(network.get_submodule(layer.path)).__name__
        )
        pooling = "" if layer.pooling == "none" else f" ({layer.pooling})"
        lines[layer.name] = f"{number}{kind}, {layer.size:,} features{pooling}"
    return lines


def load_model(
    run: str | os.PathLike[str], model: ModelLike | None = None, *, check: bool = True
) -> nn.Module:
    """Return the trained network of a run, on the CPU and in evaluation mode.

    You can give this network to `evaluate`, alone or inside another model. The families that it was trained
    on then count as trained, and not as held out.

    Parameters
    ----------
    run
        A folder in `RESULTS/runs`; the column `run` of `results.csv` has their names.
    model
        For a model of your own, the same value that you gave to `evaluate`. It is needed because cogrel
        never runs code that a results folder names.
    check
        Raise an error if the model's code, or the pictures or plug-ins used in its training, have changed.
    """
    stored = runs.read_run(Path(run))
    if not stored.has_weights:
        raise CogrelError(
            f"{run}: is a run of {stored.subject}, which was not trained and has no stored weights."
        )
    if model is not None:
        architecture = find_architecture(model)
    elif stored.model.built_in:
        architecture = built_in_architecture(stored.model.built_in)
    else:
        raise CogrelError(f"{run}: trained a model of your own, {stored.subject}. Pass it as `model`.")
    task, weights = TaskInfo(**stored.task_info), runs.weights_file(stored.folder)
    network = restore(architecture, task, stored.model.options, weights)
    if check:
        require_same_stimuli(stored)
        if changes := changes_since(stored, network, architecture):
            raise CogrelError(
                f"{run}: {architecture.name} is not the model that was trained. What has changed: "
                f"{', '.join(changes[:_CHANGES_NAMED])}. Put it back as it was, or evaluate it again."
            )
    note_history(network, stored)
    return network


def require_same_stimuli(run: RunRecord) -> None:
    if changed := changed_families(run):
        raise CogrelError(
            f"{run.folder}: the family {' and '.join(map(repr, changed))} no longer gives the trials that it "
            "did in training. Its pictures, other files or plug-in code have changed. "
            "Put them back as they were, or evaluate again."
        )
