"""What a model is fed, and what it is told when its name or preprocessing is wrong."""

import json
from pathlib import Path

import pytest
import torch
from torch import nn

import cogrel
from cogrel.models.catalogue import cards
from cogrel.models.slots.autoencoder import SlotAutoencoder
from cogrel.models.slots.weights import save_slot_weights
from cogrel.protocols.request import Request
from cogrel.studies.plan import plan

SMALL = {"resolution": 16, "width": 16, "encoder_depth": 2}
RANGES = {"art/sd": [0, 1], "art/rmts": [0, 1], "art/dist3": [-1, 1], "art/id": [-1, 1]}


def black_and_white(network):
    pixels = torch.tensor([0, 255], dtype=torch.uint8).view(2, 1, 1, 1).expand(2, 3, 32, 32)
    return network.preprocess(pixels).flatten(1).mean(1).tolist()


@pytest.mark.parametrize("task", RANGES)
def test_art_has_the_published_ranges_with_one_encoder(tmp_path, task):
    info = cogrel.TaskInfo(name="", n_answers=2, n_objects=2)
    save_slot_weights(SlotAutoencoder(info, input_range="unit", **SMALL), path := tmp_path / "unit")
    network = cogrel.create_model("slot-rn", task=task, weights=str(path), **SMALL)
    assert black_and_white(network) == pytest.approx(RANGES[task], abs=1e-5)
    for name in ("ocrabs", *(name for name in cards() if name.startswith("slot-"))):
        assert (
            cards()[name].settings(task, "quick")["model.input_range"]
            == network.model.encoder.options["input_range"]
        )
    save_slot_weights(SlotAutoencoder(info, input_range="inverted", **SMALL), path)
    with pytest.raises(cogrel.CogrelError, match="input_range=inverted"):
        cogrel.create_model("slot-rn", task=task, weights=str(path), **SMALL)


@pytest.mark.parametrize(
    ("model", "task", "settings", "released", "kept"),
    [
        ("ocrabs", "art/dist3", {}, "5113c6dad8", False),
        ("slot-rn", "art/id", {}, "657e987a0a", False),
        ("ocrabs", "art/rmts", {}, "369244af7b", True),
        ("ocrabs", "art/id", {"model.input_range": "signed"}, "214b4e7ab3", True),
        ("ocrabs", "art/id", {"model.input_range": "inverted"}, "7cd6c4fedf", True),
        ("gamr", "art/dist3", {}, "81af73d621", True),
    ],
)
def test_only_runs_with_the_wrong_range_lose_their_keys(model, task, settings, released, kept):
    request = Request(None, {"models": model, "tasks": task, "suites": "art-m95", "settings": settings})
    assert (plan(request, Path())[0].design.key[:10] == released) == kept


def test_a_study_pretrains_once_and_each_task_keeps_its_range():
    runs = plan(Request("webb/art", {"models": "ocrabs", "suites": "art-m95", "seeds": 1}), Path())
    fed = {run.design.protocol.task.name: run.design.value("model.input_range") for run in runs}
    assert fed == {task: "signed" if low < 0 else "unit" for task, (low, _) in RANGES.items()}
    assert len({run.design.pretraining.key for run in runs}) == 1


def test_rmts_disjoint_is_trained_as_rmts_is():
    for card in cards().values():
        for scale in ("quick", "paper"):
            assert card.settings("rmts-disjoint", scale) == card.settings("rmts", scale)


def with_preprocessing(**steps):
    def build(n_answers):
        model = nn.Sequential(nn.Flatten(), nn.Linear(3 * 64 * 64, n_answers))
        model.preprocessing = cogrel.Preprocessing(**steps)
        return model

    return cogrel.create_model(build)


def test_one_number_is_a_square_size():
    pixels = torch.rand(2, 3, 128, 128)
    resized = with_preprocessing(size=64).preprocess(pixels)
    assert resized.shape == (2, 3, 64, 64)
    assert torch.equal(resized, with_preprocessing(size=(64, 64)).preprocess(pixels))


@pytest.mark.parametrize(
    "steps",
    [
        *({"size": size} for size in (0, 64.5, "64", (64,), (64, 64, 3), (64, None))),
        {"size": 64, "interpolation": "nearest"},
        {"mean": ("grey",)},
    ],
)
def test_other_preprocessing_is_refused_by_name(steps):
    with pytest.raises(cogrel.CogrelError, match=rf"`preprocessing\.{list(steps)[-1]}`"):
        with_preprocessing(**steps)


@pytest.mark.parametrize("config", [{"architectures": ["Dinov2Model"]}, {"architecture": "other"}])
def test_another_librarys_checkpoint_is_not_blamed_on_the_connection(write, config):
    write("dinov2-small/config.json", json.dumps(config))
    with pytest.raises(cogrel.CogrelError, match=r"not a timm model.*timm:vit_small_patch14_dinov2\.lvd142m"):
        cogrel.create_model("timm:local-dir:dinov2-small")


@pytest.mark.slow
def test_a_repository_of_another_library_is_not_a_timm_model():
    with pytest.raises(cogrel.CogrelError, match="not a timm model"):
        cogrel.create_model("timm:hf-hub:facebook/dinov2-small")
