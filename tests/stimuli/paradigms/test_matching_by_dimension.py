"""The crows' pairs and Kotovsky and Gentner's rows, matched from pixels alone."""

from itertools import combinations, product

import numpy as np
import pytest
from pixel_measures import blobs, is_balanced, points, sample

N = 32
SIDES = ["left", "right"]
ROWS = list(product(["size", "shade"], ["size", "shade"], ["same", "reversed"]))


def groups(trial, length):
    """The sample, the left choice and the right choice."""
    top, bottom = map(blobs, np.split(trial.images()[0], 2))
    assert (len(top), len(bottom)) == (length, 2 * length)
    return top, bottom[:length], bottom[length:]


def harmonics(blob):
    """How its ink is spread around its centre, whatever its size."""
    z, coverage = points(blob.mask), blob.coverage[blob.mask]
    z = z - np.average(z, weights=coverage)
    waves = np.exp(1j * np.outer(np.angle(z), range(2, 9)))
    return np.average(waves, axis=0, weights=coverage * abs(z) ** 2)


def differences(a, b):
    """The dimensions in which two objects differ."""
    differs = {
        "size": max(a.size / b.size, b.size / a.size) > 1.18,
        "shape": np.linalg.norm(harmonics(a) - harmonics(b)) > 0.2,
        "colour": np.abs(np.subtract(a.colour, b.colour)).max() > 10,
    }
    return {dimension for dimension in differs if differs[dimension]}


def crows(dimension=None):
    if dimension is None:
        return sample("crows/identity", 3 * N, suite="crows", condition="identity")
    return sample("crows/relational", N, suite="crows", condition=f"relational dimension={dimension}")


def test_only_the_labelled_pair_is_a_copy_of_the_sample():
    for trial in crows():
        top, *choices = groups(trial, 2)
        copies = [all(a.is_copy_of(b) for a, b in zip(top, pair, strict=True)) for pair in choices]
        assert copies == [side == trial.answer for side in SIDES], trial.index
        assert sorted((differences(*pair) for pair in choices), key=len) == [set(), {trial.case}]
    assert is_balanced(crows(), 2)


@pytest.mark.parametrize("dimension", ["size", "shape", "colour"])
def test_only_the_labelled_pair_has_the_relation_of_the_sample(dimension):
    for trial in crows(dimension):
        top, *choices = (differences(*pair) for pair in groups(trial, 2))
        assert [pair == top for pair in choices] == [side == trial.answer for side in SIDES], trial.index
        assert sorted(choices, key=len) == [set(), {dimension}]
    assert is_balanced(crows(dimension), 2)


@pytest.mark.parametrize("dimension", ["size", "shape", "colour"])
def test_no_two_pairs_share_a_shape_or_a_colour(dimension):
    for trial in crows(dimension):
        for ours, theirs in combinations(groups(trial, 2), 2):
            assert all(differences(a, b) >= {"shape", "colour"} for a, b in product(ours, theirs)), (
                trial.index
            )


def rows(condition):
    return sample("kotovsky-gentner/rows", N, suite="kotovsky-gentner", condition=condition)


def pattern(row, dimension):
    """The rank of each object, from small to large or from light to dark. Nothing else may vary."""
    varying = set().union(*(differences(a, b) for a, b in combinations(row, 2)))
    assert varying == {"size" if dimension == "size" else "colour"}
    amounts = [blob.size if dimension == "size" else -sum(blob.colour) for blob in row]
    return np.unique(amounts, return_inverse=True)[1].tolist()


def opposite(ranks):
    return [max(ranks) - rank for rank in ranks]


def relation(ranks):
    if ranks[0] == ranks[2]:
        return "symmetry"
    return "monotonic" if ranks in ([0, 1, 2], [2, 1, 0]) else None


@pytest.mark.parametrize(("above", "below", "polarity"), ROWS)
def test_only_the_labelled_row_has_the_relation_of_the_sample(above, below, polarity):
    trials = rows(f"sample={above} choices={below} polarity={polarity}")
    for trial in trials:
        top, left, right = groups(trial, 3)
        wanted, choices = pattern(top, above), [pattern(left, below), pattern(right, below)]
        wanted = wanted if polarity == "same" else opposite(wanted)
        assert [row == wanted for row in choices] == [side == trial.answer for side in SIDES], trial.index
        assert relation(wanted) == trial.case
        # The foil has the very objects of the match, in an order that shows no relation.
        assert relation(choices[1 - trial.label]) is None
        assert sorted(b.pixels.tobytes() for b in left) == sorted(b.pixels.tobytes() for b in right)
        assert "shape" in differences(top[0], left[0])
    assert is_balanced(trials, 2)


def test_both_rivals_are_regular_and_the_sample_decides():
    for trial in rows("rivals"):
        top, *choices = (pattern(row, "size") for row in groups(trial, 3))
        assert [row == top for row in choices] == [side == trial.answer for side in SIDES], trial.index
        assert {relation(row) for row in choices} == {"symmetry", "monotonic"}
    assert is_balanced(rows("rivals"), 2)
