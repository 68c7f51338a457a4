"""The PSVRT's labels and factors, read back from its pixels."""

from itertools import combinations

import numpy as np
import pytest
from pixel_measures import blobs, is_balanced, sample

N = 48
LEVELS = [(3, 60, 2), (4, 60, 2), (6, 60, 2), (4, 30, 2), (4, 90, 2), (4, 60, 3), (4, 60, 4)]
TASKS = ["psvrt/sd", "psvrt/sr"]


def trials(task, levels):
    return sample(task, N, suite="psvrt", condition="side={} canvas={} items={}".format(*levels))


def pairs(trial):
    return list(combinations(blobs(trial.images()[0], 128), 2))


def has_copies(trial):
    return any(a.is_copy_of(b) for a, b in pairs(trial))


def slope(trial):
    """The mean angle, from the horizontal, of the lines between the patterns."""
    steps = np.array([a.origin - b.origin for a, b in pairs(trial)])
    return np.degrees(np.arctan2(abs(steps.imag), abs(steps.real))).mean()


@pytest.mark.parametrize("levels", LEVELS, ids=str)
def test_same_means_that_two_patterns_are_copies(levels):
    for trial in trials("psvrt/sd", levels):
        assert trial.answer == ("same" if has_copies(trial) else "different"), trial.index


@pytest.mark.parametrize("levels", LEVELS, ids=str)
def test_the_patterns_lie_along_the_labelled_axis(levels):
    for trial in trials("psvrt/sr", levels):
        assert slope(trial) != pytest.approx(45)
        assert trial.answer == ("horizontal" if slope(trial) < 45 else "vertical"), trial.index


@pytest.mark.parametrize("answer", ["horizontal", "vertical"])
def test_copies_do_not_tell_the_axis(answer):
    shown = [trial for levels in LEVELS for trial in trials("psvrt/sr", levels) if trial.answer == answer]
    assert np.mean([has_copies(trial) for trial in shown]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("levels", LEVELS, ids=str)
def test_a_condition_has_the_side_canvas_and_items_that_it_names(task, levels):
    side, canvas, items = levels
    for trial in trials(task, levels):
        (image,) = trial.images()
        patterns = blobs(image, 128)
        assert image.shape == (canvas, canvas, 3) and len(patterns) == items
        assert all(p.mask.shape == (side, side) and np.isin(p.pixels, (0, 255)).all() for p in patterns)
    assert is_balanced(trials(task, levels), 2)
