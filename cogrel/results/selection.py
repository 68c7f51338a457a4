"""Which stored runs and tests are current. What was asked for last wins; the rest stays on disk."""

from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

from cogrel.results.records import RunRecord, TestRecord
from cogrel.results.runs import all_runs, tests_of


class Cell(NamedTuple):
    """One run's responses in one condition."""

    run: RunRecord
    test: TestRecord


def current_cells(results: Path, *, brief: bool = False) -> list[Cell]:
    """Return one cell for each subject, suite, task, condition and seed."""
    return current_of(all_runs(results), brief=brief)


def current_runs(cells: Iterable[Cell]) -> list[RunRecord]:
    """Return the run of each cell, once."""
    return list({run.folder: run for run, _ in cells}.values())


def current_of(runs: Iterable[RunRecord], *, brief: bool) -> list[Cell]:
    """Return the current cells of some tasks, given every run of those tasks."""
    cells = [Cell(run, test) for run in runs for test in tests_of(run, brief=brief)]
    # Subjects are compared only on the same stimuli, and seeds are pooled only with the same settings.
    cells = _latest(cells, lambda run, _: ((), run.training_stimuli_key))
    # The points of a grid differ in nothing but what it sweeps.
    cells = _latest(cells, lambda run, _: (run.plain_name, run.grid.key if run.grid else run.design_key))
    cells = _latest(cells, lambda run, _: (run.subject, run.design_key))
    cells = _latest(cells, lambda _, test: (test.condition, test.test_stimuli_key))
    return _latest(cells, lambda run, test: ((test.condition, run.subject, run.seed), test.test_key))


def _latest(
    cells: list[Cell], group_and_key: Callable[[RunRecord, TestRecord], tuple[Hashable, str | None]]
) -> list[Cell]:
    """In each group within a suite and task, keep the cells with the key that was requested last.

    A cell whose key is None is always kept, and outdates no other.
    """
    keyed = [(cell, *group_and_key(*cell)) for cell in cells]
    by_time = sorted(keyed, key=lambda item: item[0].test.requested_ns)
    latest = {(run.suite, run.task, group): key for (run, _), group, key in by_time if key is not None}
    return [c for c, group, key in keyed if key is None or key == latest[c.run.suite, c.run.task, group]]
