"""Doing jobs on this machine: in this process, or in workers that share its GPUs or cores."""

import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import loky
import psutil
import torch

from cogrel._support.console import say, size
from cogrel._support.errors import CogrelError
from cogrel.studies.execution.job_records import read_job, update_job
from cogrel.studies.execution.jobs import Job, perform, report_failure
from cogrel.studies.execution.packing import Packer
from cogrel.studies.execution.remaining_work import RemainingWork
from cogrel.training.cost import free_memory
from cogrel.training.device import choose_device

_POLL_SECONDS = 0.1
# A worker needs a core to train and one to feed. On the GPU it needs room for CUDA itself, and for what torch
# keeps in reserve beyond its tensors.
_CORES_A_WORKER, _CONTEXT_BYTES, _RESERVED_OVER_PEAK = 2, 2**30, 2
_MOST_SHARERS = 8
# A run that takes more of a GPU's memory probably keeps it busy by itself.
_SMALL_SHARE = 1 / 4
# A shorter run would not repay the start of its process.
_SECONDS_WORTH_A_WORKER = 20


def worker_devices(device: str, workers: int | None) -> list[str]:
    """Return each worker's device. By default there is one for each GPU, unless one GPU was named."""
    chosen = choose_device(device)
    if chosen.type != "cuda" or ":" in device:
        return [str(chosen)] * (workers or 1)
    n_gpus = torch.cuda.device_count()
    return [f"cuda:{k % n_gpus}" for k in range(workers or n_gpus)]


