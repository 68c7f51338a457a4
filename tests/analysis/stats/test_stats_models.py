"""Formulas on tables: checked against independent fits, and for what they say when something is wrong."""

import warnings
from pathlib import Path

import glmm
import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy import stats as scipy_stats
from simulated_results import study, together

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats import stats
from cogrel.analysis.stats.fitting import linear

LME4 = Path(__file__).parent / "lme4"
FULL = "elogit ~ model + (1|family) + (1|model:family) + (1|run)"


@pytest.fixture
def grid():
    return pd.read_csv(LME4 / "grid_counts.csv")


@pytest.fixture
def trials():
    return pd.read_csv(LME4 / "crossed_trials.csv")


@pytest.fixture
def times():
    """Unbalanced reaction times with crossed subjects and items, and slopes by subject."""
    rng = np.random.default_rng(0)
    subject, item = (index.ravel() for index in np.indices((12, 10)))
    x = rng.normal(50, 10, 120)
    y = 500 + rng.normal(0, 40, 12)[subject] + rng.normal(0, 30, 10)[item] + rng.normal(0, 20, 120)
    y += (x - 50) * rng.normal(2, 3, 12)[subject]
    table = pd.DataFrame(
        {"subject": subject, "item": item, "x": x - 50, "y": y, "load": rng.integers(0, 3, 120)}
    )
    table["group"] = np.where(subject < 5, "a", "b")
    return table.astype({"subject": str, "item": str, "load": str}).sample(100, random_state=0)


def said(result, text):
    return any(text in note for note in result.notes)


@pytest.mark.parametrize("reml", [True, False])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x*group + (1 + x|subject)",
        "y ~ x + (x|subject) + (1|item)",
        "y ~ group + (1|subject/load)",
        "y ~ group + x + (1|subject) + (1|item)",
    ],
)
def test_unbalanced_linear_fits_match_glmms_own_parser_and_df(times, formula, reml):
    with warnings.catch_warnings(action="ignore"):
        expected = glmm.fit(times, formula, reml=reml)
    tables = stats(times, formula=formula, reml=reml).tables
    assert list(tables["fixed"]["term"]) == expected.names
    assert tables["fits"]["log_likelihood"][0] == pytest.approx(expected.loglik, abs=1e-4)
    for column, wanted in {"estimate": expected.beta, "se": expected.se, "df": expected.coef_df}.items():
        assert list(tables["fixed"][column]) == pytest.approx(wanted, rel=0.002)


def test_many_random_effects_take_the_sparse_path_to_the_same_answer():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(1100), 2)
    pairs = rng.normal(size=(1100, 1)) + rng.normal(size=(1100, 2))
    table = pd.DataFrame({"subject": subject, "after": [0, 1] * 1100, "y": pairs.ravel()})
    row = stats(table, formula="y ~ after + (1|subject)").tables["fixed"].iloc[1]
    paired = scipy_stats.ttest_rel(pairs[:, 1], pairs[:, 0])
    assert (row["p"], row["df"]) == pytest.approx((paired.pvalue, 1099), rel=1e-3)


def test_uncorrelated_slopes_reach_the_maximum_of_the_plain_likelihood(times):
    same = {name: np.equal.outer(*[times[name].to_numpy()] * 2) for name in ("subject", "item")}
    parts = [same["subject"], same["subject"] * np.outer(times["x"], times["x"]), same["item"], np.eye(100)]

    def deviance(p):
        covariance = sum(sd**2 * part for sd, part in zip(p[2:], parts, strict=True))
        return -scipy_stats.multivariate_normal.logpdf(times["y"], p[0] + p[1] * times["x"], covariance)

    tables = stats(times, formula="y ~ x + (1 + x||subject) + (1|item)", reml=False).tables
    ours = [*tables["fixed"]["estimate"], *tables["random"]["sd"]]
    assert -deviance(ours) == pytest.approx(tables["fits"]["log_likelihood"][0], abs=1e-6)
    assert deviance(ours) - optimize.minimize(deviance, ours, options={"maxiter": 5}).fun < 0.001


@pytest.mark.parametrize("sd", [0, 0.2, 0.35, 0.5, 1, 30, 1000])
def test_one_grouping_matches_the_analysis_of_variance(sd):
    rng = np.random.default_rng(0)
    y = rng.normal(0, sd, (20, 1)) + rng.normal(size=(20, 12))
    within, between = y.var(axis=1, ddof=1).mean(), y.mean(axis=1).var(ddof=1)
    table = pd.DataFrame({"subject": np.repeat(np.arange(20), 12), "y": y.ravel()})
    tables = stats(table, formula="y ~ 1 + (1|subject)").tables
    assert tables["random"]["variance"][0] == pytest.approx(max(0, between - within / 12), rel=1e-3)
    assert tables["fits"]["status"][0] == ("converged" if between > within / 12 else "singular")


