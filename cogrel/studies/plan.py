"""The runs of a study, each named by all that decides its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

from cogrel._errors import CogrelError
from cogrel._files import digest, slug
from cogrel.models.factory import Architecture, find_architecture
from cogrel.models.recipe import Scale
from cogrel.results.runs import RUN, TEST
from cogrel.studies.conditions import Condition
from cogrel.studies.protocol import Protocol, protocols, require_distinct
from cogrel.studies.request import Entry, Request, suite_settings
from cogrel.studies.settings import Settings, resolve, share_out


@dataclass(frozen=True, kw_only=True)
class Design:
    """A model with its settings, on one task of a suite: what the seeds of a run have in common."""

    architecture: Architecture
    protocol: Protocol
    settings: Settings
    scale: Scale

    @cached_property
    def key(self) -> str:
        """Training is keyed apart from testing, so that a new condition needs no new training."""
        model, protocol = self.architecture, self.protocol
        names = [model.name, protocol.suite.name, protocol.task.name, self.scale]
        return digest(
            [names, model.card.version, model.source_digest, protocol.key, self.settings.content("test_size")]
        )

    @property
    def title(self) -> str:
        return f"{self.architecture.name} on {self.protocol.task.name} ({self.protocol.suite.name})"

    def test_size(self, condition: Condition) -> int:
        return condition.size or self.settings.recipe.test_size or self.protocol.sizes.test

    def test_key(self, condition: Condition) -> str:
        return digest([condition.name, condition.key, condition.preference, self.test_size(condition)])


@dataclass(frozen=True, kw_only=True)
class Run:
    """One design with one seed."""

    design: Design
    seed: int
    results: Path

    @property
    def protocol(self) -> Protocol:
        """Its own stimuli. They have the keys of its design's."""
        return self.design.protocol.for_seed(self.seed)

    @property
    def folder(self) -> Path:
        design = self.design
        names = (design.architecture.name, design.protocol.suite.name, design.protocol.task.name)
        return self.results / "runs" / "_".join([*map(slug, names), f"seed{self.seed}", design.key[:10]])

    @property
    def trained(self) -> bool:
        return (self.folder / RUN).is_file()

    def test_folder(self, condition: Condition) -> Path:
        return self.folder / "tests" / f"{slug(condition.name)}_{self.design.test_key(condition)[:10]}"

    def untested(self) -> list[Condition]:
        lacking = [not (self.test_folder(c) / TEST).is_file() for c in self.design.protocol.conditions]
        return list(compress(self.protocol.conditions, lacking)) if any(lacking) else []


def plan(request: Request, results: Path) -> list[Run]:
    """List the runs that a request asks for. Every name and setting is checked here."""
    architectures = [item for entry in request.entries("models") for item in _architectures(entry)]
    if not architectures:
        raise CogrelError(
            "No model was named. Add one, such as --model small-cnn; `cogrel list models` has them all."
        )
    require_distinct("models", (item.name for item in architectures), "Name each once, or rename one.")
    shares, scale = share_out(request.settings(), architectures), request.spec.scale
    designs = []
    for protocol in protocols(request):
        suite = protocol.suite
        by_suite = suite_settings(suite, scale)
        sizes = {f"{split}_size": size for split, size in protocol.sizes}
        for architecture, changes in zip(architectures, shares, strict=True):
            defaults = sizes | architecture.card.settings(protocol.task.name, scale, suite.name)
            # The quick scale is never the larger one, and it shares its training trials among the families.
            if scale == "quick":
                defaults["train_size"] = max(1, defaults["train_size"] // len(protocol.families))
                defaults |= {key: min(size, defaults[key]) for key, size in sizes.items()}
            defaults |= {key: entry.value for key, entry in by_suite.items()}
            settings = resolve(architecture, defaults, changes)
            designs.append(
                Design(architecture=architecture, protocol=protocol, settings=settings, scale=scale)
            )
    return [
        Run(design=design, seed=seed, results=results)
        for design in designs
        for seed in range(request.spec.seeds)
    ]


def _architectures(entry: Entry) -> list[Architecture]:
    model: Any = entry.value
    if isinstance(model, Mapping):
        return [find_architecture(value, str(name)) for name, value in model.items()]
    if isinstance(model, str) and (file := model.rpartition(":")[0]).lower().endswith(".py"):
        model = f"{entry.path(file)}{model.removeprefix(file)}"
    try:
        return [find_architecture(model)]
    except CogrelError as error:
        raise entry.error(str(error)) from error.__cause__
