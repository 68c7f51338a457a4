"""`model.readout=similarity`: a backbone that embeds a trial's objects, and a rule that compares them."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from cogrel._presentation import Presentation
from cogrel._support.console import duration
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel.models.backbone import weights_digest
from cogrel.models.catalogue import OPTION
from cogrel.models.contract import TaskInfo
from cogrel.protocols.conditions import Condition
from cogrel.protocols.protocol import Protocol
from cogrel.protocols.stages import TrainingStage
from cogrel.results.records import ModelRecord
from cogrel.results.responses import NO_RESPONSE
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.needs import CachedSet, Need
from cogrel.stimuli.storage.packed import PackedTrials
from cogrel.stimuli.stream import TrialStream
from cogrel.subjects.embedding_cost import Shown, embedding_cost, shown_condition, shown_stream
from cogrel.subjects.embeddings import Embeddings
from cogrel.subjects.interface import Assignment, Description, Forecast, Responses
from cogrel.subjects.network_subject import NetworkSubject, describe_network
from cogrel.subjects.similarity.rule import Floats, Rule, accuracy, best_answers
from cogrel.subjects.stored_networks import CPU
from cogrel.training.device import describe_device, seeded

_SIZES = ("train_size", "validation_size")
_FEW_TIES = 0.05


class Similarity(NetworkSubject):
    kind = "similarity"
    _model: ModelRecord

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._readout = self.architecture.readout(self.options)
        self._embeddings: Embeddings | None = None
        self._rules: dict[str, Rule] = {}
        self._fitted: dict[str, dict[str, float]] = {}

    def uses(self, setting: str) -> bool:
        of_model = setting.startswith(OPTION) and setting != f"{OPTION}backbone"
        return of_model or setting in (*_SIZES, "train_families")

    def learns_from(self, protocol: Protocol) -> bool:
        return any(self._rule(stage).needs_threshold for stage in protocol.stages)

    def varies_with_seed(self) -> bool:
        """The seed draws any weights that are not pretrained."""
        if self.architecture.own is None:
            random = "pretrained" in self.architecture.options
            return random and not self.architecture.fetches_weights(self.options)
        digests = set()
        for seed in range(2):
            with seeded(CPU, seed, "weights"):
                network = self.new_network(TaskInfo(name="sd", n_answers=2, n_objects=2))
            digests.add(weights_digest(network))
        return len(digests) > 1

    def _rule(self, source: Protocol | TrainingStage | TrialStream) -> Rule:
        if (key := digest([source.task.name, source.task.resolved()])) not in self._rules:
            self._rules[key] = Rule(source.task)
        return self._rules[key]

    def _shown(self, rule: Rule) -> Presentation:
        return "scene" if rule.whole_images else "centred-objects" if self._readout.centred else "objects"

    def _plan(self, protocol: Protocol, condition: Condition) -> tuple[Rule, TrainingStage]:
        """Return a condition's rule, and the stage that gives its threshold."""
        stage = next(each for each in protocol.stages if each.name == condition.stage)
        own, stream = self._rule(protocol), condition.stream
        # A test of preference has no rule of its own. It asks what the task's rule makes of it.
        rule = self._rule(stream) if stream and not condition.preference else own
        objects = [place.name for place in stream.layout.places] if stream else rule.objects
        problem = f"{self.architecture.name} cannot answer '{condition.name}' by similarity:"
        if objects != rule.objects:
            raise CogrelError(f"{problem} it has other objects than {rule.task}. Leave that condition out.")
        if rule.needs_threshold and not self._rule(stage).needs_threshold:
            raise CogrelError(
                f"{problem} it needs a threshold, and {stage.task.name} gives none. Leave that condition out."
            )
        if condition.presentation not in (None, shown := self._shown(rule)):
            raise CogrelError(
                f"{problem} that folder holds '{condition.presentation}'. "
                f"Use `cogrel generate --presentation {shown}`."
            )
        return rule, stage

    def _open(self, assignment: Assignment) -> Embeddings:
        with seeded(assignment.device, assignment.seed, "weights"):
            network = self.new_network(assignment.protocol.info)
        if network.presentation != "scene":
            raise CogrelError(
                f"{self.architecture.name} takes several images at once, and a readout by similarity shows "
                "it one. Remove its `presentation`."
            )
        self._model = describe_network(self, network, self._shown(self._rule(assignment.protocol)))
        return Embeddings(network, self.architecture, self.options, assignment.device)

    def _sets(self, stage: TrainingStage) -> dict[str, list[tuple[TrialStream, int]]]:
        fitted = stage.train if self._rule(stage).needs_threshold else []
        return {
            "train": [(stream, self.recipe.train_size or 0) for stream in fitted],
            "validation": [(stream, self.recipe.validation_size or 0) for stream in stage.validation],
        }

    def estimate_cost(self, assignments: Sequence[Assignment], measured: dict[str, Any]) -> list[Forecast]:
        protocol, forecasts = assignments[0].protocol, []
        plans = {condition.name: self._plan(protocol, condition) for condition in protocol.conditions}
        for number, each in enumerate(assignments):
            if not number or self.varies_with_seed():
                cost = embedding_cost(self._open(each), measured)
            sets: list[Shown] = []
            for condition in (c for c in protocol.conditions if c.name in each.test_sizes):
                rule, stage = plans[condition.name]
                sets.append(shown_condition(condition, each.test_sizes[condition.name], self._shown(rule)))
                for own in self._sets(stage).values():
                    sets += [shown_stream(*pair, self._shown(self._rule(stage))) for pair in own]
            seconds = cost.seconds(sets)
            words = f"up to about {duration(seconds)} on {describe_device(each.device)}"
            forecasts.append(
                Forecast(seconds=seconds, in_words=words if seconds else "no new image to embed")
            )
        return forecasts

    def needs(self, assignment: Assignment, protocol: Protocol, shown: Presentation | None) -> list[Need]:
        needs: list[Need] = []
        for condition in (c for c in protocol.conditions if c.name in assignment.test_sizes):
            (rule, stage), n = self._plan(protocol, condition), assignment.test_sizes[condition.name]
            if condition.stream:
                needs.append(CachedSet(condition.stream, n, self._shown(rule)))
            for own in self._sets(stage).values():
                needs += [CachedSet(*pair, self._shown(self._rule(stage))) for pair in own]
        return needs

    def learn(self, assignment: Assignment, out: Path, checkpoints: Path) -> None:
        """Its threshold is fitted again whenever it is needed, from the stored embeddings."""

    def _distances(self, trials: PackedTrials, rule: Rule, shown: Shown, title: str) -> Floats:
        assert self._embeddings
        parts, (first, second) = [], rule.pairs.T
        for found in self._embeddings.of_trials(trials, shown.name, f"Embedding {title}"):
            vectors, cosine = found[self._embeddings.layer.name], self._readout.distance == "cosine"
            points = functional.normalize(vectors.double(), dim=2) if cosine else vectors.double()
            # Not by matrix products, which leave equal vectors a little apart.
            apart = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
            parts.append((apart**2 / 2 if cosine else apart)[:, first, second])
        return torch.cat(parts).numpy()

    def _fit(self, stage: TrainingStage) -> dict[str, float]:
        """Return a stage's threshold, if it needs one, and the accuracy on its validation trials."""
        rule, found = self._rule(stage), dict[str, float]()
        for split, sets in self._sets(stage).items():
            distances, labels, shown = [], [], self._shown(rule)
            for stream, n in sets:
                trials, title = cached_trials(stream, n, shown), f"{stream.family.name}, {split}"
                distances.append(self._distances(trials, rule, shown_stream(stream, n, shown), title))
                labels.append(trials.labels)
            if sets and split == "train":
                found["threshold"] = rule.fit(np.concatenate(distances), np.concatenate(labels))
            elif sets:
                evidence = rule.evidence(np.concatenate(distances), found.get("threshold", 0))
                found["validation_accuracy"] = accuracy(evidence, np.concatenate(labels))
        return found

    def respond(self, assignment: Assignment, condition: Condition) -> Responses:
        self._embeddings = self._embeddings or self._open(assignment)
        protocol, n = assignment.protocol.for_seed(assignment.seed), assignment.test_sizes[condition.name]
        rule, stage = self._plan(protocol, condition)
        with seeded(assignment.device, assignment.seed, stage.name):
            fitted = self._fitted[stage.name] = self._fitted.get(stage.name) or self._fit(stage)
        trials, shown = (
            condition.trials(n, self._shown(rule)),
            shown_condition(condition, n, self._shown(rule)),
        )
        with seeded(assignment.device, assignment.seed, condition.key):
            distances = self._distances(trials, rule, shown, condition.name)
        evidence = rule.evidence(distances, fitted.get("threshold", 0))
        best = best_answers(evidence)
        guesses = np.random.default_rng([assignment.seed, int(digest(condition.key)[:8], 16)]).random(
            best.shape
        )
        tied = float(np.mean(best.sum(axis=1) > 1))
        untrained = not (self.learns_from(protocol) or protocol.parents)
        table = {"id": [condition.trial_id(index) for index in range(n)]}
        table |= {f"evidence_{name}": own for name, own in zip(condition.answers, evidence.T, strict=True)}
        return Responses(
            labels=trials.labels,
            responses=np.where(best.any(axis=1), (best * (1 + guesses)).argmax(axis=1), NO_RESPONSE),
            # Evidence has no scale that would make it a probability.
            probabilities=np.full(best.shape, np.nan, np.float32),
            record={"device": describe_device(assignment.device), "tied": tied, **fitted}
            | ({"trained": False} if untrained else {}),
            tables={"evidence.csv": pd.DataFrame(table)},
            notices=self._notices(rule, distances, tied),
        )

    def _notices(self, rule: Rule, distances: Floats, tied: float) -> list[str]:
        what = "images" if rule.whole_images else "objects"
        notices = [f"A readout by similarity is handed the {what} apart, and the task's rule."]
        # If all distances are 0, the cause is a layer that gives one vector for every image.
        copies = distances.any() and np.mean((distances == 0).any(axis=1)) > _FEW_TIES
        if copies and self._shown(rule) == "centred-objects":
            notices.append(
                "Centred copies are one image, which any embedding matches; model.centred=false leaves them "
                "where they lie."
            )
        if tied > _FEW_TIES:
            notices.append(f"Over {_FEW_TIES:.0%} of trials were ties, and guessed.")
        return notices

    def describe(self) -> Description:
        recipe = dataclasses.asdict(self.recipe)
        return Description(self._model, recipe={key: recipe[key] for key in _SIZES})
