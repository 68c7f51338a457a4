"""Pretrained ResNet and CLIP weights load, or the user learns why not. Only the slow test downloads."""

import pickle

import open_clip
import pytest
import torch
import torchvision
from model_helpers import SD, tiny
from safetensors.torch import save_file
from torchvision.models.resnet import Bottleneck, ResNet

from cogrel._support.errors import CogrelError
from cogrel.models.architectures.resnet50 import ResNet50


@pytest.fixture
def offline(monkeypatch):
    def fail(*args, **kwargs):
        print("Downloading")
        raise OSError("no route")

    monkeypatch.setattr(torchvision.models.ResNet50_Weights, "get_state_dict", fail)
    monkeypatch.setattr("timm.create_model", fail)
    monkeypatch.setattr(open_clip, "download_pretrained", fail)


@pytest.fixture
def resnet():
    return ResNet(Bottleneck, [1, 1, 1, 1], num_classes=5, width_per_group=4).eval()


@pytest.fixture
def clip():
    vision = {"image_size": 32, "patch_size": 8, "width": 32, "layers": 2, "head_width": 16}
    text = {"context_length": 4, "vocab_size": 8, "width": 8, "heads": 1, "layers": 1}
    return open_clip.CLIP(16, vision, text, quick_gelu=True).eval()


def assert_same_features(model, reference):
    model.head = torch.nn.Identity()
    images = torch.randn(2, 3, 32, 32)
    torch.testing.assert_close(model.eval()(images), reference(images), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("saver", [torch.save, save_file])
def test_resnet_loads_a_local_file(resnet, tmp_path, saver):
    saver(resnet.state_dict(), tmp_path / "weights")
    resnet.fc = torch.nn.Identity()
    assert_same_features(
        tiny("resnet50", seed=1, pretrained=True, weights=str(tmp_path / "weights")).model, resnet
    )


def test_resnet_defaults_to_torchvision_v2(resnet, monkeypatch):
    weights = torchvision.models.ResNet50_Weights
    states = {weights.IMAGENET1K_V2: resnet.state_dict()}
    monkeypatch.setattr(weights, "get_state_dict", lambda self, **_: states[self])
    resnet.fc = torch.nn.Identity()
    assert_same_features(tiny("resnet50", seed=1, pretrained=True).model, resnet)


@pytest.mark.slow
def test_resnet_with_timm_weights_equals_timm():
    import timm

    model = ResNet50(SD, weights="timm/resnet50.a1_in1k")
    assert_same_features(model, timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0).eval())


@pytest.mark.parametrize("layout", ["whole", "tower", "training checkpoint"])
def test_clip_loads_a_local_file(clip, tmp_path, layout):
    state = {
        "whole": clip.state_dict(),
        "tower": clip.visual.state_dict(),
        "training checkpoint": {"epoch": 3, "state_dict": clip.state_dict(prefix="module.")},
    }
    torch.save(state[layout], path := tmp_path / "clip.pt")
    assert_same_features(
        tiny("clip-vit", seed=1, pretrained=True, weights=str(path)).model, clip.encode_image
    )


def test_clip_defaults_to_openai_weights_at_any_resolution(clip, tmp_path, monkeypatch):
    save_file(clip.state_dict(), path := tmp_path / "clip.safetensors")

    def download(config):
        assert "patch16_clip_224.openai" in config["hf_hub"]
        return str(path)

    monkeypatch.setattr(open_clip, "download_pretrained", download)
    assert_same_features(tiny("clip-vit", seed=1, pretrained=True).model, clip.encode_image)
    assert len(tiny("clip-vit", pretrained=True, resolution=16).model.tower.positional_embedding) == 5


@pytest.mark.parametrize(
    ("name", "weights"), [("resnet50", None), ("resnet50", "timm/resnet50.a1_in1k"), ("clip-vit", None)]
)
def test_a_failed_download_says_what_to_do(name, weights, offline, capsys):
    with pytest.raises(CogrelError, match=r"no route.*model\.weights=FILE.*model\.pretrained=false"):
        tiny(name, pretrained=True, weights=weights)
    assert not capsys.readouterr().out


@pytest.mark.parametrize("name", ["resnet50", "clip-vit", "ocrabs"])
@pytest.mark.parametrize("weights", [None, "no/such/file"])
def test_random_weights_need_no_network_and_no_file(name, weights, offline):
    tiny(name, pretrained=False, weights=weights)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("timm/resnet50.a1_in1", r"Did you mean 'timm/resnet50\.a1_in1k'"),
        ("torchvision/V2", "torchvision/IMAGENET1K_V2"),
        ("no/such/file", "cannot be read"),
        (".", "cannot be read"),
    ],
)
def test_unknown_weights_are_refused(weights, message, offline):
    with pytest.raises(CogrelError, match=message):
        tiny("resnet50", pretrained=True, weights=weights)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"conv1.weight": None}, "'conv1.weight' is missing"),
        ({"conv1.weight": torch.zeros(2)}, r"has shape \(2,\)"),
        ({"bn1.bias": torch.full((64,), torch.nan)}, "not finite"),
        ({"layer9.weight": torch.zeros(2)}, "has no place"),
    ],
)
def test_weights_that_do_not_fit_are_refused(resnet, tmp_path, change, message):
    torch.save(resnet.state_dict() | change, path := tmp_path / "weights.pt")
    with pytest.raises(CogrelError, match=message):
        tiny("resnet50", pretrained=True, weights=str(path))


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", b"\xff" * 8 + b"{"])
def test_a_damaged_file_is_refused(tmp_path, content):
    (path := tmp_path / "weights").write_bytes(content)
    with pytest.raises(CogrelError, match="is damaged"):
        tiny("clip-vit", pretrained=True, weights=str(path))


@pytest.mark.parametrize("write", [torch.save, lambda value, path: path.write_bytes(pickle.dumps(value))])
def test_loading_runs_no_code(tmp_path, write):
    marker = tmp_path / "ran"

    class Payload:
        def __reduce__(self):
            return marker.touch, ()

    write({"state_dict": Payload()}, path := tmp_path / "weights.pt")
    with pytest.raises(CogrelError, match="never runs code"):
        tiny("resnet50", pretrained=True, weights=str(path))
    assert not marker.exists()
