"""Fitting any design: setting aside what the data cannot determine, and handing the rest to a fitter."""

from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
from scipy import optimize, sparse

from cogrel.analysis.stats import diagnostics, glmm_backend
from cogrel.analysis.stats.design import DesignMatrices, column_sizes, independent_columns
from cogrel.analysis.stats.inference import Estimate, Fit
from cogrel.analysis.stats.linear import fit_linear


@dataclass(frozen=True)
class FittedModel:
    """A fit to the `columns` of a design that remain once redundant ones and `separated` rows are gone.

    `fit` is None if every row is separated. `aliases` gives every column in terms of those that remain.
    """

    fit: Fit | None
    independent: list[int]
    columns: list[int]
    aliases: np.ndarray
    separated: np.ndarray

    def estimate(self, weights: np.ndarray) -> Estimate:
        """Estimate a weighted sum of all the design's coefficients, if the data determine it."""
        return self._estimate(weights, list(range(len(weights))))

    def coefficient(self, position: int) -> Estimate:
        """Estimate one coefficient with the redundant ones held at zero, as lme4 does."""
        if position not in self.independent:
            return Estimate()
        return self._estimate(np.eye(self.aliases.shape[1])[position], self.independent)

    def _estimate(self, weights: np.ndarray, checked: list[int]) -> Estimate:
        kept = weights[self.columns]
        if self.fit is None or not np.allclose((kept @ self.aliases)[checked], weights[checked], atol=1e-7):
            return Estimate()
        return self.fit.estimate(kept)


def fit_model(design: DesignMatrices, *, reml: bool) -> FittedModel:
    """Fit a linear or binomial design."""
    independent = independent_columns(design.x)
    separated = _separated_rows(design, independent)
    x = design.x[~separated]
    columns = [independent[i] for i in independent_columns(x[:, independent])]
    if not columns:
        return FittedModel(None, independent, columns, np.zeros((0, x.shape[1])), separated)
    reduced = design.subset(~separated, columns)
    diagnostics.require_identifiable(reduced)
    if design.trials is not None:
        fit = glmm_backend.fit_binomial(reduced)
    elif design.blocks:
        fit = fit_linear(reduced, reml=reml)
    else:
        fit = _least_squares(reduced)
    size = np.linalg.norm(reduced.x, axis=0)
    aliases = np.linalg.lstsq(reduced.x / size, x, rcond=None)[0] / size[:, None]
    aliases[:, columns] = np.eye(len(columns))
    return FittedModel(fit, independent, columns, aliases, separated)


def _least_squares(design: DesignMatrices) -> Fit:
    from statsmodels.regression.linear_model import OLS

    size = column_sizes(design.x)
    fit = OLS(design.y, design.x / size).fit()
    diagnostics.require_variation(design, fit.resid)
    return Fit(
        beta=fit.params / size,
        vcov=fit.cov_params() / np.outer(size, size),
        df=lambda _: float(fit.df_resid),
        covariances=[],
        residual_variance=float(fit.scale),
        log_likelihood=float(fit.llf),
        failure="",
        method="least squares",
        software=f"statsmodels {version('statsmodels')}",
    )


def _separated_rows(design: DesignMatrices, columns: list[int]) -> np.ndarray:
    """Find the rows that infinite coefficients would predict perfectly, by linear programming.

    In that limit they add nothing to the likelihood, so the other rows can be fitted without them.
    """
    none = np.zeros(len(design.y), dtype=bool)
    if design.trials is None or not columns:
        return none
    x = design.x[:, columns]
    patterns, pattern = np.unique(x / np.abs(x).max(axis=0), axis=0, return_inverse=True)
    pattern = pattern.ravel()
    right, wrong = np.bincount(pattern, design.y) > 0, np.bincount(pattern, design.trials - design.y) > 0
    pure = right != wrong
    count = int(pure.sum())
    if count == 0:
        return none
    signed = patterns[pure] * np.where(right[pure], 1, -1)[:, None]
    # Maximise the margins of one-sided patterns, each up to 1, while mixed patterns stay where they are.
    solution = optimize.linprog(
        np.append(np.zeros(len(columns)), -np.ones(count)),
        A_ub=sparse.hstack([sparse.csr_array(-signed), sparse.eye_array(count)]),
        b_ub=np.zeros(count),
        A_eq=sparse.hstack([sparse.csr_array(patterns[~pure]), sparse.csr_array((len(pure) - count, count))]),
        b_eq=np.zeros(len(pure) - count),
        bounds=[(None, None)] * len(columns) + [(0, 1)] * count,
    )
    if not solution.success:
        return none
    pure[pure] = solution.x[len(columns) :] > 0.5
    return pure[pattern]
