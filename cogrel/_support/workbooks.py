"""The values in an .xlsx workbook."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from cogrel._support.errors import CogrelError


def is_workbook(path: Path) -> bool:
    start = b""
    # `read_text` explains a file that cannot be opened.
    with suppress(OSError), path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise CogrelError(f"{path}: is an old or password-protected workbook. Save it as .xlsx or CSV.")
    return start == b"PK\x03\x04"


def worksheets(path: Path) -> list[tuple[str, list[list[Any]], str]]:
    """Return each visible sheet's name, its rows, and any reason not to trust them."""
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
    visible = [sheet for sheet in values.worksheets if sheet.sheet_state == "visible"]
    if not visible:
        raise CogrelError(f"{path}: has no visible sheet of cells. Unhide the one with the data.")
    return [(sheet.title, _rows(sheet), _unsaved(sheet, formulas[sheet.title], path)) for sheet in visible]


def _rows(sheet: Any) -> list[list[Any]]:
    rows = [list(row) for row in sheet.iter_rows(values_only=True)]
    for merged in sheet.merged_cells.ranges:
        for below in rows[merged.min_row : merged.max_row]:
            below[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _unsaved(values: Any, formulas: Any, path: Path) -> str:
    for cell in (cell for row in formulas.iter_rows() for cell in row if cell.data_type == "f"):
        saved = values[cell.coordinate]
        if saved.value is None and saved.data_type == "n":
            return (
                f"{path}, sheet {values.title}, cell {cell.coordinate}: has a formula with no saved value. "
                "Open the workbook in a spreadsheet program and save it again."
            )
    return ""
