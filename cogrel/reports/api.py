"""The public function that writes a report."""

import os
from pathlib import Path
from typing import Literal, get_args

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import atomic
from cogrel._support.locks import locked
from cogrel.analysis.comparative.drawing import draw
from cogrel.reports import audits, page, provenance, stimuli
from cogrel.reports.findings.outcomes import outcomes_of
from cogrel.reports.sections import accuracy, analyses, literature, opening, participants
from cogrel.reports.study import Study
from cogrel.results.figure_folder import FIGURES, REPORT, is_our_report
from cogrel.results.runs import lock_file, require_results

Scope = Literal["training", "all", "none"]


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
    target, figures = folder / REPORT, folder / FIGURES
    if target.exists() and not is_our_report(target):
        raise CogrelError(f"{target}: was not written by cogrel. Move or rename it.")
    study = Study(folder)
    outcomes, drawn = outcomes_of(study), draw(study.comparison, figures)
    # The findings read the audits that this stores.
    audited = audits.section(folder, study.everyone, audit)
    sections = {
        "Findings": opening.section(study, outcomes),
        "Accuracy": accuracy.section(study, outcomes),
        "Participants": participants.section(study, drawn),
        "Statistics": analyses.statistics(study),
        "Audit": audited,
        "Probes": analyses.probes(study),
        "Profiles": analyses.profiles(study, drawn),
        "Learning": analyses.learning(study, drawn),
        "Stimuli": stimuli.section(study.everyone, figures),
        "Methods": analyses.methods(study),
        "Provenance": provenance.section(study.cells, study.people.stored),
        "Published figures": literature.networks(study, drawn),
        "Animals and children": literature.species(study, drawn),
        "Citations": literature.citations(study),
    }
    html = page.render(folder.resolve().name, opening.overview(study), sections)
    with atomic(target) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
    return target
