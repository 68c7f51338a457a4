"""What a release stored opens with the values that it had then, and no work is done twice."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from PIL import Image

import cogrel
from release import samples
from release.samples import run

pytestmark = pytest.mark.usefixtures("questions")

STUDIES = ("plain", "own", "grid", "stages", "hold-out", "svrt", "preference", "pretrained", "vlm")
# What a few steps of training may differ by, between one CPU and another.
ROUNDING = 1e-3
VARYING = {"created_ns", "asked_ns", "pid", "started", "device", "versions", "cogrel_version"}


def assert_columns(today, released, tolerance=1e-9):
    """A later release may add columns."""
    for name, values in released.items():
        assert today[name] == pytest.approx(values, abs=tolerance), name


def assert_same_text(today, released):
    """A later release may add columns, after the released ones."""
    new, old = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in (today, released))
    pd.testing.assert_frame_equal(new.iloc[:, : old.shape[1]], old)


def stamps(pattern):
    """Return what changes when a file is written again, even with the same content."""
    return {path: (path.stat().st_ino, path.stat().st_size) for path in Path().glob(pattern)}


def test_specs_are_valid_and_draw_the_generated_set(release):
    for kind in ("family", "task", "suite", "study"):
        assert cogrel.validate(f"specs/{kind}.yaml") == kind
    table = pd.read_csv("stimuli/trials.csv")
    drawn = list(cogrel.trials("specs/task.yaml", "specs/family.yaml", n=len(table)))
    assert [(t.id, t.answer) for t in drawn] == list(zip(table["id"], table["answer"], strict=True))
    for trial, file in zip(drawn, table["file"], strict=True):
        with Image.open(Path("stimuli", file)) as image:
            np.testing.assert_array_equal(trial.images()[0], image.convert("RGB"))


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.cube
def test_results_open_whole_and_nothing_is_done_again(release, questions, name):
    cube = xr.load_dataset(f"{name}/results.nc")
    xr.testing.assert_equal(cogrel.load_results(name)[list(cube.data_vars)], cube)
    assert_columns(samples.responses(name), release.read[name]["responses"])
    assert_columns(samples.status(name), release.read[name]["status"])

    before = stamps(f"{name}/*/*/**/*.json")
    Path(name, "results.csv").unlink()
    Path(name, "results.nc").unlink()
    assert " done, 0 to do." in run(release.commands["studies"][name]).stderr
    assert_same_text(Path(name, "results.csv"), release.samples / name / "results.csv")
    xr.testing.assert_equal(xr.load_dataset(f"{name}/results.nc")[list(cube.data_vars)], cube)
    after = stamps(f"{name}/*/*/**/*.json")
    assert ({path: after[path] for path in before}, questions) == (before, [])
    # A user's model that has been recognised is given its fingerprint, in a file of its own.
    assert [path.name for path in after.keys() - before.keys()] == ["fingerprint.json"] * (name == "own")


@pytest.mark.parametrize(
    ("name", "stimuli", "model"),
    [
        ("plain", ("sd", "lines"), None),
        ("own", ("specs/task.yaml", "lines"), "specs/net.py:Model"),
        ("svrt", ("svrt/1", "svrt"), None),
    ],
)
def test_stored_weights_give_the_stored_responses(name, stimuli, model):
    stored = cogrel.load_responses(name, condition=stimuli[1], seed=0).dropna(subset="probability")
    images = np.concatenate([trial.images() for trial in cogrel.trials(*stimuli, n=len(stored))])
    network = cogrel.load_model(f"{name}/runs/{stored['run'].iloc[0]}", model)
    probabilities = network(torch.from_numpy(images).movedim(-1, 1)).softmax(1)
    assert probabilities.amax(1).tolist() == pytest.approx(stored["probability"].tolist(), abs=1e-5)


def test_statistics_and_participants_are_as_they_were(release):
    printed = json.loads(run("stats plain --json").stdout)
    for name in release.stats.keys() - {"notes", "methods"}:
        rows = release.stats[name]
        assert_columns(samples.table(pd.DataFrame(printed[name])), samples.table(pd.DataFrame(rows)), 1e-6)
    people = cogrel.load_participants("plain").to_dataframe().reset_index()
    assert_columns(samples.table(people), release.participants)


def test_the_report_shows_the_stored_probe_and_audit(release):
    for audit in Path().glob("plain/audits/*.json"):
        audit.write_text(audit.read_text().replace('"cue": "', '"cue": "stored '))
    # An audit is keyed by cogrel's version, so any other audits again.
    same = cogrel.__version__ == release.version
    page = cogrel.report("plain", audit="training" if same else "none").read_text()
    assert all(words in page for words in ("weight-drift", "children (simulated)", "small-cnn"))
    assert not same or ">stored " in page


def test_sessions_are_not_counted_twice(release):
    cogrel.import_experiment("experiment", "experiment/simulated", out="plain")
    for name in ("plain/results.csv", "plain/participants/trials.csv"):
        assert_same_text(name, release.samples / name)


@pytest.mark.parametrize("name", ["failed", "stopped", "drawing"])
def test_job_records_keep_their_state(release, name):
    assert_columns(samples.status(name), release.read[name]["status"])


def test_a_checkpoint_resumes_within_its_epoch_from_cached_sets(release):
    before = stamps("cache/trials/*.trials")
    assert "Resuming in epoch 2, after batch 1." in run(release.commands["unfinished"]["stopped"]).stderr
    assert_columns(samples.responses("stopped"), release.resumed, ROUNDING)
    assert stamps("cache/trials/*.trials") == before


def test_drawing_goes_on_from_the_journal(release):
    assert "going on from trial 2." in run(release.commands["unfinished"]["drawing"]).stderr
    labels = [trial.label for trial in cogrel.trials("sd", "arrows", n=4)]
    assert samples.responses("drawing")["label"] == labels
    assert cogrel.cache()["whole"].all()


def test_a_pretraining_resumes_and_its_slots_load(release):
    (command,) = [each for each in release.commands["after"] if each.startswith("pretrain")]
    cogrel.pretrain("sd", weights="slots/slots.safetensors", settings={"test_size": 1}, out="imported")
    assert "Resuming after epoch 1." in run(f"{command} --epochs 2").stderr
    assert pd.read_csv("slots/curve.csv").iloc[:1].equals(pd.read_csv(release.samples / "slots/curve.csv"))


def test_cached_replies_are_not_asked_for_again(release, questions):
    shutil.rmtree("vlm")
    run(release.commands["studies"]["vlm"])
    assert questions == []
    assert_columns(samples.responses("vlm"), release.read["vlm"]["responses"])


def assert_same_json(new, old):
    """A later release may add keys. The released ones keep their values and their order."""
    if isinstance(old, dict):
        assert [key for key in new if key in old] == list(old)
        for key, value in old.items():
            assert type(new[key]) is type(value), key
            if key not in VARYING:
                assert_same_json(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_same_json(*pair)
    else:
        assert new == old


def assert_same_file(today, released):
    if today.read_bytes() == released.read_bytes():
        return
    if today.suffix in (".json", ".jsonl"):
        split = str.splitlines if today.suffix == ".jsonl" else lambda text: [text]
        new, old = ([json.loads(text) for text in split(path.read_text())] for path in (today, released))
        assert_same_json(new, old)
    elif today.suffix == ".csv":
        new, old = pd.read_csv(today), pd.read_csv(released)
        assert list(new)[: old.shape[1]] == list(old)
        # The segmentation of untrained slots is a matter of ties.
        steady = [name for name in old if name != "seconds" and today.name != "segmentation.csv"]
        pd.testing.assert_frame_equal(new[steady], old[steady], atol=ROUNDING)
    elif today.suffix == ".nc":
        old = xr.load_dataset(released)
        new = xr.load_dataset(today)[list(old.data_vars)]
        xr.testing.assert_allclose(new, old, atol=ROUNDING)
        assert (list(new.attrs), new.dtypes) == (list(old.attrs), old.dtypes)


@pytest.mark.cube
def test_the_same_commands_write_the_same_files(release, tmp_path_factory, first_release_digests):
    fresh = tmp_path_factory.mktemp("fresh")
    shutil.copytree("specs", fresh / "specs")
    with samples.working_in(fresh) as questions:
        samples.make(release.commands)
    assert len(questions) == len(release.read["vlm"]["responses"]["id"])
    for stored in sorted(release.samples.rglob("*.*")):
        name = stored.relative_to(release.samples)
        if not re.match("plain/audits|experiment/site", name.as_posix()):
            try:
                assert_same_file(fresh / name, stored)
            except AssertionError as error:
                error.add_note(f"in {name}")
                raise
