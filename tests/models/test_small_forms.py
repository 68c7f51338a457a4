"""The small forms: their cards, the parts that are their own, and the slot weights that come with cogrel."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from torch.nn import functional
from written_runs import hits, write_run

import cogrel
from cogrel._support.files import file_digest
from cogrel.models.architectures.gamr import GuidedController
from cogrel.models.catalogue import cards, split_settings
from cogrel.models.layers.ink import GRID, InkEncoder, far_apart
from cogrel.models.slots.weights import slot_weights_file

SMALL = [name for name, card in cards().items() if card.small_form_of]
BRIEF = {"train_size": 8, "test_size": 2, "epochs": 1, "epoch_size": 8}


def pixels_of(trials):
    return torch.from_numpy(np.concatenate([trial.images() for trial in trials])).movedim(-1, 1)


def test_each_is_its_published_class_and_says_that_it_is_not_the_published_model():
    published = {cards()[name].small_form_of for name in SMALL}
    assert published == {"resnet50", "gamr", "rvit", "sa-rn", "ocra", "ocrabs"}
    for card in map(cards().get, SMALL):
        assert card.source == cards()[card.small_form_of].source
        assert card.departures and "not the published model" in card.description


@pytest.mark.parametrize("name", SMALL)
def test_shaping_has_no_family_but_that_of_training(name):
    tasks = cogrel.describe("tasks")
    for task in ("mts", "sd", "sosd", "rmts"):
        for stage in split_settings(cards()[name].settings(task, "quick"))[0].get("shaping", ()):
            assert "train" not in stage and stage.get("task", task) in tasks


@pytest.mark.slow
@pytest.mark.parametrize("name", SMALL)
def test_each_at_its_real_size_fits_a_small_set_of_real_trials(name):
    torch.manual_seed(0)
    options = {"pretrained": False} if name == "resnet-small" else {}
    network, trials = cogrel.create_model(name, task="mts", **options), list(cogrel.trials("mts", n=16))
    pixels, labels = pixels_of(trials), torch.tensor([trial.label for trial in trials])
    optimiser = torch.optim.Adam([p for p in network.parameters() if p.requires_grad], 1e-3)
    for _ in range(400):
        optimiser.zero_grad()
        loss, logits = network.loss(pixels, labels)
        if torch.equal(logits.argmax(1), labels):
            return
        loss.backward()
        optimiser.step()
    pytest.fail(f"{name} did not fit 16 trials")


@given(st.integers(0, 40), st.integers(0, 40))
def test_the_features_of_an_object_do_not_depend_on_where_it_lies_among_the_cells(y, x):
    torch.manual_seed(0)
    encoder, shape = InkEncoder(1, 8, 2, 64), torch.rand(13, 13).round()
    images = torch.zeros(2, 1, 64, 64)
    images[0, 0, 20:33, 20:33] = images[1, 0, y + 4 : y + 17, x + 4 : x + 17] = shape
    ink, local, _ = encoder(images)
    first, moved = (local * ink[:, None]).sum((2, 3)) / ink.sum((1, 2))[:, None]
    torch.testing.assert_close(first, moved, atol=1e-4, rtol=1e-4)


@given(st.sets(st.integers(0, GRID**2 - 1), min_size=1, max_size=6))
def test_slots_start_one_on_each_dot(dots):
    ink = torch.zeros(1, GRID**2)
    ink[0, list(dots)] = 1
    assert set(far_apart(ink.view(1, GRID, GRID), len(dots))[0].tolist()) == dots


@pytest.mark.parametrize("task", ["mts", "sd", "sosd", "rmts"])
def test_the_shipped_slots_hold_one_object_each(task):
    network, trials = cogrel.create_model("ocrabs-small", task=task), list(cogrel.trials(task, n=40))
    with torch.no_grad():
        maps = network.model.slot_masks(network.preprocess(pixels_of(trials)))
    scores = []
    for trial, slots in zip(trials, functional.interpolate(maps, 128).argmax(1).numpy(), strict=True):
        objects = trial.masks()
        scores.append(adjusted_rand_score(objects.argmax(0)[objects.any(0)], slots[objects.any(0)]))
    assert np.mean(scores) > 0.9


def test_the_shipped_weights_never_change_under_their_name():
    # Runs know them by name alone. Ship other weights under another name.
    assert file_digest(slot_weights_file("cogrel/premack")).startswith("4ec4c7f065fba3bf")


def test_the_family_that_slots_were_pretrained_on_counts_as_trained(write):
    asked = {"tasks": "mts", "train_families": "lines", "test_families": ["lines", "original", "arrows"]}
    for pretrained, expected in ((True, [1, 1, 0]), (False, [1, 0, 0])):
        settings = BRIEF | {"model.pretrained": pretrained}
        results = cogrel.evaluate(out=f"out-{pretrained}", models="ocrabs-small", settings=settings, **asked)
        assert results["trained"].squeeze().values.tolist() == expected


def test_the_report_lists_the_departures(tmp_path):
    write_run(tmp_path, "ocra-small", {"original": hits(0.9)})
    page = cogrel.report(tmp_path, audit="none").read_text()
    assert "ocra-small is not the published ocra." in page and "It takes 3 glimpses" in page


@pytest.mark.parametrize("average", [True, False])
def test_a_gamr_that_averages_is_unmoved_by_the_size_of_its_feature_map(average):
    torch.manual_seed(0)
    sizes = {"steps": 3, "hidden": 16, "heads": 2, "dropout": 0.0}
    controller, tokens = (
        GuidedController(8, 2, context_norm=False, average=average, **sizes),
        torch.randn(3, 5, 8),
    )
    assert torch.allclose(controller(tokens), controller(tokens.repeat(1, 4, 1)), atol=1e-5) == average


def test_an_ocra_that_starts_wide_first_looks_at_the_whole_image():
    network = cogrel.create_model("ocra-small", task="sd").eval()
    centres, extents = network.model.glimpses(network.preprocess(pixels_of(cogrel.trials("sd", n=2))))
    assert centres.flatten().tolist() == pytest.approx([64] * 12, abs=1)
    assert extents.flatten().tolist() == pytest.approx([126] * 12, abs=2)


def test_a_full_size_model_on_a_cpu_gives_its_time_and_names_its_small_form(shell):
    said = " ".join(shell("evaluate --model ocra --task mts --device cpu --dry-run --out out").output.split())
    assert "ocra-small" in said and "up to about" in said
