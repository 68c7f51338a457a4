"""A lab's rows under standard names: whose each is, its score, and its group."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cogrel._support.columns import (
    as_booleans,
    as_counts,
    as_labels,
    as_numbers,
    as_proportions,
    complete_rows,
    find_column,
    refuse_rows,
    where,
)
from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel.analysis.comparative.lab_data.sources import Request, columns_named
from cogrel.analysis.comparative.scores import ACCURACY, RELATIONAL
from cogrel.analysis.reading.files import FILE
from cogrel.analysis.reading.recoding import ROW, gather, mark_correct, score_kind
from cogrel.analysis.reading.roles import OUTCOMES, find_roles, implied_subject, subjects_of
from cogrel.analysis.reading.structure import unscored_kinds
from cogrel.analysis.reading.table import trial_rows

_GROUPS = ("experiment", "species", "country", "group", "age_group")


def scored_rows(table: pd.DataFrame, request: Request, notes: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the complete rows under standard names, and the columns that divide them into groups."""
    table, roles = _tidied(table, request, notes)
    outcome = next(role for role in OUTCOMES if role in roles)
    labels = {role: as_labels(table, roles[role]) for role in ("task", "condition") if role in roles}
    splits = (entry.partition("=") for entry in request.by)
    bands = {find_column(table, name.strip()): spec for name, _, spec in splits}
    defaults = [c for name in _GROUPS if (c := find_column(table, name)) and c not in roles.values()]
    groups = {
        column: banded(table, column, bands[column]) if bands.get(column) else as_labels(table, column)
        for column in [*defaults, *bands]
        if column and column not in (roles.get("task"), roles.get("condition"))
    }
    if "subject" in roles:
        identifiers = columns_named(table, request.columns.get("subject", "")) or [roles["subject"]]
    else:
        # A column `id` that was not named as the trials' may well be the subjects'.
        known = [column for role, column in roles.items() if role != "trial_id" or role in request.columns]
        by_trial = _values(table, roles, outcome, repeated=True)[2]
        identifiers = implied_subject(table, [*known, *groups], by_trial=by_trial, notes=notes)
    unused = [column for column in table.columns if column not in {*roles.values(), *groups, *identifiers}]
    subject = subjects_of(table, identifiers, [name for name in unused if name != ROW], notes)
    cell = pd.concat([subject, *labels.values(), *groups.values()], axis=1, ignore_index=True)
    repeated = bool(cell.dropna().duplicated().any())
    value, n, by_trial = _values(table, roles, outcome, repeated=repeated)
    needed = {roles.get("subject", "subject"): subject} | {roles[role]: own for role, own in labels.items()}
    kept = complete_rows(table, needed | groups | {roles[outcome]: value}, notes)
    if by_trial:
        notes += unscored_kinds(table, [name for name in unused if name not in (FILE, ROW)], value)
    if repeated and n[kept].isna().any():
        notes.append("Some subjects have several rows with no number of trials, which count equally.")
    if varied := [name for name in unused if name != ROW]:
        notes.append(f"Averaged over: {listed(varied)}. To keep the values of one apart, use --by COLUMN.")
    if request.task and "task" in labels:
        notes.append(f"Its column '{roles['task']}' names the tasks, so --task is not used for it.")
    rows = pd.DataFrame({"task": request.task, "condition": "", "subject": subject, "value": value, "n": n})
    rows = rows.assign(**labels)
    rows["measure"] = RELATIONAL if outcome == "relational" else ACCURACY
    rows["chance"] = as_proportions(table, roles["chance"]) if "chance" in roles else np.nan
    if request.chance is not None:
        refuse_rows(
            table,
            (rows["chance"] - request.chance).abs() > 0.005,
            "has another chance level than --chance gives. Leave out the option, or correct the column.",
        )
        rows["chance"] = rows["chance"].fillna(request.chance)
    rows["id"] = as_labels(table, roles["trial_id"]) if by_trial and "trial_id" in roles else None
    return rows.loc[kept], pd.DataFrame(groups, index=table.index).loc[kept]


