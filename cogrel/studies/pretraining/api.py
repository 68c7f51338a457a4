"""Pretraining the slot autoencoder, and scoring its segmentation."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from cogrel._support.console import duration, say
from cogrel._support.errors import CogrelError
from cogrel._support.files import file_digest, read_record, write_json
from cogrel._support.locks import sole_writer
from cogrel._support.tables import write_table
from cogrel.models.network import Network
from cogrel.models.recipe import Scale
from cogrel.models.slots.weights import (
    load_slot_autoencoder,
    pretraining_families,
    save_slot_weights,
    slot_weights_file,
)
from cogrel.protocols.request import Request
from cogrel.results.learning import CURVE
from cogrel.results.provenance import library_versions
from cogrel.results.records import FORMAT_VERSION, stamp
from cogrel.specs.library import Reference, References
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.jitter import training_trials
from cogrel.studies.pretraining.design import SLOTS, PretrainingDesign
from cogrel.studies.pretraining.scores import score_slots
from cogrel.training.device import choose_device, fast_arithmetic, seeded, to_device, working_on
from cogrel.training.loop import Training
from cogrel.training.step import Stepper

RECORD = "pretraining.json"


def pretrain(
    tasks: References = (),
    families: References = (),
    *,
    out: str | os.PathLike[str],
    suite: Reference | None = None,
    scale: Scale | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    weights: str | os.PathLike[str] | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """Teach a network to divide images into objects, as the first step of training a slot model.

    The network, a slot autoencoder, learns without labels by redrawing images. Its weights are written to
    `slots.safetensors`, and `masks.png` shows what each slot holds. Calling this again resumes the training,
    with more epochs if you wish.

    Parameters
    ----------
    tasks, families
        It trains on every pairing of these, with the setting `train_size` shared among them. If you give
        them, they replace those of the suite.
    out
        A folder that is new, is empty, or holds the same pretraining.
    suite
        The suite to take tasks and families from, such as `art-displays`. By default it is the task's own.
    scale, settings, device
        As in `evaluate`.
    seed
        Decides the initial weights and the order of batches.
    weights
        A checkpoint, cogrel's own or one released with OCRAbs, to import and score in place of training.

    Returns
    -------
    pandas.DataFrame
        For each task and family, the mean `foreground_ari` over test trials, with its standard error.
        This score is 1 when each object has a slot of its own, and about 0 by chance.
    """
    if not (tasks or suite):
        raise CogrelError("Pretraining needs a task or a suite. Add one, such as --task mts.")
    asked = {"tasks": tasks, "train_families": families, "suites": suite}
    request = Request(None, asked | {"scale": scale, "settings": settings})
    design = PretrainingDesign(request, request.settings(), seed)
    return run_pretraining(design, Path(out), choose_device(device), weights)


def run_pretraining(
    design: PretrainingDesign,
    folder: Path,
    device: torch.device,
    weights: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    info, chosen = design.info, design.settings
    with fast_arithmetic(), working_on(device):
        with seeded(device, design.seed, "weights"):
            if weights is None:
                network = design.architecture.build(info, chosen.options)
            else:
                network = Network(load_slot_autoencoder(Path(weights), info, **chosen.options), info)
        record = stamp("pretraining") | {
            "key": design.key_from(weights and file_digest(slot_weights_file(weights))),
            "imported": weights and os.fspath(weights),
            "scale": design.scale,
            "seed": design.seed,
            "recipe": dataclasses.asdict(chosen.recipe),
            "options": network.model.options,
            "specs": [
                {"task": task.resolved(), "family": family.resolved()} for task, family in design.pairs
            ],
            "versions": library_versions(),
        }
        with sole_writer(folder, RECORD, "a pretraining") as begun:
            _claim(folder, record, begun)
            to_device(network, device)
            if weights is None:
                _train(design, network, folder, device)
            write_json(folder / RECORD, record)
            families = pretraining_families(weights) if weights else design.families
            save_slot_weights(network.model, folder / SLOTS, families)  # type: ignore[arg-type]
            with seeded(device, design.seed, "segmentation"):
                n = chosen.recipe.test_size or 1
                return score_slots(network.eval(), design.streams["test"], n, folder, record)


def _claim(folder: Path, record: dict[str, Any], begun: bool) -> None:
    if not begun:
        write_json(folder / RECORD, record)
    elif read_record(folder / RECORD, "cogrel-pretraining", FORMAT_VERSION)["key"] != record["key"]:
        raise CogrelError(
            f"{folder}: holds a pretraining with other stimuli or settings, which would be lost. "
            "Only --epochs and --test-size may change; otherwise choose a new folder."
        )


def _train(design: PretrainingDesign, network: Network, folder: Path, device: torch.device) -> None:
    recipe = design.settings.recipe
    measured: dict[str, Any] = {}
    training = Training(
        Stepper(network, recipe, device, design.forecast(device, measured).capacity),
        [training_trials(stream, n, "scene", design.augment) for stream, n in design.sets("train")],
        [cached_trials(stream, n, "scene") for stream, n in design.sets("validation")],
        seed=design.seed,
        augment=design.augment,
        checkpoint=folder / "checkpoint.pt",
    )
    if len(training.curve) < recipe.epochs:
        design.forecast(device, measured, len(training.curve)).announce("Pretraining")
    for epoch in training.epochs():
        say(
            f"  epoch {epoch['epoch']}/{recipe.epochs}: squared error {epoch['train_loss']:.5f}, "
            f"validation {epoch['validation_loss']:.5f} ({duration(epoch['seconds'])})"
        )
    write_table(
        pd.DataFrame(training.curve).drop(columns=["train_accuracy", "validation_accuracy"]), folder / CURVE
    )
