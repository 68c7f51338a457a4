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
from cogrel.protocols.request import Request
from cogrel.training import loop

EXAMPLES = Path(__file__).parents[2] / "examples"
TINY = {"train_size": 48, "validation_size": 8, "test_size": 8, "epochs": 2, "model.channels": [4, 4, 4]}


def table(folder="out"):
    return pd.read_csv(f"{folder}/results.csv", keep_default_na=False)


@pytest.mark.pdf
@pytest.mark.cube
def test_every_output_agrees_with_the_pixels(shell, matcher):
    printed = shell(
        f"evaluate --model {matcher} --task mts --test-family original --test-family lines --seeds 2 "
        "--test-size 40 --out out"
    ).stdout
    rows, cube = table(), xr.load_dataset("out/results.nc")
    assert list(cube["accuracy"].dims) == ["model", "suite", "task", "condition", "seed"]
    xr.testing.assert_equal(cube, cogrel.load_results("out"))
    assert rows[["condition", "seed", "trained"]].values.tolist() == [
        [family, seed, family == "original"] for seed in (0, 1) for family in ("original", "lines")
    ]
    assert (
        set(rows.scale) == {"quick"} and set(rows.settings) == {"test_size=40"} and set(rows.chance) == {0.5}
    )
    for family in ("original", "lines"):
        trials = list(cogrel.trials("mts", family, n=40))
        ink = np.array([t.images()[0, ..., 0] < 255 for t in trials])
        top, left, right = (part.sum((1, 2)) for part in (ink[:, :64], ink[:, 64:, :64], ink[:, 64:, 64:]))
        expected = (abs(right - top) < abs(left - top)).astype(int)
        responses = cogrel.load_responses("out", condition=family, seed=1)
        assert responses["id"].tolist() == [trial.id for trial in trials]
        assert responses["answer"].tolist() == [trial.answer for trial in trials]
        assert responses["response"].tolist() == expected.tolist()
        margin = abs(abs(right - top) - abs(left - top)) / 10
        assert responses["probability"].to_numpy() == pytest.approx(1 / (1 + np.exp(-margin)), abs=0.01)
        correct = (expected == [trial.label for trial in trials]).sum()
        assert cube["n_correct"].sel(condition=family).values.ravel().tolist() == [correct] * 2
        assert re.search(rf"{family}.* {100 * correct / 40:.1f} \[", printed)
    assert "Quick scale" in printed and "Figure:  out/accuracy.png" in printed
    with Image.open("out/accuracy.png") as figure:
        assert figure.width > 500
    (run, _) = sorted(Path("out/runs").iterdir())
    record = json.loads((run / "run.json").read_text())
    assert torch.__version__.startswith(record["versions"]["torch"])
    assert record["specs"]["families"]["original"]["shape"] == {"contour": {"radius": 26.25, "hole": 0.095}}
    assert pd.read_csv(run / "curve.csv")["trials_seen"].tolist() == [8]
    assert json.loads(shell("stats out --json").stdout) == json.loads(
        shell("stats out/results.csv --json").stdout
    )


def test_the_examples_need_no_python_and_the_control_learns_them(shell):
    for name in ("oddity.yaml", "star.yaml"):
        shutil.copy(EXAMPLES / name, name)
    shell("preview oddity.yaml --family star.yaml --out sheet.png")
    shell(
        "evaluate --model object-files --task oddity.yaml --train-family star.yaml --test-family star.yaml "
        "--test-family arrows --train-size 600 --set validation_size=60 --test-size 60 --out out"
    )
    assert table()["chance"].tolist() == pytest.approx([1 / 3] * 2)
    assert table()["accuracy"].min() > 0.9


@pytest.mark.usefixtures("no_figures")
def test_asking_again_does_only_what_is_missing(shell, matcher, epochs_trained):
    start = f"evaluate --model {matcher} --task mts --test-family lines --out out"
    shell(start)
    shell(start)
    shell(f"{start} --test-family arrows --test-size 12")
    assert len(epochs_trained) == 1
    shell(f"{start} --seeds 2 --test-size 12")
    assert len(epochs_trained) == 2
    assert table()[["condition", "seed", "n_trials"]].values.tolist() == [
        ["lines", 0, 12],
        ["arrows", 0, 12],
        ["lines", 1, 12],
    ]


