"""Replayed training steps, with a stand-in for CUDA graphs that also repeats kernels and runs no Python."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import cogrel
from benchmarks import model_setup
from benchmarks.checks.architecture import Trained
from benchmarks.checks.bench import Bench
from cogrel.models.factory import find_architecture
from cogrel.models.network import Network
from cogrel.models.recipe import Recipe
from cogrel.training import replay, step
from cogrel.training.step import Stepper

CPU = torch.device("cpu")
TASK = cogrel.TaskInfo(name="", n_answers=2, n_objects=2, height=8, width=8)
REPLAYED = [name for name in model_setup.MODELS if model_setup.card(name).cuda_graph]


def aliases(tree):
    return tree_map_only(Tensor, Tensor.detach, tree)


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.kernels, self.replays = [], 0

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        if kernel in (torch.ops.aten._local_scalar_dense.default, torch.ops.aten.nonzero.default):
            raise RuntimeError("operation not permitted when stream is capturing")
        given = aliases((args, kwargs or {}))
        result = kernel(*args, **(kwargs or {}))
        self.kernels.append((kernel, given, aliases(result)))
        return result

    def replay(self):
        self.replays += 1
        # Unlike CUDA, this computed the first step while it recorded it.
        for kernel, given, recorded in self.kernels if self.replays > 1 else ():
            args, kwargs = aliases(given)
            for old, new in zip(tree_leaves(recorded), tree_leaves(kernel(*args, **kwargs)), strict=True):
                if isinstance(old, Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.fixture
def graphs(monkeypatch):
    """Every graph that has been made."""
    made = []

    @contextmanager
    def recording(graph, **_):
        made.append(graph)
        with graph:
            yield

    cuda = SimpleNamespace(CUDAGraph=Graph, graph=recording, Stream=lambda device: None)
    monkeypatch.setattr(replay, "torch", SimpleNamespace(cuda=cuda))
    monkeypatch.setattr(step, "can_replay", lambda device: True)
    return made


def trained(network, cuda_graph, sizes):
    """Return all that training gives. `sizes` has the batches of each epoch."""
    network = model_setup.placed(network, CPU)
    network.cuda_graph = cuda_graph
    stepper, results = Stepper(network, Recipe(), CPU), []
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)
    torch.manual_seed(0)
    for epoch, own in enumerate(sizes):
        network.start_epoch(epoch)
        for n in own:
            pixels = network.example_pixels(n).roll(3 * len(results), -1).contiguous()
            results += stepper.accumulate(network.loss, pixels, torch.randint(2, (n,)))
            optimiser.step()
        network.eval()
        results += stepper.measure(network.loss, pixels, torch.zeros(n, dtype=torch.long))
    return results, network.state_dict()


@pytest.mark.parametrize("name", REPLAYED)
def test_every_model_that_its_card_lets_be_replayed_learns_the_same(graphs, name):
    network, sizes = model_setup.build(name, "sd", tiny=True), [[2] * 6]
    torch.testing.assert_close(trained(network, True, sizes), trained(network, False, sizes), rtol=0, atol=0)
    assert len(graphs) == 1 and graphs[0].replays >= 3


class Changing(nn.Module):
    """Has batch statistics and dropout, and a layer that joins in from the third epoch."""

    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Flatten(), nn.Linear(192, 2), nn.BatchNorm1d(2), nn.Dropout(0.5))
        self.second, self.late = nn.Linear(2, 2), False

    def start_epoch(self, epoch):
        self.late = epoch >= 2

    def forward(self, images):
        return self.second(self.first(images)) if self.late else self.first(images)


def test_a_recording_outlasts_odd_batches_and_tests_but_not_a_change_in_the_model(graphs):
    network, sizes = Network(Changing(), TASK), [[4, 4, 4, 4, 3]] * 3
    torch.testing.assert_close(trained(network, True, sizes), trained(network, False, sizes), rtol=0, atol=0)
    assert [graph.replays for graph in graphs] == [2 + 4, 2]


def test_a_step_that_cannot_be_recorded_names_the_way_round(graphs):
    network = Network(Changing(), TASK)
    network.model.register_forward_hook(lambda _, inputs, output: output * output.max().item())
    with pytest.raises(cogrel.CogrelError, match="COGREL_CUDA_GRAPHS=0"):
        trained(network, True, [[4] * 3])


def test_steps_are_replayed_only_on_cuda_and_when_asked(monkeypatch):
    cuda = torch.device("cuda")
    monkeypatch.delenv("COGREL_CUDA_GRAPHS", raising=False)
    assert not replay.can_replay(cuda)
    for value, expected in (("0", False), ("1", True)):
        monkeypatch.setenv("COGREL_CUDA_GRAPHS", value)
        assert replay.can_replay(cuda) == expected and not replay.can_replay(CPU)


def test_the_gpu_check_tells_a_faithful_replay_from_one_that_ignores_its_batch(graphs, monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", False)
    bench = Bench(device=CPU, folder=tmp_path, task="sd", batch=None, tiny=True, compile=False, bf16=False)
    model = Trained(bench, "ocra", tmp_path)
    assert model.replays_agree()[0] == "ok"
    record = replay.Replayer._record
    elsewhere = lambda *given: record(*given)._replace(batch=[each.clone() for each in given[-1]])  # noqa: E731
    monkeypatch.setattr(replay.Replayer, "_record", elsewhere)
    assert model.replays_agree()[0] == "FAILED"


@pytest.mark.parametrize("failing_pass", [3, 4], ids=["while recording", "beside a recording"])
def test_lack_of_memory_ends_the_replays_and_splits_no_batch(graphs, capsys, failing_pass):
    network, passes = Network(Changing(), TASK), []

    def needs_memory(*_):
        passes.append(None)
        if len(passes) == failing_pass:
            raise torch.OutOfMemoryError

    sizes = [[4, 4, 4, 4, 3, 4, 4, 4]]
    expected = trained(network, False, sizes)
    network.model.register_forward_pre_hook(needs_memory)
    torch.testing.assert_close(trained(network, True, sizes), expected, rtol=0, atol=0)
    assert len(graphs) == 1 and "split" not in capsys.readouterr().err


def test_only_built_in_networks_are_replayed():
    def replayed(model, **options):
        return find_architecture(model).build(TASK, options).cuda_graph

    small = {"pretrained": False, "blocks": [1, 1, 1], "width": 4}
    assert replayed("resnet50", **small) and not replayed("resnet50", **small, backbone="frozen")
    assert not replayed("object-files") and not replayed(Changing)
