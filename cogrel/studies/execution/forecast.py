"""Trying a design before any run starts: does the model keep the contract, and what will it take?"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from cogrel._presentation import Presentation
from cogrel._support.console import duration, say
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import Architecture
from cogrel.models.validation import check_behaviour
from cogrel.protocols.conditions import Condition
from cogrel.studies.plan import Design, Run
from cogrel.studies.pretraining.design import PretrainingDesign
from cogrel.studies.settings import Settings
from cogrel.training.cost import Cost, measure_cost
from cogrel.training.device import describe_device, seeded, to_device
from cogrel.training.step import Stepper

# A network that learns from pixels can need this many trials, though MTS takes far fewer.
_TRIALS_TO_LEARN = 200_000
_PATIENCE_SECONDS = 2 * 3600
# A file of responses, as `benchmarks/results.py` measures it.
_BYTES_A_TEST, _BYTES_A_RESPONSE = 25_000, 10
_FREE = Cost(training=0, testing=0, encoding=0, capacity=None)


class Tried(NamedTuple):
    """What a spare network showed."""

    cost: Cost
    presentation: Presentation
    n_bytes: int


class Forecast(NamedTuple):
    """What a step still needs, apart from its stimuli."""

    seconds: float
    cost: Cost
    presentation: Presentation | None = None
    """None for a model that is only asked."""
    n_bytes: int = 0
    checkpoint_bytes: int = 0


class Forecaster:
    """Tries each distinct network once, however many tasks, suites and grid points have it."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._tried: dict[str, Tried] = {}

    def runs(self, runs: Sequence[Run]) -> dict[Path, Forecast]:
        """Try the one design of some unfinished runs, and return a forecast for the folder of each."""
        design = runs[0].design
        if design.architecture.card.kind == "vlm":
            from cogrel.subjects.vlm.subject import asking_seconds

            return {folder: Forecast(s, _FREE) for folder, s in asking_seconds(runs, self.device).items()}
        pending = design.pretraining and not design.pretraining.done(runs[0].results)
        fresh = not (pending or all(run.trained for run in runs))
        tried = self._try(design.architecture, design.protocol.info, design.settings, fresh)
        for condition in design.protocol.conditions:
            _check_presentation(design, tried.presentation, condition)
            if condition.size:
                # Reading a folder now finds a damaged image before any training.
                condition.trials(condition.size, tried.presentation)
        return {run.folder: _of_run(run, tried) for run in runs}

    def pretraining(self, design: PretrainingDesign) -> Forecast:
        cost, _, n_bytes = self._try(design.architecture, design.info, design.settings, True)
        recipe = design.settings.recipe
        n_train = recipe.epoch_trials(recipe.train_size or 1)
        epoch = cost.training * n_train + cost.testing * (recipe.validation_size or 1)
        scoring = cost.testing * (recipe.test_size or 1) * len(design.pairs)
        return Forecast(recipe.epochs * epoch + scoring, cost, "scene", 6 * n_bytes)

    def _try(self, architecture: Architecture, task: TaskInfo, settings: Settings, fresh: bool) -> Tried:
        recipe = settings.recipe
        # Only a user's own model can depend on a task's name.
        shape = dataclasses.replace(task, name="") if architecture.own is None else task
        passes = recipe.batch_size, recipe.micro_batch, recipe.precision, bool(recipe.cached_draws)
        key = digest([architecture.name, dataclasses.astuple(shape), settings.options, passes, fresh])
        if key not in self._tried:
            with seeded(self.device, "trial"):
                network = (architecture.build if fresh else architecture.rebuild)(task, settings.options)
                to_device(network, self.device)
                check_behaviour(architecture.name, network)
                cost = measure_cost(Stepper(network, recipe, self.device))
            if recipe.cached_draws and not all(hasattr(network.model, n) for n in ("encode", "reason")):
                raise CogrelError(
                    f"{architecture.name} has no frozen encoder whose output could be cached. "
                    "Remove cached_draws."
                )
            tensors = [value for value in network.state_dict().values() if isinstance(value, torch.Tensor)]
            self._tried[key] = Tried(cost, network.presentation, sum(value.nbytes for value in tensors))
        return self._tried[key]


def _check_presentation(design: Design, presentation: Presentation, condition: Condition) -> None:
    model, n_objects = design.architecture.name, design.protocol.info.n_objects
    if condition.presentation not in (None, presentation):
        raise CogrelError(
            f"{model} takes the presentation '{presentation}', but the folder '{condition.name}' "
            f"holds '{condition.presentation}'. Use `cogrel generate --presentation {presentation}`."
        )
    if presentation != "scene" and condition.n_objects != n_objects:
        raise CogrelError(
            f"{model} takes {n_objects} objects, one by one, but the condition "
            f"'{condition.name}' has {condition.n_objects}. Remove that condition."
        )


def _of_run(run: Run, tried: Tried) -> Forecast:
    """Estimate what a run still needs if it does not stop early."""
    design, recipe, cost = run.design, run.design.settings.recipe, tried.cost
    tests = [design.test_size(condition) for condition in run.lacking()]
    testing, responses = (
        cost.testing * sum(tests),
        _BYTES_A_TEST * len(tests) + _BYTES_A_RESPONSE * sum(tests),
    )
    if run.trained:
        return Forecast(testing, cost, tried.presentation, responses)
    n_train, n_validation = (
        len(design.protocol.families) * (n or 0) for n in (recipe.train_size, recipe.validation_size)
    )
    n_epoch = recipe.epoch_trials(n_train)
    stage = recipe.epochs * (cost.training * n_epoch + cost.testing * n_validation)
    if recipe.cached_draws:
        stage -= recipe.epochs * cost.encoding * (n_epoch + n_validation)
        stage += cost.encoding * (recipe.cached_draws * n_train + n_validation)
    stages = design.protocol.stages
    weights = tried.n_bytes * (1 + sum(bool(stage.name) for stage in stages))
    # A checkpoint has the weights, two moments, the first weights and the best. Two are kept.
    checkpoints = (4 + (recipe.keep != "last")) * tried.n_bytes * (2 + len(stages))
    return Forecast(testing + len(stages) * stage, cost, tried.presentation, responses + weights, checkpoints)


def announce(
    title: str, seconds: float, cost: Cost, device: torch.device, *, training: bool = True, warn: bool = True
) -> None:
    """Say how long a run will take, and whether this machine is up to it."""
    if not cost.testing:
        return say(f"{title}: about {duration(seconds)}.")
    rate = (
        f", measured at {_rate(cost.training)} training trials/s"
        if training
        else " to test the stored weights"
    )
    say(f"{title}: up to about {duration(seconds)} on {describe_device(device)}{rate}.")
    # With cached encodings, the heavy part is not repeated in each epoch.
    heavy = not cost.encoding and cost.training * _TRIALS_TO_LEARN > _PATIENCE_SECONDS
    if warn and training and device.type == "cpu" and heavy:
        say(
            f"This model may be too heavy to learn on a CPU: {_TRIALS_TO_LEARN:,} trials would take "
            f"{duration(cost.training * _TRIALS_TO_LEARN)}. Chance after a short run says nothing; use a GPU."
        )


def _rate(seconds: float) -> str:
    return f"{1 / seconds:,.0f}" if seconds < 0.1 else f"{1 / seconds:.2g}"
