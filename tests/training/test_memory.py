"""However a device says that its memory is full, the batch is split."""

import copy
import sys

import psutil
import pytest
import torch
from torch import nn

from cogrel import CogrelError, TaskInfo
from cogrel.models.network import Network
from cogrel.models.recipe import Recipe
from cogrel.models.validation import check_behaviour
from cogrel.training import cost
from cogrel.training.step import Stepper

TASK, CPU = TaskInfo(name="", n_answers=2, n_objects=2, height=4, width=4), torch.device("cpu")


def on_cpu():
    torch.empty(2**60, dtype=torch.uint8)


def on_mps():
    raise RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB, max allowed: 9.07 GB).")


def in_python():
    bytearray(2**60)


class Model(nn.Module):
    def __init__(self, fail, room):
        super().__init__()
        self.linear, self.fail, self.room = nn.Linear(48, 2), fail, room

    def encode(self, images):
        if len(images) > self.room:
            self.fail()
        return images.flatten(1)

    def forward(self, images):
        return self.linear(self.encode(images))


def stepper(model):
    return Stepper(Network(model, TASK), Recipe(batch_size=16), CPU)


@pytest.mark.parametrize("fail", [on_cpu, on_mps, in_python])
def test_training_testing_and_timing_split_the_batch_and_get_the_same_numbers(fail):
    whole, pixels, labels = Model(fail, 16), torch.rand(16, 3, 4, 4), torch.arange(16) % 2
    small = copy.deepcopy(whole)
    small.room = 2
    logits = whole(pixels)
    (loss := nn.functional.cross_entropy(logits, labels)).backward()
    for run in (Stepper.measure, Stepper.accumulate):
        split = stepper(small)
        torch.testing.assert_close(run(split, split.network.loss, pixels, labels), (loss, logits))
        assert split.micro_batch == 2
    torch.testing.assert_close(small.linear.weight.grad, whole.linear.weight.grad)
    assert torch.equal(stepper(small).encode(pixels), pixels.flatten(1))
    check_behaviour("mine", Network(small, TASK))
    assert cost.measure_cost(stepper(small)).training > 0


def test_no_room_for_one_trial_is_said_and_other_errors_are_not_taken_for_it():
    with pytest.raises(CogrelError, match="one trial does not fit"):
        check_behaviour("mine", Network(Model(on_mps, 0), TASK))
    with pytest.raises(CogrelError, match="One trial does not fit"):
        cost.measure_cost(stepper(Model(on_cpu, 0)))
    with pytest.raises(RuntimeError, match="shape"):
        cost.measure_cost(stepper(Model(lambda: torch.ones(3).view(2), 1)))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces these limits.")
@pytest.mark.parametrize(("limit", "used"), [("RLIMIT_DATA", "data"), ("RLIMIT_AS", "vms")])
def test_a_limit_on_the_process_is_foreseen(limit, used):
    process, kind = psutil.Process(), getattr(psutil, limit)
    before = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), used) + 10**8, before[1]))
    try:
        free = cost.free_memory()
    finally:
        process.rlimit(kind, before)
    assert free == pytest.approx(10**8, rel=0.1)


@pytest.mark.parametrize("given", [{"MEM_PER_NODE": "600"}, {"MEM_PER_CPU": "200", "CPUS_ON_NODE": "3"}])
def test_the_memory_of_a_slurm_job_is_foreseen(monkeypatch, given):
    monkeypatch.delenv("SLURM_MEM_PER_NODE", raising=False)
    for name, value in given.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert cost.free_memory() + psutil.Process().memory_info().rss == pytest.approx(600 * 2**20, rel=0.1)
