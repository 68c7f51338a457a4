"""Choosing rows, as --where does."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from cogrel._support.columns import (
    as_booleans,
    as_labels,
    as_numbers,
    column_kind,
    is_number,
    require_column,
    where,
)
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import as_list

Where: TypeAlias = Mapping[str, object] | str | Sequence[str]
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"(.+?)(==|!=|<=|>=|=|<|>)(.*)", re.S)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Condition:
    """Rows in which a column is one of `values`, is none of them, or is above or below the only one."""

    column: str
    sign: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        shown = (value or "nothing" for value in self.values)
        return f"{self.column} {self.sign} {(' or ' if self.sign == '=' else ' and ').join(shown)}"


def conditions_of(wanted: Where | None, columns: Sequence[str]) -> list[Condition]:
    """Parse conditions. `columns` settles those whose column has a sign in its name, as in `age<5=yes`."""
    if isinstance(wanted, Mapping):
        return [Condition(name, "=", tuple(map(str, as_list(value)))) for name, value in wanted.items()]
    lists: dict[tuple[str, str], list[str]] = {}
    limits = []
    for text in as_list(wanted or ()):
        name, equals, value = text.partition("=")
        if equals and name.strip() in columns:
            sign = "="
            value = value.removeprefix("=")
        elif parsed := _CONDITION.fullmatch(text):
            name, sign, value = parsed[1], parsed[2].replace("==", "="), parsed[3]
        else:
            raise CogrelError(
                f"--where {text} has no value. Write COLUMN=VALUE, or use !=, <, <=, > or >=, in quotes."
            )
        if sign in _ORDERS:
            limits.append(Condition(name.strip(), sign, (value.strip(),)))
        else:
            lists.setdefault((name.strip().casefold(), sign), [name.strip()]).append(value.strip())
    return [Condition(name, sign, tuple(values)) for (_, sign), (name, *values) in lists.items()] + limits


def select(table: pd.DataFrame, conditions: Sequence[Condition], notes: list[str]) -> pd.DataFrame:
    """Keep the rows that meet every condition."""
    keep = pd.Series(True, index=table.index)
    for condition in conditions:
        column = require_column(table, condition.column)
        if condition.sign in _ORDERS:
            # The rows that are already out may have words where the rest have numbers.
            meets, empty = _ordered(table[keep], column, condition)
        else:
            # A number that no row has is harmless in !=, but a word is probably misspelt.
            optional = [v for v in condition.values if condition.sign == "!=" and (is_number(v) or not v)]
            meets, empty = matches(table, column, condition.values, optional)
            meets = meets if condition.sign == "=" else ~meets
        before, unknown = keep.sum(), (keep & empty.reindex(table.index, fill_value=False)).sum()
        keep &= meets.reindex(table.index, fill_value=False)
        remain = keep.sum()
        note = f"Kept only rows with {condition}: {remain:,} remain, and {before - remain:,} are left out."
        if unknown and "" not in condition.values:
            note += f" The {unknown:,} with no value are {'kept' if condition.sign == '!=' else 'left out'}."
        notes.append(note)
    if not keep.any():
        raise CogrelError(f"{where(table)}: no row meets all of the conditions given. Leave one out.")
    return table[keep]


def matches(
    table: pd.DataFrame, column: str, wanted: Sequence[str], optional: Sequence[str] = ()
) -> tuple[pd.Series, pd.Series]:
    """Return which rows have one of the values, and which are empty. Each must occur, unless `optional`."""
    try:
        kind = column_kind(table, column)
    except CogrelError:
        kind = "labels"
    read = {"numbers": as_numbers, "booleans": as_booleans, "labels": _folded}[kind]
    values = read(table, column)
    meets = pd.Series(False, index=table.index)
    for value in wanted:
        try:
            typed = read(pd.DataFrame({column: [value]}), column).iloc[0]
            found = values.isna() if pd.isna(typed) else values == typed
        except CogrelError:
            found = meets & False
        if not found.any() and value not in optional:
            known = [text for text in table[column].dropna().astype(str).unique()[:30] if text]
            hint = suggest(value, known) if known else "That column is empty."
            raise CogrelError(f"{where(table)}: no row has {column} = '{value}'. {hint}")
        meets |= found
    return meets, values.isna()


def _folded(table: pd.DataFrame, column: str) -> pd.Series:
    return as_labels(table, column).map(str.casefold, na_action="ignore")


def _ordered(table: pd.DataFrame, column: str, condition: Condition) -> tuple[pd.Series, pd.Series]:
    (text,) = condition.values
    try:
        if _DATE.fullmatch(text):
            limit: Any = pd.Timestamp(text).date().isoformat()
        else:
            limit = as_numbers(pd.DataFrame({column: [text]}), column).dropna().iloc[0]
    except (CogrelError, IndexError, ValueError):
        raise CogrelError(
            f"--where {condition} needs a plain number, or a date such as 2024-05-31, to compare with."
        ) from None
    values = _days(table, column) if isinstance(limit, str) else as_numbers(table, column)
    return _ORDERS[condition.sign](values.dropna(), limit), values.isna()


def _days(table: pd.DataFrame, column: str) -> pd.Series:
    """Return dates as text, which sorts as they do. Other forms leave the day and month in doubt."""
    days = as_labels(table, column).map(lambda text: text[:10], na_action="ignore")
    if (odd := days.notna() & ~days.fillna("").astype(str).str.fullmatch(_DATE.pattern)).any():
        raise CogrelError(
            f"{where(table, odd.idxmax())}: the column '{column}' has '{days[odd].iloc[0]}' where a date is "
            "needed. Write it as year-month-day."
        )
    return days
