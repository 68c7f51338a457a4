"""The 56 published sets, judged from their pixels alone."""

import csv
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import cogrel

DATA = Path(__file__).parents[1] / "data"
# Measured on 2,000 images of each set from the generators of Puebla & Bowers (2024).
PUBLISHED = {
    (row["task"], row["family"].replace("_", "-")): row
    for row in csv.DictReader((DATA / "premack-image-statistics.csv").read_text().splitlines())
}


def blobs(image):
    """Return the centre and the exact appearance of each 8-connected blob."""
    numbers, _ = ndimage.label(image.min(axis=2) < 255, np.ones((3, 3)))
    found = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(numbers), start=1):
        own = numbers[rows, columns] == number
        look = (own.shape, own.tobytes(), image[rows, columns][own].tobytes())
        found.append(((columns.start + columns.stop) / 2, (rows.start + rows.stop) / 2, look))
    return found


def is_pair_of_copies(found):
    assert len(found) >= 2
    return len(found) == 2 and found[0][2] == found[1][2]


def read_label(task, found):
    top, bottom = [b for b in found if b[1] < 64], [b for b in found if b[1] >= 64]
    left, right = [b for b in bottom if b[0] < 64], [b for b in bottom if b[0] >= 64]
    if task == "sd":
        return 0 if is_pair_of_copies(found) else 1
    if task == "sosd":
        return int(is_pair_of_copies(top) == is_pair_of_copies(bottom))
    if task == "mts":
        matches = [is_pair_of_copies(top + side) for side in (left, right)]
    else:
        matches = [is_pair_of_copies(top) == is_pair_of_copies(side) for side in (left, right)]
    assert sum(matches) == 1, "the trial has no single answer"
    return matches.index(True)


@pytest.mark.parametrize(("task", "family"), PUBLISHED)
def test_labels_can_be_read_from_pixels(task, family):
    for trial in cogrel.trials(task, family, n=24):
        (image,) = trial.images()
        found = blobs(image)
        assert read_label(task, found) == trial.label, trial.id
        inked = image.min(axis=2) < 255
        assert inked.sum() == inked[1:-1, 1:-1].sum() == ink_of(trial)
        assert family == "scrambled" or sorted(look[0] for _, _, look in found) == sorted(sizes_of(trial))


def ink_of(trial):
    return sum(int(item._sprite.mask.sum()) for item in trial.objects)


def sizes_of(trial):
    return [(bottom - top, right - left) for left, top, right, bottom in (o.box for o in trial.objects)]


@pytest.mark.slow
@pytest.mark.parametrize(("task", "family"), PUBLISHED)
def test_ink_and_sizes_are_the_published_ones(task, family):
    # Filled polygons vary most, so their mean needs the largest sample.
    trials = list(cogrel.trials(task, family, n=1200 if family == "filled" else 400))
    ink, sizes = list(map(ink_of, trials)), [size for trial in trials for size in sizes_of(trial)]
    published = PUBLISHED[task, family]
    assert np.mean(ink) == pytest.approx(float(published["ink_mean"]), rel=0.1)
    assert np.mean(sizes, axis=0) == pytest.approx(
        [float(published["bbox_h_mean"]), float(published["bbox_w_mean"])], rel=0.1
    )


def checksums():
    return {
        f"{task} {family}": hashlib.sha256(
            b"".join(bytes([t.label]) + t.images().tobytes() for t in cogrel.trials(task, family, n=8))
        ).hexdigest()[:16]
        for task, family in PUBLISHED
        # Cairo draws these two, and its versions differ in single pixels.
        if family not in ("wider", "filled")
    }


def test_pixels_do_not_drift():
    """If this fails on purpose, raise GENERATOR_VERSION and run this file to renew the checksums."""
    assert checksums() == json.loads((DATA / "checksums.json").read_text())


def test_the_suite_has_the_published_split_sizes():
    from cogrel.specs.library import load
    from cogrel.specs.suite import SuiteSpec

    suite = load(SuiteSpec, "premack").spec
    assert {task: tuple(dict(suite.sizes(task)).values()) for task in suite.tasks} == {
        "mts": (28_000, 5_600, 11_200),
        "sd": (28_000, 5_600, 11_200),
        "sosd": (98_000, 14_000, 28_000),
        "rmts": (196_000, 28_000, 56_000),
    }
    assert [condition.family for condition in suite.test] == [f for task, f in PUBLISHED if task == "mts"]


def test_stacked_circles_are_never_equal():
    """Equal circles have no different partner, so they would occur in "same" pairs only."""
    objects = [o for trial in cogrel.trials("sd", "connected-circles", n=200) for o in trial.objects]
    assert all(o.parameters["upper"] != o.parameters["lower"] for o in objects)


if __name__ == "__main__":
    (DATA / "checksums.json").write_text(json.dumps(checksums(), indent=1) + "\n")
