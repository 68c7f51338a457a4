from itertools import combinations

import numpy as np
import pytest
from probe_models import PixelMatcher, trained
from scipy import ndimage
from scipy.spatial.distance import cdist

import cogrel
from cogrel.probes.probed_run import BaseTrial
from cogrel.probes.severe import scenes
from cogrel.probes.severe.changes import CHANGES
from cogrel.probes.severe.curves import common_trials
from cogrel.probes.severe.psychometrics import signal_detection, threshold
from cogrel.stimuli.stream import open_stream

BY_NAME = {change.name: change for change in CHANGES}


def bases(task, family, n):
    stream = open_stream(task, family)
    return [BaseTrial(stream, trial) for trial in stream.trials(range(n))]


def cropped(mask):
    return mask[ndimage.find_objects(mask.astype(int))[0]]


@pytest.fixture(scope="module")
def matcher_run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("matcher"), PixelMatcher)


def test_a_pixel_matcher_fails_every_change_to_a_copy_and_tells_every_foil(matcher_run):
    data = cogrel.probe("severe", matcher_run, models=PixelMatcher, trials=20).isel(run=0)
    assert (data["accuracy"].sel(step=0) == 1).all()
    for name in ("shift", "scale", "rotation", "stray-pixels", "clutter", "background"):
        curve = data.sel(change=name).isel(step=slice(1, None)).dropna("step", subset=["accuracy"])
        assert curve.sizes["step"] == len(BY_NAME[name].levels)
        assert (curve["accuracy"] == 0.5).all()
        assert np.allclose(curve["d_prime"], 0)
        assert (curve["criterion"].sel(answer="different") < -1).all()
        assert curve["threshold_status"] == "by the first level"
    for name in ("foil", "contrast"):
        assert data["accuracy"].sel(change=name).min() == 1
        assert data["threshold_status"].sel(change=name) == "not reached"
    assert (data["n_trials"] + data["n_dropped"] == 20).all()
    # The exact interval of 20 out of 20.
    assert data["low"].sel(change="contrast", step=0) == pytest.approx(0.025 ** (1 / 20))


def test_changes_that_cannot_be_made_fairly_are_reported_and_not_scored(matcher_run):
    data = cogrel.probe("severe", matcher_run, models=PixelMatcher, families="rectangles", trials=6)
    assert data["accuracy"].sel(change=["scale", "shift"]).isnull().all()
    assert "size is what makes these objects different" in data.attrs["summary"]
    assert "shift was not tested" in data.attrs["summary"]


@pytest.mark.parametrize(("task", "family"), [("sd", "original"), ("sosd", "filled"), ("rmts", "irregular")])
@pytest.mark.parametrize("name", ["shift", "scale", "rotation", "foil"])
def test_redrawn_objects_stay_apart_whole_and_really_changed(task, family, name):
    change, built = BY_NAME[name], 0
    for base in bases(task, family, 8):
        for level in (change.levels[0], change.levels[-1]):
            if not (result := scenes.rebuilt(base, change.redraw, level, np.random.default_rng(built))):
                continue
            built += 1
            objects, ink = result.trial.objects, (result.trial.images()[0] != 255).any(-1)
            assert ink.sum() == ink[1:-1, 1:-1].sum() == result.trial.masks().sum()
            for a, b in combinations(objects, 2):
                assert not (ndimage.binary_dilation(a.mask, np.ones((3, 3))) & b.mask).any()
                exact = np.array_equal(cropped(a.mask), cropped(b.mask))
                assert exact == (name == "foil" and a.identity == b.identity)
    assert built >= 10


def test_a_level_is_the_difference_between_two_objects():
    rng = np.random.default_rng(0)
    for base in bases("sd", "original", 8):
        if base.trial.answer == "same":
            lengths = [o.geometry.length for o in scenes.rebuilt(base, scenes.scaled, 16, rng).trial.objects]
            assert max(lengths) / min(lengths) == pytest.approx(1.16)
        else:
            first, foil = (np.array(s.geometry.coords) for s in scenes.near_foils(base, 4, rng))
            assert np.linalg.norm(first - foil, axis=1).max() == pytest.approx(4)


def test_a_spatial_answer_survives_growth(write):
    task = write(
        "near.yaml",
        """
        kind: task
        size: panel
        objects: {a: {}, b: {}}
        always: [{same: [a, b]}]
        answers:
          near: [{gap: {objects: [a, b], min: 8, max: 10}}]
          far: [{gap: {objects: [a, b], min: 11, max: 13}}]
        """,
    )
    trials = bases(task, "regular", 16)
    results = [scenes.rebuilt(base, scenes.turned, 32, np.random.default_rng(0)) for base in trials]
    assert any(result.moved for result in filter(None, results))
    for trial, _ in filter(None, results):
        low = {"near": 8, "far": 11}[trial.answer]
        assert low <= cdist(*map(np.argwhere, trial.masks())).min() <= low + 2
    assert "no objects have to be different" in BY_NAME["foil"].objection(trials)


