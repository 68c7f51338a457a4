import runpy
import sys
from pathlib import Path

import pytest

ANALYSES = Path(__file__).parents[3] / "analyses"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "options", "expected"),
    [
        (
            "model_comparison",
            "--model small-cnn --task sd --seeds 1",
            ["Model a minus model b", "report.html"],
        ),
        (
            "rich_regime",
            "--task sd --seeds 2",
            ["regimes: rectangles, straight-lines, connected-squares, connected-circles.", "ten families"],
        ),
        (
            "difficulty_ladder",
            "--task mts --task sd --seeds 1",
            ["easiest to hardest", "pigeon", "ladder.png"],
        ),
        ("set_size", "--seeds 1", ["1024", "novel", "set-size.png"]),
    ],
)
def test_analysis_runs(tmp_path, monkeypatch, capsys, script, options, expected):
    arguments = ["--smoke", "--model", "object-files", "--out", str(tmp_path / "out"), *options.split()]
    monkeypatch.setattr(sys, "argv", [script, *arguments])
    monkeypatch.syspath_prepend(ANALYSES)
    runpy.run_path(str(ANALYSES / f"{script}.py"), run_name="__main__")
    printed = " ".join(capsys.readouterr().out.split())
    for text in [*expected, "Not the published protocol"]:
        assert text in printed


def test_a_smoke_run_keeps_the_slots(monkeypatch):
    common = runpy.run_path(str(ANALYSES / "common.py"))
    monkeypatch.setattr("cogrel.evaluate", lambda **asked: asked)
    arguments = common["make_parser"]("", ["ocrabs"], 1).parse_args(
        ["--out", "out", "--smoke", "--slots", "mine"]
    )
    settings = common["evaluate"](arguments, ["premack"])["settings"]
    assert settings == {**common["SMOKE"], "ocrabs/model.weights": "mine"}
