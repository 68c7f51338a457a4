"""Probes on spatial problems, tasks with an image for each choice, hold-outs and cameras."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from probe_models import BRIEFLY, Linear
from scipy import ndimage

import cogrel
from cogrel.probes import pixel_inversion
from cogrel.probes.probed_run import BaseTrial, ProbedRun
from cogrel.probes.severe import scenes
from cogrel.probes.severe.changes import CHANGES
from cogrel.reports import audits, stimuli
from cogrel.results.runs import read_run
from cogrel.results.selection import current_cells
from cogrel.stimuli.stream import open_stream

REDRAWN = [change for change in CHANGES if change.redraw]


def bases(task, family, n):
    stream = open_stream(task, family)
    return [BaseTrial(stream, trial) for trial in stream.trials(range(n))]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("choices")
    cogrel.evaluate(out=out, models=Linear, tasks="art/rmts", suites="art-m95", seeds=2, settings=BRIEFLY)
    return out


def runs_of(results):
    return sorted(map(read_run, Path(results, "runs").iterdir()), key=lambda run: run.seed)


@pytest.mark.slow
def test_a_run_is_shown_the_trials_that_it_withheld(results):
    for run in runs_of(results):
        shown = [trial for _, trial in ProbedRun(run, torch.device("cpu"), Linear).trials(3)]
        expected = cogrel.trials("art/rmts", suite="art-m95", run_seed=run.seed, n=3)
        assert [trial.id for trial in shown] == [trial.id for trial in expected]


def test_attribution_covers_the_image_of_every_choice(results):
    data = cogrel.probe("attribution", results, models=Linear, seed=0, trials=2).isel(run=0)
    weights = cogrel.load_model(runs_of(results)[0].folder, Linear).model.layer.weight.detach().numpy()
    weights = (weights[1] - weights[0]).reshape(128, 128)
    for k, trial in enumerate(cogrel.trials("art/rmts", suite="art-m95", n=2)):
        found = data.isel(trial=k)
        signs = np.where(np.arange(2) == int(found["chosen_image"]), 1, -1)[:, None, None]
        expected = signs * weights * (trial.images()[..., 0] / 255 - 1)
        np.testing.assert_allclose(found["attribution"], expected, atol=1e-6)
        (foil,) = (item for item in trial.objects if item.name == "foil.1")
        near = ndimage.binary_dilation(foil.mask, np.ones((5, 5)))
        share = np.abs(expected)[1 - trial.label][near].sum() / np.abs(expected).sum()
        assert found["object_share"].sel(object="foil.1") == pytest.approx(share, 1e-4)


@pytest.mark.slow
def test_severe_and_inversion_run_on_choices(results):
    data = cogrel.probe("severe", results, models=Linear, seed=0, trials=2).isel(run=0)
    assert (data["n_trials"] == 2).sum() >= 6
    assert cogrel.probe("pixel-inversion", results, models=Linear, seed=0, trials=2).sizes["trial"] == 2


def test_pixels_are_inverted_in_a_copy_in_the_right_image():
    for base in bases("art/id", "art/icons", 4):
        pair = pixel_inversion._pair(base, "scene", np.random.default_rng(0))
        changed = (pair.inverted(20) != base.trial.images()).any(-1).sum((1, 2))
        assert changed.tolist() == [20 * (k == base.trial.label) for k in range(4)]


@pytest.mark.parametrize("change", REDRAWN, ids=lambda change: change.name)
def test_after_a_change_only_the_right_image_follows_the_rule(change):
    def repeats(row):
        forms = [scenes.form_of(item).key for item in row]
        return [forms.index(form) for form in forms]

    built = 0
    for base in bases("art/id", "art/icons", 4):
        if result := scenes.rebuilt(base, change.redraw, change.levels[2], np.random.default_rng(0)):
            built += 1
            follows = [
                repeats(scene[:3]) == repeats(scene[3:])
                and repeats(scene)[3:] == [3 + k for k in repeats(scene[3:])]
                for scene in result.trial.scenes
            ]
            assert follows == [k == base.trial.label for k in range(4)]
            assert (result.trial.images() != base.trial.images()).any((1, 2, 3)).all()
    assert built >= 2


@pytest.mark.parametrize(
    ("number", "refused"),
    [
        (1, []),
        (4, ["shift", "scale", "rotation", "foil"]),
        (16, ["shift", "scale", "rotation", "foil"]),
        (19, ["scale", "foil"]),
        (21, ["scale", "rotation", "foil"]),
    ],
)
def test_changes_that_a_task_rules_out_are_refused(number, refused):
    trials = bases(f"svrt/{number}", "svrt", 4)
    assert [change.name for change in CHANGES if change.objection(trials)] == refused


def test_a_spatial_task_cannot_be_centred(tmp_path):
    with pytest.raises(cogrel.CogrelError, match="defined by inside"):
        cogrel.probe("centred-vs-translated", tmp_path / "out", tasks="svrt/4")


def test_a_subject_without_weights_is_passed_over(results, tmp_path, capsys):
    source = runs_of(results)[0]
    record = json.loads((source.folder / "run.json").read_text())
    del record["training"]
    (tmp_path / "run.json").write_text(json.dumps(record | {"kind": "vlm"}))
    with pytest.raises(cogrel.CogrelError, match="no trained networks"):
        cogrel.probe("weight-drift", tmp_path)
    assert "needs a network's weights" in " ".join(capsys.readouterr().err.split())


def test_the_report_shows_and_audits_the_withheld_items(results, monkeypatch):
    monkeypatch.setattr(audits, "_TRIALS", 20)
    monkeypatch.setattr("cogrel.audits.stream_audit.observe", lambda stimuli: [])
    cells = current_cells(results)
    (found,) = stimuli.stimuli_of(cells)
    assert found.trained and found.pixels and found.title == "art/rmts, art/icons (95 of 100 items withheld)"
    assert "withholds its own 95 of 100 items" in repr(stimuli.section(cells, results / "figures"))
    text = repr(audits.section(results, cells, "trained"))
    assert "Nothing was flagged" in text and "Not audited" not in text
