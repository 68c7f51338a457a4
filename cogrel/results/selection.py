"""Which stored runs and tests are current. What was asked for last wins; the rest stays on disk."""

import math
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from cogrel.results.runs import Stored, all_runs, tests_of

SHARE = "share_"


class Cell(NamedTuple):
    """One run's responses in one condition."""

    run: Stored
    test: Stored

    def values(self, names: Iterable[str]) -> Hashable:
        run, test = self.run.record, self.test.record
        return tuple([test[name] if name in test else run[name] for name in names])

    def test_columns(self) -> dict[str, Any]:
        """Return the columns of `results.csv` that every kind of subject has for a test."""
        test = self.test.record
        n, n_as_labelled, choices = test["n_trials"], test["n_as_labelled"], test["preference"] or ()
        counts = n_as_labelled, n - n_as_labelled - test["n_nonresponses"]
        return {
            **{key: test[key] for key in ("condition", "condition_task", "family", "trained", "stage")},
            "training_items": test.get("training_items") or math.nan,
            "chance": test["chance"],
            "n_trials": n,
            "n_correct": math.nan if choices else n_as_labelled,
            "n_nonresponses": test["n_nonresponses"],
            "accuracy": math.nan if choices else n_as_labelled / n,
            "run": self.run.folder.name,
            # In a test of preference no response is correct, so each choice's share stands in for accuracy.
            "preference": choices[0] if choices else "",
            **{SHARE + choice: count / n for choice, count in zip(choices, counts, strict=False)},
            **{
                f"accuracy_{case}": own["n_as_labelled"] / own["n_trials"]
                for case, own in ({} if choices else test.get("cases", {})).items()
            },
        }


def current_cells(results: Path, *, brief: bool = False) -> list[Cell]:
    """Return one cell for each subject, suite, task, condition and seed."""
    return current_of(all_runs(results), brief=brief)


def current_of(runs: Iterable[Stored], *, brief: bool) -> list[Cell]:
    """The same, given every run of some tasks. Runs of other tasks and suites have no say."""
    cells = [Cell(run, test) for run in runs for test in tests_of(run, brief=brief)]
    # Subjects are compared only on the same stimuli, and seeds are pooled only with the same settings.
    cells = _latest(cells, ("suite", "task"), "training_stimuli_key")
    # The points of a grid differ in nothing but what it sweeps.
    cells = _latest(cells, ("suite", "task", "model_name"), "grid_key")
    cells = _latest(cells, ("suite", "task", "subject"), "design_key")
    cells = _latest(cells, ("suite", "task", "condition"), "test_stimuli_key")
    return _latest(cells, ("suite", "task", "condition", "subject", "seed"), "test_key")


def _latest(cells: list[Cell], group: tuple[str, ...], key: str) -> list[Cell]:
    """Keep, in each group, the cells that share the `key` of its most recently requested one.

    A cell whose key is None, as that of the training stimuli of a model that is only asked, takes no part.
    """
    keyed = [(cell.values(group), cell.values([key]), cell) for cell in cells]
    by_time = sorted(keyed, key=lambda item: item[2].test.requested)
    winners = {place: own for place, own, _ in by_time if own != (None,)}
    return [cell for place, own, cell in keyed if own == (None,) or own == winners[place]]
