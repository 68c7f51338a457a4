"""Finding and typing a table's columns. A value that could mean two things is an error, never a guess.

Every function takes the text table from `read_table`, or a frame whose columns already have types.
"""

import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from cogrel._support.errors import CogrelError, suggest

# "none" and "null" are left out for labels, where they can name a control condition.
_NO_LABEL = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "<NA>"}
_NO_VALUE = {text.lower() for text in _NO_LABEL} | {"none", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "correct"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "incorrect", "wrong"], 0.0),
}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)? ?%?"
    )
    for mark, group in (".,", ",.")
}
_QUANTITY = re.compile(r"[$€£<>~(]? ?[+-]?\d[\d.,]*( ?[^\W\d]{1,8}\.?| ?[$€£%)-])?|[+-]?inf(inity)?", re.I)


def find_column(table: pd.DataFrame, name: str) -> str | None:
    """Return the column called `name`, whatever its letter case, spaces, hyphens and underscores."""
    if name in table.columns:
        return name
    found = [column for column in table.columns if name_key(str(column)) == name_key(name)]
    if len(found) > 1:
        raise CogrelError(
            f"{where(table)}: '{name}' could be the column '{found[0]}' or '{found[1]}'. Rename one of them."
        )
    return found[0] if found else None


def columns_like(columns: Sequence[str], pattern: str) -> list[str]:
    """Return the columns of that name, or else those that match a pattern such as `t*`."""
    wanted = name_key(pattern)
    same = [column for column in columns if name_key(column) == wanted]
    return same or [column for column in columns if fnmatchcase(column.casefold(), pattern.casefold())]


def require_column(table: pd.DataFrame, name: str) -> str:
    """Return what `find_column` finds, or explain that there is no such column."""
    column = find_column(table, name)
    if column is None:
        raise CogrelError(f"{where(table)}: has no column '{name}'. {suggest(name, map(str, table.columns))}")
    return column


def where(table: pd.DataFrame, row: Hashable | None = None) -> str:
    """Name a table, or one row of it, for a message."""
    source = table.attrs.get("source", "The table")
    return source if row is None else f"{source}, {table.attrs.get('unit', 'row')} {row}"


def refuse_rows(table: pd.DataFrame, bad: pd.Series, why: str) -> None:
    """Raise an error that names the first row in which `bad` is true, if there is one."""
    if bad.any():
        raise CogrelError(f"{where(table, bad.idxmax())}: {why}")


