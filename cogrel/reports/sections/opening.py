"""What the study was, and what it found."""

from collections.abc import Sequence

from cogrel._support.lists import listed
from cogrel.reports.findings import chart, findings
from cogrel.reports.findings.outcomes import Outcome
from cogrel.reports.findings.wording import counted
from cogrel.reports.page import UPRIGHT_TEXT, Beside, Block, Text, picture
from cogrel.reports.study import Study
from cogrel.results.figure_folder import FIGURES, claimed
from cogrel.results.records import shown_suite

_CAPTION = "Each mean on the trained conditions and on the held-out ones."


def overview(study: Study) -> str:
    sentences = []
    if (results := study.results) is not None:
        models, tasks = listed(results["subject"], 6), listed(results["task"], 6)
        if suites := listed(filter(None, map(shown_suite, results["task"], results["suite"])), 6):
            tasks += f" ({suites})"
        sentences.append(f"{counted(results['run'].nunique(), 'run')} of {models} on {tasks}.")
    for simulated, noun in ((False, "participant"), (True, "simulated participant")):
        if records := [own for own in study.people.stored if own.simulated == simulated]:
            n, tasks = len({own.subject for own in records}), listed((own.task for own in records), 6)
            sentences.append(f"{counted(n, noun)} on {tasks}.")
    return " ".join(sentences)


def section(study: Study, outcomes: Sequence[Outcome]) -> list[Block]:
    texts = [Text(text, "finding", topic) for topic, text in findings(study, outcomes)]
    if not (lines := chart.lines_of(study, outcomes)):
        return [*texts]
    quick_scale = any(run.scale != "paper" for run, _ in study.cells)
    with claimed(study.folder / FIGURES, "findings") as path:
        chart.draw(lines, path, quick_scale=quick_scale)
    caption = f"{_CAPTION} For participants, trained means practised." if study.people.scores else _CAPTION
    return [Beside(texts, picture(path, caption, study.folder, text_height=UPRIGHT_TEXT))]
