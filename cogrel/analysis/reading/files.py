"""From a file, a folder or a pattern to one table."""

import glob
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from cogrel._support.columns import columns_like, find_column, name_key
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import WESTERN
from cogrel._support.lists import listed, natural_order
from cogrel._support.tables import Sheet, read_sheets, with_tables

FILE, SHEET = "file", "sheet"
"""The columns that say where each row of several tables came from."""
_TABLES, _TEXTS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls"), (".txt", ".dat")


def read_files(
    sources: Sequence[Path],
    *,
    scores: Sequence[str],
    sheets: Sequence[str],
    encoding: str | None,
    notes: list[str],
) -> pd.DataFrame:
    """Stack every table that is named. Among several, only those with one of the columns `scores` count."""
    paths = list({path.resolve(): path for source in sources for path in _paths(source, notes)}.values())
    found = [
        sheet
        for path in paths
        for sheet in _chosen(read_sheets(path, encoding=encoding), scores, sheets, notes)
    ]
    if sheets and not any(sheet.name for sheet in found):
        raise CogrelError(f"{sources[0]}: is not a workbook, so it has no sheets. Leave out --sheet.")
    if not encoding:
        notes += _encoding_note(found)
    if len(found) == 1:
        return found[0].table()
    root = Path(os.path.commonpath([path.absolute().parent for path in paths]))
    scored = [sheet for sheet in found if _has_data(sheet, scores)] or found
    if len(scored) < len(found):
        others = [_place(sheet, root) for sheet in found if not _has_data(sheet, scores)]
        notes.append(f"Left out {len(others)} file(s) with no rows or no column of scores: {listed(others)}.")
    table = _stacked(scored, root, notes)
    table.attrs["source"] = str(sources[0] if len(sources) == 1 and sources[0].exists() else root)
    return table


def _paths(source: Path, notes: list[str]) -> list[Path]:
    if source.is_dir():
        return _in_folder(source, notes)
    if source.exists() or not glob.has_magic(str(source)):
        return [source]
    matched = natural_order(glob.glob(str(source.expanduser()), recursive=True))  # noqa: PTH207 - may be absolute
    if paths := [path for path in map(Path, matched) if path.is_file() and not _is_hidden(path)]:
        return paths
    raise CogrelError(f"{source}: matches no file. Check the folder and the pattern.")


def _is_hidden(path: Path) -> bool:
    """Excel keeps a file ~$NAME beside each workbook that is open."""
    return path.name.startswith((".", "~$"))


def _in_folder(folder: Path, notes: list[str]) -> list[Path]:
    entries = [folder / name for name in natural_order(path.name for path in folder.iterdir())]
    entries = [path for path in entries if not _is_hidden(path)]
    # Beside CSV files or workbooks, text files are logs and notes.
    for suffixes in (_TABLES, _TEXTS):
        if paths := [path for path in entries if path.suffix.lower() in suffixes and path.is_file()]:
            if others := [path.name for path in sorted(set(entries) - set(paths))]:
                notes.append(f"Not read from the folder: {listed(others)}. A pattern chooses other files.")
            return paths
    raise CogrelError(
        f"{folder}: holds neither tables nor cogrel's results. For tables in folders below it, give a "
        f"pattern such as '{folder}/**/*.csv'. For results, run `cogrel evaluate` with it as --out."
    )


def _has_scores(sheet: Sheet, scores: Sequence[str]) -> bool:
    return any(columns_like(sheet.header, name) for name in scores)


def _has_data(sheet: Sheet, scores: Sequence[str]) -> bool:
    return len(sheet.rows) > 1 and _has_scores(sheet, scores)