def as_labels(table: pd.DataFrame, column: str) -> pd.Series:
    """Read names or ids as text, with missing ones as NaN."""
    cells = _text(table[column])
    names = {cell: " ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells.unique()}
    spellings: dict[str, str] = {}
    for cell, name in names.items():
        key = re.sub(r"^(\d+)[.,]0$", r"\1", _plain(name).casefold()).removesuffix(".")
        if key and name not in _NO_LABEL and spellings.setdefault(key, name) != name:
            fix = "Spell them alike, or rename one if they are different things."
            raise _refusal(table, column, cell, f"and also '{spellings[key]}'. {fix}")
    return cells.map({cell: name for cell, name in names.items() if name not in _NO_LABEL}).astype(object)


def as_booleans(table: pd.DataFrame, column: str) -> pd.Series:
    """Read TRUE/FALSE, yes/no, correct/incorrect or 1/0 as 1.0 and 0.0, with missing ones as NaN."""
    cells = _text(table[column])
    values = {cell: _truth(cell) for cell in _present(cells)}
    for cell, value in values.items():
        if value is None:
            raise _refusal(table, column, cell, "where 1/0, TRUE/FALSE or yes/no is needed. Correct it.")
    return cells.map(values).astype(float)


def as_numbers(table: pd.DataFrame, column: str) -> pd.Series:
    """Read numbers with a decimal point or comma as floats, with missing ones as NaN. 85% is 0.85."""
    return _numbers(table, column, whole=False)


def as_counts(table: pd.DataFrame, column: str) -> pd.Series:
    """Read whole numbers from 0 up as floats, with missing ones as NaN."""
    values = _numbers(table, column, whole=True)
    bad = values.notna() & ((values < 0) | (values % 1 != 0))
    _refuse_cells(table, column, bad, "where a count (0, 1, 2, ...) is needed. Correct it.")
    return values


def as_proportions(table: pd.DataFrame, column: str) -> pd.Series:
    """Read numbers from 0 to 1, or percentages, with missing ones as NaN."""
    values = as_numbers(table, column)
    _refuse_cells(table, column, (values < 0) | (values > 1), "which is not from 0 to 1. Write 85% or 0.85.")
    return values


def column_kind(table: pd.DataFrame, column: str, *, hint: str = "") -> str:
    """Say whether a column holds "numbers", "booleans" or "labels". `hint` ends the message for a mixture."""
    if isinstance(table[column].dtype, pd.CategoricalDtype):
        return "labels"
    if _is_numeric(table[column]):
        return "numbers"
    text = _text(table[column])
    cells = _present(text)
    numeric = {cell for cell in cells if is_number(cell)}
    if len(numeric) == len(cells):
        return "numbers"
    # A column of F alone is more likely to be a sex than a falsehood.
    if all(_truth(cell) is not None for cell in cells) and (len(cells) > 1 or len(cells[0]) > 1):
        return "booleans"
    for kind, members in (("numbers", numeric), ("yes/no values", {c for c in cells if c.lower() in _TRUTH})):
        mostly = text.isin(members).sum() > (0.5 if kind == "numbers" else 0.8) * text.isin(cells).sum()
        if mostly and len(members) < len(cells):
            odd = next(cell for cell in cells if cell not in members)
            raise _refusal(table, column, odd, f"among {kind}. Correct it, or leave the cell empty.{hint}")
    if numeric:
        for cell in cells:
            if cell not in numeric and _QUANTITY.fullmatch(_plain(cell)):
                raise _refusal(table, column, cell, f"among numbers. Write it as a plain number.{hint}")
        odd = next(cell for cell in cells if cell in numeric)
        raise _refusal(table, column, odd, f"among words. Use numbers or words throughout.{hint}")
    if all(_QUANTITY.fullmatch(_plain(cell)) for cell in cells):
        raise _refusal(table, column, cells[0], f"which is not a plain number. Remove the units.{hint}")
    return "labels"


def is_number(cell: str) -> bool:
    """Say whether text is a number under either decimal mark."""
    return bool(_marks(cell))


def _numbers(table: pd.DataFrame, column: str, *, whole: bool) -> pd.Series:
    if _is_numeric(table[column]):
        values = table[column].astype(float)
    else:
        text = _text(table[column])
        cells = _present(text)
        mark = _decimal_mark(table, column, cells, whole=whole)
        percent = [cell for cell in cells if _plain(cell).endswith("%")]
        if 0 < len(percent) < len(cells):
            raise _refusal(table, column, percent[0], "among numbers without %. Write them all one way.")
        values = text.map({cell: _parse(cell, mark) for cell in cells}).astype(float)
    _refuse_cells(table, column, np.isinf(values), "which is infinite. Correct it, or leave the cell empty.")
    return values


def _decimal_mark(table: pd.DataFrame, column: str, cells: list[str], *, whole: bool) -> str:
    possible = {".", ","}
    for cell in cells:
        marks = _marks(cell)
        if not marks:
            raise _refusal(table, column, cell, "where a number is needed. Correct it, or leave it empty.")
        if not marks & possible:
            raise _refusal(table, column, cell, "after numbers with another decimal mark. Use only one.")
        possible &= marks
    doubtful = [cell for cell in cells if re.search("[.,]", _plain(cell))]
    if len(possible) == 1 or not doubtful:
        return max(possible)
    # Every mark is followed by three digits, as in 1,234. The rest of the table may settle it.
    used = _marks_in_use(table) or (set() if table.attrs.get("separator") == ";" else {"."})
    seen = {mark for cell in doubtful for mark in ".," if mark in _plain(cell)}
    if len(used) == len(seen) == 1 and (used == seen or whole):
        return used.pop()
    fix = "Save it without thousands separators, or with other than three decimals."
    raise _refusal(table, column, doubtful[0], f"where the mark could separate decimals or thousands. {fix}")


def _marks_in_use(table: pd.DataFrame) -> set[str]:
    used = set()
    for column in table.columns:
        if not _is_numeric(table[column]):
            marks = [_marks(cell) for cell in _present(_text(table[column]))]
            if all(marks):
                used |= {mark for possible in marks if len(possible) == 1 for mark in possible}
    return used


def _marks(cell: str) -> set[str]:
    """Return the decimal marks under which the text is a number."""
    plain = _plain(cell)
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(plain)}


