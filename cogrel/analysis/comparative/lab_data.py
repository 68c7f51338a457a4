"""A lab's own table, by trial or by subject, reduced to one score for each subject of each group."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cogrel._support.columns import (
    as_booleans,
    as_counts,
    as_labels,
    as_numbers,
    as_proportions,
    complete_rows,
    find_column,
    first_column,
    name_key,
    refuse_rows,
    require_column,
    where,
)
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import listed, natural_order
from cogrel.analysis.comparative.scores import (
    ACCURACY,
    RELATIONAL,
    Score,
    effective_trials,
    subjects_interval,
)
from cogrel.analysis.reading.files import FILE
from cogrel.analysis.reading.recoding import COLUMN, ROW, gather, mark_correct, named_columns, score_kind
from cogrel.analysis.reading.roles import (
    OUTCOMES,
    ROLES,
    SCORE_NAMES,
    find_roles,
    implied_subject,
    subjects_of,
)
from cogrel.analysis.reading.structure import unscored_kinds
from cogrel.analysis.reading.table import Reading, Source, rows_read, trial_rows
from cogrel.analysis.stats.source import is_results_folder, with_derived

_GROUPS = ("experiment", "species", "country", "group", "age_group")


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user said of their tables."""

    columns: Mapping[str, str]
    by: Sequence[str]
    task: str
    chance: float | None
    reading: Reading


def read_groups(
    sources: Sequence[Source], request: Request, chances: Mapping[str, float], notes: list[str]
) -> list[Score]:
    """Score every group of every table. `chances` gives the chance level of the tasks that are known."""
    for role in request.columns:
        if role not in ROLES:
            raise CogrelError(f"A column cannot be mapped to '{role}'. {suggest(role, ROLES)}")
    loaded = [_load([source], request) for source in sources]
    if _one_subject_each([table for table, _ in loaded], sources, request):
        loaded = [_load(sources, request)]
        loaded[0][1].append("Each file holds one subject, so they are one group. --by file keeps them apart.")
    tables = [table for table, _ in loaded]
    _require_names(tables, request)
    names = [_name(table) for table in tables]
    scores = []
    for index, (name, (table, own)) in enumerate(zip(names, loaded, strict=True)):
        label = f"{name} {index + 1}" if names.count(name) > 1 else name
        rows, groups = _rows(table, request, own)
        found = _groups(rows, groups, label, chances, several=len(tables) > 1)
        used = f"{rows_read(table)}, and used {len(rows):,} scores of {_subjects(rows, groups)}."
        notes += [f"{label}: {note}" for note in (used, *own, *_chance_notes(found, request))]
        scores += found
    return scores


def _load(sources: Sequence[Source], request: Request) -> tuple[pd.DataFrame, list[str]]:
    if is_results_folder(sources[0]):
        raise CogrelError(f"{sources[0]}: is a folder of results, but --data takes tables. Give it as DIR.")
    told = [name for role, name in request.columns.items() if role in OUTCOMES]
    scores = [part.strip() for name in told for part in (name, *name.split(","))] or SCORE_NAMES
    notes: list[str] = []
    table = with_derived(request.reading.table(sources, scores, notes))
    if FILE in (*request.columns.values(), *request.by) and not find_column(table, FILE):
        table[FILE] = _name(table)
    return table, notes


def _name(table: pd.DataFrame) -> str:
    if "source" not in table.attrs:
        return "data"
    path = Path(where(table))
    return path.resolve().name if path.is_dir() else path.stem


def _one_subject_each(tables: Sequence[pd.DataFrame], sources: Sequence[Source], request: Request) -> bool:
    """Say whether the sources are files of one kind, each with a subject of its own."""
    if len(tables) < 2 or not all(isinstance(s, str | Path) and Path(s).is_file() for s in sources):
        return False
    if len({frozenset(map(name_key, table.columns)) for table in tables}) > 1:
        return False
    names = [request.columns["subject"]] if "subject" in request.columns else ROLES["subject"]
    columns = [first_column(table, *names) for table in tables]
    if None in columns:
        return "subject" not in request.columns
    subjects = [set(table[column]) - {""} for table, column in zip(tables, columns, strict=True)]
    return all(len(own) == 1 for own in subjects) and len(set().union(*subjects)) == len(tables)


