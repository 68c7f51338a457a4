"""Runs against subjects: Welch's test with an equivalence test, and Fisher's test of pass rates."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from scipy import stats

from cogrel.analysis.comparative import published
from cogrel.analysis.comparative.scores import ACCURACY, HELD_OUT, RELATIONAL, TRAINED, Score, score_of
from cogrel.analysis.intervals import exact_interval
from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.analysis.stats.inference import Estimate, add_holm
from cogrel.analysis.stats.output import Row
from cogrel.analysis.stats.replicates import ONE_RUN

Paired = tuple[Score, Score, Estimate]
"""A model and a group of participants on the trials that both met, and their difference."""
_ALPHA = 0.05


def welch(model: Score, mean: float, sd: float, n: float) -> Estimate:
    """Estimate the model's mean minus that of `n` subjects."""
    difference, runs = model.mean - mean, len(model.values)
    if n == 1:
        return Estimate(difference, basis="none: one subject")
    if not (math.isfinite(sd) and math.isfinite(n)):
        return Estimate(difference, basis="none: no spread published")
    if runs == 1:
        return Estimate(difference, basis=ONE_RUN)
    if sd < 1e-9:
        return Estimate(difference, basis="none: subjects do not vary")
    # All runs met the same trials, so their agreement cannot fix the mean more tightly than those trials do.
    p = (model.mean * model.n_trials + 2) / (model.n_trials + 4)
    between, floor = model.sd**2 / runs, p * (1 - p) / (model.n_trials + 4)
    ours, theirs = max(between, floor), sd**2 / n
    df = min(
        (variance + theirs) ** 2 / (variance**2 / (runs - 1) + theirs**2 / (n - 1))
        for variance in (ours, between)
    )
    return Estimate(
        difference, math.sqrt(ours + theirs), df, "Welch, widened" if floor > between else "Welch"
    )


def equivalence_p(estimate: Estimate, margin: float) -> float:
    """Return the larger p of the two one-sided tests that the difference lies within the margin."""
    if not estimate.se > 0:
        return math.nan
    return float(stats.t.sf((margin - abs(estimate.value)) / estimate.se, estimate.df))


def differences(
    models: Sequence[Score],
    groups: Sequence[Score],
    findings: pd.DataFrame,
    margin: float,
    paired: Sequence[Paired] = (),
) -> list[Row]:
    """Set each model's mean beside every mean of animals or people on the same task."""
    rows = []
    unpaired = [(m, g, welch(m, g.mean, g.sd, len(g.values))) for g in groups for m in _for_group(models, g)]
    for model, group, estimate in (*paired, *unpaired):
        theirs = {"n": len(group.values), "theirs": group.mean, "source": "your data"}
        rows.append(_pair(model, group.who, group.items) | _difference(model, estimate, margin, theirs))
    means = findings[findings["measure"].isin(["accuracy", "proportion_relational"])]
    for row in means.itertuples():
        for model in _for_finding(models, row):
            spread = row.spread if row.spread_kind == "sd_between_subjects" else math.nan
            estimate = welch(model, row.value, spread, row.n_subjects)
            span = "" if pd.notna(row.value) else published.percentage(row)
            theirs = {"n": row.n_subjects, "theirs": row.value, "range": span, "source": published.cite(row)}
            rows.append(_pair(model, row.who, row.condition) | _difference(model, estimate, margin, theirs))
    add_holm(rows)
    add_holm(rows, "p_equivalent", "p_equivalent")
    for row in rows:
        if math.isfinite(row["p"]):
            differs, within = row["p_holm"] < _ALPHA, row["p_equivalent"] < _ALPHA
            side = "higher" if row["difference"] > 0 else "lower"
            found = [word for word, holds in ((f"model {side}", differs), ("equivalent", within)) if holds]
            row["verdict"] = ", but ".join(found) or "undecided"
            if found and min(row["runs"], row["n"]) < FEW_LEVELS:
                row["verdict"] += " (few runs)" if row["runs"] < FEW_LEVELS else " (few subjects)"
    return rows


