"""Reading tables from delimited text or .xlsx, and writing CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from cogrel._support.columns import cell_text, is_number, where
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, decoded
from cogrel._support.workbooks import is_workbook, worksheets

MAX_BYTES = 200_000_000
# Commas come last because they also occur inside numbers and names, so they lose a tie.
_SEPARATORS = "\t;|,"
_FORMULA = re.compile(r"'*[=+\-@]")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?(e[+-]?\d+)?")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.I)

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    """The cells of a text file, or of one sheet of a workbook, from its header down."""

    path: Path
    rows: list[Row]
    name: str = ""
    separator: str = ""
    encoding: str = ""
    fault: str = ""
    """Why it cannot be used, which matters only if it is chosen."""

    @property
    def header(self) -> list[str]:
        return self.rows[0][1] if self.rows else []

    def table(self) -> pd.DataFrame:
        """Return stripped text, with "" for an empty cell, indexed by each row's line from 1."""
        if self.fault:
            raise CogrelError(self.fault)
        if not self.rows:
            raise CogrelError(f"{self.path}: is empty. It needs a header row and then the data.")
        unit = f"sheet {self.name}, row" if self.name else "line"
        table = _frame(self.rows, f"{self.path}, {unit}")
        table.attrs = {"source": str(self.path), "unit": unit, "separator": self.separator}
        _refuse_summary_row(table)
        return table


def read_sheets(path: Path, *, encoding: str | None = None) -> list[Sheet]:
    """Read a delimited text file, or each visible sheet of an .xlsx workbook.

    Titles above the header, empty rows and unnamed empty columns are left out.
    """
    if is_workbook(path):
        return [
            Sheet(
                path, _from_header(enumerate(([*map(_unescape, row)] for row in rows), 1)), name, fault=fault
            )
            for name, rows, fault in worksheets(path)
        ]
    text, encoding = decoded(path, max_bytes=MAX_BYTES, encoding=encoding)
    if text.lstrip().startswith("*** Header Start ***"):
        raise CogrelError(
            f"{path}: is an E-Prime log, and not a table. Export a table from E-DataAid, as Excel text."
        )
    rows, separator = _text_rows(text, path)
    return [Sheet(path, _name_row_numbers(_from_header(rows), separator), "", separator, encoding)]


def with_tables(sheets: list[Sheet]) -> list[Sheet]:
    """Leave out the sheets that are empty or hold only a few remarks, unless all are so."""
    tables = [sheet for sheet in sheets if sum(_filled(cells) > 1 for _, cells in sheet.rows) > 1]
    return tables or [sheet for sheet in sheets if sheet.rows] or sheets[:1]


def read_table(path: Path) -> pd.DataFrame:
    """Read the one table of a file."""
    sheets = with_tables(read_sheets(path))
    if len(sheets) > 1:
        names = ", ".join(sheet.name for sheet in sheets)
        raise CogrelError(f"{path}: has tables on several sheets ({names}). Save one as its own file.")
    return sheets[0].table()


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write `csv_text` in UTF-8, atomically."""
    with atomic(path) as partial:
        partial.write_text(csv_text(frame), encoding="utf-8", newline="")


def empty_table(path: Path) -> None:
    """Leave only the header of a table that `write_table` wrote, if there is one."""
    if path.is_file():
        write_table(pd.read_csv(path, nrows=0), path)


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


def _text_rows(text: str, path: Path) -> tuple[list[Row], str]:
    # Gorilla ends its exports so.
    text = re.sub(r'\n"?END OF FILE"?[,;\t"]*\s*$', "\n", text)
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


def _from_header(rows: Iterable[Row]) -> list[Row]:
    filled = [row for row in rows if any(cell.strip("-") for cell in row[1])]
    return filled[_header_position(filled) :] if filled else []


def _name_row_numbers(rows: list[Row], separator: str) -> list[Row]:
    """Give a place in the header to the row numbers of R's write.table. With commas they might be data."""
    body = [cells for _, cells in rows[1:]]
    if separator == "," or len(body) < 2 or not any(cells[-1] for cells in body):
        return rows
    line, header = rows[0]
    if all(len(cells) == len(header) + 1 for cells in body) and _counts_rows(body, 0):
        return [(line, ["", *header]), *rows[1:]]
    return rows


def _counts_rows(body: list[list[str]], position: int) -> bool:
    if not all(position < len(cells) and cells[position].isdecimal() for cells in body):
        return False
    return all(float(above[position]) < float(below[position]) for above, below in pairwise(body))


def _header_position(rows: list[Row]) -> int:
    """Find the header: the first row with as many filled cells as most rows. Titles have fewer."""
    counts = Counter(_filled(cells) for _, cells in rows)
    usual = max(counts, key=lambda count: (counts[count], count))
    for position, (_, cells) in enumerate(rows):
        comment = cells[0].startswith("# ") and len(cells) != len(rows[-1][1])
        if _filled(cells) < max(usual, min(2, max(counts))) or comment:
            continue
        # Numbers mean data, so the header is a short row above: R and pandas leave one name out.
        top = position
        while top and _is_data_below(rows[top], rows[top - 1]):
            top -= 1
        return top
    return 0


def _is_data_below(row: Row, above: Row) -> bool:
    # A header may have numbers too, as for the trials of a wide table, but a title above it is short.
    is_title = _filled(above[1]) == 1 and _filled(row[1]) > 2 and not is_number(above[1][0])
    is_alike = len(above[1]) == len(row[1]) and _filled(above[1]) >= max(2, _filled(row[1]) - 1)
    return (above[0] == row[0] - 1 or is_alike) and any(map(is_number, row[1])) and not is_title


def _frame(rows: list[Row], place: str) -> pd.DataFrame:
    (header_line, header), *body = rows
    named = [position for position, name in enumerate(header) if name]
    for name, times in Counter(header[position] for position in named).items():
        if times > 1:
            raise CogrelError(
                f"{place} {header_line}: {times} columns are called '{name}'. Rename or remove one."
            )
    unnamed = [position for position in range(named[0], len(header)) if not header[position]]
    if unnamed and len(body) > 2:
        unnamed = [position for position in unnamed if not _counts_rows([row for _, row in body], position)]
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
