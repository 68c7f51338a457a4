"""The intruder among quadrilaterals, read back from the corners that its pixels show."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
import shapely
from pixel_measures import blobs, is_balanced, odd_ones, points, sample, xy

N = 24
UNIT = 19  # Pixels for each of the paper's units.
# Top left, top right and the length of the base, with y up (Sablé-Meyer et al., 2021).
PUBLISHED = {
    "square": (1.26j, 1.26 + 1.26j, 1.26),
    "rectangle": (1j, 1.5 + 1j, 1.5),
    "rhombus": (-0.908 + 0.931j, 0.392 + 0.931j, 1.3),
    "parallelogram": (-0.517 + 0.896j, 0.983 + 0.896j, 1.5),
    "right-kite": (0.529 + 1.404j, 1.5 + 1.038j, 1.5),
    "isosceles-trapezoid": (0.365 + 1.362j, 1.109 + 1.362j, 1.5),
    "kite": (0.766 + 1.29j, 1.77 + 1.007j, 1.5),
    "right-hinge": (-0.296 + 0.634j, 1.064 + 1.268j, 1.5),
    "hinge": (-0.248 + 0.533j, 0.98 + 1.393j, 1.5),
    "trapezoid": (-0.227 + 1.2j, 0.724 + 1.2j, 1.5),
    "irregular": (-0.45 + 1.058j, 0.227 + 1.24j, 1.5),
}
ROTATIONS = [-25, -15, -5, 5, 15, 25]
SCALES = [0.875, 0.925, 0.975, 1.025, 1.075, 1.125]
PLACES = [f"{row}-{column}" for row in ("top", "bottom") for column in ("left", "middle", "right")]


def cross(a, b):
    return (np.conj(a) * b).imag


def edge_points(blob):
    """Where the coverage passes one half, between neighbouring pixels. y runs up."""
    level, found = np.pad(blob.coverage, 1)[::-1] - 0.5, []
    for here, there, step in ((level[:, :-1], level[:, 1:], 1), (level[:-1], level[1:], 1j)):
        passes = (here > 0) != (there > 0)
        found.append(points(passes) + step * here[passes] / (here - there)[passes])
    return np.concatenate(found)


def corners(blob):
    """Four corners, anticlockwise. Pixels blunt them, so they are taken where the fitted sides meet."""
    edge = edge_points(blob)
    rough = shapely.get_coordinates(shapely.multipoints(xy(edge)).convex_hull)[:0:-1] @ (1, 1j)
    while len(rough) > 4:
        rough = np.delete(rough, abs(cross(np.roll(rough, 1) - rough, np.roll(rough, -1) - rough)).argmin())
    # A corner is the point furthest from the diagonal between its neighbours.
    rough = edge[cross(edge, (np.roll(rough, -1) - np.roll(rough, 1))[:, None]).argmax(axis=1)]
    # The band narrows, so that at a sharp corner it leaves out the next side.
    for band in (1.5, 0.7, 0.4):
        sides = []
        for start, end in zip(rough, np.roll(rough, -1), strict=True):
            length = abs(end - start)
            along = (edge - start) / (end - start) * length
            side = edge[(abs(along.imag) < band) & (along.real > 2) & (along.real < length - 2)]
            sides.append((side.mean(), np.sqrt(((side - side.mean()) ** 2).sum())))
        meetings = zip(sides, sides[-1:] + sides[:-1], strict=True)
        rough = np.array([p + u * cross(q - p, v) / cross(u, v) for (p, u), (q, v) in meetings])
    return rough


def fit(model, seen):
    """The error in pixels, and the rotation and scale as one complex factor, that best give `seen`."""
    model, fits = model - model.mean(), []
    for first in range(4):
        target = np.roll(seen, first) - seen.mean()
        factor = np.vdot(model, target) / np.vdot(model, model)
        # No two shapes of a display are turned by more than 50 degrees, and a square repeats after 90.
        if abs(np.angle(factor, deg=True)) < 55:
            fits.append((abs(factor * model - target).max(), factor))
    return min(fits, key=lambda each: each[0])


def forms(name):
    """The reference shape and then its four deviants, in pixels."""
    top_left, top_right, base = PUBLISHED[name]
    swing = np.exp(2j * np.arcsin(0.43 / 2 / base))
    moved = (base, base - 0.43, base + 0.43, base * swing, base / swing)
    return [UNIT * np.array([0, corner, top_right, top_left]) for corner in moved]


def trials(name):
    return sample("intruder", N, suite="quadrilaterals", condition=name)


@cache
def displays(name):
    """The corners of each trial's six shapes, in reading order."""
    halves = (np.split(trial.images()[0], 2) for trial in trials(name))
    return [[corners(blob) for half in display for blob in blobs(half, 0)] for display in halves]


