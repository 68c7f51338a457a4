"""The summary of the study puebla-bowers/laptop, and the figures that the manual takes from it."""

import re
import runpy
from pathlib import Path

import pandas as pd
import pytest
from written_runs import hits, write_run

import cogrel
from cogrel.results.store import write_summaries

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "analyses/laptop"
# The published means of MTS rise in this order.
PLANTED = {"resnet-small": 0.6, "gamr-small": 0.65, "rvit-small": 0.7, "ocrabs-small": 0.8, "ocra-small": 0.9}


@pytest.fixture
def summarise(capsys, tmp_path):
    def run(*sources):
        runpy.run_path(str(FOLDER / "summarise.py"))["main"](list(sources), tmp_path / "summary")
        return capsys.readouterr().out

    return run


def write(folder, model, trained, held_out, **changes):
    conditions = {"original": hits(trained), "lines": hits(held_out), "open": hits(held_out, seed=1)}
    run = write_run(folder, model, conditions, task="mts", scale="quick", curve=(0.5, trained), **changes)
    pd.read_csv(run / "curve.csv").assign(seconds=90).to_csv(run / "curve.csv", index=False)
    write_summaries(folder)


def test_planted_means_come_back_and_runs_that_did_not_learn_stay_out_of_them(summarise, tmp_path):
    for model, accuracy in PLANTED.items():
        write(tmp_path / "runs", model, 0.95, accuracy)
    write(tmp_path / "runs", "ocra-small", 0.5, 0.5, seed=1)
    write(tmp_path / "runs", "sa-rn-small", 0.55, 0.5)
    printed = summarise(tmp_path / "runs")
    assert "| MTS | `ocra-small` | 1 of 2 | 2,000 | 3.0 | 72.5 (50.0 to 95.0) | 90.0 | 86.4 |" in printed
    assert "| MTS | `sa-rn-small` | 0 of 1 | 2,000 | 3.0 | 55.0 | did not learn | 81.7 |" in printed
    assert "all tasks: 1.00 [" in printed and "over 5 cells" in printed
    assert summarise(tmp_path / "summary/counts.csv") == printed


def test_the_gain_of_rich_training_is_on_the_families_that_neither_regime_trains_on(summarise, tmp_path):
    runs = [("premack", seed, 95, held_out) for seed, held_out in enumerate([60, 62, 64])]
    runs += [("premack-rich", seed, 95, held_out) for seed, held_out in enumerate([70, 72, 74])]
    runs += [("premack-rich", 3, 50, 50)]
    rows = []
    for suite, seed, original, held_out in runs:
        run = {"suite": suite, "task": "mts", "model": "gamr-small", "seed": seed, "learned": original > 80}
        rich = suite == "premack-rich"
        families = [("original", True, original), ("lines", rich, original if rich else 40)]
        families += [("rectangles", False, held_out - 1), ("connected-circles", False, held_out + 1)]
        rows += [run | {"condition": name, "trained": seen, "n_correct": n} for name, seen, n in families]
    pd.DataFrame(rows).assign(chance=0.5, n_trials=100, images=1, minutes=1).to_csv(tmp_path / "planted.csv")
    # The standard error is 2 * sqrt(2 / 3), and t is 2.776 with 4 degrees of freedom.
    assert "| +10.0 [5.5, 14.5] |" in summarise(tmp_path / "planted.csv")


def test_a_run_with_a_changed_setting_is_not_the_studys(summarise, tmp_path):
    write(tmp_path / "runs", "gamr-small", 0.95, 0.8, changed={"epochs": 1})
    with pytest.raises(cogrel.CogrelError, match="no setting changed"):
        summarise(tmp_path / "runs")


def test_the_manuals_tables_are_those_of_the_stored_counts(summarise):
    printed, page = summarise(FOLDER / "counts.csv"), (ROOT / "docs/results/published.md").read_text()
    rows = re.findall(r"^\|.*", printed, re.M)
    correlations = re.findall(r": (\S+ \[.*\] over \d+ cells)", printed)
    assert len(rows) > 10 and correlations
    assert [each for each in rows + correlations if each not in page] == []
