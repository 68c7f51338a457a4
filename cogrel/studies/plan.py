"""From a request to its runs: every model with its settings, on every protocol, with every seed."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel.identity.keys import design_key
from cogrel.models.catalogue import OPTION
from cogrel.models.factory import Architecture, find_architecture
from cogrel.protocols.protocol import Preparation, Protocol, require_distinct
from cogrel.protocols.request import Entry, Pretraining, Request, suite_settings
from cogrel.protocols.requested import protocols
from cogrel.results import runs
from cogrel.results.records import GridPoint
from cogrel.specs.base import parse
from cogrel.specs.source import Location
from cogrel.specs.suite import Stage
from cogrel.studies.pretraining.design import SLOTS, PretrainingDesign
from cogrel.studies.reuse import StoredRuns
from cogrel.studies.run import Design, Run
from cogrel.studies.settings import resolve, share_out
from cogrel.studies.transfer import Start, starts
from cogrel.subjects.interface import Identity

_WEIGHTS = f"{OPTION}weights"


def plan(request: Request, results: Path, now: int = 0, *, logged: bool = False) -> list[Run]:
    """List the runs that a request asks for. Every name and setting is checked here."""
    architectures = [item for entry in request.entries("models") for item in _architectures(entry)]
    require_distinct("models", (item.name for item in architectures), "Name each once, or rename one.")
    continued = starts(request, architectures, results)
    architectures = [start.architecture for start in continued] or architectures
    if not architectures:
        raise CogrelError(
            "No model was named. Add one, such as --model small-cnn; `cogrel list models` has them all."
        )
    fixed, designer, designs = request.settings(), _Designer(request, results), []
    shares = share_out(fixed, architectures)
    points = [share_out(fixed | point, architectures) for point in request.grid()]
    for protocol in protocols(request):
        for k, architecture in enumerate(architectures):
            if request.has_task(architecture.name, protocol.task.name):
                model = _Model(architecture, continued[k] if continued else None)
                designs += designer.on_grid(model, protocol, shares[k], [point[k] for point in points])
    if not designs:
        raise CogrelError("The study's `tasks_by_model` leaves no model a task. Name other models or tasks.")
    for design in designs:
        # Now, since the process that stores a run may not have the user's plug-ins by name.
        design.stimuli  # noqa: B018
    pairs = [(design, seed) for design in designs for seed in _seeds(design, request.spec.seeds)]
    planned = [
        Run(design=design, seed=seed, results=results, asked_ns=now and now + number, logged=logged)
        for number, (design, seed) in enumerate(pairs)
    ]
    for run in planned:
        if run.design.start and run.stored:
            run.design.start.require_same_parent(runs.read_run(run.folder))
    return planned


def _seeds(design: Design, n: int) -> Sequence[int]:
    """If the seed changes neither the subject nor its held-out items, more runs would repeat the first."""
    if design.start:
        return design.start.seeds
    differ = n > 1 and (design.protocol.suite.spec.hold_out or design.new_subject().varies_with_seed())
    return range(n if differ else 1)


class _Model(NamedTuple):
    architecture: Architecture
    start: Start | None


class _Designer:
    def __init__(self, request: Request, results: Path) -> None:
        self._scale, self._results, self._declared = request.spec.scale, results, request.pretrainings()
        self._pretrainings: dict[int, PretrainingDesign] = {}
        self._stored, self._identities = StoredRuns(results), dict[str, Identity]()

    def on_grid(
        self,
        model: _Model,
        protocol: Protocol,
        fixed: Mapping[str, Entry],
        points: Sequence[Mapping[str, Entry]],
    ) -> list[Design]:
        """Return a design for each point that differs in a setting which this model takes."""
        plain = self._design(model, protocol, fixed)
        subject = plain.new_subject()
        swept = sorted(k for k, entry in points[0].items() if entry is not fixed.get(k) and subject.uses(k))
        if not swept:
            return [plain]
        designs = {}
        for changes in points:
            point = {**fixed, **{key: changes[key] for key in swept}}
            design = self._design(model, protocol, point, swept)
            grid = GridPoint(swept={key: design.value(key) for key in swept}, key=digest([plain.key, swept]))
            designs[design.key] = dataclasses.replace(design, grid=grid)
        return list(designs.values())

    def _design(
        self,
        model: _Model,
        protocol: Protocol,
        changes: Mapping[str, Entry],
        swept: Sequence[str] = (),
    ) -> Design:
        (architecture, start), suite, scale = model, protocol.suite, self._scale
        sizes = {f"{split}_size": size for split, size in protocol.sizes}
        defaults = sizes | architecture.card.settings(protocol.task.name, scale, protocol.suite_name)
        if start:
            unstated, stated = start.settings(defaults)
            defaults, changes = defaults | unstated, {**stated, **changes}
            architecture = dataclasses.replace(architecture, name=start.name)
        if card := architecture.readout(resolve(architecture, defaults, changes).options).card:
            own = card.section("recipe", "") | (card.section("quick", "") if scale == "quick" else {})
            defaults.pop("shaping", None)
            defaults |= own | {key: min(size, own[key]) for key, size in sizes.items() if key in own}
        # The quick scale is never the larger one, and it shares its training trials among the families.
        if scale == "quick":
            defaults["train_size"] = max(1, defaults["train_size"] // len(protocol.families))
            defaults |= {key: min(size, defaults[key]) for key, size in sizes.items()}
        if protocol.limits_items:
            defaults.pop("shaping", None)
        from_suite = suite_settings(suite, scale)
        defaults |= {key: entry.value for key, entry in from_suite.items()}
        settings = resolve(architecture, defaults, changes)
        design = Design(
            architecture=architecture, protocol=protocol, settings=settings, scale=scale, start=start
        )
        if start and not design.new_subject().uses("epochs"):
            raise CogrelError(
                f"With these settings {architecture.name} is not trained. Remove them, or --from."
            )
        design = self._with_slot_weights(design, defaults, changes)
        identity = self._identify(design)
        if start:
            identity = identity._replace(parents=start.history())
        design = _prepared(design, {**from_suite, **changes}.get("shaping", Entry(None)).origin, identity)
        return self._keyed(design, identity, swept)

    def _identify(self, design: Design, *, again: bool = False) -> Identity:
        """Building a model can be slow, so designs that differ only in training share its identity."""
        task = design.protocol.info
        key = digest([design.architecture.name, dataclasses.astuple(task), design.settings.options, again])
        if key not in self._identities:
            self._identities[key] = design.new_subject().identify(
                task, load_weights=not (design.pretraining or design.start)
            )
        return self._identities[key]

    def _keyed(self, design: Design, identity: Identity, swept: Sequence[str]) -> Design:
        architecture, protocol = design.architecture, design.protocol

        def key_with(model: str | None, micro_batch: int | None) -> str:
            # It only says how a run is executed, unless it is what a grid compares.
            if "micro_batch" in swept:
                micro_batch = design.settings.recipe.micro_batch
            recipe = dataclasses.replace(design.settings.recipe, micro_batch=micro_batch)
            return design_key(
                names=[architecture.name, protocol.suite.name, protocol.task.name, design.scale],
                version=architecture.card.version,
                model=model,
                stimuli=[protocol.key, *protocol.shaping_keys, *([design.start.key] if design.start else [])],
                settings=dataclasses.replace(design.settings, recipe=recipe).content("test_size", "shaping"),
            )

        again = partial(self._identify, design, again=True)
        keyed = self._stored.key_for(design.folder_prefix, design.new_subject(), identity, key_with, again)
        return dataclasses.replace(design, keyed=keyed)

    def _with_slot_weights(
        self, design: Design, defaults: dict[str, Any], changes: Mapping[str, Entry]
    ) -> Design:
        """Give a slot model that has no weights those which the study declares."""
        architecture = design.architecture
        declared = next((each for each in self._declared if each.serves(design.protocol.suite_name)), None)
        wanted = architecture.has_slot_encoder and design.value(f"{OPTION}pretrained")
        if not (declared and wanted) or design.value(_WEIGHTS):
            return design
        if declared.spec.weights:
            settings = resolve(architecture, defaults, {**changes, _WEIGHTS: declared.source})
            return dataclasses.replace(design, settings=settings)
        return self._with_pretraining(declared, design, defaults, changes)

    def _with_pretraining(
        self, declared: Pretraining, design: Design, defaults: dict[str, Any], changes: Mapping[str, Entry]
    ) -> Design:
        """Give a slot model the encoder that the study will pretrain, and key it by that pretraining."""
        if id(declared) not in self._pretrainings:
            request = Request(None, {"suites": [declared.source], "scale": self._scale})
            self._pretrainings[id(declared)] = PretrainingDesign(
                request, declared.settings, declared.spec.seed
            )
        pretraining, own = self._pretrainings[id(declared)], {}
        for key, value in pretraining.encoder_settings.items():
            # A model may be fed another range than it was pretrained on, if it says so.
            if (key, value) == (f"{OPTION}input_range", design.value(f"{OPTION}pretraining_range")):
                continue
            if design.value(key) != value:
                if key in changes:
                    raise changes[key].error(
                        f"{design.architecture.name} must have the {key} of its pretraining, "
                        f"{value}. Set pretraining/{key}, and the model will follow."
                    )
                own[key] = Entry(value)
        settings = resolve(design.architecture, defaults, {**changes, **own})
        altered = {f"pretraining/{k}": v for k, v in pretraining.settings.changed.items() if k not in own}
        settings = dataclasses.replace(
            settings,
            options=settings.options | {"weights": str(pretraining.folder(self._results) / SLOTS)},
            keys={"weights": pretraining.key},
            changed=settings.changed | altered,
        )
        return dataclasses.replace(design, settings=settings, pretraining=pretraining)


def _prepared(design: Design, shaping_origin: Location | None, identity: Identity) -> Design:
    """Tell a design's protocol what its subject meets first: shaping, pretraining and parent runs."""
    subject = design.new_subject()
    shaping = design.settings.recipe.shaping if subject.uses("shaping") else ()
    preparation = Preparation(
        tuple(Entry(parse(Stage, stage), shaping_origin) for stage in shaping),
        design.pretraining.families if design.pretraining else subject.pretrained_on(),
        identity.parents,
    )
    return dataclasses.replace(design, protocol=design.protocol.prepared(preparation))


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
