"""Faults of GPUs, shown with fakes. No test here runs on one."""

import io
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch import nn

import cogrel
from cogrel.models import network as network_module
from cogrel.models.layers.precision import full_precision, without_tf32
from cogrel.models.network import Network, needs_plain_layout
from cogrel.models.recipe import Recipe
from cogrel.protocols.request import Request
from cogrel.studies.execution import coordinator, local, packing, remaining_work
from cogrel.studies.execution.job_records import JobLabel, read_job
from cogrel.studies.execution.jobs import Job, perform
from cogrel.studies.execution.local import worker_devices
from cogrel.subjects.interface import Forecast
from cogrel.subjects.supervised import SupervisedNetwork
from cogrel.training.cost import _gpu_bytes
from cogrel.training.device import choose_device, to_device
from cogrel.training.step import Stepper, shared_by

TASK = cogrel.TaskInfo(name="", n_answers=2, n_objects=2, height=8, width=8)


@pytest.fixture
def gpus(monkeypatch):
    """Two GPUs. `events` lists what was done, each with the GPU that was current."""
    fake = SimpleNamespace(usable=True, current=0, events=[])

    @contextmanager
    def device(chosen):
        before, fake.current = fake.current, chosen.index
        yield
        fake.current = before

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: fake.usable)
    monkeypatch.setattr(torch.cuda, "device", device)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: fake.events.append(("freed", fake.current)))
    return fake


def test_there_is_a_worker_for_each_gpu(gpus):
    assert worker_devices("auto", None) == ["cuda:0", "cuda:1"]
    assert worker_devices("cuda", 3) == ["cuda:0", "cuda:1", "cuda:0"]
    assert worker_devices("cuda:1", None) == ["cuda:1"]
    assert worker_devices("cpu", None) == ["cpu"]


def test_a_gpu_that_its_driver_cannot_run_is_passed_over_aloud_or_refused(gpus, capsys):
    gpus.usable = False
    assert choose_device("cpu").type == "cpu" and capsys.readouterr().err == ""
    assert worker_devices("auto", None) == ["cpu"]
    assert "Update its driver" in capsys.readouterr().err
    with pytest.raises(cogrel.CogrelError, match="Update its driver"):
        choose_device("cuda:1")


def test_timing_and_each_run_use_their_own_gpu_and_then_free_it(gpus, write, monkeypatch):
    def estimate_cost(subject, assignments, measured):
        gpus.events.append(("timed", gpus.current))
        return [Forecast(seconds=1, in_words="a second")]

    monkeypatch.setattr(SupervisedNetwork, "estimate_cost", estimate_cost)
    monkeypatch.setattr(remaining_work, "complete_run", lambda *_: gpus.events.append(("ran", gpus.current)))
    with pytest.raises(cogrel.CogrelError, match="did not finish"):
        cogrel.evaluate(out="out", models="small-cnn", tasks="sd", test_families="lines", device="cuda:1")
    assert gpus.events == [("timed", 1), ("freed", 1), ("ran", 1), ("freed", 1)]
    assert gpus.current == 0


class Layouts(nn.Module):
    """Notes whether its input, its convolution's output and its batch norm's input are contiguous."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.plain = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), []
        self.norm.register_forward_hook(
            lambda _, inputs, output: self.plain.append(inputs[0].is_contiguous())
        )

    def forward(self, images):
        features = self.conv(images)
        self.plain += [images.is_contiguous(), features.is_contiguous()]
        return self.norm(features.contiguous(memory_format=torch.channels_last)).mean((2, 3))[:, :2]


@pytest.mark.parametrize("as_mps", [False, True])
def test_on_mps_channels_are_never_last_in_memory(monkeypatch, as_mps):
    assert [needs_plain_layout(torch.device(kind)) for kind in ("mps", "cuda", "cpu")] == [True, False, False]
    if as_mps:
        monkeypatch.setattr(network_module, "_PLAIN_LAYOUT_DEVICES", ("cpu",))
    network = Network(Layouts(), TASK)
    to_device(network, torch.device("cpu"))
    network(network.example_pixels(2))
    assert network.model.plain == [as_mps] * 3


GB = 2**30


@pytest.fixture
def chosen(gpus, write, monkeypatch):
    """Return the workers' devices for a study whose runs were measured to take so much."""

    def chosen(peak=GB, *, free=80 * GB, cores=16, ram=128 * GB, seconds=600, n_gpus=1, **study):
        forecast, used = Forecast(seconds=seconds, in_words="", gpu_bytes=peak), []
        monkeypatch.setattr(SupervisedNetwork, "estimate_cost", lambda _, runs, __: [forecast] * len(runs))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: n_gpus)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free, 80 * GB))
        monkeypatch.setattr(local, "loky", SimpleNamespace(cpu_count=lambda: cores))
        monkeypatch.setattr(local, "free_memory", lambda: ram)
        process = SimpleNamespace(memory_info=lambda: SimpleNamespace(rss=2 * GB))
        monkeypatch.setattr(local, "psutil", SimpleNamespace(Process=lambda: process))
        monkeypatch.setattr(coordinator, "announce_totals", lambda *_, **__: None)
        monkeypatch.setattr(coordinator, "_perform_all", lambda _, devices, *__: used.extend(devices) or [])
        asked = {"models": "small-cnn", "tasks": "sd", "test_families": "lines"}
        request = Request(None, asked | {"seeds": study.pop("seeds", 20)})
        coordinator.run_study(request, Path("out"), "cuda", **study)
        return used

    return chosen


