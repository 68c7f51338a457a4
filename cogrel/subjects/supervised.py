"""A network that is trained on labelled trials, and then tested."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch.nn.parameter import is_lazy

from cogrel._presentation import Presentation
from cogrel._support.console import duration, progress, say
from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel._support.tables import write_table
from cogrel.identity.fingerprints import OUTPUT
from cogrel.identity.networks import output_parts
from cogrel.models.contract import TaskInfo
from cogrel.models.network import Network
from cogrel.models.slots.weights import pretraining_families
from cogrel.protocols.conditions import Condition
from cogrel.protocols.protocol import Protocol, task_info
from cogrel.protocols.stages import TrainingStage
from cogrel.results.learning import CURVE
from cogrel.results.records import ModelRecord, RunRecord, TrainingRecord
from cogrel.results.runs import weights_file
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.jitter import training_trials
from cogrel.stimuli.storage.needs import CachedSet, Need, training_need
from cogrel.subjects.embedding_cost import shown_condition, shown_stream
from cogrel.subjects.embeddings import Embeddings, attach_embeddings
from cogrel.subjects.interface import Assignment, Description, Forecast, Responses
from cogrel.subjects.network_cost import forecast_run, measure_network
from cogrel.subjects.network_notices import batch_dependence, blindness
from cogrel.subjects.network_subject import NetworkSubject, describe_network
from cogrel.subjects.stored_networks import CPU, changes_since, restore, save_weights
from cogrel.training.batches import PixelFeed
from cogrel.training.device import describe_device, seeded, to_device
from cogrel.training.loop import Epoch, Training
from cogrel.training.step import Stepper
from cogrel.training.testing import score


class SupervisedNetwork(NetworkSubject):
    kind = "network"
    _model: ModelRecord
    _restored: tuple[str, Network, Embeddings | None] | None = None
    """The network that was tested last, after the stage whose weights it has."""

    def pretrained_on(self) -> frozenset[str]:
        weights = self.options.get("weights")
        if not (self.architecture.has_slot_encoder and weights and self.options.get("pretrained", True)):
            return frozenset()
        return pretraining_families(weights)

    def reproduces(self, run: RunRecord) -> bool:
        try:
            network = restore(
                self.architecture, TaskInfo(**run.task_info), self.options, weights_file(run.folder)
            )
        except CogrelError:
            return False
        return not changes_since(run, network, self.architecture)

    def estimate_cost(self, assignments: Sequence[Assignment], measured: dict[str, Any]) -> list[Forecast]:
        first = assignments[0]
        load_weights = not (first.awaits_pretraining or first.start or all(e.stored for e in assignments))
        if first.start and (fresh := self._continued(first.start, first.protocol.info)[1]):
            say(f"{first.title}: {listed(fresh)} must have another shape for this task, and so start afresh.")
        measurement = measure_network(self, first.protocol.info, first.device, measured, load_weights)
        for condition in first.protocol.conditions:
            self._check(condition, measurement.presentation, first.protocol.info)
        for stage in first.protocol.stages:
            n_objects = task_info(stage.task).n_objects
            self._check_objects(
                f"stage '{stage.name}'", n_objects, measurement.presentation, first.protocol.info
            )
        return [forecast_run(each, self.recipe, measurement, measured) for each in assignments]

    def needs(self, assignment: Assignment, protocol: Protocol, shown: Presentation | None) -> list[Need]:
        if not shown:
            return []
        needs = assignment.test_sets(protocol, shown)
        if not assignment.stored:
            for stage in protocol.stages:
                recipe = stage.recipe(self.recipe)
                n, augment = recipe.train_size or 0, stage.augment(recipe)
                needs += [training_need(stream, n, shown, augment) for stream in stage.train]
                needs += [CachedSet(each, recipe.validation_size or 0, shown) for each in stage.validation]
        return needs

    def _check(self, condition: Condition, presentation: Presentation, task: TaskInfo) -> None:
        name = self.architecture.name
        if condition.presentation not in (None, presentation):
            raise CogrelError(
                f"{name} takes the presentation '{presentation}', but the folder '{condition.name}' "
                f"holds '{condition.presentation}'. Use `cogrel generate --presentation {presentation}`."
            )
        self._check_objects(f"condition '{condition.name}'", condition.n_objects, presentation, task)
        if condition.size:
            # Reading a folder now finds a damaged image before any training.
            condition.trials(condition.size, presentation)

    def _check_objects(self, what: str, n_objects: int, presentation: Presentation, task: TaskInfo) -> None:
        if presentation != "scene" and n_objects != task.n_objects:
            raise CogrelError(
                f"{self.architecture.name} takes {task.n_objects} objects, one by one, but the {what} "
                f"has {n_objects}. Remove that {what.split()[0]}."
            )

    def _continued(self, parent: RunRecord, task: TaskInfo) -> tuple[Network, list[str]]:
        """Return a network with a run's weights, and the names of those that have another shape now."""
        before = TaskInfo(**parent.task_info)
        old = restore(self.architecture, before, parent.model.options, weights_file(parent.folder))
        network = self.architecture.rebuild(task, self.options)
        stored, own = old.model.state_dict(), network.model.state_dict()
        fitting = {
            name: stored[name]
            for name, value in own.items()
            if name in stored and (is_lazy(value) or value.shape == stored[name].shape)
        }
        misfits = sorted((own.keys() | stored.keys()) - fitting.keys())
        # A head fits any layer of its width, and means nothing there.
        readouts = {self.architecture.readout(options) for options in (self.options, parent.model.options)}
        changed = json.loads(json.dumps(self.options)) != parent.model.options
        if len({each.layer for each in readouts}) > 1 or (changed and misfits):
            raise CogrelError(
                f"{parent.folder}: its weights do not fit {self.architecture.name} with these settings. "
                "Leave the model's options as they were."
            )
        network.model.load_state_dict(fitting, strict=False)
        return network, misfits

    def learn(self, assignment: Assignment, out: Path, checkpoints: Path) -> TrainingRecord:
        seed, device = assignment.seed, assignment.device
        protocol = assignment.protocol.for_seed(seed)
        with seeded(device, seed, "weights"):
            start = assignment.start
            network = self._continued(start, protocol.info)[0] if start else self.new_network(protocol.info)
        to_device(network, device)
        embeddings = attach_embeddings(network, self.architecture, self.options, device)
        if embeddings and self.recipe.compile:
            network.look_up = torch.compiler.disable(embeddings.__call__)
        stepper, shown = Stepper(network, self.recipe, device, assignment.capacity), network.presentation
        curves: list[pd.DataFrame] = []
        waited = trained = 0.0
        for number, stage in enumerate(protocol.stages):
            stepper.recipe = recipe = stage.recipe(self.recipe)
            augment, title = stage.augment(recipe), stage.name or protocol.task.name
            in_stages = bool(stage.name) or len(protocol.stages) > 1
            if in_stages:
                kind = "shaping with " if stage.shaping else ""
                say(f"  stage {number + 1}/{len(protocol.stages)}: {kind}{title}")
            if embeddings:
                self._embed_ahead(embeddings, stage)
            training = Training(
                stepper,
                [training_trials(stream, recipe.train_size or 0, shown, augment) for stream in stage.train],
                [cached_trials(stream, recipe.validation_size or 0, shown) for stream in stage.validation],
                seed=seed,
                augment=augment,
                checkpoint=checkpoints / f"checkpoint-{number}.pt",
            )
            for epoch in training.epochs():
                assignment.log(pd.concat([*curves, _following(curves, training.curve)]))
                say(
                    f"  epoch {epoch['epoch']}/{recipe.epochs}: loss {epoch['train_loss']:.3f}, "
                    f"training {epoch['train_accuracy']:.1%}, "
                    f"validation {epoch['validation_accuracy']:.1%} ({duration(epoch['seconds'])})"
                )
            if embeddings:
                embeddings.save()
            curve = _following(curves, training.curve)
            if in_stages:
                curve.insert(0, "stage", title)
            if stage.name and not stage.shaping:
                save_weights(network, weights_file(out, stage.name))
            curves.append(curve)
            waited, trained = waited + training.waited, trained + training.trained
        save_weights(network, weights_file(out))
        write_table(pd.concat(curves), out / CURVE)
        self._model = describe_network(self, network, shown)
        if self.architecture.own is not None:
            restored = restore(self.architecture, protocol.info, self.options, weights_file(out))
            with seeded(CPU, "fingerprint"):
                self._model = self._model.model_copy(update={"identity": {OUTPUT: output_parts(restored)}})
        return TrainingRecord(
            epochs=int(curve["epoch"].iloc[-1]),
            kept_epoch=int(curve["epoch"].iloc[training.kept_epoch - 1]),
            micro_batch=stepper.micro_batch,
            device=describe_device(device),
            waiting_share=round(waited / trained, 4) if trained else None,
        )

    def _embed_ahead(self, embeddings: Embeddings, stage: TrainingStage) -> None:
        recipe, embeddings.keeps = stage.recipe(self.recipe), True
        jittered = "jitter" in stage.augment(recipe)
        sets = [(stream, recipe.train_size or 0) for stream in stage.train if not jittered]
        for stream, n in [*sets, *((stream, recipe.validation_size or 0) for stream in stage.validation)]:
            name, title = shown_stream(stream, n, "scene").name, f"{stream.family.name}, {stream.split}"
            embeddings.prepare(cached_trials(stream, n, "scene"), name, f"Embedding {title}")
        embeddings.keeps = not jittered

    def respond(self, assignment: Assignment, condition: Condition) -> Responses:
        device, n, stage = assignment.device, assignment.test_sizes[condition.name], condition.stage
        if self._restored is None or self._restored[0] != stage:
            # Testing always starts from the stored weights, so it is the same now as on any later day.
            weights = weights_file(assignment.folder, stage)
            network = restore(self.architecture, assignment.protocol.info, self.options, weights)
            to_device(network, device)
            self._restored = (
                stage,
                network,
                attach_embeddings(network, self.architecture, self.options, device),
            )
        _, network, embeddings = self._restored
        stepper, trials = Stepper(network, self.recipe, device), condition.trials(n, network.presentation)
        if embeddings:
            embeddings.prepare(
                trials, shown_condition(condition, n, "scene").name, f"Embedding {condition.name}"
            )
        feed = PixelFeed(network, [trials], device)
        with (
            seeded(device, assignment.seed, condition.key),
            progress(f"Testing {condition.name}", n) as advance,
        ):
            scores = score(stepper, feed, advance)
        return Responses(
            labels=scores.labels,
            responses=scores.responses,
            probabilities=scores.probabilities,
            record={"device": describe_device(device)},
            notices=[
                *blindness(self, network, condition, trials),
                *batch_dependence(self, network, assignment, condition),
            ],
        )

    def describe(self) -> Description:
        recipe = {key: value for key, value in dataclasses.asdict(self.recipe).items() if key != "test_size"}
        return Description(self._model, recipe, unrecorded=["micro_batch"])


def _following(earlier: Sequence[pd.DataFrame], epochs: Sequence[Epoch]) -> pd.DataFrame:
    """Return a stage's curve, with counts that go on from those of the stages before it."""
    curve = pd.DataFrame(epochs)
    for count in ("epoch", "trials_seen") if earlier else ():
        curve[count] += earlier[-1][count].iloc[-1]
    return curve