@cache
def readings(name):
    """For each trial: which of the published forms each shape is, its error, and its factor."""

    def nearest(seen):
        return min(((k, *fit(form, seen)) for k, form in enumerate(forms(name))), key=lambda each: each[1])

    return [tuple(map(np.array, zip(*map(nearest, display), strict=True))) for display in displays(name)]


@pytest.mark.parametrize("name", PUBLISHED)
def test_only_the_labelled_shape_is_unlike_the_others(name):
    for trial, display in zip(trials(name), displays(name), strict=True):
        assert odd_ones(display, lambda a, b: fit(a, b)[0], margin=4) == [trial.label], trial.index
        assert trial.answer == PLACES[trial.label]
    assert is_balanced(trials(name), 6)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_display_has_the_published_shape_and_one_of_its_deviants(name):
    for kinds, errors, _ in readings(name):
        assert errors.max() < 0.4
        assert len(set(kinds)) == 2 and 0 in kinds
    assert {kind for kinds, _, _ in readings(name) for kind in kinds} == set(range(5))


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_display_uses_each_rotation_and_each_scale_once(name):
    for _, _, factors in readings(name):
        assert np.sort(np.angle(factors, deg=True)) == pytest.approx(ROTATIONS, abs=1)
        assert np.sort(abs(factors)) == pytest.approx(SCALES, abs=0.012)


def test_rotations_and_scales_are_shuffled_apart():
    factors = np.concatenate([factors for name in PUBLISHED for _, _, factors in readings(name)])
    assert abs(np.corrcoef(np.angle(factors), abs(factors))[0, 1]) < 0.1


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_mean_distance_between_corners_is_the_same_for_every_shape(name):
    means = []
    for display, (kinds, _, factors) in zip(displays(name), readings(name), strict=True):
        # The scale that a shape was dealt is known from its rank.
        scales = np.take(SCALES, abs(factors).argsort().argsort())
        for k in np.flatnonzero(kinds == 0):
            means.append(np.mean([abs(a - b) for a, b in combinations(display[k], 2)]) / scales[k] / UNIT)
    assert np.mean(means) == pytest.approx(1.434, abs=0.005)


def test_the_reference_shape_is_the_majority_on_about_half_of_the_trials():
    majorities = [(kinds == 0).sum() == 5 for name in PUBLISHED for kinds, _, _ in readings(name)]
    assert np.mean(majorities) == pytest.approx(0.5, abs=0.08)


def test_the_training_family_mixes_the_published_shapes():
    found = set()
    for trial in sample("intruder", 66):
        display = [corners(blob) for half in np.split(trial.images()[0], 2) for blob in blobs(half, 0)]
        assert odd_ones(display, lambda a, b: fit(a, b)[0], margin=4) == [trial.label]
        errors = {
            name: max(min(fit(form, seen)[0] for form in forms(name)) for seen in display)
            for name in PUBLISHED
        }
        assert min(errors.values()) < 0.4
        found.add(min(errors, key=errors.get))
    assert found == set(PUBLISHED)
