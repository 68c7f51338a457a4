from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import cogrel
from cogrel.stimuli.stream import open_stream

EXAMPLES = Path(__file__).parents[3] / "examples"
ODDITY, STAR = EXAMPLES / "oddity.yaml", EXAMPLES / "star.yaml"
FAMILIES = [name for name in cogrel.describe("families") if "/" not in name]


def cutouts(trial):
    """Each object's own pixels, cut from the finished image."""
    (image,) = trial.images()
    result = []
    for mask in trial.masks():
        (box,) = ndimage.find_objects(mask.astype(int))
        result.append((mask[box].shape, mask[box].tobytes(), image[mask].tobytes()))
    return result


@given(st.lists(st.integers(0, 10**9), min_size=1, max_size=5), st.sampled_from(FAMILIES), st.integers(0, 99))
def test_a_trial_depends_only_on_its_index(indices, family, seed):
    together = list(open_stream("sosd", family, seed=seed).trials(indices))
    for trial in together:
        (alone,) = open_stream("sosd", family, seed=seed).trials([trial.index])
        assert (alone.id, alone.label) == (trial.id, trial.label)
        assert np.array_equal(alone.images(), trial.images())


def test_every_prefix_is_balanced_and_the_order_is_not_fixed():
    labels = [trial.label for trial in cogrel.trials(ODDITY, "lines", n=90)]
    for n in range(1, 91):
        assert np.ptp(np.bincount(labels[:n], minlength=3)) <= 1
    assert len({tuple(labels[k : k + 3]) for k in range(0, 90, 3)}) == 6


def test_splits_and_seeds_are_separate_streams():
    sets = [("train", 0), ("validation", 0), ("test", 0), ("test", 1)]
    trials = [t for split, seed in sets for t in cogrel.trials("sd", n=30, split=split, seed=seed)]
    assert len({cutouts(trial)[0] for trial in trials}) == len({trial.id for trial in trials}) == 120


@pytest.mark.parametrize("family", [*FAMILIES, STAR])
def test_a_new_task_works_with_every_family(family):
    for trial in cogrel.trials(ODDITY, family, n=15):
        looks = cutouts(trial)
        assert [looks.count(look) for look in looks] == [1 if k == trial.label else 2 for k in range(3)]


@given(
    resolution=st.integers(64, 400),
    antialias=st.booleans(),
    line_width=st.sampled_from([0.5, 1, 2.5]),
    fill=st.booleans(),
    gap=st.integers(1, 4),
    task=st.sampled_from(["sd", "rmts"]),
)
def test_copies_gaps_and_masks_in_any_rendering(write, resolution, antialias, line_width, fill, gap, task):
    rendering = f"resolution: {resolution}, antialias: {antialias}, gap: {gap}, background: ivory"
    style = f"line_width: {line_width}, fill: {fill}, colour: teal"
    write("t.yaml", f"{{kind: task, extends: {task}, {rendering}}}")
    write("f.yaml", f"{{kind: family, extends: irregular, style: {{{style}}}}}")
    for trial in cogrel.trials("t.yaml", "f.yaml", n=2):
        (image,), masks, looks = trial.images(), trial.masks(), cutouts(trial)
        assert image.shape == (resolution, resolution, 3)
        assert np.array_equal(masks.sum(axis=0), (image != (255, 255, 240)).any(axis=2))
        assert (len(np.unique(image @ [65536, 256, 1])) > 2) == antialias
        for a, b in combinations(range(len(masks)), 2):
            assert (looks[a] == looks[b]) == (trial.objects[a].identity == trial.objects[b].identity)
            distance = ndimage.distance_transform_cdt(~masks[a], "chessboard")[masks[b]].min()
            assert distance - 1 >= gap * resolution / 128


