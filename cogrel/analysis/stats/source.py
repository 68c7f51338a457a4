"""Loading what is to be analysed, and choosing its rows."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from cogrel._support.columns import (
    as_booleans,
    as_counts,
    as_labels,
    as_numbers,
    column_kind,
    find_column,
    first_column,
    optional_labels,
    refuse_rows,
    require_column,
    where,
)
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.tables import read_table
from cogrel.results.participants import all_participants, participant_rows
from cogrel.results.rows import notice_lines
from cogrel.results.selection import current_cells
from cogrel.results.store import results_table

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_RESULTS = ("subject", "suite", "task", "condition", "run", "n_trials", "n_correct")


def load(source: Source) -> pd.DataFrame:
    """Return a copy of the table. cogrel's own results gain the columns model, n_wrong, elogit and obs."""
    if isinstance(source, pd.DataFrame):
        table = source.rename(columns=lambda name: str(name).strip())
        if not table.index.is_unique or table.index.nlevels > 1:
            table = table.reset_index(drop=True)
        if not table.columns.is_unique:
            raise CogrelError("The table has two columns with one name. Rename or remove one.")
    elif Path(source).is_dir():
        models, people = model_results(Path(source)), participant_rows(Path(source))
        table = pd.DataFrame([*([] if models is None else models.to_dict("records")), *people])
        table.attrs = {"source": str(source)}
    else:
        table = read_table(Path(source))
    if table.empty:
        raise CogrelError(f"{where(table)}: has no rows of data to analyse.")
    if is_results(table):
        correct = as_counts(table, require_column(table, "n_correct"))
        wrong = as_counts(table, require_column(table, "n_trials")) - correct
        refuse_rows(table, wrong < 0, "has more correct trials than trials. Correct it.")
        derived = {
            "model": table[require_column(table, "subject")]
            .astype(object)
            .mask(is_participant(table), group_names(table)),
            "n_wrong": wrong,
            "elogit": np.log((correct + 0.5) / (wrong + 0.5)),
            "obs": np.arange(len(table)),
        }
        for name, values in derived.items():
            if find_column(table, name) is None:
                table[name] = values
    return table


def model_results(folder: Path) -> pd.DataFrame | None:
    """Return a folder's table of models, or None if it holds only participants."""
    return None if all_participants(folder) and not current_cells(folder) else results_table(folder)


def group_name(group: str, simulated: bool) -> str:
    name = f"participants: {group}" if group else "participants"
    return f"{name} (simulated)" if simulated else name


def is_participant(table: pd.DataFrame) -> pd.Series:
    return optional_labels(table, "kind").str.casefold() == "participant"


def is_simulated(table: pd.DataFrame) -> pd.Series:
    if column := find_column(table, "simulated"):
        return table[column].astype(str).str.casefold().isin(["true", "1", "1.0"])
    return pd.Series(False, index=table.index)


def group_names(table: pd.DataFrame) -> pd.Series:
    """Name each row's group of participants. Simulated ones are never in a group with real ones."""
    if not is_participant(table).any():
        return pd.Series("", index=table.index, dtype=object)
    pairs = zip(optional_labels(table, "group"), is_simulated(table), strict=True)
    return pd.Series([group_name(*pair) for pair in pairs], index=table.index, dtype=object)


def simulated_note(names: Iterable[object]) -> list[str]:
    if count := len(set(names)):
        return [f"{count} participant(s) are simulated: their responses came from a script, not from anyone."]
    return []


def participant_notes(table: pd.DataFrame) -> list[str]:
    """Say what the rows of participants are, in results or in their table of trials."""
    name, people = first_column(table, "participant", "subject"), is_participant(table)
    notes = simulated_note(table.loc[is_simulated(table), name]) if name else []
    if is_results(table) and people.any():
        notes.append(
            "Each group of participants counts as a model, and its members as runs. They may have met fewer "
            "trials than the models: `cogrel compare` uses only shared ones. --where chooses rows."
        )
    return notes


def result_notices(table: pd.DataFrame) -> list[str]:
    """Repeat what `evaluate` found of each condition, such as its overlap with training."""
    if not is_results(table):
        return []
    columns = (optional_labels(table, name) for name in ("task", "condition", "notices"))
    return notice_lines(zip(*columns, strict=True))


def is_results(table: pd.DataFrame) -> bool:
    """Say whether a table has the shape of results.csv."""
    return all(find_column(table, name) for name in _RESULTS)


def select(table: pd.DataFrame, wanted: Mapping[str, object], notes: list[str]) -> pd.DataFrame:
    """Keep the rows in which each named column has the given value, or one of a list of values."""
    keep = pd.Series(True, index=table.index)
    for name, choice in wanted.items():
        column = require_column(table, name)
        try:
            kind = column_kind(table, column)
        except CogrelError:
            kind = "labels"
        read = {"numbers": as_numbers, "booleans": as_booleans, "labels": _folded}[kind]
        values = read(table, column)
        choices = list(choice) if isinstance(choice, list | tuple | set | range) else [choice]
        matches = pd.Series(False, index=table.index)
        for value in choices:
            try:
                found = values == read(pd.DataFrame({column: [str(value)]}), column).iloc[0]
            except CogrelError:
                found = matches & False
            if not found.any():
                known = table[column].dropna().astype(str).unique()[:30]
                raise CogrelError(f"{where(table)}: no row has {name} = '{value}'. {suggest(value, known)}")
            matches |= found
        keep &= matches
        notes.append(f"Kept only rows with {name} = {' or '.join(map(str, choices))}: {keep.sum()} remain.")
    if not keep.any():
        raise CogrelError(f"{where(table)}: no row meets all of the conditions given. Leave one out.")
    return table[keep]


def _folded(table: pd.DataFrame, column: str) -> pd.Series:
    return as_labels(table, column).map(str.casefold, na_action="ignore")
