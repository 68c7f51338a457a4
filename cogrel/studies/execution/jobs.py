"""A job is one unit of a study's work. If it fails, that is recorded and the other jobs go on."""

import errno
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from cogrel._support.console import append_to_log, logged, say
from cogrel._support.errors import CogrelError
from cogrel._support.files import StorageError
from cogrel._support.locks import locked
from cogrel._support.plugins import describe_failure
from cogrel.results.runs import lock_file
from cogrel.studies.execution.job_records import (
    ALIVE,
    JobLabel,
    JobRecord,
    Queue,
    create_job,
    editing,
    jobs_and_queue,
    log_file,
    read_job,
    remove_job,
    state_of,
    this_process,
    update_job,
)

_NO_ROOM = {getattr(errno, name, None) for name in ("ENOSPC", "EDQUOT", "EROFS", "EFBIG")} - {None}


@dataclass(frozen=True, kw_only=True)
class Job:
    """A run, or work that several runs share: drawing their stimuli, or a pretraining."""

    name: str
    results: Path
    label: JobLabel
    work: Callable[[str, int], None]
    """Takes a device, and the number of processes that share its memory."""
    done: Callable[[], bool]
    needs: tuple[str, ...] = ()
    """The names of the jobs that must end first."""

    @property
    def title(self) -> str:
        return self.label.title

    @property
    def log(self) -> Path:
        return log_file(self.results, self.name)


def register(jobs: Sequence[Job], planned: Sequence[JobLabel], results: Path) -> set[str]:
    """Record the jobs as waiting, and forget old ones that the planned runs replace.

    Return the names of the jobs that another process, or Slurm, already has.
    """
    keys = {(label.model, label.suite, label.task): label.key for label in planned}
    asked = {label.title for label in planned}
    with editing(results):
        known, queue = jobs_and_queue(results)
        alive = {name for name, record in known.items() if _seen_alive(record, queue)}
        for name in known.keys() - alive:
            old = known[name]
            outdated = keys.get((old.model, old.suite, old.task), old.key) != old.key
            if old.step != "run" or outdated or old.title in asked:
                remove_job(results, name)
        for job in jobs:
            if job.name not in alive:
                create_job(results, job.name, job.label)
    return alive


def _seen_alive(record: JobRecord, queue: Queue) -> bool:
    """A job on another host does not count, since the folder may have been copied from there."""
    visible = queue is not None if record.slurm_job else record.process["host"] == this_process()["host"]
    return visible and state_of(record, queue)[0] in ALIVE


def perform(
    job: Job,
    device: str,
    *,
    sharers: int = 1,
    wait: bool = True,
    slurm_job: str = "",
    copy_log: bool = False,
) -> bool:
    """Do a job, and return False only if another process has it and `wait` is off.

    With `copy_log`, messages are copied to the job's log. Otherwise the process's own output is its log.
    """
    results, name = job.results, job.name
    with locked(lock_file(results, name), f"Another process is working on {job.title}.", wait=wait) as ours:
        if not ours:
            return False
        try:
            if not job.done():
                with editing(results):
                    # Another process may have had this run, with other tests, and removed its record.
                    if not read_job(results, name):
                        create_job(results, name, job.label)
                where = {} if slurm_job else {"log": job.log.relative_to(results).as_posix()}
                here = {"process": this_process(), "slurm_job": slurm_job}
                update_job(results, name, state="running", cause="", **here, **where)
                with logged(job.log) if copy_log else nullcontext():
                    job.work(device, sharers)
        except Exception as error:
            cause = explain(error)
            update_job(results, name, state="failed", cause=cause)
            details = f"{traceback.format_exc()}\nFailed: {cause}"
            if copy_log:
                append_to_log(job.log, details)
            else:
                say(details)
            if no_room(error):
                raise StorageError(cause) from error
        except BaseException:
            update_job(results, name, state="stopped")
            raise
        else:
            remove_job(results, name)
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


def report_failure(job: Job) -> None:
    if (record := read_job(job.results, job.name)) and record.state == "failed":
        say(f"Failed: {job.title}. {record.cause}")
