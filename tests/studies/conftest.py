import hashlib
from pathlib import Path

import pandas as pd
import pytest

import cogrel

# A file `orders` holds Python to run, once, in the 3rd step of the 2nd epoch.
NOISY = """
    import os, random, signal, time
    from pathlib import Path
    import numpy as np
    import torch
    from torch import nn

    class Noisy(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = nn.Sequential(nn.Linear(16, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2))
            self.steps = self.epoch = 0

        def start_epoch(self, epoch):
            self.steps, self.epoch = 0, epoch

        def encode(self, images):
            pooled = nn.functional.adaptive_avg_pool2d(1 - images[:, 0], 4).flatten(1)
            return 10 * pooled + torch.randn(len(images), 16) / 10

        def reason(self, encoding):
            if self.training:
                self.steps += 1
                encoding = encoding * (1 + random.random() + np.random.rand() + self.steps / 10)
                if (self.epoch, self.steps) == (1, 3) and Path("orders").exists():
                    orders = Path("orders").read_text()
                    Path("orders").unlink()
                    exec(orders)
            return self.head(encoding)

        def forward(self, images):
            return self.reason(self.encode(images))
"""
NOISY_STUDY = """
    kind: study
    models: noisy.py:Noisy
    tasks: sd
    test_families: lines
    seeds: 2
    settings: {train_size: 32, validation_size: 4, test_size: 6, batch_size: 4, epochs: 3,
               stop_accuracy: null, keep: best-loss}
"""
PLUGIN = """
    import cogrel
    from shapely import box

    @cogrel.register_shape("slab_for_workers")
    def slab(*, width: float):
        return box(0, 0, width, 9)
"""
SLAB = "{kind: family, shape: {slab_for_workers: {width: {uniform: [12, 40]}}}}"


@pytest.fixture
def noisy(write, monkeypatch):
    """A study of two runs of a model that uses every source of chance, on a task with flips."""
    # The figure would take longer than all the training.
    monkeypatch.setattr("cogrel.studies.execution.coordinator.write_accuracy_figure", lambda *arguments: None)
    write("noisy.py", NOISY)
    return write("study.yaml", NOISY_STUDY)


@pytest.fixture
def outcome():
    """Everything in a results folder that must not depend on how its runs came to be done."""

    def outcome(folder, order=list):
        found = {"table": order(Path(folder, "results.csv").read_text().splitlines())}
        found["responses"] = order(cogrel.load_responses(folder).to_csv(index=False).splitlines())
        for path in Path(folder).glob("runs/*/**/*"):
            name = path.relative_to(folder).as_posix()
            if path.suffix == ".safetensors":
                found[name] = hashlib.sha256(path.read_bytes()).hexdigest()
            elif path.name == "curve.csv":
                found[name] = pd.read_csv(path).drop(columns="seconds").to_csv()
            elif path.name.startswith("."):
                found[name] = "left over"
        return found

    return outcome


@pytest.fixture
def with_plugin(noisy, write, shell, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("COGREL_CACHE", str(Path("cache").absolute()))
    plugin, family = write("plugin.py", PLUGIN), write("slab.yaml", SLAB)
    return f"--plugin {plugin} evaluate {noisy} --test-family {family} --device cpu"
