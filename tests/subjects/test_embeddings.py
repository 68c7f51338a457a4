"""A frozen backbone sees each image once, and never gives another backbone's vectors."""

import hashlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

import cogrel
from cogrel.models.backbone import Standardiser

pytestmark = pytest.mark.usefixtures("no_figures")
BACKBONE = """
    import hashlib
    import torch
    from torch import nn

    GAIN = 1

    class Backbone(nn.Module):
        def __init__(self):
            super().__init__()
            torch.manual_seed(0)
            self.first, self.second = nn.Conv2d(3, 4, 8, 8), nn.Conv2d(4, 5, 3)

        def forward(self, images):
            with open("seen.txt", "a") as file:
                file.writelines(hashlib.md5(x.contiguous().numpy()).hexdigest() + "\\n" for x in images)
            return self.second(self.first(GAIN * images).relu()).amax((2, 3))
"""
SIZES = "--train-size 8 --set validation_size=4 --test-size 6 --epochs 2 --test-family lines --task sd"


@pytest.fixture
def evaluate(write, shell, monkeypatch):
    monkeypatch.setenv("COGREL_CACHE", str(Path("cache").absolute()))
    write("net.py", BACKBONE)
    return lambda more, model="net.py:Backbone": shell(f"evaluate --model {model} {SIZES} {more}")


def times_seen(presentation):
    seen = Counter(Path("seen.txt").read_text().split())
    sets = [("original", "train", 8), ("original", "validation", 4), ("lines", "test", 6)]
    trials = [t for family, split, n in sets for t in cogrel.trials("sd", family, n=n, split=split)]
    images = torch.from_numpy(np.concatenate([t.images(presentation) for t in trials])).movedim(-1, 1) / 255
    return {seen[hashlib.md5(x.contiguous().numpy()).hexdigest()] for x in images}


def test_layers_seeds_and_readouts_share_one_look_at_each_image(evaluate):
    evaluate("--set model.backbone=frozen --grid model.layer=0,second --seeds 2 --out heads")
    evaluate("--set model.backbone=frozen --out plain")
    evaluate("--set model.readout=similarity --grid model.layer=first,output --out similarity")
    cogrel.probe("activations", "similarity", models="net.py:Backbone", trials=6)
    assert times_seen("scene") == times_seen("centred-objects") == {1}

    # A loaded network computes what the run looked up.
    pixels = torch.stack([image for image, _ in cogrel.dataset("sd", "lines", n=6)])
    for run, own in cogrel.load_responses("heads").groupby("run"):
        probabilities = cogrel.load_model(f"heads/runs/{run}", "net.py:Backbone")(pixels).softmax(1).amax(1)
        assert probabilities.tolist() == pytest.approx(own["probability"].tolist(), abs=1e-4)

    assert "embeddings of net.py:Backbone" in cogrel.cache()["content"].tolist()
    cogrel.cache(prune=True)
    assert not list(Path("cache").rglob("*.vectors"))


def evidence(out):
    return next(Path(out).rglob("evidence.csv")).read_text()


def test_an_edit_or_a_damaged_file_gives_no_stale_vectors(evaluate, write):
    evaluate("--set model.readout=similarity --out first")
    for path in Path("cache").rglob("*.vectors"):
        path.write_bytes(path.read_bytes()[:-9])
    evaluate("--set model.readout=similarity --out again")
    write("net.py", BACKBONE.replace("GAIN = 1", "GAIN = -30"))
    evaluate("--set model.readout=similarity --out edited")
    assert evidence("first") == evidence("again") != evidence("edited")
    with pytest.raises(cogrel.CogrelError, match="not the model that answered"):
        cogrel.probe("activations", "first", models="net.py:Backbone")


@pytest.mark.parametrize("change", ["+ torch.rand(images.shape) * 9", "- images.mean(0)"])
def test_vectors_that_depend_on_noise_or_the_batch_are_not_kept(evaluate, write, change):
    write("net.py", BACKBONE.replace("GAIN * images", f"images {change}"))
    evaluate("--set model.backbone=frozen --out out")
    assert not list(Path("cache").rglob("*.vectors"))


def test_a_probe_stores_its_head_alone_and_notices_other_pretrained_weights(evaluate):
    from torchvision.models.resnet import Bottleneck, ResNet

    state = ResNet(Bottleneck, [1, 1, 1, 1], width_per_group=2).state_dict()
    save_file(state, "pretrained.safetensors")
    options = {"weights": "pretrained.safetensors", "blocks": "[1,1,1,1]", "width": 2, "resolution": 32}
    options |= {"backbone": "frozen", "layer": "layer2"}
    evaluate(" ".join(f"--set model.{k}={v}" for k, v in options.items()) + " --out out", "resnet50")
    (run,) = Path("out/runs").iterdir()
    assert not any(key.startswith("backbone") for key in load_file(run / "weights.safetensors"))
    assert torch.equal(
        cogrel.load_model(run).model.backbone.whole.backbone.conv1.weight, state["conv1.weight"]
    )
    save_file(state | {"conv1.weight": -state["conv1.weight"]}, "pretrained.safetensors")
    with pytest.raises(cogrel.CogrelError, match="no longer those that this head was trained on"):
        cogrel.load_model(run)


@given(st.lists(st.integers(1, 9), min_size=2, max_size=5))
def test_features_are_standardised_by_all_trials_however_they_were_batched(sizes):
    features = 3 + torch.randn(sum(sizes), 4, generator=torch.Generator().manual_seed(0))
    standardiser = Standardiser(4)
    for batch in features.split(sizes):
        standardiser(batch)
    torch.testing.assert_close(standardiser.mean, features.mean(0))
    torch.testing.assert_close(standardiser.variance, features.var(0, correction=0))


def test_a_users_own_option_called_layer_stays_its_own(write, shell):
    write(
        "own.py",
        "from torch import nn\ndef net(layer=1): return nn.Sequential(nn.Flatten(), nn.LazyLinear(2))",
    )
    models = "--model own.py:net --model pixels --set model.layer=7"
    assert "2 run(s)" in shell(f"evaluate {models} {SIZES} --dry-run --out out").stderr
