"""Loading what is to be analysed, and choosing its rows."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from cogrel._errors import CogrelError, suggest
from cogrel._tables import (
    as_booleans,
    as_counts,
    as_labels,
    as_numbers,
    column_kind,
    find_column,
    read_table,
    require_column,
    where,
)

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
        from cogrel.results.store import results_table

        table = results_table(Path(source)).reset_index(drop=True)
        table.attrs = {"source": str(source)}
    else:
        table = read_table(Path(source))
    if table.empty:
        raise CogrelError(f"{where(table)}: has no rows of data to analyse.")
    if is_results(table):
        correct = as_counts(table, require_column(table, "n_correct"))
        wrong = as_counts(table, require_column(table, "n_trials")) - correct
        if (wrong < 0).any():
            raise CogrelError(
                f"{where(table, (wrong < 0).idxmax())}: has more correct trials than trials. Correct it."
            )
        derived = {
            "model": table[require_column(table, "subject")],
            "n_wrong": wrong,
            "elogit": np.log((correct + 0.5) / (wrong + 0.5)),
            "obs": np.arange(len(table)),
        }
        for name, values in derived.items():
            if find_column(table, name) is None:
                table[name] = values
    return table


def is_results(table: pd.DataFrame) -> bool:
    """Say whether a table has the shape of results.csv."""
    return all(find_column(table, name) for name in _RESULTS)


def first_column(table: pd.DataFrame, *names: str) -> str | None:
    """Return the first of these columns that the table has."""
    return next(filter(None, (find_column(table, name) for name in names)), None)


def optional_labels(table: pd.DataFrame, *names: str) -> pd.Series:
    """Return the first of these columns as labels, with "" where it or a value is missing."""
    column = first_column(table, *names)
    return as_labels(table, column).fillna("") if column else pd.Series("", index=table.index, dtype=object)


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


def complete_rows(table: pd.DataFrame, needed: Mapping[str, pd.Series], notes: list[str]) -> pd.Index:
    """Return the rows that have every needed value, and say how many do not."""
    missing = pd.DataFrame(needed).isna()
    dropped = missing.any(axis=1)
    counts = ", ".join(f"{name}: {count}" for name, count in missing.sum().items() if count)
    if dropped.all():
        raise CogrelError(f"{where(table)}: no row is complete (missing {counts}). Check those columns.")
    if dropped.any():
        notes.append(
            f"Dropped {dropped.sum()} of {len(table)} rows for missing values ({counts}); "
            f"the first is {table.attrs.get('unit', 'row')} {dropped.idxmax()}."
        )
    return table.index[~dropped]


def natural_order(labels: Iterable[str], *, digits: bool = True) -> list[str]:
    """Sort alphabetically, with numbers by value (svrt/2 before svrt/10) unless `digits` is off, as in R."""

    def key(label: str) -> tuple[list[float | str], str]:
        number = r"(^-?\d+(?:[.,]\d+)?$|\d+)"
        parts = re.split(number, label.casefold()) if digits else [label.casefold()]
        return [float(part.replace(",", ".")) if i % 2 else part for i, part in enumerate(parts)], label

    return sorted(labels, key=key)


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    unique = list(dict.fromkeys(map(str, names)))
    rest = len(unique) - limit
    return ", ".join(unique[:limit]) + (f" and {rest} more" if rest > 0 else "")
