"""A lab's own table, by trial or by subject, reduced to one score for each subject of each group."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cogrel._support.lists import listed, natural_order
from cogrel.analysis.comparative.lab_data.rows import scored_rows
from cogrel.analysis.comparative.lab_data.sources import Request, load_tables, name_of
from cogrel.analysis.comparative.scores import Score, effective_trials, subjects_interval
from cogrel.analysis.reading.table import Source, rows_read


def read_groups(
    sources: Sequence[Source], request: Request, chances: Mapping[str, float], notes: list[str]
) -> list[Score]:
    """Score every group of every table. `chances` gives the chance level of the tasks that are known."""
    loaded = load_tables(sources, request)
    names = [name_of(table) for table, _ in loaded]
    scores = []
    for index, (name, (table, own)) in enumerate(zip(names, loaded, strict=True)):
        label = f"{name} {index + 1}" if names.count(name) > 1 else name
        rows, groups = scored_rows(table, request, own)
        found = _groups(rows, groups, label, chances, several=len(loaded) > 1)
        used = f"{rows_read(table)}, and used {len(rows):,} scores of {_subjects(rows, groups)}."
        notes += [f"{label}: {note}" for note in (used, *own, *_chance_notes(found, request))]
        scores += found
    return scores


def _subjects(rows: pd.DataFrame, groups: pd.DataFrame) -> str:
    named = rows["subject"].nunique()
    in_groups = (~pd.concat([groups, rows["subject"]], axis=1).duplicated()).sum()
    apart = f", or {in_groups:,} if each group's subjects are counted separately" if in_groups > named else ""
    return f"{named:,} subject(s){apart}"


def _chance_notes(scores: Sequence[Score], request: Request) -> list[str]:
    stated = [score for score in scores if score.rows["chance"].notna().any()]
    assumed = [score for score in scores if score not in stated and np.isfinite(score.chance)]
    notes = []
    if stated:
        origin = "the table" if request.chance is None else "--chance"
        notes.append(f"Chance is {listed(f'{score.chance:.3g}' for score in stated)}, as {origin} says.")
    if assumed:
        levels = listed(f"{score.chance:.3g} in {score.task}" for score in assumed)
        notes.append(
            f"Chance is assumed to be that of cogrel's task: {levels}. If your subjects had another number "
            "of choices, give --chance."
        )
    if len(stated) + len(assumed) < len(scores):
        notes.append("Where no chance level is known, nothing is judged against chance. --chance gives one.")
    return notes


def _label(column: str, text: str) -> str:
    """Name a bare number by its column, without the decimals that a spreadsheet may have added."""
    return column + " " + re.sub(r"^(\d+)[.,]0+$", r"\1", text) if text[0].isdigit() else text


def _groups(
    rows: pd.DataFrame, groups: pd.DataFrame, name: str, chances: Mapping[str, float], *, several: bool
) -> list[Score]:
    parts = [[_label(column, text) for text in groups[column]] for column in groups]
    who = pd.Series([", ".join(labels) for labels in zip(*parts, strict=True)] or "", index=rows.index)
    who = who.map(lambda text: f"{name}: {text}" if text and several else text or name)
    spelled = {task.casefold(): task for task in chances}
    rows = rows.assign(who=who, task=rows["task"].map(lambda task: spelled.get(task.casefold(), task)))
    found = dict(iter(rows.groupby(["who", "task", "condition"], sort=False)))
    rank = {label: place for place, label in enumerate(natural_order({str(x) for key in found for x in key}))}
    scores = []
    for key in sorted(found, key=lambda key: [rank[label] for label in key]):
        own = found[key]
        counted = own["n"].notna().all()
        weight = own["n"] if counted else pd.Series(1.0, index=own.index)
        totals = (
            pd.DataFrame({"score": own["value"] * weight, "weight": weight}).groupby(own["subject"]).sum()
        )
        values = (totals["score"] / totals["weight"]).to_numpy()
        n_trials = float(own["n"].sum()) if counted else np.nan
        effective = effective_trials(totals["weight"]) if counted else np.nan
        low, high = subjects_interval(values, effective)
        scores.append(
            Score(
                who=key[0],
                task=key[1],
                items=key[2],
                measure=own["measure"].iloc[0],
                values=values,
                n_trials=n_trials,
                chance=own["chance"].mean() if own["chance"].notna().any() else chances.get(key[1], np.nan),
                low=low,
                high=high,
                rows=own,
            )
        )
    return scores
