"""Comparing two models, and choosing a reference level. test_stats_lme4.py checks the numbers against R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats as scipy_stats
from simulated_results import study, together

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats import stats
from cogrel.cli import main

VARIED = Path(__file__).parent / "lme4" / "varied.csv"


@pytest.fixture
def table():
    return pd.read_csv(VARIED)


def compared(table, formula, against, **options):
    found = json.loads(stats(table, formula=formula, against=against, **options).render("json"))
    return found["comparison"], " ".join(found["notes"]), found


def test_from_the_shell_in_either_order_it_is_the_g_test(table):
    counts = pd.crosstab(table["group"], table["correct"])
    expected = scipy_stats.chi2_contingency(counts, lambda_="log-likelihood")
    for first, second in [("group", "1"), ("1", "group")]:
        formulas = ["--formula", f"correct ~ {first}", "--against", f"correct ~ {second}"]
        found = json.loads(CliRunner().invoke(main, ["stats", str(VARIED), *formulas, "--json"]).stdout)
        test = [found["comparison"][key] for key in ("chi2", "df", "p")]
        assert test == pytest.approx([expected.statistic, 2, expected.pvalue])
        assert "likelihood-ratio test and AIC" in found["methods"]


def test_both_models_get_the_same_rows(table):
    table.loc[:29, "size"] = np.nan
    comparison, notes, found = compared(table, "rt ~ 1", "rt ~ size")
    r = table["rt"].corr(table["size"])
    assert comparison["chi2"] == pytest.approx(-290 * np.log(1 - r**2))
    assert "Dropped 30 more rows" in notes
    assert found["fits"][0]["rows"] == 290


@pytest.mark.parametrize(
    ("first", "second", "df"),
    [
        ("delay", "factor(delay)", 2),
        ("offset(size)", "size", 1),
        ("cue + (1|subject)", "cue", 1),
        ("cue + (1|subject) + (1|subject:cue)", "cue + (cue|subject)", 1),
        ("cue", "size + delay", None),
        ("offset(size)", "cue", None),
        ("size", "scale(size)", None),
        ("(1|item)", "cue + (1|subject)", None),
        ("cue + size + (1|subject)", "cue + (size|subject)", None),
        ("(size||subject)", "cue + (1|subject) + (1|item)", None),
    ],
)
def test_only_nested_models_are_tested(table, first, second, df):
    comparison, notes, found = compared(table, f"rt ~ {first}", f"rt ~ {second}")
    assert comparison["df"] == df
    assert (comparison["p"] is None) == ("No likelihood-ratio test" in notes) == (df is None)
    assert ("likelihood-ratio" in found["methods"]) == (df is not None)
    assert comparison["aic"] > 0 and comparison["aic_against"] > 0


def test_a_test_of_a_variance_is_said_to_be_conservative(table):
    assert "tests a variance" in compared(table, "rt ~ (1|subject)", "rt ~ 1")[1]
    assert "tests a variance" not in compared(table, "rt ~ cue + (1|subject)", "rt ~ (1|subject)")[1]


@pytest.mark.parametrize("other", ["log(rt) ~ 1", "pecks ~ 1", "correct ~ 1"])
def test_different_responses_are_refused(table, other):
    with pytest.raises(CogrelError, match="different responses"):
        stats(table, formula="rt ~ cue", against=other)


def test_different_numbers_of_trials_are_refused(table):
    with pytest.raises(CogrelError, match="different responses"):
        stats(table, formula="cbind(hits, n - hits) ~ cue", against="cbind(hits, n) ~ 1")


def test_a_separated_level_is_still_tested(table):
    table.loc[table["group"] == "older", "correct"] = 1
    comparison, notes, _ = compared(table, "correct ~ group", "correct ~ 1")
    counts = pd.crosstab(table["group"], table["correct"]).to_numpy()
    expected = scipy_stats.contingency.expected_freq(counts)
    assert comparison["chi2"] == pytest.approx(2 * np.sum(counts * np.log(counts.clip(1) / expected)))
    assert comparison["df"] == 2 and "only approximate" in notes


def test_each_part_has_its_own_test(table):
    comparison, _, _ = compared(table, "rt ~ cue", "rt ~ 1", by="group")
    alone, _, _ = compared(table, "rt ~ cue", "rt ~ 1", where={"group": "older"})
    assert comparison["p"] is None
    assert [row["group"] for row in comparison["models"][::2]] == ["control", "older", "younger"]
    assert comparison["models"][2]["p"] == pytest.approx(alone["p"])


def test_tasks_are_fitted_together_if_either_formula_models_them():
    results = together(study(0), study(1, task="mts"))
    assert compared(results, "elogit ~ model", "elogit ~ model + task")[0]["df"] == 1


def test_quadrature_is_used_for_both_models_or_neither():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(120), 4)
    group = subject % 2
    chose = rng.logistic(size=480) < rng.normal(0, 2, 120)[subject] + 7 * group - 3.5
    table = pd.DataFrame({"subject": subject, "group": group, "item": [0, 1, 2, 3] * 120, "chose": chose})
    comparison, _, found = compared(table, "chose ~ group + (1|subject)", "chose ~ (1|subject)")
    assert found["fits"][0]["method"] == "ML (Laplace)"
    assert all("quadrature" in model["method"] for model in comparison["models"])
    assert comparison["p"] < 0.001
    comparison, notes, _ = compared(table, "chose ~ group + (1|subject) + (1|item)", "chose ~ (1|subject)")
    assert comparison["p"] is None and comparison["aic"] is None and "No comparison" in notes


def test_reference_levels_from_the_shell(table):
    options = ["--formula", "rt ~ group * factor(delay)", "--reference", "Group=Younger", "--json"]
    result = CliRunner().invoke(main, ["stats", str(VARIED), *options, "--reference", "delay=40"])
    fixed = {row["term"]: row["estimate"] for row in json.loads(result.stdout)["fixed"]}
    means = table.groupby(["group", "delay"])["rt"].mean()
    assert fixed["(Intercept)"] == pytest.approx(means["younger", 40])
    assert fixed["groupolder"] == pytest.approx(means["older", 40] - means["younger", 40])


@pytest.mark.parametrize("level", ["yes", True, "TRUE", 1])
def test_a_reference_level_of_yes_and_no(table, level):
    table["near"] = np.where(table["cue"] == "near", "yes", "no")
    assert (
        stats(table, formula="rt ~ near", reference={"near": level}).tables["fixed"]["term"][1] == "nearFALSE"
    )


def test_a_part_without_the_reference_level_says_so(table):
    table = table.query("cue == 'far' or group != 'older'")
    notes = stats(table, formula="rt ~ group", reference={"group": "older"}, by="cue").notes
    assert "near: No row has group = 'older', so the reference level is 'control'." in notes


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ({"group": "oldr"}, "Did you mean 'older'"),
        ({"delay": 10}, r"write factor\(delay\)"),
        ({"cue": "far"}, "not a factor in the formula"),
        ({"grop": "older"}, "Did you mean 'group'"),
        ("group=older", "a level for each column"),
    ],
)
def test_a_reference_that_would_do_nothing_is_refused(table, reference, message):
    with pytest.raises(CogrelError, match=message):
        stats(table, formula="rt ~ group + delay", reference=reference)
