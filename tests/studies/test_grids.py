import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from safetensors.torch import load_file

import cogrel
from cogrel.protocols.request import Request
from cogrel.studies.plan import plan

STORED = Path(__file__).parents[1] / "data" / "stored" / "1" / "grid"
RATES = {"learning_rate": [0.001, 0.1]}
SLOT_STUDY = """
    kind: study
    models: [slot-rn, slot-corelnet]
    tasks: sd
    test_families: lines
    settings: {train_size: 4, validation_size: 2, test_size: 2, epochs: 1}
    pretraining:
      suite: displays.yaml
      settings:
        train_size: 4
        validation_size: 2
        test_size: 2
        model: {resolution: 16, width: 8, encoder_depth: 1, decoder_depth: 1}
"""


def test_a_grid_adds_dimensions_and_reuses_runs(noisy, epochs_trained):
    plain = cogrel.evaluate(noisy, out="out", seeds=1)
    cube = cogrel.evaluate(noisy, out="out", seeds=1, grid=RATES | {"optimiser": ["adam", "sgd"]})
    assert len(epochs_trained) == 3 * 4
    assert cube["accuracy"].dims[5:] == ("learning_rate", "optimiser") and cube["accuracy"].notnull().all()
    for row in pd.read_csv("out/results.csv").itertuples():
        recipe = json.loads(Path("out/runs", row.run, "run.json").read_text())["recipe"]
        point = {"learning_rate": row.learning_rate, "optimiser": row.optimiser}
        assert row.subject == "noisy.py:Noisy" and recipe | point == recipe
        assert cube["n_correct"].sel(point).item() == row.n_correct
    name = "noisy.py:Noisy [learning_rate=0.1; optimiser=sgd]"
    assert cogrel.load_responses("out", model=name)["learning_rate"].tolist() == [0.1] * 6
    assert cogrel.load_responses("out", model="noisy.py:Noisy")["model"].nunique() == 4
    xr.testing.assert_equal(cogrel.evaluate(noisy, out="out", seeds=1), plain)
    assert len(epochs_trained) == 3 * 4


@pytest.mark.slow
def test_the_points_of_a_grid_differ_in_nothing_else(noisy):
    def rates(values, epochs):
        arguments = {"grid": {"learning_rate": values}, "settings": {"epochs": epochs}}
        return cogrel.evaluate(noisy, out="out", seeds=1, **arguments)["learning_rate"].values.tolist()

    assert rates([0.1], 1) == [0.1]
    assert rates([0.01], 1) == [0.01, 0.1]
    assert rates([0.01], 2) == [0.01]


@pytest.mark.slow
def test_a_model_that_lacks_a_swept_option_is_run_once(noisy, matcher):
    models = [matcher, "noisy.py:Noisy"]
    cube = cogrel.evaluate(
        noisy, out="out", models=models, tasks="mts", seeds=1, grid={"model.sign": [1, -1]}
    )
    np.testing.assert_equal(cube["model.sign"].values, [-1, 1, np.nan])
    assert cube["accuracy"].squeeze().notnull().values.tolist() == [[True, True, False], [False, False, True]]
    assert cube["accuracy"].isel(model=0).sum() == pytest.approx(1)


@pytest.fixture
def stored(write):
    """Two seeds at two rates, with a third seed interrupted within an epoch."""
    shutil.copytree(STORED, Path(), dirs_exist_ok=True)


@pytest.mark.cube
def test_a_stored_grid_opens_and_resumes(stored, capsys):
    written = xr.load_dataset("results/results.nc")
    xr.testing.assert_equal(cogrel.load_results("results")[list(written.data_vars)], written)
    assert cogrel.status("results")["state"].tolist() == ["done"] * 4 + ["stopped"]
    cube = cogrel.evaluate("study.yaml", out="results", seeds=3, grid={"learning_rate": [0.1]})
    xr.testing.assert_equal(cube, xr.load_dataset("results/results.nc"))
    assert "Resuming in epoch 1, after batch 1." in capsys.readouterr().err
    assert set(cogrel.status("results")["state"]) == {"done"}


@pytest.mark.slow
def test_no_analysis_pools_the_points_of_a_grid(stored, shell):
    names = [f"small-cnn [learning_rate={rate}]" for rate in RATES["learning_rate"]]
    accuracy = cogrel.stats("results").tables["accuracy"]
    assert sorted(accuracy["model"]) == names
    assert len(cogrel.stats("results/results.csv").tables["accuracy"]) == 2
    for text in (shell("compare results").stdout, cogrel.report("results", audit="none").read_text()):
        assert all(name in text for name in names)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("grid: {learning_rate: 0.1}", "needs a list"),
        ("grid: {learning_rat: [1, 2]}", "Did you mean 'learning_rate'?"),
        ("grid: {epochs: [1, many]}", "cannot be 'many'"),
        ("grid: {test_size: [1, 2]}", "Move it to `settings`"),
        ("tasks_by_model: {smal-cnn: sd}", "Did you mean 'small-cnn'?"),
        ("pretraining: svrt-100", "There is no suite"),
        ("pretraining: {weights: slots.pt}", "There is no file"),
        ("pretraining: {suite: svrt-500, for_suites: premak}", "Did you mean 'premack'?"),
        ("settings: {pretraining/epochs: 1}", "no `pretraining`"),
    ],
)
def test_mistakes_in_a_study_have_their_line(write, shell, line, message):
    said = shell(
        "validate " + write("s.yaml", f"kind: study\nmodels: small-cnn\nsuites: premack\n{line}"), 2
    ).stderr
    assert "s.yaml:4" in said and message in said


