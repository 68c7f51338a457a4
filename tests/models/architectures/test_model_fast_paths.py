"""Every fast path equals the plain form that the benchmark times."""

import pytest
import torch
from torch.nn import functional

from benchmarks import model_setup
from benchmarks.plain_models import PLAIN
from cogrel.models.layers.winograd import convolve

NO_DROPOUT = {"rvit": {"dropout": 0, "head_dropout": 0}, "gamr": {"dropout": 0}, "ocra": {"dropout": 0}}
# Wide enough for the Winograd convolutions.
WIDE = {
    "sa-rn": {"width": 32, "resolution": 24},
    "ocrabs": {"width": 32, "resolution": 24},
    "slot-autoencoder": {"width": 32, "resolution": 24},
    "gamr": {"stages": [[32], [8]], "resolution": 24},
}


@pytest.fixture(autouse=True)
def winograd_on_any_processor(monkeypatch):
    monkeypatch.setattr("cogrel.models.layers.winograd._NARROWEST", {3: 32, 5: 32})


@pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
@pytest.mark.parametrize("name", PLAIN)
def test_loss_logits_and_gradients_equal_the_plain_form(name, training):
    options = NO_DROPOUT.get(name, {}) | WIDE.get(name, {})
    plain = model_setup.build(name, "mts", tiny=True, **options).double().train(training)
    with torch.no_grad():
        # Off the initial ones and zeros, which would hide a missing term.
        for parameter in plain.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
    fast = model_setup.placed(plain, torch.device("cpu"))
    pixels, labels = model_setup.batch(plain, 3, "cpu")

    def run(network, function):
        torch.manual_seed(1)
        loss, logits = function()
        gradients = torch.autograd.grad(loss, [p for p in network.parameters() if p.requires_grad])
        return loss, logits, *gradients

    expected = run(plain, lambda: PLAIN[name](plain.model, plain.preprocess(pixels.contiguous()), labels))
    found = run(fast, lambda: fast.loss(pixels, labels))
    # RViT's fused norm leaves out the 1e-6 added to the standard deviation.
    tolerance = 1e-4 if name.startswith("rvit") else 1e-6
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() <= tolerance * theirs.norm() + 1e-8


@pytest.mark.parametrize("kernel", [3, 5])
@pytest.mark.parametrize("shape", [(1, 32, 72, 40), (21, 32, 8, 12), (1, 32, 4, 600)])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_winograd_equals_convolution_in_float32(kernel, shape, layout):
    x = torch.randn(shape).contiguous(memory_format=layout).requires_grad_()
    weight, bias = (
        torch.randn(40, 32, kernel, kernel, requires_grad=True),
        torch.randn(40, requires_grad=True),
    )
    fast, plain = convolve(x, weight, bias), functional.conv2d(x, weight, bias, padding=kernel // 2)
    assert "Winograd" in fast.grad_fn.name()
    pull = torch.randn_like(plain)
    found, expected = ((y, *torch.autograd.grad(y, (x, weight, bias), pull)) for y in (fast, plain))
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() < 2e-5 * theirs.norm()


def test_sizes_that_winograd_cannot_tile_use_the_stock_convolution():
    x, weight, bias = torch.randn(1, 32, 33, 34), torch.randn(32, 32, 5, 5), torch.randn(32)
    assert torch.equal(convolve(x, weight, bias), functional.conv2d(x, weight, bias, padding=2))
