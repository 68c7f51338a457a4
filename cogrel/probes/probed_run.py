"""A trained run, ready to be shown trials of a probe's making."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel.identity.fingerprints import differences
from cogrel.models.catalogue import OPTION
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import Architecture, ModelLike, find_architecture
from cogrel.models.network import Network
from cogrel.models.recipe import Recipe
from cogrel.results import runs
from cogrel.results.learning import CURVE
from cogrel.results.records import RunRecord, describe_settings
from cogrel.results.selection import current_of
from cogrel.specs.factors import Levels, split_name
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Reference, load, load_stored
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.stream import GENERATOR_VERSION, TrialStream
from cogrel.stimuli.trial import SceneObject, Trial
from cogrel.studies.networks import load_model
from cogrel.subjects.interface import make_subject
from cogrel.training.batches import PixelFeed
from cogrel.training.device import seeded, to_device
from cogrel.training.step import Stepper
from cogrel.training.testing import Scores, score

Images = NDArray[np.uint8]
"""One trial as it is shown: (image, y, x, channel)."""


class Unsuitable(CogrelError):
    """A probe does not apply to a run. The other runs can still be probed."""


class BaseTrial(NamedTuple):
    """A test trial, and the stream that knows its task and family."""

    stream: TrialStream
    trial: Trial

    @property
    def right_image(self) -> int:
        """The scene that the answer is true of: the only one, or that of the right choice."""
        return self.trial.label if self.stream.image_per_choice else 0

    def objects(self, image: int | None = None) -> list[SceneObject]:
        """Return every object in the task's order, as it lies in a scene. By default, in the right one."""
        trial = self.trial
        scene = (trial._places or trial.scenes)[self.right_image if image is None else image]
        by_name = {item.name: item for item in (*(trial._slots or trial.objects), *scene)}
        return [by_name[place.name] for place in self.stream.layout.places]


class _Shown:
    def __init__(self, images: Sequence[Images]) -> None:
        self._images, self.labels = images, np.zeros(len(images), np.int64)

    def images(self, indices: NDArray[np.int64]) -> NDArray[np.uint8]:
        return np.stack([self._images[index] for index in indices])