def _parse(cell: str, mark: str) -> float:
    plain = _plain(cell)
    value = float(re.sub(rf"[^\deE+\-{mark}]", "", plain).replace(mark, "."))
    return value / 100 if plain.endswith("%") else value


def _plain(cell: str) -> str:
    if cell.isascii():
        return cell
    # Full-width digits and narrow spaces are folded, but not superscripts: 10² is not 102.
    folded = (c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in cell)
    return "".join(folded).replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def _truth(cell: str) -> float | None:
    if found := re.fullmatch(r"([01])([.,]0+)?([eE]\+?0+)?", _plain(cell)):
        return float(found[1])
    return _TRUTH.get(cell.lower())


def _is_numeric(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def _text(values: pd.Series) -> pd.Series:
    # In a long table few cells differ. Missing ones have the code -1, and so take the last text.
    codes, cells = pd.factorize(values)
    texts = np.array([*map(cell_text, cells.astype(object)), ""], dtype=object)
    return pd.Series(texts[codes], index=values.index, dtype=object)


def cell_text(value: object) -> str:
    """Return a value as stripped text, with 3.0 as "3"."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None else str(value).strip().strip("\ufeff\u200b").strip()


def _present(cells: pd.Series) -> list[str]:
    return [cell for cell in cells.unique() if cell.lower() not in _NO_VALUE]


def name_key(name: str) -> str:
    """Return what is left of a column's name without its letter case and spacing."""
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFKC", name).casefold())


def _refusal(table: pd.DataFrame, column: str, cell: str, why: str) -> CogrelError:
    row = table.index[(_text(table[column]) == cell).to_numpy()][0]
    return CogrelError(f"{where(table, row)}: the column '{column}' has '{cell[:60]}' {why}")


def _refuse_cells(table: pd.DataFrame, column: str, bad: pd.Series, why: str) -> None:
    if bad.any():
        raise _refusal(table, column, _text(table[column])[bad].iloc[0], why)


def first_column(table: pd.DataFrame, *names: str) -> str | None:
    """Return the first of these columns that the table has."""
    return next(filter(None, (find_column(table, name) for name in names)), None)


def optional_labels(table: pd.DataFrame, *names: str) -> pd.Series:
    """Return the first of these columns as labels, with "" where it or a value is missing."""
    column = first_column(table, *names)
    return as_labels(table, column).fillna("") if column else pd.Series("", index=table.index, dtype=object)


def complete_rows(table: pd.DataFrame, needed: Mapping[str, pd.Series], notes: list[str]) -> pd.Index:
    """Return the rows that have every needed value, and say how many do not."""
    missing = pd.DataFrame(needed).isna()
    dropped = missing.any(axis=1)
    counts = ", ".join(f"{name}: {count}" for name, count in missing.sum().items() if count)
    if dropped.all():
        raise CogrelError(f"{where(table)}: no row is complete (missing {counts}). Check those columns.")
    if dropped.any():
        notes.append(
            f"Dropped {dropped.sum()} of {len(table)} rows for missing values ({counts}); "
            f"the first is {table.attrs.get('unit', 'row')} {dropped.idxmax()}."
        )
    return table.index[~dropped]
