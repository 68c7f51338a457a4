"""Splitting a table into the parts that are analysed separately."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cogrel._support.columns import as_labels, complete_rows, is_number, require_column
from cogrel._support.lists import listed, natural_order
from cogrel.analysis.stats.output import Row

Key = dict[str, str]


def split(table: pd.DataFrame, columns: Sequence[str], notes: list[str]) -> list[tuple[Key, pd.DataFrame]]:
    """Return each combination of the columns' values that occurs, with its rows."""
    labels = {name: as_labels(table, require_column(table, name)) for name in columns}
    table = table.loc[complete_rows(table, labels, notes)] if columns else table
    parts: list[tuple[Key, pd.DataFrame]] = [({}, table)]
    for name, values in labels.items():
        parts = [
            (key | {name: level}, part[values.loc[part.index] == level])
            for key, part in parts
            for level in natural_order(values.loc[part.index].unique())
        ]
    return parts


def labelled(key: Mapping[str, str], row: Row) -> Row:
    """Put a part's values at the start of one of its rows."""
    return {f"by_{column}" if column in row else column: value for column, value in key.items()} | row


def gathered(found: Sequence[tuple[Key, Sequence[str]]]) -> list[str]:
    """Give each of the parts' notes once, with the parts that it is about unless they are all."""
    places: dict[str, list[str]] = {}
    for key, notes in found:
        for note in dict.fromkeys(notes):
            places.setdefault(note, []).append(
                "/".join(f"{name} {value}" if is_number(value) else value for name, value in key.items())
            )
    return [note if len(at) == len(found) else f"{listed(at)}: {note}" for note, at in places.items()]
