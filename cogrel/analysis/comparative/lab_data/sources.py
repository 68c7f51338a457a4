"""The tables that --data names, and what the user said of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cogrel._support.columns import find_column, first_column, name_key, where
from cogrel._support.errors import CogrelError, suggest
from cogrel.analysis.reading.files import FILE
from cogrel.analysis.reading.recoding import COLUMN, ROW, named_columns
from cogrel.analysis.reading.roles import OUTCOMES, ROLES, SCORE_NAMES
from cogrel.analysis.reading.table import Reading, Source
from cogrel.analysis.stats.source import is_results_folder, with_derived


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user said of their tables."""

    columns: Mapping[str, str]
    by: Sequence[str]
    task: str
    chance: float | None
    reading: Reading


def load_tables(sources: Sequence[Source], request: Request) -> list[tuple[pd.DataFrame, list[str]]]:
    """Return each table with its notes."""
    for role in request.columns:
        if role not in ROLES:
            raise CogrelError(f"A column cannot be mapped to '{role}'. {suggest(role, ROLES)}")
    loaded = [_load([source], request) for source in sources]
    if _one_subject_each([table for table, _ in loaded], sources, request):
        loaded = [_load(sources, request)]
        loaded[0][1].append("Each file holds one subject, so they are one group. --by file keeps them apart.")
    _require_names([table for table, _ in loaded], request)
    return loaded


def _load(sources: Sequence[Source], request: Request) -> tuple[pd.DataFrame, list[str]]:
    if is_results_folder(sources[0]):
        raise CogrelError(f"{sources[0]}: is a folder of results, but --data takes tables. Give it as DIR.")
    told = [name for role, name in request.columns.items() if role in OUTCOMES]
    scores = [part.strip() for name in told for part in (name, *name.split(","))] or SCORE_NAMES
    notes: list[str] = []
    table = with_derived(request.reading.table(sources, scores, notes))
    if FILE in (*request.columns.values(), *request.by) and not find_column(table, FILE):
        table[FILE] = name_of(table)
    return table, notes


def name_of(table: pd.DataFrame) -> str:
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


def columns_named(table: pd.DataFrame, text: str) -> list[str]:
    """Return what `named_columns` does, or none for a table that lacks them."""
    try:
        return named_columns(table, text)
    except CogrelError:
        return []


def _require_names(tables: Sequence[pd.DataFrame], request: Request) -> None:
    """Tables from several labs may name things differently, so a name need only be in one of them."""
    splits = [entry.partition("=")[0].strip() for entry in request.by]
    filters = [condition.column for table in tables for condition in request.reading.conditions(table)]
    scores = [name for role, name in request.columns.items() if role in OUTCOMES]
    is_wide = any(len(columns_named(table, name)) > 1 for table in tables for name in scores)
    gained = (COLUMN, ROW) if is_wide else ()
    for name in (*request.columns.values(), *splits, *filters):
        if name not in gained and not any(columns_named(table, name) for table in tables):
            named_columns(tables[0], name)  # It says which name is missing, and suggests another.
