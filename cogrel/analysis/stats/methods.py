"""Methods paragraphs, which describe only what was in fact done."""

from collections.abc import Mapping, Sequence

from cogrel import __version__
from cogrel._support.lists import listed
from cogrel.analysis.stats import linear, replicates
from cogrel.analysis.stats.formula import Formula
from cogrel.analysis.stats.output import Row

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
        "No interval or test is given for a model with one run.": replicates.ONE_RUN in bases,
        "No interval or test is given where scores did not vary.": replicates.NO_VARIATION in bases,
    }
    return " ".join([text for text, applies in sentences.items() if applies] + _scale(rows["accuracy"]))


def for_formula(
    formula: Formula, rows: Mapping[str, Sequence[Row]], *, binomial: bool, split: Sequence[str]
) -> str:
    """Describe the fits of a formula, with their faults."""
    fits = rows["fits"]
    fitted = sum(fit["rows"] for fit in fits if fit["status"] != "not fitted")

    def used(column: str) -> str:
        return " or ".join(dict.fromkeys(fit[column] for fit in fits if fit.get(column)))

    kind = ("logistic" if binomial else "linear") + (" mixed model" if formula.random else " model")
    apart = f", separately for each {' and '.join(split)}" if split else ""
    software = f" by {used('method')} with {used('software')}" if used("method") else ""
    if binomial:
        tests = "Wald's z"
    else:
        tests = f"t with {'Satterthwaite' if formula.random else 'residual'} degrees of freedom"
    sentences = [
        f"A {kind}, {formula.text}, was fitted to {fitted:,} rows{software}, "
        f"through cogrel {__version__}{apart}.",
        f"Factors were treatment coded. Two-sided tests and uncorrected 95% intervals use {tests}.",
        "Marginal means weight the levels of other factors equally and hold numeric predictors at their "
        "means.",
    ]
    if rows["contrasts"]:
        sentences.append("The p values of contrasts were corrected by Holm's method within each factor.")
    if binomial and formula.random:
        sentences.append("Probabilities are for random effects of zero, and are not population averages.")
    for status, fault in _FAULTS.items():
        if count := sum(status in fit["status"] for fit in fits):
            subject = "The model" if len(fits) == 1 else f"In {count} of {len(fits)} fits the model"
            sentences.append(f"{subject} {fault}.")
    return " ".join(sentences + _scale(fits))


def _scale(rows: Sequence[Row]) -> list[str]:
    if all(row.get("scale", "") in ("", "paper") for row in rows):
        return []
    return ["The results include runs at a reduced scale, not the published protocol."]
