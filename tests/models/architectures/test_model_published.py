"""The sizes and recipes of Puebla & Bowers (2024) and of Webb, Mondal & Cohen (2023)."""

import pytest
import torch
from model_helpers import PREMACK, SD

from benchmarks.model_setup import card
from cogrel.models.catalogue import cards, split_settings
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import find_architecture
from cogrel.models.recipe import Recipe
from cogrel.models.slots.autoencoder import SlotAutoencoder

TASKS = PREMACK | {
    "svrt/1": TaskInfo(name="svrt/1", n_answers=2, n_objects=2),
    "art/sd": TaskInfo(name="art/sd", n_answers=2, n_objects=2),
    "art/dist3": TaskInfo(name="art/dist3", n_answers=4, n_objects=9, image_per_choice=True),
    "clevr-art/id": TaskInfo(name="clevr-art/id", n_answers=4, n_objects=9, image_per_choice=True),
}


def published(name, task, **changes):
    options = split_settings(cards()[name].settings(task, "paper"))[1] | changes
    with torch.device("meta"):
        return find_architecture(name).rebuild(TASKS[task], options).model


def recipe(name, task, scale="paper", suite=""):
    return Recipe(**split_settings(card(name).settings(task, scale, suite))[0])


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(
    ("name", "task", "options", "expected"),
    [
        ("resnet50", "sd", {}, 23_512_130),
        ("clip-vit", "sd", {}, 86_193_666),
        # The authors' class has 1,024 more, in a layer norm that it never calls.
        ("rvit", "sd", {}, 3_084_435),
        ("sa-rn", "sd", {}, 989_638),
        ("sa-rn", "rmts", {}, 989_638),
        ("ocra", "sd", {}, 4_698_732),
        ("ocra", "mts", {}, 4_812_396),
        ("ocra", "sosd", {}, 4_850_284),
        ("ocra", "rmts", {}, 4_926_060),
        ("gamr", "sd", {}, 6_650_562),
        ("gamr", "rmts", {}, 6_650_562),
        ("ocrabs", "sd", {}, 4_748_801),
        ("ocrabs", "sd", {"depth": 6}, 1_193_729),
        ("esbn", "sd", {}, 3_875_813),
        ("esbn", "sd", {"resolution": 32}, 1_909_733),
        ("ocrabs", "art/dist3", {}, 1_193_729),
        ("ocrabs", "svrt/1", {}, 4_748_801),
        ("ocrabs", "clevr-art/id", {}, 4_748_801),
        ("ocrabs", "art/sd", {"relations": False}, 1_185_281),
        ("slot-transformer", "art/sd", {}, 1_185_281),
        ("slot-transformer", "svrt/1", {}, 4_740_353),
        ("slot-rn", "art/dist3", {}, 263_553),
        ("slot-in", "art/dist3", {}, 47_969),
        ("slot-corelnet", "art/dist3", {}, 9_857),
        ("slot-corelnet", "clevr-art/id", {}, 13_185),
        ("slot-esbn", "art/dist3", {}, 1_711_492),
        ("slot-gamr", "art/dist3", {}, 1_464_449),
        ("attn-resnet", "svrt/1", {}, 24_563_778),
        ("mae", "art/dist3", {}, 110_999_808),
        ("mae", "art/dist3", {"width": 1024, "depth": 24, "heads": 16}, 328_452_352),
    ],
)
def test_trained_parameters(name, task, options, expected):
    assert (
        sum(p.numel() for p in published(name, task, **options).parameters() if p.requires_grad) == expected
    )


def test_parameters_of_the_slot_autoencoder():
    grey = SlotAutoencoder(SD)
    assert (count(grey), count(grey.encoder)) == (877_762, 363_968)
    assert count(SlotAutoencoder(SD, grey=False)) == 882_116


def test_sizes_that_depend_on_the_task():
    def across(name, read):
        return [read(published(name, task)) for task in PREMACK]

    assert list(PREMACK) == ["mts", "sd", "sosd", "rmts"]
    assert across("sa-rn", lambda model: model.attention.slots) == [4, 3, 5, 7]
    assert across("sa-rn", lambda model: model.reconstruction_epochs) == [0, 0, 0, 100]
    assert across("ocra", lambda model: model.steps) == [20, 10, 30, 30]
    assert across("ocra", lambda model: model.eval_after_first_batch) == [True] * 4
    assert across("gamr", lambda model: model.controller.steps) == [4, 4, 6, 8]
    assert across("ocrabs", lambda model: model.encoder.attention.slots) == [6] * 4


def schedule(settings):
    if settings.schedule == "step":
        reached = [epoch for epoch in settings.milestones if epoch < settings.epochs]
        return f"x{settings.decay} after {reached[0]}" if reached else "constant"
    return f"x{settings.decay} plateau {settings.patience}" if settings.schedule == "plateau" else "constant"


AFTER_20, AFTER_50, PLATEAU = "x0.1 after 20", "x0.1 after 50", "x0.1 plateau 10"

