"""What `generate` and `preview` write, and the cache."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import svgelements
from PIL import Image

import cogrel
from cogrel.stimuli.storage import cache
from cogrel.stimuli.stream import open_stream


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def read(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_the_same_bytes_with_any_count_or_workers(shell):
    shell("generate rmts --family wider -n 260 --seed 3 --workers 1 --out one")
    shell("generate rmts --family wider -n 260 --seed 3 --workers 2 --out two")
    shell("generate rmts --family wider -n 7 --seed 3 --out few")
    assert files("one") == files("two")
    assert files("few/images").items() <= files("one/images").items()
    assert Path("one/trials.csv").read_text().startswith(Path("few/trials.csv").read_text())


def test_tables_and_masks_describe_the_images(shell):
    shell("generate mts --family regular -n 6 --masks --out set")
    trials, objects = pd.read_csv("set/trials.csv"), pd.read_csv("set/objects.csv")
    assert list(trials.columns[:6]) == ["trial", "file", "role", "index", "label", "answer"]
    assert set(zip(trials.label, trials.answer, trials.role, strict=True)) == {
        (0, "left", "scene"),
        (1, "right", "scene"),
    }
    for row in trials.itertuples():
        own = objects[objects.trial == row.trial].set_index("object")
        masks = [read(f"set/{file}") > 0 for file in own["mask"]]
        assert np.array_equal(sum(masks), read(f"set/{row.file}")[..., 0] == 0)
        assert [np.argwhere(mask)[:, 1].min() for mask in masks] == own["left"].tolist()
        assert json.loads(own.parameters["sample"]) == json.loads(own.parameters[row.answer])


def test_one_image_for_each_object(shell):
    shell("generate sd -n 2 --presentation centred-objects --out set")
    for _, rows in pd.read_csv("set/trials.csv").groupby("trial"):
        assert (rows["role"].tolist(), rows["index"].tolist()) == (["object"] * 2, [0, 1])
        assert np.array_equal(*(read(f"set/{file}") for file in rows.file)) == (rows.answer.iloc[0] == "same")


def test_svg_shows_the_same_scene_as_png(shell):
    shell("generate mts --family regular -n 1 --format svg --out set")
    drawing = svgelements.SVG.parse("set/images/000000.svg")
    unit = 128 / drawing.width
    outlines = [
        np.array(e.bbox()) * unit
        for e in drawing.elements()
        if isinstance(e, svgelements.Path) and e.stroke.value
    ]
    boxes = [item.box for item in next(cogrel.trials("mts", "regular", n=1)).objects]
    assert np.abs(np.array(outlines) - boxes).max() <= 1.01


def test_pdf_is_repeatable(shell):
    for folder in "ab":
        shell(f"generate sd --family scrambled -n 2 --format pdf --out {folder}")
    assert files("a") == files("b")
    assert Path("a/images/000001.pdf").read_bytes().startswith(b"%PDF")


def test_nothing_else_is_ever_overwritten(write, shell):
    write("thesis/chapter.tex", "precious")
    assert "holds something other" in shell("generate sd -n 2 --out thesis", 2).stderr
    assert files("thesis") == {Path("chapter.tex"): b"precious"}
    shell("generate sd -n 2 --out set")
    shell("generate sd -n 4 --out set")
    before = files("set")
    for other in ("sd -n 4 --seed 1", "sd -n 2", "mts -n 4"):
        assert "would be lost" in shell(f"generate {other} --out set", 2).stderr
    assert files("set") == before


def test_users_text_stays_text(write, shell):
    write(
        "t.yaml",
        "kind: task\nextends: sd\ndescription: <b>&\nanswers: {=1+1: {same: pair}, <b>: {different: pair}}",
    )
    shell("generate t.yaml -n 2 --out set")
    assert not re.search(r"(^|,)\"?=", Path("set/trials.csv").read_text(), re.M)
    shell("preview t.yaml --family lines --out sheet.svg")
    assert not [node for node in ElementTree.parse("sheet.svg").iter() if node.tag.endswith("}b")]


def test_the_sheet_holds_the_true_pixels_under_their_labels(shell):
    shell("preview sd --family random-color --examples 1 --out sheet.png")
    sheet = read("sheet.png")
    white = np.argwhere((sheet == 255).all(axis=2))
    (top, left), (_, right) = white.min(axis=0), white.max(axis=0) + 1
    for trial in cogrel.trials("sd", "random-color", n=2):
        x = (left, right - 128)[trial.label]
        assert np.array_equal(sheet[top : top + 128, x : x + 128], trial.images()[0])
    assert ".png, .svg or .pdf" in shell("preview sd --family lines --out sheet.jpg", 2).stderr


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """The indices that the cache has asked to be generated."""
    monkeypatch.setenv("COGREL_CACHE", str(tmp_path / "cache"))
    asked, real = [], cache.map_trials
    monkeypatch.setattr(
        cache, "map_trials", lambda f, s, indices: asked.extend(indices) or real(f, s, indices)
    )
    return asked


def test_each_trial_is_generated_once(drawn):
    stream = open_stream("mts", "random-color")
    for n in (5, 3, 12, 12):
        trials = cache.cached_trials(stream, n, "scene")
        expected = list(stream.trials(range(n)))
        assert trials.labels.tolist() == [trial.label for trial in expected]
        assert np.array_equal(trials.images(range(n)), [trial.images() for trial in expected])
    assert drawn == list(range(12))


@pytest.mark.parametrize("kept", [0, 10, -1, -70])
def test_a_cut_cache_file_is_made_again(drawn, kept):
    stream = open_stream("sd", "lines")
    path = cache.cached_trials(stream, 4, "scene").path
    whole = path.read_bytes()
    path.write_bytes(whole[:kept])
    cache.cached_trials(stream, 4, "scene")
    assert path.read_bytes() == whole


def test_an_unwritable_cache_is_explained(write, monkeypatch):
    monkeypatch.setenv("COGREL_CACHE", write("a-file", ""))
    with pytest.raises(cogrel.CogrelError, match="set COGREL_CACHE"):
        cache.cached_trials(open_stream("sd", "lines"), 2, "scene")
