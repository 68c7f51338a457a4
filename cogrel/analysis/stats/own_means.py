"""Testing subjects' own means against chance, which needs no model."""

import math
from typing import Literal

import pandas as pd
from scipy.stats import binomtest

from cogrel._support.columns import (
    as_proportions,
    complete_rows,
    find_column,
    first_column,
    optional_labels,
    where,
)
from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed, natural_order
from cogrel.analysis import chance as one_sample
from cogrel.analysis.reading.recoding import COLUMN
from cogrel.analysis.reading.roles import ROLES, implied_subject, subjects_of
from cogrel.analysis.reading.structure import is_time, may_name_subjects
from cogrel.analysis.stats import methods, parts
from cogrel.analysis.stats.cells import read_scores, score_columns
from cogrel.analysis.stats.dependence import repeated_units, replicate_column
from cogrel.analysis.stats.inference import Estimate
from cogrel.analysis.stats.options import Options
from cogrel.analysis.stats.output import Row, Statistics, Table
from cogrel.analysis.stats.source import is_results

Scale = Literal["trials", "proportions", "log-odds"]


def is_about_subjects(table: pd.DataFrame) -> bool:
    """Say whether a table's replicates are subjects, and not the runs of models."""
    if find_column(table, "model") is None:
        return True
    replicates = None if is_results(table) else replicate_column(table)
    return replicates is not None and replicates[0] != "run"


def analyse(table: pd.DataFrame, options: Options, notes: list[str]) -> Statistics:
    """Test a table of subjects' trials or scores, as a group and subject by subject."""
    chance = options.chance
    assert chance is not None
    if not {"correct", "accuracy"} & set(score_columns(table)):
        raise CogrelError(
            f"{where(table)}: a test against chance needs a column 'correct' or 'accuracy'. This table has "
            f"{listed(table.columns, 20)}. Name one, as in --column correct=NAME or --column accuracy=NAME."
        )
    accuracy, trials, _ = read_scores(table)
    table = table.loc[complete_rows(table, {"the score": accuracy}, notes)]
    accuracy, trials = accuracy.loc[table.index], trials.loc[table.index]
    keys = list(options.by)
    if optional_labels(table, "model").nunique() > 1 and "model" not in map(str.casefold, keys):
        keys.insert(0, "model")
    used = {*score_columns(table).values(), *(find_column(table, name) for name in (*keys, "chance"))}
    others = table[[column for column in table if column not in used]]
    # Scores of 0 and 1 alone are single trials, whatever the column is called.
    if trials.isna().all() and accuracy.isin([0, 1]).all():
        trials = trials.fillna(1)
    name, subjects = _subjects(others, accuracy, trials, notes)
    table = table.loc[complete_rows(table, {name: subjects}, notes)]
    counted = bool(trials.notna().all())
    weights = trials if counted else pd.Series(1.0, index=table.index)
    scores = pd.DataFrame({"unit": subjects, "total": accuracy * weights, "count": weights})
    rows: dict[str, list[Row]] = {"chance": [], "subjects": []}
    found = []
    for key, part in parts.split(table, keys, notes):
        own, remarks = scores.loc[part.index], other_chance_levels(part, chance)
        row = against_chance(own, chance, "trials" if counted else "proportions", remarks)
        rows["chance"].append(parts.labelled(key, {"over": name} | row))
        found.append((key, remarks))
        sums = own.groupby("unit").sum()
        for unit in natural_order(sums.index) if counted else []:
            exact = _exact_test(sums.at[unit, "total"], sums.at[unit, "count"], chance)
            rows["subjects"].append(parts.labelled(key, {"subject": unit} | exact))
    notes += parts.gathered(found)
    each = "Each subject against chance: exact binomial tests and 95% intervals, uncorrected"
    tables = {
        "chance": Table(caption(rows["chance"]), rows["chance"], keys=(*keys, "over")),
        "subjects": Table(each, rows["subjects"], keys=keys, shown=False),
    }
    paragraph = methods.for_own_means(rows["chance"], chance, keys)
    return Statistics(tables, notes, paragraph, summary={"chance_level": chance})


