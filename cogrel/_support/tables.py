"""Reading tables from delimited text or .xlsx, and writing CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from cogrel._support.columns import cell_text, is_number, where
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, read_text

MAX_BYTES = 200_000_000
# Commas come last because they also occur inside numbers and names, so they lose a tie.
_SEPARATORS = "\t;|,"
_FORMULA = re.compile(r"'*[=+\-@]")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?(e[+-]?\d+)?")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.I)

Row = tuple[int, list[str]]


def read_table(path: Path) -> pd.DataFrame:
    """Read a delimited text file or an .xlsx workbook as stripped text, with "" for an empty cell.

    The index is each row's line (or sheet row) in the file, counted from 1. Titles above the header,
    empty rows and unnamed empty columns are left out.
    """
    if _is_workbook(path):
        rows, attrs = _sheet_rows(path), {"unit": "row"}
    else:
        rows, separator = _text_rows(path)
        attrs = {"unit": "line", "separator": separator}
    rows = [row for row in rows if any(cell.strip("-") for cell in row[1])]
    if not rows:
        raise CogrelError(f"{path}: is empty. It needs a header row and then the data.")
    table = _frame(rows[_header_position(rows) :], f"{path}, {attrs['unit']}")
    table.attrs = {"source": str(path), **attrs}
    _refuse_summary_row(table)
    return table


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write `csv_text` in UTF-8, atomically."""
    with atomic(path) as partial:
        partial.write_text(csv_text(frame), encoding="utf-8", newline="")


def csv_text(frame: pd.DataFrame) -> str:
    """Return CSV without the index. Text that a spreadsheet would run as a formula gets an apostrophe."""
    safe = frame.copy()
    for column in frame.columns:
        if not pd.api.types.is_numeric_dtype(frame[column]):
            safe[column] = frame[column].astype(object).map(_escape)
    return safe.rename(columns=_escape).to_csv(index=False, lineterminator="\n")


