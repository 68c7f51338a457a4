"""The public function that writes a report."""

import os
from pathlib import Path
from typing import Literal, get_args

from cogrel._errors import CogrelError, suggest
from cogrel._files import atomic
from cogrel.analysis.comparative.comparison import Comparison
from cogrel.analysis.comparative.figure_folder import FIGURES
from cogrel.analysis.comparative.scores import prepare
from cogrel.analysis.intervals import caveats, summarise
from cogrel.reports import audits, curves, page, provenance, sections, stimuli
from cogrel.results.selection import current_cells
from cogrel.results.store import results_table

Scope = Literal["training", "all", "none"]
REPORT = "report.html"


def report(dir: str | os.PathLike[str], *, audit: Scope = "training") -> Path:
    """Write `report.html` in a results folder, and its figures in `figures`. Return the page's path.

    Parameters
    ----------
    dir
        A folder that `evaluate` wrote.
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
    results, cells, figures = results_table(folder), current_cells(folder), folder / FIGURES
    target = folder / REPORT
    if target.exists() and not page.is_ours(target):
        raise CogrelError(f"{target}: was not written by cogrel. Move or rename it.")
    comparison = Comparison(folder=folder, results=prepare(results))
    compared, drawn = comparison.findings(), comparison.draw(figures)
    parts = {
        "Stimuli": stimuli.section(cells, figures),
        "Audit": audits.section(folder, cells, audit),
        "Accuracy": sections.accuracy(results, figures),
        "Learning curves": curves.section(folder, results, figures),
        "Published figures": sections.published(compared, drawn),
        "Statistics": sections.statistics(folder),
        "Probes": sections.probes(folder, cells),
        "Animals and children": sections.species(compared, drawn),
        "Provenance": provenance.section(cells),
        "Citations": sections.citations(results, compared),
    }
    html = page.render(folder.resolve().name, sections.overview(results), caveats(summarise(results)), parts)
    with atomic(target) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
    return target
