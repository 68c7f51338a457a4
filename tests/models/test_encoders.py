"""Embeddings at each layer equal those of transformers and timm called directly."""

import json
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import timm
import torch
import transformers
from huggingface_hub import errors
from safetensors.torch import load_file, save_file

import cogrel

IMAGES = np.concatenate([trial.images() for trial in cogrel.trials("mts", "random-color", n=2)])
PIXELS = torch.from_numpy(IMAGES).movedim(-1, 1)
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
VIT = SMALL | {"image_size": 32, "patch_size": 8}


@torch.no_grad()
def embed(model, **options):
    return cogrel.create_model(model, readout="similarity", **options)(PIXELS)


def saved(model, processor):
    model.eval().save_pretrained("encoder")
    processor.save_pretrained("encoder")
    return model


@pytest.fixture
def vit(write):
    """A classifier, whose checkpoint has no weights for the encoder's pooler."""
    processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    return saved(transformers.ViTForImageClassification(transformers.ViTConfig(**VIT)), processor), processor


@torch.no_grad()
def test_a_transformers_layers_are_its_class_tokens(vit):
    model, processor = vit
    direct = model.vit(**processor(list(IMAGES), return_tensors="pt"), output_hidden_states=True)
    torch.testing.assert_close(embed("hf:encoder"), direct.last_hidden_state[:, 0])
    for number, states in enumerate(direct.hidden_states):
        torch.testing.assert_close(embed("hf:encoder", layer=number), states[:, 0])
    name, line = list(cogrel.describe("layers", model="hf:encoder").items())[1]
    assert line.split() == ["1", "ViTLayer,", "16", "features", "(class", "token)"]
    torch.testing.assert_close(embed("hf:encoder", layer=name), direct.hidden_states[1][:, 0])


@torch.no_grad()
def test_nothing_is_cropped_unless_that_is_asked_for(write):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8, 8], depths=[1, 1])
    processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 64}, crop_pct=0.5)
    model = saved(transformers.ResNetModel(config), processor)
    for crop, share in ((True, 0.5), (False, 1.0)):
        direct = model(
            **processor(list(IMAGES), crop_pct=share, return_tensors="pt"), output_hidden_states=True
        )
        torch.testing.assert_close(embed("hf:encoder", crop=crop), direct.pooler_output.flatten(1))
        torch.testing.assert_close(
            embed("hf:encoder", crop=crop, layer=1), direct.hidden_states[1].mean((2, 3))
        )


@torch.no_grad()
def test_clip_gives_its_image_features_and_a_masked_autoencoder_hides_nothing(write):
    processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    inputs = processor(list(IMAGES), return_tensors="pt")
    config = transformers.CLIPConfig(text_config=SMALL, vision_config=VIT, projection_dim=6)
    clip = saved(transformers.CLIPModel(config), processor)
    torch.testing.assert_close(embed("hf:encoder"), clip.get_image_features(**inputs).pooler_output)
    saved(transformers.ViTMAEModel(transformers.ViTMAEConfig(**VIT)), processor)
    whole = transformers.ViTMAEModel.from_pretrained("encoder", mask_ratio=0.0)
    torch.testing.assert_close(embed("hf:encoder"), whole(**inputs).last_hidden_state[:, 0])


@pytest.mark.parametrize(
    ("name", "layer", "index", "pool"),
    [
        ("test_resnet", "layer2", 2, lambda maps: maps.mean((2, 3))),
        ("test_mambaout", "stages.1", 1, lambda maps: maps.mean((1, 2))),
    ],
)
@torch.no_grad()
def test_timms_layers_are_averaged_over_space_wherever_their_channels_are(name, layer, index, pool):
    network = cogrel.create_model(f"timm:{name}", readout="similarity", pretrained=False, layer=layer)
    model, inputs = network.model.whole.features, network.preprocess(PIXELS)
    maps = model.forward_intermediates(inputs, intermediates_only=True)[index]
    maps = maps.movedim(1, -1) if name == "test_mambaout" else maps
    torch.testing.assert_close(network(PIXELS), pool(maps))


@pytest.mark.slow
@torch.no_grad()
def test_pretrained_embeddings_equal_those_of_their_libraries():
    name = "facebook/dinov2-small"
    inputs = transformers.AutoImageProcessor.from_pretrained(name)(list(IMAGES), return_tensors="pt")
    direct = transformers.AutoModel.from_pretrained(name)(**inputs, output_hidden_states=True)
    torch.testing.assert_close(embed(f"hf:{name}", crop=True), direct.pooler_output)
    network = cogrel.create_model(f"hf:{name}", readout="similarity", crop=True, layer=6)
    torch.testing.assert_close(network(PIXELS), direct.hidden_states[6][:, 0])
    assert len(network.model.weights_name.removeprefix(f"{name}@")) == 40

    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    mean, std = (torch.tensor(model.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    expected = model((PIXELS / 255 - mean) / std)
    torch.testing.assert_close(embed("timm:resnet18.a1_in1k"), expected, atol=1e-4, rtol=1e-4)


def test_a_fine_tuned_layer_trains_what_precedes_it_and_nothing_after(vit):
    network = cogrel.create_model("hf:encoder", backbone="fine-tuned", layer=1)
    network.loss(PIXELS, torch.tensor([0, 1]))[0].backward()
    first, second = network.model.backbone.whole.encoder.layers
    assert all(p.grad is not None for p in first.parameters())
    assert all(p.grad is None for p in second.parameters())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "layers.7"}, "has no layer 'layers.7'.*cogrel list layers"),
        ({"layer": 9}, "numbered 0 to 3"),
        ({"size": 30}, "multiple of 8"),
        ({"revision": "main"}, "is a folder"),
        ({"distance": "euclidean"}, "model.readout=similarity"),
    ],
)
def test_mistakes_are_explained(vit, options, message):
    with pytest.raises(cogrel.CogrelError, match=message):
        cogrel.create_model("hf:encoder", **options)


def test_a_model_that_is_not_for_vision_or_lacks_weights_is_refused(vit):
    state = load_file("encoder/model.safetensors")
    save_file({k: v for k, v in state.items() if "cls_token" not in k}, "encoder/model.safetensors")
    with pytest.raises(cogrel.CogrelError, match=r"no weights for 'embeddings\.cls_token'"):
        cogrel.create_model("hf:encoder")
    transformers.BertConfig(**SMALL).save_pretrained("encoder")
    with pytest.raises(cogrel.CogrelError, match="not a vision encoder: it is a bert model"):
        cogrel.create_model("hf:encoder")


def test_a_checkpoints_own_code_is_never_run(write):
    write("encoder/own.py", "open('ran', 'w').close()")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    write("encoder/config.json", json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(cogrel.CogrelError, match="never runs"):
        cogrel.create_model("hf:encoder")
    assert not Path("ran").exists()


def refusal(kind):
    return kind("no", response=Mock())


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (refusal(errors.GatedRepoError), "is gated. Accept its terms"),
        (refusal(errors.RepositoryNotFoundError), "is not on the hub"),
        (errors.LocalEntryNotFoundError("no route"), "hub cannot be reached"),
    ],
)
def test_the_hubs_refusals_are_told_apart(error, message, monkeypatch, shell):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    assert message in shell("evaluate --model hf:lab/encoder --task mts --out out", 2).stderr
