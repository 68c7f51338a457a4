"""Doing jobs on this machine: in this process, or in one process for each GPU or share of the cores."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import loky
import torch

from cogrel._support.console import say
from cogrel.studies.execution.job_records import read_job, update_job
from cogrel.studies.execution.jobs import Job, perform, report_failure
from cogrel.studies.execution.packing import Packer
from cogrel.training.device import choose_device

_POLL_SECONDS = 0.1


def worker_devices(device: str, workers: int | None) -> list[str]:
    """Return each worker's device. By default there is one for each GPU, unless one GPU was named."""
    chosen = choose_device(device)
    if chosen.type != "cuda" or ":" in device:
        return [str(chosen)] * (workers or 1)
    n_gpus = torch.cuda.device_count()
    return [f"cuda:{k % n_gpus}" for k in range(workers or n_gpus)]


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
    """Each job gets a fresh process, so that a crash or the system's killer ends that job alone."""
    packer = Packer()
    # Drawing uses every core by itself.
    run_here([job for job in jobs if job.label.step == "stimuli"], "cpu")
    waiting = {job.name: job for job in jobs if job.label.step != "stimuli"}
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
