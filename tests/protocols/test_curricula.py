"""Stages with their own task, families and criterion, whether a suite's or a model's shaping."""

import json
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import cogrel

# It keeps the ink of every training image, so that a test can tell which trials it was shown.
WITNESS = """
    import torch
    from torch import nn

    class Witness(nn.Module):
        recipe = {"train_size": 8, "validation_size": 4, "test_size": 4, "epochs": 2, "augment": False,
                  "stop_accuracy": None}

        def __init__(self):
            super().__init__()
            self.bias = nn.Parameter(torch.zeros(2))
            self.register_buffer("seen", torch.zeros(8, 8, dtype=torch.long))
            self.register_buffer("steps", torch.zeros((), dtype=torch.long))

        def forward(self, images):
            if self.training and len(images) == 8:
                self.seen[self.steps % 8] = (images.amin(1) < 1).sum((1, 2)).sort().values
                self.steps += 1
            return self.bias.expand(len(images), 2)
"""


@pytest.fixture
def witness(write):
    return f"{write('witness.py', WITNESS)}:Witness"


def only_run(folder="out"):
    (run,) = Path(folder, "runs").iterdir()
    return run


def shown(run):
    state = load_file(run / "weights.safetensors")
    return state["seen"][: state["steps"]].tolist()


def ink(task, family="original"):
    trials = cogrel.trials(task, family, n=8, split="train")
    return sorted(int((torch.from_numpy(trial.images()[0]).amin(2) < 255).sum()) for trial in trials)


def test_each_stage_trains_on_its_own_trials_and_only_what_came_before_is_trained(write, witness):
    write(
        "s.yaml",
        """
        kind: suite
        tasks: sd
        train: original
        test: [original, lines, arrows]
        stages:
          - {task: mts, epochs: 1}
          - {train: lines, name: bars}
          - {}
        """,
    )
    results = cogrel.evaluate(out="out", models=witness, suites="s.yaml").squeeze()
    assert shown(only_run()) == [ink("mts"), *[ink("sd", "lines")] * 2, *[ink("sd")] * 2]
    trained = results["trained"].to_series()
    assert trained.index[trained == 1].tolist() == ["bars/lines", "sd/original", "sd/lines"]
    assert len(trained) == 9


def test_shaping_comes_first_is_stated_and_leaves_the_tests_as_they_are(witness, shell):
    command = f"evaluate --model {witness} --task sd --test-family original --test-family lines"
    shell(f"{command} --out plain")
    printed = shell(f"{command} --set 'shaping=[shaping/sd-fixed, {{train: lines, epochs: 1}}]' --out out")
    assert shown(only_run()) == [*[ink("shaping/sd-fixed")] * 2, ink("sd", "lines"), *[ink("sd")] * 2]
    assert "Shaped first, with shaping/sd-fixed, lines: witness.py:Witness." in " ".join(
        printed.stdout.split()
    )
    plain, shaped = (pd.read_csv(f"{name}/results.csv") for name in ("plain", "out"))
    assert (plain["trained"].tolist(), shaped["trained"].tolist()) == ([True, False], [True, True])
    assert shaped["shaping"].tolist() == ["shaping/sd-fixed, lines"] * 2
    assert cogrel.load_responses("plain")["id"].equals(cogrel.load_responses("out")["id"])
    assert pd.read_csv(only_run() / "curve.csv")["trials_seen"].tolist() == [8, 16, 24, 32, 40]
    assert "Shaped first" in cogrel.report("out", audit="none").read_text()


def test_a_criterion_ends_its_stage_and_shaping_never_meets_the_criterion_of_the_task(matcher):
    shaping = [{"items": 4, "criterion": 0.6, "epochs": 3}]
    settings = {"shaping": shaping, "epochs": 3, "validation_size": 20}
    cogrel.evaluate(out="out", models=matcher, tasks="mts", test_families="original", settings=settings)
    curve = pd.read_csv(only_run() / "curve.csv")
    assert curve["stage"].tolist() == ["4-items", "mts", "mts", "mts"]
    assert curve["validation_accuracy"].min() > 0.9
    learning = cogrel.compare("out").tables["learning"]
    assert learning.loc[learning["source"] == "these results", "trials"].tolist() == [16]


def test_editing_a_shaping_task_makes_a_new_run(write, witness, epochs_trained):
    for jitter, epochs in ((2, 4), (2, 4), (3, 8)):
        pair = f"{{count: 2, at: [32, 64], step: [64, 0], jitter: {jitter}}}"
        write("easy.yaml", f"{{kind: task, extends: sd, objects: {{pair: {pair}}}}}")
        asked = {"tasks": "sd", "test_families": "lines", "settings": {"shaping": ["easy.yaml"]}}
        cogrel.evaluate(out="out", models=witness, **asked)
        assert len(epochs_trained) == epochs


@pytest.mark.parametrize(
    ("suite", "shaping", "message"),
    [
        ("premack", ["art/dist3"], "cannot be a stage in learning sd"),
        ("premack", ["rmts-object-match"], "tests a preference"),
        ("premack", [4, 4], "Give each stage once"),
        ("premack", [{"itmes": 4}], "items"),
        ("premack", [{"criterion": 85}], "criterion"),
        ("set-size", [4], "decides which items are trained on"),
    ],
)
def test_shaping_that_cannot_work_is_refused_before_training(
    witness, epochs_trained, suite, shaping, message
):
    with pytest.raises(cogrel.CogrelError, match=message):
        cogrel.evaluate(out="out", models=witness, suites=suite, tasks="sd", settings={"shaping": shaping})
    assert epochs_trained == []


def test_a_models_own_shaping_gives_way_to_a_suite_that_limits_the_items(write):
    write("s.yaml", "{kind: suite, extends: set-size, tasks: mts, stages: [4]}")
    settings = {"train_size": 8, "test_size": 2, "epochs": 1, "epoch_size": 8}
    cogrel.evaluate(out="out", models="rvit-small", suites="s.yaml", settings=settings)
    assert json.loads((only_run() / "run.json").read_text())["recipe"]["shaping"] == []
    assert pd.read_csv(only_run() / "curve.csv")["stage"].tolist() == ["4-items"]


def test_shaping_with_more_items_than_a_family_has_uses_them_all(witness, write):
    asked = {"models": witness, "tasks": "sd", "train_families": "lines", "test_families": "lines"}
    cogrel.evaluate(out="out", settings={"shaping": [24]}, **asked)
    assert len(shown(only_run())) == 4
    write("s.yaml", "{kind: suite, extends: premack, stages: [24]}")
    # In a pair, its scale is a whole number from 10 to 22.
    with pytest.raises(cogrel.CogrelError, match="has only 13 distinct objects"):
        cogrel.evaluate(out="strict", suites="s.yaml", **asked)
