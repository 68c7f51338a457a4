"""Putting a table's scores in one column, as 1 and 0."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cogrel._support.columns import column_kind, columns_like, find_column, require_column, where
from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel.analysis.reading.filters import matches

COLUMN, ROW = "column", "row"
"""The columns that say where each value of a wide table came from."""


def named_columns(table: pd.DataFrame, text: str) -> list[str]:
    """Return the column of that name, or else those of a list such as `t1,t2` or a pattern such as `t*`."""
    if column := find_column(table, text):
        return [column]
    parts = [part.strip() for part in text.split(",") if part.strip()] or [text]
    found = (columns_like(list(table.columns), part) or [require_column(table, part)] for part in parts)
    return list(dict.fromkeys(column for columns in found for column in columns))


def gather(table: pd.DataFrame, columns: Sequence[str], name: str, notes: list[str]) -> pd.DataFrame:
    """Give each value of `columns` a row of its own, in the column `name`."""
    others = table.drop(columns=list(columns))
    for taken in (name, COLUMN):
        if find_column(others, taken):
            raise CogrelError(
                f"{where(table)}: already has a column '{taken}', which is where {listed(columns)} would go. "
                "Rename it."
            )
    rows = np.repeat(np.arange(len(table)), len(columns))
    long = others.iloc[rows].copy()
    long[COLUMN] = np.tile(np.array(columns, dtype=object), len(table))
    long[name] = table[list(columns)].to_numpy(dtype=object).ravel()
    if not find_column(long, ROW):
        long[ROW] = rows + 1
    long.index = pd.Index(
        [f"{row}, column {column}" for row in table.index for column in columns], dtype=object
    )
    long.attrs = table.attrs
    notes.append(f"Took each of the {len(columns)} columns {listed(columns)} as a row: {len(long):,} in all.")
    return long


def mark_correct(table: pd.DataFrame, column: str, right: Sequence[str], notes: list[str]) -> pd.DataFrame:
    """Score the values `right` as 1 and all others as 0. Empty cells stay missing."""
    correct, empty = matches(table, column, right)
    wrong = table.loc[~correct & ~empty, column].astype(str).value_counts()
    counted = listed(f"'{value}' ({count:,})" for value, count in wrong.items()) or "nothing"
    notes.append(
        f"In '{column}', counted {' and '.join(map(repr, right))} as right ({correct.sum():,}), and as "
        f"wrong {counted}. --where leaves out any that are not answers."
    )
    return table.assign(**{column: correct.astype(float).mask(empty & ~correct)})


def score_kind(table: pd.DataFrame, column: str) -> str:
    """Say whether scores are "numbers" or "booleans", or ask which of their codes means right."""
    fix = "give the code for a right answer with --correct-value"
    kind = column_kind(table, column, hint=f" If these are codes, {fix}.")
    if kind == "labels":
        codes = listed(code for code in table[column].dropna().unique() if code)
        raise CogrelError(f"{where(table)}: the column '{column}' has {codes}, and not 1 and 0, so {fix}.")
    return kind
