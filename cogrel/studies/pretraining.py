"""Pretraining the slot autoencoder, and scoring its segmentation."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.nn import functional

from cogrel._console import duration, progress, say
from cogrel._errors import CogrelError
from cogrel._files import claim_folder, file_digest, read_record, write_json
from cogrel._locks import locked
from cogrel._tables import write_table
from cogrel.analysis.segmentation import foreground_ari, write_mask_figure
from cogrel.models.network import Network
from cogrel.models.recipe import Scale
from cogrel.models.slot_weights import load_slot_autoencoder, save_slot_weights
from cogrel.results.provenance import library_versions
from cogrel.results.runs import CURVE, FORMAT_VERSION, SEGMENTATION, stamp
from cogrel.specs.library import Reference, References
from cogrel.stimuli.cache import cached_trials
from cogrel.stimuli.jitter import training_trials
from cogrel.stimuli.stream import TrialStream
from cogrel.studies.forecast import Forecaster, announce
from cogrel.studies.pretraining_design import SLOTS, PretrainingDesign
from cogrel.studies.request import Request
from cogrel.training.device import choose_device, fast_arithmetic, seeded, to_device
from cogrel.training.loop import Training
from cogrel.training.step import Stepper

RECORD, MASKS = "pretraining.json", "masks.png"
_SHOWN = 6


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
    """Train the slot autoencoder to reconstruct trials, and write `slots.safetensors` and `masks.png`.

    Asking again resumes it, with more epochs if you wish.

    Parameters
    ----------
    tasks, families
        It trains on every pairing of these, with the setting `train_size` shared among them. They replace
        those of `suite`, which by default is the task's own.
    out
        A folder that is new, is empty, or holds the same pretraining.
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
    with fast_arithmetic():
        with seeded(device, design.seed, "weights"):
            if weights is None:
                network = design.architecture.build(info, chosen.options)
            else:
                network = Network(load_slot_autoencoder(Path(weights), info, **chosen.options), info)
        record = stamp("pretraining") | {
            "key": design.key_from(weights and file_digest(Path(weights).expanduser())),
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
        _claim(folder, record)
        with locked(folder / ".lock", wait=False) as ours:
            if not ours:
                raise CogrelError(f"{folder}: another process is pretraining here. Wait, or choose another.")
            to_device(network, device)
            if weights is None:
                _train(design, network, folder, device)
            write_json(folder / RECORD, record)
            save_slot_weights(network.model, folder / SLOTS)  # type: ignore[arg-type]
            with seeded(device, design.seed, "segmentation"):
                n = chosen.recipe.test_size or 1
                return _score(network.eval(), design.streams["test"], n, folder, record)


def _claim(folder: Path, record: dict[str, Any]) -> None:
    if not claim_folder(folder, RECORD, "a pretraining"):
        write_json(folder / RECORD, record)
    elif read_record(folder / RECORD, "cogrel-pretraining", FORMAT_VERSION)["key"] != record["key"]:
        raise CogrelError(
            f"{folder}: holds a pretraining with other stimuli or settings, which would be lost. "
            "Only --epochs and --test-size may change; otherwise choose a new folder."
        )


def _train(design: PretrainingDesign, network: Network, folder: Path, device: torch.device) -> None:
    recipe, cost = design.settings.recipe, Forecaster(device).pretraining(design).cost
    n_train, n_validation = recipe.train_size or 1, recipe.validation_size or 1
    training = Training(
        Stepper(network, recipe, device, cost.capacity),
        [training_trials(stream, n, "scene", design.augment) for stream, n in design.sets("train")],
        [cached_trials(stream, n, "scene") for stream, n in design.sets("validation")],
        seed=design.seed,
        augment=design.augment,
        checkpoint=folder / "checkpoint.pt",
    )
    if (left := recipe.epochs - len(training.curve)) > 0:
        announce("Pretraining", left * (cost.training * n_train + cost.testing * n_validation), cost, device)
    for epoch in training.epochs():
        say(
            f"  epoch {epoch['epoch']}/{recipe.epochs}: squared error {epoch['train_loss']:.5f}, "
            f"validation {epoch['validation_loss']:.5f} ({duration(epoch['seconds'])})"
        )
    write_table(
        pd.DataFrame(training.curve).drop(columns=["train_accuracy", "validation_accuracy"]), folder / CURVE
    )


def _score(
    network: Network, streams: list[TrialStream], n: int, folder: Path, record: dict[str, Any]
) -> pd.DataFrame:
    rows, examples = [], []
    with progress("Scoring masks", n * len(streams)) as advance:
        for stream in streams:
            scores = []
            for trial in stream.trials(range(n)):
                image = trial.images()[0]
                reconstruction, masks = _segment(network, image)
                scores.append(foreground_ari(trial.masks(), masks))
                if trial.index < max(1, _SHOWN // len(streams)):
                    examples.append((image, reconstruction, masks))
                advance(1)
            mean, error = np.mean(scores), pd.Series(scores).sem()
            rows.append((stream.task.name, stream.family.name, n, mean, error, record["scale"]))
    table = pd.DataFrame(rows, columns=["task", "family", "n_trials", "foreground_ari", "se", "scale"])
    origin = "imported weights" if record["imported"] else f"{record['scale']} scale"
    title = f"Slot masks on test trials ({origin}). Foreground ARI {table['foreground_ari'].mean():.2f}."
    images, reconstructions, all_masks = zip(*examples[: 2 * _SHOWN], strict=True)
    write_mask_figure(images, reconstructions, all_masks, title, folder / MASKS)
    write_table(table, folder / SEGMENTATION)
    return table


def _segment(network: Network, image: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the reconstruction as (y, x, channel) in [0, 1], and the masks at the image's size."""
    model: Any = network.model
    steps = network.preprocess
    with torch.no_grad():
        reconstruction, masks = model.reconstruct(
            steps(torch.from_numpy(image).to(steps.mean.device).movedim(-1, 0)[None])
        )
        masks = functional.interpolate(masks, image.shape[:2], mode="bilinear")
        return (reconstruction * steps.std + steps.mean)[0].movedim(0, -1).cpu().numpy(), masks[
            0
        ].cpu().numpy()
