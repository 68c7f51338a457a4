"""What a study still lacks, as steps."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import torch

from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel.studies.execution import shared_stimuli
from cogrel.studies.execution.forecast import Forecast, Forecaster, announce
from cogrel.studies.execution.jobs import Step
from cogrel.studies.execution.single_run import execute
from cogrel.studies.plan import Run
from cogrel.studies.pretraining.api import run_pretraining
from cogrel.studies.pretraining.design import PretrainingDesign
from cogrel.training.device import choose_device, fast_arithmetic

_SHARED = {"subject": "", "task": "", "seed": None}


class Workload:
    """Making one tries every design that has work left, so that mistakes are found before any training."""

    def __init__(self, planned: Sequence[Run], device: torch.device) -> None:
        self.planned, self.device, self.results = planned, device, planned[0].results
        self._numbers = {run.folder: number for number, run in enumerate(planned, 1)}
        self._listed: set[str] = set()
        self.left: dict[Path, Forecast] = {}
        self.pretrainings: dict[str, tuple[PretrainingDesign, Forecast]] = {}
        forecaster = Forecaster(device)
        for _, group in groupby(filter(Run.lacking, planned), lambda run: run.design.key):
            self.left |= forecaster.runs(pending := list(group))
            for design in filter(None, map(_pretraining_needed, pending)):
                self.pretrainings[self._name(design)] = design, forecaster.pretraining(design)

    def title(self, run: Run) -> str:
        return f"[{self._numbers[run.folder]}/{len(self.planned)}] {run.design.title}, seed {run.seed}"

    def announce(self, run: Run) -> None:
        """List a run. That its model is too heavy for this machine is said only once."""
        seconds, cost, *_ = self.left[run.folder]
        warn = (name := run.design.architecture.name) not in self._listed
        self._listed.add(name)
        announce(self.title(run), seconds, cost, self.device, training=not run.trained, warn=warn)

    def steps(self, *, elsewhere: bool) -> list[Step]:
        """List the steps in order. For other processes, stimuli are drawn ahead, or all would wait."""
        stimuli: list[Step] = []
        steps: list[Step] = []
        for name, (design, _) in self.pretrainings.items():
            sets = shared_stimuli.pretraining_sets(design) if elsewhere else []
            stimuli += (first := self._stimuli(sets, design.suite, "pretraining"))
            step = Step(
                name=name,
                results=self.results,
                labels=_SHARED | {"step": "pretraining", "suite": design.suite},
                work=partial(_pretrain, design, design.folder(self.results)),
                done=partial(design.done, self.results),
                needs=tuple(step.name for step in first),
            )
            steps.append(step)
        pending = [run for run in self.planned if run.folder in self.left]
        for protocol, group in groupby(pending, lambda run: run.design.protocol):
            runs = list(group)
            # A run's own streams are built here, where the user's shapes and relations are registered.
            own = [(run, run.protocol, self.left[run.folder].presentation) for run in runs if elsewhere]
            sets = [
                each
                for run, seeded, shown in own
                if shown
                for each in shared_stimuli.sets_of(run, seeded, shown)
            ]
            stimuli += (first := self._stimuli(sets, protocol.suite.name, protocol.task.name))
            steps += [self._run(run, [step.name for step in first], elsewhere) for run in runs]
        return stimuli + steps

    def _name(self, design: PretrainingDesign) -> str:
        return f"pretraining_{design.folder(self.results).name}"

    def _stimuli(self, sets: Sequence[shared_stimuli.TrialSet], suite: str, task: str) -> list[Step]:
        if shared_stimuli.drawn(sets := shared_stimuli.largest(sets)):
            return []
        key = digest([suite, task, [(each.stream.key, each.n, each.presentation) for each in sets]])
        step = Step(
            name=f"stimuli_{key[:10]}",
            results=self.results,
            labels=_SHARED | {"step": "stimuli", "suite": suite, "task": task},
            work=partial(shared_stimuli.draw, sets),
            done=partial(shared_stimuli.drawn, sets),
        )
        return [step]

    def _run(self, run: Run, needs: list[str], elsewhere: bool) -> Step:
        design = _pretraining_needed(run)
        return Step(
            name=run.folder.name,
            results=self.results,
            labels=labels_of(run),
            work=partial(_do, run, self.title(run), None if elsewhere else self.left[run.folder]),
            done=partial(_done, run),
            needs=(*needs, *([self._name(design)] if design else [])),
        )


def labels_of(run: Run) -> dict[str, Any]:
    design = run.design
    return {
        "step": "run",
        "subject": design.subject,
        "suite": design.protocol.suite.name,
        "task": design.protocol.task.name,
        "seed": run.seed,
        "model": design.architecture.name,
        "key": design.grid["key"] if design.grid else design.key,
    }


def _pretraining_needed(run: Run) -> PretrainingDesign | None:
    design = run.design.pretraining
    return design if design and not run.trained and not design.done(run.results) else None


def _done(run: Run) -> bool:
    return not run.lacking()


def _do(run: Run, title: str, forecast: Forecast | None, device: str, sharers: int) -> None:
    """Without a forecast, this is another process, whose speed and memory must be measured anew."""
    if design := _pretraining_needed(run):
        raise CogrelError(f"It needs the pretraining on {design.suite}, which did not finish.")
    target = choose_device(device)
    with fast_arithmetic():
        forecast = forecast or Forecaster(target).runs([run])[run.folder]
        announce(title, forecast.seconds, forecast.cost, target, training=not run.trained)
        capacity = forecast.cost.capacity
        execute(run, target, capacity and max(2, capacity // sharers))


def _pretrain(design: PretrainingDesign, folder: Path, device: str, sharers: int) -> None:
    run_pretraining(design, folder, choose_device(device))
