"""One task of a suite: what is trained on, and the conditions that are tested."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cogrel._support.errors import CogrelError
from cogrel._support.files import digest, slug
from cogrel.models.contract import TaskInfo
from cogrel.protocols.conditions import Condition, drawn_condition, folder_condition
from cogrel.protocols.request import Entry, Request
from cogrel.protocols.stages import TrainingStage, stage_name
from cogrel.specs.factors import (
    FixedCondition,
    Levels,
    SuiteCondition,
    at_levels,
    named_at,
)
from cogrel.specs.family import FamilySpec, family_digest
from cogrel.specs.library import Document, load
from cogrel.specs.suite import Stage, SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.augmentation import check_augmentation
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.families.pool import AtMost, Items
from cogrel.stimuli.scenes.layout import Layout
from cogrel.stimuli.stream import TrialStream


class Preparation(NamedTuple):
    """What one learner meets before a suite's own training."""

    shaping: tuple[Entry, ...] = ()
    """Each holds a `Stage`."""
    pretrained_on: frozenset[str] = frozenset()
    """The `family_digest` of each family that its initial weights were trained on."""
    parents: tuple[dict[str, Any], ...] = ()
    """The `history` of the run whose weights it starts from."""


def task_info(task: Document[TaskSpec]) -> TaskInfo:
    layout = Layout(task)
    return TaskInfo(
        name=task.name,
        n_answers=len(task.spec.answer_names),
        n_objects=len(layout.places),
        height=layout.canvas.height,
        width=layout.canvas.width,
        image_per_choice=bool(layout.choices),
        odd_image=layout.odd_image,
    )


