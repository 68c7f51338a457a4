"""The shipped tables of published findings, with the marks that say how far each row can be trusted.

Both tables were transcribed by a language model. Add a row only from a source that you have open.

data/comparative-data.csv has a row for each study, group, task and condition. A blank means that the value
was not read, and never zero. `source_opened` says where the row was read, and `variant` is a short form of
`condition` for the ladder. The table has no curves by array size or entropy, and only the end points of the
pigeons' set-size curve. Only the children of Brockbank et al. (2023) have both a spread and a task that
cogrel draws (the suite `object-match`), so no other published mean can be tested against a model's.

data/published-results.csv has the accuracies of networks, from Puebla & Bowers (2024) and the supplement of
Webb, Mondal & Cohen (2023).
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from cogrel.analysis.stats.output import Row

CHECK = "check before citing"
MARKS = "s: read in a secondary source; c: computed from open data; otherwise from the abstract. !: " + CHECK
TRANSCRIBED = (
    "The findings on animals and people were transcribed by a language model from abstracts and secondary "
    "sources, or computed from open data, and have not been checked against the full papers. Read a paper "
    "before you cite it."
)
NOT_LIKE_FOR_LIKE = (
    "Stimuli, training and pass criteria differ between studies, and from cogrel's, so trust the order "
    "of results more than their percentages."
)
# The table's other tasks are relatives of these, such as delayed matching, and are not pooled with them.
RUNGS = {
    "MTS": ("mts",),
    "SD": ("sd", "art/sd", "arrays/sd-2"),
    "SD, 16-item arrays": ("arrays/sd-16",),
    "SOSD": ("sosd",),
    "RMTS": ("rmts", "art/rmts", "clevr-art/rmts", "arrays/rmts-2"),
    "RMTS, 16-item arrays": ("arrays/rmts-16",),
}
OBJECT_MATCH = "rmts-object-match"
SVRT_GROUPS = {
    "svrt/same-different": tuple(f"svrt/{k}" for k in (1, 5, 6, 7, 13, 16, 17, 19, 20, 21, 22)),
    "svrt/spatial-relations": tuple(f"svrt/{k}" for k in (2, 3, 4, 8, 9, 10, 11, 12, 14, 15, 18, 23)),
}
"""The groups of Vaishnav & Serre (2023), by which Webb, Mondal & Cohen (2023) report."""
_DATA = Path(__file__).parent / "data"
_TEXT = ("doi", "group", "variant", "items", "outcome", "spread_kind", "note")


def rung_of(task: str) -> str:
    """Return the ladder's name for one of cogrel's tasks, or "" if it has none."""
    return next((rung for rung, tasks in RUNGS.items() if task in tasks), "")


def findings() -> pd.DataFrame:
    """Return the findings on animals and people, with `who`, `rung`, `ref`, `check` and `mark` added."""
    table = pd.read_csv(_DATA / "comparative-data.csv").fillna(dict.fromkeys(_TEXT, ""))
    group = table["group"].mask((table["species"] == "human") & (table["group"] == ""), "age not given")
    table["who"] = table["species"] + group.map(lambda text: f", {text}" if text else "")
    rung = table["task"].str.replace("_array", ", 16-item arrays")
    table["rung"] = rung.where(rung.isin(RUNGS) & (table["measure"] != "proportion_relational"), "")
    table["citation"] = table["study"] + " " + table["year"].astype(str)
    table["ref"] = pd.factorize(table["citation"])[0] + 1
    table["check"] = table["note"].str.contains(CHECK)
    level = table["evidence"].map({"abstract": "", "secondary": "s", "computed": "c"})
    table["mark"] = table["ref"].astype(str) + level + table["check"].map({True: "!", False: ""})
    return table


def network_results() -> pd.DataFrame:
    """Return the published accuracies of networks.

    `own_suite`, `own_task` and `architecture` are cogrel's names. A task may be one of `SVRT_GROUPS`.
    """
    table = pd.read_csv(_DATA / "published-results.csv").fillna({"note": ""})
    table[["own_suite", "own_task"]] = [_place(row) for row in table.itertuples()]
    table["architecture"] = table["model"].str.lower().replace("resnet-50", "resnet50")
    return table


def _place(row: Any) -> tuple[str, str]:
    task, amount = row.task.lower(), row.condition.partition("=")[2]
    if row.suite == "art":
        return f"art-m{amount}", f"art/{task}"
    if row.suite == "svrt":
        return f"svrt-{amount}", f"svrt/{task.removesuffix('_group').replace('_', '-')}"
    return row.suite, f"{row.suite}/{task}" if row.suite == "clevr-art" else task


def cite(row: Any) -> str:
    """Name a row's study with its marks in words, for tables that are quoted without a key."""
    marks = f"{row.evidence}; {CHECK}" if row.check else row.evidence
    return f"{row.citation} ({marks})"


def finding(row: Any) -> tuple[str, str]:
    """Return a row's verdict, which is "" if it gives only a number, and a few words for it."""
    verdict, size = row.outcome, row.set_size
    if row.measure == "set_size_full_transfer":
        verdict, size = "pass", row.value
    if verdict:
        text = verdict
    elif row.measure == "proportion_subjects" and pd.notna(row.n_passing):
        text = f"{row.n_passing:.0f}/{row.n_subjects:.0f} subjects"
    elif row.measure == "proportion_subjects":
        text = f"{row.value:.0%} of subjects"
    else:
        text = percentage(row)
    if pd.notna(size):
        text += f", set of {size:,.0f}"
    details = ", ".join(filter(None, [row.variant, "trained items" if row.items == "trained" else ""]))
    return verdict, f"{text} ({details})" if details else text


def percentage(row: Any) -> str:
    """Return a row's value or range, with no more digits than it has."""
    if pd.notna(row.value):
        return f"{100 * row.value:.3g}%"
    return f"{100 * row.range_low:.3g}-{100 * row.range_high:.3g}%"


def evidence_rows(table: pd.DataFrame) -> list[Row]:
    """Describe findings in full."""
    return [
        {
            "ref": row.mark,
            "who": row.who,
            "task": row.task,
            "condition": row.condition,
            "measure": row.measure.replace("_", " "),
            "finding": finding(row)[1],
            "source": cite(row),
            "note": row.note,
        }
        for row in table.itertuples()
    ]


def source_rows(table: pd.DataFrame) -> list[Row]:
    """List the studies behind some findings."""
    return [
        {
            "ref": str(ref),
            "study": rows["citation"].iloc[0],
            "evidence": _joined(rows["evidence"]),
            "check": CHECK if rows["check"].any() else "",
            "doi": _joined(rows["doi"]),
            "read_at": _joined(re.sub(r" study_files/.*", "", place) for place in rows["source_opened"]),
        }
        for ref, rows in table.groupby("ref")
    ]


def _joined(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(filter(None, texts)))
