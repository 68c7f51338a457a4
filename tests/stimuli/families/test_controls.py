"""The controlled families, and the keys that they are made with."""

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy import ndimage

import cogrel

CONTROLLED = [name for name in cogrel.describe("families") if name.startswith("controlled/")]


def outline(item):
    """Points along every line of an object's geometry, as complex numbers around its centroid."""
    lines = [part for part in shapely.get_parts(shapely.get_parts(item.geometry)) if part.length]
    points = shapely.get_coordinates(shapely.segmentize(lines, 1.0)) @ (1, 1j)
    centre = complex(*shapely.geometrycollections(lines).centroid.coords[0])
    return (points - centre) / sum(line.length for line in lines), sum(line.length for line in lines)


def are_copies(a, b, turn, ratio):
    """Tell whether a rotation within `turn` degrees and a scaling within `ratio` lays one on the other."""
    (p, p_length), (q, q_length) = outline(a), outline(b)
    if not 1 / ratio <= p_length / q_length <= ratio:
        return False
    p, q = p[:: max(1, len(p) // 24)], q
    turns = np.exp(1j * np.radians(np.arange(-turn, turn + 1, 2)))
    worst = np.abs((turns[:, None] * p)[:, :, None] - q).min(axis=2).max(axis=1)
    return worst.min() < 0.7 / q_length + 0.02 * np.abs(p).max()


@pytest.mark.parametrize("family", CONTROLLED)
@pytest.mark.parametrize("task", ["mts", "sd", "sosd", "rmts"])
def test_a_geometric_checker_recovers_every_label(task, family):
    turn, ratio = 180 if family.endswith("/regular") else 30, 1.11 if "straight" in family else 1.51
    for trial in cogrel.trials(task, family, n=4):
        items = trial.objects
        pairs = (
            [(items[0], items[1]), (items[0], items[2])]
            if task == "mts"
            else zip(items[::2], items[1::2], strict=True)
        )
        same = [are_copies(a, b, turn, ratio) and are_copies(b, a, turn, ratio) for a, b in pairs]
        readings = {
            "mts": same,
            "sd": [same[0], not same[0]],
            "sosd": [same[0] != same[-1], same[0] == same[-1]],
            "rmts": [same[0] == other for other in same[1:]],
        }[task]
        assert readings == [trial.label == 0, trial.label == 1], trial.id
        assert len({image.tobytes() for image in trial.images("centred-objects")[:2]}) == 2


def test_all_fourteen_are_controlled():
    assert sorted(CONTROLLED) == sorted(
        f"controlled/{name}" for name in cogrel.describe("families") if "/" not in name and name != "svrt"
    )


def sizes(trial):
    return np.array([[*np.ptp(np.argwhere(mask), axis=0), mask.sum()] for mask in trial.masks()])


def test_matched_foils_have_the_same_box_and_nearly_the_same_ink(write):
    write("f.yaml", "{kind: family, extends: filled, match: [box, ink]}")
    first, second = np.array([sizes(t) for t in cogrel.trials("sd", "f.yaml", n=40) if t.label]).swapaxes(
        0, 1
    )
    assert np.abs(first - second)[:, :2].max() <= 1
    assert np.abs(np.log(first / second))[:, 2].mean() < 0.05


def test_counterbalancing_hides_which_form_is_the_foil(write):
    write("f.yaml", "{kind: family, extends: lines, counterbalance: true}")
    trials = list(cogrel.trials("sd", "f.yaml", n=400))
    for label in (0, 1):
        mirrored = [t.objects[0].parameters["mirror"] for t in trials if t.label == label]
        assert np.mean(mirrored) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "change",
    [
        "shift: 0.5",
        "noise: 1",
        "scale: {uniform: [0.7, 1.3]}",
        "rotation: {uniform: [0, 360]}",
        "mirror: {choice: [true, false]}",
        "colour: {rgb: [0, 200]}",
        "line_width: {choice: [1, 3]}",
    ],
)
def test_each_declared_change_alters_copies_but_not_their_identity(write, change):
    write("f.yaml", f"{{kind: family, extends: original, up_to: {{{change}}}}}")
    copies = [trial for trial in cogrel.trials("sd", "f.yaml", n=24) if trial.answer == "same"]
    identical = [np.array_equal(*trial.images("centred-objects")) for trial in copies]
    assert sum(identical) <= (9 if "choice" in change else 0)
    for a, b in (trial.objects for trial in copies):
        lengths = [item.geometry.length / item.parameters["up_to"].get("scale", 1) for item in (a, b)]
        assert lengths[0] == pytest.approx(lengths[1], rel=0.1 if "noise" in change else 1e-9)


@pytest.mark.parametrize(
    "family",
    [
        "extends: lines, up_to: {mirror: {choice: [true, false]}}",
        "extends: connected-circles, up_to: {rotation: {uniform: [0, 360]}}",
        "extends: straight-lines, up_to: {scale: {uniform: [0.3, 1.3]}}",
        "shape: star, style: {colour: {rgb: [0, 99]}}, different: {vary: colour}, up_to: {colour: black}",
    ],
)
def test_a_change_that_erases_the_difference_is_an_error_not_a_wrong_label(write, family, monkeypatch):
    monkeypatch.setattr("cogrel.stimuli.stream._ATTEMPTS", 25)
    with pytest.raises(cogrel.CogrelError, match="look the same"):
        list(cogrel.trials("sd", write("f.yaml", f"{{kind: family, {family}}}"), n=2))


def test_pictures_can_be_turned_and_scaled(write):
    write("p/.keep", "")
    for colour in ("red", "blue"):
        Image.new("RGB", (40, 10), colour).save(f"p/{colour}.png")
    write(
        "f.yaml", "{kind: family, shape: {picture: {source: p, size: 40}}, up_to: {rotation: 90, scale: 0.5}}"
    )
    for trial in cogrel.trials("sd", "f.yaml", n=4):
        solid = trial.images()[0][..., 1] < 128
        assert [solid[box].shape for box in ndimage.find_objects(ndimage.label(solid)[0])] == [(20, 5)] * 2
