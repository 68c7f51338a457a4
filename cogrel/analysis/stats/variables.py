"""The typed values that a formula asks of a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cogrel._support.columns import (
    as_booleans,
    as_counts,
    as_labels,
    as_numbers,
    column_kind,
    complete_rows,
    find_column,
    refuse_rows,
    require_column,
    where,
)
from cogrel._support.errors import CogrelError
from cogrel._support.lists import natural_order
from cogrel.analysis.stats.formula import Formula, Variable
from cogrel.analysis.stats.source import is_results

_TRANSFORMS = {"log": np.log, "log2": np.log2, "log10": np.log10, "sqrt": np.sqrt}


@dataclass(frozen=True)
class Variables:
    """Values for the complete rows. With `trials`, the response is a count of successes."""

    response: pd.Series
    trials: pd.Series | None
    predictors: dict[Variable, pd.Series]
    groups: dict[str, pd.Series]

    def at(self, rows: pd.Index) -> "Variables":
        return Variables(
            self.response.loc[rows],
            None if self.trials is None else self.trials.loc[rows],
            {variable: values.loc[rows] for variable, values in self.predictors.items()},
            {name: values.loc[rows] for name, values in self.groups.items()},
        )


def read_variables(table: pd.DataFrame, formula: Formula, notes: list[str]) -> Variables:
    """Type the formula's columns, and drop rows in which any is missing."""
    response, trials = _response(table, formula, notes)
    effects = [formula.fixed, *(term.effects for term in formula.random)]
    predictors = {variable: _predictor(table, variable) for part in effects for variable in part.variables}
    groups = {
        name: as_labels(table, require_column(table, name)) for term in formula.random for name in term.group
    }
    needed = {formula.response.column: response, **groups, **{v.column: x for v, x in predictors.items()}}
    if formula.second and trials is not None:
        needed[formula.second] = trials.where(response.notna(), 1)
    rows = complete_rows(table, needed, notes)
    if trials is not None and (empty := int((trials.loc[rows] == 0).sum())):
        notes.append(f"Dropped {empty} of {len(table)} rows because they count no trials.")
        rows = rows[trials.loc[rows] > 0]
        if rows.empty:
            raise CogrelError(f"{where(table)}: every row counts no trials. Check the columns in cbind().")
    return Variables(response, trials, predictors, groups).at(rows)


def _response(table: pd.DataFrame, formula: Formula, notes: list[str]) -> tuple[pd.Series, pd.Series | None]:
    column = require_column(table, formula.response.column)
    if formula.second is not None:
        other = require_column(table, formula.second)
        successes, second = as_counts(table, column), as_counts(table, other)
        over = successes > second
        if formula.second_is_total:
            refuse_rows(table, over, f"'{column}' is greater than '{other}'. Correct the counts.")
        if not formula.second_is_total and not over.any() and _sounds_like_total(formula.second):
            notes.append(
                f"cbind() takes successes and failures, but '{other}' looks like a total. If it is, these "
                f"results are wrong: write cbind({column}, {other} - {column})."
            )
        return successes, second if formula.second_is_total else successes + second
    ones = pd.Series(1.0, index=table.index)
    if formula.response.function in ("factor", "as.factor") or column_kind(table, column) != "numbers":
        return as_booleans(table, column), ones
    values = _transformed(table, column, formula.response)
    # Scores can be all 0 or 1 by accident: elogit is 0 at exactly chance, and accuracy 1 at ceiling.
    if formula.response.function or is_results(table) or column == find_column(table, "elogit"):
        return values, None
    binary = values.dropna().isin([0, 1])
    if binary.all():
        return values, ones
    # One code such as 9 for "no answer" would otherwise turn a binomial model into a linear one unseen.
    if binary.mean() >= 0.9 and not values.dropna().between(0, 1).all():
        row = values.index[values.notna() & ~values.between(0, 1)][0]
        raise CogrelError(
            f"{where(table, row)}: the column '{column}' has {values[row]:g} among 0s and 1s. Correct it, or "
            f"leave the cell empty. If it is a measurement, write I({formula.response.column}^1)."
        )
    return values, None


def _sounds_like_total(name: str) -> bool:
    return name.lower() == "n" or "total" in name.lower() or "trials" in name.lower()


def _predictor(table: pd.DataFrame, variable: Variable) -> pd.Series:
    column = require_column(table, variable.column)
    if variable.function not in ("", "factor", "as.factor"):
        return _transformed(table, column, variable)
    hint = f" To treat every value as a category, write factor({variable.column})."
    kind = "labels" if variable.function else column_kind(table, column, hint=hint)
    if kind == "numbers":
        return as_numbers(table, column)
    if kind == "booleans":
        truth = as_booleans(table, column).map({0.0: "FALSE", 1.0: "TRUE"})
        return truth.astype(pd.CategoricalDtype(["FALSE", "TRUE"]))
    labels = as_labels(table, column)
    if isinstance(table[column].dtype, pd.CategoricalDtype):
        levels = list(labels.iloc[np.argsort(table[column].cat.codes.to_numpy())].dropna().unique())
    else:
        levels = natural_order(labels.dropna().unique(), digits=bool(variable.function))
    return labels.astype(pd.CategoricalDtype(levels))


def _transformed(table: pd.DataFrame, column: str, variable: Variable) -> pd.Series:
    raw = as_numbers(table, column)
    with np.errstate(all="ignore"):
        if variable.function == "scale":
            values = (raw - raw.mean()) / raw.std()
        elif variable.function in _TRANSFORMS:
            values = _TRANSFORMS[variable.function](raw)
        else:
            values = raw**variable.power
    undefined = raw.notna() & ~np.isfinite(values)
    if undefined.any():
        row = undefined.idxmax()
        raise CogrelError(
            f"{where(table, row)}: {variable} is undefined for {raw[row]:g}. "
            "Correct the value, or use the column as it is."
        )
    return values
