"""An object is the same item whatever its pose, size or file, in hold-outs and in "different" pairs."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cogrel
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import load
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.pool import Items
from cogrel.stimuli.shapes.items import shared
from cogrel.stimuli.stream import TrialStream

TURN = "rotation: {uniform: [0, 360]}"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {0}"><path d="M0 0H{0}L{1} {0}Z"/></svg>'


def photos(folder, n, *, copies=False, suffix="png"):
    """Write `n` photos. Each name begins with the letter of its photo."""
    Path(folder).mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    for letter in "abcdefghijklmnopqrstuvwxyz"[:n]:
        photo = Image.fromarray(rng.integers(0, 200, (4, 4, 3), np.uint8)).resize((96, 96))
        photo.save(f"{folder}/{letter}.{suffix}")
        if copies:
            photo.save(f"{folder}/{letter}.jpg")
            photo.resize((60, 60)).save(f"{folder}/{letter}-small.webp")


def what(item):
    values = item.parameters
    return values["source"].name[0] if values.get("source") else values.get("character") or values["sides"]


def stream(family, items=None):
    return TrialStream(load(TaskSpec, "sd"), load(FamilySpec, family), items=items)


@pytest.mark.parametrize("limit", ["hold_out: {items: 4, of: 8}", "stages: [4]"])
@pytest.mark.parametrize(
    "shape",
    [
        "picture: {source: photos, size: 24, rotation: {uniform: [-5, 5]}}",
        "picture: {source: photos, size: {integer: [20, 24]}, mirror: {choice: [true, false]}}",
        "picture: {source: copies, size: 24}",
        "svg: {source: icons, size: {choice: [20, 30]}}",
        f"glyph: {{character: {{choice: AFGJKPQR}}, {TURN}}}",
        f"polygon: {{sides: {{integer: [3, 10]}}, radius: {{uniform: [10, 20]}}, {TURN}}}",
    ],
)
def test_no_test_item_was_trained_on(write, shape, limit):
    photos("photos", 8)
    photos("copies", 8, copies=True)
    for k, letter in enumerate("abcdefgh"):
        for side in (8, 80):
            write(f"icons/{letter}{side}.svg", SVG.format(side, side * k / 8))
    write("f.yaml", f"{{kind: family, shape: {{{shape}}}}}")
    write("s.yaml", f"{{kind: suite, tasks: [sd], train: [f.yaml], test: [f.yaml], {limit}}}")
    if "stages" in limit:
        splits = [stream("f.yaml", Items(4, novel)).trials(range(40)) for novel in (False, True)]
    else:
        splits = [cogrel.trials("sd", suite="s.yaml", split=split, n=40) for split in ("train", "test")]
    train, test = ({what(item) for trial in trials for item in trial.objects} for trials in splits)
    assert (len(train), len(test), train & test) == (4, 4, set())


def test_poses_do_not_make_up_for_too_few_pictures(write):
    photos("photos", 3)
    write("f.yaml", f"{{kind: family, shape: {{picture: {{source: photos, {TURN}}}}}}}")
    with pytest.raises(cogrel.CogrelError, match="has only 3 distinct objects"):
        next(stream("f.yaml", Items(4)).trials([0]))


def test_sizes_are_the_items_of_a_family_that_has_one_form(write):
    write("f.yaml", f"{{kind: family, shape: {{ellipse: {{radius: {{integer: [8, 15]}}, {TURN}}}}}}}")
    train, test = (
        {
            o.parameters["radius"]
            for t in stream("f.yaml", Items(4, novel)).trials(range(40))
            for o in t.objects
        }
        for novel in (False, True)
    )
    assert len(train) == len(test) == 4 and not train & test


def test_items_are_recognised_in_another_family(write):
    photos("old", 5)
    photos("new", 8, suffix="jpg")
    write("old.yaml", "{kind: family, shape: {picture: {source: old}}}")
    write("new.yaml", f"{{kind: family, shape: {{picture: {{source: new, size: 20, {TURN}}}}}}}")
    old, new = (stream(name)._cast.items() for name in ("old.yaml", "new.yaml"))
    assert (len(old), len(new), len(shared(new, old))) == (5, 8, 5)


def different_pairs(family, n=120):
    return [trial.objects for trial in cogrel.trials("sd", family, n=n) if trial.answer == "different"]


@pytest.mark.parametrize("rule", ["", "different: {vary: rotation, redraw: aspect}"])
def test_turned_circles_are_not_called_different(write, rule):
    write("f.yaml", f"kind: family\nshape: {{ellipse: {{aspect: {{choice: [1, 0.5]}}, {TURN}}}}}\n{rule}")
    aspects = {
        tuple(sorted(item.parameters["aspect"] for item in pair)) for pair in different_pairs("f.yaml")
    }
    assert aspects == {(0.5, 0.5), (0.5, 1)}


@pytest.mark.parametrize("sides", [3, 4, 6])
def test_a_turn_that_a_symmetry_undoes_is_no_difference(write, sides):
    write("f.yaml", f"{{kind: family, shape: {{polygon: {{sides: {sides}, {TURN}}}}}}}")
    turns = np.array(
        [a.parameters["rotation"] - b.parameters["rotation"] for a, b in different_pairs("f.yaml")]
    )
    assert np.minimum(turns % (360 / sides), -turns % (360 / sides)).min() > 4


def test_a_symmetric_letter_has_no_mirror_image(write):
    write(
        "f.yaml",
        "{kind: family, shape: {glyph: {character: {choice: AFHJ}}}, different: {set: {mirror: yes}}}",
    )
    assert {what(a) for a, _ in different_pairs("f.yaml")} == {"F", "J"}


def test_a_family_of_one_photo_in_three_files_is_refused(write):
    photos("photos", 1, copies=True)
    write("f.yaml", "{kind: family, shape: {picture: {source: photos}}}")
    with pytest.raises(cogrel.CogrelError, match="objects look the same"):
        different_pairs("f.yaml", 2)


@pytest.mark.parametrize(
    ("copies", "pose", "more"),
    [(True, "", ""), (False, "rotation: {uniform: [-5, 5]}", ""), (True, "", "up_to: {shift: 0.5}")],
)
def test_one_photo_is_not_called_two(write, copies, pose, more):
    photos("photos", 3, copies=copies)
    write("f.yaml", f"kind: family\nshape: {{picture: {{source: photos, {pose}}}}}\n{more}")
    assert {"".join(sorted(map(what, pair))) for pair in different_pairs("f.yaml", 60)} == {"ab", "ac", "bc"}


def test_a_rule_may_make_a_photos_mirror_image_its_foil(write):
    photos("photos", 3)
    write("f.yaml", "{kind: family, shape: {picture: {source: photos}}, different: {set: {mirror: true}}}")
    assert all(what(a) == what(b) for a, b in different_pairs("f.yaml", 20))


def test_pictures_that_differ_in_a_detail_stay_different(write):
    photos("photos", 1)
    with Image.open("photos/a.png") as photo:
        photo.paste("white", (40, 40, 46, 46))
        photo.save("photos/b.jpg")
    write("f.yaml", "{kind: family, shape: {picture: {source: photos}}}")
    assert len(different_pairs("f.yaml", 4)) == 2


@pytest.mark.parametrize(
    ("shape", "items", "released", "was_right"),
    [
        ("picture: {source: photos}", Items(4, True), "2d866bde", True),
        ("glyph: {character: {choice: AFGJKPQR}}", Items(4), "05784da3", True),
        (f"contour: {{{TURN}}}", Items(4, True), "31ced737", True),
        ("line: {length: {choice: [20, 30]}, rotation: {choice: [0, 90]}}", None, "525ef6f4", True),
        ("picture: {source: photos, rotation: {choice: [0, 5]}}", None, "6ae63668", False),
        (
            "glyph: {character: {choice: AFGJKPQR}, size: {choice: [20, 30]}}",
            Items(4, True),
            "9a5f2436",
            False,
        ),
        (f"ellipse: {{aspect: {{choice: [1, 0.5]}}, {TURN}}}", None, "56caba75", False),
    ],
)
def test_only_trials_that_were_wrong_get_a_new_key(write, shape, items, released, was_right):
    Path("photos").mkdir()
    for k in range(8):
        Image.new("RGB", (8, 8), (30 * k, 0, 0)).save(f"photos/{k}.bmp")
    write("f.yaml", f"{{kind: family, shape: {{{shape}}}}}")
    assert stream("f.yaml", items).key.startswith(released) == was_right


def test_a_picture_is_read_once_however_often_its_family_is_opened(write, monkeypatch):
    photos("photos", 20)
    write("f.yaml", "{kind: family, shape: {picture: {source: photos}}}")
    reads, real = Counter(), Path.open

    def counted(path, *arguments, **options):
        reads[path.name] += path.suffix == ".png"
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", counted)
    for _ in range(3):
        stream("f.yaml")
    assert sorted((+reads).values()) == [1] * 20
