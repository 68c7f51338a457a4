"""Running a study: try every design, do what is missing here or on Slurm, and write the summaries."""

import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cogrel._support.console import duration, say, size
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import StorageError
from cogrel.analysis.accuracy_figure import FIGURE, write_accuracy_figure
from cogrel.protocols.request import Request
from cogrel.results import runs
from cogrel.results.selection import current_cells
from cogrel.results.store import results_table, say_outdated, write_summaries
from cogrel.specs.study import SlurmSpec
from cogrel.stimuli.storage.cache import cache_folder
from cogrel.studies.execution import job_records, local, slurm
from cogrel.studies.execution.forecast import announce
from cogrel.studies.execution.jobs import Step, explain, no_room, register
from cogrel.studies.execution.remaining_work import Workload, labels_of
from cogrel.studies.execution.shared_stimuli import drawing_cost
from cogrel.studies.plan import Run, plan
from cogrel.training.device import choose_device, fast_arithmetic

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
) -> list[Run]:
    """Do whatever the results folder still lacks, and return every run that was asked for."""
    on_slurm = _check_executor(executor, workers)
    if on_slurm and not dry_run:
        slurm.require_slurm(results)
    # A login node need not have the device that its jobs will.
    devices = [str(choose_device("auto"))] if on_slurm else local.worker_devices(device, workers)
    runs.claim_results(results)
    planned = plan(request, results, time.time_ns())
    with fast_arithmetic():
        work = Workload(planned, choose_device(devices[0]))
    devices = devices[: max(1, len(work.left))]
    at_once = min(request.spec.slurm.max_parallel, len(work.left)) if on_slurm else len(devices)
    _estimate(work, at_once, listed=dry_run)
    if dry_run:
        return planned
    try:
        steps = _execute(work, devices, request.spec.slurm if on_slurm else None, device)
    except OSError as error:
        if no_room(error):
            raise StorageError(f"{results}: {explain(error)}") from error
        raise
    _require_done([step for step in steps if step.labels["step"] != "stimuli"], results)
    return planned


def _execute(work: Workload, devices: list[str], cluster: SlurmSpec | None, device: str) -> list[Step]:
    planned, results = work.planned, work.results
    runs.create_results(results)
    before = _current_tests(results)
    steps = work.steps(elsewhere=bool(cluster) or len(devices) > 1)
    try:
        _mark_requested(planned)
        in_hand = register(steps, [labels_of(run) for run in planned], results)
        if cluster and steps:
            slurm.run_on_slurm(steps, in_hand, cluster, device)
        elif len(devices) > 1:
            local.run_in_processes(steps, devices)
        else:
            local.run_here(steps, devices[0])
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            say("The jobs go on." if cluster else "Stopped. The same command goes on from here.")
        # The runs that finished are reported, but on a full disk that must not hide the first error.
        with suppress(OSError):
            _let_go(results)
            _summarise(results, before)
        raise
    _summarise(results, before)
    return steps


def _check_executor(executor: str, workers: int | None) -> bool:
    if (name := str(executor).strip().lower()) not in EXECUTORS:
        raise CogrelError(f"There is no executor '{executor}'. {suggest(executor, EXECUTORS)}")
    if workers is not None and not (isinstance(workers, int) and workers > 0):
        raise CogrelError(f"`workers` is {workers!r}. Give a whole number, 1 or more.")
    if workers and name == "slurm":
        raise CogrelError("--workers is for this machine. On Slurm, set `max_parallel` in the study's file.")
    return name == "slurm"


def _estimate(work: Workload, at_once: int, *, listed: bool) -> None:
    planned, left, results = work.planned, work.left, work.results
    for design, forecast in work.pretrainings.values() if listed else ():
        announce(f"Pretraining on {design.suite}", forecast.seconds, forecast.cost, work.device)
    for run in planned if listed else ():
        if run.folder in left:
            work.announce(run)
        else:
            say(f"{work.title(run)}: done.")
    counts = f"{len(planned)} run(s): {len(planned) - len(left)} done, {len(left)} to do"
    if not left:
        return say(f"{counts}.")
    designs = [design for design, _ in work.pretrainings.values()]
    drawing = drawing_cost([run for run in planned if run.folder in left], left, designs)
    forecasts = [*left.values(), *(forecast for _, forecast in work.pretrainings.values())]
    total = duration(drawing.seconds + sum(forecast.seconds for forecast in forecasts))
    shared = f", after {len(designs)} pretraining(s)" if designs else ""
    where = " on this machine, one after another" if at_once > 1 else ""
    say(f"{counts}{shared}, which will take up to about {total}{where}.")
    checkpoints = sum(sorted(forecast.checkpoint_bytes for forecast in forecasts)[-at_once:])
    needs = {results: sum(f.n_bytes for f in forecasts) + checkpoints, cache_folder(): drawing.n_bytes}
    if listed:
        say(f"Drawing stimuli is {duration(drawing.seconds)} of that.")
    for folder, needed in needs.items():
        free = shutil.disk_usage(next(p for p in (folder, *folder.absolute().parents) if p.exists())).free
        if listed or needed > free:
            warning = "Warning: " * (needed > free)
            say(f"{warning}{folder} needs up to about {size(needed)} more, and has {size(free)} free.")


def _mark_requested(planned: Sequence[Run]) -> None:
    """Make what is there already current. What is still to come records when it was asked for."""
    for run in planned:
        if run.trained:
            runs.mark_grid(run.folder, run.design.grid)
            for folder in filter(Path.is_dir, map(run.test_folder, run.design.protocol.conditions)):
                runs.mark_requested(folder, run.asked_ns)


def _let_go(results: Path) -> None:
    """This process may live on, as a notebook's does, but it will not do what it left waiting."""
    for name, job in job_records.read_jobs(results).items():
        if (
            job["state"] in job_records.ALIVE
            and not job["slurm_job"]
            and job["process"] == job_records.this_process()
        ):
            job_records.update(results, name, state="stopped")


def _current_tests(results: Path) -> set[Path]:
    return {cell.test.folder for cell in current_cells(results, brief=True)}


def _summarise(results: Path, before: set[Path]) -> None:
    for name in ("unfinished", job_records.FOLDER):
        with suppress(OSError), job_records.editing(results):
            (results / name).rmdir()
    if now := _current_tests(results):
        say_outdated(len(before - now))
        write_summaries(results)
        write_accuracy_figure(results_table(results), results / FIGURE)


def _require_done(steps: list[Step], results: Path) -> None:
    known, lines = job_records.read_jobs(results), []
    queue = job_records.queue_for(known)
    for step in steps:
        if not step.done():
            job = known.get(step.name)
            cause = (job and job_records.state_of(job, queue)[1]) or "It was stopped."
            log = f" Log: {results / job['log']}" if job and job["log"] else ""
            lines.append(f"  {step.title}: {cause}{log}")
    if lines:
        raise CogrelError(
            "\n".join([f"{len(lines)} of {len(steps)} did not finish.", *lines[:_FAILURES_SHOWN]])
            + f"\nThe others are stored. `cogrel status {results}` lists these; the same command tries again."
        )
