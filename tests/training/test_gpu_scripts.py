"""The commands that check and benchmark a GPU, run on the CPU."""

import math
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
import torch

from benchmarks import isolated
from benchmarks.models import mean_gains
from cogrel.models.catalogue import cards

BENCHMARKS = Path(isolated.__file__).parent
CPU = torch.device("cpu")

SCRIPT = """
import runpy, sys
sys.modules.update(dict.fromkeys({missing!r}))
sys.path.insert(0, {root!r})
{changes}
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""
# No check reads the figure or the cube, which take longer to write than a tiny model takes to train.
NO_SUMMARIES = """
from cogrel.studies.execution import coordinator
coordinator._summarise = lambda *_: None
"""
FAULTS = """
import torch
from cogrel.models.layers.context_norm import ContextNorm
from cogrel.training import loop, step

# Wrong only in float32, as a device's own kernel would be.
right = ContextNorm.forward
ContextNorm.forward = lambda self, z: right(self, z) + (z.dtype == torch.float32)
loop.set_random_states = lambda *_: None
whole = step.Stepper.in_parts
def last_part_only(self, run, *batch):
    return whole(self, lambda *part: (self.network.zero_grad(), run(*part))[1], *batch)
step.Stepper.in_parts = last_part_only
"""
NO_MEMORY_FOR_A_PLAIN_FORM = """
import torch
from benchmarks.plain_models import PLAIN
PLAIN["resnet-small"] = lambda *_: torch.empty(2**50)
"""


def run(script, arguments, folder, changes, missing=("cairocffi", "open_clip")):
    code = SCRIPT.format(missing=missing, root=str(BENCHMARKS.parent), changes=changes)
    command = [
        sys.executable,
        "-c",
        code,
        BENCHMARKS / script,
        "--device",
        "cpu",
        "--tiny",
        *arguments.split(),
    ]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=offline)
    print(result.stdout, result.stderr)
    return result


def verdicts(result):
    return {
        (name, check): word
        for word, name, check in re.findall(r"(?m)^(ok|FAILED) +(\S+) +(\S+)", result.stdout)
    }


@pytest.mark.slow
def test_the_check_passes_on_the_cpu_with_no_cairo_or_open_clip(tmp_path):
    result = run("gpu_check.py", "--batch 2", tmp_path, NO_SUMMARIES)
    assert result.returncode == 0 and " 0 unclear" in result.stdout
    assert "clip-vit is left out" in result.stdout
    trainable = cards().keys() - {"clip-vit", "hf", "open-clip", "pixels", "vlm"}
    expected = {(name, check) for name in trainable for check in ("trains", "probabilities", "gradients")}
    expected |= {("slot-autoencoder", "trains"), ("kill", "same"), ("memory", "same"), ("workers", "same")}
    assert expected <= verdicts(result).keys()


@pytest.mark.slow
def test_each_planted_fault_fails_its_own_check_and_hides_no_other(tmp_path):
    arguments = "--model slot-rn --model small-cnn --check models --check kill --check memory"
    result = run("gpu_check.py", arguments, tmp_path, NO_SUMMARIES + FAULTS)
    found = verdicts(result)
    assert result.returncode == 1 and len(found) == 13
    assert {key for key, word in found.items() if word == "FAILED"} == {
        ("kill", "same"),
        ("memory", "same"),
        ("slot-rn", "probabilities"),
        ("slot-rn", "gradients"),
    }
    assert "Error" not in result.stdout


@pytest.mark.slow
def test_the_benchmark_needs_only_torch_and_loses_only_the_cell_that_fails(tmp_path):
    missing = "open_clip", "shapely", "cairocffi", "xarray", "pydantic", "ruamel", "click", "pandas"
    arguments = (
        "--model resnet-small --model resnet50 --model small-cnn --repeats 1 --compile --backend eager"
    )
    result = run("models.py", f"{arguments} --batch 2", tmp_path, NO_MEMORY_FOR_A_PLAIN_FORM, missing)
    rows = {line[2:].split(" | ")[0]: line[:-2].split(" | ")[2:] for line in result.stdout.splitlines()}
    assert result.returncode == 1
    for title in ("resnet-small", "resnet-small, compiled"):
        assert rows[title][0] == "failed" and float(rows[title][1]) > 0
    assert rows["small-cnn"][0] == "-" and float(rows["small-cnn"][1]) > 0
    assert all(float(cell.removesuffix("x")) > 0 for cell in rows["resnet50"])
    assert result.stdout.count("over 1 model(s)") == 4


def test_gains_are_averaged_over_the_models_that_have_both_rates():
    rates = {"gamr": (1.0, 2.0), "ocra": (3.0, 24.0), "esbn": ("out of memory", 5.0)}
    table = {
        (name, False, form, "train"): rate
        for name, pair in rates.items()
        for form, rate in zip(("plain", "cogrel"), pair, strict=True)
    }
    assert list(mean_gains(table)) == ["Geometric mean of the gains in training: 4.00x, over 2 model(s)."]


def dies():
    yield "begun"
    os.kill(os.getpid(), signal.SIGKILL)


def raises():
    yield 1 / 0


def takes_its_turn(path, name):
    def note(what):
        with path.open("a") as file:
            file.write(f"{what} ")

    note("ready")
    yield isolated.ALONE
    note(name)
    yield name
    note(name)


@pytest.mark.skipif(sys.platform != "linux", reason="the tasks reach their processes by a fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_tasks_fail_alone_take_turns_and_are_named_if_time_runs_out(tmp_path):
    tasks = {"dies": dies, "raises": raises} | {k: partial(takes_its_turn, tmp_path / "log", k) for k in "ab"}
    items = list(isolated.run(tasks, CPU, 4, math.inf))
    assert ("dies", "begun") in items and dict(items) == {
        "dies": isolated.Ended("its process ended with status -9"),
        "raises": isolated.Ended("ZeroDivisionError: division by zero"),
        "a": isolated.Ended(),
        "b": isolated.Ended(),
    }
    assert (tmp_path / "log").read_text() == "ready ready a a b b "
    late = isolated.run({"hangs": signal.pause, "next": raises}, CPU, 1, time.monotonic() + 0.1)
    assert dict(late) == dict.fromkeys(["hangs", "next"], isolated.Ended(out_of_time=True))
