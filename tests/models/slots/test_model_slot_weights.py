"""Slot weights: cogrel's format, and the layout of the checkpoints that the authors of OCRAbs released."""

from pathlib import Path

import pytest
import torch
from model_helpers import SD, tiny
from safetensors import safe_open
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

import cogrel
from cogrel._support.errors import CogrelError
from cogrel.models.layers.slot_attention import fixed_slot_noise
from cogrel.models.slots.autoencoder import SlotAutoencoder
from cogrel.models.slots.ocrabs import OCRAbs
from cogrel.models.slots.weights import load_slot_autoencoder, save_slot_weights

SMALL = {"width": 16, "resolution": 16, "encoder_depth": 2, "decoder_depth": 2}


class Released(nn.Module):
    """The autoencoder in the released layout, written apart from cogrel's."""

    def __init__(self, channels):
        super().__init__()

        def position():
            return nn.ModuleDict({"embedding": nn.Linear(4, 64)})

        encoder = {f"conv{i}": nn.Conv2d(64 if i > 1 else channels, 64, 5, padding=2) for i in range(1, 5)}
        decoder = {f"conv{i}": nn.ConvTranspose2d(64, 64, 5, padding=2) for i in range(1, 6)}
        decoder["conv6"] = nn.ConvTranspose2d(64, channels + 1, 3, padding=1)
        self.encoder_cnn = nn.ModuleDict(encoder | {"encoder_pos": position()})
        self.decoder_cnn = nn.ModuleDict(decoder | {"decoder_pos": position()})
        self.fc1, self.fc2 = nn.Linear(64, 64), nn.Linear(64, 64)
        self.slot_attention = nn.ModuleDict(
            {name: nn.Linear(64, 64) for name in ("to_q", "to_k", "to_v", "fc1", "fc2")}
            | {name: nn.LayerNorm(64) for name in ("norm_input", "norm_slots", "norm_pre_ff")}
            | {"gru": nn.GRUCell(64, 64)}
        )
        self.slot_attention.slots_mu = nn.Parameter(torch.randn(1, 1, 64))
        self.slot_attention.slots_sigma = nn.Parameter(torch.randn(1, 1, 64).abs())
        for name, parameter in self.named_parameters():
            # So that a swap of two norms, or a lost input, would show.
            parameter.data *= 1 + 0.3 * torch.randn_like(parameter) if "norm" in name else 2

    def forward(self, image, noise):
        size, a = image.shape[-1], self.slot_attention
        r, c = torch.meshgrid(*[torch.arange(size) / (size - 1)] * 2, indexing="ij")
        grid = torch.stack([r, c, 1 - r, 1 - c], -1).to(image.dtype)
        x = image
        for i in range(1, 5):
            x = self.encoder_cnn[f"conv{i}"](x).relu()
        features, positions = x.flatten(1).T, self.encoder_cnn.encoder_pos.embedding(grid).flatten(0, 1)
        u = features + positions
        u = a.norm_input(self.fc2(self.fc1((u - u.mean()) / (u.var(correction=0) + 1e-5).sqrt()).relu()))
        slots = a.slots_mu[0] + a.slots_sigma[0] * noise
        for _ in range(3):
            weights = (a.to_q(a.norm_slots(slots)) @ a.to_k(u).T / 8).softmax(0) + 1e-8
            weights = weights / weights.sum(1, keepdim=True)
            slots = a.gru(weights @ a.to_v(u), slots)
            slots = slots + a.fc2(a.fc1(a.norm_pre_ff(slots)).relu())
        x = (slots[:, None, None] + self.decoder_cnn.decoder_pos.embedding(grid)).permute(0, 3, 1, 2)
        for i in range(1, 6):
            x = self.decoder_cnn[f"conv{i}"](x).relu()
        x = self.decoder_cnn.conv6(x)
        masks = functional.softmax(x[:, -1], 0)
        return (x[:, :-1] * masks[:, None]).sum(0), masks, weights @ features, weights @ positions


def release(channels, path):
    reference = Released(channels)
    torch.save({"slot_model_state_dict": reference.state_dict(), "epoch": 1}, path)
    return reference


@pytest.mark.parametrize(("channels", "slots"), [(1, 6), (3, 7)])
@torch.no_grad()
def test_a_released_checkpoint_gives_the_same_reconstruction(tmp_path, channels, slots):
    reference = release(channels, path := tmp_path / "released.pth.tar").double()
    model = load_slot_autoencoder(path, SD, resolution=16).double()
    image = torch.rand(channels, 16, 16, dtype=torch.float64)
    with fixed_slot_noise(model, 0):
        redrawn, masks = model.reconstruct(image[None])
        expected = reference(image, model.encoder.attention.fixed_noise)
    assert len(masks[0]) == slots
    torch.testing.assert_close((redrawn[0], masks[0]), expected[:2], rtol=1e-4, atol=1e-5)