class ProbedRun:
    """The network and the stimuli are rebuilt from the run's own record, and only when they are needed."""

    def __init__(
        self,
        run: RunRecord,
        device: torch.device,
        model: ModelLike | None = None,
        families: Sequence[Reference] = (),
    ) -> None:
        self.run, self.device, self._model, self._families = run, device, model, families

    def labels(self) -> dict[str, Any]:
        """Return what identifies the run in a dataset."""
        return {
            "run": self.run.folder.name,
            "model": self.run.subject,
            **self.run.model_dump(include={"suite", "task", "seed", "scale"}),
            "settings": describe_settings(self.run.changed),
        }

    def backbone_labels(self) -> dict[str, Any]:
        """Return the labels of its frozen backbone, which no readout or training changes."""
        own = {key.removeprefix(OPTION): value for key, value in self.run.changed.items() if OPTION in key}
        built = {OPTION + key: value for key, value in self.architecture.built_with(own).items()}
        swept = self.run.grid.swept.keys() & built.keys() if self.run.grid else ()
        return {
            "model": self.run.subject if swept else self.run.plain_name,
            "settings": describe_settings(built),
        }

    def curve(self) -> pd.DataFrame:
        """Return its learning curve, by epoch."""
        path = self.run.folder / CURVE
        try:
            return pd.read_csv(path, index_col="epoch")
        except (OSError, ValueError):
            raise CogrelError(f"{path}: is missing or damaged. Delete its folder to train again.") from None

    def require_model(self) -> None:
        """Fail if the run's model is a user's own and was not given: a folder never makes code run."""
        if self._model is None and not self.run.model.built_in:
            raise CogrelError(
                f"{self.run.folder}: trained a model of your own, {self.run.subject}. Give it as you did to "
                "`evaluate` (--model FILE.py:Name, or `models=`), or choose other runs with --model."
            )

    @cached_property
    def network(self) -> Network:
        network = cast(Network, load_model(self.run.folder, self._model))
        network.presentation = self.run.model.presentation
        to_device(network, self.device)
        return network

    @cached_property
    def architecture(self) -> Architecture:
        return find_architecture(self._model if self._model is not None else self.run.model.built_in or "")

    @property
    def is_frozen(self) -> bool:
        """Whether it has a backbone that was never trained here, and that can be built again as it was."""
        options, architecture = self.run.model.options, self.architecture
        readout = architecture.readout(options)
        return readout.by_similarity or (
            readout.backbone == "frozen" and architecture.fetches_weights(options)
        )

    @cached_property
    def backbone(self) -> Network:
        """Its frozen backbone, which maps single images to embeddings."""
        options, task = self.run.model.options, TaskInfo(**self.run.task_info)
        if self.run.has_weights:
            # It refuses if the pretrained weights have changed.
            load_model(self.run.folder, self._model)
        elif stored := runs.read_fingerprint(self.run).get("model"):
            now = make_subject(self.architecture, Recipe(), options).identify(task, load_weights=True)
            if changes := differences(stored, now.fingerprint):
                raise CogrelError(
                    f"{self.run.folder}: {self.run.subject} is not the model that answered. What has "
                    f"changed: {listed(changes, 4)}. Put it back as it was, or evaluate it again."
                )
        with seeded(self.device, self.run.seed, "weights"):
            return self.architecture.build(task, options | {"readout": "similarity"})

    def conditions(self) -> list[tuple[str, TrialStream, str, Levels]]:
        """Return each condition's name, trials, family and levels. By default, those of the last stage."""
        if self._families:
            return [(stream.family.name, stream, stream.family.name, {}) for stream in self.streams]
        suite = load_stored(SuiteSpec, self.run.suite, self.run.specs.suite, self.run.folder / runs.RUN).spec
        tests = {cell.test.condition: cell.test for cell in current_of([self.run], brief=False)}
        last = max(tests.values(), key=lambda test: test.created_ns).stage if tests else ""
        found: list[tuple[str, TrialStream, str, Levels]] = []
        for test in tests.values():
            source, path = test.source, test.folder / runs.TEST
            if test.stage == last and "family" in source and not test.preference:
                task = load_stored(TaskSpec, test.condition_task, source["task"], path)
                family = load_stored(FamilySpec, test.family, source["family"], path)
                share = Share(**source["hold_out"]) if "hold_out" in source else None
                stream = TrialStream(task, family, seed=suite.stimulus_seed, items=share)
                # In a suite with stages, a test of trained or of novel items is one of the whole family here.
                if stream.key not in {each[1].key for each in found}:
                    found.append((test.condition, stream, split_name(test.family)[0], test.levels))
        return found

    @cached_property
    def streams(self) -> list[TrialStream]:
        """The test trials of the families that were asked for, or else of those that were trained on.

        With a `hold_out`, a family that was trained on gives the trials that this run withheld.
        """
        specs, path = self.run.specs, self.run.folder / runs.RUN
        if self.run.versions["generator"] != GENERATOR_VERSION:
            raise CogrelError(
                f"{self.run.folder}: was trained on stimuli that this cogrel draws otherwise. "
                f"Probe it with cogrel {self.run.versions['cogrel']}, or train it again."
            )
        task = load_stored(TaskSpec, self.run.task, specs.task, path)
        suite = load_stored(SuiteSpec, self.run.suite, specs.suite, path).spec
        trained = [load_stored(FamilySpec, name, spec, path) for name, spec in specs.families.items()]
        asked = [load(FamilySpec, family) for family in self._families] or trained
        streams = [TrialStream(task, family, seed=suite.stimulus_seed) for family in asked]
        if not (share := Share.of_suite(suite, withheld=True, run_seed=self.run.seed)):
            return streams
        known = {TrialStream(task, family, seed=suite.stimulus_seed).key for family in trained}
        return [
            TrialStream(task, whole.family, seed=whole.seed, items=share) if whole.key in known else whole
            for whole in streams
        ]

    def require_drawn(self) -> None:
        """Object to a task whose images are path-traced."""
        if self.streams[0].task.spec.camera:
            raise Unsuitable(
                f"{self.run.title}: this probe changes ink on a plain background, and a camera's images have "
                "neither. Try `cogrel probe attribution`, or the same rule without a camera."
            )

    def trials(self, n: int) -> list[BaseTrial]:
        """Return the first `n` test trials, with the families taking turns."""
        count = len(self.streams)
        sources = [stream.trials(range(n)) for stream in self.streams]
        return [BaseTrial(self.streams[k % count], next(sources[k % count])) for k in range(n)]

    @cached_property
    def _stepper(self) -> Stepper:
        return Stepper(self.network, Recipe(**self.run.recipe), self.device)

    def respond(self, images: Sequence[Images]) -> Scores:
        """Show trials through the test loop. A noisy model draws the same noise on every call."""
        feed = PixelFeed(self.network, [_Shown(images)], self.device)
        with seeded(self.device, self.run.seed, "probe"):
            return score(self._stepper, feed, lambda _: None)


def copy_groups(objects: Sequence[SceneObject]) -> list[list[int]]:
    """Return the indices of objects, with copies together."""
    groups: dict[int, list[int]] = {}
    for index, item in enumerate(objects):
        groups.setdefault(item.identity, []).append(index)
    return list(groups.values())
