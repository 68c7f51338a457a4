"""What a release wrote must open in every later one. The samples in data/stored are never rewritten."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr

import cogrel

STORED = Path(__file__).parent / "data" / "stored"
SIZES = "--train-size 8 --set validation_size=4 --test-size 4"
OPTIONS = f"--model small-cnn --set model.channels=[2,2] {SIZES} --epochs 1 --test-family lines"
SLOTS = f"--task sd {SIZES} --set model.resolution=8 --set model.width=2 --set model.decoder_depth=1"


@pytest.fixture
def version_1(write):
    shutil.copytree(STORED / "1", Path(), dirs_exist_ok=True)


def test_specs_give_the_stored_stimuli(version_1, shell):
    for kind in ("family", "task", "suite", "study"):
        assert cogrel.validate(f"{kind}.yaml") == kind
    shell("generate task.yaml --family family.yaml -n 2 --out again")
    assert Path("again/trials.csv").read_text() == Path("stimuli/trials.csv").read_text()
    shell(f"evaluate {OPTIONS} --task task.yaml --test-folder stimuli --out new")
    assert len(cogrel.load_responses("new", condition="stimuli")) == 2


@pytest.mark.cube
def test_results_open_whole(version_1, brief_audit):
    results = cogrel.load_results("results")
    stored = xr.load_dataset("results/results.nc")
    xr.testing.assert_equal(results[list(stored.data_vars)], stored)
    responses = cogrel.load_responses("results")
    assert responses["correct"].sum() == stored["n_correct"].sum()
    images = np.concatenate([trial.images() for trial in cogrel.trials("sd", "lines", n=4)])
    logits = cogrel.load_model(f"results/runs/{responses['run'][0]}")(torch.from_numpy(images).movedim(-1, 1))
    assert logits.softmax(1).amax(1).tolist() == pytest.approx(responses["probability"].tolist(), abs=1e-5)
    # That table does not say which runs learned, which a folder reads from their learning curves.
    table = pd.read_csv("results/results.csv").assign(learned=bool(results["learned"].all()))
    table.to_csv("told.csv", index=False)
    assert cogrel.stats("told.csv").render("json") == cogrel.stats("results").render("json")
    accuracies = [cogrel.stats(source).tables["accuracy"] for source in ("results/results.csv", "results")]
    pd.testing.assert_frame_equal(*(each.drop(columns="not_learned") for each in accuracies))
    assert "weight-drift" in cogrel.report("results").read_text()


def test_a_stored_run_is_not_trained_again(version_1, shell):
    assert "1 done, 0 to do" in shell(f"evaluate {OPTIONS} --task sd --out results").stderr


def test_a_checkpoint_resumes_and_slots_load(version_1, shell):
    shell("pretrain --task sd --test-size 1 --import slots/slots.safetensors --out imported")
    assert "Resuming after epoch 1" in shell(f"pretrain {SLOTS} --epochs 2 --out slots").stderr


@pytest.mark.parametrize(
    "name", ["results/cogrel.json", "results/runs/*/run.json", "results/runs/*/tests/*/test.json"]
)
def test_a_later_or_damaged_record_is_refused(version_1, name):
    (path,) = Path().glob(name)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(cogrel.CogrelError, match="Upgrade cogrel"):
        cogrel.load_results("results")
    path.write_text("{")
    with pytest.raises(cogrel.CogrelError, match="is damaged"):
        cogrel.load_results("results")


@pytest.mark.cube
def test_results_with_factors_open_whole_and_are_not_run_again(version_1, shell):
    results, stored = cogrel.load_results("factors/results"), xr.load_dataset("factors/results/results.nc")
    xr.testing.assert_equal(results[list(stored.data_vars)], stored)
    assert results["ratio"].values.tolist() == [1.5, 2]
    command = f"evaluate --model small-cnn --set model.channels=[2,2] {SIZES} --epochs 1"
    assert "1 done, 0 to do" in shell(f"{command} --suite factors/suite.yaml --out factors/results").stderr
