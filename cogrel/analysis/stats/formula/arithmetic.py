"""The values of an expression in each row of a table."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import logit

from cogrel._support.columns import as_booleans, as_labels, as_numbers, column_kind, require_column, where
from cogrel._support.errors import CogrelError, suggest
from cogrel.analysis.stats.formula.expressions import COMPARISONS, SCALE_OPTIONS, Expression

_Reader = Callable[[pd.DataFrame, str], pd.Series]
_TRUTH = {"TRUE": 1.0, "T": 1.0, "FALSE": 0.0, "F": 0.0}
_OF_ONE: dict[str, Callable] = {
    **dict.fromkeys(["", "I", "offset", "as.numeric", "+"], np.positive),
    **{"-": np.negative, "abs": np.abs, "sqrt": np.sqrt, "asin": np.arcsin, "qlogis": logit},
    **{"log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp},
    **{"mean": pd.Series.mean, "sd": pd.Series.std},
}
_OF_TWO: dict[str, Callable] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power},
    **{"==": np.equal, "!=": np.not_equal, "<": np.less, "<=": np.less_equal},
    **{">": np.greater, ">=": np.greater_equal},
}


def evaluate(table: pd.DataFrame, expression: Expression, read: _Reader = as_numbers) -> pd.Series:
    """Return floats, with NaN where a column is missing. True is 1 and false is 0."""
    kind = expression.kind
    if kind == "column":
        column = require_column(table, expression.value)
        return (as_booleans if _holds_truth(table, column) else read)(table, column)
    if kind == "number":
        value = _TRUTH[expression.value] if expression.value in _TRUTH else float(expression.value)
        return pd.Series(value, index=table.index)
    if kind == "text":
        raise CogrelError(
            f"The text {expression} can only be compared with a column, by == or !=. "
            "A column's name takes `backticks`, not quotes."
        )
    if kind in COMPARISONS[:2] and any(_is_words(table, side) for side in expression.arguments):
        return _compare_words(table, expression)
    arguments = [evaluate(table, argument, read) for argument in expression.arguments]
    with np.errstate(all="ignore"):
        if kind == "scale":
            result = _scaled(expression, *arguments)
        else:
            result = (_OF_ONE if len(arguments) == 1 else _OF_TWO)[kind](*arguments)
    values = pd.Series(result, index=table.index, dtype=float)
    present = pd.concat(arguments, axis=1).notna().all(axis=1)
    undefined = present & ~np.isfinite(values)
    if undefined.any():
        row = undefined.idxmax()
        given = " and ".join(f"{argument[row]:g}" for argument in arguments)
        raise CogrelError(
            f"{where(table, row)}: {expression} is undefined for {given}. "
            "Correct the value, or use the column as it is."
        )
    return values.where(present)


def _holds_truth(table: pd.DataFrame, column: str) -> bool:
    try:
        return column_kind(table, column) == "booleans"
    except CogrelError:
        return False  # Reading it as numbers will name the cell at fault.


def _scaled(call: Expression, values: pd.Series, *settings: pd.Series) -> pd.Series:
    """As R's scale(): each option is true, false, or the number to subtract or divide by."""
    options = call.arguments[1:]
    unnamed = (name for name in SCALE_OPTIONS if all(option.keyword != name for option in options))
    given = {o.keyword or next(unnamed): (o, setting) for o, setting in zip(options, settings, strict=True)}

    def amount(name: str, if_true: float, if_false: float) -> float | pd.Series:
        if name not in given:
            return if_true
        option, setting = given[name]
        if option.kind == "number" and option.value in _TRUTH:
            return if_true if _TRUTH[option.value] else if_false
        return setting

    centred = values - amount("center", values.mean(), 0)
    return centred / amount("scale", np.sqrt((centred**2).sum() / (centred.count() - 1)), 1)


def _is_words(table: pd.DataFrame, side: Expression) -> bool:
    if side.kind == "column":
        return column_kind(table, require_column(table, side.value)) == "labels"
    return side.kind == "text"


def _compare_words(table: pd.DataFrame, comparison: Expression) -> pd.Series:
    """Compare a column with a word, or with another column, whatever the letter case."""
    first, second = sorted(comparison.arguments, key=lambda side: side.kind != "column")
    if first.kind != "column" or second.kind not in ("column", "text", "number"):
        raise CogrelError(f'{comparison} compares words with a calculation. Write it as side == "left".')
    labels = as_labels(table, require_column(table, first.value))
    if second.kind == "column":
        others = as_labels(table, require_column(table, second.value))
    else:
        others = pd.Series(second.value, index=table.index)
    equal = labels.fillna("").str.casefold() == others.fillna("").str.casefold()
    present = labels.notna() & others.notna()
    if not equal[present].any():
        known = suggest(second.value, labels.dropna().unique()[:30])
        fix = "Spell their values alike." if second.kind == "column" else known
        raise CogrelError(f"{where(table)}: in no row does '{first}' equal {second}. {fix}")
    return (equal == (comparison.kind == "==")).astype(float).where(present)