@pytest.mark.slow
def test_pretraining_is_done_once_and_keys_the_runs_that_need_it(
    noisy, write, shell, epochs_trained, monkeypatch
):
    monkeypatch.setattr("cogrel.studies.pretraining.scores.write_mask_figure", lambda *arguments: None)
    write("displays.yaml", "{kind: suite, tasks: sd, train: lines, test: lines}")
    study = write("slots.yaml", SLOT_STUDY)
    assert cogrel.validate(study) == "study"
    listed = shell(f"evaluate {study} --dry-run --out out").stderr
    assert "2 to do, after 1 pretraining" in listed and "out needs up to about" in listed
    assert not Path("out").exists()
    shell(f"evaluate {study} --out out")
    assert len(epochs_trained) == 3
    (slots,) = Path("out").glob("pretraining/*/slots.safetensors")
    for weights in Path("out").glob("runs/*/weights.safetensors"):
        assert torch.equal(*(load_file(path)["encoder.convs.0.weight"] for path in (weights, slots)))
    assert shell(f"evaluate {study} --dry-run --out out").stderr.count(": done.") == 2

    def folders(out="out", **settings):
        return {run.folder.name for run in plan(Request(study, {"settings": settings}), Path(out))}

    assert folders("elsewhere") == folders() == {path.name for path in Path("out/runs").iterdir()}
    assert not folders() & folders(**{"pretraining/epochs": 2})
    assert "of its pretraining" in shell(f"evaluate {study} --set model.width=4 --out out", 2).stderr
    failed = shell(
        f"evaluate {study} --set pretraining/learning_rate=1e30 --set pretraining/epochs=3 --out out", 2
    )
    assert "3 of 3 did not finish" in failed.stderr and "It needs the pretraining" in failed.stderr

    write("imported.yaml", f"{{kind: study, extends: {study}, pretraining: {{weights: {slots}}}}}")
    for run in plan(Request("imported.yaml", {}), Path("out")):
        assert run.design.pretraining is None and Path(run.design.settings.options["weights"]) == slots


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "n_runs", "pretrainings"),
    [
        ("puebla-bowers/simulations-1-4", 280, {"premack": "svrt-1000"}),
        ("puebla-bowers/simulation-5", 120, {}),
        ("puebla-bowers/esbn", 20, {}),
        ("webb/art", 1520, {f"art-m{m}": "art-displays" for m in (0, 50, 85, 95)}),
        ("webb/svrt", 460, {"svrt-500": "svrt-500", "svrt-1000": "svrt-1000"}),
        ("webb/clevr-art", 80, {"clevr-art": "clevr-art-displays"}),
    ],
)
def test_the_published_studies(study, n_runs, pretrainings):
    assert study in cogrel.describe("studies")
    runs = plan(Request(study, {"scale": "paper"}), Path("out"))
    assert len({run.folder for run in runs}) == n_runs
    designs = [run.design for run in runs]
    assert {d.protocol.suite.name: d.pretraining.suite for d in designs if d.pretraining} == pretrainings
    assert all(d.pretraining for d in designs if d.subject.startswith(("slot-", "ocrabs")))
    assert not any(design.settings.changed for design in designs if not design.grid)


def test_merging_equals_running_in_one_folder(noisy, outcome, epochs_trained):
    both = ["lines", "arrows"]
    cogrel.evaluate(noisy, out="laptop", seeds=1, test_families=both)
    cogrel.evaluate(noisy, out="cluster")
    before = outcome("laptop")
    cube = cogrel.merge(["laptop", "cluster"], out="all")
    assert cube["n_trials"].fillna(0).squeeze().values.tolist() == [[6, 6], [6, 0]]
    xr.testing.assert_equal(cogrel.merge(["laptop", "all", "cluster"], out="all"), cube)
    assert outcome("laptop") == before
    for out in ("all", "cluster"):
        cogrel.evaluate(noisy, out=out, test_families=both)
    assert len(epochs_trained) == 9 and outcome("all") == outcome("cluster")


@pytest.mark.slow
def test_merging_mixes_no_weights_and_takes_no_cut_file(noisy, shell):
    cogrel.evaluate(noisy, out="a", seeds=1)
    cogrel.evaluate(noisy, out="b", seeds=1, test_families="arrows")
    (weights,) = Path("b").glob("runs/*/weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\1")
    assert "the weights differ" in shell("merge a b --out all").stderr
    assert cogrel.load_results("all")["condition"].values.tolist() == ["lines"]
    assert Path("all/accuracy.png").exists()
    for path in (weights, *Path("b").glob("runs/*/tests/*/responses.nc")):
        os.truncate(path, path.stat().st_size - 9)
        assert f"{path}: is missing or cut short" in shell("merge a b --out new", 2).stderr
    assert "is not a results folder" in shell("merge a nowhere --out new", 2).stderr
    assert not Path("new").exists()


def test_trials_are_read_only_from_the_files_asked_for(stored):
    for path in Path("results").glob("runs/*seed0*/tests/*/responses.nc"):
        path.write_bytes(b"")
    assert len(cogrel.load_responses("results", seed=1)) == 8


@pytest.mark.slow
def test_reading_results_loads_no_torch(stored):
    script = "import sys, cogrel as c; c.status('results'); c.cache(); c.merge('results', out='all')"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'torch' not in sys.modules"], check=True)
