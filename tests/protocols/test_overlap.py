"""What was trained on is not reported as held out, whatever it is called."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from release.samples import save_blank

import cogrel
from cogrel.models.recipe import Recipe
from cogrel.protocols import overlap
from cogrel.protocols.history import history
from cogrel.protocols.protocol import Preparation
from cogrel.protocols.request import Request
from cogrel.protocols.requested import protocols
from cogrel.results.runs import all_runs

pytestmark = pytest.mark.usefixtures("no_figures")
BLOB = "kind: family\nshape: {irregular-polygon: {sides: 6%s}}\n"


def photos(write, name, numbers, suffix="png", more=""):
    Path(name).mkdir()
    for number in numbers:
        colours = np.random.default_rng(number).integers(0, 200, (4, 4, 3), np.uint8)
        Image.fromarray(colours).resize((32, 32)).save(f"{name}/{name}{number}.{suffix}", quality=95)
    return write(f"{name}.yaml", f"kind: family\nshape: {{picture: {{source: {name}, size: 24{more}}}}}")


def measured(train_size=60, n=40, parents=(), **asked):
    (protocol,) = protocols(Request(None, {"tasks": "sd"} | asked))
    protocol = protocol.prepared(Preparation(parents=tuple(parents)))
    training = overlap.Training(protocol, Recipe(train_size=train_size, validation_size=2))
    return {c.name: training.measure(c, c.size or n) for c in protocol.conditions}


def share_among(family, numbers, n):
    """The share of test objects whose file has one of these numbers."""
    files = [item.parameters["source"] for t in cogrel.trials("sd", family, n=n) for item in t.objects]
    return np.mean([int(Path(file).stem.removeprefix(Path(family).stem)) in numbers for file in files])


@pytest.mark.slow
def test_shared_photos_are_measured_stored_and_said_everywhere(write, shell, matcher, monkeypatch):
    families = {"most": range(1, 21), "some": range(15, 35), "none": range(40, 50)}
    tests = " ".join(f"--test-family {photos(write, *pair)}" for pair in families.items())
    command = (
        f"evaluate --model {matcher} --task sd --train-family {photos(write, 'known', range(20))} {tests} "
        "--train-size 150 --test-size 60 --out out"
    )
    shell(command)
    monkeypatch.setattr(overlap, "_blocks", None)
    again = shell(command)
    right = {name: share_among(f"{name}.yaml", range(20), 60) for name in families}
    assert 0.8 < right["most"] < 1 and 0.1 < right["some"] < 0.5
    table = pd.read_csv("out/results.csv", index_col="condition")
    assert table["overlap"].to_dict() == pytest.approx(right)
    assert table["trained"].to_dict() == {"most": True, "some": False, "none": False}
    assert cogrel.load_results("out")["overlap"].squeeze().to_series().to_dict() == pytest.approx(right)
    statistics = cogrel.stats("out/results.csv")
    assert statistics.tables["accuracy"]["families"].tolist() == [2]
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save_blank)
    page = cogrel.report("out", audit="none").read_text()
    for text in (again.stdout, again.stderr, page, str(statistics.notes), str(cogrel.compare("out").notes)):
        for name, verdict in (("most", "so it counts as trained on"), ("some", "yet it counts as held out")):
            assert f"{name}, in sd: {right[name]:.0%} of its objects were also in training, {verdict}" in text
        assert "none, in sd" not in text


def test_an_item_is_found_in_another_pose_or_format_and_however_late(write, monkeypatch):
    monkeypatch.setattr(overlap, "_OBJECTS", 8)
    known = photos(write, "known", range(60))
    tests = [
        photos(write, "turned", range(3), more=", rotation: 30"),
        photos(write, "saved", range(3), "jpg"),
    ]
    found = measured(600, train_families=known, test_families=tests)
    assert [(each.overlap, each.trained) for each in found.values()] == [(1, False), (1, True)]
    assert found["turned"].notices == (
        "100% of its objects were also in training, yet it counts as held out.",
    )


def test_old_photos_in_the_random_poses_of_training_count_as_trained(write):
    turning = ", rotation: {uniform: [-5, 5]}"
    known, most = (
        photos(write, "known", range(8), more=turning),
        photos(write, "most", range(7), more=turning),
    )
    found = measured(train_families=known, test_families=most)["most"]
    assert (found.overlap, found.trained) == (1, True)


def test_a_family_of_endless_variety_is_known_under_any_spelling(write):
    variants = "variants: [{weight: 1}, {weight: 3, style: {fill: true}}]"
    families = {
        "default": BLOB % ", rotation: 0" + "style: {line_width: 1, colour: black}",
        "mixed": BLOB % "" + variants,
        "wider": BLOB % "" + "style: {line_width: 2}",
        "turned": BLOB % "" + "up_to: {rotation: {uniform: [0, 90]}}",
    }
    tests = [write(f"{name}.yaml", text) for name, text in families.items()]
    found = measured(n=10, train_families=write("blob.yaml", BLOB % ""), test_families=tests)
    assert [name for name, condition in found.items() if condition.trained] == ["default"]
    assert [name for name, condition in found.items() if condition.notices] == ["default", "mixed"]
    assert int(found["mixed"].notices[0].partition("%")[0]) == pytest.approx(25, abs=8)
    assert measured(n=10, train_families="mixed.yaml", test_families="blob.yaml")["blob"].trained


def test_the_training_images_are_found_in_a_folder_in_any_format(write):
    own, others = (list(cogrel.trials("sd", "original", n=12, split=split)) for split in ("train", "test"))
    folders = {"png": own, "jpg": own, "bmp": own[:3] + others[3:], "tif": others}
    for suffix, trials in folders.items():
        for trial in trials:
            Path(suffix, trial.answer).mkdir(parents=True, exist_ok=True)
            Image.fromarray(trial.images()[0]).save(f"{suffix}/{trial.answer}/{trial.index}.{suffix}")
    found = measured(test_families="original", test_folders=list(folders))
    assert [(found[name].overlap, found[name].trained) for name in folders] == [
        (1, True),
        (1, True),
        (0.25, False),
        (0, False),
    ]


def test_a_generated_folder_is_measured_by_its_items(write):
    known, other = photos(write, "known", range(6)), photos(write, "other", range(4, 12))
    cogrel.generate("sd", other, n=20, out="folder")
    found = measured(train_families=known, test_families=known, test_folders="folder")
    assert found["folder"].overlap == pytest.approx(share_among(other, range(6), 20))


def test_a_folder_s_files_are_counted_each_time_and_stored(write, shell, matcher):
    for trial in cogrel.trials("sd", "lines", n=4):
        write(f"wide/{trial.answer}/notes.txt", "")
        Image.fromarray(trial.images()[0]).resize((200, 128)).save(f"wide/{trial.answer}/{trial.index}.png")
    command = f"evaluate --model {matcher} --task sd --test-family lines --test-folder wide --out out"
    for printed in (shell(command), shell(command)):
        assert "4 image(s) have other proportions" in printed.stderr
        assert "4 image(s) have other proportions" in printed.stdout
    (path,) = Path().glob("out/runs/*/tests/wide*/test.json")
    files = json.loads(path.read_text())["source"]["files"]
    assert files == {"used": 4, "skipped": 2, "resized": 4, "stretched": 4}


def test_a_parent_s_training_counts_but_not_what_it_held_out(write, matcher):
    known = photos(write, "known", range(12))
    suite = f"kind: suite\ntasks: sd\ntrain: {known}\ntest: {known}\nhold_out: {{of: 12, items: 8}}"
    settings = {"train_size": 20}
    cogrel.evaluate(out="a", models=matcher, suites=write("suite.yaml", suite), settings=settings)
    shaping = {"shaping": [{"train": "irregular"}]}
    cogrel.evaluate(out="b", models=matcher, tasks="mts", test_families="original", settings=shaping)
    (first,), (second,) = all_runs(Path("a")), all_runs(Path("b"))
    parents = history(second.model_copy(update={"parents": history(first)}))
    assert [parent["families"] for parent in parents] == [["known"], ["irregular", "original"]]

    tests = [known, "irregular", "original", "open"]
    found = measured(n=100, parents=parents, train_families="filled", test_families=tests)
    assert [found[name].trained for name in found] == [False, True, True, False]
    assert found["known"].overlap == pytest.approx(4 / 12, abs=0.12)
    assert measured(parents=parents[:1], suites="suite.yaml")["known"].overlap == 0
    Path("known").rename("moved")
    (lost,) = measured(parents=parents[:1], test_families="open")["open"].notices
    assert lost.startswith(f"Its overlap with the parent run {first.folder.name} is unknown.")


@pytest.mark.parametrize("limit", ["", "hold_out: {of: 12, items: 6}", "stages: [6]"])
def test_controls_that_limited_items_switch_off_are_named(write, limit):
    write("f.yaml", BLOB % "" + "match: [ink]")
    write("s.yaml", f"kind: suite\ntasks: [sd]\ntrain: [f.yaml]\ntest: [f.yaml]\n{limit}")
    sizes = {"train_size": 8, "validation_size": 4, "test_size": 4, "epochs": 1}
    cogrel.evaluate(out="out", models="small-cnn", suites="s.yaml", settings=sizes)
    notices = pd.read_csv("out/results.csv", keep_default_na=False)["notices"]
    assert notices.str.contains("`match` had no effect").tolist() == [bool(limit)] * len(notices)
