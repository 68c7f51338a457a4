import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

import cogrel
from cogrel.models.layers.slot_attention import SlotAttention

# Before training, a model's speed is measured on batches of up to `batch_size`.
SMALL = {"train_size": 8, "validation_size": 4, "test_size": 4, "epochs": 1, "batch_size": 8}
LEAST = {"train_size": 2, "validation_size": 2, "test_size": 2, "batch_size": 2}


@pytest.fixture(autouse=True)
def no_figure(monkeypatch):
    monkeypatch.setattr("cogrel.studies.execution.coordinator.write_accuracy_figure", lambda *arguments: None)


def evaluate(model, out="out", **settings):
    return cogrel.evaluate(
        out=out, models=model, tasks="sd", test_families="lines", settings=SMALL | settings
    )


def weights(out="out"):
    (path,) = Path(out).glob("runs/*/weights.safetensors")
    return load_file(path)


def shown(n, presentation="scene"):
    """Return the pixels of the first test trials, as (trial, image, channel, y, x)."""
    images = [trial.images(presentation) for trial in cogrel.trials("sd", "lines", n=n)]
    return torch.from_numpy(np.stack(images)).movedim(-1, 2)


def assert_responses_are(logits):
    responses, (probability, response) = cogrel.load_responses("out"), logits.detach().softmax(1).max(1)
    assert responses["response"].tolist() == response.tolist()
    assert responses["probability"].tolist() == pytest.approx(probability.tolist(), abs=1e-5)


def features():
    return nn.Sequential(
        nn.Conv2d(3, 4, 8, stride=8), nn.BatchNorm2d(4), nn.AdaptiveAvgPool2d(2), nn.Flatten()
    )


def test_a_module_from_python_is_copied_and_known_again(write, epochs_trained):
    module = nn.Sequential(features(), nn.Linear(16, 2))
    before = module[1].weight.detach().clone()
    assert evaluate({"mine": module})["model"].values.tolist() == ["mine"]
    assert torch.equal(module[1].weight, before) and not torch.equal(weights()["1.weight"], before)
    evaluate({"mine": module})
    assert len(epochs_trained) == 1

    (run,) = Path("out/runs").iterdir()
    with pytest.raises(cogrel.CogrelError, match="Pass it as `model`"):
        cogrel.load_model(run)
    assert torch.equal(cogrel.load_model(run, module).model[1].weight, weights()["1.weight"])
    plain = nn.Sequential(features(), nn.Linear(16, 2)).eval()
    plain.load_state_dict(weights())
    assert_responses_are(plain(shown(4)[:, 0] / 255))
    nn.init.zeros_(module[1].bias)
    evaluate({"mine": module})
    assert len(epochs_trained) == 2


@pytest.mark.parametrize(("mode", "moves"), [("frozen", False), ("fine-tuned", True)])
def test_a_backbone_gets_a_linear_head(write, mode, moves):
    backbone = features()
    evaluate(backbone, **{"model.backbone": mode})
    trained = weights()
    assert trained["head.weight"].shape == (2, 16)
    for name in ("0.weight", "1.running_mean"):
        assert torch.equal(trained[f"backbone.{name}"], backbone.state_dict()[name]) != moves


def test_cached_encodings_train_the_same_head(write):
    backbone = features()
    for out, draws in (("fresh", 0), ("cached", 2)):
        evaluate(backbone, out, augment=False, epochs=3, cached_draws=draws, **{"model.backbone": "frozen"})
    torch.testing.assert_close(weights("cached"), weights("fresh"))


def test_a_built_in_model_can_be_frozen():
    model = cogrel.create_model("resnet50", task="sd", pretrained=False, backbone="frozen")
    assert sum(p.numel() for p in model.parameters() if p.requires_grad) == 2048 * 2 + 2


def test_an_installed_package_can_add_a_model(write, shell, matcher, monkeypatch):
    write("lab-1.dist-info/METADATA", "Name: lab\nVersion: 1")
    write("lab-1.dist-info/entry_points.txt", "[cogrel.models]\nlab-matcher = matcher:InkMatcher")
    monkeypatch.syspath_prepend(Path.cwd())
    assert "lab-matcher" in shell("list models").stdout
    assert evaluate("lab-matcher")["model"].values.tolist() == ["lab-matcher"]


