"""Pretraining the slot autoencoder, and scoring its segmentation."""

import dataclasses
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from torch.nn import functional

from cogrel._console import duration, progress, say
from cogrel._errors import CogrelError
from cogrel._files import claim_folder, digest, file_digest, read_record, write_json
from cogrel._tables import write_table
from cogrel.analysis.segmentation import foreground_ari, write_mask_figure
from cogrel.models.catalogue import read_card
from cogrel.models.factory import Architecture
from cogrel.models.network import Network
from cogrel.models.recipe import Scale
from cogrel.models.slot_weights import load_slot_autoencoder, save_slot_weights
from cogrel.results.provenance import library_versions
from cogrel.results.runs import CURVE, FORMAT_VERSION, stamp
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Reference, References, load
from cogrel.stimuli.cache import cached_trials
from cogrel.stimuli.jitter import training_trials
from cogrel.stimuli.stream import TrialStream
from cogrel.studies.forecast import announce, try_network
from cogrel.studies.protocol import entries_of, suites_with_tasks, task_info
from cogrel.studies.request import Request
from cogrel.studies.settings import Settings, resolve, share_out
from cogrel.training.device import choose_device, fast_arithmetic, seeded, to_device
from cogrel.training.loop import Training
from cogrel.training.step import Stepper

RECORD, SLOTS, MASKS, SCORES = "pretraining.json", "slots.safetensors", "masks.png", "segmentation.csv"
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
    suites, own = suites_with_tasks(request), request.entries("train_families")
    documents = [task for _, members in suites for task in members]
    pairs = [
        (task, load(FamilySpec, *entry))
        for document, members in suites
        for task in members
        for entry in own or entries_of(document, "train")
    ]
    streams = {
        split: [TrialStream(*pair, split=split) for pair in pairs]
        for split in ("train", "validation", "test")
    }
    info = max(map(task_info, documents), key=lambda info: info.n_objects)
    # Only a trial's first image is reconstructed.
    info = dataclasses.replace(info, image_per_choice=False)
    card = read_card("pretraining/slot-autoencoder")
    architecture = Architecture(
        name="the slot autoencoder",
        built_in_name="",
        card=card,
        constructor=pkgutil.resolve_name(card.source),
    )
    defaults = {"validation_size": 1000, "test_size": 1000}
    defaults |= card.settings(info.name, request.spec.scale, suites[0][0].name)
    chosen = resolve(architecture, defaults, share_out(request.settings(), [architecture])[0])
    folder, target = Path(out), choose_device(device)

    with fast_arithmetic():
        with seeded(target, seed, "weights"):
            if weights is None:
                network = architecture.build(info, chosen.options)
            else:
                network = Network(load_slot_autoencoder(Path(weights), info, **chosen.options), info)
        origin = (
            file_digest(Path(weights).expanduser()) if weights else [[s.key for s in streams["train"]], seed]
        )
        record = stamp("pretraining") | {
            "key": digest([origin, card.version, chosen.content("epochs", "test_size")]),
            "imported": weights and os.fspath(weights),
            "scale": request.spec.scale,
            "seed": seed,
            "recipe": dataclasses.asdict(chosen.recipe),
            "options": network.model.options,
            "specs": [{"task": task.resolved(), "family": family.resolved()} for task, family in pairs],
            "versions": library_versions(),
        }
        _claim(folder, record)
        try:
            with FileLock(folder / ".lock", blocking=False):
                to_device(network, target)
                if weights is None:
                    spare = architecture.build(info, chosen.options)
                    _train(architecture, network, spare, chosen, streams, seed, folder, target)
                write_json(folder / RECORD, record)
                save_slot_weights(network.model, folder / SLOTS)  # type: ignore[arg-type]
                with seeded(target, seed, "segmentation"):
                    return _score(
                        network.eval(), streams["test"], chosen.recipe.test_size or 1, folder, record
                    )
        except Timeout:
            raise CogrelError(
                f"{folder}: another process is pretraining here. Wait for it, or choose another."
            ) from None


def _claim(folder: Path, record: dict[str, Any]) -> None:
    if not claim_folder(folder, RECORD, "a pretraining"):
        write_json(folder / RECORD, record)
    elif read_record(folder / RECORD, "cogrel-pretraining", FORMAT_VERSION)["key"] != record["key"]:
        raise CogrelError(
            f"{folder}: holds a pretraining with other stimuli or settings, which would be lost. "
            "Only --epochs and --test-size may change; otherwise choose a new folder."
        )


def _train(
    architecture: Architecture,
    network: Network,
    spare: Network,
    settings: Settings,
    streams: Mapping[str, list[TrialStream]],
    seed: int,
    folder: Path,
    device: torch.device,
) -> None:
    recipe, tasks = settings.recipe, [stream.task.spec for stream in streams["train"]]
    with seeded(device, "trial"):
        cost = try_network(architecture, spare, settings, device)
    n_train, n_validation = recipe.train_size or 1, recipe.validation_size or 1
    shared = [change for change in tasks[0].augment if all(change in task.augment for task in tasks)]
    augment = shared if recipe.augment else []
    training = Training(
        Stepper(network, recipe, device, cost.capacity),
        [training_trials(stream, -(-n_train // len(tasks)), "scene", augment) for stream in streams["train"]],
        [cached_trials(stream, -(-n_validation // len(tasks)), "scene") for stream in streams["validation"]],
        seed=seed,
        augment=augment,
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
    write_table(table, folder / SCORES)
    origin = "imported weights" if record["imported"] else f"{record['scale']} scale"
    title = f"Slot masks on test trials ({origin}). Foreground ARI {table['foreground_ari'].mean():.2f}."
    images, reconstructions, all_masks = zip(*examples[: 2 * _SHOWN], strict=True)
    write_mask_figure(images, reconstructions, all_masks, title, folder / MASKS)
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
