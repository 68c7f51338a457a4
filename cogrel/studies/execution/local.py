"""Doing steps on this machine: in this process, or in one process for each GPU or share of the cores."""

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
from cogrel.studies.execution import job_records
from cogrel.studies.execution.jobs import Step, perform, report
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


def run_here(steps: Sequence[Step], device: str) -> None:
    """A step that another process has is left until last, so that two commands share a study's work."""
    later: dict[str, Step] = {}
    for step in steps:
        if later.keys() & step.needs or not perform(step, device, wait=False, copy_log=True):
            later[step.name] = step
        else:
            report(step)
    for step in later.values():
        perform(step, device, copy_log=True)
        report(step)


def run_in_processes(steps: Sequence[Step], devices: Sequence[str]) -> None:
    """Each step gets a fresh process, so that a crash or the system's killer ends that step alone."""
    packer = Packer()
    # Drawing uses every core by itself.
    run_here([step for step in steps if step.labels["step"] == "stimuli"], "cpu")
    waiting = {step.name: step for step in steps if step.labels["step"] != "stimuli"}
    running: dict[int, tuple[Step, subprocess.Popen[bytes]]] = {}
    total = len(waiting)
    try:
        while waiting or running:
            unfinished = waiting.keys() | {step.name for step, _ in running.values()}
            ready = (step for step in list(waiting.values()) if unfinished.isdisjoint(step.needs))
            for slot, step in zip([k for k in range(len(devices)) if k not in running], ready, strict=False):
                packed = packer.pack(waiting.pop(step.name))
                running[slot] = step, _start(step, devices, slot, len(packed))
                say(f"[{total - len(waiting)}/{total}] {step.title}, on {devices[slot]}. Log: {step.log}")
                _send(running[slot][1], packed)
            time.sleep(_POLL_SECONDS)
            for slot in [slot for slot, (_, process) in running.items() if process.poll() is not None]:
                _ended(*running.pop(slot))
    finally:
        for _, process in running.values():
            _close(process)
        for _, process in running.values():
            process.wait()


def _start(step: Step, devices: Sequence[str], slot: int, length: int) -> "subprocess.Popen[bytes]":
    cores = str(max(1, loky.cpu_count() // len(devices)))
    command = [sys.executable, "-P", "-m", "cogrel.studies.execution.packing", devices[slot]]
    step.log.parent.mkdir(exist_ok=True)
    with step.log.open("ab") as log:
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


def _ended(step: Step, process: "subprocess.Popen[bytes]") -> None:
    _close(process)
    job, code = job_records.read_job(step.results, step.name), process.returncode
    if job and job["state"] != "failed" and not step.done():
        cause = f"Its process ended with status {code} before it was done."
        if code < 0:
            cause = f"Its process was ended by signal {-code} ({signal.strsignal(-code)})."
            cause += " If memory ran out, use fewer workers or --set micro_batch." * (code == -9)
        log = step.log.relative_to(step.results).as_posix()
        job_records.update(step.results, step.name, state="failed", cause=cause, log=log)
    report(step)
