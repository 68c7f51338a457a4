"""Finding what a study still lacks, and turning that into jobs."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import torch

from cogrel._support.console import say
from cogrel._support.errors import CogrelError, MissingLibrary
from cogrel._support.files import digest
from cogrel.results.runs import read_run
from cogrel.specs.library import built_in
from cogrel.stimuli.augmentation import check_augmentation
from cogrel.stimuli.storage.needs import Need
from cogrel.studies.execution import shared_stimuli
from cogrel.studies.execution.job_records import JobLabel
from cogrel.studies.execution.jobs import Job
from cogrel.studies.execution.preparation import require_prepared
from cogrel.studies.execution.single_run import complete_run
from cogrel.studies.pretraining.api import run_pretraining
from cogrel.studies.pretraining.design import PretrainingDesign
from cogrel.studies.run import Run
from cogrel.subjects.interface import Forecast
from cogrel.training.device import choose_device, fast_arithmetic, working_on


class RemainingWork:
    """Making one checks every subject that has work left, so that mistakes are found before any training."""

    def __init__(self, planned: Sequence[Run], device: torch.device) -> None:
        self.planned, self.results = planned, planned[0].results
        self._numbers = {run.folder: number for number, run in enumerate(planned, 1)}
        self.forecasts: dict[Path, Forecast] = {}
        """For the folder of each unfinished run."""
        self.pretrainings: dict[str, tuple[PretrainingDesign, Forecast]] = {}
        measured: dict[str, Any] = {}
        self.runs = [run for run in planned if not run.done()]
        _check_augmentation(planned)
        for _, group in groupby(self.runs, lambda run: run.design.key):
            runs = list(group)
            subject = runs[0].design.new_subject()
            forecasts = subject.estimate_cost([run.assignment(device) for run in runs], measured)
            for run, forecast in zip(runs, forecasts, strict=True):
                self.forecasts[run.folder] = forecast
                if design := run.awaited_pretraining():
                    self.pretrainings[self._name(design)] = design, design.forecast(device, measured)

    @property
    def pretraining_designs(self) -> list[PretrainingDesign]:
        return [design for design, _ in self.pretrainings.values()]

    def title(self, run: Run) -> str:
        return f"[{self._numbers[run.folder]}/{len(self.planned)}] {run.design.title}, seed {run.seed}"

    def jobs(self, *, elsewhere: bool) -> list[Job]:
        """List the jobs in order. For other processes, stimuli are drawn first, or all would wait."""
        drawing: list[Job] = []
        jobs: list[Job] = []
        for name, (design, _) in self.pretrainings.items():
            sets = shared_stimuli.pretraining_needs(design) if elsewhere else []
            drawing += (first := self._drawing_jobs(sets, design.suite, "pretraining"))
            job = Job(
                name=name,
                results=self.results,
                label=JobLabel(step="pretraining", subject="", suite=design.suite, task="", seed=None),
                work=partial(_pretrain, design, design.folder(self.results)),
                done=partial(design.done, self.results),
                needs=tuple(job.name for job in first),
            )
            jobs.append(job)
        for protocol, group in groupby(self.runs, lambda run: run.design.protocol):
            runs, sets = list(group), []
            if elsewhere:
                for run in runs:
                    # A run's own streams are built here, where the user's plug-ins are loaded.
                    shown = self.forecasts[run.folder].presentation
                    sets += shared_stimuli.needs_of(run, run.protocol, shown)
            drawing += (first := self._drawing_jobs(sets, protocol.suite.name, protocol.task.name))
            jobs += [self._run_job(run, [job.name for job in first], elsewhere) for run in runs]
        return drawing + jobs

    def _name(self, design: PretrainingDesign) -> str:
        return f"pretraining_{design.folder(self.results).name}"

    def _drawing_jobs(self, needs: Sequence[Need], suite: str, task: str) -> list[Job]:
        """Return the one job that draws these sets, or none if they are all cached."""
        sets = shared_stimuli.largest(needs)
        if shared_stimuli.all_drawn(sets):
            return []
        key = digest([suite, task, [(each.stream.key, each.n, each.presentation) for each in sets]])
        job = Job(
            name=f"stimuli_{key[:10]}",
            results=self.results,
            label=JobLabel(step="stimuli", subject="", suite=suite, task=task, seed=None),
            work=partial(shared_stimuli.draw, sets),
            done=partial(shared_stimuli.all_drawn, sets),
        )
        return [job]

    def _run_job(self, run: Run, needs: list[str], elsewhere: bool) -> Job:
        if design := run.awaited_pretraining():
            needs.append(self._name(design))
        return Job(
            name=run.folder.name,
            results=self.results,
            label=label_of(run),
            work=partial(_do_run, run, self.title(run), None if elsewhere else self.forecasts[run.folder]),
            done=run.done,
            needs=tuple(needs),
        )


def _check_augmentation(planned: Sequence[Run]) -> None:
    """Refuse to train with flips that change an answer, and warn of old runs that were so trained."""
    checked = set()
    for _, group in groupby(planned, lambda run: run.design.key):
        runs = list(group)
        design, stored = runs[0].design, all(run.stored for run in runs)
        if not (design.settings.recipe.augment and design.new_subject().uses("augment")):
            continue
        for stream in (stream for stage in design.protocol.stages for stream in stage.train):
            if stored and (stream.task.name in built_in("task") or read_run(runs[0].folder).fingerprint):
                continue
            if (key := (stream.key, stream.task.spec.augment, stored)) not in checked:
                checked.add(key)
                try:
                    check_augmentation(stream)
                except CogrelError as error:
                    if not stored or isinstance(error, MissingLibrary):
                        raise
                    say(f"Warning: the stored runs of {stream.task.name} cannot be trusted. {error}")


def label_of(run: Run) -> JobLabel:
    design = run.design
    return JobLabel(
        step="run",
        subject=design.subject,
        suite=design.protocol.suite.name,
        task=design.protocol.task.name,
        seed=run.seed,
        model=design.architecture.name,
        key=design.grid.key if design.grid else design.key,
    )


def _do_run(run: Run, title: str, forecast: Forecast | None, device: str, sharers: int) -> None:
    """Without a forecast, this is another process, whose speed and memory must be measured anew."""
    if design := run.awaited_pretraining():
        raise CogrelError(f"It needs the pretraining on {design.suite}, which did not finish.")
    target = choose_device(device)
    with fast_arithmetic(), working_on(target):
        if not forecast:
            forecast = run.design.new_subject().estimate_cost([run.assignment(target)], {})[0]
            require_prepared([run], {run.folder: forecast})
        forecast.announce(title)
        complete_run(run, target, forecast.capacity and max(2, forecast.capacity // sharers))


def _pretrain(design: PretrainingDesign, folder: Path, device: str, sharers: int) -> None:
    require_prepared([], {}, [design])
    run_pretraining(design, folder, choose_device(device))
