"""Runs a minute through `evaluate`, with one worker and with several. `models.py --workers N` prints it."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

from benchmarks import isolated, model_setup
from benchmarks.checks.bench import Bench

_SET_SIZE = 2000


def runs_a_minute(bench: Bench, name: str, workers: int, n_runs: int, trials: int) -> Iterator[float]:
    """Time a whole study, the start of its workers included, once its stimuli have been drawn."""
    own = model_setup.settings(name, bench.task, tiny=bench.tiny)
    sizes = {"train_size": min(trials, _SET_SIZE), "batch_size": bench.batch or own.get("batch_size", 64)}
    with bench.logged(f"{name}-{workers}") as folder:
        bench.evaluate(name, folder / "first", sizes)
        start = time.perf_counter()
        bench.evaluate(name, folder / "timed", sizes | {"epoch_size": trials}, seeds=n_runs, workers=workers)
        yield 60 * n_runs / (time.perf_counter() - start)


def report(names: list[str], arguments: argparse.Namespace, device: torch.device, deadline: float) -> int:
    """Print the table, and return the exit status."""
    n, status = arguments.workers, 0
    print(f"| model | runs of {arguments.trials:,} trials | a minute: 1 worker | {n} workers | gain |")
    print("|---|" + "--:|" * 4, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench.of(arguments, device, Path(folder))
        for name in names:
            tasks = {k: partial(runs_a_minute, bench, name, k, n, arguments.trials) for k in (n, 1)}
            rates = {}
            for workers, item in isolated.run(tasks, device, 1, deadline):
                if not isinstance(item, isolated.Ended):
                    rates[workers] = item
                elif item != isolated.Ended():
                    print(
                        f"{name}, {workers} worker(s): {item.problem or 'not finished in the time allowed'}"
                    )
                    status |= bool(item.problem)
            one, several = (f"{rates[k]:.1f}" if k in rates else "-" for k in (1, n))
            gain = f"{rates[n] / rates[1]:.1f}x" if rates.keys() == tasks.keys() else "-"
            print(f"| {name} | {n} | {one} | {several} | {gain} |", flush=True)
    return status
