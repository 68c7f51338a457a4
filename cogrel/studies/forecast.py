"""Trying a design before any run starts: does the model keep the contract, and how long will it take?"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from cogrel._console import duration, say
from cogrel._errors import CogrelError
from cogrel._presentation import Presentation
from cogrel.models.factory import Architecture
from cogrel.models.network import Network
from cogrel.models.validation import check_behaviour
from cogrel.stimuli.cache import seconds_to_cache
from cogrel.studies.conditions import Condition
from cogrel.studies.plan import Run
from cogrel.studies.settings import Settings
from cogrel.training.cost import Cost, measure_cost
from cogrel.training.device import describe_device, seeded, to_device
from cogrel.training.step import Stepper

# Networks that learn these tasks from pixels need at least about this many trials.
_TRIALS_TO_LEARN = 200_000
_PATIENCE_SECONDS = 2 * 3600


class Forecast(NamedTuple):
    seconds: float
    cost: Cost


def try_network(
    architecture: Architecture, network: Network, settings: Settings, device: torch.device
) -> Cost:
    """Check and time a spare network."""
    to_device(network, device)
    check_behaviour(architecture.name, network)
    return measure_cost(Stepper(network, settings.recipe, device))


def forecast(runs: Sequence[Run], device: torch.device) -> dict[Path, Forecast]:
    """Try the one design of some unfinished runs, and return a forecast for the folder of each."""
    design = runs[0].design
    architecture, settings, protocol = design.architecture, design.settings, design.protocol
    if architecture.card.kind == "vlm":
        from cogrel.studies.asking import asking_seconds

        free = Cost(training=0, testing=0, encoding=0, capacity=None)
        return {folder: Forecast(seconds, free) for folder, seconds in asking_seconds(runs, device).items()}
    build = architecture.rebuild if all(run.trained for run in runs) else architecture.build
    with seeded(device, "trial"):
        network = build(protocol.info, settings.options)
        cost = try_network(architecture, network, settings, device)
    if settings.recipe.cached_draws and not (
        hasattr(network.model, "encode") and hasattr(network.model, "reason")
    ):
        raise CogrelError(
            f"{architecture.name} has no frozen encoder whose output could be cached. Remove cached_draws."
        )
    for condition in protocol.conditions:
        _check_presentation(architecture.name, network, condition)
        if condition.size:
            # Reading a folder now finds a damaged image before any training.
            condition.trials(condition.size, network.presentation)
    # The first run draws the stimuli for all.
    drawing = _drawing_seconds(runs[0], network.presentation)
    return {run.folder: Forecast(_seconds(run, cost) + drawing * (run is runs[0]), cost) for run in runs}


def _drawing_seconds(run: Run, presentation: Presentation) -> float:
    design, recipe = run.design, run.design.settings.recipe
    sets = [(c.stream, design.test_size(c)) for c in run.untested() if c.stream]
    for stage in () if run.trained else design.protocol.stages:
        sets += [(stream, recipe.train_size or 0) for stream in stage.train]
        sets += [(stream, recipe.validation_size or 0) for stream in stage.validation]
    return sum(seconds_to_cache(stream, n, presentation) for stream, n in sets)


def _check_presentation(model: str, network: Network, condition: Condition) -> None:
    if condition.presentation not in (None, network.presentation):
        raise CogrelError(
            f"{model} takes the presentation '{network.presentation}', but the folder '{condition.name}' "
            f"holds '{condition.presentation}'. "
            f"Use `cogrel generate --presentation {network.presentation}`."
        )
    if network.presentation != "scene" and condition.n_objects != network.task.n_objects:
        raise CogrelError(
            f"{model} takes {network.task.n_objects} objects, one by one, but the condition "
            f"'{condition.name}' has {condition.n_objects}. Remove that condition."
        )


def _seconds(run: Run, cost: Cost) -> float:
    """Estimate the time that a run still needs if it does not stop early."""
    design, recipe = run.design, run.design.settings.recipe
    testing = cost.testing * sum(map(design.test_size, run.untested()))
    if run.trained:
        return testing
    n_train, n_validation = (
        len(design.protocol.families) * (n or 0) for n in (recipe.train_size, recipe.validation_size)
    )
    stage = recipe.epochs * (cost.training * n_train + cost.testing * n_validation)
    if recipe.cached_draws:
        stage -= recipe.epochs * cost.encoding * (n_train + n_validation)
        stage += cost.encoding * (recipe.cached_draws * n_train + n_validation)
    return testing + len(design.protocol.stages) * stage


def announce(title: str, seconds: float, cost: Cost, device: torch.device, *, training: bool = True) -> None:
    """Say how long a run will take, and whether this machine is up to it."""
    if not cost.testing:
        return say(f"{title}: about {duration(seconds)}.")
    rate = (
        f", measured at {_rate(cost.training)} training trials/s"
        if training
        else " to test the stored weights"
    )
    say(f"{title}: up to about {duration(seconds)} on {describe_device(device)}{rate}.")
    if training and device.type == "cpu" and cost.training * _TRIALS_TO_LEARN > _PATIENCE_SECONDS:
        say(
            f"This model is too heavy to learn on a CPU: {_TRIALS_TO_LEARN:,} trials would take "
            f"{duration(cost.training * _TRIALS_TO_LEARN)}. A short run shows only that it works; use a GPU."
        )


def _rate(seconds: float) -> str:
    return f"{1 / seconds:,.0f}" if seconds < 0.1 else f"{1 / seconds:.2g}"
