"""The published results that bear on a study, and their sources."""

import fnmatch
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cogrel.analysis.comparative import published
from cogrel.analysis.comparative.ladder import DATA, MODELS
from cogrel.analysis.comparative.profiles.remarks import credits
from cogrel.analysis.comparative.remarks import NOT_ON_LADDER, warnings_of
from cogrel.analysis.stats.output import Row
from cogrel.models.catalogue import cards
from cogrel.reports.findings.people import group_title
from cogrel.reports.numbers import count, percent, points
from cogrel.reports.page import Block, Text, drawn_picture, warning
from cogrel.reports.study import Study
from cogrel.reports.tables import BASIS, P_HOLM, Columns, estimate, number, table, words
from cogrel.results.selection import current_runs

_PUEBLA = (
    "Puebla & Bowers (2024). Visual reasoning in object-centric deep neural networks: a comparative "
    "cognition approach. arXiv 2402.12675."
)
_WEBB = (
    "Webb, Mondal & Cohen (2023). Systematic visual reasoning through object-centric relational "
    "abstraction. arXiv 2306.02500."
)
_FLEURET = "Fleuret et al. (2011). Comparing machines and humans on a visual categorization test. PNAS."
_CREDITS = (
    (("mts", "sd", "sosd", "rmts"), "the tasks mts, sd, sosd and rmts, and their 14 families", _PUEBLA),
    (("art/*", "clevr-art/*", "slot-*"), "ART, CLEVR-ART and the slot baselines", _WEBB),
    (("svrt/*",), "the SVRT", _FLEURET),
    (("intruder",), "the quadrilateral intruder", "Sablé-Meyer et al. (2021). doi:10.1073/pnas.2023123118."),
    (("cvr/*",), "CVR", "Zerroug, Vaishnav, Colin, Musslick & Serre (2022). arXiv 2206.05379."),
    (("psvrt/*",), "the PSVRT", "Kim, Ricci & Serre (2018). arXiv 1802.03390."),
    (("crows/*",), "the crows' tasks", "Smirnova et al. (2015). doi:10.1016/j.cub.2014.11.063."),
    (("kotovsky-gentner/*",), "the rows", "Kotovsky & Gentner (1996). Child Development, 2797-2822."),
)


def networks(study: Study, drawn: Mapping[str, Path]) -> list[Block]:
    if not (rows := study.comparison.rows.get("replication")):
        return []
    text = (
        "The published figures come from the authors' own code and stimuli, and were transcribed by a "
        "language model. Only runs at the paper scale with no changed settings attempt to replicate them."
    )
    columns: Columns = {
        "task": "task",
        "model": "model",
        "condition": "condition",
        "here": estimate(percent, "ours"),
        "published": number(percent, "published"),
        "its SEM": number(points, "published_sem"),
        "it is": "published_is",
        "source": "source",
    }
    return [
        Text(text),
        *drawn_picture(drawn, "replication", "Published accuracies and ours."),
        *table("Published accuracies, beside those here with their 95% intervals", rows, columns),
    ]


def _ladder(study: Study) -> list[Row]:
    """Return the ladder's rows for the tasks that were tested."""
    rows = study.comparison.rows["ladder"]
    tested = {row["task"] for row in rows if row["kind"] in (DATA, MODELS)}
    return [row for row in rows if row["task"] in tested]


def _theirs(study: Study, name: str) -> list[Row]:
    return [row for row in study.comparison.rows[name] if row["source"] != "your data"]


def _is_compared(study: Study) -> bool:
    return bool(_ladder(study) or _theirs(study, "differences"))


def species(study: Study, drawn: Mapping[str, Path]) -> list[Block]:
    if not _is_compared(study):
        return []
    pair: Columns = {"task": "task", "measure": "measure", "model": "model", "items": "items"}
    pair |= {"versus": "versus", "condition": "condition"}
    differences: Columns = {
        "theirs": number(lambda value, span: percent(value) or span, "theirs", "range"),
        "verdict": "verdict",
        "difference": estimate(points, "difference"),
        "p (Holm)": P_HOLM,
    }
    passing: Columns = {
        "seeds that pass": number("{} of {}".format, "runs_passing", "runs"),
        "subjects who pass": number(lambda n, of: f"{count(n)} of {count(of)}", "n_passing", "n"),
        "criterion": "criterion",
        "p (Holm)": P_HOLM,
    }
    source: Columns = {"basis": BASIS, "source": "source"}
    return [
        warning(f"{published.TRANSCRIBED} {published.NOT_LIKE_FOR_LIKE}"),
        *(Text(note) for note in warnings_of(study.comparison) if note.startswith(NOT_ON_LADDER)),
        *table(
            f"Who passes the tasks tested here. Numbers in brackets are sources ({published.MARKS})",
            _ladder(study),
            {"task": "task", "who": words(group_title, "who"), "finding": "finding"},
        ),
        *table(
            "Model minus published subjects, with uncorrected 95% intervals",
            _theirs(study, "differences"),
            pair | differences | source,
            folded=True,
        ),
        *table("Who passes", _theirs(study, "pass_rates"), pair | passing | source, folded=True),
        *drawn_picture(drawn, "ladder", "Who passes which task: species, ages and models."),
    ]


def citations(study: Study) -> list[Block]:
    rows = study.comparison.rows
    quoted = " ".join(row["source"] for row in rows.get("replication", []))
    runs = list(current_runs(study.cells))
    used = {name for run in runs for name in (run.task, run.plain_name)}
    used |= {person.task for person in study.people.stored}
    blocks: list[Block] = [
        Text(f"For {what}: {paper}")
        for patterns, what, paper in _CREDITS
        if paper.split()[0] in quoted or any(fnmatch.filter(used, pattern) for pattern in patterns)
    ]
    built_in = {run.model.built_in for run in runs}
    for name, card in cards().items():
        if name in built_in and (paper := cards()[card.small_form_of or name].paper):
            blocks.append(Text(f"For {name}: {paper}"))
    blocks += map(Text, credits(study.comparison.resemblance))
    if not _is_compared(study):
        return blocks
    sources = {key: key for key in ("ref", "study", "evidence", "check", "doi")}
    evidence = {
        key: key for key in ("ref", "who", "task", "condition", "measure", "finding", "source", "note")
    }
    every = table(
        "Every finding on animals and people (not printed)", rows["evidence"], evidence, folded=True
    )
    return [
        *blocks,
        *table("Sources of the findings on animals and people", rows["sources"], sources, folded=True),
        *(replace(grid, printed=False) for grid in every),
    ]
