import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from probe_models import BRIEFLY, Linear, PixelMatcher, trained
from torch import nn
from torch.nn.utils import parameters_to_vector

import cogrel
from cogrel.probes.pixel_inversion import noise_pair, scene_pair
from cogrel.probes.probed_run import BaseTrial
from cogrel.stimuli.stream import open_stream
from cogrel.training.loop import Training


class TwoParts(nn.Module):
    def __init__(self):
        super().__init__()
        self.frozen = nn.Conv2d(3, 1, 16, stride=16).requires_grad_(False)
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(64, 4))
        self.head = nn.Linear(4, 2)

    def forward(self, images):
        return self.head(self.body(self.frozen(images)))


def test_drift_is_the_cosine_between_initial_and_stored_weights(tmp_path):
    model = TwoParts()
    run = trained(tmp_path, model, epochs=3, learning_rate=0.05, stop_accuracy=None)
    last = cogrel.probe("weight-drift", run)["cosine"].isel(run=0).sel(epoch=3)
    assert last["part"].to_numpy().tolist() == ["body", "head"]
    final = cogrel.load_model(run, model).model
    for part in ("body", "head"):
        before, after = (parameters_to_vector(getattr(m, part).parameters()).detach() for m in (model, final))
        assert last.sel(part=part) == pytest.approx(
            torch.cosine_similarity(before, after, 0).item(), abs=1e-5
        )
        assert last.sel(part=part) < 0.999


def test_a_resumed_run_drifts_from_its_first_weights(tmp_path, monkeypatch):
    settings = {"epochs": 2, "learning_rate": 0.05, "stop_accuracy": None}
    whole = cogrel.probe("weight-drift", trained(tmp_path / "whole", TwoParts, **settings))
    epochs = Training.epochs

    def interrupted(self):
        yield next(epochs(self))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Training, "epochs", interrupted)
        trained(tmp_path / "resumed", TwoParts, **settings)
    resumed = cogrel.probe("weight-drift", trained(tmp_path / "resumed", TwoParts, **settings))
    np.testing.assert_array_equal(resumed["cosine"], whole["cosine"])


def test_a_pixel_matcher_needs_centring_and_falls_off_a_cliff(tmp_path):
    options = {"models": PixelMatcher, "families": ["original", "arrows"], "settings": BRIEFLY}
    data = cogrel.probe("centred-vs-translated", tmp_path, **options).swap_dims(run="model")
    assert (data["accuracy"].sel(model="PixelMatcher-centred") == 1).all()
    assert (data["accuracy"].sel(model="PixelMatcher-translated") == 0.5).all()
    inversion = cogrel.probe("pixel-inversion", tmp_path, models=PixelMatcher, trials=4)
    assert inversion.attrs["quantity"] == "P(same)"
    assert inversion["probability"].sel(inverted=0).min() > 0.999
    assert inversion["probability"].sel(inverted=slice(1, 1000)).max() < 0.001


def test_a_whole_scene_model_is_told_why_it_cannot_be_centred(tmp_path):
    with pytest.raises(cogrel.CogrelError, match="sees a whole scene"):
        cogrel.probe("centred-vs-translated", tmp_path / "out", models=Linear)
    assert not (tmp_path / "out").exists()


def test_exactly_so_many_pixels_are_inverted_and_in_one_copy_only():
    trial = next(trial for trial in cogrel.trials("sd", "original", n=2) if trial.answer == "same")
    first, second = noise_pair(trial, 1, np.random.default_rng(0)).inverted(1000)
    assert (first != second).all(-1).sum() == 1000
    assert (first == 0).mean() == pytest.approx(0.029, abs=0.005)
    pair = scene_pair(BaseTrial(open_stream("sd", "original"), trial), 1, "scene", np.random.default_rng(0))
    ys, xs = np.nonzero((pair.inverted(50) != trial.images())[0].any(-1))
    left, top, right, bottom = trial.objects[1].box
    assert len(xs) == 50
    assert ((left <= xs) & (xs < right) & (top <= ys) & (ys < bottom)).all()
    assert not trial.objects[0].mask[ys, xs].any()


@pytest.mark.slow
@pytest.mark.pdf
def test_the_analysis_script_runs(tmp_path, monkeypatch):
    flags = ["--seeds=1", "--train-size=32", "--test-size=4", "--epochs=1", "--pairs=2", f"--out={tmp_path}"]
    monkeypatch.setattr(sys, "argv", ["esbn_shortcut.py", *flags])
    runpy.run_path(str(Path(__file__).parents[2] / "analyses" / "esbn_shortcut.py"), run_name="__main__")
    assert len(pd.read_csv(tmp_path / "esbn-accuracy.csv")) == 2 * 14
    assert {"encoder", "controller.lstm"} < set(pd.read_csv(tmp_path / "esbn-weight-drift.csv")["part"])
    assert len(list(tmp_path.glob("probes/*.png"))) == 3
