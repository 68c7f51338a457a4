"""ART, read back from its pixels."""

from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogrel
from cogrel.stimuli.families.hold_out import _shuffled
from cogrel.stimuli.storage.jitter import JitteredTrials
from cogrel.stimuli.stream import open_stream

COLUMNS = {"art/sd": (0, 64, 128), "art/rmts": (0, 64, 128), "art/dist3": (0, 51, 90, 128)}
COLUMNS["art/id"] = COLUMNS["art/dist3"]


def cells(image, task):
    """The pixels in each cell, cropped to their ink, row by row."""
    edges, found = COLUMNS[task], []
    for row in [image] if task == "art/sd" else [image[:64], image[64:]]:
        for cell in np.split(row[..., 0], edges[1:-1], axis=1):
            ys, xs = np.nonzero(cell < 255)
            found.append(cell[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1].tobytes())
    return found


def pattern(row):
    return [row.index(icon) for icon in row]


RULES = {
    "art/rmts": lambda c: pattern(c[:2]) == pattern(c[2:]),
    "art/dist3": lambda c: sorted(c[:3]) == sorted(c[3:]),
    "art/id": lambda c: pattern(c[:3]) == pattern(c[3:]),
}


@cache
def sample(task, n=240, **where):
    return list(cogrel.trials(task, n=n, **where))


def icons(trials, task):
    return {icon for trial in trials for image in trial.images() for icon in cells(image, task)}


@pytest.mark.parametrize("task", RULES)
def test_only_the_labelled_image_follows_the_rule(task):
    for trial in sample(task):
        follows = [RULES[task](cells(image, task)) for image in trial.images()]
        assert follows == [label == trial.label for label in range(len(follows))]


def test_same_is_label_0():
    for trial in sample("art/sd"):
        assert len(set(cells(trial.images()[0], "art/sd"))) == trial.label + 1


@pytest.mark.parametrize(("task", "cases"), [("art/rmts", 2), ("art/dist3", 1), ("art/id", 3)])
def test_every_case_is_balanced_at_every_place(task, cases):
    counts = Counter((trial.label, trial.case) for trial in sample(task))
    assert len(counts) == cases * len(sample(task)[0].scenes)
    assert max(abs(count - 240 / len(counts)) for count in counts.values()) <= 2


def test_each_foil_comes_at_every_place():
    places = Counter((k, scene[-1].name) for t in sample("art/id") for k, scene in enumerate(t.scenes))
    assert len(places) == 16 and min(places.values()) > 35


@pytest.mark.parametrize("task", COLUMNS)
@pytest.mark.parametrize("m", [50, 95])
def test_no_held_out_icon_reaches_training(task, m):
    train, validation, test = (
        icons(sample(task, 60, suite=f"art-m{m}", split=split), task)
        for split in ("train", "validation", "test")
    )
    assert (train | validation).isdisjoint(test)
    assert 5 <= len(train | validation) <= 100 - m and 30 < len(test) <= m


def test_each_run_holds_out_icons_of_its_own():
    first, second = (sample("art/sd", 40, suite="art-m95", split="train", run_seed=seed) for seed in (0, 1))
    assert len(icons(first, "art/sd") | icons(second, "art/sd")) > 7


def pairs(trials):
    return [tuple(item.parameters["character"] for item in trial.objects) for trial in trials]


def test_the_smallest_training_set_has_every_different_pair_once():
    counts = Counter(pairs(sample("art/sd", 40, suite="art-m95", split="train")))
    assert sorted(counts.values()) == [1] * 20 + [4] * 5


def test_with_no_icon_held_out_the_problems_are_split():
    train = set(pairs(sample("art/sd", 4000, suite="art-m0", split="train")))
    test = set(pairs(sample("art/sd", 990, suite="art-m0")))
    assert train.isdisjoint(test)
    assert Counter(a == b for a, b in test) == {True: 5, False: 495}


@given(st.integers(1, 300), st.binary(max_size=4))
def test_the_order_of_problems_is_a_permutation(total, key):
    assert sorted(_shuffled(number, total, key) for number in range(total)) == list(range(total))


def test_jitter_moves_the_icons_and_keeps_the_problem():
    trials, indices = JitteredTrials(open_stream("art/id", "art/icons"), 8, "scene"), np.arange(8)
    first, second = (trials.images(indices, np.random.default_rng(seed)) for seed in (0, 1))
    assert trials.labels.tolist() == [trial.label for trial in sample("art/id")[:8]]
    for a, b in zip(first.reshape(-1, 128, 128, 3), second.reshape(-1, 128, 128, 3), strict=True):
        assert cells(a, "art/id") == cells(b, "art/id") and not np.array_equal(a, b)


def test_choices_are_jittered_apart_unless_aligned():
    trial = sample("art/dist3")[0]
    assert len({image[:64].tobytes() for image in trial.images()}) == 4
    assert len({image[:64].tobytes() for image in trial.images("aligned-choices")}) == 1
    assert trial.images("objects").shape[0] == 9


@pytest.mark.parametrize("task", COLUMNS)
@pytest.mark.parametrize("family", ["original", "arrows", "controlled/original"])
def test_the_rules_work_with_other_families(task, family):
    for trial in cogrel.trials(task, family, n=2):
        shown = [[item.identity for item in scene] for scene in trial.scenes]
        if task in RULES:
            assert [RULES[task](scene) for scene in shown].index(True) == trial.label
        else:
            assert len(set(shown[0])) == trial.label + 1


def test_the_displays_hold_no_icon():
    symbols = {i.parameters["character"] for t in sample("art/displays-6") for i in t.objects}
    assert len(symbols) > 150
    assert symbols.isdisjoint(icon for pair in pairs(sample("art/sd", 990)) for icon in pair)


def test_a_foil_that_is_right_too_is_an_error(write):
    write("t.yaml", "kind: task\nextends: art/rmts\nalways: [{same: source}, {same: target}, {same: foil}]")
    with pytest.raises(cogrel.CogrelError, match="the choice 'foil' is right as well"):
        list(cogrel.trials("t.yaml", n=1))


@pytest.mark.slow
def test_choices_are_written_and_read_as_a_folder(shell):
    shell("generate art/id -n 4 --suite art-m95 --masks --out set")
    table = pd.read_csv("set/trials.csv")
    assert table["role"].unique().tolist() == ["choice"] and table["index"].tolist() == [0, 1, 2, 3] * 4
    assert len(pd.read_csv("set/objects.csv")) == len(list(Path("set/masks").iterdir())) == 4 * 4 * 6
    shell(
        "evaluate --model small-cnn --task art/id --suite art-m95 --test-folder set --seeds 2 "
        "--train-size 8 --test-size 4 --epochs 1 --out results"
    )
    responses = cogrel.load_responses("results").set_index(["seed", "condition"]).sort_index()
    assert responses.loc[0, "set"]["id"].tolist() == responses.loc[0, "held-out"]["id"].tolist()
    assert (
        responses.loc[0, "set"]["probability"].tolist()
        == responses.loc[0, "held-out"]["probability"].tolist()
    )
    assert set(responses.loc[1, "held-out"]["id"]).isdisjoint(table["id"])
    rows = pd.read_csv("results/results.csv").query("condition == 'held-out' and seed == 0")
    by_case = responses.loc[0, "held-out"].groupby("case")["correct"].mean()
    assert {case: rows[f"accuracy_{case}"].item() for case in by_case.index} == by_case.to_dict()
