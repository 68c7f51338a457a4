"""The units of a study's work, and doing one so that its failure is recorded and stops no other."""

import errno
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogrel._support.console import append_to_log, logged, say
from cogrel._support.errors import CogrelError
from cogrel._support.files import StorageError
from cogrel._support.locks import locked
from cogrel._support.plugins import describe_failure
from cogrel.results.runs import lock_file
from cogrel.studies.execution import job_records
from cogrel.studies.execution.status import title

_NO_ROOM = {getattr(errno, name, None) for name in ("ENOSPC", "EDQUOT", "EROFS", "EFBIG")} - {None}


@dataclass(frozen=True, kw_only=True)
class Step:
    """A run, or something that several runs share."""

    name: str
    results: Path
    labels: dict[str, Any]
    """`step`, `subject`, `suite`, `task` and `seed`; and a run's `model` and `key`, which outdate others."""
    work: Callable[[str, int], None]
    """Takes a device, and the number of processes that share its memory."""
    done: Callable[[], bool]
    needs: tuple[str, ...] = ()
    """Steps that must end first."""

    @property
    def title(self) -> str:
        return title(self.labels)

    @property
    def log(self) -> Path:
        return job_records.log_file(self.results, self.name)


def register(steps: Sequence[Step], planned: Sequence[dict[str, Any]], results: Path) -> set[str]:
    """List the steps as waiting, and forget those that this plan outdates. Return those already in hand."""
    keys = {(labels["model"], labels["suite"], labels["task"]): labels["key"] for labels in planned}
    asked = set(map(title, planned))
    with job_records.editing(results):
        queue = job_records.queue_for(job_records.read_jobs(results))
        known = job_records.read_jobs(results)
        alive = {name for name, job in known.items() if _in_hand(job, queue)}
        for name in known.keys() - alive:
            job = known[name]
            key = job.get("key")
            outdated = keys.get((job.get("model"), job["suite"], job["task"]), key) != key
            if job["step"] != "run" or outdated or title(job) in asked:
                job_records.remove(results, name)
        for step in steps:
            if step.name not in alive:
                job_records.create(results, step.name, step.labels)
    return alive


def _in_hand(job: job_records.Job, queue: job_records.Queue) -> bool:
    """Only what can be seen to live counts: a folder may have been copied from another machine."""
    seen = (
        queue is not None
        if job["slurm_job"]
        else job["process"]["host"] == job_records.this_process()["host"]
    )
    return seen and job_records.state_of(job, queue)[0] in job_records.ALIVE


def perform(
    step: Step,
    device: str,
    *,
    sharers: int = 1,
    wait: bool = True,
    slurm_job: str = "",
    copy_log: bool = False,
) -> bool:
    """Do a step, and return False only if another process has it and `wait` is off.

    With `copy_log`, messages are copied to the step's log. Otherwise the process's own output is its log.
    """
    results, name = step.results, step.name
    with locked(lock_file(results, name), f"Another process is working on {step.title}.", wait=wait) as ours:
        if not ours:
            return False
        try:
            if not step.done():
                with job_records.editing(results):
                    # Another process may have had this run, with other tests, and removed its record.
                    if not job_records.read_job(results, name):
                        job_records.create(results, name, step.labels)
                where = {} if slurm_job else {"log": step.log.relative_to(results).as_posix()}
                here = {"process": job_records.this_process(), "slurm_job": slurm_job}
                job_records.update(results, name, state="running", cause="", **here, **where)
                with logged(step.log) if copy_log else nullcontext():
                    step.work(device, sharers)
        except Exception as error:
            cause = explain(error)
            job_records.update(results, name, state="failed", cause=cause)
            details = f"{traceback.format_exc()}\nFailed: {cause}"
            append_to_log(step.log, details) if copy_log else say(details)
            if no_room(error):
                raise StorageError(cause) from error
        except BaseException:
            job_records.update(results, name, state="stopped")
            raise
        else:
            job_records.remove(results, name)
    return True


def no_room(error: BaseException) -> bool:
    return isinstance(error, StorageError) or getattr(error, "errno", None) in _NO_ROOM


def explain(error: Exception) -> str:
    if isinstance(error, CogrelError):
        return str(error)
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return (
            f"The results cannot be written ({error.strerror}). Make room, and run the same command again. "
            "Finished runs are intact."
        )
    return describe_failure(error)


def report(step: Step) -> None:
    """Say how a step that has ended went, if it failed."""
    if (job := job_records.read_job(step.results, step.name)) and job["state"] == "failed":
        say(f"Failed: {step.title}. {job['cause']}")