def test_the_model_template_runs(shell):
    shell("new model net")
    evaluate("net.py:Model", **{"model.width": 4})
    assert weights()["head.weight"].shape == (2, 64)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def forward(self, x): return self.w * x.mean((1, 2, 3))", "returned shape (3,)"),
        ("def forward(self, x): return (self.logits(x),)", "returned tuple"),
        ("def forward(self, x): return self.logits(x).softmax(1)", "remove the final softmax"),
        ("def forward(self, x): return self.logits(x) / 0", "NaN or infinity"),
        ("def forward(self, x): return self.logits(x).detach()", "no gradient reaches"),
        ("def forward(self, x): return x @ torch.ones(5, 2)", "fails on a batch of shape (3, 3, 128, 128)"),
        ("def forward(self, x): return undefined", "net.py:11"),
        ("def loss(self, x, y): return self.logits(x).mean()", "must return the pair"),
        ("def loss(self, x, y): return self.logits(x)[:, 0], self.logits(x)", "one finite number"),
        ("def __init__(self): torch.nn.Module.__init__(self)", "no trainable parameters"),
        ("def __init__(self, depth): pass", "cannot be built"),
        ("def __new__(cls): return 3", "must be or return a torch.nn.Module"),
        ("presentation = 'object'", "Did you mean 'objects'?"),
        ("preprocessing = {'grey': True}", "Use cogrel.Preprocessing"),
        ("preprocessing = cogrel.Preprocessing(grey=True, mean=(0, 0, 0))", "preprocessing.mean"),
        ("recipe = {'lr': 1}", "'lr' is not a setting"),
        ("def forward(self, x:", "cannot be imported: SyntaxError"),
    ],
)
def test_each_breach_of_the_contract_has_its_message(write, shell, body, message):
    write(
        "net.py",
        f"""
        import torch, cogrel
        class Base(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.w = torch.nn.Parameter(torch.ones(()))
            def logits(self, x):
                return self.w * x.mean((2, 3))[:, :2]
            forward = logits
        class Net(Base):
            pass
            {body}
        """,
    )
    assert message in shell("evaluate --model net.py:Net --task sd --test-family lines --out out", 2).stderr
    assert not Path("out").exists()


def test_timm_uses_the_weights_own_normalisation_and_crops_nothing():
    model = cogrel.create_model("timm:vit_tiny_patch16_224.augreg_in21k", pretrained=False)
    pixels = torch.full((1, 3, 128, 128), 255, dtype=torch.uint8)
    pixels[..., :2, :2] = 0
    inputs = model.preprocess(pixels)
    assert inputs.shape == (1, 3, 224, 224)
    assert inputs[0, :, 0, 0].tolist() == pytest.approx([-1] * 3) and inputs.max() == pytest.approx(1)
    resnet = cogrel.create_model("timm:resnet18.a1_in1k", pretrained=False)
    white = (1 - np.array([0.485, 0.456, 0.406])) / [0.229, 0.224, 0.225]
    assert resnet.preprocess(pixels)[0, :, 127, 127].tolist() == pytest.approx(white)


@pytest.mark.slow
def test_pretrained_timm_weights_are_loaded_and_named(write):
    import timm

    evaluate("timm:resnet18", **LEAST, **{"model.backbone": "frozen"})
    expected = timm.create_model("resnet18.a1_in1k", pretrained=True).conv1.weight
    assert torch.equal(weights()["backbone.features.conv1.weight"], expected)
    assert (
        json.loads(next(Path("out").glob("runs/*/run.json")).read_text())["model"]["weights_name"]
        == "resnet18.a1_in1k"
    )


@pytest.mark.slow
def test_open_clip_matches_the_library_on_a_local_checkpoint(write, monkeypatch):
    import open_clip

    # One layer shows the activation and the layout of the weights as well as twelve do.
    for name in ("ViT-B-32", "ViT-B-32-quickgelu"):
        config = open_clip.get_model_config(name)
        config["vision_cfg"]["layers"] = 1
        config["text_cfg"] |= {"layers": 1, "vocab_size": 8}
        monkeypatch.setitem(open_clip.factory._MODEL_CONFIGS, name, config)
    reference = open_clip.create_model("ViT-B-32-quickgelu").visual.eval()
    save_file(
        {f"visual.{key}": value.contiguous() for key, value in reference.state_dict().items()},
        "clip.safetensors",
    )
    model = cogrel.create_model(
        "open-clip:ViT-B-32/openai", weights="clip.safetensors", backbone="frozen"
    ).eval()
    inputs = model.preprocess(model.example_pixels(1))
    white = (1 - np.array(open_clip.OPENAI_DATASET_MEAN)) / open_clip.OPENAI_DATASET_STD
    assert inputs.shape[2:] == (224, 224) and inputs.amax((0, 2, 3)).tolist() == pytest.approx(white)
    torch.testing.assert_close(model.model.encode(inputs), reference(inputs))
    with pytest.raises(cogrel.CogrelError, match="Name them as ARCH/TAG"):
        cogrel.create_model("open-clip:ViT-B-32")
    frozen = {"model.weights": "clip.safetensors", "model.backbone": "frozen"}
    evaluate("open-clip:ViT-B-32/openai", **LEAST, **frozen)
    assert torch.equal(weights()["backbone.tower.proj"], reference.proj)


@pytest.mark.slow
@pytest.mark.usefixtures("no_forecast")
@pytest.mark.parametrize("name", ["resnet50", "clip-vit", "rvit", "sa-rn", "ocra", "gamr", "ocrabs", "esbn"])
def test_each_published_model_runs_whole_and_reloads(write, monkeypatch, name):
    def same_slots(self, batch):
        noise = torch.randn(self.slots, len(self.mean), generator=torch.Generator().manual_seed(0))
        return self.mean + self.std * noise.expand(batch, -1, -1)

    # With fresh slots, no two passes would agree.
    monkeypatch.setattr(SlotAttention, "draw", same_slots)
    evaluate(name, **LEAST, **{"model.pretrained": False})
    (run,) = Path("out/runs").iterdir()
    reloaded = cogrel.load_model(run)
    torch.testing.assert_close(dict(reloaded.model.state_dict()), weights())
    pixels = shown(2, reloaded.presentation)
    with torch.no_grad():
        assert_responses_are(reloaded(pixels[:, 0] if reloaded.one_image else pixels))
