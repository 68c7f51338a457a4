"""Rows of an analysis as a table of the page, with each value and its interval in one cell."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cogrel.analysis.stats.output import Row
from cogrel.reports import numbers
from cogrel.reports.page import Grid

_LONG_TABLE = 30
_ON_INTERVALS = re.compile(r", with (\w+ )?95% intervals?(?=$|\.)")
_SHARED = ("suite", "task", "measure", "basis")
"""Headings that go to the caption if their column has one value."""


class Column(NamedTuple):
    """How to write a cell from some keys of its row."""

    write: Callable[..., str]
    keys: Sequence[str]
    is_number: bool = True


Columns = dict[str, str | Column]
"""By heading. A string is the key of a column of text."""


def number(write: Callable[..., str], *keys: str) -> Column:
    return Column(write, keys)


def estimate(write: Callable[..., str], key: str) -> Column:
    """A value with its interval."""
    return Column(write, (key, "low", "high"))


def count(key: str) -> Column:
    return Column(numbers.count, (key,))


def words(write: Callable[..., str], *keys: str) -> Column:
    return Column(write, keys, is_number=False)


P_HOLM = number(numbers.p_value, "p_holm")
BASIS = words(lambda basis: _text(basis).replace("none:", "no test:").replace("one run", "one seed"), "basis")


def _text(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


def table(
    caption: str, rows: Sequence[Row], columns: Mapping[str, str | Column], *, folded: bool | None = None
) -> list[Grid]:
    """Return one table, or none if there are no rows."""
    if not rows:
        return []
    cells, numeric, shared = [], [], []
    for name, given in columns.items():
        column = words(_text, given) if isinstance(given, str) else given
        own = [column.write(*(row.get(key, math.nan) for key in column.keys)) for row in rows]
        if name in _SHARED and len(set(own)) == 1:
            shared += [own[0]] if own[0] not in ("", "accuracy") else []
        elif any(own):
            cells.append([name, *own])
            numeric.append(column.is_number)
    if not any(
        "[" in cell for column, is_number in zip(cells, numeric, strict=True) for cell in column if is_number
    ):
        caption = _ON_INTERVALS.sub("", caption)
    caption += f" ({'; '.join(shared)})" if shared else ""
    is_folded = len(rows) > _LONG_TABLE if folded is None else folded
    return [Grid(caption, list(zip(*cells, strict=True)), numeric, is_folded)]
