"""A results folder, with the analyses that its findings and its page share. Each is done once."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from cogrel._support.errors import CogrelError
from cogrel.analysis.comparative.comparison import Comparison
from cogrel.analysis.comparative.participants import Participants
from cogrel.analysis.comparative.scores import prepare
from cogrel.analysis.stats import Statistics
from cogrel.analysis.stats.cells import read_cells
from cogrel.analysis.stats.default import analyse_cells
from cogrel.analysis.stats.output import Row
from cogrel.analysis.stats.pooling import stored_pools
from cogrel.analysis.stats.source import with_derived
from cogrel.results.participants import participant_cells
from cogrel.results.records import Tested, TestRecord
from cogrel.results.rows import table_row
from cogrel.results.selection import Cell, current_cells
from cogrel.results.store import finished_cells


class Study:
    """`quick` is for the end of `evaluate`, which leaves whatever would take long to the report."""

    def __init__(self, folder: Path, *, quick: bool = False) -> None:
        self.folder, self.quick = folder, quick
        self.people = Participants(folder)
        self.statistics_error = ""

    @cached_property
    def cells(self) -> list[Cell]:
        return current_cells(self.folder)

    @cached_property
    def everyone(self) -> list[tuple[Tested, TestRecord]]:
        return [*self.cells, *participant_cells(self.folder)]

    @cached_property
    def results(self) -> pd.DataFrame | None:
        """The table of models, or None if there are only participants."""
        if self.people.stored and not self.cells:
            return None
        return pd.DataFrame([table_row(*cell) for cell in self.cells or finished_cells(self.folder)])

    @cached_property
    def comparison(self) -> Comparison:
        results = None if self.results is None else prepare(self.results)
        return Comparison(folder=self.folder, results=results, people=self.people)

    @cached_property
    def statistics(self) -> Statistics | None:
        """The default analysis of the models alone, or None if none has an accuracy or it failed."""
        if self.results is None or self.results["accuracy"].isna().all():
            return None
        notes: list[str] = []
        try:
            cells = read_cells(with_derived(self.results), notes)
            return analyse_cells(cells, stored_pools(self.folder), notes, order_tasks=not self.quick)
        except CogrelError as error:
            self.statistics_error = f"No statistics could be given. {error}"
            return None

    @cached_property
    def pooled_rows(self) -> list[Row]:
        """Each model's accuracy over tasks that are pooled."""
        tasks = {row["task"] for row in self.rows_of("runs")}
        return [row for row in self.rows_of("accuracy") if row["task"] not in tasks]

    def rows_of(self, table: str) -> list[Row]:
        """Return the rows of one table of `statistics`."""
        found = self.statistics
        return found.tables[table].to_dict("records") if found and table in found.tables else []
