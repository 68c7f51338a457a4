"""Which column of a lab's table holds the score, and which tells its subjects apart."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from cogrel._support.columns import as_labels, as_numbers, column_kind, first_column, where
from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel.analysis.reading.files import FILE, SHEET
from cogrel.analysis.reading.recoding import COLUMN, ROW
from cogrel.analysis.reading.structure import is_site, is_time, may_name_subjects, shared_identifiers

ROLES = {
    "subject": ("subject", "participant", "subject_id", "participant_id", "participant_private_id"),
    "correct": ("correct", "n_correct"),
    "accuracy": ("accuracy", "prop_correct", "proportion_correct"),
    "relational": ("relational", "relational_choice", "prop_relational"),
    "n_trials": ("n_trials", "trials"),
    "task": ("task",),
    "condition": ("condition",),
    "chance": ("chance",),
    "trial_id": ("trial_id", "id"),
}
"""What a column can mean, with the names under which it is found without being told."""
OUTCOMES = ("correct", "accuracy", "relational")
SCORE_NAMES = [name for role in OUTCOMES for name in ROLES[role]]


def find_roles(table: pd.DataFrame, told: Mapping[str, str]) -> dict[str, str]:
    """Return the column of each role that the table has. Just one of them is among `OUTCOMES`."""
    guessed = {role: found for role, names in ROLES.items() if (found := first_column(table, *names))}
    ignored = OUTCOMES if told.keys() & OUTCOMES else ()
    roles = {r: c for r, c in guessed.items() if r not in ignored and c not in told.values()} | dict(told)
    if {"correct", "n_trials", "accuracy"} <= roles.keys() and _counts_give_accuracy(table, roles):
        del roles["accuracy"]
    outcomes = [role for role in OUTCOMES if role in roles]
    if not outcomes:
        raise CogrelError(
            f"{where(table)}: has no column of scores. It has {listed(table.columns, 20)}. Name it with "
            "--column correct=NAME (by trial, or as counts), accuracy=NAME (proportions) or relational=NAME "
            "(a preference). For a column for each trial, list them, as in correct=t1,t2 or 'correct=t*'."
        )
    if len(outcomes) > 1:
        first, second = (roles[role] for role in outcomes[:2])
        raise CogrelError(
            f"{where(table)}: either '{first}' or '{second}' could be the score. Choose one, as in "
            f"--column {outcomes[0]}={first}."
        )
    return roles


def _counts_give_accuracy(table: pd.DataFrame, roles: Mapping[str, str]) -> bool:
    if any(column_kind(table, roles[role]) != "numbers" for role in ("correct", "accuracy")):
        return False
    right, n, stated = (as_numbers(table, roles[role]) for role in ("correct", "n_trials", "accuracy"))
    return not ((right / n - stated).abs() > 0.0051).any()


def implied_subject(
    table: pd.DataFrame, used: Collection[str], *, by_trial: bool, notes: list[str]
) -> list[str]:
    """Return the columns that stand for a subject in a table with no such column: none, for one animal."""
    origins = [name for name in (FILE, SHEET, ROW) if name in table]
    others = [name for name in table if name not in {*used, *origins, COLUMN}]
    doubtful = [name for name in others if may_name_subjects(table, name)]
    # Rows of totals could be one animal's sessions or many animals.
    has_sessions = any(map(is_time, others)) or ROW in origins or len(table) == table.attrs.get("tables", 1)
    if doubtful or not (by_trial or has_sessions):
        guess = f" Is it '{doubtful[0]}'?" if doubtful else ""
        raise CogrelError(
            f"{where(table)}: has no 'subject' column.{guess} It has {listed(table.columns, 20)}. Name it "
            "with --column subject=NAME or, if a file holds one subject, give --column subject=file."
        )
    if ROW in origins and any(map(is_time, others)):
        origins.remove(ROW)
    taken = f"each {origins[-1]} is taken as a subject" if origins else "all rows are taken as one subject's"
    notes.append(f"There is no 'subject' column, so {taken}. --column subject=NAME names one.")
    return origins


def subjects_of(
    table: pd.DataFrame, columns: Sequence[str], others: Sequence[str], notes: list[str]
) -> pd.Series:
    """Return each row's subject, from the `columns` that identify it and any site among `others`."""
    subject = pd.Series("1", index=table.index, dtype=object)
    for place, column in enumerate(columns):
        subject = subject + "/" + as_labels(table, column) if place else as_labels(table, column)
    for column, count in shared_identifiers(table, others, subject).items():
        repeat = f"{count:,} identifier(s) repeat across '{column}'"
        if is_site(column):
            subject = as_labels(table, column).fillna("") + "/" + subject
            notes.append(
                f"{repeat}, and are taken as different subjects. If they are not, rename that column."
            )
        else:
            notes.append(
                f"{repeat}, and are taken as the same subjects. If they are not, give "
                f'--column "subject={",".join([column, *columns])}".'
            )
    return subject