@pytest.mark.parametrize(
    ("given", "n"),
    [
        ({}, 8),
        ({"cores": 6}, 3),
        ({"cores": 2}, 1),
        ({"ram": 17 * GB}, 4),
        ({"free": 10 * GB}, 3),
        ({"peak": 10 * GB}, 3),
        ({"peak": 21 * GB}, 1),
        ({"peak": None}, 1),
        ({"seconds": 2}, 1),
        ({"seeds": 2}, 2),
        ({"seeds": 1}, 1),
        ({"workers": 1}, 1),
        ({"workers": 12, "peak": 40 * GB}, 12),
    ],
    ids=str,
)
def test_small_runs_share_a_gpu_as_far_as_its_memory_and_the_cores_allow(chosen, capsys, given, n):
    assert chosen(**given) == ["cuda:0"] * n
    assert (f"so {n} will share it" in capsys.readouterr().err) == (n > 1 and "workers" not in given)


def test_several_gpus_share_the_cores(chosen):
    assert chosen(n_gpus=2) == ["cuda:0", "cuda:1"] * 4


def test_no_gpu_is_shared_unasked_if_a_worker_would_compute_otherwise_or_not_at_all(chosen, monkeypatch):
    with without_tf32():
        assert chosen() == ["cuda:0"]
    monkeypatch.setattr(packing.cloudpickle, "dumps", lambda _: 1 / 0)
    assert chosen() == ["cuda:0"]


@pytest.mark.parametrize(
    ("changes", "split", "peak"), [({}, None, 4000), ({"micro_batch": 8}, 8, 1000), ({}, 32, None)]
)
def test_the_peak_of_a_few_trials_is_scaled_to_a_whole_pass(monkeypatch, changes, split, peak):
    monkeypatch.setattr(torch.cuda, "max_memory_allocated", lambda device: 1000)
    stepper = Stepper(Network(nn.Linear(4, 2), TASK), Recipe(batch_size=64, **changes), torch.device("cuda"))
    stepper.micro_batch = split
    # Adam keeps two numbers of four bytes for each of the ten weights.
    assert _gpu_bytes(stepper, 16) == (peak and peak + 80)


def test_a_run_that_shares_a_gpu_never_splits_its_batch():
    def needs_small_parts(part):
        if len(part) > 2:
            raise torch.OutOfMemoryError
        return len(part)

    def parts(sharers, device):
        with shared_by(sharers, device):
            return Stepper(Network(nn.Identity(), TASK), Recipe(), torch.device(device)).in_parts(
                needs_small_parts, torch.ones(4)
            )

    with pytest.raises(cogrel.CogrelError, match="which it shared"):
        parts(2, "cuda:0")
    assert parts(1, "cuda:0") == parts(2, "cpu") == [2, 2]


@pytest.mark.parametrize(
    ("devices", "second"),
    [
        (["cuda:0"] * 2, ["cuda:0"]),
        (["cuda:0", "cuda:1"] * 2, ["cuda:0"]),
        (["cuda:0", "cuda:1"], []),
        (["cpu"] * 2, []),
    ],
)
def test_a_run_that_fails_on_a_shared_gpu_is_done_again_with_one_to_itself(
    tmp_path, monkeypatch, devices, second
):
    tries = {"small": [], "large": []}

    def work(name, device, sharers):
        tries[name].append(device)
        if name == "large" and len(tries[name]) == 1:
            raise torch.OutOfMemoryError
        assert name == "small" or sharers == 1
        (tmp_path / name).touch()

    def start(job, devices, slot, length):
        perform(job, devices[slot], sharers=devices.count(devices[slot]))
        return SimpleNamespace(stdin=io.BytesIO(), poll=lambda: 0, returncode=0)

    label = JobLabel(step="run", subject="net", suite="premack", task="sd", seed=0)
    jobs = [
        Job(name=name, results=tmp_path, label=label, work=partial(work, name), done=(tmp_path / name).exists)
        for name in tries
    ]
    monkeypatch.setattr(local, "_start", start)
    monkeypatch.setattr(local, "Packer", lambda: SimpleNamespace(pack=lambda job: b""))
    local.run_in_processes(jobs, devices)
    assert tries == {"small": devices[:1], "large": [devices[1], *second]}
    assert jobs[1].done() == bool(second) == (read_job(tmp_path, "large") is None)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_full_precision_turns_tf32_off_on_cuda_and_back_on_after_an_error():
    conv, on_cuda = torch.backends.cudnn.conv, SimpleNamespace(device=torch.device("cuda"))
    with pytest.raises(ZeroDivisionError), full_precision(on_cuda):
        with full_precision(on_cuda):
            pass
        assert conv.fp32_precision == "ieee"
        raise ZeroDivisionError
    assert conv.fp32_precision == "tf32" and torch.backends.cudnn.allow_tf32
