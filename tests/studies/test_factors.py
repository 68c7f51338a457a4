"""Factors, from a suite to the CSV, the cube, the statistics, the report and an experiment."""

import base64
from pathlib import Path

import pandas as pd
import pytest

import cogrel

TASK = """
    kind: task
    suite: suite.yaml
    canvas: [96, 48]
    variables: {foil: [10, 15]}
    objects: {left: {at: [24, 24], jitter: 2}, right: {at: [72, 24], jitter: 2}}
    answers:
      left: [has: {objects: left, size: 20}, has: {objects: right, size: {uniform: $foil}}]
      right: [has: {objects: right, size: 20}, has: {objects: left, size: {uniform: $foil}}]
"""
SUITE = """
    kind: suite
    tasks: [task.yaml]
    train: [discs.yaml]
    factors:
      foil: {levels: {small: [10, 15], near: [15, 25], large: [25, 30]}}
      line_width: {set: family.style.line_width, levels: [1, 3]}
    test: [discs.yaml]
"""
# Chooses the side with more ink, so it is right exactly when the foil is the smaller disc.
MODEL = """
    import torch
    from torch import nn

    class MoreInk(nn.Module):
        recipe = {"train_size": 8, "validation_size": 4, "test_size": 40, "epochs": 1}

        def __init__(self, n_answers):
            super().__init__()
            self.gain = nn.Parameter(torch.ones(()))

        def forward(self, images):
            return self.gain * torch.stack([(1 - side).mean((1, 2, 3)) for side in images.chunk(2, 3)], 1)
"""
PLANTED = {"small": 1, "near": 0.5, "large": 0}
EVALUATE = "evaluate --model model.py:MoreInk --suite suite.yaml --out out"


@pytest.fixture(autouse=True)
def files(write):
    write("discs.yaml", "kind: family\nshape: {ellipse: {radius: 8}}\nstyle: {fill: true}")
    for name, text in {"task.yaml": TASK, "suite.yaml": SUITE, "model.py": MODEL}.items():
        write(name, text)


@pytest.mark.cube
def test_a_planted_effect_is_found_under_its_factor_everywhere(shell):
    shell(f"{EVALUATE} --seeds 2")
    table, cube = pd.read_csv("out/results.csv"), cogrel.load_results("out")
    assert len(table) == 12 and set(table["line_width"]) == {1, 3}
    observed = table.groupby("foil")["accuracy"].mean().to_dict()
    assert observed == pytest.approx(PLANTED, abs=0.15)
    assert table.groupby(["foil", "line_width"])["trained"].all().loc[lambda s: s].index.tolist() == [
        ("small", 1)
    ]

    assert cube["accuracy"].groupby("foil").mean(...).to_series().to_dict() == pytest.approx(observed)
    assert cogrel.load_responses("out").groupby("foil", observed=True)[
        "correct"
    ].mean().to_dict() == pytest.approx(observed)
    fitted = cogrel.stats("out", formula="accuracy ~ foil + line_width + (1|seed)")
    assert not any("condition_task" in note for note in fitted.notes)
    means = fitted.tables["means"]
    assert dict(zip(means["level"], means["estimate"], strict=True)) == pytest.approx(observed, abs=1e-6)

    assert set(cogrel.stats("out").tables["accuracy"]["families"]) == {1}

    page = cogrel.report("out", audit="none").read_text()
    (figure,) = Path("out/figures").glob("factors_*.png")
    assert base64.b64encode(figure.read_bytes()).decode() in page


def test_a_level_changes_the_pixels_as_it_says():
    def ink(condition):
        trials = cogrel.trials("task.yaml", n=6, condition=f"discs {condition}")
        return [(trial.objects[trial.label].box[2] - trial.objects[trial.label].box[0]) for trial in trials]

    assert {
        thick - thin
        for thin, thick in zip(ink("foil=near line_width=1"), ink("foil=near line_width=3"), strict=True)
    } == {2}