@pytest.mark.parametrize("family", FAMILIES)
def test_geometry_lies_on_the_ink(write, family):
    write("t.yaml", "{kind: task, extends: mts, resolution: 256}")
    for trial in cogrel.trials("t.yaml", family, n=4):
        for item in trial.objects:
            ink = (np.argwhere(item.mask)[:, ::-1] + 0.5) / 2
            assert item.box == pytest.approx((*(ink.min(axis=0) - 0.25), *(ink.max(axis=0) + 0.25)))
            assert item.geometry.bounds == pytest.approx(item.box, abs=2.5)
            if family != "filled":
                assert shapely.distance(item.geometry, shapely.points(ink)).max() < 2.2


def test_objects_are_never_nested(write):
    write(
        "f.yaml", "{kind: family, shape: {ellipse: {radius: {choice: [3, 45]}}}, different: {vary: radius}}"
    )
    for trial in cogrel.trials("sd", "f.yaml", n=40):
        first, second = (ndimage.binary_fill_holes(mask) for mask in trial.masks())
        assert not (first & second).any()


def test_presentations_show_the_same_objects():
    (trial,) = cogrel.trials("mts", "random-color", n=1)
    separate, centred = trial.images("objects"), trial.images("centred-objects")
    assert np.array_equal(separate.min(axis=0), trial.images()[0])
    assert np.array_equal(centred[0], centred[1 + trial.label])
    assert not np.array_equal(centred[0], centred[2 - trial.label])


