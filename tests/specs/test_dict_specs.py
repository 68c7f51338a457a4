"""A dict is taken wherever a spec is, and means what a file with its keys does."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cogrel

RED = {"extends": "lines", "Style": {"color": "#ff0000", "line-width": np.int64(1)}}
TASK = {"extends": "sd", "question": "Gleich? \N{DUCK}"}


def test_a_dict_draws_the_trials_of_its_file(write):
    write("lab/red.yaml", 'kind: family\nextends: lines\nstyle: {colour: "#ff0000", line_width: 1}')
    expected = list(cogrel.trials("sd", "lab/red.yaml", n=4))
    for family in (RED, {"kind": "family", "extends": Path("lab/red.yaml")}):
        for trial, same in zip(cogrel.trials(TASK, family, n=4), expected, strict=True):
            assert trial.id == same.id
            np.testing.assert_array_equal(trial.images(), same.images())
    assert np.unique(trial.images().reshape(-1, 3), axis=0).tolist() == [[255, 0, 0], [255, 255, 255]]


def test_the_functions_that_take_a_spec_take_a_dict(write):
    assert cogrel.validate({"kind": "task", **TASK}) == "task"
    with Image.open(cogrel.preview(TASK, RED, out="sheet.png", examples=1)) as sheet:
        assert (np.asarray(sheet) == [255, 0, 0]).all(axis=2).any()
    assert (cogrel.generate(TASK, RED, n=2, out="set") / "trials.csv").is_file()
    assert cogrel.create_model("small-cnn", task={"extends": "art/dist3"}).task.n_answers == 4


def test_a_study_of_dicts_tells_them_apart_and_is_not_done_twice(matcher, no_figures, epochs_trained):
    blue = RED | {"Style": {"color": "blue"}}
    specs = {"tasks": {"extends": "mts"}, "train_families": RED, "test_families": [RED, blue]}
    for _ in range(2):
        results = cogrel.evaluate({"seeds": 1}, models=matcher, out="out", **specs)
    assert [name.partition("-")[0] for name in results["condition"].values] == ["lines", "lines"]
    assert len(epochs_trained) == 1


@pytest.mark.parametrize(
    ("family", "message"),
    [
        ({"extends": "lines", "padding:3": None}, "Put a space after the colon, as in `padding: 3`"),
        ({"extends": "lines", "stile": {}}, "<dict>: 'stile' is not a known key. Did you mean 'style'"),
        ({"kind": "task", "extends": "sd"}, "is a task, but a family is needed"),
        ({"extends": "lines", "style": {"colour": print}}, "holds only numbers, text, lists and dicts"),
        (["lines", "arrows"], "A spec cannot be a list"),
        (3, "A spec cannot be"),
    ],
)
def test_mistakes_are_explained(family, message):
    with pytest.raises(cogrel.CogrelError, match=message):
        cogrel.trials("sd", family, n=1)