def _escape(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip().replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def _unescape(value: object) -> str:
    text = cell_text(value)
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _is_workbook(path: Path) -> bool:
    start = b""
    # `read_text` explains a file that cannot be opened.
    with suppress(OSError), path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise CogrelError(f"{path}: is an old or password-protected workbook. Save it as .xlsx or CSV.")
    return start == b"PK\x03\x04"


def _sheet_rows(path: Path) -> list[Row]:
    import openpyxl

    try:
        # openpyxl warns about styles and extensions, which hold no data.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            values = openpyxl.load_workbook(file, data_only=True)
            formulas = openpyxl.load_workbook(file)
    except Exception as error:  # A damaged archive fails in zipfile, the XML parser or openpyxl itself.
        raise CogrelError(
            f"{path}: is not a readable .xlsx workbook ({error}). Save it again as .xlsx or CSV."
        ) from None
    sheets = {
        sheet.title: [[_unescape(value) for value in row] for row in sheet.iter_rows(values_only=True)]
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    }
    names = [name for name, rows in sheets.items() if sum(_filled(row) > 1 for row in rows) > 1]
    names = names or [name for name, rows in sheets.items() if any(map(any, rows))]
    if len(names) > 1:
        raise CogrelError(
            f"{path}: has tables on several sheets ({', '.join(names)}). Save one as its own file."
        )
    if not names:
        return []
    sheet, rows = values[names[0]], sheets[names[0]]
    for row in formulas[sheet.title].iter_rows():
        for cell in row:
            saved = sheet[cell.coordinate]
            if cell.data_type == "f" and saved.value is None and saved.data_type == "n":
                raise CogrelError(
                    f"{path}, cell {cell.coordinate}: has a formula with no saved value. "
                    "Open the workbook in a spreadsheet program and save it again."
                )
    for merged in sheet.merged_cells.ranges:
        for below in rows[merged.min_row : merged.max_row]:
            below[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return list(enumerate(rows, start=1))


def _text_rows(path: Path) -> tuple[list[Row], str]:
    text = read_text(path, max_bytes=MAX_BYTES)
    if declared := re.match(r'"?sep=(.)"?[ ,;\t]*(?=\n|$)', text, re.I):
        text, separator = text[declared.end() :], declared[1]
    else:
        # csv.Sniffer, CleverCSV and DuckDB all pick the comma in some tables that have decimal commas.
        separator = max(_SEPARATORS, key=lambda candidate: _evenness(text[:100_000], candidate))
    try:
        return list(_split(text, separator, path)), separator
    except CogrelError:
        # The csv module allows spaces before an opening quote, but not after a closing one.
        text = re.sub(rf'" +(?={re.escape(separator)}|\n|$)', '"', text)
        return list(_split(text, separator, path)), separator


def _evenness(text: str, separator: str) -> float:
    """Return the share of rows that this separator splits into the commonest number of cells."""
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(rows, 200) if row)
    split = [count / widths.total() for width, count in widths.items() if width > 1]
    return max(split, default=1e-9 if separator == "," else 0)


def _split(text: str, separator: str, path: Path) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, [_unescape(cell) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise CogrelError(
            f"{path}, line {line}: a quotation mark is unclosed or out of place ({error}). "
            'Close it, and write a quotation mark inside a cell as "".'
        ) from None


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _header_position(rows: list[Row]) -> int:
    """Find the header: the first row with as many filled cells as most rows. Titles have fewer."""
    counts = Counter(_filled(cells) for _, cells in rows)
    usual = max(counts, key=lambda count: (counts[count], count))
    for position, (line, cells) in enumerate(rows):
        comment = cells[0].startswith("# ") and len(cells) != len(rows[-1][1])
        if _filled(cells) < max(usual, min(2, max(counts))) or comment:
            continue
        # Numbers mean data, so the header is the short row above: R and pandas leave one name out.
        if position and rows[position - 1][0] == line - 1 and any(map(is_number, cells)):
            return position - 1
        return position
    return 0


def _frame(rows: list[Row], place: str) -> pd.DataFrame:
    (header_line, header), *body = rows
    named = [position for position, name in enumerate(header) if name]
    for name, times in Counter(header[position] for position in named).items():
        if times > 1:
            raise CogrelError(
                f"{place} {header_line}: {times} columns are called '{name}'. Rename or remove one."
            )
    unnamed = [position for position in range(named[0], len(header)) if not header[position]]
    records = {}
    for line, cells in body:
        # Files that were joined end to end repeat their header.
        if (cells == header and len(named) > 1) or (cells[0].startswith("# ") and len(cells) <= named[-1]):
            continue
        if len(cells) <= named[-1] or any(cells[len(header) :]):
            count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
            raise CogrelError(
                f"{place} {line}: has {count}, but the header on line "
                f"{header_line} has {len(header)}. Give every row one cell for each column, put quotes "
                "around a cell that contains the separator, and remove notes below the table."
            )
        for position in unnamed:
            if position < len(cells) and cells[position]:
                raise CogrelError(
                    f"{place} {line}: '{cells[position][:60]}' is in column {position + 1}, which has no "
                    "name in the header. Name the column, or remove the value."
                )
        records[line] = cells
    # Unnamed columns on the left are the row names that R and pandas write.
    kept = [p for p in range(named[0]) if any(cells[p] for cells in records.values())] + named
    return pd.DataFrame(
        [[cells[position] for position in kept] for cells in records.values()],
        index=pd.Index(list(records), dtype="int64"),
        columns=[header[position] or f"(column {position + 1})" for position in kept],
        dtype=object,
    )


def _refuse_summary_row(table: pd.DataFrame) -> None:
    if len(table) < 3:
        return
    last, others = table.iloc[-1], table.iloc[:-1]
    column = next(column for column in table.columns if last[column])
    label = last[column]
    if not _SUMMARY.fullmatch(label) or (others[column] == label).any():
        return
    if "total" in label.lower() or ((last == "") & (others != "").all()).any():
        raise CogrelError(
            f"{where(table, table.index[-1])}: '{label}' looks like a summary of the rows above, and would "
            "be counted as data. Remove that row, or rename it if it is data."
        )
