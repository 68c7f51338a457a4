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
from cogrel.analysis.stats.formula.arithmetic import evaluate
from cogrel.analysis.stats.formula.expressions import COMPARISONS, FACTORS, Expression
from cogrel.analysis.stats.formula.parser import Formula
from cogrel.analysis.stats.source import is_results


@dataclass(frozen=True)
class Variables:
    """Values for the complete rows. With `trials`, the response is a count of successes."""

    distribution: str
    response: pd.Series
    trials: pd.Series | None
    offset: pd.Series
    predictors: dict[Expression, pd.Series]
    groups: dict[str, pd.Series]

    def at(self, rows: pd.Index) -> "Variables":
        return Variables(
            self.distribution,
            self.response.loc[rows],
            None if self.trials is None else self.trials.loc[rows],
            self.offset.loc[rows],
            {variable: values.loc[rows] for variable, values in self.predictors.items()},
            {name: values.loc[rows] for name, values in self.groups.items()},
        )


def read_variables(
    table: pd.DataFrame, formula: Formula, distribution: str | None, notes: list[str]
) -> Variables:
    """Type the formula's columns, and drop rows in which any is missing."""
    response, trials = _response(table, formula, distribution, notes)
    distribution = distribution or ("gaussian" if trials is None else "binomial")
    predictors = {variable: _predictor(table, variable) for variable in formula.predictors}
    groups = {name: _group(table, name) for name in formula.group_columns}
    offsets = {offset: evaluate(table, offset) for offset in formula.offsets}
    used = [(formula.response, response), *predictors.items(), *offsets.items()]
    needed = {" or ".join(variable.columns): values for variable, values in used} | groups
    if formula.failures and trials is not None:
        needed.setdefault(formula.failures.column, trials.where(response.notna(), 1))
    rows = complete_rows(table, needed, notes)
    if trials is not None and (empty := int((trials.loc[rows] == 0).sum())):
        notes.append(f"Dropped {empty} of {len(table)} rows because they count no trials.")
        rows = rows[trials.loc[rows] > 0]
        if rows.empty:
            raise CogrelError(f"{where(table)}: every row counts no trials. Check the columns in cbind().")
    for offset, values in offsets.items():
        if distribution == "poisson" and offset.arguments[0].kind == "column" and _are_counts(values):
            notes.append(
                f"{offset} is added to the logarithm of the count, but '{offset.column}' has whole numbers. "
                f"If they count trials or time, these results are wrong: write offset(log({offset.column}))."
            )
    total = sum(offsets.values(), pd.Series(0.0, index=table.index))
    return Variables(distribution, response, trials, total, predictors, groups).at(rows)


def _group(table: pd.DataFrame, name: str) -> pd.Series:
    if name == "obs" and find_column(table, name) is None:
        return pd.Series(np.arange(len(table)), index=table.index)
    return as_labels(table, require_column(table, name))


def _response(
    table: pd.DataFrame, formula: Formula, distribution: str | None, notes: list[str]
) -> tuple[pd.Series, pd.Series | None]:
    """Return the response and, if it is binomial, each row's number of trials."""
    response = formula.response
    if formula.failures is not None:
        if distribution not in (None, "binomial"):
            raise CogrelError(
                f"cbind() is binomial. Leave out --distribution {distribution}, or name one column."
            )
        return _successes_and_trials(table, response, formula.failures, notes)
    if distribution == "poisson":
        if response.kind in FACTORS:
            raise CogrelError(f"{response} is a category, not a count. Leave out {response.kind}().")
        return _counts(table, response), None
    column = require_column(table, response.column)
    ones = pd.Series(1.0, index=table.index)
    if response.kind in FACTORS or (response.kind == "column" and column_kind(table, column) != "numbers"):
        return as_booleans(table, column), None if distribution == "gaussian" else ones
    values = evaluate(table, response)
    other = values.notna() & ~values.isin([0, 1])
    if distribution == "binomial":
        why = "A binomial response is 0 or 1. For counts or proportions, write cbind(successes, failures)."
        refuse_rows(table, other, f"'{response}' is {values[other.idxmax()]:g}. {why}")
        return values, ones
    if distribution == "gaussian" or _is_a_measurement(table, response):
        return values, None
    if not other.any():
        return values, ones
    # One code such as 9 for "no answer" would otherwise turn a binomial model into a linear one unseen.
    outside = values.notna() & ~values.between(0, 1)
    if outside.any() and other.sum() <= 0.1 * values.count():
        row = outside.idxmax()
        raise CogrelError(
            f"{where(table, row)}: '{response}' has {values[row]:g} among 0s and 1s. Correct it, or leave "
            "the cell empty. If it is a count or a measurement, give --distribution poisson or gaussian."
        )
    return values, None