@pytest.mark.parametrize("family", ["original", "lines", "regular"])
def test_arrays_of_sixteen(write, family):
    write(
        "t.yaml",
        """
        kind: task
        canvas: [256, 200]
        size: panel
        objects: {items: {count: 16, grid: [4, 4]}}
        answers: {same: {same: items}, different: {different: items}}
        """,
    )
    for trial in cogrel.trials("t.yaml", family, n=4):
        assert len(set(cutouts(trial))) == (1, 16)[trial.label]
        assert len({(o.position[0] // 64, o.position[1] // 50) for o in trial.objects}) == 16


def test_spatial_relations_hold_in_the_pixels(write):
    write(
        "t.yaml",
        """
        kind: task
        size: panel
        objects: {a: , b: }
        always: [{same: [a, b]}, {above: {objects: [a, b], by: 3}}]
        answers:
          near: [{gap: {objects: [a, b], max: 12}}]
          far: [{gap: {objects: [a, b], min: 40}}, {left-of: [a, b]}]
        """,
    )
    for trial in cogrel.trials("t.yaml", n=20):
        a, b = trial.masks()
        distance = ndimage.distance_transform_edt(~a)[b].min()
        assert np.argwhere(a)[:, 0].max() + 3 < np.argwhere(b)[:, 0].min()
        if trial.answer == "near":
            assert distance < 14
        else:
            assert distance > 38
            assert np.argwhere(a)[:, 1].max() < np.argwhere(b)[:, 1].min()


def test_alternatives_keep_their_weights_however_hard_they_are_to_build(write):
    write(
        "t.yaml",
        """
        kind: task
        size: panel
        objects: {a: , b: }
        answers:
          same:
            - same: [a, b]
            - one_of: [{gap: {objects: [a, b], max: 3}}, {gap: {objects: [a, b], min: 20}}]
              weights: [3, 1]
          different: {different: [a, b]}
        """,
    )
    trials = [t for t in cogrel.trials("t.yaml", "rectangles", n=400) if t.answer == "same"]
    near = [a.geometry.distance(b.geometry) < 10 for a, b in (t.objects for t in trials)]
    assert np.mean(near) == pytest.approx(0.75, abs=0.09)


def test_no_trial_has_two_true_answers(write):
    """Only the copy is asked for, and with two shapes the other candidate would often be one too."""
    write(
        "t.yaml",
        "{kind: task, extends: mts, answers: {left: {same: [sample, left]}, right: {same: [sample, right]}}}",
    )
    write("f.yaml", "{kind: family, shape: {polygon: {sides: {choice: [3, 4]}}}}")
    for trial in cogrel.trials("t.yaml", "f.yaml", n=40):
        sample, *candidates = cutouts(trial)
        assert [candidate == sample for candidate in candidates] == [trial.label == 0, trial.label == 1]


def test_distributions(write):
    write(
        "f.yaml",
        """
        kind: family
        shape:
          star:
            points: {integer: [4, 10], step: 3}
            radius: {uniform: [6, 18], mode: 6}
            inner: {choice: [0.3, 0.5, 0.9], weights: [1, 3, 0]}
        style: {color: {rgb: [10, 20]}}
        """,
    )
    drawn = [trial.objects[0].parameters for trial in cogrel.trials("sd", "f.yaml", n=1000)]
    assert {p["points"] for p in drawn} == {4, 7, 10}
    assert np.mean([p["radius"] for p in drawn]) == pytest.approx(10, abs=0.3)
    assert Counter(p["inner"] for p in drawn) == pytest.approx({0.3: 250, 0.5: 750}, abs=45)
    assert {channel for p in drawn for channel in p["colour"]} == set(range(10, 21))


def test_colour_alone_can_make_the_difference(write):
    write(
        "f.yaml",
        "{kind: family, shape: star, style: {colour: {choice: [red, '#0000ff']}}, different: {vary: color}}",
    )
    for trial in cogrel.trials("sd", "f.yaml", n=6):
        first, second = cutouts(trial)
        assert first[:2] == second[:2]
        assert (first == second) == (trial.answer == "same")


def test_rotation_is_anticlockwise_and_mirror_is_left_to_right(write):
    def corner(extra):
        write(
            "f.yaml",
            f"kind: family\nshape:\n  points: {{points: [[0, 0], [0, 20], [9, 20]], closed: false, {extra}}}",
        )
        write(
            "t.yaml", "{kind: task, objects: {a: , b: }, answers: {x: {above: [a, b]}, y: {above: [b, a]}}}"
        )
        mask = next(cogrel.trials("t.yaml", "f.yaml", n=1)).masks()[0]
        return mask[ndimage.find_objects(mask.astype(int))[0]]

    upright = corner("rotation: 0")
    assert upright[:, 0].all() and upright[-1].all() and upright.sum() == 30
    assert np.array_equal(corner("rotation: 90"), np.rot90(upright))
    assert np.array_equal(corner("mirror: true"), np.fliplr(upright))


@pytest.mark.parametrize(
    ("task", "family", "place", "cause"),
    [
        ("extends: sd", "shape: star", "sd.yaml:9", "`different: [pair]` fails because"),
        (
            "extends: mts\nscale: 3",
            "extends: lines\nshape: {points: {scale: 20}}",
            "mts.yaml",
            "does not fit",
        ),
        (
            "extends: sd\ncanvas: 40",
            "extends: lines\nshape: {points: {scale: 15}}",
            "sd.yaml:6",
            "kept clear of",
        ),
        (
            "extends: sd\nalways: {gap: {objects: pair, min: 500}}\nresolution: 32",
            "extends: lines",
            "t.yaml:3",
            "`gap: [pair]`",
        ),
        (
            "extends: sd\nanswers: {a: {same: pair}, b: {same: pair}}",
            "extends: lines",
            "t.yaml:3",
            "true as well",
        ),
        ("extends: sd", "shape: line\nstyle: {line_width: 0}", "f.yaml:2", "leaves no ink"),
        ("extends: sd", "shape: line\nstyle: {colour: white}", "f.yaml:2", "colour of the background"),
        ("extends: sd", "shape: {line: {length: 4000, scale: 100}}", "f.yaml:2", "larger than the canvas"),
    ],
)
def test_what_cannot_be_built_is_named(write, task, family, place, cause):
    write("t.yaml", f"kind: task\n{task}")
    write("f.yaml", f"kind: family\n{family}")
    with pytest.raises(cogrel.CogrelError) as error:
        list(cogrel.trials("t.yaml", "f.yaml", n=2))
    assert place in str(error.value).split(": ")[0]
    assert cause in str(error.value)
