"""A lab's own table, by trial or by subject, reduced to one score for each subject of each group."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cogrel._support.columns import (
    as_booleans,
    as_counts,
    as_labels,
    as_numbers,
    as_proportions,
    column_kind,
    complete_rows,
    find_column,
    first_column,
    refuse_rows,
    require_column,
    where,
)
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import listed, natural_order
from cogrel.analysis.comparative.scores import (
    ACCURACY,
    RELATIONAL,
    Score,
    effective_trials,
    subjects_interval,
)
from cogrel.analysis.stats.source import Source, load

ROLES = {
    "subject": ("subject", "participant", "subject_id", "participant_id"),
    "correct": ("correct", "n_correct"),
    "accuracy": ("accuracy", "prop_correct", "proportion_correct"),
    "relational": ("relational", "relational_choice", "prop_relational"),
    "n_trials": ("n_trials", "trials"),
    "task": ("task",),
    "condition": ("condition",),
    "chance": ("chance",),
    "trial_id": ("trial_id", "id"),
}
"""What a column can mean, with the names under which it is found without being told."""
_OUTCOMES = ("correct", "accuracy", "relational")
_GROUPS = ("experiment", "species", "country", "group", "age_group")


def read_groups(
    sources: Sequence[Source],
    columns: Mapping[str, str],
    by: Sequence[str],
    task: str,
    chances: Mapping[str, float],
    notes: list[str],
) -> list[Score]:
    """Score every group of every table. `chances` gives the chance level of the tasks that are known."""
    for role in columns:
        if role not in ROLES:
            raise CogrelError(f"A column cannot be mapped to '{role}'. {suggest(role, ROLES)}")
    tables = [_load(source) for source in sources]
    # Tables from several labs may name things differently, so a name need only be in one of them.
    for name in (*columns.values(), *(entry.partition("=")[0].strip() for entry in by)):
        if not any(find_column(table, name) for table in tables):
            require_column(tables[0], name)
    names = [Path(where(table)).stem if "source" in table.attrs else "data" for table in tables]
    scores = []
    for index, (name, table) in enumerate(zip(names, tables, strict=True)):
        own: list[str] = []
        label = f"{name} {index + 1}" if names.count(name) > 1 else name
        rows, groups = _rows(table, columns, by, task, own)
        scores += _groups(rows, groups, label, chances, several=len(tables) > 1)
        notes += [f"{label}: {note}" for note in own]
    return scores


def _load(source: Source) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        raise CogrelError(f"{source}: is a folder, but --data takes a table. Give a CSV or .xlsx file.")
    return load(source)


def _find_roles(table: pd.DataFrame, columns: Mapping[str, str]) -> dict[str, str]:
    told = {role: found for role, name in columns.items() if (found := find_column(table, name))}
    guessed = {role: found for role, names in ROLES.items() if (found := first_column(table, *names))}
    ignored = _OUTCOMES if told.keys() & _OUTCOMES else ()
    roles = {r: c for r, c in guessed.items() if r not in ignored and c not in told.values()} | told
    present = f"It has {listed(table.columns, 20)}."
    if "subject" not in roles:
        raise CogrelError(
            f"{where(table)}: has no 'subject' column. {present} Name it with --column subject=NAME."
        )
    if {"correct", "n_trials", "accuracy"} <= roles.keys() and _counts_give_accuracy(table, roles):
        del roles["accuracy"]
    outcomes = [role for role in _OUTCOMES if role in roles]
    if not outcomes:
        raise CogrelError(
            f"{where(table)}: has no column of scores. {present} Name it with --column correct=NAME (by "
            "trial, or as counts), accuracy=NAME (proportions) or relational=NAME (a preference)."
        )
    if len(outcomes) > 1:
        first, second = (roles[role] for role in outcomes[:2])
        raise CogrelError(
            f"{where(table)}: either '{first}' or '{second}' could be the score. Choose one, as in "
            f"--column {outcomes[0]}={first}."
        )
    return roles


def _counts_give_accuracy(table: pd.DataFrame, roles: Mapping[str, str]) -> bool:
    if any(column_kind(table, roles[role]) != "numbers" for role in ("correct", "accuracy")):
        return False
    right, n, stated = (as_numbers(table, roles[role]) for role in ("correct", "n_trials", "accuracy"))
    return not ((right / n - stated).abs() > 0.0051).any()


def _rows(
    table: pd.DataFrame, columns: Mapping[str, str], by: Sequence[str], task: str, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the complete rows under standard names, and the columns that divide them into groups."""
    roles = _find_roles(table, columns)
    labels: dict[str, pd.Series] = {
        r: as_labels(table, roles[r]) for r in ("subject", "task", "condition") if r in roles
    }
    bands = {find_column(table, name.strip()): spec for name, _, spec in (e.partition("=") for e in by)}
    defaults = [c for name in _GROUPS if (c := find_column(table, name)) and c not in roles.values()]
    groups = {
        column: banded(table, column, bands[column]) if bands.get(column) else as_labels(table, column)
        for column in [*defaults, *bands]
        if column and column not in (roles.get("task"), roles.get("condition"))
    }
    outcome = next(role for role in _OUTCOMES if role in roles)
    cell = pd.DataFrame(dict(enumerate([*labels.values(), *groups.values()])))
    repeated = bool(cell.dropna().duplicated().any())
    value, n, by_trial = _values(table, roles, outcome, repeated=repeated)
    needed = {roles[role]: values for role, values in labels.items()} | groups | {roles[outcome]: value}
    kept = complete_rows(table, needed, notes)
    if repeated and n[kept].isna().any():
        notes.append("Some subjects have several rows with no number of trials, which count equally.")
    if unused := [column for column in table.columns if column not in {*roles.values(), *groups}]:
        notes.append(f"Averaged over the columns {listed(unused)}. Split by one with --by COLUMN.")
    if task and "task" in labels:
        notes.append(f"Its column '{roles['task']}' names the tasks, so --task is not used for it.")
    rows = pd.DataFrame({"task": task, "condition": "", **labels, "value": value, "n": n})
    rows["measure"] = RELATIONAL if outcome == "relational" else ACCURACY
    rows["chance"] = as_proportions(table, roles["chance"]) if "chance" in roles else np.nan
    rows["id"] = as_labels(table, roles["trial_id"]) if by_trial and "trial_id" in roles else None
    return rows.loc[kept], pd.DataFrame(groups, index=table.index).loc[kept]