def _subjects(
    others: pd.DataFrame, accuracy: pd.Series, trials: pd.Series, notes: list[str]
) -> tuple[str, pd.Series]:
    """Return the name of what was sampled, and its id in each row. `others` hold no scores."""
    by_trial = bool((trials == 1).all())
    named = first_column(others, *ROLES["subject"])
    if others.columns.empty and not by_trial:
        notes.append("There is no 'subject' column, so each row is taken as a subject.")
        return "row", pd.Series(others.index.astype(str), index=others.index)
    if named:
        columns = [named]
    elif found := _evident_subject(others, accuracy, by_trial=by_trial):
        notes.append(f"There is no 'subject' column, so '{found}' stands for it. --column names one.")
        columns = [found]
    else:
        columns = implied_subject(others, (), by_trial=by_trial, notes=notes)
    rest = [name for name in others if name not in columns]
    subjects = subjects_of(others, columns, rest, notes)
    if varying := [name for name in rest if others[name].nunique() > 1]:
        notes.append(f"Averaged over {listed(varying)}. To test each value of one apart, give --by.")
    return "subject" if named or not columns else columns[-1], subjects


def _evident_subject(others: pd.DataFrame, accuracy: pd.Series, *, by_trial: bool) -> str | None:
    """Return the column that plainly names the subjects, if there is one.

    A wrong guess would silently change the test. So a column of repeated values is taken only if its name or
    layout and also its scores point to it. If the scores point elsewhere, the user is asked.
    """
    names = [name for name in others if name != COLUMN and not is_time(name)]
    likely = [name for name in names if may_name_subjects(others, name)]
    if likely and others[likely[0]].is_unique and (len(likely) == 1 or not by_trial):
        return likely[0]
    units = repeated_units(others[names], accuracy.to_numpy()) if by_trial else []
    if len(units) > 1 or (units and units[0] not in likely):
        raise CogrelError(
            f"{where(others)}: has no 'subject' column, but its trials are grouped by {listed(units)}. "
            "Name the subjects with --column subject=NAME, or a file of one with --column subject=file."
        )
    return units[0] if units else None


def against_chance(scores: pd.DataFrame, chance: float, scale: Scale, notes: list[str]) -> Row:
    """Test each `unit`'s `total` over its `count`, which for "trials" are successes and trials."""
    sums = scores.groupby("unit")[["total", "count"]].sum()
    about = {"n": len(sums)}
    if scale == "trials" and (len(sums) == 1 or (sums["count"] == 1).all()):
        if len(sums) == 1:
            notes.append("The exact test takes one subject's trials as independent, and is about no other.")
        exact = _exact_test(sums["total"].sum(), sums["count"].sum(), chance)
        return about | exact
    means = sums["total"] / sums["count"]
    test = one_sample.against_chance(means, chance)
    if math.isnan(test["t"]):
        notes.append(
            "A t test against chance needs two or more subjects whose means differ, so one is blank."
        )
    limits = () if scale == "log-odds" else (0, 1)
    mean = Estimate(means.mean(), means.std() / math.sqrt(len(means)), test["df"]).columns("mean", *limits)
    interval = {"low": mean["low"], "high": mean["high"], "chance": chance}
    return about | {"mean": mean["mean"], "sd": means.std()} | interval | test


def _exact_test(correct: float, trials: float, chance: float) -> Row:
    test = binomtest(round(correct), round(trials), chance)
    low, high = test.proportion_ci()
    h = 2 * (math.asin(math.sqrt(test.statistic)) - math.asin(math.sqrt(chance)))
    counts = {"correct": test.k, "trials": test.n, "mean": test.statistic}
    return counts | {"low": low, "high": high, "chance": chance, "p": float(test.pvalue), "h": h}


def caption(rows: list[Row]) -> str:
    tests = {"t": "one-sample t tests with Cohen's d", "h": "exact binomial tests with Cohen's h"}
    used = " or ".join(text for column, text in tests.items() if any(column in row for row in rows))
    return f"Observed means against chance: {used}, and uncorrected 95% intervals"


def other_chance_levels(table: pd.DataFrame, chance: float) -> list[str]:
    """Warn if the table's own column of chance levels disagrees with the one given."""
    column = find_column(table, "chance")
    try:
        levels = as_proportions(table, column).dropna().unique() if column else []
    except CogrelError:
        return []  # It is some other kind of column.
    if all(abs(level - chance) < 0.005 for level in levels):
        return []
    return [
        f"The table gives chance as {listed(f'{level:.3g}' for level in sorted(levels))}, but every row was "
        f"tested against {chance:.3g}. Check --chance, or choose rows with --where."
    ]