@pytest.mark.usefixtures("no_figures")
def test_an_edit_outdates_runs_without_destroying_them(write, shell, matcher, epochs_trained):
    star = (EXAMPLES / "star.yaml").read_text()
    command = (
        f"evaluate --model {matcher} --task mts --train-family star.yaml --test-family star.yaml --out out"
    )
    write("star.yaml", star)
    shell(f"{command} --seeds 2")
    first = table()
    write("star.yaml", star.replace("Stars whose", "Only the description"))
    shell(command)
    assert table().equals(first)

    write("star.yaml", star.replace("[12, 22]", "[12, 20]"))
    assert "2 earlier result(s)" in shell(command).stderr
    # Seed 1 was trained on the old stars, and must not be averaged with the new seed 0.
    assert table()["seed"].tolist() == [0] and len(list(Path("out/runs").iterdir())) == 3
    write("star.yaml", star)
    shell(command)
    assert table().equals(first) and len(epochs_trained) == 3

    Path("matcher.py").write_text(Path("matcher.py").read_text().replace("/ 10", "/ 20"))
    shell(command)
    assert len(epochs_trained) == 4


@pytest.mark.usefixtures("no_figures")
def test_a_seed_decides_the_weights_and_an_interruption_does_not(write, monkeypatch):
    def weights(out):
        cogrel.evaluate(
            out=out, models="small-cnn", tasks="sd", test_families="lines", seeds=2, settings=TINY
        )
        return [path.read_bytes() for path in sorted(Path(out).glob("runs/*/weights.safetensors"))]

    state = torch.get_rng_state()
    whole = weights("whole")
    assert torch.equal(torch.get_rng_state(), state)
    assert whole[0] != whole[1]

    real = loop.Training._epoch

    def interrupted(self, number, advance):
        if (self._seed, number) == (1, 2):
            raise KeyboardInterrupt
        return real(self, number, advance)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Training, "_epoch", interrupted)
        weights("cut")
    assert table("cut")["seed"].tolist() == [0]
    assert weights("cut") == whole


@pytest.mark.usefixtures("no_figures")
def test_a_trained_run_reloads(write):
    cogrel.evaluate(out="out", models="small-cnn", tasks="sd", test_families="lines", settings=TINY)
    responses = cogrel.load_responses("out")
    model = cogrel.load_model(f"out/runs/{responses['run'][0]}")
    images = torch.from_numpy(
        np.concatenate([t.images() for t in cogrel.trials("sd", "lines", n=8)])
    ).movedim(-1, 1)
    for pixels in (images, images / 255):
        probability = model(pixels).softmax(1).amax(1).detach().numpy()
        assert probability == pytest.approx(responses["probability"].to_numpy(), abs=1e-5)


def test_a_study_file_with_relative_paths_and_overrides(write, shell, matcher):
    Path("lab").mkdir()
    shutil.move("matcher.py", "lab")
    shutil.copy(EXAMPLES / "star.yaml", "lab")
    write(
        "lab/study.yaml",
        """
        kind: study
        models: [matcher.py:InkMatcher, small-cnn]
        tasks: mts
        test_families: [star.yaml]
        seeds: 3
        settings:
          learning_rate: 1e-4
          model: {sign: -1}
          small-cnn/model.channels: [4, 4]
          small-cnn/learning_rate: 1e-2
        """,
    )
    shell("evaluate lab/study.yaml --seeds 1 --train-size 8 --epochs 1 --test-size 10 --out out")
    own, built_in = table().itertuples()
    assert (own.subject, own.settings) == ("matcher.py:InkMatcher", "learning_rate=0.0001; model.sign=-1.0")
    assert own.accuracy < 0.3
    assert "learning_rate=0.01; model.channels=[4, 4]" in built_in.settings


