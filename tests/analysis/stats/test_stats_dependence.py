"""The warning that rows are not independent: where it is due, and only there."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cogrel.analysis.stats import stats

LME4 = Path(__file__).parent / "lme4"


def warnings(table, formula):
    return [note for note in stats(table, formula=formula).notes if "treated as independent" in note]


def named(table, formula):
    return [re.match("Rows from one (.*) are", note)[1] for note in warnings(table, formula)]


def birds(seed, *, between=True, sd=1.0):
    """Twelve birds that learn over 20 trials, with the other columns that such a table has."""
    rng = np.random.default_rng(seed)
    bird, trial = (index.ravel() for index in np.indices((12, 20)))
    return pd.DataFrame(
        {
            "who": [f"b{number}" for number in bird],
            "cue": np.array(["a", "b"])[bird % 2 if between else rng.integers(0, 2, 240)],
            "count": trial + 1,
            "block": trial // 4,
            "colour": rng.choice(list("rgbcm"), 240),
            "rt": rng.integers(300, 400, 240),
            "age": rng.integers(3, 9, 12)[bird],
            "y": rng.logistic(size=240) < rng.normal(0, sd, 12)[bird] + trial / 20,
        }
    )


def test_birds_get_the_note_that_subjects_get():
    table, formula = pd.read_csv(LME4 / "birds.csv"), "correct ~ lighting"
    [note] = warnings(table.rename(columns={"bird": "subject"}), formula)
    assert warnings(LME4 / "birds.csv", formula) == [note.replace("subject", "bird")]
    assert warnings(table, f"{formula} + (1|bird)") == []
    assert "(1|`ring no`)" in warnings(table.rename(columns={"bird": "ring no"}), formula)[0]


@pytest.mark.parametrize("sd", [0, 1])
@pytest.mark.parametrize("between", [True, False])
def test_subjects_are_found_by_structure(between, sd):
    table = birds(0, between=between, sd=sd)
    assert named(table, "y ~ cue") == ["who"]
    assert named(table.sample(frac=1, random_state=0), "y ~ cue") == ["who"]
    assert named(table.assign(who=table["who"].str[1:].astype(int)), "y ~ cue") == ["who"]


@pytest.mark.parametrize("random", ["(0 + rt|who)", "(1|colour)"])
def test_another_random_effect_does_not_stand_for_subjects(random):
    assert named(birds(0), f"y ~ cue + {random}") == ["who"]


def test_items_that_differ_are_named_too():
    assert named(LME4 / "varied.csv", "cbind(hits, n - hits) ~ cue + (1|subject)") == ["item"]


@pytest.mark.parametrize("seed", range(5))
def test_sound_models_draw_no_warning(seed):
    assert named(birds(seed), "y ~ cue + (1|who)") == []
    rng = np.random.default_rng(seed)
    months = np.sort(rng.integers(36, 72, 120))
    children = {"months": months, "years": months // 12, "old": months > 53, "order": np.arange(120) % 4}
    table = pd.DataFrame(children).assign(tester=rng.choice(list("ABCDE"), 120), y=rng.integers(0, 2, 120))
    assert named(table, "y ~ old") == []


def test_one_animal_is_not_told_to_add_itself():
    assert named(pd.DataFrame({"subject": "Alex", "correct": [0, 1, 1] * 9}), "correct ~ 1") == []


def test_subjects_crossed_with_models_are_modelled_by_their_own_intercept():
    row = np.arange(800)
    table = pd.DataFrame({"model": ["a", "b"] * 400, "subject": row // 40})
    table["correct"] = np.random.default_rng(0).random(800) < 0.5 + row / 2000
    assert named(table, "correct ~ model + (1|subject)") == []
    assert named(table, "correct ~ model") == ["subject"]