def _values(
    table: pd.DataFrame, roles: Mapping[str, str], outcome: str, *, repeated: bool
) -> tuple[pd.Series, pd.Series, bool]:
    """Return each row's score and number of trials, and whether the rows are single trials."""
    column, ones = roles[outcome], pd.Series(1.0, index=table.index)
    if column_kind(table, column) != "numbers":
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
            f"--column accuracy={column}; and leave the cell empty for no response."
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


def _label(column: str, text: str) -> str:
    """Name a bare number by its column, without the decimals that a spreadsheet may have added."""
    return column + " " + re.sub(r"^(\d+)[.,]0+$", r"\1", text) if text[0].isdigit() else text


def _groups(
    rows: pd.DataFrame, groups: pd.DataFrame, name: str, chances: Mapping[str, float], *, several: bool
) -> list[Score]:
    parts = [[_label(column, text) for text in groups[column]] for column in groups]
    who = pd.Series([", ".join(labels) for labels in zip(*parts, strict=True)] or "", index=rows.index)
    who = who.map(lambda text: f"{name}: {text}" if text and several else text or name)
    spelled = {task.casefold(): task for task in chances}
    rows = rows.assign(who=who, task=rows["task"].map(lambda task: spelled.get(task.casefold(), task)))
    found = dict(iter(rows.groupby(["who", "task", "condition"], sort=False)))
    rank = {label: place for place, label in enumerate(natural_order({str(x) for key in found for x in key}))}
    scores = []
    for key in sorted(found, key=lambda key: [rank[label] for label in key]):
        own = found[key]
        counted = own["n"].notna().all()
        weight = own["n"] if counted else pd.Series(1.0, index=own.index)
        totals = (
            pd.DataFrame({"score": own["value"] * weight, "weight": weight}).groupby(own["subject"]).sum()
        )
        values = (totals["score"] / totals["weight"]).to_numpy()
        n_trials = float(own["n"].sum()) if counted else np.nan
        effective = effective_trials(totals["weight"]) if counted else np.nan
        low, high = subjects_interval(values, effective)
        scores.append(
            Score(
                who=key[0],
                task=key[1],
                items=key[2],
                measure=own["measure"].iloc[0],
                values=values,
                n_trials=n_trials,
                chance=own["chance"].mean() if own["chance"].notna().any() else chances.get(key[1], np.nan),
                low=low,
                high=high,
                rows=own,
            )
        )
    return scores