def _is_a_measurement(table: pd.DataFrame, response: Expression) -> bool:
    """Scores can be all 0 or 1 by accident: elogit is 0 at exactly chance, and accuracy 1 at ceiling."""
    kind = response.bare.kind
    if kind in COMPARISONS:
        return False
    if kind not in ("column", "as.numeric", "+", "-", "*"):
        return True
    return is_results(table) or find_column(table, response.column) == find_column(table, "elogit")


def _successes_and_trials(
    table: pd.DataFrame, right: Expression, wrong: Expression, notes: list[str]
) -> tuple[pd.Series, pd.Series]:
    successes, failures = _counts(table, right), _counts(table, wrong)
    if wrong.kind == "column" and _sounds_like_total(wrong.column) and not (successes > failures).any():
        notes.append(
            f"cbind() takes successes and failures, but '{wrong}' looks like a total. If it is, these "
            f"results are wrong: write cbind({right}, {wrong} - {right})."
        )
    return successes, successes + failures


def _counts(table: pd.DataFrame, expression: Expression) -> pd.Series:
    parts = expression.arguments if expression.kind == "-" else (expression,)
    whole = all(part.kind in ("column", "number") for part in parts)
    values = evaluate(table, expression, as_counts if whole else as_numbers)
    if len(parts) == 2:
        refuse_rows(table, values < 0, f"'{parts[1]}' is greater than '{parts[0]}'. Correct the counts.")
    bad = (values < -1e-6) | ((values - values.round()).abs() > 1e-6)
    why = "where a count (0, 1, 2, ...) is needed. Correct it."
    refuse_rows(table, bad, f"'{expression}' is {values[bad.idxmax()]:g}, {why}")
    return values.round()


def _are_counts(values: pd.Series) -> bool:
    return bool((values.dropna() % 1 == 0).all() and values.max() > 1)


def _sounds_like_total(name: str) -> bool:
    return name.lower() == "n" or "total" in name.lower() or "trials" in name.lower()


def _predictor(table: pd.DataFrame, variable: Expression) -> pd.Series:
    if variable.bare.kind in COMPARISONS:
        return _as_factor_of_truth(evaluate(table, variable))
    if variable.kind not in ("column", *FACTORS):
        return evaluate(table, variable)
    column = require_column(table, variable.column)
    hint = f" To treat every value as a category, write factor({variable.column})."
    kind = "labels" if variable.kind in FACTORS else column_kind(table, column, hint=hint)
    if kind == "numbers":
        return as_numbers(table, column)
    if kind == "booleans":
        return _as_factor_of_truth(as_booleans(table, column))
    labels = as_labels(table, column)
    if isinstance(table[column].dtype, pd.CategoricalDtype):
        levels = list(labels.iloc[np.argsort(table[column].cat.codes.to_numpy())].dropna().unique())
    else:
        levels = natural_order(labels.dropna().unique(), digits=variable.kind in FACTORS)
    return labels.astype(pd.CategoricalDtype(levels))


def _as_factor_of_truth(values: pd.Series) -> pd.Series:
    return values.map({0.0: "FALSE", 1.0: "TRUE"}).astype(pd.CategoricalDtype(["FALSE", "TRUE"]))
