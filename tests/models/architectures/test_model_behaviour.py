"""What is particular to each architecture."""

import math
from dataclasses import replace

import pytest
import torch
from model_helpers import PREMACK, SD, tiny, train, trials

from benchmarks import model_setup
from cogrel._support.errors import CogrelError
from cogrel.models.architectures.rvit import ROTATIONS, EquivariantLayer, RViT
from cogrel.models.layers.context_norm import ContextNorm
from cogrel.models.layers.slot_attention import fixed_slot_noise


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_rvit_stem_is_equivariant_to_quarter_turns(training, layout):
    stem = RViT(SD, fields=(2, 3, 4), width=8).stem.train(training)
    for parameter in stem.parameters():
        torch.nn.init.normal_(parameter)
    # At an odd size, the grid of a strided convolution is symmetric.
    images = torch.randn(2, 3, 17, 17).contiguous(memory_format=layout)
    upright = stem(images).unflatten(1, (ROTATIONS, -1))
    turned = stem(images.rot90(1, (2, 3))).unflatten(1, (ROTATIONS, -1))
    assert not torch.allclose(turned, upright.rot90(1, (3, 4)), atol=0.1)
    torch.testing.assert_close(turned, upright.rot90(1, (3, 4)).roll(2, 1), rtol=1e-4, atol=1e-3)


def test_rvit_filters_turn_in_steps_of_45_degrees():
    layer = EquivariantLayer(1, 1, lifting=True)
    layer.coefficients.data = torch.tensor([0.0, 0, 1, 0, 0, 0]).view(1, 1, 1, 6)
    filters = layer.kernel()[:, 0]
    ramp = torch.tensor([-1.0, 0, 1])
    directions = torch.atan2(-(filters * ramp[:, None]).sum((1, 2)), (filters * ramp).sum((1, 2)))
    error = (directions.rad2deg() - 45 * torch.arange(ROTATIONS) + 180) % 360 - 180
    assert error.abs().max() < 1e-3


def test_rvit_kernels_start_at_the_published_scale():
    spreads = [layer.kernel().std().item() for layer in RViT(SD).stem[1:]]
    assert spreads == pytest.approx([0.030, 0.024, 0.021], rel=0.05)


def test_context_norm_stays_in_float32():
    items = torch.tensor([[[1.0, 5.0], [1.001, 5.0]]])
    with torch.autocast("cpu", torch.bfloat16):
        assert ContextNorm(2)(items.bfloat16()).dtype == torch.float32
        normalised = ContextNorm(2)(items)
    torch.testing.assert_close(normalised, torch.tensor([[[-0.7, 0], [0.7, 0]]]), atol=0.01, rtol=0)


def test_gamr_learns_in_bf16():
    network = tiny("gamr")
    assert train("gamr", network, *trials(network, 16), 300, bf16=True, goal=0.85) >= 0.85


@pytest.mark.slow
def test_gamr_learns_at_its_published_widths():
    network = model_setup.build("gamr", "sd", resolution=64)
    pixels, labels = trials(network, 8)
    optimiser = torch.optim.Adam(network.parameters(), 1e-4)
    for _ in range(40):
        optimiser.zero_grad()
        loss = network.loss(pixels, labels)[0]
        loss.backward()
        optimiser.step()
        if loss < 0.1:
            break
    assert loss < 0.1


@pytest.mark.parametrize(("quirk", "batches"), [(True, 2), (False, 6)])
def test_ocra_can_use_batch_statistics_on_only_the_first_batch_of_an_epoch(quirk, batches):
    network = tiny("ocra", eval_after_first_batch=quirk, steps=1)
    for epoch in range(2):
        network.start_epoch(epoch)
        for _ in range(3):
            network.loss(*trials(network, 2))
    assert network.model.features[1].num_batches_tracked == batches


def test_ocra_glimpses_are_in_pixels_of_the_canvas():
    network = tiny("ocra", replace(SD, height=64, width=96), steps=3).eval()
    window = network.model.read_window.map
    window.weight.data.zero_()
    window.bias.data = torch.tensor([0.5, 0.0, 0.0, math.log(0.5)])
    centres, extents = network.model.glimpses(network.preprocess(trials(network, 2)[0]))
    # The model's own image has 32 pixels, whose middle is 16.5 when they are counted from 1.
    torch.testing.assert_close(centres, torch.tensor([(1.5 * 16.5 - 0.5) * 3, 32.0]).expand(2, 3, 2))
    torch.testing.assert_close(extents, torch.tensor([15.5 * 3, 15.5 * 2]).expand(2, 3, 2))


