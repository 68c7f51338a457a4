"""The outcome of an analysis, and its forms: text, JSON, CSV and LaTeX."""

import json
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.tables import csv_text
from cogrel.results.records import shown_suite

Row = dict[str, Any]
FORMATS = ("text", "json", "csv", "latex")
_COUNTS = (
    "runs",
    "not_learned",
    "families",
    "rank",
    "levels",
    "rows",
    "n",
    "parameters",
    "correct",
    "trials",
)
_HEADINGS = {
    "p_holm": "p (Holm)",
    "se": "SE",
    "sd": "SD",
    "aic": "AIC",
    **{f"{name}_{end}": end for name in ("probability", "rate") for end in ("low", "high")},
}
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_ROWS_ON_A_PAGE = 40


@dataclass(frozen=True)
class Table:
    """Rows with a caption. A `keys` column with one value is printed in the caption instead."""

    caption: str
    rows: Sequence[Row]
    keys: Sequence[str] = ()
    shown: bool = True


class Statistics:
    """What `stats` found. Print it to read it.

    Attributes
    ----------
    tables
        DataFrames by name, with NaN for what the data cannot give. A table with no rows is left out.
    notes
        Warnings about the data and the fits, in plain words. Read them before reporting a number.
    methods
        A paragraph that describes the analysis.
    """

    def __init__(
        self, tables: Mapping[str, Table], notes: Sequence[str], methods: str, *, summary: Row
    ) -> None:
        self._all, self._summary = tables, summary
        self.tables = {name: pd.DataFrame(table.rows) for name, table in tables.items() if table.rows}
        self.notes = tuple(_printable(note) for note in dict.fromkeys(notes))
        self.methods = methods

    def render(self, format: str = "text", *, table: str | None = None) -> str:
        """Return all tables, or the one named, as "text", "json", "csv" or "latex".

        CSV holds one table: by default the model pairs or the fixed effects.
        """
        if format not in FORMATS:
            raise CogrelError(f"There is no format '{format}'. {suggest(format, FORMATS)}")
        if table is not None and table not in self.tables:
            raise CogrelError(f"This analysis has no table '{table}'. {suggest(table, self.tables)}")
        if format == "csv":
            return csv_text(
                self.tables[table or ("pairs" if "pairs" in self.tables else next(iter(self.tables)))]
            )
        if format == "json":
            found: Row = {
                name: self.tables[name].to_dict("records") if name in self.tables else []
                for name in ([table] if table else self._all)
            }
            data = found | self._summary | {"notes": list(self.notes), "methods": self.methods}
            return json.dumps(_finite(data), indent=2, allow_nan=False) + "\n"
        draw = _text_table if format == "text" else _latex_table
        parts = [draw(*cells) for cells in laid_out(self, [table] if table else [])]
        if format == "latex":
            comments = [
                r"% Needs \usepackage{booktabs,graphicx,longtable}.",
                *(f"% Note: {n}" for n in self.notes),
            ]
            parts.insert(0, "\n".join(comments))
        if table is None:
            methods = _printable(self.methods)
            parts.append(_latex(methods) if format == "latex" else _wrap(f"Methods. {methods}"))
        return "\n\n".join(parts) + "\n"

    def __repr__(self) -> str:
        return "\n".join([self.render(), *(_wrap(f"Note: {note}") for note in self.notes)]).rstrip()


def _finite(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_finite(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data


def laid_out(found: Statistics, names: Sequence[str]) -> list[tuple[str, list[list[str]], list[bool]]]:
    """Return the title, cells and numeric columns of the named tables, or else of all that are shown."""
    names = names or [name for name in found.tables if found._all[name].shown]
    return [_layout(found._all[name], found.tables[name]) for name in names if name in found.tables]


def _layout(table: Table, frame: pd.DataFrame) -> tuple[str, list[list[str]], list[bool]]:
    """Return the caption, the cells with their headings first, and which columns hold numbers."""
    if "suite" in frame and "task" in frame:
        frame = frame.assign(suite=list(map(shown_suite, frame["task"], frame["suite"])))
    blank = frame.isna() | frame.isin([""])
    frame = frame.loc[:, ~blank.all()]
    constant = [key for key in table.keys if key in frame and frame[key].nunique(dropna=False) == 1]
    shared = {key: frame[key].iloc[0] for key in constant}
    if isinstance(shared.get("chance"), float):
        shared["chance"] = f"{shared['chance']:.3g}"
    about = ", ".join(f"{key} {value}" for key, value in shared.items())
    caption = table.caption + (f" ({about})" if about else "")
    if "scale" in frame and not frame["scale"].isin(["paper", ""]).all():
        caption += ". Not the published protocol"
    frame = frame.drop(columns=constant)
    # Enough decimals for two digits of the smallest standard error.
    errors = frame["se"][frame["se"] > 0] if "se" in frame else []
    decimals = min(max(3, 1 - math.floor(math.log10(min(errors, default=1)))), 12)
    numeric = [pd.api.types.is_numeric_dtype(frame[name]) for name in frame]
    columns = [
        [_HEADINGS.get(name, name.replace("_", " "))]
        + [_number(name, value, decimals) if is_number else _word(value) for value in frame[name]]
        for name, is_number in zip(frame.columns, numeric, strict=True)
    ]
    return _printable(caption), [list(row) for row in zip(*columns, strict=True)], numeric


def _number(column: str, value: float, decimals: int) -> str:
    if not math.isfinite(value):
        return ""
    if column in ("p", "p_holm"):
        return "<0.0001" if value < 0.0001 else f"{value:.4f}"
    if column in ("variance", "sd", "mean"):
        return f"{value:.4f}" if abs(value) >= 0.01 or value == 0 else f"{value:.3g}"
    places = 0 if column in _COUNTS else 1 if column == "df" else decimals
    return f"{value:z.{places}f}"


def _word(value: object) -> str:
    return "" if pd.isna(value) else _printable(str(value))


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _wrap(text: str) -> str:
    return textwrap.fill(text, 110, break_long_words=False, break_on_hyphens=False)


def _text_table(caption: str, rows: list[list[str]], numeric: list[bool]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    pads = [str.rjust if is_number else str.ljust for is_number in numeric]
    lines = [
        "  ".join(pad(c, w) for pad, c, w in zip(pads, row, widths, strict=True)).rstrip() for row in rows
    ]
    return "\n".join([_wrap(caption), *lines])


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text).replace("--", "-{}-")


def _latex_table(caption: str, rows: list[list[str]], numeric: list[bool]) -> str:
    def line(row: list[str]) -> str:
        cells = (
            f"${c}$" if c and is_number else _latex(c) for c, is_number in zip(row, numeric, strict=True)
        )
        return " & ".join(cells) + r" \\"

    align = "".join("r" if is_number else "l" for is_number in numeric)
    title = rf"\caption{{{_latex(caption)}.}}"
    head = [r"\toprule", " & ".join(map(_latex, rows[0])) + r" \\", r"\midrule"]
    body = [*map(line, rows[1:]), r"\bottomrule"]
    if len(rows) > _ROWS_ON_A_PAGE:
        start = [rf"{{\footnotesize\tabcolsep=3pt\begin{{longtable}}{{{align}}}", title + r" \\"]
        return "\n".join([*start, *head, r"\endfirsthead", *head, r"\endhead", *body, r"\end{longtable}}"])
    shrink = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    start = [r"\begin{table}", r"\centering\small", title, shrink, rf"\begin{{tabular}}{{{align}}}"]
    return "\n".join([*start, *head, *body, r"\end{tabular}}", r"\end{table}"])
