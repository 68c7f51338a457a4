"""The analysis without a formula."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats as scipy_stats
from simulated_results import results, study, together
from statsmodels.stats.multitest import multipletests
from written_runs import hits, write_run

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats import stats


def said(result, text):
    return any(text in note for note in result.notes)


def by_run(table, model):
    return table[table["subject"] == model].groupby("seed")["accuracy"].mean()


def test_gaps_and_pairs_leave_trained_conditions_out_of_held_out():
    table = study(means=(0, 1, 3))
    tables = stats(table).tables
    means = table.groupby(["trained", "subject"])["accuracy"].mean()
    assert list(tables["gaps"]["gap"]) == pytest.approx(list(means[True] - means[False]))
    assert tables["pairs"]["difference"][0] == pytest.approx(means[False, "m0"] - means[False, "m1"])
    assert list(tables["pairs"]["p_holm"]) == pytest.approx(
        multipletests(tables["pairs"]["p"], method="holm")[1]
    )
    assert len(tables["runs"]) == 15


def test_one_held_out_condition_gives_welchs_test_and_a_paired_gap():
    table = study(families=2, seeds=8).query("subject == 'm0' or seed < 5")
    result = stats(table)
    trained, held_out = table[table["trained"]], table[~table["trained"]]
    welch = scipy_stats.ttest_ind(by_run(held_out, "m0"), by_run(held_out, "m1"), equal_var=False)
    assert tuple(result.tables["pairs"].loc[0, ["p", "df"]]) == pytest.approx((welch.pvalue, welch.df))
    paired = scipy_stats.ttest_rel(by_run(trained, "m0"), by_run(held_out, "m0")).confidence_interval()
    assert tuple(result.tables["gaps"].loc[0, ["low", "high"]]) == pytest.approx(tuple(paired))
    assert said(result, "the runs alone")


def test_conditions_of_one_family_are_not_replicates():
    table = study()
    twice = together(table, table.assign(condition=table["condition"] + " large"))
    columns = ["families", "se", "df"]
    pd.testing.assert_frame_equal(
        stats(twice).tables["pairs"][columns], stats(table).tables["pairs"][columns]
    )


def test_one_seed_gives_no_interval():
    result = stats(together(study(seeds=1), study(1, seeds=1, task="mts")))
    assert {"low", "high"} <= set(result.tables["accuracy"]) and "p" in result.tables["pairs"]
    for table in result.tables.values():
        assert table.filter(["se", "low", "high", "p", "p_holm"]).isna().all(axis=None)
    assert set(result.tables["difficulty"]["easier_than"]) == {""}
    assert said(result, "nothing can be concluded")
    assert "Holm" not in result.methods


def test_ceiling_gives_no_interval_and_one_error_a_real_one():
    counts = np.full((2, 5, 6), 200)
    result = stats(results(counts, trials=200, trained=1))
    assert said(result, "at ceiling")
    assert all(table.filter(["low", "p"]).isna().all(axis=None) for table in result.tables.values())
    counts[0, 0, 3] = 199
    pair = stats(results(counts, trials=200, trained=1)).tables["pairs"].iloc[0]
    assert pair["high"] - pair["low"] > 2 * 3 / 5000  # The rule of three, either side, for 5,000 trials.


def test_a_missing_hard_cell_does_not_flatter_a_model():
    table = study(families=9)
    hardest = table[~table["trained"]].groupby("family")["accuracy"].mean().idxmin()
    result = stats(table.query(f"not (subject == 'm0' and family == '{hardest}' and seed > 1)"))
    whole, pair = stats(table).tables["pairs"].iloc[0], result.tables["pairs"].iloc[0]
    assert pair["basis"].startswith("mixed model")
    assert pair["difference"] == pytest.approx(whole["difference"], abs=0.01)
    assert pair["se"] == pytest.approx(whole["se"], rel=0.25)
    assert said(result, "mixed model")


def test_models_are_compared_on_what_both_held_out():
    table = study()
    table.loc[(table["subject"] == "m1") & (table["family"] == "f01"), "trained"] = True
    result = stats(table)
    assert result.tables["pairs"]["families"][0] == 4
    assert said(result, "held out for both")


def test_suites_settings_and_transfer_are_never_pooled():
    plain = study(0)
    changed = study(1, means=(1,)).assign(settings="epochs=1", run=lambda t: t["run"] + "b")
    transfer = study(2, trained=0).assign(condition_task="rmts", condition=lambda t: "rmts " + t["family"])
    pairs = stats(together(plain, changed, transfer, study(3, suite="rich"))).tables["pairs"]
    assert pairs[["suite", "task", "a", "b"]].to_numpy().tolist() == [
        ["premack", "sd", "m0", "m0 [epochs=1]"],
        ["premack", "sd", "m0", "m1"],
        ["premack", "sd", "m0 [epochs=1]", "m1"],
        ["premack", "sd to rmts", "m0", "m1"],
        ["rich", "sd", "m0", "m1"],
    ]
    assert pairs["se"][1] == stats(plain).tables["pairs"]["se"][0]


def test_a_setting_of_one_test_does_not_split_a_model():
    table = study()
    table.loc[table["family"] == "f02", "settings"] = "test_size=50"
    result = stats(table)
    assert list(result.tables["accuracy"]["model"]) == ["m0", "m1"]
    assert said(result, "test_size=50")


def test_participants_are_the_runs_of_one_group():
    people = study(1, means=(2,)).assign(
        kind="participant", subject=lambda t: "p" + t["seed"].astype(str), seed=0
    )
    accuracy = stats(together(study(), people)).tables["accuracy"]
    assert accuracy[["model", "runs"]].to_numpy().tolist() == [["m0", 5], ["m1", 5], ["participants", 5]]


def test_tasks_are_ordered():
    levels = {"mts": 5, "rmts": -1, "sd": 2}
    tasks = [study(0, means=(mean, mean), families=12, task=task) for task, mean in levels.items()]
    order = stats(together(*tasks)).tables["difficulty"].query("model == '(all models)'")
    assert list(order["task"]) == ["mts", "sd", "rmts"]
    assert list(order["easier_than"]) == ["sd, rmts", "rmts", ""]


def test_tasks_with_different_chance_are_ordered_by_distance_above_it():
    counts = np.random.default_rng(0).integers(-3, 4, (1, 5, 3))
    two, four = results(counts + 120, trials=200), results(counts + 110, trials=200, task="dist3")
    order = stats(together(two, four.assign(chance=0.25))).tables["difficulty"]
    assert list(order["task"]) == ["dist3", "sd"]
    assert list(order["score"]) == pytest.approx([0.4, 0.2], abs=0.01)


def test_svrt_problems_are_the_replicates():
    table = study(families=11, trained=0)
    task = "svrt/" + table["family"].str[1:].astype(int).astype(str)
    result = stats(
        table.assign(
            task=task,
            condition_task=task,
            condition="test",
            family="svrt",
            trained=True,
            run=table["run"] + task,
        )
    )
    (pair,) = result.tables["pairs"].to_dict("records")
    assert (pair["task"], pair["basis"], pair["families"]) == ("svrt", "runs and problems", 11)
    assert pair["se"] == pytest.approx(stats(table).tables["pairs"]["se"][0])


def write_tasks(folder, tasks, suite):
    """Write three seeds of two models, and return their accuracies by model, seed and task."""
    planted = np.random.default_rng(0).integers(120, 190, (2, 3, len(tasks))) / 200
    for (model, seed, task), accuracy in np.ndenumerate(planted):
        record = (
            write_run(folder, f"m{model}", {"new": hits(accuracy)}, seed=seed, task=tasks[task]) / "run.json"
        )
        stored = json.loads(record.read_text())
        stored["specs"]["suite"] = suite
        record.write_text(json.dumps(stored))
    return planted


@pytest.mark.parametrize(
    ("pooled", "count", "compared"),
    [("Sameness", 3, ["sameness"]), ({"name": "Sameness", "tasks": ["sd", "m*"]}, 2, ["rmts", "sameness"])],
)
def test_a_suite_can_pool_its_tasks(tmp_path, pooled, count, compared):
    planted = write_tasks(tmp_path, ["sd", "mts", "rmts"], {"pooled": pooled})[..., :count]
    result = stats(tmp_path)
    assert list(result.tables["pairs"]["task"]) == compared
    pair = result.tables["pairs"].iloc[-1]
    as_families = stats(results(np.round(200 * planted), trials=200)).tables["pairs"].iloc[0]
    assert (pair["basis"], pair["families"]) == ("runs and problems", count)
    assert (pair["difference"], pair["se"]) == pytest.approx(
        (planted[0].mean() - planted[1].mean(), as_families["se"])
    )
    assert "For Sameness, problems and runs" in result.methods


def test_a_stored_suite_without_the_key_pools_what_the_built_in_suites_do(tmp_path):
    write_tasks(tmp_path, ["svrt/1", "svrt/2", "sd", "mts"], {})
    result = stats(tmp_path)
    assert list(result.tables["pairs"]["task"]) == ["mts", "sd", "svrt"]
    assert "For SVRT, problems and runs" in result.methods


def test_runs_that_never_learned_are_counted():
    table = study(means=(4, 4))
    table.loc[table["run"] == table["run"][0], ["n_correct", "accuracy"]] = [5600, 0.5]
    assert said(stats(table), "sd m0: 1 of 5")


def test_trials_counts_and_accuracies_agree():
    table = results(np.random.default_rng(0).integers(0, 9, (2, 5, 4)), trials=8)
    counts = table[["subject", "seed", "family", "n_correct"]].rename(columns={"subject": "Model"})
    trials = counts.loc[counts.index.repeat(8)].assign(trial=list(range(8)) * 40)
    trials["correct"] = np.where(trials["trial"] < trials.pop("n_correct"), "yes", "no")
    forms = [
        trials,
        trials.assign(accuracy=(trials["correct"] == "yes").astype(int)).drop(columns="correct"),
        counts.assign(wrong=8 - counts["n_correct"]),
        counts.drop(columns="n_correct").assign(accuracy=table["accuracy"], n=8),
    ]
    expected = stats(table).tables["pairs"].loc[0, ["difference", "se", "df"]]
    for form in forms:
        assert list(stats(form).tables["pairs"].loc[0, expected.index]) == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: together(t, t[3:4]), "row 60: has the same model, run and condition as row 3"),
        (lambda t: t.assign(n_trials=10), "more correct trials than trials"),
        (lambda t: t.assign(accuracy=0.1), "disagrees with the counts"),
        (lambda t: t.assign(model="a", accuracy=85).drop(columns="n_correct"), "not from 0 to 1"),
        (lambda t: t.drop(columns="run"), "give a formula"),
        (lambda t: t[:0], "no rows"),
    ],
)
def test_doubtful_tables_are_refused(change, message):
    with pytest.raises(CogrelError, match=message):
        stats(change(study()))


SHAPES = st.tuples(st.just(2), st.integers(1, 3), st.integers(1, 4))


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(arrays(int, SHAPES, elements=st.sampled_from([0, 9, 10, 19, 20])), st.sampled_from([1, 0.8]))
def test_any_counts_give_proper_intervals_in_any_row_order(counts, share):
    table = results(counts, trials=20, trained=1).sample(frac=share, random_state=0)
    result = stats(table)
    assert result.render() == stats(table.sort_index()).render()
    for name, value in {"accuracy": "accuracy", "gaps": "gap", "pairs": "difference"}.items():
        for row in result.tables.get(name, pd.DataFrame()).to_dict("records"):
            assert np.isnan(row["low"]) == row["basis"].startswith("none")
            assert np.isnan(row["low"]) or row["low"] < row["high"]
            assert not row["low"] > row[value] and not row[value] > row["high"]
