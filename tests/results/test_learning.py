"""A run that did not learn its training condition is marked so wherever its scores are shown."""

import pandas as pd
import pytest
from written_runs import hits, write_run

import cogrel
from cogrel.analysis.intervals import caveats, summarise
from cogrel.results.learning import reaches_criterion, read_acquisitions
from cogrel.results.store import results_table


@pytest.mark.parametrize(("chance", "least"), [(0.5, 0.8), (0.25, 0.7)])
def test_the_criterion_is_the_same_share_of_the_way_from_chance(chance, least):
    assert reaches_criterion(least, chance) and not reaches_criterion(least - 0.001, chance)


@pytest.mark.parametrize(("keep", "accuracy"), [("last", 0.6), ("best-accuracy", 0.9), ("best-loss", 0.7)])
def test_the_weights_that_were_kept_decide_and_shaping_does_not(tmp_path, keep, accuracy):
    curve = {
        "stage": ["4-items", "sd", "sd", "sd"],
        "epoch": [1, 2, 3, 4],
        "trials_seen": [10, 20, 30, 40],
        "validation_accuracy": [1.0, 0.9, 0.7, 0.6],
        "validation_loss": [0.0, 0.5, 0.4, 0.6],
    }
    pd.DataFrame(curve).to_csv(tmp_path / "curve.csv", index=False)
    stages = read_acquisitions(tmp_path, keep, [None, None])
    assert {name: s.accuracy for name, s in stages.items()} == {"4-items": 1.0, "sd": accuracy, "": accuracy}
    assert stages["sd"].outcome(0.5)["trials_to_criterion"] == 10
    # The trials of shaping count, though its accuracy does not.
    assert read_acquisitions(tmp_path, keep, [None])[""].outcome(0.5)["trials_to_criterion"] == 20
    strict = read_acquisitions(tmp_path, keep, [None, 0.9])[""].outcome(0.5)
    assert pd.isna(strict["trials_to_criterion"]) and strict["trials_trained"] == 30


def test_the_mark_is_in_the_terminal_the_csv_the_cube_and_the_report(matcher, shell):
    # With a sign of -1 it is always wrong.
    asked = "--task mts --test-family original --test-family lines --set validation_size=20"
    printed = shell(f"evaluate --model {matcher} {asked} --grid model.sign=1,-1 --out out").stdout
    assert "[model.sign=-1.0] †" in printed and "[model.sign=1.0] †" not in printed
    assert "† Did not learn the training condition (validation under 80%)" in printed
    table = pd.read_csv("out/results.csv")
    assert table.groupby("model.sign")["learned"].unique().map(list).to_dict() == {-1: [False], 1: [True]}
    learned = cogrel.load_results("out")["learned"].squeeze()
    assert learned.sel({"model.sign": [1, -1]}).mean("condition").values.tolist() == [1, 0]
    assert "† Did not learn the training condition" in cogrel.report("out", audit="none").read_text()


def test_statistics_say_what_they_did_with_such_runs_and_can_leave_them_out(tmp_path):
    for seed, (validation, accuracy) in enumerate([(0.95, 0.8), (0.95, 0.9), (0.7, 0.55)]):
        conditions = {"original": hits(validation), "lines": hits(accuracy), "open": hits(accuracy)}
        write_run(tmp_path, "net", conditions, seed=seed, curve=(0.5, validation))
    found = cogrel.stats(tmp_path)
    assert found.tables["accuracy"].loc[0, ["runs", "not_learned"]].tolist() == [3, 1]
    assert found.tables["accuracy"].loc[0, "accuracy"] == pytest.approx(0.75)
    assert any("did not learn" in note and "net: 1 of 3" in note for note in found.notes)
    assert "1 run(s) did not learn their training condition, and were not excluded" in found.methods
    chosen = cogrel.stats(tmp_path, where={"learned": True})
    assert (
        "Only rows with learned = True were analysed." in chosen.methods and "Only rows" not in found.methods
    )
    kept = chosen.tables["accuracy"]
    assert kept.loc[0, ["runs", "not_learned", "accuracy"]].tolist() == pytest.approx([2, 0, 0.85])


def test_the_ladder_does_not_show_a_failure_to_learn_as_one_to_generalise(tmp_path):
    for model, scores in {"stuck": (0.5, 0.5), "erratic": (0.5, 0.95), "narrow": (0.95, 0.95)}.items():
        for seed, score in enumerate(scores):
            write_run(
                tmp_path, model, {"original": hits(score), "lines": hits(0.5)}, seed=seed, curve=[score]
            )
    ladder = cogrel.compare(tmp_path).tables["ladder"]
    assert dict(ladder.loc[ladder["finding"].str.startswith("held-out"), ["who", "finding"]].values) == {
        "stuck": "held-out: fail, did not learn, 2 runs only",
        "erratic": "held-out: fail, 1 of 2 did not learn, 2 runs only",
        "narrow": "held-out: fail, 2 runs only",
    }


def test_what_is_true_of_one_suite_or_model_is_not_said_of_the_others(tmp_path):
    for suite, model, score in [
        ("premack", "a", 0.9),
        ("premack-rich", "a", 0.5),
        ("premack-rich", "b", 0.9),
    ]:
        notices = {"notices": ["Its objects were in training."] if model == "b" else []}
        conditions = {"original": hits(score), "lines": (hits(score), notices)}
        write_run(tmp_path, model, conditions, suite=suite, curve=[score])
    overlap = "lines, in sd (premack-rich, b): Its objects were in training."
    failure, notice = caveats(summarise(results_table(tmp_path)))[:2]
    assert failure.endswith(": a on sd in premack-rich (1 of 1 runs).") and notice == overlap
    assert overlap in cogrel.stats(tmp_path).notes
    compared = cogrel.compare(tmp_path).notes
    assert overlap in compared and any(note.endswith(": a (premack-rich) on sd.") for note in compared)


def test_a_run_with_no_curve_is_not_judged(tmp_path):
    write_run(tmp_path, "net", {"original": hits(0.5)}, curve=())
    assert cogrel.load_results(tmp_path)["learned"].isnull().all()
