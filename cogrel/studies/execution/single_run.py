"""Training and testing one run, and storing what comes of it."""

import dataclasses
import shutil
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from cogrel._support.console import duration, progress, say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, remove_partials, write_json
from cogrel._support.tables import write_table
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import Architecture
from cogrel.models.network import Network
from cogrel.protocols.conditions import Condition
from cogrel.results import runs
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.jitter import training_trials
from cogrel.studies.plan import Run
from cogrel.studies.records import run_record, write_test
from cogrel.training.batches import PixelFeed
from cogrel.training.device import describe_device, seeded, to_device
from cogrel.training.loop import Training
from cogrel.training.step import Stepper
from cogrel.training.testing import score


def execute(run: Run, device: torch.device, capacity: int | None) -> None:
    """Do whatever a run still lacks, with its lock held. `capacity` trials fit in memory."""
    unfinished = run.results / "unfinished" / run.folder.name
    design = run.design
    remove_partials(run.folder / "tests")
    if design.architecture.card.kind == "vlm":
        from cogrel.subjects.vlm.subject import ask

        return ask(run, device)
    if not run.trained:
        _train(run, device, capacity, unfinished)
    shutil.rmtree(unfinished, ignore_errors=True)
    for stage, conditions in groupby(run.untested(), lambda condition: condition.stage):
        # Testing always starts from the stored weights, so it is the same now as on any later day.
        network = restore(
            design.architecture, design.protocol.info, design.settings.options, run.folder, stage
        )
        to_device(network, device)
        for condition in conditions:
            _test(run, Stepper(network, design.settings.recipe, device), condition)


def restore(
    architecture: Architecture, task: TaskInfo, options: dict[str, Any], folder: Path, stage: str = ""
) -> Network:
    """Rebuild a run's network with its final weights, or with those that it had after a stage."""
    with seeded(torch.device("cpu"), "restore"):
        network = architecture.rebuild(task, options)
    path = runs.weights_file(folder, stage)
    try:
        network.model.load_state_dict(load_file(path))
    except (OSError, SafetensorError):
        raise CogrelError(f"{path}: is missing or damaged. Delete its run's folder to train again.") from None
    except RuntimeError as error:
        raise CogrelError(f"{path}: does not fit {architecture.name}. {error}") from None
    return network.eval()


def _train(run: Run, device: torch.device, capacity: int | None, unfinished: Path) -> None:
    """Train in `unfinished`, where a checkpoint of each stage lets an interrupted run go on."""
    design, protocol, recipe = run.design, run.protocol, run.design.settings.recipe
    augment = protocol.task.spec.augment if recipe.augment else ()
    with seeded(device, run.seed, "weights"):
        network = design.architecture.build(protocol.info, design.settings.options)
    to_device(network, device)
    stepper, finished = Stepper(network, recipe, device, capacity), unfinished / "run"
    shutil.rmtree(finished, ignore_errors=True)
    curves: list[pd.DataFrame] = []
    for number, stage in enumerate(protocol.stages):
        if stage.name:
            say(f"  stage {number + 1}/{len(protocol.stages)}: {stage.name}")
        training = Training(
            stepper,
            [training_trials(s, recipe.train_size or 0, network.presentation, augment) for s in stage.train],
            [cached_trials(s, recipe.validation_size or 0, network.presentation) for s in stage.validation],
            seed=run.seed,
            augment=augment,
            checkpoint=unfinished / f"checkpoint-{number}.pt",
        )
        for epoch in training.epochs():
            say(
                f"  epoch {epoch['epoch']}/{recipe.epochs}: loss {epoch['train_loss']:.3f}, "
                f"training {epoch['train_accuracy']:.1%}, "
                f"validation {epoch['validation_accuracy']:.1%} ({duration(epoch['seconds'])})"
            )
        curve = pd.DataFrame(training.curve)
        before = curves[-1].iloc[-1] if curves else {"epoch": 0, "trials_seen": 0}
        curve = curve.assign(**{key: curve[key] + before[key] for key in ("epoch", "trials_seen")})
        if stage.name:
            curve.insert(0, "stage", stage.name)
            _save_weights(network, runs.weights_file(finished, stage.name))
        curves.append(curve)
    record = run_record(run, _describe(network))
    record["training"] = {
        "epochs": int(curve["epoch"].iloc[-1]),
        "kept_epoch": int(curve["epoch"].iloc[training.kept_epoch - 1]),
        "micro_batch": stepper.micro_batch,
        "device": describe_device(device),
    }
    _save_weights(network, runs.weights_file(finished))
    write_table(pd.concat(curves), finished / runs.CURVE)
    write_json(finished / runs.RUN, record)
    run.folder.parent.mkdir(exist_ok=True)
    finished.rename(run.folder)


def _save_weights(network: Network, path: Path) -> None:
    # Cloned, because safetensors refuses tied weights and other layouts than the default.
    state = network.model.state_dict()
    plain = {key: value.cpu().clone(memory_format=torch.contiguous_format) for key, value in state.items()}
    with atomic(path) as file:
        file.write_bytes(save(plain))


def _describe(network: Network) -> dict[str, Any]:
    return {
        "weights_name": getattr(getattr(network.model, "backbone", None), "weights_name", None),
        "presentation": network.presentation,
        "preprocessing": dataclasses.asdict(network.preprocess.steps),
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
    }


def _test(run: Run, stepper: Stepper, condition: Condition) -> None:
    network, n = stepper.network, run.design.test_size(condition)
    feed = PixelFeed(network, [condition.trials(n, network.presentation)], stepper.device)
    with seeded(stepper.device, run.seed, condition.key), progress(f"Testing {condition.name}", n) as advance:
        scores = score(stepper, feed, advance)
    write_test(
        run,
        condition,
        labels=scores.labels,
        responses=scores.responses,
        probabilities=scores.probabilities,
        extra={"device": describe_device(stepper.device)},
    )
