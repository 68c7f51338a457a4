"""Stages, arrays, preferences and transfer between tasks."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import cogrel
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import load
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.pool import Items
from cogrel.stimuli.stream import TrialStream


def looks(trial):
    return [image.tobytes() for image in trial.images("centred-objects")]


def test_pools_are_nested_and_novel_items_lie_outside_them():
    # This family has 121 distinct objects, so an unguarded draw would often be a training item.
    def items(pool, split):
        stream = TrialStream(load(TaskSpec, "sd"), load(FamilySpec, "rectangles"), split=split, items=pool)
        trials = list(stream.trials(range(300)))
        assert all((len(set(looks(trial))) == 1) == (trial.answer == "same") for trial in trials)
        return {look for trial in trials for look in looks(trial)}

    small, large = items(Items(8), "train"), items(Items(32), "train")
    assert (len(small), len(large)) == (8, 32)
    assert small < large and items(Items(8), "test") == small
    assert not items(Items(32, novel=True), "test") & large
    with pytest.raises(cogrel.CogrelError, match="has only 144 distinct objects"):
        items(Items(200), "train")


def test_one_learner_goes_through_the_stages(write, matcher, epochs_trained):
    write(
        "s.yaml",
        "{kind: suite, extends: set-size, tasks: mts, stages: [4, 8], settings: {stop_accuracy: null}}",
    )
    results = cogrel.evaluate(out="out", models=matcher, suites="s.yaml", settings={"epochs": 2}).squeeze()
    assert results["condition"].values.tolist() == [
        f"{n}-items/{c}" for n in (4, 8) for c in ("trained", "novel")
    ]
    assert results["trained"].values.tolist() == [1, 0, 1, 0]
    assert results["training_items"].values.tolist() == [4, 4, 8, 8]
    (run,) = Path("out/runs").iterdir()
    curve = pd.read_csv(run / "curve.csv")
    assert curve[["stage", "epoch", "trials_seen"]].values.tolist() == [
        [f"{4 if epoch < 3 else 8}-items", epoch, 8 * epoch] for epoch in (1, 2, 3, 4)
    ]
    # Adam moves a lone parameter by the learning rate at each step, so a fresh start would show.
    gains = [float(load_file(run / f"stages/{n}-items.safetensors")["gain"]) for n in (4, 8)]
    assert gains == pytest.approx([1.002, 1.004], abs=1e-4)
    early, late = (cogrel.load_responses("out", condition=f"{n}-items/novel") for n in (4, 8))
    assert early["id"].equals(late["id"]) and (late["probability"] > early["probability"]).any()

    cogrel.evaluate(out="out", models=matcher, suites="s.yaml", test_families="lines", settings={"epochs": 2})
    assert len(epochs_trained) == 4
    assert len(cogrel.stats("out").tables["accuracy"]) == 2


@pytest.mark.parametrize("bits", [1, 2, 3])
@pytest.mark.parametrize("task", ["sd", "rmts"])
def test_mixed_arrays_have_their_entropy(task, bits):
    for trial in cogrel.trials(f"arrays/{task}-entropy-{bits}", n=2):
        shares = np.array(list(Counter(looks(trial)[:16]).values())) / 16
        assert -(shares * np.log2(shares)).sum() == bits
        if task == "rmts":
            arrays = [set(looks(trial)[start : start + 16]) for start in (16, 32)]
            assert (len(arrays[trial.label]), len(arrays[1 - trial.label])) == (16, 1)


@pytest.mark.parametrize("n", [2, 4, 8, 12, 16])
def test_arrays_have_their_size(n):
    for trial in cogrel.trials(f"arrays/sd-{n}", n=2):
        assert (len(trial.objects), len(set(looks(trial)))) == (n, (1, n)[trial.label])
    for trial in cogrel.trials(f"arrays/rmts-{n}", n=4):
        sample, *candidates = (len(set(looks(trial)[k * n : k * n + n])) for k in range(3))
        assert sorted(candidates) == [1, n] and candidates[trial.label] == sample


def test_the_object_match_foil_opposes_the_relation():
    for trial in cogrel.trials("rmts-object-match", n=20):
        sample, *pairs = (set(looks(trial)[k : k + 2]) for k in (0, 2, 4))
        relational, foil = pairs[trial.label], pairs[1 - trial.label]
        assert len(relational) == len(sample) != len(foil)
        assert foil & sample and not relational & sample


class AlwaysFirst(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.tensor([5.0, 0.0]))

    def forward(self, images):
        return self.bias.expand(len(images), -1)


def test_a_preference_is_a_share_and_never_an_accuracy(write):
    settings = {"train_size": 4, "validation_size": 2, "test_size": 4, "epochs": 1}
    results = cogrel.evaluate(
        out="out", models=AlwaysFirst, suites="arrays-sd", tasks="arrays/sd-2", settings=settings
    )
    mixed = results.sel(condition="entropy-2").squeeze()
    assert np.isnan(mixed["accuracy"]) and np.isnan(mixed["n_correct"])
    assert mixed["share"].to_series().to_dict() == {"different": 0, "same": 1}
    assert results["accuracy"].sel(condition="size-8").item() == 0.5
    assert any("preference" in note for note in cogrel.stats("out").notes)


def test_transfer_between_tasks_needs_the_same_answers(write, shell, matcher):
    shell(f"evaluate --model {matcher} --suite cross-task --out out")
    rows = pd.read_csv("out/results.csv")
    assert rows[["task", "condition_task", "trained"]].values.tolist() == [
        ["mts", "mts", True],
        ["mts", "rmts", False],
    ]
    write("s.yaml", "kind: suite\ntasks: sd\ntrain: original\ntest: [{task: sosd}]")
    assert "s.yaml:4: A model trained on sd cannot be tested on sosd" in shell("validate s.yaml", 2).stderr
