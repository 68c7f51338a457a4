"""A pretraining's stimuli, settings and key, all of which are known before it runs."""

import dataclasses
import pkgutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from cogrel._support.files import digest, slug
from cogrel.models.catalogue import OPTION, read_card
from cogrel.models.factory import Architecture
from cogrel.protocols.protocol import entries_of, task_info
from cogrel.protocols.request import Entry, Request
from cogrel.protocols.requested import suites_with_tasks
from cogrel.results.runs import PRETRAINING, SEGMENTATION
from cogrel.specs.family import FamilySpec, family_digest
from cogrel.specs.library import load
from cogrel.stimuli.stream import TrialStream
from cogrel.studies.settings import resolve, share_out
from cogrel.subjects.interface import Forecast, make_subject
from cogrel.subjects.network_cost import measure_network, training_seconds

SLOTS = "slots.safetensors"
# A model must have the same as its pretraining. The number of slots may differ.
_ENCODER_OPTIONS = ("width", "resolution", "encoder_depth", "iterations", "grey", "input_range", "ink_only")


class PretrainingDesign:
    """The slot autoencoder, with its stimuli and settings."""

    def __init__(self, request: Request, changes: Mapping[str, Entry], seed: int) -> None:
        suites, own = suites_with_tasks(request), request.entries("train_families")
        self.suite, self.scale, self.seed = suites[0][0].name, request.spec.scale, seed
        self.pairs = [
            (task, load(FamilySpec, *entry))
            for document, members in suites
            for task in members
            for entry in own or entries_of(document, "train")
        ]
        self.streams = {
            split: [TrialStream(*pair, split=split) for pair in self.pairs]
            for split in ("train", "validation", "test")
        }
        info = max((task_info(task) for task, _ in self.pairs), key=lambda info: info.n_objects)
        # Only a trial's first image is reconstructed.
        self.info = dataclasses.replace(info, image_per_choice=False, odd_image=False)
        card = read_card("pretraining/slot-autoencoder")
        self.architecture = Architecture(
            name="the slot autoencoder",
            built_in_name="",
            card=card,
            constructor=pkgutil.resolve_name(card.source),
        )
        defaults = {"validation_size": 1000, "test_size": 1000}
        defaults |= card.settings(info.name, self.scale, self.suite)
        self.settings = resolve(self.architecture, defaults, share_out(changes, [self.architecture])[0])

    def key_from(self, origin: Any = None) -> str:
        """Return a key that omits the epochs, so that more can be added. `origin` names imported weights."""
        origin = origin or [[stream.key for stream in self.streams["train"]], self.seed]
        return digest([origin, self.architecture.card.version, self.settings.content("epochs", "test_size")])

    @cached_property
    def key(self) -> str:
        """Identifies the final weights."""
        return digest([self.key_from(), self.settings.recipe.epochs, self.augment])

    @property
    def augment(self) -> list[Any]:
        """The augmentations that all of its tasks allow."""
        tasks = [task.spec for task, _ in self.pairs]
        shared = [change for change in tasks[0].augment if all(change in task.augment for task in tasks)]
        return shared if self.settings.recipe.augment else []

    @property
    def families(self) -> frozenset[str]:
        return frozenset(family_digest(family.spec) for _, family in self.pairs)

    @property
    def encoder_settings(self) -> dict[str, Any]:
        defaults, options = self.architecture.options, self.settings.options
        return {OPTION + name: options.get(name, defaults[name].default) for name in _ENCODER_OPTIONS}

    def sets(self, split: str) -> list[tuple[TrialStream, int]]:
        """Return each stream of training or validation, with its share of the trials."""
        n = getattr(self.settings.recipe, f"{split}_size") or 1
        return [(stream, -(-n // len(self.pairs))) for stream in self.streams[split]]

    def forecast(self, device: torch.device, measured: dict[str, Any], epochs_done: int = 0) -> Forecast:
        recipe = self.settings.recipe
        subject = make_subject(self.architecture, recipe, self.settings.options)
        measurement = measure_network(subject, self.info, device, measured, load_weights=True)
        measurement = measurement.with_feed(self.streams["train"][0], self.augment, measured)
        training = training_seconds(measurement.cost, recipe, 1, recipe.epochs - epochs_done)
        scoring = measurement.cost.testing * (recipe.test_size or 1) * len(self.pairs)
        return measurement.forecast(training + scoring, trains=True, n_bytes=6 * measurement.weight_bytes)

    def folder(self, results: Path) -> Path:
        return results / PRETRAINING / f"{slug(self.suite)}_{self.key[:10]}"

    def done(self, results: Path) -> bool:
        return all((self.folder(results) / name).is_file() for name in (SLOTS, SEGMENTATION))
