"""Tests against chance, with and without a formula."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats as scipy_stats
from simulated_results import study

from cogrel._support.errors import CogrelError
from cogrel.analysis.chance import against_chance, proportion
from cogrel.analysis.stats import stats
from cogrel.cli import main

LME4 = Path(__file__).parent / "lme4"


@pytest.fixture
def table():
    return pd.read_csv(LME4 / "varied.csv")


def assert_t_test(row, values, chance):
    expected = scipy_stats.ttest_1samp(values, chance)
    assert [row["t"], row["df"], row["p"]] == pytest.approx(
        [expected.statistic, expected.df, expected.pvalue]
    )
    assert row["d"] == pytest.approx(expected.statistic / np.sqrt(len(values)))


@pytest.mark.parametrize("written", [0.25, "0.25", ".25", "0,25", "1/4", " 1 / 4 ", "25%", "25 %"])
def test_chance_as_people_write_it(written):
    assert proportion(written) == 0.25


@pytest.mark.parametrize("written", [0, 1, 25, "-0.2", "1/0", "nan", "half", "", "1/2/3", "150%", True])
def test_what_is_no_chance_level_is_refused(written):
    with pytest.raises(CogrelError, match="25%"):
        proportion(written)


@pytest.mark.parametrize(("n", "d"), [(2, 0.5), (5, -3), (12, 0), (40, 1), (2000, 5), (6, 1000)])
def test_the_interval_for_d_leaves_its_share_in_each_tail(n, d):
    values = 0.5 + 0.01 * (scipy_stats.zscore(np.arange(n), ddof=1) + d)
    found = against_chance([*values, np.nan], 0.5)
    assert found["d"] == pytest.approx(d, abs=1e-9)
    sds = np.sqrt(scipy_stats.chi2.ppf((np.arange(4000) + 0.5) / 4000, n - 1) / (n - 1))
    tails = [scipy_stats.norm.cdf((d * sds - found[end]) * np.sqrt(n)).mean() for end in ("d_low", "d_high")]
    assert tails == pytest.approx([0.975, 0.025], abs=0.0003)


@pytest.mark.parametrize("values", [[], [0.8], [1, 1, 1], [0.3, 0.1 + 0.2]])
def test_means_that_do_not_vary_give_no_test(values):
    assert np.isnan(list(against_chance(values, 0.5).values())).all()


def test_trials_without_a_formula_from_the_shell(table):
    options = ["stats", str(LME4 / "varied.csv"), "--chance", "1/3", "--by", "cue", "--json"]
    found = json.loads(CliRunner().invoke(main, [*options, "--column", "correct=hits"]).stdout)
    sums = table.query("cue == 'near'").groupby("subject")[["hits", "n"]].sum()
    assert_t_test(found["chance"][1], sums["hits"] / sums["n"], 1 / 3)
    own = next(row for row in found["subjects"] if (row["cue"], row["subject"]) == ("near", "s01"))
    assert own["p"] == pytest.approx(scipy_stats.binomtest(*sums.loc["s01"], 1 / 3).pvalue)
    assert found["chance_level"] == 1 / 3 and "0.333" in found["methods"]


def test_subjects_are_found_under_another_name():
    result = stats(LME4 / "birds.csv", chance=0.5)
    means = pd.read_csv(LME4 / "birds.csv").groupby("bird")["correct"].mean()
    assert_t_test(result.tables["chance"].iloc[0], means, 0.5)
    assert any("'bird' stands for it" in note for note in result.notes)


def test_subjects_are_not_guessed_where_the_layout_leaves_doubt(table):
    table = (
        table[["subject", "item", "correct"]]
        .rename(columns={"subject": "who"})
        .sample(frac=1, random_state=0)
    )
    with pytest.raises(CogrelError, match="--column subject=NAME"):
        stats(table, chance=0.5)


@pytest.mark.parametrize("formula", [None, "accuracy ~ 1"])
def test_one_score_for_each_subject(formula):
    scores = [0.41, 0.52, 0.8, 0.33]
    tables = stats(
        pd.DataFrame({"ape": list("abcd"), "accuracy": scores}), chance=0.25, formula=formula
    ).tables
    assert_t_test(tables["chance"].iloc[0], scores, 0.25)
    if formula:
        assert tables["chance_model"]["p"][0] == pytest.approx(tables["chance"]["p"][0])


@pytest.mark.parametrize("subjects", [{}, {"subject": "Alex"}, {"subject": list("abcdefghij")}])
def test_one_animal_or_one_trial_each_gets_the_exact_test(subjects):
    row = stats(pd.DataFrame({"correct": [1] * 9 + [0], **subjects}), chance="50%").tables["chance"].iloc[0]
    assert (row["p"], row["h"]) == pytest.approx((22 / 1024, np.arcsin(0.8)))


def test_a_models_means_are_tested_as_by_an_offset(table):
    tables = stats(table, formula="correct ~ 0 + cue + (1|subject)", chance="1/3").tables
    shifted = stats(table, formula="correct ~ 0 + cue + offset(qlogis(1/3)) + (1|subject)").tables["fixed"]
    for ours, theirs in {"difference": "estimate", "se": "se", "p": "p"}.items():
        assert list(tables["chance_model"][ours][1:]) == pytest.approx(list(shifted[theirs]), rel=1e-3)
    assert_t_test(tables["chance"].iloc[0], table.groupby("subject")["correct"].mean(), 1 / 3)
    near = table.query("cue == 'near'").groupby("subject")["correct"].mean()
    assert_t_test(tables["chance"].iloc[2], near, 1 / 3)


def test_the_formula_says_who_the_subjects_are(table):
    table["site"] = table["group"]
    means = table.groupby("subject")["correct"].mean()
    renamed = table.rename(columns={"subject": "bird"})
    reused = table.assign(subject=(table["subject"].str[1:].astype(int) - 1) // 3)
    for data, group in [(renamed, "bird"), (reused, "site:subject")]:
        row = stats(data, formula=f"correct ~ (1|{group})", chance=0.5).tables["chance"].iloc[0]
        assert row["over"] == group
        assert_t_test(row, means, 0.5)


def test_empirical_logits_are_tested_against_the_logit_of_chance():
    results = study(means=(0,)).assign(chance=0.25)
    tables = stats(results, formula="elogit ~ (1|run)", chance=0.25).tables
    elogit = np.log((results["n_correct"] + 0.5) / (11_200.5 - results["n_correct"]))
    assert_t_test(tables["chance"].iloc[0], elogit.groupby(results["run"]).mean(), -np.log(3))
    assert tables["chance_model"]["difference"][0] == pytest.approx(elogit.mean() + np.log(3))


def test_results_are_tested_over_runs_and_families():
    edge = stats(study()).tables["accuracy"]["low"][0]
    result = stats(study(), chance=edge)
    assert result.tables["chance"]["p"][0] == pytest.approx(0.05)
    assert any("The table gives chance as 0.5" in note for note in result.notes)


def test_chance_is_never_assumed(table):
    assert "chance" not in stats(table, formula="correct ~ cue").render("json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "hits ~ 1"}, "needs a response that is a proportion"),
        ({"formula": "sqrt(hits/n) ~ 1"}, "needs a response that is a proportion"),
        ({"formula": "hits ~ 1", "distribution": "poisson"}, "no chance level"),
        ({"formula": "correct ~ offset(size)"}, "only one of them"),
    ],
)
def test_chance_on_the_wrong_scale_is_refused(table, options, message):
    with pytest.raises(CogrelError, match=message):
        stats(table, chance=0.5, **options)
