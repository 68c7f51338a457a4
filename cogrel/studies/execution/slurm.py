"""Doing jobs as Slurm job arrays, through submitit. A job's state is read from its own files."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel.results.store import write_summaries
from cogrel.specs.study import SlurmSpec
from cogrel.studies.execution.job_records import (
    ALIVE,
    SLURM_NAME,
    STATES,
    read_jobs,
    slurm_queue,
    state_of,
    update_job,
)
from cogrel.studies.execution.jobs import Job, perform
from cogrel.studies.execution.packing import Packer

FOLDER = "slurm"
# Slurm's default limit is 1,001.
_ARRAY_SIZE = 1000
_WARNING_SECONDS = 120
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 2.0, 60.0
# Besides those with "gpu" in their names, these options of sbatch ask for a GPU or choose its node.
_FOR_GPU_NODES = ("gres", "gres_flags", "tres_per_task", "constraint", "prefer", "nodelist", "partition")
# These say which cluster to talk to, or are the user's own defaults for sbatch.
_NOT_OF_THE_JOB = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SBATCH_")


class _Interrupted(BaseException):
    """Slurm's signal, with its number. It is no failure of the job."""


def require_slurm(spec: SlurmSpec, results: Path) -> None:
    if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
        raise CogrelError(
            "There is no Slurm here. Run this on a cluster's login node, or leave out --executor."
        )
    try:
        import submitit  # noqa: F401
    except ImportError:
        raise CogrelError("Slurm needs submitit. Run pip install '.[slurm]' in cogrel's folder.") from None
    if found := re.search(r"[%\\'\x00-\x1f]", str(results.resolve())):
        raise CogrelError(f"{results.resolve()}: Slurm misreads a path with {found[0]!r}. Choose another.")
    for key in ("mem_per_cpu", "mem_per_gpu"):
        if spec.memory and spec.options.get(key):
            raise CogrelError(f"Slurm takes only one of `memory` and the option `{key}`. Remove one of them.")


def run_on_slurm(jobs: Sequence[Job], already_queued: set[str], spec: SlurmSpec, device: str) -> None:
    """Submit the jobs that are not already queued or running, and wait for all of them."""
    results = jobs[0].results
    groups: dict[tuple[str, frozenset[str]], list[Job]] = {}
    # Runs wait for all stimuli and for their own pretraining, so that there are only a few arrays.
    stimuli = {job.name for job in jobs if job.label.step == "stimuli"}
    for job in jobs:
        if job.name not in already_queued:
            groups.setdefault((job.label.step, frozenset(job.needs) - stimuli), []).append(job)
    if groups and spec.setup:
        say("\n  ".join(["Each job starts with these set-up lines:", *spec.setup]))
    # A job that was given a GPU must not fall back to the CPU unnoticed.
    device = "cuda" if spec.gpus and device == "auto" else device
    for (kind, _), members in groups.items():
        needs = sorted({name for job in members for name in job.needs})
        for start in range(0, len(members), _ARRAY_SIZE):
            _submit(
                members[start : start + _ARRAY_SIZE], _parameters(spec, kind, needs, results), spec, device
            )
    say(f"Ctrl-C stops only this watching. `cogrel status` or the same command shows how {results} is doing.")
    _watch({job.name for job in jobs}, results)


def _parameters(spec: SlurmSpec, kind: str, needs: Sequence[str], results: Path) -> dict[str, Any]:
    on_cpu = kind == "stimuli" and spec.cpu_partition
    known, queue = read_jobs(results), slurm_queue() or {}
    before = [known[name].slurm_job for name in needs if name in known and known[name].slurm_job in queue]
    options = {key: value for key, value in spec.options.items() if value is not False}
    if on_cpu:
        options = {key: value for key, value in options.items() if not _is_for_gpus(key)}
    return {
        "job_name": SLURM_NAME,
        "partition": spec.cpu_partition if on_cpu else spec.partition,
        "account": spec.account,
        "time": spec.time,
        "mem": spec.memory,
        "cpus_per_task": spec.cpus,
        "gres": f"gpu:{spec.gpus}" if spec.gpus and not on_cpu else None,
        "setup": list(spec.setup),
        "array_parallelism": spec.max_parallel,
        # If a shared job fails, the runs that need it start and say so, rather than wait for ever.
        "dependency": f"afterany:{':'.join(before)}" if before else None,
        "signal_delay_s": min(_WARNING_SECONDS, 10 * spec.time),
        "stderr_to_stdout": True,
        "wckey": None,
        # Since Slurm 22.05, srun does not always inherit this.
        "srun_args": [f"--cpus-per-task={spec.cpus}"],
        "additional_parameters": {"requeue": True} | options,
    }


