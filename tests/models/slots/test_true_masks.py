"""The control in which a slot model is given its objects apart."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional

import cogrel
from cogrel.models.layers.slot_attention import fixed_slot_noise

PUBLISHED_KIND = {"pretrained": False, "resolution": 32, "width": 8, "encoder_depth": 2}
ENCODERS = [("ocrabs-small", {}), ("slot-rn", PUBLISHED_KIND), ("slot-rn", PUBLISHED_KIND | {"grey": False})]


def apart(network, trials):
    pixels = np.stack([trial.images(network.presentation) for trial in trials])
    return network.preprocess(torch.from_numpy(pixels).movedim(-1, -3))


@pytest.mark.parametrize(("name", "options"), ENCODERS)
@pytest.mark.parametrize("family", ["original", "filled", "random-color"])
def test_each_slot_holds_the_pixels_of_its_own_object(name, options, family):
    network = cogrel.create_model(name, task="mts", true_masks=True, **options)
    trials = list(cogrel.trials("mts", family, n=8))
    held = functional.interpolate(network.model.slot_masks(apart(network, trials)), 128).argmax(1).numpy()
    for trial, slots in zip(trials, held, strict=True):
        assert [np.bincount(slots[mask]).argmax() for mask in trial.masks()] == [0, 1, 2]


@pytest.mark.parametrize(("name", "options"), ENCODERS)
def test_an_object_that_covers_most_of_the_canvas_is_not_taken_for_the_background(name, options):
    network = cogrel.create_model(name, task="sd", true_masks=True, **options)
    pixels = torch.full((1, 2, 3, 128, 128), 255, dtype=torch.uint8)
    pixels[0, 0, :, 8:120, 8:96] = 0
    pixels[0, 1, :, 56:72, 104:120] = 0
    held = functional.interpolate(network.model.slot_masks(network.preprocess(pixels)), 128)[0]
    assert held[0, 16:112, 16:88].min() > 0.99 and held[1, 60:68, 108:116].min() > 0.99


@pytest.mark.parametrize(("name", "options"), ENCODERS)
def test_a_slot_is_where_its_object_is_and_knows_nothing_of_the_others(name, options):
    network = cogrel.create_model(name, task="mts", true_masks=True, **options)
    encoder, trials = network.model.encoder, list(cogrel.trials("mts", n=2))
    inputs = apart(network, trials)
    mixed = torch.cat([inputs[:, :1], inputs.flip(0)[:, 1:]], dim=1)
    with torch.no_grad(), fixed_slot_noise(encoder, 0):
        found = encoder(inputs)
        torch.testing.assert_close(encoder(mixed).vectors[:, 0], found.vectors[:, 0])
        centres = np.array([[np.argwhere(mask).mean(0) for mask in trial.masks()] for trial in trials])
        # The position code is linear, so the code of an object's centre is the mean of its pixels' codes.
        cell = 128 / found.attention.shape[-1]
        places = torch.tensor((centres + 0.5 - cell / 2) / (128 - cell), dtype=torch.float32)
        expected = encoder.position.embedding(torch.cat([places, 1 - places], dim=2))
    torch.testing.assert_close(found.positions, expected, atol=0.02 * float(expected.abs().max()), rtol=0)


@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [("art/dist3", {}, "one image of two or more"), ("sd", {"slot_attention": False}, "leaves no slots")],
)
def test_it_is_refused_where_it_could_only_fail(task, options, cause):
    with pytest.raises(cogrel.CogrelError, match=cause):
        cogrel.create_model("ocrabs-small", task=task, true_masks=True, **options)


def test_a_run_names_the_control_and_can_be_probed(shell):
    brief = "--train-size 8 --test-size 2 --epochs 1 --set epoch_size=8 --test-family filled"
    said = shell(f"evaluate --model ocrabs-small --task sd --set model.true_masks=true {brief} --out out")
    assert "model.true_masks" in said.output
    assert pd.read_csv("out/results.csv")["settings"].str.contains("model.true_masks").all()
    assert shell("probe attribution out --task sd --trials 1").exit_code == 0
