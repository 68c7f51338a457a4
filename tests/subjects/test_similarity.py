"""The readout by similarity, against distances computed from the trials' pixels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import cogrel
from cogrel.specs.library import load
from cogrel.specs.task import TaskSpec
from cogrel.subjects.similarity.rule import Rule, accuracy

pytestmark = pytest.mark.usefixtures("no_figures")
ODDITY = str(Path(__file__).parents[2] / "examples/oddity.yaml")
N = 12
SIZES = {"train_size": N, "validation_size": 4, "test_size": N}


def answers_and_distances(task, family, shown, **options):
    settings = SIZES | {f"model.{key}": value for key, value in options.items()}
    cogrel.evaluate(out="out", models="pixels", tasks=task, test_families=family, settings=settings)
    images = [trial.images(shown) / 255 for trial in cogrel.trials(task, family, n=N)]
    metric = options.get("distance", "cosine")
    apart = np.array([cdist(*[each.reshape(len(each), -1)] * 2, metric) for each in images])
    return cogrel.load_responses("out")["response"].to_numpy(), apart


def test_matching_is_by_the_nearest_and_nothing_counts_as_trained(write):
    given, apart = answers_and_distances("mts", "original", "objects", centred=False, distance="euclidean")
    assert given.tolist() == apart[:, 0, 1:].argmin(axis=1).tolist()
    row = pd.read_csv("out/results.csv").iloc[0]
    assert (row["kind"], row["trained"]) == ("similarity", False)
    assert "handed the objects apart" in row["notices"]


@pytest.mark.parametrize(
    ("task", "family", "shown"),
    [("intruder", "quadrilaterals/kite", "centred-objects"), ("cvr/size", "cvr/contours", "scene")],
)
def test_oddity_is_by_the_furthest(write, task, family, shown):
    given, apart = answers_and_distances(task, family, shown)
    assert given.tolist() == apart.sum(axis=2).argmax(axis=1).tolist()


def test_a_threshold_is_fitted_on_the_training_family_alone(write):
    given, apart = answers_and_distances("sosd", "straight-lines", "centred-objects")
    threshold = json.loads(next(Path("out").rglob("test.json")).read_text())["threshold"]
    assert given.tolist() == ((apart[:, 0, 1] < threshold) == (apart[:, 2, 3] < threshold)).tolist()
    images = [t.images("centred-objects") for t in cogrel.trials("sosd", "original", n=N, split="train")]
    pairs = np.reshape(images, (2 * N, 2, -1)).astype(float)
    training = np.array([cdist(pair[:1], pair[1:], "cosine").item() for pair in pairs])
    assert threshold == pytest.approx(training[training > 1e-9].min() / 2, rel=1e-4)


def test_only_a_fitted_threshold_can_fail_to_learn_and_the_table_and_findings_agree(shell):
    small = "--test-family original --train-size 40 --test-size 20 --set model.readout=similarity"
    for task, marked in (("sd", True), ("mts", False)):
        printed = shell(
            f"evaluate --model pixels --task {task} {small} --set model.centred=false --out {task}"
        )
        assert ("†" in printed.stdout, "†" in printed.stderr) == (marked, marked)
        learned = pd.read_csv(f"{task}/results.csv")["learned"]
        assert learned.eq(False).all() if marked else learned.isna().all()


SOME_SAME = {
    "objects": {"items": {"count": 4}},
    "size": "panel",
    "answers": {"none": [{"different": "items"}], "some": [{"same": "items.1-2"}]},
}
OF_COPIES = [
    "mts",
    "sd",
    "sosd",
    "rmts",
    "art/rmts",
    "art/dist3",
    "art/id",
    "svrt/5",
    "svrt/7",
    "arrays/rmts-4",
]


@pytest.mark.parametrize("task", [*OF_COPIES, ODDITY, SOME_SAME])
def test_a_subject_that_knows_which_objects_are_copies_is_always_right(task):
    rule, trials = Rule(load(TaskSpec, task)), list(cogrel.trials(task, n=24))
    copies = np.array([[item.identity for item in trial.objects] for trial in trials])
    distances = (copies[:, rule.pairs[:, 0]] != copies[:, rule.pairs[:, 1]]).astype(float)
    assert accuracy(rule.evidence(distances, 0.5), np.array([trial.label for trial in trials])) == 1


@given(st.permutations(range(4)), st.integers(0, 100))
def test_the_order_of_scattered_objects_tells_it_nothing(order, seed):
    rule = Rule(load(TaskSpec, SOME_SAME))
    points = np.random.default_rng(seed).normal(size=(4, 3))
    first, second = (cdist(each, each)[*rule.pairs.T][None] for each in (points, points[order]))
    np.testing.assert_allclose(rule.evidence(first, 1), rule.evidence(second, 1), atol=1e-12)


def test_ties_are_guessed_and_said(write, shell):
    write(
        "flat.py",
        "from torch import nn\nclass Flat(nn.Module):\n    def forward(self, x): return x[:, :, 0, 0]",
    )
    options = "--set model.readout=similarity --set validation_size=4 --test-size 40 --seeds 3"
    printed = shell(f"evaluate --model flat.py:Flat --task mts --test-family lines {options} --out out")
    assert "were ties, and guessed" in printed.stdout and "1 run(s)" in printed.stderr
    assert 10 < cogrel.load_responses("out")["response"].sum() < 30


@pytest.mark.parametrize("task", ["svrt/2", "psvrt/sr"])
def test_a_task_with_no_such_rule_is_refused_before_any_work(shell, task):
    assert (
        "cannot be answered by similarity"
        in shell(f"evaluate --model pixels --task {task} --out o", 2).stderr
    )
    assert not Path("o").exists()


def test_a_file_or_folder_with_a_layers_name_makes_no_new_run(write, shell):
    command = "evaluate --model pixels --task mts --test-family lines --test-size 2 --set validation_size=2"
    shell(f"{command} --out similarity")
    write("output", "")
    assert "1 done, 0 to do" in shell(f"{command} --out similarity").stderr
