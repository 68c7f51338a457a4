"""Running a whole study: plan it, do what is missing here or on Slurm, and write the summaries."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cogrel._support.console import say
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import StorageError
from cogrel.analysis.accuracy_figure import FIGURE, write_accuracy_figure
from cogrel.protocols.request import Request
from cogrel.results import runs
from cogrel.results.rows import notice_lines
from cogrel.results.selection import current_cells
from cogrel.results.store import results_table, say_outdated, write_summaries
from cogrel.specs.study import SlurmSpec
from cogrel.stimuli.scenes.layout import Layout
from cogrel.studies.execution import local, preparation, slurm
from cogrel.studies.execution.forecast import announce_totals, list_work
from cogrel.studies.execution.job_records import (
    ALIVE,
    editing,
    jobs_and_queue,
    read_jobs,
    state_of,
    this_process,
    update_job,
)
from cogrel.studies.execution.job_records import FOLDER as JOBS_FOLDER
from cogrel.studies.execution.jobs import Job, explain, no_room, register
from cogrel.studies.execution.remaining_work import RemainingWork, label_of
from cogrel.studies.execution.tensorboard_log import check_log, log_folder, tensorboard_log
from cogrel.studies.plan import plan
from cogrel.studies.run import Run
from cogrel.training.device import choose_device, fast_arithmetic, working_on

EXECUTORS = ("local", "slurm")
_FAILURES_SHOWN = 10


def run_study(
    request: Request,
    results: Path,
    device: str,
    *,
    dry_run: bool = False,
    executor: str = "local",
    workers: int | None = None,
    log: str | None = None,
) -> list[Run]:
    """Do whatever the results folder still lacks, and return every run that was asked for."""
    on_slurm = _check_executor(executor, workers)
    check_log(log)
    if on_slurm and not dry_run:
        slurm.require_slurm(request.spec.slurm, results)
    # A login node need not have the device that its jobs will.
    devices = [str(choose_device("auto"))] if on_slurm else local.worker_devices(device, workers)
    runs.claim_results(results)
    planned = plan(request, results, time.time_ns(), logged=bool(log))
    _describe_folders(planned)
    timed_on = choose_device(devices[0])
    with fast_arithmetic(), working_on(timed_on):
        work = RemainingWork(planned, timed_on)
    # With Slurm, each job checks its own node.
    if not (on_slurm or dry_run):
        preparation.require_prepared(work.runs, work.forecasts, work.pretraining_designs)
    if not (on_slurm or workers):
        devices = local.share_gpus(devices, work)
    devices = devices[: max(1, len(work.runs))]
    at_once = min(request.spec.slurm.max_parallel, len(work.runs)) if on_slurm else len(devices)
    if dry_run:
        list_work(work)
    announce_totals(work, at_once, in_detail=dry_run)
    if dry_run:
        return planned
    try:
        jobs = _perform_all(work, devices, request.spec.slurm if on_slurm else None, device)
    except OSError as error:
        if no_room(error):
            raise StorageError(f"{results}: {explain(error)}") from error
        raise
    _require_done([job for job in jobs if job.label.step != "stimuli"], results)
    return planned


def prepare_study(request: Request, results: Path) -> None:
    """Store all that the unfinished runs will draw or download. Nothing is written to the results folder."""
    runs.claim_results(results)
    with preparation.recording() as ink:
        planned = plan(request, results)
        _describe_folders(planned)
        # A login node need not have the device that the study will run on.
        work = RemainingWork(planned, choose_device("cpu"))
        needed = preparation.Preparation(work.runs, work.forecasts, work.pretraining_designs)
        needed.fetch_weights()
        needed.rehearse()
    needed.store(ink, request.spec.probes)


def _describe_folders(planned: Sequence[Run]) -> None:
    lines = [
        line
        for protocol in dict.fromkeys(run.design.protocol for run in planned)
        for condition in protocol.conditions
        if condition.folder
        for line in condition.folder.notices(Layout(protocol.task).canvas)
    ]
    for line in dict.fromkeys(lines):
        say(line)


def _perform_all(
    work: RemainingWork, devices: list[str], cluster: SlurmSpec | None, device: str
) -> list[Job]:
    planned, results = work.planned, work.results
    runs.create_results(results)
    before = _current_tests(results)
    jobs = work.jobs(elsewhere=bool(cluster) or len(devices) > 1)
    try:
        for run in planned:
            run.mark_requested()
            if run.logged and run.done() and not log_folder(run.folder).exists():
                with tensorboard_log(run.folder):
                    pass
        already_queued = register(jobs, [label_of(run) for run in planned], results)
        if cluster and jobs:
            slurm.run_on_slurm(jobs, already_queued, cluster, device)
        elif len(devices) > 1:
            local.run_in_processes(jobs, devices)
        else:
            local.run_here(jobs, devices[0])
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            say("The jobs go on." if cluster else "Stopped. The same command goes on from here.")
        # The runs that finished are reported, but on a full disk that must not hide the first error.
        with suppress(OSError):
            _mark_stopped(results)
            _summarise(results, before)
        raise
    _summarise(results, before)
    return jobs


def _check_executor(executor: str, workers: int | None) -> bool:
    if (name := str(executor).strip().lower()) not in EXECUTORS:
        raise CogrelError(f"There is no executor '{executor}'. {suggest(executor, EXECUTORS)}")
    if workers is not None and not (isinstance(workers, int) and workers > 0):
        raise CogrelError(f"`workers` is {workers!r}. Give a whole number, 1 or more.")
    if workers and name == "slurm":
        raise CogrelError("--workers is for this machine. On Slurm, set `max_parallel` in the study's file.")
    return name == "slurm"


def _mark_stopped(results: Path) -> None:
    """Mark this process's jobs as stopped. In a notebook it lives on, so they would seem to be waiting."""
    for name, record in read_jobs(results).items():
        if record.state in ALIVE and not record.slurm_job and record.process == this_process():
            update_job(results, name, state="stopped")


def _current_tests(results: Path) -> set[Path]:
    return {cell.test.folder for cell in current_cells(results, brief=True)}


def _summarise(results: Path, before: set[Path]) -> None:
    for name in (runs.UNFINISHED, JOBS_FOLDER):
        with suppress(OSError), editing(results):
            (results / name).rmdir()
    if now := _current_tests(results):
        say_outdated(len(before - now))
        write_summaries(results)
        table = results_table(results)
        write_accuracy_figure(table, results / FIGURE)
        for line in notice_lines(table):
            say(f"Note: {line}")


def _require_done(jobs: list[Job], results: Path) -> None:
    (known, queue), lines = jobs_and_queue(results), []
    for job in jobs:
        if not job.done():
            record = known.get(job.name)
            cause = (record and state_of(record, queue)[1]) or "It was stopped."
            log = f" Log: {results / record.log}" if record and record.log else ""
            lines.append(f"  {job.title}: {cause}{log}")
    if lines:
        raise CogrelError(
            "\n".join([f"{len(lines)} of {len(jobs)} did not finish.", *lines[:_FAILURES_SHOWN]])
            + f"\nThe others are stored. `cogrel status {results}` lists these; the same command tries again."
        )
