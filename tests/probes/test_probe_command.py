import shutil
import subprocess
import sys
from pathlib import Path

import probe_models
import pytest
from matplotlib.image import imread
from probe_models import trained

import cogrel
from cogrel.probes.api import run_probes
from cogrel.probes.stored import read_probe, stored_probes

OWN = f"{probe_models.__file__}:Linear"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    trained(folder, "small-cnn", "mts", seeds=2, **{"model.channels": [4, 4]})
    trained(folder, OWN, "sd")
    return folder


@pytest.fixture
def results(made, write):
    return shutil.copytree(made, Path("results"))


def test_a_probe_is_stored_beside_each_chosen_run(results, shell):
    output = shell("probe severe results --model small-cnn --trials 4").stdout
    assert "small-cnn on mts (premack), seed 1" in output
    assert "| rotation" in output
    assert "Quick scale" in output
    for run in results.glob("runs/*"):
        found = stored_probes(run)
        assert len(found) == run.name.startswith("small-cnn")
        assert all(item.figure.with_suffix(".pdf").is_file() and "accuracy" in item.summary for item in found)
    (across,) = stored_probes(results)
    assert read_probe(across.data)["seed"].to_numpy().tolist() == [0, 1]


def test_runs_of_different_models_share_one_dataset(results):
    data = cogrel.probe("weight-drift", results).swap_dims(run="model")
    assert data["cosine"].sel(model="small-cnn", part="head").notnull().all()
    assert data["cosine"].sel(model="small-cnn", part="layer").isnull().all()


def test_a_model_of_ones_own_must_be_given_again(results, shell):
    assert "model of your own" in shell("probe pixel-inversion results", status=2).stderr
    assert not list(results.rglob("probes"))
    assert "real trial" in shell(f"probe pixel-inversion results --model '{OWN}' --trials 2").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("severe nowhere", "is not a results folder"),
        ("severe results --model small-cn", "Did you mean 'small-cnn'"),
        ("severe results --task rmts", "has no task 'rmts'"),
        ("severe results --task mts --seed 7", "has no seed '7'"),
        ("severe results --task mts --trials 1", "--trials 2 or more"),
        ("severe results --task mts --family orginal", "Did you mean 'original'"),
        ("centred-vs-translated new --model small-cnn", "sees a whole scene"),
        ("centred-vs-translated new --set model.presentation=objects", "sets model.presentation itself"),
    ],
)
def test_mistakes(results, shell, arguments, message):
    assert message in shell(f"probe {arguments}", status=2).stderr


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("sever", {}, "Did you mean 'severe'"),
        ("severe", {"baseline": "black"}, "is for attribution"),
        ("attribution", {"baseline": "blck"}, "Did you mean 'black'"),
        ("severe", {"trials": 0}, "1 or more"),
    ],
)
def test_mistakes_in_python(name, options, message):
    with pytest.raises(cogrel.CogrelError, match=message):
        cogrel.probe(name, "results", **options)


def test_a_study_probes_only_what_is_missing(results, capsys):
    runs = dict.fromkeys(sorted(results.glob("runs/small-cnn*")))
    cogrel.probe("weight-drift", results, tasks="mts", seed=0)
    capsys.readouterr()
    run_probes(["weight-drift"], runs, "cpu")
    assert [line[-6:] for line in capsys.readouterr().err.splitlines()] == ["seed 1"]
    assert read_probe(stored_probes(results)[0].data).sizes["run"] == 2


@pytest.mark.slow
@pytest.mark.pdf
def test_figures_are_rendered(results, shell):
    for name in ("severe --trials 4", "pixel-inversion --trials 2", "weight-drift"):
        shell(f"probe {name} results --model small-cnn --model '{OWN}'")
    figures = list(results.glob("**/probes/*.png"))
    assert len(figures) == 3 * 4
    assert all(imread(figure).std() > 0 for figure in figures)


def test_help_and_stored_probes_load_no_torch():
    code = "import sys, cogrel.cli.probe, cogrel.probes.stored; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
