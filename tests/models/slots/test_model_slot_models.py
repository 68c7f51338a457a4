"""What is particular to the slot baselines, OCRAbs's ablations and the masked autoencoder."""

from dataclasses import replace

import pytest
import torch
from model_helpers import CHOICE, SD, tiny, trials

from cogrel._support.errors import CogrelError
from cogrel.models.layers.patch_decoder import PatchDecoder
from cogrel.models.layers.slot_attention import fixed_slot_noise
from cogrel.models.slots.autoencoder import SlotAutoencoder
from cogrel.models.slots.weights import load_slot_autoencoder, save_slot_weights
from cogrel.models.validation import check_behaviour

ABLATIONS = [
    "slot_attention",
    "factorised",
    "relations",
    "bottleneck",
    "transformer",
    "context_norm",
    "frozen",
]


@pytest.mark.parametrize("part", ABLATIONS)
def test_an_ablation_trains_and_changes_the_answers(part):
    whole, ablated = tiny("ocrabs", CHOICE), tiny("ocrabs", CHOICE, **{part: False})
    check_behaviour("ocrabs", ablated)
    pixels, labels = trials(whole, 2)
    with fixed_slot_noise(whole.eval(), 0), fixed_slot_noise(ablated.eval(), 0):
        loss, logits = ablated.loss(pixels, labels)
        torch.testing.assert_close(ablated.reason(ablated.encode(pixels)), logits)
        assert torch.equal(whole(pixels), logits) == (part == "frozen")
    loss.backward()
    assert (ablated.model.encoder.convs[0].weight.grad is not None) == (part in ("slot_attention", "frozen"))


def test_ocrabs_without_relations_is_the_slot_transformer():
    ablated, baseline = tiny("ocrabs", relations=False), tiny("slot-transformer")
    pixels = trials(baseline, 2)[0]
    with fixed_slot_noise(ablated, 0), fixed_slot_noise(baseline, 0):
        assert torch.equal(ablated(pixels), baseline(pixels))


@pytest.mark.parametrize("name", ["slot-transformer", "slot-rn", "slot-in"])
def test_the_order_of_slots_means_nothing_to(name):
    model, slots = tiny(name).model, torch.randn(3, 6, 16)
    torch.testing.assert_close(model.reason(slots), model.reason(slots[:, torch.randperm(6)]))


@pytest.mark.parametrize(
    ("name", "blind"), [("slot-corelnet", True), ("slot-esbn", True), ("slot-rn", False)]
)
def test_a_bottleneck_passes_only_similarities(name, blind):
    model, slots = tiny(name, context_norm=False).model, torch.randn(3, 6, 16)
    for parameter in model.head.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    rotation = torch.linalg.qr(torch.randn(16, 16))[0]
    assert torch.allclose(model.reason(slots), model.reason(slots @ rotation), atol=1e-4) == blind


def test_slot_in_still_tells_trials_apart_after_six_updates():
    scores = tiny("slot-in", steps=6, width=64).model.reason(torch.randn(64, 6, 64))[:, 1]
    assert 0.01 < scores.std() < 10


def test_mae_hides_the_last_cell_of_art():
    model = tiny("mae", hidden_region=[80, 64, 48, 64], resolution=128, patch_size=16).model
    assert model.hidden.tolist() == [8 * row + column for row in (4, 5, 6, 7) for column in (5, 6, 7)]


def test_mae_paints_without_seeing_any_choice():
    network = tiny("mae")
    pixels = trials(network, 2)[0]
    order = [2, 0, 1]
    assert network(pixels).std(1).all()
    torch.testing.assert_close(network(pixels[:, order]), network(pixels)[:, order])


@pytest.mark.parametrize("region", [[0, 0, 128, 128], [200, 0, 9, 9], [10, 10, 0, 0], [1, 2]])
def test_mae_refuses_a_region_that_hides_all_or_nothing(region):
    with pytest.raises(CogrelError, match=r"model\.hidden_region is"):
        tiny("mae", hidden_region=region)


def test_mae_refuses_a_task_whose_missing_cell_it_does_not_know():
    with pytest.raises(CogrelError, match=r"cannot do art/rmts.*model\.hidden_region"):
        tiny("mae", replace(CHOICE, name="art/rmts"), hidden_region=None)


def test_a_patch_is_drawn_where_its_slot_attends():
    decoder = PatchDecoder(width=4, resolution=32, depth=1, channels=1, side=5 / 16, ink_only=False)
    attention = torch.zeros(1, 2, 32, 32)
    attention[0, 0, 8:10, 20:22] = attention[0, 1, 24:26, 6:8] = 1
    image, masks = decoder(torch.randn(1, 2, 4), attention, torch.ones(1, 1, 32, 32))
    expected = torch.zeros(32, 32, dtype=torch.bool)
    expected[4:14, 16:26] = expected[20:30, 2:12] = True
    assert torch.equal(image[0, 0] > 0.005, expected)
    assert masks[0, 0, 9, 21] > 0.9 and masks[0, 1, 25, 7] > 0.9


def test_an_autoencoder_with_patches_is_restored_from_its_file(tmp_path):
    with pytest.raises(CogrelError, match="input_range=inverted"):
        SlotAutoencoder(SD, decoder="patches")
    model = SlotAutoencoder(SD, decoder="patches", input_range="inverted", resolution=16, width=8)
    save_slot_weights(model, tmp_path / "slots.safetensors")
    restored, images = load_slot_autoencoder(tmp_path / "slots.safetensors", SD), torch.rand(2, 1, 16, 16)
    with fixed_slot_noise(model, 0), fixed_slot_noise(restored, 0):
        assert torch.equal(model.reconstruct(images)[0], restored.reconstruct(images)[0])
