from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_ind
from written_runs import hits, write_run

import cogrel

RUNS = [0.70, 0.76, 0.81, 0.85, 0.88]
BIRDS = [0.55, 0.6, 0.9, 0.7, 0.65, 0.5]
TRIALS = pd.DataFrame(
    [
        {"subject": f"b{bird}", "trial": trial, "correct": int(hit)}
        for bird, accuracy in enumerate(BIRDS)
        for trial, hit in enumerate(hits(accuracy, 20))
    ]
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for seed, accuracy in enumerate(RUNS):
        write_run(folder, "net", {"original": hits(1), "lines": hits(accuracy, 2000)}, seed=seed)
    return folder


def ours(found, table):
    return found.tables[table].query("source == 'your data'")


def test_welch_equivalence_and_fisher_match_the_libraries(results):
    found = cogrel.compare(results, data=TRIALS, task="sd", margin=0.3)
    row = ours(found, "differences").iloc[0]
    welch = stats.ttest_ind(RUNS, BIRDS, equal_var=False)
    assert [row["p"], row["df"], row["low"], row["high"]] == pytest.approx(
        [welch.pvalue, welch.df, *welch.confidence_interval()]
    )
    assert row["p_equivalent"] == pytest.approx(ttost_ind(RUNS, BIRDS, -0.3, 0.3, usevar="unequal")[0])
    assert row["verdict"] == "equivalent"
    assert (
        ours(cogrel.compare(results, data=TRIALS, task="sd"), "differences")["verdict"].item() == "undecided"
    )
    rates = ours(found, "pass_rates").iloc[0]
    assert rates[["runs_passing", "runs", "n_passing", "n"]].tolist() == [3, 5, 1, 6]
    # Of the 330 ways to choose 4 passers from 11, those with 0, 3 or 4 runs are as rare as this one.
    assert rates["p"] == pytest.approx((15 + 60 + 5) / 330)


def test_groups_are_corrected_together_and_meet_the_condition_that_they_name(results):
    data = pd.concat([TRIALS.assign(condition=name) for name in ("Original", "dusk")]).assign(task="SD")
    rows = ours(cogrel.compare(results, data=data), "differences").set_index("condition")
    assert rows["ours"].to_dict() == pytest.approx({"Original": 1, "dusk": 0.8})
    assert rows["p_holm"].tolist() == pytest.approx(multipletests(rows["p"], method="holm")[1])
    # Five perfect runs have no spread, but they met only 200 trials.
    assert rows.loc["Original", "basis"] == "Welch, widened"
    assert rows.loc["Original", "se"] > stats.sem(BIRDS)


@pytest.mark.parametrize(
    ("scores", "basis"), [([0.7], "none: one subject"), ([1.0, 1.0, 1.0], "none: subjects do not vary")]
)
def test_no_test_without_a_spread(results, scores, basis):
    data = pd.DataFrame({"subject": range(len(scores)), "accuracy": scores})
    found = cogrel.compare(results, data=data, task="sd")
    assert ours(found, "differences")["basis"].item() == basis
    assert found.tables["differences"]["p"].isna().all()
    assert found.tables["ladder"].query("kind == 'your data'")["outcome"].item() == "undecided"


def test_published_preferences_and_pass_rates(tmp_path):
    preference = {"condition_task": "rmts-object-match", "preference": ["relational", "object-match"]}
    for seed, share in enumerate(RUNS):
        conditions = {"original": hits(1), "lines": hits(0.5), "foil": (hits(share, 2000), preference)}
        write_run(tmp_path, "net", conditions, task="rmts", seed=seed)
    tables = cogrel.compare(tmp_path).tables
    row = tables["differences"].set_index("condition").loc["report; object-match foil"]
    expected = stats.ttest_ind_from_stats(0.8, np.std(RUNS, ddof=1), 5, 0.2391, 0.3475, 23, equal_var=False)
    assert (row["p"], row["verdict"]) == (pytest.approx(expected.pvalue), "model higher")
    assert tables["sources"]["study"].str.startswith("Brockbank").any()
    assert tables["ladder"].query("kind == 'models'")["outcome"].tolist() == ["fail", "pass"]
    # Only the apes' criterion, above chance, is known and can be applied to runs.
    tested = tables["pass_rates"].dropna(subset="p")
    assert tested[["versus", "runs_passing", "n_passing"]].to_numpy().tolist() == [
        ["orangutan and gorilla", 0, 4]
    ]


def test_data_without_a_task_are_only_described(results):
    found = cogrel.compare(results, data=TRIALS)
    assert ours(found, "differences").empty
    assert any("--task" in note for note in found.notes)


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (TRIALS, {}),
        (TRIALS.set_axis(["Bird", "t", "ACC"], axis=1), {"subject": "bird", "correct": "acc"}),
        (TRIALS.rename(columns={"correct": "accuracy"}), {}),
        (TRIALS.assign(correct=TRIALS["correct"].map({0: "no", 1: "Yes"})), {}),
        (TRIALS.assign(n_trials=20), {}),
        (
            pd.DataFrame(
                {"subject": range(6), "correct": 40 * np.array(BIRDS), "trials": 40, "accuracy": BIRDS}
            ),
            {},
        ),
        (pd.DataFrame({"participant": range(6), "accuracy": [f"{100 * b:.0f}%" for b in BIRDS]}), {}),
        (pd.DataFrame({"subject": range(6), "n_correct": [round(20 * b) for b in BIRDS], "trials": 20}), {}),
        (
            TRIALS.groupby(["subject", TRIALS["trial"] < 5])["correct"].agg(["mean", "size"]).reset_index(),
            {"accuracy": "mean", "n_trials": "size"},
        ),
    ],
)
def test_every_layout_gives_the_same_subjects(tmp_path, table, columns):
    table.to_csv(tmp_path / "lab.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    group = cogrel.compare(data=tmp_path / "lab.csv", columns=columns).tables["groups"].iloc[0]
    assert group[["n", "mean", "sd"]].tolist() == pytest.approx([6, np.mean(BIRDS), np.std(BIRDS, ddof=1)])


def test_groups_bands_and_dropped_rows(shell, write):
    write(
        "kids.csv",
        """
        subject,country,age,prop_relational
        1,US,3,0.25
        2,US,4.9,0.75
        1,CN,4,1
        3,US,10,0
        4,US,,1
        5,US,5,NA
        """,
    )
    result = shell("compare --data kids.csv --by age=3-4,5-10 --table groups --csv")
    assert "kids: Dropped 2 of 6 rows" in result.stderr
    Path("groups.csv").write_text(result.stdout)
    groups = pd.read_csv("groups.csv")
    assert groups[["group", "n", "mean"]].to_numpy().tolist() == [
        ["CN, age 3-4", 1, 1],
        ["US, age 3-4", 2, 0.5],
        ["US, age 5-10", 1, 0],
    ]
    assert set(groups["measure"]) == {"share of relational"}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("bird,correct\na,1\nb,0", "", "--column subject=NAME"),
        ("subject,score\na,1", "", "no column of scores"),
        ("subject,correct,accuracy\na,1,1", "", "could be the score"),
        ("subject,correct\na,1\na,-1", "", "line 3: 'correct' is neither 0 nor 1"),
        ("subject,correct,trials\na,12,10", "", "more correct trials than trials"),
        ("subject,accuracy\na,85", "", "85% or 0.85"),
        ("subject,correct\na,1", "--column subject=brid", "no column 'brid'"),
        ("subject,correct\na,1", "--column subjetc=subject", "Did you mean 'subject'"),
        ("subject,correct,age\na,1,7", "--by age=3-4", "in no band"),
        ("subject,correct,age\na,1,4", "--by age=3-4,4-5", "overlaps"),
    ],
)
def test_unclear_tables_are_refused(shell, write, text, options, cause):
    write("lab.csv", text)
    assert cause in shell(f"compare --data lab.csv {options}", 2).stderr
