"""Time reading a results folder of the published size, and of ten times that: python benchmarks/results.py.

Records are whole and distinct. Each task's responses are one random file of full size, hard-linked into every
test, and there are no weights. Each figure is from a fresh process, and the imports are timed apart.

A run has 14 conditions of up to 56,000 trials. These are CPU seconds and peak memory on a 2 GHz Xeon, where
the imports add 1.3 s:

                                                 280 runs         2,800 runs
    load_results                                 1.3 s, 124 MB    15 s, 267 MB
    status                                       1.1 s, 124 MB    13 s, 243 MB
    load_responses, one test of 56,000 trials    0.5 s, 124 MB    4.8 s, 158 MB
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from cogrel.results import runs
from cogrel.results.provenance import library_versions
from cogrel.results.records import stamp
from cogrel.results.responses import write_responses
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import load
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec

SUITE = load(SuiteSpec, "premack")
CALLS = {
    "load_results": "load_results(out)",
    "status": "status(out)",
    "load_responses": "load_responses(out, model='model-3', task='rmts', condition='lines', seed=4)",
}
MEASURE = """
import resource, sys, time, cogrel
function, out, opened = cogrel.{name}, sys.argv[1], set()
from cogrel.results import store
read = store.read_responses
store.read_responses = lambda path: opened.add(path) or read(path)
imports, wall = time.process_time(), time.perf_counter()
cogrel.{call}
spent, wall = time.process_time() - imports, time.perf_counter() - wall
megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(f"{{imports:9.2f}} {{spent:8.2f}} {{wall:8.2f}} {{megabytes:8.0f}} {{len(opened):15}}")
"""


def make_responses(path: Path, n: int) -> None:
    rng = np.random.default_rng(0)
    first = rng.random(n, np.float32)
    write_responses(
        path,
        ids=[f"test-0123456789-{index}" for index in range(n)],
        answers=["same", "different"],
        labels=rng.integers(2, size=n),
        responses=(first < 0.5).astype(np.int64),
        probabilities=np.stack([first, 1 - first], 1),
    )


def add_runs(out: Path, seeds: range) -> None:
    families = {test.family: load(FamilySpec, test.family).resolved() for test in SUITE.spec.test}
    for task in SUITE.spec.tasks:
        n, spec, source = SUITE.spec.sizes(task).test, load(TaskSpec, task).resolved(), out / f".{task}.nc"
        source.unlink(missing_ok=True)
        make_responses(source, n)
        shared = {"changed": {}, "versions": library_versions()}
        tests = {}
        for name, family in families.items():
            record = stamp("test") | shared | {"source": {"task": spec, "family": family}}
            record |= dict.fromkeys(["condition", "family", "test_key", "test_stimuli_key"], name)
            record |= {"condition_task": task, "trained": name == "original", "stage": "", "chance": 0.5}
            record |= {"training_items": None, "preference": None, "n_nonresponses": 0}
            tests[name] = json.dumps(record | {"n_trials": n, "n_as_labelled": n // 2}, indent=2)
        for model, seed in product(range(7), seeds):
            folder = out / "runs" / f"model-{model}_premack_{task}_seed{seed}"
            record = stamp("run") | shared | {"specs": {"suite": SUITE.resolved(), "task": spec}}
            record |= {"subject": f"model-{model}", "kind": "network", "suite": "premack", "task": task}
            record |= {"seed": seed, "scale": "paper", "design_key": "", "training_stimuli_key": ""}
            for name, text in tests.items():
                (test := folder / "tests" / name).mkdir(parents=True)
                (test / runs.TEST).write_text(text)
                os.link(source, test / runs.RESPONSES)
            (folder / runs.RUN).write_text(json.dumps(record, indent=2))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        runs.create_results(out := Path(folder))
        print(" runs                 imports s    CPU s   wall s  peak MB  response files")
        for seeds in (range(10), range(10, 100)):
            add_runs(out, seeds)
            for name, call in CALLS.items():
                print(f"{28 * seeds.stop:5} {name:<15} ", end="", flush=True)
                subprocess.run([sys.executable, "-c", MEASURE.format(name=name, call=call), out], check=True)
        print(f"One test of 56,000 trials takes {(out / '.rmts.nc').stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