def test_a_change_that_defines_the_foils_is_refused(write):
    tilted = write(
        "tilted.yaml",
        """
        kind: family
        shape: {line: {length: 40, rotation: {choice: [0, 30]}}}
        different: {vary: rotation}
        """,
    )
    refused = {
        family: [change.name for change in CHANGES if change.objection(bases("sd", family, 12))]
        for family in ("original", "straight-lines", tilted)
    }
    assert refused == {"original": [], "straight-lines": ["scale"], tilted: ["rotation"]}


def test_a_foil_within_a_familys_own_tolerance_is_never_shown():
    different = [base for base in bases("sd", "controlled/original", 6) if base.trial.answer == "different"]
    assert all(BY_NAME["foil"].apply(base, 0.5, "scene")[0] is None for base in different)


def test_repainting_leaves_objects_alone_and_is_as_strong_as_it_says():
    (base,) = bases("mts", "original", 1)
    ink = base.trial.masks().any(0)
    near = ndimage.binary_dilation(ink, np.ones((5, 5)))

    def grey(name, level):
        return BY_NAME[name].apply(base, level, "scene")[0][0, ..., 0]

    for name, level in (("stray-pixels", 256), ("clutter", 32)):
        assert np.array_equal((grey(name, level) == 0) & near, ink)
    assert (grey("stray-pixels", 256) == 0).sum() == ink.sum() + 256
    assert (grey("stray-pixels", 256) <= grey("stray-pixels", 16)).all()
    assert np.array_equal(grey("contrast", 25), np.where(ink, 191, 255))
    assert (grey("background", 40)[ink].max(), grey("background", 40)[~ink].min()) == (0, 153)


def test_every_step_has_the_same_trials_and_as_many_of_each_answer():
    labels, built = np.arange(12) % 2, np.ones((4, 12), bool)
    built[1, [0, 2, 4, 6]] = built[2, 0] = built[3, 2] = False
    steps, kept = common_trials(built, labels)
    assert steps == [0, 2, 3]
    assert sorted(kept) == [1, 3, 4, 5, 6, 7, 8, 10]


def test_d_prime_and_bias_of_a_simulated_observer():
    rng, labels = np.random.default_rng(0), np.arange(200_000) % 2
    evidence = rng.normal(np.where(labels == 0, 0.75, -0.75))
    d_prime, criterion = signal_detection(labels, np.where(evidence > 0.4, 0, 1), 2)
    assert d_prime == pytest.approx([1.5, 1.5], abs=0.02)
    assert criterion == pytest.approx([0.4, -0.4], abs=0.01)


def test_a_guesser_among_four_answers_has_no_sensitivity_and_shows_its_favourite():
    responses = np.random.default_rng(0).choice(4, 200_000, p=[0.1, 0.1, 0.7, 0.1])
    d_prime, criterion = signal_detection(np.arange(200_000) % 4, responses, 4)
    assert d_prime == pytest.approx(0, abs=0.03)
    assert criterion == pytest.approx([1.28, 1.28, -0.52, 1.28], abs=0.02)


@pytest.mark.parametrize(
    ("accuracy", "expected"),
    [
        ([1, 0.95, 0.85, 0.65, 0.5], ("interpolated", 8, 4, 16)),
        ([1, 0.95, 0.9, 0.9, 0.77], ("not reached", np.nan, 16, np.nan)),
        ([1, 0.5, 0.9, 0.5, 0.5], ("by the first level", np.nan, np.nan, 1)),
        ([0.6, 0.9, 0.5, 0.5, 0.5], ("fails unchanged", np.nan, np.nan, np.nan)),
    ],
)
def test_thresholds(accuracy, expected):
    accuracy = np.array(accuracy)
    found = threshold(np.array([np.nan, 1, 4, 16, 64]), accuracy, accuracy - 0.05, accuracy + 0.05, 0.75)
    assert found[0] == expected[0]
    assert found[1:] == pytest.approx(expected[1:], nan_ok=True)


@pytest.mark.slow
def test_object_files_is_exposed_as_a_pixel_matcher(tmp_path):
    cogrel.evaluate(out=tmp_path, models="object-files", tasks="sd", test_families="original")
    accuracy = cogrel.probe("severe", tmp_path, trials=60)["accuracy"].isel(run=0)
    assert accuracy.sel(step=0).min() > 0.95
    assert accuracy.sel(change=["shift", "scale", "rotation"], step=2).max() < 0.6
    assert accuracy.sel(change="foil").min() > 0.95
