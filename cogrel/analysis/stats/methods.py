"""Methods paragraphs, which describe only what was in fact done."""

import math
from collections.abc import Mapping, Sequence

from cogrel import __version__
from cogrel._support.lists import listed
from cogrel.analysis.stats import replicates
from cogrel.analysis.stats.fitting import linear
from cogrel.analysis.stats.options import Options
from cogrel.analysis.stats.output import Row

NO_TEST_OF_ONE_RUN = "No interval or test is given for a model with one run."
_KINDS = {"gaussian": "linear", "binomial": "logistic", "poisson": "Poisson"}
_FAULTS = {
    "singular": "was singular",
    "separation": "showed separation (estimates that depend on perfectly predicted cells are omitted)",
    "redundant terms": "had redundant terms, which were dropped",
    "not converged": "did not converge",
    "unreliable": "had a likelihood that could not be approximated reliably",
    "not fitted": "could not be fitted",
}


def for_default(rows: Mapping[str, Sequence[Row]], pools: Sequence[str]) -> str:
    """Describe the default analysis. `pools` names the groups of tasks that were pooled."""
    bases = {row.get("basis", "") for table in rows.values() for row in table}
    counts = sorted({row["runs"] for row in rows["accuracy"]})
    runs = f"{counts[0]}" if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
    mixed = bool(bases & {replicates.MIXED, replicates.MIXED_SINGULAR})
    intervals = any(basis and not basis.startswith("none") for basis in bases)
    tested = [name for name in ("pairs", "task_pairs") if any(row["p"] >= 0 for row in rows[name])]
    families = {"pairs": "pairs of models within each task", "task_pairs": "pairs of tasks within each model"}
    failed = sum(row["not_learned"] for row in rows["accuracy"])
    sentences = {
        f"Accuracy was analysed with cogrel {__version__}, separately for each suite and task, from {runs} "
        f"{'run' if counts == [1] else 'runs'} per model, with families weighted equally.": True,
        f"{failed} run(s) did not learn their training condition, and were not excluded.": failed > 0,
        "The generalisation gap is a run's accuracy on the trained conditions minus its accuracy on the "
        "held-out ones.": bool(rows["gaps"]),
        "Where no condition was held out, test trials of the trained conditions were used.": any(
            not row["held_out"] >= 0 for row in rows["runs"]
        ),
        "Runs and stimulus families were both treated as random samples: the variance of a mean or "
        "difference was the sum of the between-family and between-run terms less the residual term, and no "
        "less than either, with each model's variances estimated separately and Satterthwaite's degrees of "
        "freedom.": replicates.BOTH in bases,
        f"For {listed(pools)}, problems and runs were treated as random samples, with Satterthwaite's "
        "degrees of freedom.": replicates.PROBLEMS in bases,
        "Where there was one family, runs were the only replicates (t intervals; Welch's for "
        "differences).": replicates.RUNS in bases,
        "Where cells were missing, a linear mixed model of accuracy with random intercepts for family, run "
        f"and model by family was fitted by REML ({linear.SOFTWARE}); its variance was raised and its "
        "Satterthwaite degrees of freedom lowered to those of the completed table where these were more "
        "cautious.": mixed,
        "No variance was taken to be less than the binomial variance of the trials. Intervals are 95% and "
        "uncorrected.": intervals,
        "Two-sided p values were corrected by Holm's method over the "
        f"{' and over the '.join(families[name] for name in tested)}.": bool(tested),
        "Accuracy was tested against the chance level given by a two-sided, uncorrected t test with the same "
        "variance. Cohen's d is its difference from chance over the SD of the runs.": bool(
            rows.get("chance")
        ),
        NO_TEST_OF_ONE_RUN: replicates.ONE_RUN in bases,
        "No interval or test is given where scores did not vary.": replicates.NO_VARIATION in bases,
    }
    return " ".join([text for text, applies in sentences.items() if applies] + _scale(rows["accuracy"]))