def _is_for_gpus(option: str) -> bool:
    return "gpu" in option or option in _FOR_GPU_NODES


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """Hide the variables of any job that this command runs in. New jobs would inherit them, and die."""
    import submitit

    if "SLURM_JOB_ID" not in os.environ:
        yield
        return
    kept = {name: value for name, value in os.environ.items() if name.startswith(_NOT_OF_THE_JOB)}
    with submitit.helpers.clean_env():
        os.environ.update(kept)
        yield


def _submit(jobs: Sequence[Job], parameters: dict[str, Any], spec: SlurmSpec, device: str) -> None:
    import submitit

    results = jobs[0].results
    executor = submitit.SlurmExecutor(results / FOLDER)
    executor.update_parameters(**parameters)
    packer = Packer()
    calls = [(packer.pack(job), device, spec.max_requeues) for job in jobs]
    try:
        with _outside_any_job():
            submitted = executor.map_array(_on_node, *zip(*calls, strict=True))
    except submitit.core.utils.FailedJobError as error:
        raise CogrelError(
            f"Slurm refused the jobs ({' '.join(str(error).split())}). Check the study's `slurm` section."
        ) from None
    for job, queued in zip(jobs, submitted, strict=True):
        update_job(results, job.name, slurm_job=queued.job_id, log=f"{FOLDER}/{queued.paths.stdout.name}")
    what = f"{len(jobs)} runs" if len(jobs) > 1 else jobs[0].title
    say(f"Submitted {what} as job {submitted[0].job_id.partition('_')[0]}.")


def _watch(names: set[str], results: Path) -> None:
    pause, shown, ended_before = _FIRST_POLL_SECONDS, "", False
    while True:
        queue = slurm_queue()
        left = {name: job for name, job in read_jobs(results).items() if name in names}
        counts = Counter(state_of(job, queue)[0] for job in left.values())
        counts["done"] = len(names) - len(left)
        # A shared disk may show a job's last files a little after the job has gone, so look twice.
        ended = not any(counts[state] for state in ALIVE)
        if (line := ", ".join(f"{counts[s]} {s}" for s in STATES if counts[s])) != shown:
            say(f"{time.strftime('%a %H:%M')}  {(shown := line)}")
        if not left or (ended and ended_before):
            return
        time.sleep(pause)
        pause, ended_before = min(_LONGEST_POLL_SECONDS, 1.05 * pause), ended


def _on_node(packed: bytes, device: str, max_requeues: int) -> None:
    """What a node runs. Training holds Slurm's signals back until it has saved; all else may stop at once."""
    import submitit

    job_id, signals = submitit.JobEnvironment().job_id, (signal.SIGUSR2, signal.SIGTERM)

    def interrupt(number: int, frame: object) -> None:
        for each in signals:
            signal.signal(each, signal.SIG_IGN)
        raise _Interrupted(number)

    job = None
    try:
        for number in signals:
            signal.signal(number, interrupt)
        perform(job := Packer.unpack(packed), device, slurm_job=job_id)
        if job.label.step == "run":
            write_summaries(job.results)
    except _Interrupted as stop:
        # SIGTERM is also what `scancel` sends, and a cancelled job must stay so.
        if stop.args[0] == signal.SIGTERM and not _preempted(job_id):
            say("Saved, and stopped by Slurm.")
        elif int(os.environ.get("SLURM_RESTART_COUNT", 0)) >= max_requeues:
            cause = f"It was requeued {max_requeues} times. Give it more `time`, or raise `max_requeues`."
            say(cause)
            if job:
                update_job(job.results, job.name, state="failed", cause=cause)
        else:
            say("Saved. The job goes back to the queue.")
            subprocess.run(["scontrol", "requeue", job_id], timeout=60)


def _preempted(job_id: str) -> bool:
    shown = subprocess.run(["scontrol", "show", "job", job_id], capture_output=True, text=True, timeout=20)
    return bool(re.search(r"\bPreemptTime=\d", shown.stdout))