def share_gpus(devices: list[str], work: RemainingWork) -> list[str]:
    """Given one worker for each device, return several for each GPU if every run was measured to be small."""
    forecasts = list(work.forecasts.values())
    peaks = [each.gpu_bytes for each in (*forecasts, *(each for _, each in work.pretrainings.values()))]
    if len(forecasts) <= len(devices) or not all(peaks):
        return devices
    peak = max(filter(None, peaks))
    # Asking the other GPUs would leave a CUDA context on each.
    free = torch.cuda.mem_get_info(devices[0])[0]
    needed = _RESERVED_OVER_PEAK * peak + _CONTEXT_BYTES
    # A worker loads what this process has, and then its trials.
    host_room = free_memory() // (2 * psutil.Process().memory_info().rss)
    on_host = min(loky.cpu_count() // _CORES_A_WORKER, host_room)
    sharers = min(free // needed, on_host // len(devices), -(-len(forecasts) // len(devices)), _MOST_SHARERS)
    brief = statistics.mean(each.seconds for each in forecasts) < _SECONDS_WORTH_A_WORKER
    if sharers < 2 or peak > _SMALL_SHARE * free or brief or not _same_in_a_worker(work):
        return devices
    say(
        f"A run takes up to {size(peak)} of the GPU's free {size(free)}, so {sharers} will share "
        f"{'each' if len(devices) > 1 else 'it'}. --workers {len(devices)} turns this off."
    )
    return devices * sharers


def _same_in_a_worker(work: RemainingWork) -> bool:
    """A worker starts with torch's default arithmetic, and cannot be sent every model."""
    backends: Any = torch.backends
    tf32 = [kind.fp32_precision == "tf32" for kind in (backends.cudnn.conv, backends.cuda.matmul)]
    chosen = (
        backends.cudnn.deterministic,
        backends.cudnn.benchmark,
        torch.are_deterministic_algorithms_enabled(),
    )
    if tf32 != [True, False] or any(chosen):
        return False
    packer = Packer()
    try:
        for job in {job.label.model: job for job in work.jobs(elsewhere=False)}.values():
            packer.pack(job)
    except CogrelError:
        return False
    return True


def run_here(jobs: Sequence[Job], device: str) -> None:
    """A job that another process is doing is left until last, so that two commands share a study's work."""
    later: dict[str, Job] = {}
    for job in jobs:
        if later.keys() & job.needs or not perform(job, device, wait=False, copy_log=True):
            later[job.name] = job
        else:
            report_failure(job)
    for job in later.values():
        perform(job, device, copy_log=True)
        report_failure(job)


def run_in_processes(jobs: Sequence[Job], devices: Sequence[str]) -> None:
    """Each job gets a fresh process, so that a crash or the system's killer ends that job alone.

    A job that fails on a shared GPU may only have lacked room, so it gets a second try with a GPU to itself.
    """
    packer = Packer()
    # Drawing uses every core by itself.
    run_here([job for job in jobs if job.label.step == "stimuli"], "cpu")
    jobs = [job for job in jobs if job.label.step != "stimuli"]
    _in_workers(jobs, devices, packer)
    distinct = list(dict.fromkeys(devices))
    shared = len(distinct) < len(devices) and devices[0].startswith("cuda")
    if shared and (failed := [job for job in jobs if not job.done()]):
        say(f"{len(failed)} failed while sharing a GPU, and will be tried again with a GPU each.")
        if len(distinct) > 1:
            _in_workers(failed, distinct, packer)
        else:
            # This also serves a GPU that is set to take only one process.
            run_here(failed, distinct[0])


def _in_workers(jobs: Sequence[Job], devices: Sequence[str], packer: Packer) -> None:
    waiting = {job.name: job for job in jobs}
    running: dict[int, tuple[Job, subprocess.Popen[bytes]]] = {}
    total = len(waiting)
    try:
        while waiting or running:
            unfinished = waiting.keys() | {job.name for job, _ in running.values()}
            ready = (job for job in list(waiting.values()) if unfinished.isdisjoint(job.needs))
            for slot, job in zip([k for k in range(len(devices)) if k not in running], ready, strict=False):
                packed = packer.pack(waiting.pop(job.name))
                running[slot] = job, _start(job, devices, slot, len(packed))
                say(f"[{total - len(waiting)}/{total}] {job.title}, on {devices[slot]}. Log: {job.log}")
                _send(running[slot][1], packed)
            time.sleep(_POLL_SECONDS)
            for slot in [slot for slot, (_, process) in running.items() if process.poll() is not None]:
                _ended(*running.pop(slot))
    finally:
        for _, process in running.values():
            _close(process)
        for _, process in running.values():
            process.wait()


def _start(job: Job, devices: Sequence[str], slot: int, length: int) -> "subprocess.Popen[bytes]":
    cores = str(max(1, loky.cpu_count() // len(devices)))
    command = [sys.executable, "-P", "-m", "cogrel.studies.execution.packing", devices[slot]]
    job.log.parent.mkdir(exist_ok=True)
    with job.log.open("ab") as log:
        return subprocess.Popen(
            [*command, str(devices.count(devices[slot])), str(length)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env={"OMP_NUM_THREADS": cores, "LOKY_MAX_CPU_COUNT": cores, **os.environ},
            # Ctrl-C reaches this process alone, which passes it on once.
            start_new_session=True,
        )


def _send(process: "subprocess.Popen[bytes]", packed: bytes) -> None:
    with suppress(BrokenPipeError):
        assert process.stdin
        process.stdin.write(packed)
        process.stdin.flush()


def _close(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError):
        assert process.stdin
        process.stdin.close()


def _ended(job: Job, process: "subprocess.Popen[bytes]") -> None:
    _close(process)
    record, code = read_job(job.results, job.name), process.returncode
    if record and record.state != "failed" and not job.done():
        cause = f"Its process ended with status {code} before it was done."
        if code < 0:
            cause = f"Its process was ended by signal {-code} ({signal.strsignal(-code)})."
        if code == -9:
            cause += " If memory ran out, use fewer workers or --set micro_batch."
        log = job.log.relative_to(job.results).as_posix()
        update_job(job.results, job.name, state="failed", cause=cause, log=log)
    report_failure(job)
