"""The state of each unfinished job, as one JSON file that is removed when it is done. Loads no torch."""

import os
import shutil
import socket
import subprocess
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Literal

import psutil
from pydantic import BaseModel, ValidationError

from cogrel._support.errors import CogrelError
from cogrel._support.files import read_record, write_json
from cogrel._support.locks import locked
from cogrel.results.records import FORMAT_VERSION, stamp, task_title
from cogrel.results.runs import lock_file

FOLDER, SLURM_NAME = "jobs", "cogrel"
STATES = ("done", "running", "waiting", "stopped", "failed")
ALIVE = ("waiting", "running")
Queue = Mapping[str, str] | None
"""The state of each of Slurm's jobs, by id. None where Slurm cannot be asked."""

_VANISHED = (
    "Its Slurm job ended before it was done. It may have been cancelled, have run out of memory, "
    "or have failed in its set-up lines."
)


class JobLabel(BaseModel, frozen=True):
    """What a job is for."""

    step: Literal["stimuli", "pretraining", "run"]
    subject: str
    suite: str
    task: str
    seed: int | None
    model: str | None = None
    key: str | None = None
    """Of a run's settings. A study that gives its `model` other settings outdates the job."""

    @property
    def title(self) -> str:
        return job_title(self)


def job_title(job: Any) -> str:
    """Name a job, given its label or its row of `status`."""
    if job.step == "run":
        return f"{job.subject} on {task_title(job.task, job.suite)}, seed {job.seed}"
    if job.step == "stimuli":
        return f"the stimuli of {task_title(job.task, job.suite)}"
    return f"the pretraining on {job.suite}"


class JobRecord(JobLabel, frozen=True):
    created_ns: int
    state: str
    """As last written. `state_of` also checks whether the job is still alive."""
    cause: str
    log: str
    slurm_job: str
    process: dict[str, Any]


def this_process() -> dict[str, Any]:
    return {"host": socket.gethostname(), "pid": os.getpid(), "started": psutil.Process().create_time()}


def log_file(results: Path, name: str) -> Path:
    return results / "logs" / f"{name}.log"


def _file(results: Path, name: str) -> Path:
    return results / FOLDER / f"{name}.json"


def read_job(results: Path, name: str) -> JobRecord | None:
    # These say nothing of results, so one that is damaged is just forgotten.
    with suppress(FileNotFoundError, CogrelError, ValidationError):
        return JobRecord(**read_record(_file(results, name), "cogrel-job", FORMAT_VERSION))
    return None


def read_jobs(results: Path) -> dict[str, JobRecord]:
    """Return every job by name, oldest first."""
    names = sorted(path.stem for path in results.glob(f"{FOLDER}/[!.]*.json"))
    found = [(name, job) for name in names if (job := read_job(results, name))]
    return dict(sorted(found, key=lambda item: item[1].created_ns))


def editing(results: Path) -> AbstractContextManager[bool]:
    return locked(lock_file(results, FOLDER))


def create_job(results: Path, name: str, label: JobLabel) -> None:
    blank = {"state": "waiting", "cause": "", "log": "", "slurm_job": "", "process": this_process()}
    write_json(_file(results, name), stamp("job") | label.model_dump(exclude_unset=True) | blank)


def update_job(results: Path, name: str, **changes: Any) -> None:
    """On a full disk the old record stays, and reads as stopped once its process has ended."""
    with suppress(OSError), editing(results):
        if job := read_job(results, name):
            write_json(_file(results, name), stamp("job") | job.model_dump(exclude_unset=True) | changes)


def remove_job(results: Path, name: str) -> None:
    _file(results, name).unlink(missing_ok=True)


def slurm_queue() -> Queue:
    """Ask only which jobs are alive, since many clusters keep no accounts of those that have ended."""
    if not shutil.which("squeue"):
        return None
    command = ["squeue", "--noheader", "--array", "--all", f"--name={SLURM_NAME}", "--format=%i %T"]
    try:
        printed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    return {line.split()[0]: line.split()[-1] for line in printed.splitlines() if line.strip()}


def jobs_and_queue(results: Path) -> tuple[dict[str, JobRecord], Queue]:
    """Return the jobs, and Slurm's queue if any of them is Slurm's."""
    queue = slurm_queue() if any(job.slurm_job for job in read_jobs(results).values()) else None
    # Read again after Slurm has answered, or a job that ended in between would seem to have vanished.
    return read_jobs(results), queue


def state_of(job: JobRecord, queue: Queue) -> tuple[str, str]:
    """Return a job's true state and its cause. A killed job cannot update its own record."""
    if job.state == "failed":
        return "failed", job.cause
    if not job.slurm_job:
        return (job.state if _may_be_alive(job.process) else "stopped"), ""
    if queue is None:
        return job.state, ""
    if job.slurm_job in queue:
        return ("running" if job.state == "running" and queue[job.slurm_job] == "RUNNING" else "waiting"), ""
    return ("stopped", "") if job.state == "stopped" else ("failed", _VANISHED)


def _may_be_alive(process: Mapping[str, Any]) -> bool:
    if process["host"] != socket.gethostname():
        return True
    try:
        found = psutil.Process(process["pid"])
        return abs(found.create_time() - process["started"]) < 2 and found.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
