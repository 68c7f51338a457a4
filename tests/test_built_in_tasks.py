"""Every built-in task works in every command, with its default suite and families."""

import json
from pathlib import Path

import pandas as pd
import pytest

import cogrel
from cogrel.stimuli.scenes import camera_scenes

TASKS = list(cogrel.describe("tasks"))
SIZES = "--train-size 4 --set validation_size=2 --test-size 4 --epochs 1 --set shaping=[]"
MODEL = "--model small-cnn --set model.channels=[2,2]"


@pytest.mark.slow
@pytest.mark.cube
@pytest.mark.usefixtures("no_figures", "no_forecast")
@pytest.mark.parametrize("task", TASKS)
def test_a_task_runs_with_its_defaults(task, shell, monkeypatch):
    # Path tracing has tests of its own, and would take most of the time.
    monkeypatch.setattr(camera_scenes, "render", lambda bodies, exposure, canvas, samples: canvas.blank)
    # Evaluate checks the task's flips below, and the audit would only repeat that.
    monkeypatch.setattr("cogrel.audits.stream_audit.check_augmentation", lambda stream: None)
    shell(f"preview {task} --examples 1 --out sheet.png")
    assert json.loads(shell(f"audit {task} -n 20 --json").stdout)
    shell(f"evaluate {MODEL} --task {task} {SIZES} --out out")
    shell(f"experiment export {task} -n 4 --practice 2 --practice-blocks 1 --lists 1 --out page")

    tested = pd.read_csv("out/results.csv")
    assert task in set(tested["condition_task"])
    parts = json.loads(Path("page/experiment.json").read_text())["parts"]
    shown = [(p["suite"], p["task"], each["condition"]) for p in parts for each in p["conditions"]]
    assert shown == list(tested[["suite", "task", "condition"]].itertuples(index=False))


def test_a_task_of_your_own_is_not_said_to_be_of_a_suite_that_you_did_not_choose(write, shell, matcher):
    write("mine.yaml", "kind: task\nextends: sd")
    done = shell(f"evaluate --model {matcher} --task mine.yaml --test-family lines --out out")
    page = cogrel.report("out", audit="none").read_text()
    for text in (done.output, page):
        assert "mine" in text and "(premack)" not in text
    assert "mine: % correct" in done.stdout
