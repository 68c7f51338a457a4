"""Decoding finds what was planted in a layer, and nothing in noise."""

from pathlib import Path

import numpy as np
import pytest
import torch

import cogrel
from cogrel.probes.decoding import decode, family_folds, trial_folds

PLANTED = """
    import torch
    from torch import nn

    class Ink(nn.Module):
        def forward(self, images):
            ink = (images.amin(1) < 1).float()
            parts = ink[:, :64], ink[:, 64:, :64], ink[:, 64:, 64:]
            return torch.stack([part.sum((1, 2)) for part in parts], 1)

    class Matches(nn.Module):
        def forward(self, ink):
            return (ink[:, 1:] == ink[:, :1]).float()

    class Planted(nn.Module):
        def __init__(self):
            super().__init__()
            self.ink, self.matches, self.head = Ink(), Matches(), nn.Linear(2, 2)

        def forward(self, images):
            return self.head(self.matches(self.ink(images)))
"""
SUITE = """
    kind: suite
    tasks: mts
    train: original
    test: [original, {family: irregular, name: "unregelmäßig"}]
    factors: {zoom: {levels: [0.5, 1], set: task.scale}}
"""


def test_the_answer_appears_where_it_is_computed(write, shell, brief_audit):
    import rsatoolbox

    model, sizes = f"{write('net.py', PLANTED)}:Planted", "--train-size 4 --test-size 2 --epochs 1"
    shell(f"evaluate --model {model} --suite {write('suite.yaml', SUITE)} {sizes} --out out")
    data = cogrel.probe("activations", "out", models=model, trials=30, layers=[0, "matches"]).isel(run=0)
    answer, zoom = (data["accuracy"].sel(target=target) for target in ("answer", "zoom"))
    assert (answer.sel(layer="matches") > 0.9).all() and (answer.sel(layer="ink") < 0.7).all()
    assert (zoom.sel(layer="ink", held_out="trials") > 0.85) and (zoom.sel(layer="matches") < 0.7).all()
    assert data["accuracy"].sel(target="family", held_out="families").isnull().all()

    trial = next(cogrel.trials("mts", suite="suite.yaml", condition=data["trial_condition"][0].item(), n=1))
    assert data["trial_id"][0] == trial.id
    assert data["activation"].sel(layer="ink")[0].to_numpy().tolist() == trial.masks().sum((1, 2)).tolist()

    stored = rsatoolbox.rdm.load_rdm(str(next(Path("out").rglob("activations-rdms.h5"))))
    assert stored.rdm_descriptors["layer"] == ["ink", "matches"]
    assert stored.pattern_descriptors["condition"][-1].startswith("unregelmäßig")
    cells = (data["trial_condition"] + data["trial_answer"]).to_numpy().astype(str)
    patterns = rsatoolbox.data.Dataset(
        data["activation"].sel(layer="ink").to_numpy().astype(float), obs_descriptors={"cell": cells}
    )
    expected = rsatoolbox.rdm.calc_rdm(patterns, "correlation", "cell")
    np.testing.assert_allclose(stored.dissimilarities[0], expected.dissimilarities[0], atol=1e-6)

    assert "has no layer 'inc'" in shell(f"probe activations out --model {model} --layer inc", 2).stderr


def test_a_backbone_is_probed_once_beside_a_trained_network(shell, no_figures):
    sizes = "--task sd --test-family lines --train-size 4 --test-size 2 --epochs 1"
    shell(f"evaluate --model small-cnn --set model.channels=[2,2] {sizes} --test-family arrows --out out")
    state = cogrel.create_model("resnet50", pretrained=False, blocks=[1, 1, 1], width=2).model.backbone
    torch.save(state.state_dict(), "weights.pt")
    options = {
        "weights": "weights.pt",
        "blocks": "[1,1,1]",
        "width": 2,
        "resolution": 32,
        "backbone": "frozen",
    }
    settings = " ".join(f"--set model.{key}={value}" for key, value in options.items())
    shell(f"evaluate --model resnet50 {settings} --grid model.layer=4,5 {sizes} --out out")
    data = cogrel.probe("activations", "out", trials=10)
    assert data["model"].to_numpy().tolist() == ["small-cnn", "resnet50"]
    assert data["n_units"].sel(layer="layer3.0").fillna(0).to_numpy().tolist() == [0, 1024]


def test_noise_is_not_decoded_and_a_familys_own_code_does_not_transfer():
    rng, labels, families = np.random.default_rng(0), np.arange(200) % 2, np.arange(200) // 40
    features = rng.normal(size=(200, 300)).astype(np.float32)
    _, low, high = decode(features, labels, trial_folds(labels, np.arange(200)))
    assert low < 0.5 < high
    for family in range(5):
        features[families == family, 40 * family : 40 * family + 40] += 2 * labels[:40, None] - 1
    assert decode(features, labels, trial_folds(labels, np.arange(200)))[0] > 0.95
    assert decode(features, labels, family_folds(labels, families.astype(str)))[0] == pytest.approx(
        0.5, abs=0.12
    )


def test_a_scene_that_two_conditions_share_is_held_out_from_both():
    scenes, numbers = np.random.default_rng(0).normal(size=(100, 300)), np.arange(200) % 100
    labels = numbers % 2
    assert decode(scenes[numbers].astype(np.float32), labels, trial_folds(labels, numbers))[0] < 0.65
