"""Poisson models, and the fitter that they share with logistic ones."""

from pathlib import Path

import glmm
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, sparse

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats import stats
from cogrel.analysis.stats.fitting import generalised
from cogrel.analysis.stats.fitting.inverse import Inverse

ERRORS = Path(__file__).parent / "lme4" / "errors.csv"


def said(result, text):
    return any(text in note for note in result.notes)


def pecks(spread=0.0, subjects=20, rows=10):
    rng = np.random.default_rng(0)
    subject, row = (index.ravel() for index in np.indices((subjects, rows)))
    minutes = rng.integers(1, 5, len(row))
    rate = np.exp(
        1 + 0.5 * (row % 2) + rng.normal(0, 0.5, subjects)[subject] + rng.normal(0, spread, len(row))
    )
    table = {"subject": subject, "phase": np.where(row % 2, "b", "a"), "item": row, "minutes": minutes}
    return pd.DataFrame(table).assign(pecks=rng.poisson(rate * minutes))


def test_a_linear_model_of_counts_is_named():
    formula = "errors ~ phase + (1|subject)"
    assert said(stats(ERRORS, formula=formula), "--distribution poisson")
    assert not said(stats(ERRORS, formula=formula, distribution="normal"), "counts")
    result = stats(ERRORS, formula=formula, distribution="Poisson")
    assert list(result.tables["fixed"].loc[1, ["estimate", "se"]]) == pytest.approx([2.327, 0.524], abs=0.001)
    assert "Poisson mixed model" in result.methods


@pytest.mark.parametrize(
    "values", [[1, 2, 5, 7, 3, 3], [310, 455, 520, 398, 1200, 610], [0, 0.5, 1, 2, 3, 9]]
)
def test_ratings_times_and_fractions_are_not_taken_for_counts(values):
    assert not said(stats(pd.DataFrame({"y": values}), formula="y ~ 1"), "counts")


def test_rates_are_totals_over_exposure():
    table = pecks()
    tables = stats(table, formula="pecks ~ phase + offset(log(minutes))", distribution="poisson").tables
    totals = table.groupby("phase")[["pecks", "minutes"]].sum()
    assert list(tables["means"]["rate"]) == pytest.approx(list(totals["pecks"] / totals["minutes"]))
    assert tables["fixed"]["se"][1] == pytest.approx(np.sqrt((1 / totals["pecks"]).sum()), rel=1e-4)
    own = table.groupby(["phase", "subject"]).sum()
    rates = (own["pecks"] / own["minutes"]).groupby("phase").mean()
    assert list(tables["observed"]["mean"]) == pytest.approx(list(rates))


def test_overdispersion_is_found_only_where_it_is_and_its_fix_works():
    formula = "pecks ~ phase + offset(log(minutes)) + (1|subject)"
    assert not said(stats(pecks(), formula=formula, distribution="poisson"), "Overdispersion")
    assert said(stats(pecks(0.5), formula=formula, distribution="poisson"), "Add (1|obs)")
    fixed = stats(pecks(0.5), formula=f"{formula} + (1|obs)", distribution="poisson")
    assert not said(fixed, "Overdispersion")
    assert fixed.tables["random"]["sd"][1] == pytest.approx(0.5, abs=0.1)


def test_an_offset_without_its_logarithm_is_named():
    assert said(stats(pecks(), formula="pecks ~ offset(minutes)", distribution="poisson"), "log(minutes)")


def test_a_level_with_only_zeros_is_set_aside():
    table = pecks().assign(pecks=lambda t: t["pecks"] * (t["phase"] == "a"))
    result = stats(table, formula="pecks ~ phase", distribution="poisson")
    assert said(result, "Separation: 100 rows")
    expected = [table["pecks"].sum() / 100, np.nan]
    assert list(result.tables["means"]["rate"]) == pytest.approx(expected, nan_ok=True)