def pass_rates(
    models: Sequence[Score],
    groups: Sequence[Score],
    findings: pd.DataFrame,
    criterion: float,
    paired: Sequence[Paired] = (),
) -> list[Row]:
    """Set the runs that pass beside the subjects that pass."""
    rows, stated = [], f"{100 * criterion:g}%"
    unpaired = [(model, group) for group in groups for model in _for_group(models, group)]
    for model, group in (*(pair[:2] for pair in paired), *unpaired):
        if group.measure == ACCURACY:
            counts = _fisher(model, model.passing(criterion), group.passing(criterion), len(group.values))
            rule = {"criterion": f"{stated} for both", "source": "your data"}
            rows.append(_pair(model, group.who, group.items) | counts | rule)
    for row in findings[findings["n_passing"].notna()].itertuples():
        for model in _for_finding(models, row):
            # The table records one criterion that can be applied to runs too. Others allow no fair test.
            if "above chance" in row.condition:
                lows = [exact_interval(value, int(model.n_trials))[0] for value in model.values]
                passing, text = sum(low > model.chance for low in lows), "above chance for both"
                counts = _fisher(model, passing, int(row.n_passing), int(row.n_subjects))
            else:
                text = f"runs: {stated}; subjects: the study's own"
                counts = _fisher(model, model.passing(criterion), int(row.n_passing), int(row.n_subjects))
                counts |= {"p": math.nan, "basis": "none: criteria differ"}
            rule = {"criterion": text, "source": published.cite(row)}
            rows.append(_pair(model, row.who, row.condition) | counts | rule)
    add_holm(rows)
    return rows


def _for_group(models: Sequence[Score], group: Score) -> Iterator[Score]:
    """Yield models on the condition that the group names, or else on their held-out conditions."""
    same = [model for model in models if (model.task, model.measure) == (group.task, group.measure)]
    named = False
    for model in same:
        rows = model.rows[model.rows["condition"].str.casefold() == group.items.casefold()]
        if len(rows):
            named = True
            yield score_of(rows, model.who, rows["condition"].iloc[0])
    if not named:
        wanted = TRAINED if group.items.casefold() == TRAINED else HELD_OUT
        offered = {model.who for model in same if model.items == wanted}
        yield from (m for m in same if m.final and (m.items == wanted or m.who not in offered))


def _for_finding(models: Sequence[Score], row: Any) -> Iterator[Score]:
    """Yield the models that had the finding's task, its kind of test items and its size of training set."""
    for model in models:
        if row.measure == "proportion_relational":
            task = (model.task, model.measure) == (published.OBJECT_MATCH, RELATIONAL)
            same = task and "object-match foil" in row.condition
        else:
            taught = model.measure == ACCURACY and model.task == model.rows["task"].iloc[0]
            same = taught and row.rung != "" and published.rung_of(model.task) == row.rung
        stage = model.training_items == row.set_size if pd.notna(row.set_size) else model.final
        if same and stage and model.items == (TRAINED if row.items == "trained" else HELD_OUT):
            yield model


def _pair(model: Score, who: str, condition: str) -> Row:
    about = {"scale": model.scale, "task": model.task, "model": model.who, "items": model.items}
    return about | {"versus": who, "condition": condition}


def _difference(model: Score, estimate: Estimate, margin: float, theirs: Row) -> Row:
    return {
        "measure": model.measure,
        "runs": len(model.values),
        "ours": theirs["theirs"] + estimate.value if math.isfinite(estimate.value) else model.mean,
        "n": theirs["n"],
        "theirs": theirs["theirs"],
        "range": theirs.get("range", ""),
        **estimate.columns("difference", -1, 1),
        "p": estimate.p,
        "p_holm": math.nan,
        "p_equivalent": equivalence_p(estimate, margin),
        "verdict": "",
        "basis": estimate.basis,
        "source": theirs["source"],
    }


def _fisher(model: Score, passing: int, passed: int, n: int) -> Row:
    runs = len(model.values)
    table = [[passing, runs - passing], [passed, n - passed]]
    return {
        "runs_passing": passing,
        "runs": runs,
        "n_passing": passed,
        "n": n,
        "p": float(stats.fisher_exact(table).pvalue) if runs > 1 else math.nan,
        "p_holm": math.nan,
        "basis": "Fisher" if runs > 1 else ONE_RUN,
    }
