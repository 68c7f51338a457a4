"""Batches that mix the training families, and what batch norm makes of those that do not."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cogrel
from cogrel.stimuli.storage.jitter import JitteredTrials
from cogrel.stimuli.stream import open_stream
from cogrel.training.batches import Pooled

BIG_OR_SMALL = """
    kind: task
    objects:
      thing: {at: [64, 64], jitter: 6}
    answers:
      small: [has: {objects: [thing], size: 30}]
      big: [has: {objects: [thing], size: 60}]
"""
# It says "big" of whatever has more ink than the mean. A small filled shape has more than a big outline.
MORE_INK = """
    import torch
    from torch import nn

    class MoreInk(nn.Module):
        recipe = {"train_size": 256, "validation_size": 40, "test_size": 40, "epochs": 4, "batch_size": 32}

        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm1d(1)

        def forward(self, images):
            ink = self.norm((1 - images).mean((1, 2, 3)).add(1e-6).log()[:, None])
            return torch.cat([-ink, ink], dim=1)
"""


def numbered(start, size, side=1):
    """Return a set whose labels and pixels are the numbers from `start`."""
    labels = np.arange(start, start + size)
    pixels = np.broadcast_to(labels.reshape(-1, 1, 1, 1, 1), (size, 1, side, side, 3))
    return SimpleNamespace(labels=labels, images=pixels.__getitem__)


@settings(derandomize=True, max_examples=30)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.data())
def test_every_trial_of_a_mixed_batch_keeps_its_label(sizes, data):
    pooled = Pooled([numbered(100 * number, size) for number, size in enumerate(sizes)])
    indices = np.array(data.draw(st.lists(st.integers(0, sum(sizes) - 1), min_size=1)))
    assert len(set(pooled.labels)) == sum(sizes)
    np.testing.assert_array_equal(pooled.images(indices)[:, 0, 0, 0, 0], pooled.labels[indices])


def test_mixed_trials_are_still_jittered():
    trials = JitteredTrials(open_stream("art/sd", "art/icons"), 4, "scene")
    moved = Pooled([trials, trials]).images(np.arange(4, 8), rng=np.random.default_rng(0))
    np.testing.assert_array_equal(moved, trials.images(np.arange(4), np.random.default_rng(0)))
    assert (moved != trials.images(np.arange(4))).any()


def test_images_of_different_sizes_are_refused():
    with pytest.raises(cogrel.CogrelError, match="mix_families=false"):
        Pooled([numbered(0, 2), numbered(2, 2, side=2)])


@pytest.mark.parametrize(
    ("families", "mixed", "training", "tested", "noticed"),
    [
        (["original", "filled"], False, 1.0, 0.5, True),
        (["original", "filled"], True, 0.5, 0.5, False),
        (["original"], False, 1.0, 1.0, False),
    ],
)
def test_a_network_that_needs_each_familys_statistics_is_noticed_unless_mixing_denies_it_them(
    families, mixed, training, tested, noticed, write, no_figures
):
    cogrel.evaluate(
        out="out",
        models=f"{write('more_ink.py', MORE_INK)}:MoreInk",
        tasks=str(write("task.yaml", BIG_OR_SMALL)),
        train_families=families,
        test_families=families,
        settings={"mix_families": mixed, "stop_accuracy": None},
    )
    results = pd.read_csv("out/results.csv", keep_default_na=False)
    curve = pd.read_csv(f"out/runs/{results['run'][0]}/curve.csv")
    assert curve["train_accuracy"].iloc[-1] == pytest.approx(training, abs=0.1)
    assert results["accuracy"].mean() == pytest.approx(tested, abs=0.1)
    assert results["notices"].str.contains("mix_families=true").tolist() == [noticed] * len(families)


@pytest.mark.parametrize("order", [1, -1])
def test_only_the_stage_whose_families_took_turns_is_noticed(order, write, no_figures):
    write("task.yaml", BIG_OR_SMALL)
    stages = ["{name: NA, train: [original, filled]}", "{name: one, train: original}"][::order]
    suite = f"kind: suite\ntasks: task.yaml\ntrain: original\ntest: original\nstages: [{', '.join(stages)}]\n"
    cogrel.evaluate(
        out="out",
        models=f"{write('more_ink.py', MORE_INK)}:MoreInk",
        suites=str(write("suite.yaml", suite)),
        settings={"stop_accuracy": None},
    )
    notices = pd.read_csv("out/results.csv", keep_default_na=False).set_index("stage")["notices"]
    assert notices.str.contains("mix_families=true").to_dict() == {"NA": True, "one": False}