def test_the_rich_regime_marks_its_held_out_families(write, matcher):
    results = cogrel.evaluate(
        out="out", models=matcher, suites="premack-rich", tasks="mts", settings={"test_size": 2}
    )
    trained = results["trained"].squeeze().to_series()
    assert trained.sum() == 10
    assert list(trained.index[trained == 0]) == [
        "rectangles",
        "straight-lines",
        "connected-squares",
        "connected-circles",
    ]


def test_the_paper_scale_is_the_published_protocol(write):
    from cogrel.protocols.request import Request
    from cogrel.studies.plan import plan

    request = Request(
        None, {"models": "gamr", "suites": ["premack", "premack-rich"], "tasks": "rmts", "scale": "paper"}
    )
    plain, rich = (run.design.settings.recipe for run in plan(request, Path("out")))
    assert (plain.train_size, plain.validation_size, plain.test_size) == (196_000, 28_000, 56_000)
    assert (plain.epochs, plain.learning_rate, plain.stop_accuracy) == (200, 1e-5, 0.99)
    assert (rich.epochs, rich.train_size) == (20, 196_000)


def test_a_dry_run_estimates_and_writes_nothing(shell):
    message = shell("evaluate --model small-cnn --task sd --test-family lines --dry-run --out out").stderr
    assert re.search(r"up to about .* measured at [\d,]+ training trials/s", message)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "No model was named"),
        ("--model smal-cnn", "Did you mean 'small-cnn'?"),
        ("--model timm:resnet81", "timm has no model 'resnet81'"),
        ("--model small-cnn --model Small-CNN", "Two models are named 'small-cnn'"),
        ("--model small-cnn --test-family lines", "Two test conditions are named 'lines'"),
        ("--model small-cnn --set learning_rat=1", "Did you mean 'learning_rate'?"),
        ("--model small-cnn --set epochs=many", "cannot be 'many'"),
        ("--model small-cnn --set schedule=cosin", "Did you mean 'cosine'?"),
        ("--model small-cnn --set model.chanels=3", "Did you mean 'model.channels'?"),
        ("--model small-cnn --set gamr/epochs=3", "not among the models"),
        ("--model small-cnn --set epochs", "needs a key and a value"),
        ("--model small-cnn --set cached_draws=2", "no frozen encoder"),
        ("--model small-cnn --device cuda:99", "no device 'cuda:99'"),
        ("--model small-cnn --task rmts-object-match", "no right answer to train on"),
        ("--model ocrabs", "cogrel pretrain"),
    ],
)
def test_mistakes_are_caught_before_anything_is_written(shell, arguments, message):
    assert message in shell(f"evaluate --task sd --test-family lines --out out {arguments}", 2).stderr
    assert not Path("out").exists()


def test_a_foreign_folder_is_left_alone(write, shell, matcher):
    write("out/results.csv", "mine")
    assert "holds something other" in shell(f"evaluate --model {matcher} --out out", 2).stderr
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine"]


@pytest.mark.pdf
@pytest.mark.cube
def test_users_text_stays_text(write, shell, matcher):
    name = "=1+1 [red]$\\x$<b>/é"
    write(
        "s.yaml", f"{{kind: suite, tasks: mts, train: original, test: [{{family: lines, name: '{name}'}}]}}"
    )
    assert name in shell(f"evaluate --model {matcher} --suite s.yaml --out out").stdout
    assert table()["condition"].tolist() == [f"'{name}"]
    assert xr.load_dataset("out/results.nc")["condition"].values.tolist() == [name]


def test_a_study_runs_its_probes_on_a_model_of_ones_own(write, shell, matcher):
    write(
        "s.yaml",
        f"{{kind: study, models: '{matcher}', tasks: mts, test_families: lines, probes: weight-drift}}",
    )
    shell("evaluate s.yaml --out out")
    (stored,) = Path("out").glob("runs/*/probes/weight-drift.nc")
    assert xr.load_dataset(stored).attrs["model"] == "matcher.py:InkMatcher"


def test_a_study_can_be_narrowed_to_one_of_its_models(write):
    write("s.yaml", "kind: study\nmodels: [small-cnn, gamr]\nsettings: {gamr/epochs: 2, small-cnn/epochs: 3}")
    assert list(Request("s.yaml", {"models": ["small-cnn"]}).settings()) == ["small_cnn/epochs"]
