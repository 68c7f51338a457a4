"""Faults of GPUs, shown with fakes. No test here runs on one."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from torch import nn

import cogrel
from cogrel.models import network as network_module
from cogrel.models.network import Network, needs_plain_layout
from cogrel.studies.execution import remaining_work
from cogrel.studies.execution.local import worker_devices
from cogrel.subjects.interface import Forecast
from cogrel.subjects.supervised import SupervisedNetwork
from cogrel.training.device import choose_device, to_device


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
    network = Network(Layouts(), cogrel.TaskInfo(name="", n_answers=2, n_objects=2, height=8, width=8))
    to_device(network, torch.device("cpu"))
    network(network.example_pixels(2))
    assert network.model.plain == [as_mps] * 3
