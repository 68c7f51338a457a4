"""Folders of images, and the faults that can be planted in them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

import cogrel

ANSWERS = ("same", "different")


def draw(path, boxes, background="white"):
    image = Image.new("RGB", (128, 128), background)
    for left, top, width, height in boxes:
        ImageDraw.Draw(image).rectangle([left, top, left + width, top + height], outline="black")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def pair(rng, answer, top=(5, 90)):
    """Two rectangles, one in each half of the image."""
    sizes = rng.integers(8, 30, 2)
    other = sizes if answer == "same" else (sizes - 8 + rng.integers(1, 22, 2)) % 22 + 8
    corners = [(rng.integers(2, 30) + 64 * half, rng.integers(*top)) for half in range(2)]
    return [(*corner, *size) for corner, size in zip(corners, (sizes, other), strict=True)]


def fill(folder, n=(8, 8), seed=0, suffix="png"):
    rng = np.random.default_rng(seed)
    for answer, count in zip(ANSWERS, n, strict=True):
        for index in range(count):
            draw(f"{folder}/{answer}/{index}.{suffix}", pair(rng, answer))


def faults(folder, task="sd"):
    rows = cogrel.audit(task, folder=folder).query("kind == 'fault'")
    return rows.groupby("cue")["finding"].agg(" ".join).to_dict()


def test_a_sound_folder_has_no_fault_and_says_what_was_not_checked(write):
    fill("sound")
    rows = cogrel.audit("sd", folder="sound")
    assert rows[["cue", "kind"]].to_numpy().tolist() == [
        ["observers", "unchecked"],
        ["shared-items", "unchecked"],
    ]


@pytest.mark.parametrize(
    ("answer", "boxes", "cue", "words"),
    [
        ("different", [(5, 5, 20, 20), (70, 70, 20, 20)], "labels", "contradict"),
        ("same", [(5, 5, 20, 20), (70, 70, 20, 21)], "labels", "contradict"),
        ("same", [(5, 5, 20, 20), (26, 5, 20, 20)], "touching", "touch"),
        ("different", [(5, 5, 20, 20), (115, 70, 20, 20)], "clipped", "edge"),
    ],
)
def test_one_bad_trial_is_named(write, answer, boxes, cue, words):
    fill("set")
    draw(f"set/{answer}/3.png", boxes)
    found = faults("set")
    assert list(found) == [cue]
    assert words in found[cue] and "In 1 of 16" in found[cue] and f"{answer}/3.png" in found[cue]


def test_swapped_answers_are_not_taken_for_inexact_copies(write):
    fill("set")
    for old, new in (("same", "was-same"), ("different", "same"), ("was-same", "different")):
        Path("set", old).rename(Path("set", new))
    assert "In 16 of 16" in faults("set")["labels"]


def test_inexact_copies_are_no_label_errors(write):
    fill("set", suffix="jpg")
    rows = cogrel.audit("sd", folder="set").set_index("cue")
    assert not rows["flagged"].any()
    assert "not pixel-identical" in rows.loc["labels", "finding"]


def test_a_trial_of_three_copies_is_ambiguous(write):
    for answer, widths in (("left", (20, 20, 12)), ("right", (20, 20, 20))):
        corners = [(54, 22), (22, 86), (86, 86)]
        draw(f"set/{answer}/0.png", [(*corner, w, 20) for corner, w in zip(corners, widths, strict=True)])
    found = faults("set", "mts")["labels"]
    assert "no single answer" in found and "right/0.png" in found and "left/0.png" not in found


def test_imbalance_is_a_fault_and_raises_chance(write):
    fill("set", (27, 73))
    rows = cogrel.audit("sd", folder="set").set_index("cue")
    assert rows.loc["balance", ["flagged", "accuracy"]].tolist() == [True, 0.73]
    assert rows.loc["colour", "chance"] == pytest.approx(0.73, abs=0.01)
    assert not rows.loc["colour", "flagged"]


def test_repeated_images_are_a_fault_and_no_cue(write):
    fill("set", (40, 40))
    for file in list(Path("set").rglob("*.png")):
        for copy in "abc":
            shutil.copy(file, file.with_stem(file.stem + copy))
    rows = cogrel.audit("sd", folder="set").set_index("cue")
    assert "In 240 of 320" in rows.loc["repeats", "finding"]
    assert not rows.loc[["positions", "ink-centroid"], "flagged"].any()


def test_an_image_in_both_splits_is_found(write):
    for seed, split in enumerate(("train", "test")):
        rng, rows = np.random.default_rng(seed), ["ID,label"]
        for index in range(10):
            draw(f"set/{split}/{index}.png", pair(rng, ANSWERS[index % 2]))
            rows.append(f"{index}.png,{index % 2}")
        write(f"set/{split}_annotations.csv", "\n".join(rows))
    shutil.copy("set/train/2.png", "set/test/4.png")
    for folder in ("set", "set/test"):
        assert "In 1 of 10 trials (10%), the whole image" in faults(folder)["shared-items"]


def test_planted_position_and_background(write):
    rng = np.random.default_rng(0)
    for answer, top, background in (("same", (5, 45), "white"), ("different", (45, 90), "ivory")):
        for index in range(60):
            draw(f"set/{answer}/{index}.png", pair(rng, answer, top), background)
    rows = cogrel.audit("sd", folder="set").set_index("cue")
    assert rows.loc[["positions", "ink-centroid", "colour"], "flagged"].all()
    assert not rows.loc["blob-count", "flagged"]


def test_images_of_another_task_are_not_passed(write):
    fill("set", (12, 12))
    rows = cogrel.audit("sosd", folder="set")
    assert {"observers", "labels"} <= set(rows.query("kind == 'unchecked'")["cue"])
    assert "equal-ink" not in set(rows["cue"])


def test_masks_give_the_audit_of_the_family_itself(write):
    cogrel.generate("sd", "scrambled", n=100, out="set", masks=True)
    tables = cogrel.audit(folder="set"), cogrel.audit("sd", "scrambled", n=100)
    pd.testing.assert_frame_equal(*(t.query("kind == 'observer'").drop(columns="family") for t in tables))


@pytest.mark.parametrize("presentation", ["scene", "objects"])
def test_broken_objects_are_found_without_masks(write, presentation):
    cogrel.generate("mts", "scrambled", n=100, out="set", presentation=presentation)
    rows = cogrel.audit(folder="set")
    assert {"blob-count", "sample-hidden", "pixel-match"} <= set(rows.query("flagged")["cue"])
    assert rows.query("kind == 'fault'").empty


def test_masks_show_objects_that_touch(write):
    cogrel.generate("sd", "lines", n=4, out="set", masks=True)
    shutil.copy("set/masks/000002-0.png", "set/masks/000002-1.png")
    assert "In 1 of 4" in faults("set")["touching"]
