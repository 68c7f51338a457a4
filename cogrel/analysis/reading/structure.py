"""What a table's rows really are: screens between the trials, and identifiers that two subjects share."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from cogrel._support.columns import find_column, name_key
from cogrel._support.lists import listed

# For the column in which Gorilla or jsPsych names the kind of each row: the kinds that are not trials.
_SCREENS = {
    "Zone Type": r"(?!response_).*",
    "Response Type": r"(?!response$).*",
    "trial_type": r"fullscreen|preload|instructions|browser-check|call-function|external-html|resize"
    r"|virtual-chinrest|initialize-(camera|microphone)|webgazer-.*",
}
_TIME = re.compile(r"session|block|trial|day|date|time|week|phase|stage|order|visit|round|index|^\(column")
_SITE = re.compile(
    r"(test(ing)?)?(site|lab|laboratory|school|centre|center|zoo|facility|institution|cohort)(id|name)?"
)
_DESIGN = re.compile(r"condition|task|treatment")
_WHO = re.compile(r"subj|partic|animal|individual|name$|id$|^pp|bird|pigeon|monkey|ape$|child|infant|baby")
_MOST_KINDS, _FEWEST_ROWS = 30, 8


def drop_screens(table: pd.DataFrame, chosen: Collection[str], notes: list[str]) -> pd.DataFrame:
    """Leave out the rows that a known platform marks as no trial, unless that column is in `chosen`."""
    for name, pattern in _SCREENS.items():
        column = find_column(table, name)
        if column is None or name_key(column) in map(name_key, chosen):
            continue
        # Other tables than Gorilla's may have a column of that name.
        if name == "Response Type" and not find_column(table, "Participant Private ID"):
            continue
        kinds = _cells(table, column)
        screens = kinds.isin([kind for kind in kinds.unique() if re.fullmatch(pattern, kind)])
        if screens.any() and not screens.all():
            counts = kinds[screens].replace("", "empty").value_counts()
            notes.append(
                f"Left out {screens.sum():,} rows that are not trials, by '{column}': "
                f"{listed(f'{kind} ({count:,})' for kind, count in counts.items())}. "
                f'To choose the rows yourself, give --where "{column}=VALUE".'
            )
            table = table[~screens]
    return table


def unscored_kinds(table: pd.DataFrame, columns: Sequence[str], correct: pd.Series) -> list[str]:
    """Name the kinds of row whose score never varies, where that would be most unlikely of trials."""
    notes = []
    for column in columns:
        if not 1 < table[column].nunique() <= _MOST_KINDS:
            continue
        kinds = correct.groupby(_cells(table, column)).agg(["mean", "count"])
        varies = kinds["mean"].between(0, 1, inclusive="neither")
        if not varies.any():
            continue
        usual = np.average(kinds["mean"][varies], weights=kinds["count"][varies])
        fixed = kinds[~varies & (kinds["count"] >= _FEWEST_ROWS)]
        odd = fixed[(1 - (fixed["mean"] - usual).abs()) ** fixed["count"] < 1e-4]
        if len(odd):
            shown = listed(f"'{kind}' ({count:,})" for kind, count in odd["count"].items())
            notes.append(
                f"The score never varies in the rows whose '{column}' is {shown}. They are counted. If they "
                f'are not trials, give --where "{column}!={odd.index[0]}".'
            )
    return notes


def _cells(table: pd.DataFrame, column: str) -> pd.Series:
    return table[column].astype(object).fillna("").astype(str)


def is_time(column: str) -> bool:
    return bool(_TIME.search(name_key(column)))


def is_site(column: str) -> bool:
    return bool(_SITE.fullmatch(name_key(column)))


def _runs(values: pd.Series) -> int:
    codes = pd.factorize(values)[0]
    return 1 + int((codes[1:] != codes[:-1]).sum())


def may_name_subjects(table: pd.DataFrame, column: str) -> bool:
    """Say whether a column is named like an identifier, or its values come in long runs, as identifiers do.

    This decides when to stop and ask who the subjects are, so it errs towards yes and needs no scores.
    `stats.dependence.repeated_units` is stricter, and asks whether the rows that share a value are alike.
    """
    cells = _cells(table, column)
    shares = cells.value_counts(normalize=True)
    if len(shares.drop("", errors="ignore")) < 2 or is_time(column):
        return False
    runs_if_shuffled = 1 + (len(table) - 1) * (1 - (shares**2).sum())
    runs = _runs(cells)
    return (
        bool(_WHO.search(name_key(column)))
        or runs == len(shares) < len(table) / 2
        or runs < runs_if_shuffled / 3
    )


def shared_identifiers(table: pd.DataFrame, columns: Sequence[str], subject: pd.Series) -> dict[str, int]:
    """Count the identifiers that recur across each column which is a site, or cuts the table into parts."""
    found = {}
    for column in columns:
        values = table[column].mask(table[column] == "")
        levels = values.nunique()
        within = is_time(column) or _DESIGN.search(name_key(column))
        in_parts = not within and subject.nunique() > 1 and _runs(values) == levels < len(table) / 2
        if levels > 1 and (is_site(column) or in_parts):
            found[column] = int((values.groupby(subject).nunique() > 1).sum())
    return {column: count for column, count in found.items() if count}
