"""Design matrices, with R's treatment coding and R's names for the columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats.formula import Effects, Expression, Formula
from cogrel.analysis.stats.formula.variables import Variables

INTERCEPT = "(Intercept)"
_MAX_COLUMNS = 500


@dataclass(frozen=True)
class RandomBlock:
    """One random-effects term: each row's level of the group, and the columns that vary over those levels."""

    group: str
    codes: np.ndarray
    names: list[str]
    matrix: np.ndarray

    @property
    def levels(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def width(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class DesignMatrices:
    """All that a fitter needs. With `trials`, `y` counts successes. `offset` is added to each prediction."""

    y: np.ndarray
    trials: np.ndarray | None
    x: np.ndarray
    blocks: list[RandomBlock]
    distribution: str = "gaussian"
    offset: np.ndarray | float = 0.0

    @property
    def counts_many(self) -> bool:
        """Whether a row counts many trials or events, and so can show a variance of its own."""
        return self.distribution == "poisson" or (self.trials is not None and self.trials.max() > 1)

    @property
    def variance_parameters(self) -> int:
        return sum(b.width * (b.width + 1) // 2 for b in self.blocks) + (self.distribution == "gaussian")

    def subset(self, rows: np.ndarray, columns: list[int]) -> "DesignMatrices":
        blocks = [
            replace(b, codes=pd.factorize(b.codes[rows])[0], matrix=b.matrix[rows]) for b in self.blocks
        ]
        trials = None if self.trials is None else self.trials[rows]
        offset = np.broadcast_to(self.offset, len(self.y))[rows]
        return DesignMatrices(
            self.y[rows], trials, self.x[rows][:, columns], blocks, self.distribution, offset
        )


class Coding:
    """Turns values of the variables into columns, for the data and for marginal means alike."""

    def __init__(self, effects: Effects, predictors: Mapping[Expression, pd.Series]) -> None:
        self.effects = effects
        self.levels: dict[Expression, list[str]] = {}
        self.values: dict[Expression, np.ndarray] = {}
        for variable in effects.variables:
            values = predictors[variable]
            if not isinstance(values.dtype, pd.CategoricalDtype):
                self.values[variable] = values.to_numpy(float)
                continue
            values = values.cat.remove_unused_categories()
            self.levels[variable] = list(values.cat.categories)
            self.values[variable] = values.cat.codes.to_numpy()
            if len(self.levels[variable]) < 2:
                raise CogrelError(
                    f"'{variable}' is always '{values.iloc[0]}', so it has no effect to estimate. "
                    "Take it out of the formula."
                )
        self.skipped = self._reference_levels()
        self.names = [INTERCEPT] if effects.intercept else []
        for term, skips in zip(effects.terms, self.skipped, strict=True):
            names = [""]
            for variable, skip in zip(term, skips, strict=True):
                levels = self.levels.get(variable, [""])[skip:]
                if len(self.names) + len(names) * len(levels) > _MAX_COLUMNS:
                    raise CogrelError(
                        f"With '{variable}' the model has over {_MAX_COLUMNS} coefficients. "
                        f"If it is an id, write it as a random effect: (1|{variable.column})."
                    )
                names = [f"{name}:{variable}{level}" for level in levels for name in names]
            self.names += [name[1:] for name in names]

    def _reference_levels(self) -> list[list[int]]:
        """R's rule: a factor loses its first level if an earlier term covers the rest of its term."""
        earlier: list[set[Expression]] = []
        has_constant = self.effects.intercept
        skipped = []
        for term in self.effects.terms:
            skips = []
            for variable in term:
                rest = set(term) - {variable}
                covered = not rest or any(rest <= other for other in earlier)
                skips.append(int(variable in self.levels and covered and has_constant))
                has_constant |= variable in self.levels
            skipped.append(skips)
            earlier.append(set(term))
        return skipped

    def matrix(self) -> np.ndarray:
        """Return the data's columns, or one row if there is only an intercept."""
        return self._columns(
            {
                variable: np.eye(len(self.levels[variable]))[x] if variable in self.levels else x[:, None]
                for variable, x in self.values.items()
            }
        )

    def marginal(self, chosen: Mapping[Expression, str]) -> np.ndarray:
        """Return the row for these levels, with other factors weighted equally and numbers at their mean."""
        weights = {variable: np.array([[x.mean()]]) for variable, x in self.values.items()}
        for variable, levels in self.levels.items():
            share = np.array([[chosen.get(variable, level) == level for level in levels]], dtype=float)
            weights[variable] = share / share.sum()
        return self._columns(weights)[0]

    def _columns(self, weights: Mapping[Expression, np.ndarray]) -> np.ndarray:
        ones = np.ones((max(map(len, weights.values()), default=1), 1))
        columns = [ones] if self.effects.intercept else []
        for term, skips in zip(self.effects.terms, self.skipped, strict=True):
            product = ones
            for variable, skip in zip(term, skips, strict=True):
                product = (weights[variable][:, skip:, None] * product[:, None, :]).reshape(len(ones), -1)
            columns.append(product)
        return np.hstack(columns)


def build_design(formula: Formula, data: Variables) -> tuple[DesignMatrices, Coding]:
    """Return the matrices for a formula, and the coding of its fixed effects."""

    def matrix(coding: Coding) -> np.ndarray:
        return np.broadcast_to(coding.matrix(), (len(data.response), len(coding.names))).copy()

    blocks = []
    for term in formula.random:
        coding = Coding(term.effects, data.predictors)
        codes = level_codes(*(data.groups[name].to_numpy() for name in term.group))
        blocks.append(RandomBlock(":".join(term.group), codes, coding.names, matrix(coding)))
    fixed = Coding(formula.fixed, data.predictors)
    trials = None if data.trials is None else data.trials.to_numpy(float)
    y, offset = data.response.to_numpy(float), data.offset.to_numpy(float)
    return DesignMatrices(y, trials, matrix(fixed), blocks, data.distribution, offset), fixed


def level_codes(*columns: np.ndarray) -> np.ndarray:
    """Number the combinations of values that occur, from 0."""
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        inner, levels = pd.factorize(column, sort=True)
        codes = pd.factorize(codes * len(levels) + inner, sort=True)[0]
    return codes


def column_sizes(matrix: np.ndarray) -> np.ndarray:
    """Return the root mean square of each column."""
    return np.sqrt(np.mean(matrix**2, axis=0))


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Say whether each level of `inner` lies within one level of `outer`."""
    return bool(level_codes(inner, outer).max() == level_codes(inner).max())


def spans(x: np.ndarray, others: np.ndarray) -> bool:
    """Say whether every one of `others` is a combination of the columns of `x`."""
    return all(position < x.shape[1] for position in independent_columns(np.column_stack([x, others])))


def independent_columns(x: np.ndarray) -> list[int]:
    """Return the columns that are not combinations of earlier ones."""
    basis = np.empty_like(x)
    kept: list[int] = []
    for position, column in enumerate(x.T):
        rest, known = column, basis[:, : len(kept)]
        for _ in range(2):  # The second pass removes the rounding error of the first.
            rest = rest - known @ (known.T @ rest)
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(column):
            basis[:, len(kept)] = rest / np.linalg.norm(rest)
            kept.append(position)
    return kept