def _chosen(
    sheets: list[Sheet], scores: Sequence[str], asked: Sequence[str], notes: list[str]
) -> list[Sheet]:
    if not sheets[0].name:
        return sheets
    if asked:
        names = {name for text in asked for name in _sheet_names(sheets, text)}
        chosen = [sheet for sheet in sheets if sheet.name in names]
    else:
        tables = with_tables(sheets)
        chosen = [sheet for sheet in tables if _has_scores(sheet, scores)] or tables
        if len(chosen) > 1:
            raise CogrelError(
                f"{sheets[0].path}: has tables on several sheets ({listed((s.name for s in chosen), 30)}). "
                "Choose one with --sheet NAME. To read several as one table, repeat it or give --sheet '*'."
            )
    used = [sheet.name for sheet in chosen]
    if unused := [sheet.name for sheet in sheets if sheet.rows and sheet.name not in used]:
        notes.append(f"Read the sheet(s) {listed(used)}, and not {listed(unused)}. --sheet chooses.")
    return chosen


def _sheet_names(sheets: list[Sheet], text: str) -> list[str]:
    """Find sheets by a name, a pattern, or else a position from 1."""
    names, wanted = [sheet.name for sheet in sheets], text.strip().casefold()
    found = [name for name in names if name.strip().casefold() == wanted]
    found = found or [name for name in names if fnmatchcase(name.casefold(), wanted)]
    found = found or [name for number, name in enumerate(names, 1) if str(number) == wanted]
    if not found:
        raise CogrelError(f"{sheets[0].path}: has no visible sheet '{text}'. {suggest(text, names)}")
    return found


def _encoding_note(sheets: list[Sheet]) -> list[str]:
    """Any bytes pass for Windows-1252, so show the user a word by which to tell."""
    for sheet in (sheet for sheet in sheets if sheet.encoding == WESTERN):
        for cell in (cell for _, cells in sheet.rows for cell in cells if not cell.isascii()):
            return [
                f"{sheet.path.name} is not in UTF-8, and was read as Western European text, which gives "
                f"'{cell[:40]}'. If that is garbled, give --encoding, such as cp1251 for Cyrillic."
            ]
    return []


def _place(sheet: Sheet, root: Path) -> str:
    file = sheet.path.absolute().relative_to(root).as_posix()
    return f"{file}, sheet {sheet.name}" if sheet.name else file


def _stacked(sheets: list[Sheet], root: Path, notes: list[str]) -> pd.DataFrame:
    """Match columns by name. The index names each row's file and line."""
    spellings: dict[str, str] = {}
    first_with: dict[int, str] = {}
    tables, copies, labels, origins = [], [], [], []
    for sheet in sheets:
        table, place = sheet.table(), _place(sheet, root)
        renamed = [spellings.setdefault(name_key(name), name) for name in table.columns]
        tables.append(table.set_axis(renamed, axis=1) if len(set(renamed)) == len(renamed) else table)
        labels += [f"{place}, {'row' if sheet.name else 'line'} {line}" for line in table.index]
        file = sheet.path.absolute().relative_to(root).with_suffix("").as_posix()
        origins += [(file, sheet.name)] * len(table)
        original = first_with.setdefault(hash(tuple(tuple(cells) for _, cells in sheet.rows)), place)
        if original != place:
            copies.append(f"{place} and {original}")
    stacked = pd.concat(tables, ignore_index=True)
    if partial := [name for name in stacked if stacked[name].isna().any()]:
        notes.append(f"Only some of the tables have the column(s) {listed(partial)}.")
    if copies:
        notes.append(f"Both count, though their contents are the same: {listed(copies, 4)}. Remove any copy.")
    stacked = stacked.fillna("")
    added = pd.DataFrame(origins, columns=[FILE, SHEET], dtype=object)
    added = added[[name for name in added if added[name].nunique() > 1 and not find_column(stacked, name)]]
    stacked = pd.concat([stacked, added], axis=1).set_axis(pd.Index(labels, dtype=object))
    separators = {sheet.separator for sheet in sheets}
    stacked.attrs = {"unit": "file", "separator": ";" if ";" in separators else "", "tables": len(tables)}
    return stacked
