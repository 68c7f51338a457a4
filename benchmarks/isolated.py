"""Doing tasks in processes of their own, within a time limit. An error on a GPU can spoil a whole process."""

import importlib
import multiprocessing
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any, NamedTuple

import torch

Task = Callable[[], Iterator[Any]]

ALONE = "alone"
"""A task yields this to wait until no other task is working, as it must before it times anything."""
_SECONDS_A_TURN = 6


class Ended(NamedTuple):
    """The last word on a task."""

    problem: str = ""
    out_of_time: bool = False


@dataclass
class _Started:
    process: Any
    pipe: Any
    waiting: bool = False
    has_turn: bool = False


def processes(device: torch.device) -> Any:
    """Return a context of `multiprocessing`. A fork saves importing torch again, but cannot use a GPU."""
    return multiprocessing.get_context("fork" if (device.type, sys.platform) == ("cpu", "linux") else "spawn")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def run(
    tasks: Mapping[Any, Task], device: torch.device, at_once: int, deadline: float
) -> Iterator[tuple[Any, Any]]:
    """Yield (name, item) for each item that a task yields, and at last (name, `Ended`) for every task."""
    left, live = deque(tasks), dict[Any, _Started]()
    threads = 1 if device.type == "cpu" else max(1, cores() // at_once)
    if processes(device).get_start_method() == "fork":
        # Otherwise each task would load these again.
        for module in ("torch._dynamo", "timm"):
            importlib.import_module(module)

    def end(name: Any) -> int:
        started = live.pop(name)
        started.process.kill()
        started.process.join()
        started.pipe.close()
        return started.process.exitcode

    try:
        while (left or live) and (remaining := deadline - time.monotonic()) > 0:
            waiting = [each for each in live.values() if each.waiting]
            while left and len(live) < at_once and not waiting and not any(e.has_turn for e in live.values()):
                name, (ours, theirs) = left.popleft(), multiprocessing.Pipe()
                process = processes(device).Process(target=_work, args=(tasks[name], theirs, device, threads))
                process.start()
                theirs.close()
                live[name] = _Started(process, ours)
            if remaining < _SECONDS_A_TURN * len(waiting):
                # One that is slow to get ready must not cost the others their turns.
                for name in [name for name, each in live.items() if not (each.waiting or each.has_turn)]:
                    end(name)
                    yield name, Ended(out_of_time=True)
            if waiting and len(waiting) == len(live):
                waiting[0].waiting, waiting[0].has_turn = False, True
                waiting[0].pipe.send(None)
            wait([each.pipe for each in live.values()], min(1, remaining))
            for name, each in list(live.items()):
                # A dead task's own children may still hold its pipe open.
                dead = not each.process.is_alive()
                if not (dead or each.pipe.poll()):
                    continue
                try:
                    item = each.pipe.recv() if each.pipe.poll() else None
                except (EOFError, OSError):
                    item = None
                if item is None:
                    yield name, Ended(f"its process ended with status {end(name)}")
                elif item == ALONE:
                    each.waiting = True
                else:
                    if isinstance(item, Ended):
                        end(name)
                    yield name, item
        for name in [*live, *left]:
            yield name, Ended(out_of_time=True)
    finally:
        for name in list(live):
            end(name)


def _work(task: Task, pipe: Any, device: torch.device, threads: int) -> None:
    try:
        torch.set_num_threads(threads)
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", str(threads))
        if device.type == "cuda":
            torch.cuda.set_device(device)
        for item in task():
            pipe.send(item)
            if item == ALONE:
                pipe.recv()
    except Exception as error:
        pipe.send(Ended(first_line(error)))
    else:
        pipe.send(Ended())
