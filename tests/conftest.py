import functools
import gc
import os
import shlex
import textwrap
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from matplotlib.figure import Figure

from cogrel.cli import main
from cogrel.specs.library import is_built_in
from cogrel.stimuli.augmentation import check_augmentation
from cogrel.stimuli.registry import RELATIONS, SHAPES
from cogrel.training import loop
from cogrel.training.cost import Cost

settings.register_profile(
    "cogrel",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("cogrel")

# Answers "left" when the left candidate's ink is nearer the sample's. It has nothing to learn.
INK_MATCHER = """
    import torch
    from torch import nn

    class InkMatcher(nn.Module):
        recipe = {"train_size": 8, "validation_size": 4, "test_size": 10, "epochs": 1, "stop_accuracy": None}

        def __init__(self, n_answers, sign: float = 1):
            super().__init__()
            self.gain, self.sign = nn.Parameter(torch.ones(())), sign

        def forward(self, images):
            ink = (images.amin(1) < 1).float()
            top, left, right = ink[:, :64], ink[:, 64:, :64], ink[:, 64:, 64:]
            gaps = [(part.sum((1, 2)) - top.sum((1, 2))).abs() for part in (left, right)]
            return -self.sign * self.gain * torch.stack(gaps, 1) / 10
"""


def pytest_configure():
    # At the default of 700, Python spends much of the time searching the libraries' objects for cycles.
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    """Start with the longest tests, so that no core waits for one at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("early"))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["COGREL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Work in an empty folder, and write files to it."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return name

    return write


@pytest.fixture
def shell(write):
    """Run a cogrel command, and check its exit status."""

    def shell(command, status=0):
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return shell


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def plug_ins_forgotten(monkeypatch):
    for registry in (SHAPES, RELATIONS):
        registry._import_built_in()
        monkeypatch.setattr(registry, "_entries", dict(registry._entries))


@pytest.fixture(autouse=True)
def brief_forecast(monkeypatch):
    """Timing a network in ever larger batches would take longer than most tests train it."""
    monkeypatch.setattr("cogrel.training.cost._ENOUGH_SECONDS", 0.02)


@pytest.fixture(autouse=True)
def hub_not_asked(monkeypatch):
    """Tests replace the downloads themselves, so nothing need ask whether the hub is there."""
    monkeypatch.setattr("cogrel.models.hub._hub_answers", functools.cache(lambda: True))


@pytest.fixture
def no_forecast(monkeypatch):
    """Do not time a spare network, which for a large one takes longer than the test's own training."""
    cost = Cost(training=1e-3, testing=1e-3, encoding=0, capacity=None)
    monkeypatch.setattr("cogrel.subjects.network_cost.measure_cost", lambda stepper: cost)


@pytest.fixture(scope="session")
def safely_flipped():
    return set()


@pytest.fixture(autouse=True)
def flips_checked_once(monkeypatch, safely_flipped):
    """Hundreds of studies train on the same few built-in tasks, and each would check the same flips."""

    def check(stream):
        key = stream.task.data.location, stream.task.spec.augment, stream.key
        if key not in safely_flipped or not is_built_in(stream.task.data.location):
            check_augmentation(stream)
            safely_flipped.add(key)

    monkeypatch.setattr("cogrel.studies.execution.remaining_work.check_augmentation", check)


@pytest.fixture
def brief_audit(monkeypatch):
    monkeypatch.setattr("cogrel.reports.audits._TRIALS", 200)


@pytest.fixture(autouse=True)
def empty_pdfs(request, monkeypatch):
    """Every figure is drawn as a PNG. Its PDF costs more again, and is left empty unless a test is marked."""
    real = Figure.savefig

    def savefig(figure, path, **options):
        return Path(path).touch() if str(path).endswith(".pdf") else real(figure, path, **options)

    if not request.node.get_closest_marker("pdf"):
        monkeypatch.setattr(Figure, "savefig", savefig)


@pytest.fixture(autouse=True)
def empty_cubes(request, monkeypatch):
    """Every cube is built. cogrel never reads its file, which is slow to write and empty unless marked."""
    if not request.node.get_closest_marker("cube"):
        monkeypatch.setattr("cogrel.results.store.write_netcdf", lambda cube, path: path.touch())


@pytest.fixture
def no_figures(monkeypatch):
    """Build figures but do not render them, which would take longer than a small run."""
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **options: Path(path).touch())


@pytest.fixture
def matcher(write):
    return f"{write('matcher.py', INK_MATCHER)}:InkMatcher"


@pytest.fixture
def epochs_trained(monkeypatch):
    """Grows by one for every epoch of any run."""
    calls, real = [], loop.Training._epoch
    monkeypatch.setattr(loop.Training, "_epoch", lambda *args: calls.append(args[1]) or real(*args))
    return calls