def test_a_rare_separated_level_is_found_among_many_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=20_000), "rare": 0, "y": rng.integers(0, 2, 20_000)})
    table.loc[:2, ["rare", "y"]] = 1
    assert said(stats(table, formula="y ~ x + rare"), "Separation: 3 rows")


@pytest.mark.parametrize(
    ("formula", "distribution", "message"),
    [
        ("I(errors/4) ~ phase", "poisson", "is 0.25, where a count"),
        ("I(errors - 1) ~ phase", "poisson", "is -1, where a count"),
        ("cbind(errors, 30 - errors) ~ phase", "poisson", "is binomial"),
        ("errors ~ phase", "binomial", r"is 4\. A binomial response is 0 or 1"),
        ("factor(errors) ~ phase", "poisson", "not a count"),
        ("errors ~ phase", "poison", "Did you mean 'poisson'"),
        ("errors ~ offset(errors * 1000) + (1|subject)", "poisson", "too large"),
        (None, "poisson", "applies to a formula"),
    ],
)
def test_a_response_must_suit_its_distribution(formula, distribution, message):
    with pytest.raises(CogrelError, match=message):
        stats(ERRORS, formula=formula, distribution=distribution)


def test_zeros_and_ones_can_be_fitted_as_a_measurement():
    result = stats(pd.DataFrame({"y": ["yes", "no", "yes", "yes"]}), formula="y ~ 1", distribution="gaussian")
    assert result.tables["fixed"]["estimate"][0] == pytest.approx(0.75)


@pytest.mark.parametrize("random", ["(1|subject) + (1|item)", "(1|subject/phase)", "(x|subject)"])
def test_many_subjects_match_glmm(random):
    table = pecks(0.3, subjects=160, rows=6).astype({"subject": str, "item": str})
    table["x"] = table["minutes"] - 2.5
    table["pecks"] += (table["x"] > 0) * (table["subject"].astype(int) % 5)
    formula = f"pecks ~ x + {random}"
    expected = glmm.fit(table, formula, "poisson", anova_test="Wald")
    tables = stats(table, formula=formula, distribution="poisson").tables
    assert tables["fits"]["log_likelihood"][0] == pytest.approx(expected.loglik, abs=1e-4)
    assert list(tables["fixed"]["estimate"]) == pytest.approx(expected.beta, abs=1e-4)
    assert list(tables["fixed"]["se"]) == pytest.approx(expected.se, rel=0.002)


@pytest.mark.parametrize("density", [0.002, 0.02, 0.5])
def test_the_sparse_inverse_is_the_plain_one(density):
    rng = np.random.default_rng(0)
    corner = linalg.block_diag(*[[[9, 1], [1, 5]], [[7]]] * 60)
    side = rng.normal(0, 0.1, (180, 70)) * (rng.random((180, 70)) < density)
    matrix = np.block([[corner, side], [side.T, 4 * np.eye(70)]])
    rows, columns, values = sparse.find(matrix)
    found, expected = Inverse(values, rows, columns, 180), np.linalg.inv(matrix)
    assert found.entries() == pytest.approx(expected[rows, columns])
    assert found.solve(np.arange(250.0)) == pytest.approx(expected @ np.arange(250))
    assert found.log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])


def test_a_search_that_stops_at_a_variance_of_zero_goes_on(monkeypatch):
    options = {"formula": "errors ~ phase + (1|subject)", "distribution": "poisson"}
    expected = stats(ERRORS, **options).tables["fixed"]["se"]
    monkeypatch.setattr(generalised.Laplace, "start", lambda _: (np.zeros(3), np.eye(3)))
    assert list(stats(ERRORS, **options).tables["fixed"]["se"]) == pytest.approx(list(expected), rel=1e-4)


def test_a_fit_short_of_its_optimum_gives_no_interval(monkeypatch):
    monkeypatch.setattr(generalised, "_minimise", lambda _: (np.ones(3), np.eye(3)))
    result = stats(ERRORS, formula="errors ~ phase + (1|subject)", distribution="poisson")
    assert said(result, "did not converge")
    assert result.tables["fixed"]["p"].isna().all()
