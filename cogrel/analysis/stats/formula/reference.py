"""Choosing the level of a factor with which its others are compared."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from cogrel._support.columns import as_booleans, cell_text, find_column, require_column, where
from cogrel._support.errors import CogrelError, suggest
from cogrel.analysis.stats.formula.expressions import FACTORS, Expression
from cogrel.analysis.stats.formula.variables import Variables


def with_references(
    table: pd.DataFrame, data: Sequence[Variables], reference: Mapping[str, object]
) -> list[Variables]:
    """Put the chosen level of each named factor first, in the values of each formula."""
    data = [replace(each, predictors=dict(each.predictors)) for each in data]
    for name, level in reference.items():
        factors = [(each.predictors, variable) for each in data for variable in _factors(table, each, name)]
        if not factors:
            raise CogrelError(
                f"'{name}' is not a factor in the formula, so it has no reference level. Add it as a "
                f"predictor or, if its values are numbers, write factor({name})."
            )
        for predictors, variable in factors:
            levels = list(predictors[variable].cat.categories)
            first = _find_level(table, name, levels, cell_text(level))
            order = [first, *(other for other in levels if other != first)]
            predictors[variable] = predictors[variable].cat.reorder_categories(order)
    return data


def absent_references(table: pd.DataFrame, data: Variables, reference: Mapping[str, object]) -> list[str]:
    """Say where a chosen level is not among the rows fitted, so that another stands in."""
    notes = []
    for name in reference:
        for variable in _factors(table, data, name):
            values = data.predictors[variable].cat
            if values.codes.min() > 0:
                notes.append(
                    f"No row has {name} = '{values.categories[0]}', so the reference level is "
                    f"'{values.categories[values.codes.min()]}'."
                )
    return notes


def _factors(table: pd.DataFrame, data: Variables, name: str) -> list[Expression]:
    column = require_column(table, name)
    return [
        variable
        for variable, values in data.predictors.items()
        if variable.kind in ("column", *FACTORS)
        and find_column(table, variable.column) == column
        and isinstance(values.dtype, pd.CategoricalDtype)
    ]


def _find_level(table: pd.DataFrame, name: str, levels: list[str], written: str) -> str:
    spellings = [written.casefold()]
    if levels == ["FALSE", "TRUE"]:
        # The table may say yes and no, or 1 and 0.
        with suppress(CogrelError):
            truth = as_booleans(pd.DataFrame({name: [written]}), name)[0]
            spellings.append({0: "false", 1: "true"}.get(truth, ""))
    for level in levels:
        if level.casefold() in spellings:
            return level
    known = suggest(written, levels[:30])
    raise CogrelError(f"{where(table)}: '{name}' has no level '{written}' to be the reference. {known}")
