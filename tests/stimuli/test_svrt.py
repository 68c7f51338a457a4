"""The SVRT against its published measurements, and its labels against pixels alone."""

from functools import cache
from itertools import permutations

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist, pdist

import cogrel
from cogrel.stimuli.stream import open_stream

# Black pixels an image under each label, measured on Fleuret's own generator.
INK = {
    1: (193, 189), 2: (263, 259), 3: (306, 301), 4: (260, 261), 5: (314, 313), 6: (146, 144),
    7: (472, 469), 8: (329, 336), 9: (148, 148), 10: (143, 145), 11: (296, 293), 12: (189, 190),
    13: (398, 393), 14: (109, 107), 15: (146, 145), 16: (221, 219), 17: (146, 145), 18: (219, 217),
    19: (166, 166), 20: (118, 118), 21: (169, 165), 22: (109, 107), 23: (297, 296),
}  # fmt: skip
EIGHT = np.ones((3, 3))


@cache
def sample(problem, n=16):
    trials = list(cogrel.trials(f"svrt/{problem}", n=n))
    return trials, [trial.images()[0, ..., 0] == 0 for trial in trials]


def blobs(ink):
    """The coordinates of each connected outline, the largest first."""
    labels, count = ndimage.label(ink, EIGHT)
    return sorted((np.argwhere(labels == k + 1) for k in range(count)), key=len, reverse=True)


def form(points):
    return (points - points.min(axis=0)).tobytes()


def copy_counts(ink):
    forms = [form(points) for points in blobs(ink)]
    return sorted(forms.count(each) for each in set(forms))


def enclosed(inner, outer):
    ink = np.zeros((128, 128), bool)
    ink[tuple(outer.T)] = True
    return ndimage.binary_fill_holes(ink)[tuple(inner.T)].all()


def count_areas(points):
    """The number of sizeable white areas that some ink encloses."""
    ground = np.ones((128, 128), bool)
    ground[tuple(points.T)] = False
    return (np.bincount(ndimage.label(ground)[0].ravel())[2:] > 20).sum()


def centres(ink):
    return np.array([points.mean(axis=0) @ (1j, 1) for points in blobs(ink)])


def pair_distances(ink):
    spots = {}
    for points in blobs(ink):
        spots.setdefault(form(points), []).append(points[0])
    return [pdist(pair)[0] for pair in spots.values()]


def is_square(ink):
    lengths = np.sort(pdist(centres(ink).view(float).reshape(-1, 2)))
    return np.ptp(lengths / np.sqrt([1, 1, 1, 1, 2, 2])) < 3


def in_line(ink):
    return any(
        0 < (t := (b - a) / (c - a)).real < 1 and abs(t.imag * abs(c - a)) < 1.5
        for a, b, c in permutations(centres(ink))
    )


def translated_pairs(ink):
    a, b, c, d = centres(ink)
    return min(abs(a - b - c + d), abs(a - b + c - d)) < 1e-6


def congruent(ink, turns=(0,), mirror=False):
    """Whether two outlines coincide once they have one centre and size."""
    outlines = [points @ (1j, 1) for points in blobs(ink)]
    a, b = ((z - z.mean()) / z.std() for z in outlines)
    poses = (np.exp(1j * np.radians(turn)) * (b.conj() if mirror else b) for turn in turns)
    apart = (abs(a[:, None] - pose) for pose in poses)
    return min((d.min(axis=0).mean() + d.min(axis=1).mean()) / 2 for d in apart) * outlines[1].std()


LABEL_FROM_PIXELS = {
    1: lambda ink: copy_counts(ink) == [2],
    2: lambda ink: cdist(*blobs(ink)).min() < 3,
    3: lambda ink: [count_areas(points) > 1 for points in blobs(ink)] == [True, True],
    4: lambda ink: enclosed(*blobs(ink)[::-1]),
    5: lambda ink: copy_counts(ink) == [2, 2],
    6: lambda ink: np.ptp(pair_distances(ink)) < 1,
    7: lambda ink: copy_counts(ink) == [3, 3],
    9: lambda ink: np.divide(*(centres(ink)[1:] - centres(ink)[0])).real > 0,
    10: is_square,
    11: lambda ink: len(blobs(ink)) == 1,
    13: translated_pairs,
    14: in_line,
    15: lambda ink: copy_counts(ink) == [4],
    16: lambda ink: np.array_equal(ink, ink[:, ::-1]),
    22: lambda ink: copy_counts(ink) == [3],
    23: lambda ink: sum(enclosed(small, blobs(ink)[0]) for small in blobs(ink)[1:]) == 1,
}


@pytest.mark.parametrize("problem", LABEL_FROM_PIXELS)
def test_the_label_can_be_read_from_pixels(problem):
    trials, inks = sample(problem)
    assert [int(LABEL_FROM_PIXELS[problem](ink)) for ink in inks] == [trial.label for trial in trials]


@pytest.mark.parametrize(
    ("problem", "poses"),
    [(19, {}), (20, {"turns": range(0, 360, 4), "mirror": True}), (21, {"turns": range(0, 360, 4)})],
)
def test_transformed_copies_coincide_when_the_change_is_undone(problem, poses):
    trials, inks = sample(problem)
    errors = np.array([congruent(ink, **poses) for ink in inks])
    labels = np.array([trial.label for trial in trials], bool)
    assert errors[labels].max() < 0.8
    assert errors[~labels].mean() > 1.4 * errors[labels].mean()


@pytest.mark.parametrize("problem", INK)
def test_exactly_the_labelled_answer_holds(problem):
    trials, inks = sample(problem)
    answers = open_stream(f"svrt/{problem}", "svrt").compiled_answers
    for trial, ink in zip(trials, inks, strict=True):
        true = [k for k, answer in enumerate(answers) if any(p.holds(trial.objects) for p in answer.plans)]
        assert true == [trial.label]
        assert ink[1:-1, 1:-1].sum() == ink.sum()
        assert problem in (3, 11) or len(blobs(ink)) == len(trial.objects)


@pytest.mark.parametrize("problem", [2, 3, 4, 8, 11, 13, 23])
def test_outlines_whose_area_matters_do_not_cross_themselves(problem):
    assert all(item.geometry.is_simple for trial in sample(problem)[0] for item in trial.objects)


def test_the_far_and_near_gaps_are_the_published_ones():
    trials, inks = sample(2)
    for trial, ink in zip(trials, inks, strict=True):
        assert enclosed(*blobs(ink)[::-1])
        gap = cdist(*blobs(ink)).min()
        assert 2 <= gap < 2.3 if trial.label else gap >= 13.5


@pytest.mark.slow
@pytest.mark.parametrize("problem", INK)
def test_mean_ink_is_within_12_percent_of_the_original(problem):
    trials, inks = sample(problem, 160)
    for label, published in enumerate(INK[problem]):
        ours = np.mean([ink.sum() for trial, ink in zip(trials, inks, strict=True) if trial.label == label])
        assert ours == pytest.approx(published, rel=0.12)