def _tidied(table: pd.DataFrame, request: Request, notes: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the rows that are wanted, with one score in each, and the column of each role."""
    conditions = request.reading.conditions(table)
    if absent := [str(condition) for condition in conditions if not find_column(table, condition.column)]:
        notes.append(f"It lacks the column, so no row is left out by {listed(absent)}.")
    present = [condition for condition in conditions if find_column(table, condition.column)]
    table = trial_rows(table, present, [*request.columns.values(), *request.by], notes)
    told = {}
    # The scores come first, because the other roles may name the columns that a wide table gains.
    for role, text in sorted(request.columns.items(), key=lambda item: item[0] not in OUTCOMES):
        columns = columns_named(table, text)
        if len(columns) > 1 and role in OUTCOMES:
            table, columns = gather(table, columns, "score", notes), ["score"]
        if len(columns) > 1 and role != "subject":
            raise CogrelError(f"{where(table)}: '{text}' names several columns, but '{role}' takes one.")
        if columns:
            told[role] = columns[0]
    roles = find_roles(table, told)
    if right := request.reading.right_answers:
        table = mark_correct(table, next(roles[role] for role in OUTCOMES if role in roles), right, notes)
    return table, roles


def _values(
    table: pd.DataFrame, roles: Mapping[str, str], outcome: str, *, repeated: bool
) -> tuple[pd.Series, pd.Series, bool]:
    """Return each row's score and number of trials, and whether the rows are single trials."""
    column, ones = roles[outcome], pd.Series(1.0, index=table.index)
    if score_kind(table, column) != "numbers":
        return as_booleans(table, column), ones, True
    n = as_counts(table, roles["n_trials"]) if "n_trials" in roles else ones * np.nan
    binary = as_numbers(table, column).dropna().isin([0, 1]).all()
    # With one row each, 0 and 1 may be whole subjects' proportions, and then the trials are not known.
    if binary and (repeated or (outcome == "correct" and "n_trials" not in roles)):
        return as_booleans(table, column), ones, True
    if outcome != "correct":
        return as_proportions(table, column), n.where(n > 0), False
    if "n_trials" not in roles:
        raise CogrelError(
            f"{where(table, (~as_numbers(table, column).fillna(0).isin([0, 1])).idxmax())}: '{column}' is "
            "neither 0 nor 1. For counts, add --column n_trials=NAME; for proportions, use "
            f"--column accuracy={column}; for codes, use --correct-value; and leave the cell empty for no "
            "response."
        )
    right = as_counts(table, column)
    refuse_rows(table, right > n, "has more correct trials than trials. Correct that row.")
    return right / n.where(n > 0), n, False


def banded(table: pd.DataFrame, column: str, spec: str) -> pd.Series:
    """Sort numbers into bands such as 3-4,5-6. A band includes both ends, and 4.9 counts as 4, as ages do."""
    whole = np.floor(as_numbers(table, column))
    labels, taken = pd.Series(np.nan, index=table.index, dtype=object), set[int]()
    for band in map(str.strip, spec.split(",")):
        ends = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", band)
        members = set(range(int(ends[1]), int(ends[2] or ends[1]) + 1)) if ends else set()
        if not members or members & taken:
            raise CogrelError(
                f"--by {column}={spec}: '{band}' is not a range of whole numbers, or overlaps another. "
                f"Write it as in --by {column}=3-4,5-6."
            )
        labels[whole.isin(members)] = band
        taken |= members
    if (outside := whole.notna() & labels.isna()).any():
        raise CogrelError(
            f"{where(table, outside.idxmax())}: '{column}' is {whole[outside].iloc[0]:g}, which is in no "
            f"band of {spec}. Add a band for it."
        )
    return labels