def test_a_model_without_random_effects_is_students_test(times):
    result = stats(times, formula="y ~ group")
    expected = scipy_stats.ttest_ind(*(rows["y"] for _, rows in times.groupby("group")))
    assert list(result.tables["fixed"].loc[1, ["p", "df"]]) == pytest.approx([expected.pvalue, expected.df])
    assert "statsmodels" in result.methods


def test_units_do_not_matter(times):
    formula = "y ~ x + (1 + x|subject)"
    plain = stats(times, formula=formula).tables["fixed"]
    scaled = stats(times.assign(x=times["x"] * 1e6, y=times["y"] * 1e-5), formula=formula).tables["fixed"]
    assert list(scaled["p"]) == pytest.approx(list(plain["p"]), rel=0.01)


def test_marginal_means_weight_cells_equally(times):
    tables = stats(times, formula="y ~ group * factor(load)").tables
    cells = times.groupby(["group", "load"])["y"].mean()
    means = tables["means"].set_index(["factor", "level"])["estimate"]
    assert means["group", "a"] == pytest.approx(cells["a"].mean())
    assert means["group:factor(load)", "b, 2"] == pytest.approx(cells["b", "2"])
    simple = tables["contrasts"].set_index(["within", "a", "b"])["difference"]
    assert simple["factor(load) = 1", "a", "b"] == pytest.approx(cells["a", "1"] - cells["b", "1"])


def test_an_empty_cell_leaves_its_means_blank(times):
    result = stats(times.query("group == 'a' or load != '2'"), formula="y ~ group * factor(load)")
    means = result.tables["means"].set_index("level")["estimate"]
    assert list(means.index[means.isna()]) == ["b", "2", "b, 2"]
    assert said(result, "No estimate for groupb:factor(load)2")


def test_separation_blanks_only_what_depends_on_it(grid):
    formula = "cbind(correct, n - correct) ~ model + (1|family) + (1|run) + (1|obs)"
    grid.loc[grid["model"] == "m3", "correct"] = 11_200
    result = stats(grid, formula=formula)
    rest = stats(grid, formula=formula, where={"model": ["m1", "m2"]}).tables["fixed"]
    assert said(result, "Separation: 40 rows are predicted perfectly (model = m3)")
    pd.testing.assert_frame_equal(result.tables["fixed"][:2], rest)
    assert result.tables["fixed"].iloc[2, 1:].isna().all()
    assert result.tables["observed"]["mean"][2] == 1


def test_a_separated_reference_level_keeps_the_other_contrasts(grid):
    grid.loc[grid["model"] == "m1", "wrong"] = 0
    tables = stats(grid, formula="cbind(correct, wrong) ~ model + (1|family) + (1|obs)").tables
    assert tables["fixed"]["estimate"].isna().all()
    assert list(tables["contrasts"]["se"].notna()) == [False, False, True]


def test_all_correct_gives_no_estimate(trials):
    result = stats(trials.assign(correct=1), formula="correct ~ older + (1|subject)")
    assert said(result, "Separation")
    assert result.tables["fixed"]["estimate"].isna().all()
    assert "separation" in result.render()


def polarised(sd, subjects=200):
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(subjects), 4)
    chose = rng.logistic(size=len(subject)) < rng.normal(1, sd, subjects)[subject]
    return pd.DataFrame({"subject": subject, "item": [0, 1, 2, 3] * subjects, "chose": chose})


def test_subjects_who_always_agree_with_themselves_get_the_exact_likelihood():
    table = polarised(7)
    ones = table.groupby("subject")["chose"].sum().to_numpy()[:, None]
    z = np.linspace(-7, 7, 1001)

    def deviance(p):
        logit = p[0] + p[1] * z
        return -np.log(np.exp(ones * logit - 4 * np.logaddexp(0, logit)) @ scipy_stats.norm.pdf(z)).sum()

    result = stats(table, formula="chose ~ 1 + (1|subject)")
    found = [result.tables["fixed"]["estimate"][0], result.tables["random"]["sd"][0]]
    assert found == pytest.approx(optimize.minimize(deviance, [0, 3]).x, rel=0.03, abs=0.02)
    assert "quadrature" in result.methods


@pytest.mark.parametrize("random", ["(1|subject)", "(1|subject) + (1|item)"])
def test_no_interval_where_no_approximation_holds(random):
    result = stats(polarised(30), formula=f"chose ~ 1 + {random}")
    assert said(result, "cannot be approximated")
    assert result.tables["fixed"]["low"].isna().all()


