"""A run, and the design that its seeds share. Each has a key: a hash of all that decides its result."""

import dataclasses
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from cogrel._support.files import digest, slug
from cogrel.models.catalogue import OPTION
from cogrel.models.factory import Architecture
from cogrel.models.recipe import Scale
from cogrel.protocols.conditions import Condition
from cogrel.protocols.protocol import Protocol
from cogrel.results import runs
from cogrel.results.records import GridPoint, swept_name, task_title
from cogrel.results.runs import RUN, TEST
from cogrel.stimuli.stream import TrialStream
from cogrel.studies.pretraining.design import PretrainingDesign
from cogrel.studies.reuse import Keyed
from cogrel.studies.settings import Settings, option_defaults
from cogrel.studies.transfer import Start
from cogrel.subjects.interface import Assignment, Subject, make_subject


@dataclass(frozen=True, kw_only=True)
class Design:
    """A model with its settings, on one task of a suite: what the seeds of a run have in common."""

    architecture: Architecture
    protocol: Protocol
    settings: Settings
    scale: Scale
    pretraining: PretrainingDesign | None = None
    start: Start | None = None
    grid: GridPoint | None = None
    keyed: Keyed = Keyed("", {})  # noqa: RUF009 - never changed

    @property
    def key(self) -> str:
        return self.keyed.key

    @property
    def folder_prefix(self) -> str:
        return "_".join(
            map(slug, (self.architecture.name, self.protocol.suite.name, self.protocol.task.name))
        )

    @cached_property
    def stimuli(self) -> dict[str, str]:
        """The key of each training family's trials, by which a probe can tell that it has changed."""
        task, seed = self.protocol.task, self.protocol.suite.spec.stimulus_seed
        return {each.name: TrialStream(task, each, seed=seed).key for each in self.protocol.families}

    @property
    def subject(self) -> str:
        return swept_name(self.architecture.name, self.grid)

    @property
    def title(self) -> str:
        return f"{self.subject} on {task_title(self.protocol.task.name, self.protocol.suite.name)}"

    def parents(self) -> list[dict[str, Any]]:
        return list(self.protocol.parents)

    def new_subject(self) -> Subject:
        return make_subject(self.architecture, self.settings.recipe, self.settings.options)

    def value(self, key: str) -> Any:
        """Return a setting as it will be stored, whether it was given or not."""
        values = option_defaults(self.architecture)
        values |= {OPTION + name: value for name, value in self.settings.options.items()}
        return json.loads(json.dumps((dataclasses.asdict(self.settings.recipe) | values).get(key)))

    def test_size(self, condition: Condition) -> int:
        return condition.size or self.settings.recipe.test_size or self.protocol.sizes.test

    def test_key(self, condition: Condition) -> str:
        levels = [condition.levels] if condition.levels else []
        return digest(
            [condition.name, condition.key, condition.preference, self.test_size(condition), *levels]
        )


@dataclass(frozen=True, kw_only=True)
class Run:
    """One design with one seed."""

    design: Design
    seed: int
    results: Path
    asked_ns: int = 0
    """When it was asked for. Within a study, this also gives the order of runs."""
    logged: bool = False
    """Whether TensorBoard is to have a copy of its curve."""

    @cached_property
    def protocol(self) -> Protocol:
        """Its design's protocol, with the items that this seed holds out."""
        return self.design.protocol.for_seed(self.seed)

    @cached_property
    def folder(self) -> Path:
        return self.results / "runs" / f"{self.design.folder_prefix}_seed{self.seed}_{self.design.key[:10]}"

    @property
    def stored(self) -> bool:
        """Whether its subject has finished learning. It may still lack tests."""
        return (self.folder / RUN).is_file()

    def test_folder(self, condition: Condition) -> Path:
        return self.folder / "tests" / f"{slug(condition.name)}_{self.design.test_key(condition)[:10]}"

    def lacking(self) -> list[Condition]:
        """Return the conditions that it has not been tested in, with seed 0's trials."""
        subject, conditions = self.design.new_subject(), self.design.protocol.conditions
        folders = zip(conditions, map(self.test_folder, conditions), strict=True)
        return [c for c, folder in folders if not (folder / TEST).is_file() or subject.must_repeat(folder)]

    def untested(self) -> list[Condition]:
        """Return the same conditions with its own trials, which take longer to set up."""
        names = {condition.name for condition in self.lacking()}
        return [c for c in self.protocol.conditions if c.name in names] if names else []

    def fingerprint(self) -> dict[str, Any]:
        return {"stimuli": self.design.stimuli, **self.design.keyed.model}

    def mark_requested(self) -> None:
        """Make its stored results the current ones again."""
        if not self.stored:
            return
        runs.mark_grid(self.folder, self.design.grid)
        if self.design.keyed.from_first_release:
            runs.add_fingerprint(self.folder, self.fingerprint())
        for folder in filter(Path.is_dir, map(self.test_folder, self.design.protocol.conditions)):
            runs.mark_requested(folder, self.asked_ns)

    def done(self) -> bool:
        return not self.lacking()

    def awaited_pretraining(self) -> PretrainingDesign | None:
        design = self.design.pretraining
        return design if design and not self.stored and not design.done(self.results) else None

    def assignment(self, device: torch.device, capacity: int | None = None) -> Assignment:
        design = self.design
        return Assignment(
            title=design.title,
            protocol=design.protocol,
            seed=self.seed,
            folder=self.folder,
            stored=self.stored,
            test_sizes={condition.name: design.test_size(condition) for condition in self.lacking()},
            awaits_pretraining=bool(design.pretraining and not design.pretraining.done(self.results)),
            device=device,
            capacity=capacity,
            start=design.start and design.start.parent,
        )
