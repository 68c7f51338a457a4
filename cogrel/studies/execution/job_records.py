"""What is known of each unfinished step: one JSON file, removed when the step is done. Loads no torch."""

import os
import shutil
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from cogrel._support.errors import CogrelError
from cogrel._support.files import read_record, write_json
from cogrel._support.locks import locked
from cogrel.results.runs import FORMAT_VERSION, lock_file, stamp

FOLDER, JOB_NAME = "jobs", "cogrel"
ALIVE = ("waiting", "running")
Job = dict[str, Any]
Queue = Mapping[str, str] | None
"""The state of each of Slurm's jobs, by id. None where Slurm cannot be asked."""

_VANISHED = (
    "Its Slurm job ended before it was done. It may have been cancelled, have run out of memory, "
    "or have failed in its set-up lines."
)


def this_process() -> dict[str, Any]:
    return {"host": socket.gethostname(), "pid": os.getpid(), "started": psutil.Process().create_time()}


def log_file(results: Path, name: str) -> Path:
    return results / "logs" / f"{name}.log"


def read_jobs(results: Path) -> dict[str, Job]:
    found = {path.stem: _read(path) for path in sorted(results.glob(f"{FOLDER}/[!.]*.json"))}
    return dict(sorted(((k, job) for k, job in found.items() if job), key=lambda item: item[1]["created_ns"]))


def read_job(results: Path, name: str) -> Job | None:
    return _read(results / FOLDER / f"{name}.json")


def _read(path: Path) -> Job | None:
    # These say nothing of results, so one that is damaged is just forgotten.
    with suppress(FileNotFoundError, CogrelError):
        return read_record(path, "cogrel-job", FORMAT_VERSION)
    return None


@contextmanager
def editing(results: Path) -> Iterator[None]:
    with locked(lock_file(results, FOLDER)):
        yield


def create(results: Path, name: str, labels: Mapping[str, Any]) -> None:
    blank = {"state": "waiting", "cause": "", "log": "", "slurm_job": "", "process": this_process()}
    write_json(results / FOLDER / f"{name}.json", stamp("job") | dict(labels) | blank)


def update(results: Path, name: str, **changes: Any) -> None:
    """On a full disk the old record stays, and reads as stopped once its process has ended."""
    path = results / FOLDER / f"{name}.json"
    with suppress(OSError), editing(results):
        if job := _read(path):
            write_json(path, job | changes)


def remove(results: Path, name: str) -> None:
    (results / FOLDER / f"{name}.json").unlink(missing_ok=True)


def slurm_queue() -> Queue:
    """Ask only which jobs are alive, since many clusters keep no accounts of those that have ended."""
    if not shutil.which("squeue"):
        return None
    command = ["squeue", "--noheader", "--array", "--all", f"--name={JOB_NAME}", "--format=%i %T"]
    try:
        printed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    return {line.split()[0]: line.split()[-1] for line in printed.splitlines() if line.strip()}


def queue_for(jobs: Mapping[str, Job]) -> Queue:
    return slurm_queue() if any(job["slurm_job"] for job in jobs.values()) else None


def state_of(job: Job, queue: Queue) -> tuple[str, str]:
    """Return a job's state and its cause. A record cannot say that its process was killed, so ask."""
    state = job["state"]
    if state == "failed":
        return state, job["cause"]
    if not job["slurm_job"]:
        return (state if _may_live(job["process"]) else "stopped"), ""
    if queue is None:
        return state, ""
    if job["slurm_job"] in queue:
        return ("running" if state == "running" and queue[job["slurm_job"]] == "RUNNING" else "waiting"), ""
    return ("stopped", "") if state == "stopped" else ("failed", _VANISHED)


def _may_live(process: Mapping[str, Any]) -> bool:
    if process["host"] != socket.gethostname():
        return True
    try:
        found = psutil.Process(process["pid"])
        return abs(found.create_time() - process["started"]) < 2 and found.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
