"""The tasks in examples/, answered from pixels alone."""

from pathlib import Path

import numpy as np
import pytest
from pixel_measures import blobs, is_balanced, sample

N = 32
EXAMPLES = Path(__file__).parents[3] / "examples"
SIZES = {"below": (11, 16), "trained": (16, 24), "above": (24, 36), "far-above": (36, 54)}
RATIOS = [1.2, 1.25, 1.5, 2, 3]


def trials(name, condition=None):
    return sample(str(EXAMPLES / f"{name}.yaml"), N, condition=condition)


def sides(trial):
    return [blobs(half) for half in np.split(trial.images()[0], 2, axis=1)]


def diameter(disc):
    return 2 * np.sqrt(disc.ink / np.pi)


@pytest.mark.parametrize("level", SIZES)
def test_the_labelled_disc_is_the_larger_of_the_two_sizes_named(level):
    for trial in trials("transposition", f"sizes={level}"):
        left, right = (diameter(disc) for (disc,) in sides(trial))
        assert trial.answer == ("left" if left > right else "right"), trial.index
        assert sorted([left, right]) == pytest.approx(SIZES[level], abs=0.3)
    assert is_balanced(trials("transposition", f"sizes={level}"), 2)


@pytest.mark.parametrize("ratio", RATIOS)
def test_the_labelled_side_has_more_dots_by_the_ratio_named(ratio):
    for trial in trials("more-dots", f"ratio={ratio}"):
        left, right = map(len, sides(trial))
        assert trial.answer == ("left" if left > right else "right"), trial.index
        assert max(left, right) / min(left, right) == pytest.approx(ratio)
    assert is_balanced(trials("more-dots", f"ratio={ratio}"), 2)


@pytest.mark.parametrize("ratio", RATIOS)
@pytest.mark.parametrize(("case", "measure"), [("same-area", np.sum), ("same-size", np.mean)])
def test_the_two_sides_match_in_what_the_case_names(case, measure, ratio):
    shown = [trial for trial in trials("more-dots", f"ratio={ratio}") if case in trial.case]
    assert shown
    for trial in shown:
        left, right = (measure([dot.ink for dot in side]) for side in sides(trial))
        assert left == pytest.approx(right, rel=0.01), trial.index


def test_only_the_labelled_shape_has_the_colour_of_the_sample():
    for trial in trials("mts-by-colour"):
        (top,), (left, right) = map(blobs, np.split(trial.images()[0], 2))
        matches = [left.colour == top.colour, right.colour == top.colour]
        assert matches == [trial.answer == "left", trial.answer == "right"], trial.index
    assert is_balanced(trials("mts-by-colour"), 2)
