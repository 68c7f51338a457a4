"""The speed and memory of stimulus generation. Run it on a quiet machine.

The manual gives the speed of the Premack tasks. The other parts measured:

  workers    two workers 1.7 to 1.8 times as fast as one, their start included (shared AMD EPYC)
  memory     237 MB over all processes, and 184 MB of disk, to cache 196,000 RMTS trials (the same)
  svrt       58 to 320 images a second; 2, 3 and 13 are the slowest (2 GHz Xeon, about a third as fast)
  paradigms  trials a second, on that Xeon: 1,000 to 1,200 for the PSVRT; 160 to 510 for the intruder, the
             crows, the rows and the examples; 120 to 320 for the eight CVR rules with no containment,
             contact or side, and 37 to 83 for the other seven

With both run on one machine, cogrel was 1.3 to 1.7 times as fast as the published generator of MTS, and 2.0
to 2.5 times as fast as those of SD, SOSD and RMTS. The controlled families are drawn at 20 to 700 trials a
second. On the EPYC, `cogrel --help` answers in 0.18 s (see startup.py).
"""

import argparse
import os
import tempfile
import threading
import time
from pathlib import Path

import psutil

import cogrel
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.parallel import map_trials
from cogrel.stimuli.stream import open_stream

# Images a second from the generators of Puebla & Bowers (2024), on one core of a 2.6 GHz Xeon.
PUBLISHED = {"mts": 1800, "sd": 1170, "sosd": 490, "rmts": 300}
# And from Fleuret's C++ generator, on its slowest problem.
SLOWEST_SVRT = 41
EXAMPLES = Path(__file__).parents[1] / "examples"


def seconds(task: str | Path, family: str | None, n: int) -> float:
    start = time.process_time()
    for trial in cogrel.trials(task, family, n=n):
        trial.images()
    return time.process_time() - start


def one_core(n: int) -> None:
    families = [name for name in cogrel.describe("families") if "/" not in name]
    families = [name for name in families if name not in ("original", "svrt")]
    seconds("sd", "wider", 1)
    print(f"One core, in memory, {n:,} trials from each of {len(families)} families, spec loading included")
    for task, published in PUBLISHED.items():
        rate = n * len(families) / sum(seconds(task, family, n) for family in families)
        print(f"  {task:5}{rate:7,.0f} images/s, {rate / published:.1f} x the published {published:,}")
    # An MTS trial has three objects, two of them distinct.
    rate = n / seconds("mts", "original", n)
    print(f"  original: {2 * rate:,.0f} distinct objects/s ({rate:,.0f} MTS images/s)")


def svrt(n: int) -> None:
    seconds("svrt/3", "svrt", 2)
    rates = {problem: n / seconds(f"svrt/{problem}", "svrt", n) for problem in range(1, 24)}
    print(f"SVRT on one core, {n} images of each problem, in images/s")
    print("  " + ", ".join(f"{problem}: {rate:,.0f}" for problem, rate in rates.items()))
    slowest = min(rates.values())
    print(f"  slowest {slowest:.0f}, {slowest / SLOWEST_SVRT:.1f} x the original's slowest")


def paradigms(n: int) -> None:
    groups = ("intruder", "psvrt", "cvr", "crows", "kotovsky-gentner")
    tasks = [task for task in cogrel.describe("tasks") if task.split("/")[0] in groups]
    examples = [EXAMPLES / f"{name}.yaml" for name in ("transposition", "more-dots", "mts-by-colour")]
    seconds("cvr/inside", None, 2)
    print(f"One core, {n} trials of each task with all their images, spec loading included")
    for task in [*tasks, *examples]:
        print(f"  {getattr(task, 'name', task):26}{n / seconds(task, None, n):7,.0f} trials/s")


def ink(trial: cogrel.Trial) -> int:
    return int(trial.images()[0, 64].sum())


def workers(n: int) -> None:
    rates = []
    for count in (1, 2):
        start = time.perf_counter()
        sum(map_trials(ink, open_stream("rmts", "original"), range(n), count))
        rates.append(n / (time.perf_counter() - start))
    print(f"RMTS original, start-up included: {rates[0]:,.0f} images/s with 1 worker, {rates[1]:,.0f} with 2")
    print(f"  {rates[1] / rates[0]:.2f} x")


def memory(n: int) -> None:
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.2):
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family if process.is_running()))

    with tempfile.TemporaryDirectory() as folder:
        os.environ["COGREL_CACHE"] = folder
        threading.Thread(target=watch, daemon=True).start()
        start = time.perf_counter()
        trials = cached_trials(open_stream("rmts", "original", split="train"), n, "scene")
        done.set()
        print(f"{len(trials):,} RMTS trials cached in {time.perf_counter() - start:.0f} s")
        print(f"  {peak / 1e6:.0f} MB resident at most, over all processes")
        print(f"  {trials.path.stat().st_size / 1e6:.0f} MB on disk")


if __name__ == "__main__":
    parts = {"one-core": (one_core, 3000), "svrt": (svrt, 200), "paradigms": (paradigms, 500)}
    parts |= {"workers": (workers, 20_000), "memory": (memory, 196_000)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("-n", type=int, help="trials, in place of each part's own number")
    arguments = parser.parse_args()
    for name, (part, n) in parts.items():
        if arguments.only in (None, name):
            part(arguments.n or n)