@torch.no_grad()
def test_ocrabs_encodes_as_a_released_checkpoint_does(tmp_path):
    reference = release(1, path := tmp_path / "released.pth.tar")
    model = OCRAbs(SD, weights=str(path), depth=1, slots=2)
    image = torch.rand(1, 128, 128)
    with fixed_slot_noise(model, 0):
        found = model.encode(image[None])[0]
        expected = reference(image, model.encoder.attention.fixed_noise)[2:]
    torch.testing.assert_close(found, torch.stack(expected), rtol=1e-3, atol=1e-4)


def test_our_format_keeps_weights_options_and_input_range(tmp_path):
    model = SlotAutoencoder(SD, slots=3, input_range="unit", **SMALL).to(memory_format=torch.channels_last)
    save_slot_weights(model, path := tmp_path / "slots.safetensors")
    loaded = load_slot_autoencoder(path, SD)
    assert (loaded.options, loaded.preprocessing) == (model.options, model.preprocessing)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)

    with pytest.raises(CogrelError, match=r"Add `--set model\.input_range=unit`"):
        tiny("ocrabs", pretrained=True, weights=str(path))
    ocrabs = tiny("ocrabs", seed=1, pretrained=True, weights=str(path), input_range="unit").model
    torch.testing.assert_close(ocrabs.encoder.state_dict(), model.encoder.state_dict(), rtol=0, atol=0)


def test_ocrabs_without_weights_says_how_to_get_them():
    advice = r"cogrel pretrain --task TASK --out DIR.*DIR/slots\.safetensors.*Shanka123.*pretrained=false"
    with pytest.raises(CogrelError, match=advice):
        OCRAbs(SD)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "is not a slot autoencoder"),
        ({"version": "2"}, "format version 2"),
        ({"options": "{"}, "options is damaged"),
        ({"options": '{"width": "wide"}'}, "options is damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, change, message):
    save_slot_weights(model := SlotAutoencoder(SD, **SMALL), path := tmp_path / "slots.safetensors")
    with safe_open(path, "pt") as file:
        save_file(model.state_dict(), other := tmp_path / "other.safetensors", file.metadata() | change)
    with pytest.raises(CogrelError, match=message):
        load_slot_autoencoder(other, SD)


def squares(write, split):
    """Return 32 same/different problems of a filled and a hollow square.

    The shipped slots see an icon at 6 pixels. They lose or confuse ART's own icons in about 15% of trials,
    and no reasoner can make up for that.
    """
    family = "kind: family\nextends: art/icons\nshape: {glyph: {character: {choice: ■□}}}"
    problems = list(cogrel.trials("art/sd", write("squares.yaml", family), n=32, split=split))
    pixels = torch.cat([torch.from_numpy(trial.images()) for trial in problems]).movedim(-1, 1)
    return pixels, torch.tensor([trial.label for trial in problems])


@torch.no_grad()
def draws(network, pixels, labels, count):
    """Encode each problem `count` times, from fresh slots."""
    images = network.preprocess(pixels)
    encodings = [network.model.encode(images) for _ in range(count)]
    assert not torch.equal(*encodings[:2])
    return torch.cat(encodings), labels.repeat(count)


@pytest.mark.slow
def test_ocrabs_learns_through_fresh_slot_noise_once_its_slots_are_pretrained(write):
    path = Path(__file__).parents[3] / "analyses" / "art-sd-reduced" / "slots.safetensors"
    shape = {"slots": 3, "resolution": 32, "width": 32, "input_range": "inverted"}
    network = tiny("ocrabs", pretrained=True, weights=str(path), **shape)
    pixels, labels = squares(write, "train")

    # Slots that do not part the two objects leave no relation to learn, only cues that stand in for it.
    images = network.preprocess(pixels)
    held = (network.model.slot_masks(images) * images).unflatten(3, (2, -1)).sum((2, 4))
    left, right = functional.normalize(held, p=1, dim=1).unbind(2)
    assert (left - right).abs().sum(1).mean() / 2 > 0.5

    encodings, labels = draws(network, pixels, labels, 12)
    optimiser = torch.optim.Adam([p for p in network.parameters() if p.requires_grad], 3e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 2 - step / 75))
    for batch in torch.randint(len(labels), (150, 32)):
        optimiser.zero_grad()
        functional.cross_entropy(network.reason(encodings[batch]), labels[batch]).backward()
        optimiser.step()
        schedule.step()

    # New problems and new noise, scored once, so that neither memory nor a lucky moment can pass.
    encodings, labels = draws(network.eval(), *squares(write, "test"), 8)
    assert (network.reason(encodings).argmax(1) == labels).float().mean() >= 0.85