# Epochs, rates, batches and schedules, each for MTS, SD, SOSD and RMTS.
RECIPES = {
    "resnet50": (
        [100, 100, 100, 200],
        [5e-5, 1e-4, 5e-5, 5e-5],
        [64] * 4,
        [AFTER_50, "constant", AFTER_50, "x0.1 after 150"],
    ),
    "rvit": ([100, 200, 100, 100], [1e-4] * 4, [64] * 4, ["constant", "x0.1 after 160", *["constant"] * 2]),
    "sa-rn": (
        [300, 400, 400, 400],
        [4e-4, 4e-4, 1e-4, 1e-4],
        [32, 64, 24, 16],
        [*[AFTER_20] * 3, "x0.5 after 200"],
    ),
    "ocra": ([100, 100, 200, 200], [7e-4, 1e-3, 7e-4, 7e-4], [128] * 4, ["constant"] * 4),
    "gamr": ([100, 100, 150, 200], [1e-5] * 4, [64] * 4, ["constant"] * 4),
    "ocrabs": (
        [300, 300, 100, 200],
        [4e-4, 4e-4, 4e-6, 4e-5],
        [32] * 4,
        [AFTER_20, AFTER_20, PLATEAU, "x0.1 plateau 20"],
    ),
    "clip-vit": ([100] * 4, [1e-6, 1e-5, 1e-6, 1e-6], [64, 64, 32, 32], [PLATEAU] * 4),
    "esbn": ([50] * 4, [5e-4] * 4, [32] * 4, ["constant"] * 4),
}


@pytest.mark.parametrize("name", RECIPES)
def test_recipes(name):
    found = [recipe(name, task) for task in PREMACK]
    rows = [(each.epochs, each.learning_rate, each.batch_size, schedule(each)) for each in found]
    assert rows == list(zip(*RECIPES[name], strict=True))
    for each in found:
        assert each.optimiser == ("adamw" if name == "clip-vit" else "adam")
        assert each.weight_decay == {"clip-vit": 0.01, "rvit": 1e-5}.get(name, 0)
        assert each.clip_norm == (10 if name == "ocra" else None)
        assert (each.stop_accuracy, each.warmup_steps, each.cached_draws) == (0.99, 0, 0)


def test_pretraining_recipe():
    found = recipe("slot-autoencoder", "sd")
    assert (found.batch_size, found.warmup_steps, found.learning_rate) == (64, 18_000, 4e-4)
    assert found.learning_rate * found.decay == pytest.approx(8e-5)
    assert (*found.milestones, found.epochs) == (1500, 1500 + 3510)


@pytest.mark.parametrize(
    ("suite", "expected"),
    [
        ("art-displays", (32, 8e-5, 750, 150_000, "constant")),
        ("svrt-500", (64, 4e-4, 1350 + 4620, 9000, "x0.2 after 1350")),
        ("svrt-1000", (64, 4e-4, 1500 + 3510, 18_000, "x0.2 after 1500")),
        ("clevr-art-displays", (32, 8e-5, 1000, 90_000, "constant")),
    ],
)
def test_pretraining_recipes_of_table_s4(suite, expected):
    each = recipe("slot-autoencoder", "", suite=suite)
    assert (each.batch_size, each.learning_rate, each.epochs, each.warmup_steps, schedule(each)) == expected


def on_art(name, setting):
    """Return a row for each of SD, RMTS, distribution-of-3 and identity rules, at m = 0, 50, 85 and 95."""
    return [
        [getattr(recipe(name, f"art/{task}", suite=f"art-m{m}"), setting) for m in (0, 50, 85, 95)]
        for task in ("sd", "rmts", "dist3", "id")
    ]


@pytest.mark.parametrize("name", ["ocrabs", "slot-transformer", "slot-rn", "slot-in", "slot-corelnet"])
def test_recipes_of_tables_s6_and_s10(name):
    assert on_art(name, "epochs") == [[100, 100, 100, last] for last in (600, 400, 400, 100)]
    found = [recipe(name, task) for task in ("art/sd", "svrt/7", "clevr-art/rmts", "clevr-art/id")]
    rows = [(each.learning_rate, each.batch_size, each.epochs) for each in found]
    assert rows == [(8e-5, 16, 100), (4e-5, 32, 2000), (8e-5, 16, 50), (8e-5, 16, 200)]


def test_recipes_of_tables_s7_to_s9():
    assert on_art("slot-esbn", "epochs") == [[150, 150, 150, last] for last in (200, 200, 200, 150)]
    epochs = [[50, 50, 100, 200], [100, 50, 50, 300], [100, 150, 150, 300], [100, 100, 50, 100]]
    assert on_art("slot-gamr", "epochs") == epochs
    rates = [[1e-4, 5e-4, 5e-4, 1e-3], [5e-4, 1e-4, 5e-4, 5e-4], [5e-4, 1e-4, 5e-5, 5e-4], [5e-4] * 4]
    assert on_art("slot-gamr", "learning_rate") == rates


@pytest.mark.parametrize("name", [*RECIPES, "slot-autoencoder"])
@pytest.mark.parametrize("task", [*PREMACK, "a-task-with-no-recipe"])
def test_the_quick_scale_keeps_the_architecture(name, task):
    assert recipe(name, task, "quick").epochs < recipe(name, task).epochs
    options = split_settings(card(name).settings(task, "quick"))[1]
    assert options.pop("reconstruction_epochs", 0) == 0
    assert set(options) <= {"eval_after_first_batch"}
