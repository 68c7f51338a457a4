import numpy as np
import pytest
import torch
from probe_models import Linear, PixelMatcher, trained
from scipy import ndimage
from torch import nn

import cogrel
from cogrel.models.catalogue import cards
from cogrel.probes.attribution import _resized, integrate

# The front end of `relational` passes no gradient.
ATTRIBUTABLE = [
    name for name, card in cards().items() if card.tiny and not card.argument and name != "relational"
]


@pytest.fixture(scope="module")
def linear_run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("linear"), Linear)


@pytest.mark.parametrize(("baseline", "start"), [("blank", 1), ("black", 0)])
def test_a_linear_models_attributions_are_its_weights_times_the_input(linear_run, baseline, start):
    data = cogrel.probe("attribution", linear_run, models=Linear, trials=2, baseline=baseline).isel(run=0)
    weights = cogrel.load_model(linear_run, Linear).model.layer.weight.detach().numpy().reshape(2, 128, 128)
    for k, trial in enumerate(cogrel.trials("sd", "original", n=2)):
        found = data.isel(trial=k, image=0)
        said = ["same", "different"].index(found["response"].item())
        expected = (weights[said] - weights[1 - said]) * (trial.images()[0, ..., 0] / 255 - start)
        np.testing.assert_allclose(found["attribution"], expected, atol=1e-6)
        near = ndimage.binary_dilation(trial.masks().any(0), np.ones((5, 5)))
        assert found["share"] == pytest.approx(np.abs(expected)[near].sum() / np.abs(expected).sum(), 1e-4)
        assert found["area"] == pytest.approx(near.mean())
    assert data["converged"].all()
    assert ("says nothing about the model" in data.attrs["summary"]) == (baseline == "blank")


def test_attributions_sum_to_the_output_difference_within_five_percent(tmp_path):
    run = trained(tmp_path, "small-cnn", **cards()["small-cnn"].section("tiny", "sd"))
    data = cogrel.probe("attribution", run, trials=3, baseline="black").isel(run=0)
    pixels = torch.tensor(data["pixels"].isel(image=0).to_numpy()).movedim(-1, 1)
    with torch.no_grad():
        network = cogrel.load_model(run)
        change = network(pixels) - network(torch.zeros_like(pixels))
    lead = (change[:, 0] - change[:, 1]).numpy() * np.where(data["response"] == "same", 1, -1)
    total = data["attribution"].sum(["image", "y", "x"])
    np.testing.assert_allclose(total, lead, rtol=0.05)
    np.testing.assert_allclose(data["convergence_error"], total - lead, atol=1e-5)


def test_slot_noise_is_fixed_along_the_path():
    torch.manual_seed(0)
    network = cogrel.create_model("sa-rn", task="sd", **cards()["sa-rn"].tiny["model"]).eval()
    inputs = network.preprocess(network.example_pixels(1))
    baseline = torch.zeros_like(inputs)
    assert not torch.equal(network.model(inputs), network.model(inputs))
    first, second = (integrate(network.model, inputs, baseline) for _ in range(2))
    assert torch.equal(first.values, second.values)
    assert first.converged


def test_a_jump_on_the_path_is_reported_as_a_failure():
    class Step(nn.Module):
        def forward(self, x):
            total = x.flatten(1).sum(1)
            return torch.stack([(total > 2) + total / 100, 0 * total], 1)

    integral = integrate(Step(), torch.ones(1, 4), torch.zeros(1, 4))
    assert integral.convergence_error == pytest.approx(-1, abs=1e-4)
    assert not integral.converged


def test_maps_keep_their_sum_and_place_when_resized():
    maps = torch.zeros(1, 224, 224)
    maps[0, 0, 223] = 3
    resized = _resized(maps, (128, 96))
    assert resized.sum() == pytest.approx(3) == resized[0, 0, 95]


def test_a_model_without_gradients_says_so(tmp_path):
    with pytest.raises(cogrel.CogrelError, match="no gradient reaches its input"):
        cogrel.probe("attribution", trained(tmp_path, PixelMatcher), models=PixelMatcher, trials=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    # The figures of these two also show glimpses and slots.
    [pytest.param(name, marks=[pytest.mark.pdf] * (name in ("ocra", "sa-rn"))) for name in ATTRIBUTABLE],
)
def test_every_built_in_model_can_be_attributed(tmp_path, name):
    task = "art/dist3" if name == "mae" else "sd"
    run = trained(tmp_path, name, task, epoch_size=8, **cards()[name].section("tiny", task))
    data = cogrel.probe("attribution", run, trials=1)
    assert np.isfinite(data["convergence_error"]).all()
    architecture = cards()[name].small_form_of or name
    assert ("glimpse_centre" in data) == (architecture == "ocra")
    if architecture in ("sa-rn", "ocrabs"):
        np.testing.assert_allclose(data["slot_mask"].sum("slot"), 1, atol=1e-4)