def for_formula(
    options: Options, rows: Mapping[str, Sequence[Row]], distribution: str, *, split: Sequence[str]
) -> str:
    """Describe the fits of a formula, with their faults."""
    formula = options.formulas[0]
    fits = rows["fits"]
    fitted = sum(fit["rows"] for fit in fits if fit["status"] != "not fitted")

    def used(column: str) -> str:
        return " or ".join(dict.fromkeys(fit[column] for fit in fits if fit.get(column)))

    kind = _KINDS[distribution] + (" mixed model" if formula.random else " model")
    kind += " with a log link" if distribution == "poisson" else ""
    chosen = [f"{level} as the reference level of {name}" for name, level in options.reference.items()]
    coding = f", with {' and '.join(chosen)}" if chosen else ""
    apart = f", separately for each {' and '.join(split)}" if split else ""
    software = f" by {used('method')} with {used('software')}" if used("method") else ""
    if distribution != "gaussian":
        tests = "Wald's z"
    else:
        tests = f"t with {'Satterthwaite' if formula.random else 'residual'} degrees of freedom"
    sentences = [
        f"A {kind}, {formula.text}, was fitted to {fitted:,} rows{software}, "
        f"through cogrel {__version__}{apart}.",
        f"Factors were treatment coded{coding}. Two-sided tests and uncorrected 95% intervals use {tests}.",
        "Marginal means weight the levels of other factors equally and hold numeric predictors at their "
        "means.",
    ]
    if rows["contrasts"]:
        sentences.append("The p values of contrasts were corrected by Holm's method within each factor.")
    if formula.offsets:
        sentences.append("Marginal means are for an offset of zero.")
    if distribution != "gaussian" and formula.random:
        means = "Probabilities" if distribution == "binomial" else "Rates"
        sentences.append(f"{means} are for random effects of zero, and are not population averages.")
    if ratios := [fit["dispersion"] for fit in fits if "dispersion" in fit]:
        largest = "at most " if len(ratios) > 1 else ""
        sentences.append(
            f"Pearson's chi-squared was {largest}{max(ratios):.2f} times its degrees of freedom."
        )
    if options.against:
        sentences.append(_comparison(rows["comparison"], options.against.text))
    if options.chance is not None:
        sentences.append(f"Marginal means were tested against a chance level of {options.chance:.3g}.")
        sentences += _observed_tests(rows["chance"])
    for status, fault in _FAULTS.items():
        if count := sum(status in fit["status"] for fit in fits):
            subject = "The model" if len(fits) == 1 else f"In {count} of {len(fits)} fits the model"
            sentences.append(f"{subject} {fault}.")
    return " ".join(sentences + _scale(fits))


def for_own_means(rows: Sequence[Row], chance: float, split: Sequence[str]) -> str:
    """Describe the test against chance of a table without a formula."""
    apart = f", separately for each {' and '.join(split)}" if split else ""
    opening = f"Accuracy was tested against a chance level of {chance:.3g} with cogrel {__version__}{apart}."
    return " ".join([opening, *_observed_tests(rows)])


def _observed_tests(rows: Sequence[Row]) -> list[str]:
    sentences = []
    if units := dict.fromkeys(row["over"] for row in rows if "t" in row):
        sentences.append(
            f"The mean of each {' and of each '.join(units)} entered a two-sided one-sample t test. "
            "Cohen's d is the difference from chance over the SD of those means, with a 95% interval from "
            "the noncentral t distribution."
        )
    if any("h" in row for row in rows):
        sentences.append(
            "Trials that were taken to be independent entered a two-sided exact binomial test, with a 95% "
            "Clopper-Pearson interval and Cohen's h."
        )
    return sentences + (["Tests against chance are uncorrected."] if len(rows) > 1 else [])


def _comparison(rows: Sequence[Row], against: str) -> str:
    if not any(math.isfinite(row["aic"]) for row in rows[1::2]):
        return f"It could not be compared with {against}."
    how = "a likelihood-ratio test and AIC" if any(row["p"] >= 0 for row in rows) else "AIC"
    nodes = " with adaptive quadrature" if any("quadrature" in row["method"] for row in rows) else ""
    return (
        f"The model was compared with {against} by {how}, both being fitted to the same rows by maximum "
        f"likelihood{nodes}."
    )


def _scale(rows: Sequence[Row]) -> list[str]:
    if all(row.get("scale", "") in ("", "paper") for row in rows):
        return []
    return ["The results include runs at a reduced scale, not the published protocol."]