def _find(table: pd.DataFrame, text: str) -> list[str]:
    try:
        return named_columns(table, text)
    except CogrelError:
        return []


def _require_names(tables: Sequence[pd.DataFrame], request: Request) -> None:
    """Tables from several labs may name things differently, so a name need only be in one of them."""
    splits = [entry.partition("=")[0].strip() for entry in request.by]
    filters = [condition.column for table in tables for condition in request.reading.conditions(table)]
    is_wide = any(len(_find(t, request.columns.get(role, ""))) > 1 for t in tables for role in OUTCOMES)
    for name in (*request.columns.values(), *splits, *filters):
        if not (is_wide and name in (COLUMN, ROW)) and not any(_find(table, name) for table in tables):
            named_columns(tables[0], name)
            require_column(tables[0], name)


def _tidied(table: pd.DataFrame, request: Request, notes: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the rows that are wanted, with one score in each, and the column of each role."""
    conditions = request.reading.conditions(table)
    if absent := [str(condition) for condition in conditions if not find_column(table, condition.column)]:
        notes.append(f"It lacks the column, so no row is left out by {listed(absent)}.")
    present = [condition for condition in conditions if find_column(table, condition.column)]
    table = trial_rows(table, present, [*request.columns.values(), *request.by], notes)
    told = {}
    # The scores come first, because the other roles may name the columns that a wide table gains.
    for role, text in sorted(request.columns.items(), key=lambda item: item[0] not in OUTCOMES):
        columns = _find(table, text)
        if len(columns) > 1 and role in OUTCOMES:
            table, columns = gather(table, columns, "score", notes), ["score"]
        if len(columns) > 1 and role != "subject":
            raise CogrelError(f"{where(table)}: '{text}' names several columns, but '{role}' takes one.")
        if columns:
            told[role] = columns[0]
    roles = find_roles(table, told)
    if right := request.reading.right_answers:
        table = mark_correct(table, next(roles[role] for role in OUTCOMES if role in roles), right, notes)
    return table, roles


def _rows(table: pd.DataFrame, request: Request, notes: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the complete rows under standard names, and the columns that divide them into groups."""
    table, roles = _tidied(table, request, notes)
    outcome = next(role for role in OUTCOMES if role in roles)
    labels = {role: as_labels(table, roles[role]) for role in ("task", "condition") if role in roles}
    splits = (entry.partition("=") for entry in request.by)
    bands = {find_column(table, name.strip()): spec for name, _, spec in splits}
    defaults = [c for name in _GROUPS if (c := find_column(table, name)) and c not in roles.values()]
    groups = {
        column: banded(table, column, bands[column]) if bands.get(column) else as_labels(table, column)
        for column in [*defaults, *bands]
        if column and column not in (roles.get("task"), roles.get("condition"))
    }
    if "subject" in roles:
        identifiers = _find(table, request.columns.get("subject", "")) or [roles["subject"]]
    else:
        # A column `id` that was not named as the trials' may well be the subjects'.
        known = [column for role, column in roles.items() if role != "trial_id" or role in request.columns]
        by_trial = _values(table, roles, outcome, repeated=True)[2]
        identifiers = implied_subject(table, [*known, *groups], by_trial=by_trial, notes=notes)
    unused = [column for column in table.columns if column not in {*roles.values(), *groups, *identifiers}]
    subject = subjects_of(table, identifiers, [name for name in unused if name != ROW], notes)
    cell = pd.concat([subject, *labels.values(), *groups.values()], axis=1, ignore_index=True)
    repeated = bool(cell.dropna().duplicated().any())
    value, n, by_trial = _values(table, roles, outcome, repeated=repeated)
    needed = {roles.get("subject", "subject"): subject} | {roles[role]: own for role, own in labels.items()}
    kept = complete_rows(table, needed | groups | {roles[outcome]: value}, notes)
    if by_trial:
        notes += unscored_kinds(table, [name for name in unused if name not in (FILE, ROW)], value)
    if repeated and n[kept].isna().any():
        notes.append("Some subjects have several rows with no number of trials, which count equally.")
    if varied := [name for name in unused if name != ROW]:
        notes.append(f"Averaged over the columns {listed(varied)}. Split by one with --by COLUMN.")
    if request.task and "task" in labels:
        notes.append(f"Its column '{roles['task']}' names the tasks, so --task is not used for it.")
    rows = pd.DataFrame({"task": request.task, "condition": "", "subject": subject, "value": value, "n": n})
    rows = rows.assign(**labels)
    rows["measure"] = RELATIONAL if outcome == "relational" else ACCURACY
    rows["chance"] = as_proportions(table, roles["chance"]) if "chance" in roles else np.nan
    if request.chance is not None:
        refuse_rows(
            table,
            (rows["chance"] - request.chance).abs() > 0.005,
            "has another chance level than --chance gives. Leave out the option, or correct the column.",
        )
        rows["chance"] = rows["chance"].fillna(request.chance)
    rows["id"] = as_labels(table, roles["trial_id"]) if by_trial and "trial_id" in roles else None
    return rows.loc[kept], pd.DataFrame(groups, index=table.index).loc[kept]


def _subjects(rows: pd.DataFrame, groups: pd.DataFrame) -> str:
    named = rows["subject"].nunique()
    in_groups = (~pd.concat([groups, rows["subject"]], axis=1).duplicated()).sum()
    return f"{named:,} subject(s)" + f", or {in_groups:,} counting each group's apart" * int(
        in_groups > named
    )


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


def _values(
    table: pd.DataFrame, roles: Mapping[str, str], outcome: str, *, repeated: bool
) -> tuple[pd.Series, pd.Series, bool]:
    """Return each row's score and number of trials, and whether the rows are single trials."""
    column, ones = roles[outcome], pd.Series(1.0, index=table.index)
    if score_kind(table, column) != "numbers":
        return as_booleans(table, column), ones, True
    n = as_counts(table, roles["n_trials"]) if "n_trials" in roles else ones * np.nan
    binary = as_numbers(table, column).dropna().isin([0, 1]).all()
    # With one row each, 0 and 1 may be whole subjects' proportions, and then the trials are not known.
    if binary and (repeated or (outcome == "correct" and "n_trials" not in roles)):
        return as_booleans(table, column), ones, True
    if outcome != "correct":
        return as_proportions(table, column), n.where(n > 0), False
    if "n_trials" not in roles:
        raise CogrelError(
            f"{where(table, (~as_numbers(table, column).fillna(0).isin([0, 1])).idxmax())}: '{column}' is "
            "neither 0 nor 1. For counts, add --column n_trials=NAME; for proportions, use "
            f"--column accuracy={column}; for codes, use --correct-value; and leave the cell empty for no "
            "response."
        )
    right = as_counts(table, column)
    refuse_rows(table, right > n, "has more correct trials than trials. Correct that row.")
    return right / n.where(n > 0), n, False


def banded(table: pd.DataFrame, column: str, spec: str) -> pd.Series:
    """Sort numbers into bands such as 3-4,5-6. A band includes both ends, and 4.9 counts as 4, as ages do."""
    whole = np.floor(as_numbers(table, column))
    labels, taken = pd.Series(np.nan, index=table.index, dtype=object), set[int]()
    for band in map(str.strip, spec.split(",")):
        ends = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", band)
        members = set(range(int(ends[1]), int(ends[2] or ends[1]) + 1)) if ends else set()
        if not members or members & taken:
            raise CogrelError(
                f"--by {column}={spec}: '{band}' is not a range of whole numbers, or overlaps another. "
                f"Write it as in --by {column}=3-4,5-6."
            )
        labels[whole.isin(members)] = band
        taken |= members
    if (outside := whole.notna() & labels.isna()).any():
        raise CogrelError(
            f"{where(table, outside.idxmax())}: '{column}' is {whole[outside].iloc[0]:g}, which is in no "
            f"band of {spec}. Add a band for it."
        )
    return labels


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