def test_factors_vary_alone_and_a_child_may_leave_one_out(write, shell, no_figures):
    write("alone.yaml", "kind: suite\nextends: suite.yaml\ntest: [vary: foil, vary: line_width]")
    write("one.yaml", "kind: suite\nextends: suite.yaml\ntest: [vary: line_width]")
    expected = {"one": {("small", 1), ("small", 3)}}
    expected["alone"] = expected["one"] | {("near", 1), ("large", 1)}
    for name, levels in expected.items():
        shell(f"evaluate --model model.py:MoreInk --suite {name}.yaml --test-size 2 --out {name}")
        table = pd.read_csv(f"{name}/results.csv")
        assert sorted(zip(table["foil"], table["line_width"], strict=True)) == sorted(levels)


def test_the_level_that_a_family_has_by_default_is_the_trained_one(write, shell, no_figures):
    write("suite.yaml", SUITE.replace("discs.yaml", "blobs.yaml"))
    write("blobs.yaml", "kind: family\nshape: {contour: {radius: 11}}\nstyle: {fill: true}")
    shell(f"{EVALUATE} --test-size 2")
    trained = pd.read_csv("out/results.csv").query("trained")
    assert trained["condition"].tolist() == ["blobs foil=small line_width=1"]


@pytest.mark.cube
def test_a_run_is_trained_at_each_level_if_the_factor_asks(write, shell, no_figures):
    write("suite.yaml", SUITE.replace("[1, 3]}", "[1, 3], train: each}"))
    shell(f"{EVALUATE} --seeds 2")
    table = pd.read_csv("out/results.csv")
    assert (
        table.groupby("line_width")["run"].nunique().to_dict() == {1: 2, 3: 2} and table["run"].nunique() == 4
    )
    assert table.query("trained")["foil"].tolist() == ["small"] * 4
    # A formula that names the factor takes its runs together.
    assert cogrel.stats("out", formula="accuracy ~ foil + line_width + (1|run)").tables["fits"][
        "rows"
    ].tolist() == [12]


def test_participants_have_the_factors_too(shell, no_figures):
    shell("experiment export task.yaml -n 2 --practice 2 --practice-blocks 1 --lists 1 --out page")
    shell("experiment simulate page -n 1")
    shell("experiment import page page/simulated --out out")
    cube = cogrel.load_participants("out")
    names = [
        f"discs foil={f} line_width={w}"
        for f, w in zip(cube["foil"].values, cube["line_width"].values, strict=True)
    ]
    assert names == cube["condition"].values.tolist() == pd.read_csv("out/results.csv")["condition"].tolist()
    assert len(names) == 6


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("family.style.line_width", "task.objects.middle.size", 6, "has no 'middle' under 'objects'"),
        ("levels: [1, 3]", "levels: [1, -3]", 6, "line_width"),
        ("  foil:", "  foils:", 5, "has a variable 'foils'. Did you mean 'foil'"),
        ("  line_width:", "  seed:", 6, "Results already have a column 'seed'"),
        ("[discs.yaml]\n", "[vary: foil]\n", 6, "No condition varies 'line_width'"),
        ("[discs.yaml]\n", "[vary: colour]\n", 7, "There is no factor 'colour'"),
        ("family.style.line_width", "task.attributes.size", 6, "the same trials"),
    ],
)
def test_a_factor_that_cannot_work_is_refused_at_its_line(old, new, line, cause, write, shell):
    write("suite.yaml", new.join(SUITE.rsplit(old, 1)))
    message = " ".join(shell(EVALUATE, status=2).stderr.split())
    assert f"suite.yaml:{line}: " in message and cause in message
    assert not Path("out/runs").exists()


def test_a_grey_model_is_said_to_be_blind_to_relations_of_colour(shell, no_figures):
    task = Path(__file__).parents[2] / "examples/mts-by-colour.yaml"
    tiny = f"--task {task} --test-family original --train-size 4 --test-size 4 --epochs 1"
    command = f"evaluate --model small-cnn --set model.channels=[2,2] {tiny}"
    assert "sees only grey" in shell(f"{command} --out grey").stdout
    assert "sees only grey" in pd.read_csv("grey/results.csv")["notices"][0]
    assert "sees only grey" not in shell(f"{command} --set model.grey=false --out colour").output
