"""The options that say how to read a table, and the steps that `stats` and `compare` share."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cogrel._support.columns import where
from cogrel._support.errors import CogrelError
from cogrel._support.lists import as_list
from cogrel.analysis.reading.files import read_files
from cogrel.analysis.reading.filters import Condition, Where, conditions_of, select
from cogrel.analysis.reading.structure import drop_screens

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Reading:
    where: Where | None = None
    sheet: str | int | Sequence[str | int] = ()
    encoding: str | None = None
    correct_value: object = ()
    _applied: list[Condition] = field(default_factory=list)

    @property
    def right_answers(self) -> list[str]:
        return [] if self.correct_value is None else [str(value) for value in as_list(self.correct_value)]

    def conditions(self, table: pd.DataFrame) -> list[Condition]:
        """Return what `where` means for a table, which depends on the names of its columns."""
        conditions = conditions_of(self.where, list(table.columns))
        self._applied.extend(conditions)
        return conditions

    def exclusions(self) -> str:
        """Return the sentence that a methods paragraph gains, once the tables have been read."""
        kept = ", and with ".join(dict.fromkeys(map(str, self._applied)))
        return f" Only rows with {kept} were analysed." if kept else ""

    def table(self, sources: Sequence[Source], scores: Sequence[str], notes: list[str]) -> pd.DataFrame:
        """Return the sources as one table of its own. `scores` are the names that its scores may have."""
        if isinstance(sources[0], pd.DataFrame) and len(sources) == 1:
            table = _copy(sources[0])
        elif any(isinstance(source, pd.DataFrame) for source in sources):
            raise CogrelError("Only files are read as one table. Join DataFrames with pandas.concat.")
        else:
            sheets = [str(name) for name in as_list(self.sheet)]
            paths = [Path(source) for source in sources]
            table = read_files(paths, scores=scores, sheets=sheets, encoding=self.encoding, notes=notes)
        if table.empty:
            raise CogrelError(f"{where(table)}: has no rows of data to analyse.")
        return table


def trial_rows(
    table: pd.DataFrame, conditions: Sequence[Condition], named: Collection[str], notes: list[str]
) -> pd.DataFrame:
    """Keep the rows that were asked for and are trials. A column that is `named` is left to the user."""
    chosen = [*named, *(condition.column for condition in conditions)]
    return select(drop_screens(table, chosen, notes), conditions, notes)


def rows_read(table: pd.DataFrame) -> str:
    tables = table.attrs.get("tables")
    return f"Read {len(table):,} rows" + (f" from {tables:,} tables" if tables else "")


def _copy(frame: pd.DataFrame) -> pd.DataFrame:
    table = frame.rename(columns=lambda name: str(name).strip())
    if not table.index.is_unique or table.index.nlevels > 1:
        table = table.reset_index(drop=True)
    if not table.columns.is_unique:
        raise CogrelError("The table has two columns with one name. Rename or remove one.")
    return table