def require_distinct(noun: str, names: Iterable[str], fix: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise CogrelError(f"Two {noun} are named '{name}'. {fix}")
        seen.add(name)


class Protocol:
    """The stimuli of all runs that share a suite and a task."""

    def __init__(
        self,
        suite: Document[SuiteSpec],
        task: Document[TaskSpec],
        request: Request,
        folders: Sequence[Entry],
        tests: Sequence[SuiteCondition],
        run_seed: int = 0,
        preparation: Preparation = Preparation(),  # noqa: B008 - it is immutable
    ) -> None:
        """`tests` are those of the suite that share one training, or none if the request has its own."""
        self._arguments, self._run_seed = (suite, task, request, folders, tests), run_seed
        levels = tests[0].trained_at if tests else {}
        self.suite_name = suite.name
        """The name of `suite`, without the levels at which this protocol trains."""
        suite = dataclasses.replace(suite, name=named_at(suite.name, levels))
        task = at_levels(suite, task, levels, rename=False)
        self._seeded, self._preparation = {run_seed: self}, preparation
        self.parents = preparation.parents
        if task.spec.preference:
            raise task.at("preference").error(
                f"{task.name} tests a preference, so it has no right answer to train on. "
                "Name it as the `task` of a suite's test condition."
            )
        self.suite, self.task, self.info = suite, task, task_info(task)
        self.sizes = suite.spec.sizes(task.name)
        own_training = request.entries("train_families")
        self.families = [
            at_levels(suite, each, levels, rename=False) for each in training_families(suite, request)
        ]
        names = [family.name for family in self.families]
        require_distinct("training families", names, "Name each once.")
        self.changed = {"train_families": ",".join(names)} if own_training else {}
        shaping = [self._stage(entry, shaping=True) for entry in preparation.shaping]
        own = [self._stage(entry) for entry in entries_of(suite, "stages") or [Entry(None)]]
        self.stages = shaping + own
        fix = "Give each stage once, or its own `name`."
        require_distinct("stages", (slug(stage.name or task.name) for stage in self.stages), fix)
        content: list[Any] = [[stream.key for stream in _streams(own)], sorted(task.spec.augment)]
        if any(stage.spec.model_fields_set - {"items"} for stage in own):
            content.append([stage.rules() for stage in own])
        self.key = digest(content)
        """Identifies the suite's training, which is the same for every learner."""
        self.shaping_keys = [digest([[s.key for s in _streams([each])], each.rules()]) for each in shaping]

        tested = _as_conditions(request.entries("test_families")) or [Entry(c.spec, c.origin) for c in tests]
        # A family that the user trains on is tested too, or there would be no baseline.
        baselines = (
            []
            if request.entries("test_families") or suite.spec.stages
            else _as_conditions(own_training, levels)
        )
        self.conditions: list[Condition] = []
        for count, stage in enumerate(own, start=len(shaping) + 1):
            so_far = self.stages[:count]
            drawn = [self._condition(entry, so_far) for entry in tested]
            keys = {condition.key for condition in drawn}
            extra = [c for entry in baselines if (c := self._condition(entry, so_far)).key not in keys]
            read = [
                folder_condition(name, folder, task, _streams(self.stages), _streams(so_far))
                for (name, folder), _ in folders
            ]
            self.conditions += [_tested_after(stage, condition) for condition in (*extra, *drawn, *read)]
        fix = "Rename a file, or name a folder with NAME=DIR."
        require_distinct("test conditions", (condition.name for condition in self.conditions), fix)

    def __getstate__(self) -> dict[str, object]:
        """A run that goes to another process takes only its own seed's stimuli."""
        return vars(self) | {"_seeded": {self._run_seed: self}}

    def for_seed(self, seed: int) -> "Protocol":
        """Return the stimuli of one run, which differ from seed 0's only in a suite with a `hold_out`."""
        if not self.suite.spec.hold_out:
            return self
        if seed not in self._seeded:
            own = Protocol(*self._arguments, seed, self._preparation)
            self._seeded[seed] = own
            # Seeds are replicates of one design, so they share its keys. The seed itself tells them apart.
            own.key = self.key
            own.conditions = [
                dataclasses.replace(condition, key=shared.key)
                for condition, shared in zip(own.conditions, self.conditions, strict=True)
            ]
        return self._seeded[seed]

    def prepared(self, preparation: Preparation) -> "Protocol":
        """Return the protocol of a learner that is shaped or pretrained. Its test trials are the same."""
        if preparation == self._preparation:
            return self
        if preparation.shaping and self.limits_items:
            raise preparation.shaping[0].error(
                f"{self.suite.name} decides which items are trained on, and `shaping` would add others. "
                "Remove that setting, or write its stages among the suite's `stages`."
            )
        return Protocol(*self._arguments, self._run_seed, preparation)

    @property
    def limits_items(self) -> bool:
        return bool(self.suite.spec.stages or self.suite.spec.hold_out)

    def check_augmentation(self) -> None:
        """Raise an error if the flips of any stage can change its answers."""
        for stage in self.stages:
            for stream in stage.train:
                check_augmentation(stream)

    def specs(self) -> dict[str, Any]:
        """Return its suite, task and training families as they are stored, with any stages that differ."""
        families = {family.name: family.resolved() for family in self.families}
        specs = {"suite": self.suite.resolved(), "task": self.task.resolved(), "families": families}
        if any(stage.shaping or stage.spec.task or stage.spec.train for stage in self.stages):
            return specs | {"stages": [stage.specs() for stage in self.stages]}
        return specs

    def _share(self, *, withheld: bool) -> Share | None:
        return Share.of_suite(self.suite.spec, withheld=withheld, run_seed=self._run_seed)

    def _stage(self, entry: Entry, *, shaping: bool = False) -> TrainingStage:
        spec: Stage = entry.value or Stage()
        task = load(TaskSpec, spec.task, entry.origin) if spec.task else self.task
        self._check_stage(task, entry)
        families = [load(FamilySpec, name, entry.origin) for name in spec.train] or self.families
        limit = AtMost if shaping else Items
        known = limit(spec.items) if spec.items else self._share(withheld=False)
        train, validation = (
            [self._stream(task, family, split, known) for family in families]
            for split in ("train", "validation")
        )
        return TrainingStage(
            name=stage_name(spec, task.name, [family.name for family in families]) if entry.value else "",
            spec=spec,
            task=task,
            families=families,
            train=train,
            validation=validation,
            shaping=shaping,
        )

    def _check_stage(self, task: Document[TaskSpec], entry: Entry) -> None:
        info, own = task_info(task), self.info
        problem = f"{task.name} cannot be a stage in learning {own.name}:"
        if task.spec.preference:
            raise entry.error(f"{problem} it tests a preference, and has no right answer. Choose another.")
        if (info.height, info.width) != (own.height, own.width):
            raise entry.error(f"{problem} their images differ in size. Give both one canvas or resolution.")
        if len({(each.n_answers, each.image_per_choice, each.odd_image) for each in (info, own)}) > 1:
            kind = self.task.spec.answers_key
            raise entry.error(f"{problem} one network must answer both. Give it {own.n_answers} `{kind}`.")

    def _stream(
        self, task: Document[TaskSpec], family: Document[FamilySpec], split: str, items: Items | Share | None
    ) -> TrialStream:
        stream = TrialStream(task, family, seed=self.suite.spec.stimulus_seed, split=split, items=items)
        # A spec that cannot be built should fail now, and not after hours of training.
        list(stream.trials(range(len(stream.answers))))
        return stream

    def _condition(self, entry: Entry, so_far: Sequence[TrainingStage]) -> Condition:
        """Set up a test that follows the last of these stages."""
        spec: FixedCondition = entry.value
        task = load(TaskSpec, spec.task, entry.origin) if spec.task else self.task
        family = load(FamilySpec, spec.family, entry.origin) if spec.family else self.families[0]
        name = spec.name or (f"{task.name}/{family.name}" if spec.task else family.name)
        task, family = at_levels(self.suite, task, spec.changes), at_levels(self.suite, family, spec.changes)
        self._check_transfer(task, entry)
        seed = self.suite.spec.stimulus_seed
        whole = TrialStream(task, family, seed=seed).key
        is_training_family = any(
            whole == TrialStream(task, own, seed=seed).key for own in so_far[-1].families
        )
        own_items = so_far[-1].items or self._share(withheld=False)
        items = own_items if spec.items == "trained" else None
        if spec.items == "trained" and not (items and is_training_family):
            raise entry.error(
                "`items: trained` needs a suite with `stages` or `hold_out`, "
                "and one of its training families."
            )
        if own_items and not items and is_training_family:
            most = max((each.items or 0 for each in self.suite.spec.stages), default=0)
            items = self._share(withheld=True) or Items(most, novel=True)
        stream = self._stream(task, family, "test", items)
        # New combinations of the items of training are no more novel than any test trial is.
        novel = items.novel if isinstance(items, Items) else bool(items and items.withheld and items.items)
        # Only a stage with a set of items of its own can have left some out.
        teaching = [stage for stage in so_far if not novel or not (stage.items or isinstance(items, Share))]
        seen = [(stage.task, own) for stage in teaching for own in stage.families]
        if family_digest(family.spec) in self._preparation.pretrained_on:
            seen.append((self.task, family))
        trained = any(whole == TrialStream(*pair, seed=seed).key for pair in seen)
        return dataclasses.replace(drawn_condition(name, stream, trained=trained), levels=spec.levels)

    def _check_transfer(self, task: Document[TaskSpec], entry: Entry) -> None:
        info, own = task_info(task), self.info
        problem = f"A model trained on {own.name} cannot be tested on {task.name}:"
        if (info.height, info.width) != (own.height, own.width):
            fix = ", or give the factor `train: each`" if entry.value.levels else ""
            raise entry.error(
                f"{problem} their images differ in size. Give both one canvas or resolution{fix}."
            )
        if info.odd_image != own.odd_image:
            raise entry.error(f"{problem} only one of them has an `odd_image`. Test on another task.")
        answers, learned = list(task.spec.answer_names), list(self.task.spec.answer_names)
        # Order counts: SD and SOSD have the same answers under opposite labels.
        if answers != learned:
            raise entry.error(
                f"{problem} its answers are {answers}, not {learned}. Extend it with those, in that order."
            )


def _streams(stages: Iterable[TrainingStage]) -> list[TrialStream]:
    return [stream for stage in stages for stream in (*stage.train, *stage.validation)]


def _tested_after(stage: TrainingStage, condition: Condition) -> Condition:
    if not stage.name:
        return condition
    name = f"{stage.name}/{condition.name}"
    return dataclasses.replace(condition, name=name, stage=stage.name, training_items=stage.spec.items)


def _as_conditions(families: Sequence[Entry], levels: Levels | None = None) -> list[Entry]:
    # Not validated, since a family may be given as a dict, which a suite's file cannot have.
    at = dict(levels or {})
    specs = (FixedCondition.model_construct(family=each.value, levels=at, changes=at) for each in families)
    return [Entry(spec, entry.origin) for spec, entry in zip(specs, families, strict=True)]


def training_families(suite: Document[SuiteSpec], request: Request) -> list[Document[FamilySpec]]:
    return [
        load(FamilySpec, *entry) for entry in request.entries("train_families") or entries_of(suite, "train")
    ]


def entries_of(suite: Document[SuiteSpec], key: str) -> list[Entry]:
    return [Entry(value, suite.at(key, index)) for index, value in enumerate(getattr(suite.spec, key))]
