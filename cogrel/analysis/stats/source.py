"""Loading what `stats` is to analyse: cogrel's results, or a lab's tables."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from cogrel._support.columns import (
    as_booleans,
    as_counts,
    find_column,
    first_column,
    optional_labels,
    refuse_rows,
    require_column,
    where,
)
from cogrel._support.errors import CogrelError
from cogrel.analysis.reading.recoding import gather, mark_correct, named_columns
from cogrel.analysis.reading.roles import ROLES, SCORE_NAMES
from cogrel.analysis.reading.structure import is_site, shared_identifiers, unscored_kinds
from cogrel.analysis.reading.table import Reading, Source, rows_read, trial_rows
from cogrel.results.participants import all_participants, participant_rows
from cogrel.results.rows import notice_lines
from cogrel.results.runs import MARKER
from cogrel.results.selection import current_cells
from cogrel.results.store import results_table

_RESULTS = ("subject", "suite", "task", "condition", "run", "n_trials", "n_correct")
_NAME = re.compile(r"`([^`]+)`|([^\W\d][\w.]*)(?![\w.]|\s*\()")


def is_results_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and (Path(source) / MARKER).is_file()


def load(
    sources: Sequence[Source], reading: Reading, columns: Mapping[str, str], formula: str, notes: list[str]
) -> pd.DataFrame:
    """Return the rows to analyse. `formula` is only searched for the columns that it names."""
    if not sources:
        raise CogrelError("There is nothing to analyse. Give a results folder or a table.")
    scores = _names(formula.partition("~")[0]) or SCORE_NAMES
    if len(sources) > 1 and any(map(is_results_folder, sources)):
        raise CogrelError("A results folder is analysed alone. Join several with `cogrel merge`.")
    if is_results_folder(sources[0]):
        table = _folder(Path(sources[0]))
    else:
        given = [part.strip() for name in scores for part in columns.get(name, "").split(",") if part]
        table = reading.table(sources, given or scores, notes)
    read = rows_read(table)
    table = trial_rows(with_derived(table), reading.conditions(table), _names(formula), notes)
    for name, text in columns.items():
        found = named_columns(table, text)
        table = (
            gather(table, found, name, notes) if len(found) > 1 else table.assign(**{name: table[found[0]]})
        )
    score = first_column(table, *scores)
    if reading.right_answers:
        table = mark_correct(table, score or require_column(table, scores[0]), reading.right_answers, notes)
    if not is_results(table):
        _describe(table, read, score, formula, notes)
    return table


def _describe(table: pd.DataFrame, read: str, score: str | None, formula: str, notes: list[str]) -> None:
    """Say how many rows and subjects there are, and name those that may not be what they seem."""
    groupings = [_names(text) for text in re.findall(r"\|([^|()]+)", formula)]
    subject = first_column(table, *ROLES["subject"], *(names[-1] for names in groupings if names))
    whose = f", with {table[subject].replace('', None).nunique():,} values of '{subject}'" if subject else ""
    notes.insert(0, f"{read}, and chose {len(table):,}{whose}.")
    if subject and formula:
        notes += _shared_identifiers(table, subject, groupings)
    if score:
        used = {score, subject, *(find_column(table, name) for name in _names(formula))}
        # A response that is not right or wrong cannot show which rows are screens.
        with suppress(CogrelError):
            notes += unscored_kinds(table, [c for c in table if c not in used], as_booleans(table, score))


def _names(formula: str) -> list[str]:
    return [quoted or plain for quoted, plain in _NAME.findall(formula)]


def _folder(folder: Path) -> pd.DataFrame:
    models, people = model_results(folder), participant_rows(folder)
    table = pd.DataFrame([*([] if models is None else models.to_dict("records")), *people])
    table.attrs = {"source": str(folder)}
    if table.empty:
        raise CogrelError(f"{where(table)}: has no rows of data to analyse.")
    return table


def with_derived(table: pd.DataFrame) -> pd.DataFrame:
    """cogrel's own results gain the columns model, n_wrong, elogit and obs."""
    if not is_results(table):
        return table
    correct = as_counts(table, require_column(table, "n_correct"))
    wrong = as_counts(table, require_column(table, "n_trials")) - correct
    refuse_rows(table, wrong < 0, "has more correct trials than trials. Correct it.")
    derived = {
        "model": table[require_column(table, "subject")]
        .astype(object)
        .mask(is_participant(table), group_names(table)),
        "n_wrong": wrong,
        "elogit": np.log((correct + 0.5) / (wrong + 0.5)),
        "obs": np.arange(len(table)),
    }
    return table.assign(**{name: values for name, values in derived.items() if not find_column(table, name)})


def _shared_identifiers(table: pd.DataFrame, subject: str, groupings: list[list[str]]) -> list[str]:
    columns = [[find_column(table, name) for name in names] for names in groupings]
    nested = {name for names in columns if subject in names for name in names}
    sites = [name for name in table if is_site(name) and name not in {subject, *nested}]
    return [
        f"{count:,} value(s) of '{subject}' repeat across '{site}', and are taken as the same. If they are "
        f"different subjects, a formula needs (1|{site}:{subject}) and not (1|{subject})."
        for site, count in shared_identifiers(table, sites, table[subject]).items()
    ]


def model_results(folder: Path) -> pd.DataFrame | None:
    """Return a folder's table of models, or None if it holds only participants."""
    return None if all_participants(folder) and not current_cells(folder) else results_table(folder)


def group_name(group: str, simulated: bool) -> str:
    name = f"participants: {group}" if group else "participants"
    return f"{name} (simulated)" if simulated else name


def is_participant(table: pd.DataFrame) -> pd.Series:
    return optional_labels(table, "kind").str.casefold() == "participant"


def is_simulated(table: pd.DataFrame) -> pd.Series:
    if column := find_column(table, "simulated"):
        return table[column].astype(str).str.casefold().isin(["true", "1", "1.0"])
    return pd.Series(False, index=table.index)


def group_names(table: pd.DataFrame) -> pd.Series:
    """Name each row's group of participants. Simulated ones are never in a group with real ones."""
    if not is_participant(table).any():
        return pd.Series("", index=table.index, dtype=object)
    pairs = zip(optional_labels(table, "group"), is_simulated(table), strict=True)
    return pd.Series([group_name(*pair) for pair in pairs], index=table.index, dtype=object)


def simulated_note(names: Iterable[object]) -> list[str]:
    if count := len(set(names)):
        return [f"{count} participant(s) are simulated: their responses came from a script, not from anyone."]
    return []


def participant_notes(table: pd.DataFrame) -> list[str]:
    """Say what the rows of participants are, in results or in their table of trials."""
    name, people = first_column(table, "participant", "subject"), is_participant(table)
    notes = simulated_note(table.loc[is_simulated(table), name]) if name else []
    if is_results(table) and people.any():
        notes.append(
            "Each group of participants counts as a model, and its members as runs. They may have met fewer "
            "trials than the models: `cogrel compare` uses only shared ones. --where chooses rows."
        )
    return notes


def result_notices(table: pd.DataFrame) -> list[str]:
    """Repeat what `evaluate` found of each condition, such as its overlap with training."""
    if not is_results(table):
        return []
    names = ("subject", "suite", "task", "condition", "notices")
    return notice_lines(pd.DataFrame({name: optional_labels(table, name) for name in names}))


def is_results(table: pd.DataFrame) -> bool:
    """Say whether a table has the shape of results.csv."""
    return all(find_column(table, name) for name in _RESULTS)