def test_a_fit_short_of_its_optimum_gives_no_interval(grid, monkeypatch):
    monkeypatch.setattr(linear, "_minimise", lambda _: np.sqrt([0.5] * 3))
    result = stats(grid, formula=FULL)
    assert said(result, "did not converge")
    assert result.tables["fixed"][["se", "low", "p"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("formula", "warning"),
    [
        ("cbind(correct, wrong) ~ model + (1|family) + (1|run)", "Overdispersion"),
        ("cbind(correct, n) ~ model + (1|obs)", "looks like a total"),
        ("elogit ~ model + (1|family) + (1|run)", "same effect for every 'family'"),
        ("elogit ~ model + (1|family) + (1|seed)", "Rows from one run are treated as independent"),
        ("cbind(correct, wrong) ~ model + (model||family)", "leaves a factor's levels correlated"),
        ("elogit ~ 1 + (1|model)", "Too few levels"),
    ],
)
def test_overconfident_formulas_are_named(grid, formula, warning):
    assert said(stats(grid, formula=formula), warning)


def test_the_recommended_formula_draws_no_warning(grid):
    assert [note.split()[0] for note in stats(grid, formula=FULL).notes] == ["Read"]


def test_one_seed(grid):
    with pytest.raises(CogrelError, match="one seed a model"):
        stats(grid, formula="elogit ~ model + (1|family) + (1|run)", where={"seed": 1})
    assert said(stats(grid, formula="elogit ~ model + (1|family)", where={"seed": 1}), "Only one seed")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("elogit ~ modle", "Did you mean 'model'"),
        ("elogit ~ model + (1|obs)", "cannot be told from the residual"),
        ("elogit ~ model + (1|run) + (1|model:seed)", "exactly as 'run' does"),
        ("log(elogit) ~ model", "row 0: log.elogit. is undefined"),
        ("n ~ model + (1|run)", "does not vary"),
        ("n ~ model", "does not vary"),
        ("family ~ model", "yes/no is needed"),
        ("cbind(elogit, wrong) ~ model", "a count"),
        ("cbind(correct, wrong - correct) ~ model", "greater than"),
        ("cbind(correct, 100 - correct) ~ model", "'correct' is greater than '100'"),
        ("elogit ~ I(correct/(seed - 1))", r"correct/\(seed - 1\) is undefined"),
        ("elogit ~ I(model == 'm9')", "in no row does 'model' equal"),
        ("elogit ~ I(model + 1)", "a number is needed"),
        ("elogit ~ I(seed + 'n')", "backticks"),
    ],
)
def test_unusable_models_are_explained(grid, formula, message):
    with pytest.raises(CogrelError, match=message):
        stats(grid, formula=formula)


def test_a_stray_code_does_not_turn_the_model_linear(trials):
    trials.loc[7, "correct"] = 9
    with pytest.raises(CogrelError, match=r"row 7: .* 9 among 0s and 1s"):
        stats(trials, formula="correct ~ older + (1|subject)")


def test_scores_at_exactly_chance_are_not_taken_for_single_trials():
    table = study().assign(n_correct=5600, accuracy=0.5)
    with pytest.raises(CogrelError, match="does not vary"):
        stats(table, formula=FULL)


def test_missing_rows_are_counted_and_subjects_weigh_equally(trials):
    trials = trials.astype({"correct": float})
    trials.loc[3:14, "correct"] = np.nan
    result = stats(trials, formula="correct ~ factor(older) + (1|subject)")
    assert said(result, "Dropped 12 of 600 rows for missing values (correct: 12)")
    expected = trials.groupby(["older", "subject"])["correct"].mean().groupby("older").mean()
    assert list(result.tables["observed"]["mean"]) == pytest.approx(list(expected))


def test_results_are_fitted_by_suite_and_task():
    parts = [
        study(0),
        study(1, task="mts"),
        study(2, suite="rich", scale="quick"),
        study(3, task="x", means=(1,)),
    ]
    result = stats(together(*parts), formula=FULL, where={"trained": False})
    fixed = result.tables["fixed"].query("suite == 'premack' and task == 'sd'")
    alone = stats(parts[0], formula=FULL, where={"trained": "no"}).tables["fixed"]
    assert list(fixed["se"]) == pytest.approx(list(alone["se"]))
    assert list(result.tables["fits"]["status"] == "not fitted") == [False, False, True, False]
    assert said(result, "premack/x: Not fitted. 'model' is always 'm0'")
    assert result.render().count("Not the published") == len(result.tables)


def test_pooling_trained_with_held_out_rows_is_named():
    assert said(stats(study(), formula="cbind(n_correct, n_wrong) ~ model + (1|obs)"), "differ in 'trained'")
