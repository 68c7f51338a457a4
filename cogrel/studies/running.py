"""Running a study: try every design, then do the runs in order, and write the summaries."""

from itertools import groupby
from pathlib import Path

import torch

from cogrel._console import duration, say
from cogrel.analysis.figures import FIGURE, write_accuracy_figure
from cogrel.results import runs
from cogrel.results.selection import current_cells
from cogrel.results.store import results_table, write_summaries
from cogrel.studies.execute import execute
from cogrel.studies.forecast import Forecast, announce, forecast
from cogrel.studies.plan import Run, plan
from cogrel.studies.request import Request
from cogrel.training.device import choose_device, fast_arithmetic


def run_study(request: Request, results: Path, device: str, *, dry_run: bool = False) -> list[Run]:
    """Do whatever the results folder still lacks, and return every run that was asked for."""
    target = choose_device(device)
    runs.claim_results(results)
    planned = plan(request, results)
    with fast_arithmetic():
        left: dict[Path, Forecast] = {}
        for _, pending in groupby((run for run in planned if run.untested()), lambda run: run.design.key):
            left |= forecast(list(pending), target)
        total = duration(sum(item.seconds for item in left.values()))
        estimate = f", which will take up to about {total}" if left else ""
        say(f"{len(planned)} run(s): {len(planned) - len(left)} done, {len(left)} to do{estimate}.")
        if dry_run:
            for number in range(len(planned)):
                _announce(planned, number, left, target)
            return planned
        runs.create_results(results)
        before = _current_tests(results)
        try:
            for number, run in enumerate(planned):
                _announce(planned, number, left, target)
                if run.folder in left:
                    execute(run, target, left[run.folder].cost.capacity)
                for condition in run.design.protocol.conditions:
                    runs.mark_requested(run.test_folder(condition))
        finally:
            # The runs that finished are reported even if a later one fails.
            _summarise(results, before)
    return planned


def _announce(planned: list[Run], number: int, left: dict[Path, Forecast], device: torch.device) -> None:
    run = planned[number]
    if run.folder in left:
        title = f"[{number + 1}/{len(planned)}] {run.design.title}, seed {run.seed}"
        announce(title, *left[run.folder], device, training=not run.trained)


def _current_tests(results: Path) -> set[Path]:
    return {cell.test.folder for cell in current_cells(results)}


def _summarise(results: Path, before: set[Path]) -> None:
    if not (now := _current_tests(results)):
        return
    if outdated := before - now:
        say(
            f"{len(outdated)} earlier result(s) had other specs or settings, and have left the tables. "
            "They stay on disk, and come back if you ask for them again."
        )
    write_summaries(results)
    write_accuracy_figure(results_table(results), results / FIGURE)
