"""`--from`, trials to criterion, and the TensorBoard log."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file

import cogrel

pytestmark = pytest.mark.usefixtures("no_figures")
SIZES = "--train-size 8 --set validation_size=4 --test-size 4 --epochs 1 --test-family lines"
FIRST = f"evaluate --model small-cnn --set model.channels=[2,2] --task mts --train-family lines {SIZES}"
STILL = f"{SIZES} --set learning_rate=0"


def weights(folder, seed, task):
    (path,) = Path(folder).glob(f"runs/*_{task}_seed{seed}_*/weights.safetensors")
    return load_file(path)


def test_each_seed_goes_on_from_its_own_parent_and_keeps_its_history(shell, epochs_trained):
    shell(f"{FIRST} --seeds 2 --out first")
    shell(f"evaluate --model small-cnn --task sd {STILL} --out second")
    # One run at a time, or the whole folder: they are the same runs.
    shell(f"evaluate --from {next(Path('first/runs').glob('*seed1*'))} --task sd {STILL} --out second")
    assert "1 done, 1 to do" in shell(f"evaluate --from first --task sd {STILL} --out second").stderr
    assert len(epochs_trained) == 5
    table = pd.read_csv("second/results.csv")
    assert table.groupby("subject")["trained"].agg(list).to_dict() == {
        "small-cnn": [False],
        "small-cnn after mts": [True, True],
    }
    for row in table.query("subject != 'small-cnn'").itertuples():
        own = load_file(f"second/runs/{row.run}/weights.safetensors")
        assert f"_mts_seed{row.seed}_" in row.parent
        assert torch.equal(own["features.0.weight"], weights("first", row.seed, "mts")["features.0.weight"])

    shell(f"evaluate --from second/runs/{row.run} --task rmts {STILL} --seeds 2 --out third")
    assert [len(text.split(", ")) for text in pd.read_csv("third/results.csv")["parent"]] == [2, 2]

    (path,) = Path("first").glob("runs/*seed0*/weights.safetensors")
    save_file({name: -value for name, value in load_file(path).items()}, path)
    assert "other weights" in shell(f"evaluate --from first --task sd {STILL} --out second", 2).stderr


def test_only_what_a_new_task_reshapes_starts_afresh(shell):
    shutil.copy(Path(__file__).parents[2] / "examples/oddity.yaml", ".")
    shell(f"{FIRST} --out out")
    for _ in range(2):
        said = shell(f"evaluate --from out --task oddity.yaml {STILL} --out out").stderr
    assert "1 done, 0 to do" in said
    before, after = weights("out", 0, "mts"), weights("out", 0, "oddity")
    assert (
        torch.equal(before["features.3.weight"], after["features.3.weight"]) and len(after["head.bias"]) == 3
    )
    for more, message in [
        ("--from out --set model.channels=[2,3]", "do not fit"),
        ("--from out --model gamr", "has no run of gamr"),
        ("--from nowhere", "is not a finished run"),
    ]:
        assert message in shell(f"evaluate {more} --task sd {SIZES} --out out", 2).stderr
    assert "holds runs of mts, oddity" in shell("evaluate --from out --out other", 2).stderr


def test_a_model_of_ones_own_must_be_given_again_and_unchanged(shell, matcher, write):
    shell(f"evaluate --model {matcher} --task mts --test-family lines --out first")
    second = "evaluate --from first --task mts --train-family lines --test-family lines --out second"
    assert f"--model {matcher}" in shell(second, 2).stderr
    shell(f"{second} --model {matcher}")
    assert (
        cogrel.probe("severe", "second", models=matcher, trials=2)["model"].item() == f"{matcher} after mts"
    )
    write("matcher.py", Path("matcher.py").read_text().replace("/ 10", "/ 20"))
    assert "not the model that was trained" in shell(f"{second} --model {matcher}", 2).stderr


def test_trials_to_criterion_are_each_stages_own_and_tensorboard_has_the_curve(shell, matcher, write):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    stages = "[{name: first, criterion: 0.01, epochs: 3}, {name: second, criterion: 1, epochs: 2}]"
    write("suite.yaml", f"kind: suite\ntasks: mts\ntrain: original\ntest: lines\nstages: {stages}")
    command = f"evaluate --model {matcher} --suite suite.yaml --out out"
    shell(f"{command} --log tensorboard")
    results = cogrel.load_results("out").squeeze()
    assert results["trials_to_criterion"].fillna(-1).to_numpy().tolist() == [8, -1]
    assert pd.read_csv("out/results.csv")["trials_trained"].tolist() == [8, 16]

    curve = pd.read_csv(next(Path("out").rglob("curve.csv")))
    for _ in ("as it trained", "afterwards"):
        (folder,) = Path("out/tensorboard").iterdir()
        log = EventAccumulator(str(folder)).Reload()
        assert [event.step for event in log.Scalars("loss/training")] == [8, 16, 24]
        assert [event.value for event in log.Scalars("loss/training")] == pytest.approx(curve["train_loss"])
        assert log.Scalars("test accuracy/second/lines")[0].value == pytest.approx(
            results["accuracy"][1].item()
        )
        shutil.rmtree("out/tensorboard")
        shell(f"{command} --log tensorboard")
