"""The public function that writes a report."""

import os
from pathlib import Path
from typing import Literal, get_args

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import atomic
from cogrel._support.locks import locked
from cogrel.analysis.comparative.comparison import Comparison
from cogrel.analysis.comparative.drawing import draw
from cogrel.analysis.comparative.participants import Participants
from cogrel.analysis.comparative.scores import prepare
from cogrel.analysis.comparative.tables import findings
from cogrel.analysis.figure_folder import FIGURES
from cogrel.analysis.intervals import caveats, summarise
from cogrel.analysis.stats.source import model_results, simulated_note
from cogrel.reports import audits, curves, page, provenance, sections, stimuli
from cogrel.results.participants import participant_cells
from cogrel.results.records import Tested, TestRecord
from cogrel.results.runs import lock_file, require_results
from cogrel.results.selection import current_cells, current_runs

Scope = Literal["training", "all", "none"]
REPORT = "report.html"


def report(dir: str | os.PathLike[str], *, audit: Scope = "training") -> Path:
    """Write `report.html` in a results folder, and its figures in `figures`. Return the page's path.

    Parameters
    ----------
    dir
        A folder that `evaluate` or `import_experiment` wrote.
    audit
        Which families to audit for shortcuts: "training", "all" or "none". Each takes a few seconds, once.

    Raises
    ------
    CogrelError
        If the folder has no results, or the page or a figure would replace a file that cogrel did not write.
    """
    if audit not in get_args(Scope):
        raise CogrelError(f"audit cannot be '{audit}'. {suggest(audit, get_args(Scope))}")
    folder = Path(dir)
    require_results(folder)
    with locked(lock_file(folder, "report"), f"Another process is writing the report of {folder}."):
        return _write(folder, audit)


def _write(folder: Path, audit: Scope) -> Path:
    results, cells, figures = model_results(folder), current_cells(folder), folder / FIGURES
    target = folder / REPORT
    if target.exists() and not page.is_ours(target):
        raise CogrelError(f"{target}: was not written by cogrel. Move or rename it.")
    people = Participants(folder)
    comparison = Comparison(
        folder=folder, results=None if results is None else prepare(results), people=people
    )
    compared, drawn = findings(comparison), draw(comparison, figures)
    everyone: list[tuple[Tested, TestRecord]] = [*cells, *participant_cells(folder)]
    parts = {
        "Stimuli": stimuli.section(everyone, figures),
        "Audit": audits.section(folder, everyone, audit),
        "Accuracy": [] if results is None else sections.accuracy(results, cells, figures),
        "Participants": sections.participants(people, compared, drawn),
        "Learning curves": [] if results is None else curves.section(folder, results, cells, figures),
        "Published figures": [] if results is None else sections.published(compared, drawn),
        "Statistics": sections.statistics(folder),
        "Probes": [] if results is None else sections.probes(folder, cells),
        "Profiles": sections.profiles(comparison.resemblance, compared, drawn),
        "Animals and children": sections.species(comparison.resemblance, compared, drawn),
        "Provenance": provenance.section(cells, people.stored),
        "Citations": sections.citations(current_runs(cells), people, compared, comparison.resemblance),
    }
    warnings = simulated_note(own.subject for own in people.stored if own.simulated)
    warnings += [] if results is None else caveats(summarise(results))
    shown = {name: blocks for name, blocks in parts.items() if blocks}
    html = page.render(folder.resolve().name, sections.overview(results, people), warnings, shown)
    with atomic(target) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
    return target