def test_ocra_survives_capsules_that_all_agree():
    network = tiny("ocra")
    network.model.capsules.weight.data.zero_()
    loss, logits = network.loss(*trials(network, 2))
    assert loss.isfinite() and logits.isfinite().all()


def test_sa_rn_can_start_with_reconstruction_alone():
    network = tiny("sa-rn", reconstruction_epochs=2)
    for epoch, classifying in enumerate([False, False, True]):
        network.start_epoch(epoch)
        network.loss(*trials(network, 2))[0].backward()
        assert (network.model.head[0].weight.grad is not None) == classifying


def test_ocrabs_splits_into_a_frozen_and_a_trained_part():
    network = tiny("ocrabs")
    inputs = network.preprocess(trials(network, 2)[0])
    with fixed_slot_noise(network, 0):
        encoding, logits = network.model.encode(inputs), network.model(inputs)
    assert not encoding.requires_grad
    assert torch.equal(network.model.reason(encoding), logits)
    assert not logits[:, 0].any()
    # Attributions still reach the pixels through the frozen part.
    assert torch.autograd.grad(network.model(inputs.requires_grad_()).sum(), inputs)[0].any()


@pytest.mark.parametrize(("name", "slots"), [("sa-rn", 3), ("ocrabs", 6), ("slot-autoencoder", 6)])
def test_slot_masks_and_fixed_noise(name, slots):
    network = model_setup.build(name, "sd", tiny=True)
    twins = network.preprocess(trials(network, 1)[0]).repeat(2, 1, 1, 1)
    state = torch.get_rng_state()
    with fixed_slot_noise(network, 1):
        masks = network.model.slot_masks(twins)
        with fixed_slot_noise(network, 2):
            assert not torch.equal(network.model.slot_masks(twins), masks)
        assert torch.equal(network.model.slot_masks(twins), masks)
    assert torch.equal(torch.get_rng_state(), state)
    assert masks.shape == (2, slots, 16, 16)
    torch.testing.assert_close(masks.sum(1), torch.ones(2, 16, 16))
    torch.testing.assert_close(masks[0], masks[1])
    assert not torch.allclose(*network.model.slot_masks(twins))


def test_the_slot_autoencoder_learns_to_reconstruct_and_gives_no_answer():
    network = model_setup.build("slot-autoencoder", "sd", tiny=True)
    pixels, labels = trials(network, 2)
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    blank = network.preprocess(pixels).var()
    for _ in range(300):
        optimiser.zero_grad()
        loss, logits = network.loss(pixels, labels)
        loss.backward()
        optimiser.step()
        if loss < blank / 2:
            break
    assert loss < blank / 2
    assert torch.equal(logits, torch.zeros(2, 2))


def test_esbn_embeds_copies_alike_and_can_normalise_pairs_apart():
    network = tiny("esbn", PREMACK["rmts"], context_size=2)
    pixels, labels = trials(network, 4)
    first_pair = network.model.embed(network.preprocess(pixels))[:, :2]
    assert (first_pair.abs().amax((1, 2)) < 0.01).tolist() == (labels == 1).tolist()
    assert network.presentation == "centred-objects"
    assert tiny("esbn", presentation="objects").presentation == "objects"


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("resnet50", "blocks", [1, 1]),
        ("clip-vit", "resolution", 30),
        ("rvit", "fields", []),
        ("rvit", "width", 33),
        ("sa-rn", "slots", 1),
        ("sa-rn", "resolution", 15),
        ("ocra", "steps", 0),
        ("ocra", "dropout", float("nan")),
        ("gamr", "resolution", 4),
        ("gamr", "width", 15),
        ("ocrabs", "depth", 0),
        ("ocrabs", "input_range", "bytes"),
        ("esbn", "context_size", 3),
        ("esbn", "presentation", "scene"),
    ],
)
def test_a_bad_option_is_named(name, option, value):
    with pytest.raises(CogrelError, match=f"model.{option} is"):
        tiny(name, **{option: value})
