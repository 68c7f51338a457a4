"""Fitting any design: setting aside what the data cannot determine, and handing the rest to a fitter."""

from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np
from scipy import linalg, optimize, sparse

from cogrel.analysis.stats import diagnostics
from cogrel.analysis.stats.design import DesignMatrices, column_sizes, independent_columns, level_codes
from cogrel.analysis.stats.fitting.generalised import fit_generalised
from cogrel.analysis.stats.fitting.linear import fit_linear
from cogrel.analysis.stats.inference import Estimate, Fit

_SAMPLE = 500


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


def fit_model(design: DesignMatrices, *, reml: bool, quadrature: bool = False) -> FittedModel:
    """Fit any design. `quadrature` asks for it even where the Laplace approximation would do."""
    if design.distribution == "gaussian":
        design = replace(design, y=design.y - design.offset, offset=0.0)
    independent = independent_columns(design.x)
    separated = _separated_rows(design, independent)
    x = design.x[~separated]
    columns = [independent[i] for i in independent_columns(x[:, independent])]
    if not columns:
        return FittedModel(None, independent, columns, np.zeros((0, x.shape[1])), separated)
    reduced = design.subset(~separated, columns)
    diagnostics.require_identifiable(reduced)
    if design.distribution != "gaussian":
        fit = fit_generalised(reduced, quadrature=quadrature)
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
    if design.distribution == "gaussian" or not columns:
        return np.zeros(len(design.y), dtype=bool)
    x = design.x[:, columns]
    pattern = level_codes(*x.T)
    patterns = x[np.unique(pattern, return_index=True)[1]] / np.abs(x).max(axis=0)
    # A Poisson count has no ceiling, so only its zeros can be predicted perfectly.
    failures = np.ones(len(design.y)) if design.trials is None else design.trials - design.y
    right, wrong = np.bincount(pattern, design.y) > 0, np.bincount(pattern, failures) > 0
    sides = right.astype(int) - wrong
    # A sample usually pins down most coefficients, which saves a long search among all the rows.
    sample = np.random.default_rng(0).permutation(len(sides))[:_SAMPLE]
    pinned = patterns[sample][~_can_be_pushed(patterns[sample], sides[sample])]
    free = patterns @ linalg.null_space(pinned, 1e-12) if len(pinned) else patterns
    open_rows = np.abs(free).sum(axis=1) > 1e-9
    pushed = np.zeros(len(sides), dtype=bool)
    pushed[open_rows] = _can_be_pushed(free[open_rows], sides[open_rows])
    return pushed[pattern]


def _can_be_pushed(patterns: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Find the patterns that coefficients can move to their side, 1 or -1, while moving none of side 0."""
    pure = sides != 0
    count, width = int(pure.sum()), patterns.shape[1]
    if count == 0:
        return pure
    signed = patterns[pure] * sides[pure, None]
    # Maximise the margins of one-sided patterns, each up to 1, while mixed patterns stay where they are.
    solution = optimize.linprog(
        np.append(np.zeros(width), -np.ones(count)),
        A_ub=sparse.hstack([sparse.csr_array(-signed), sparse.eye_array(count)]),
        b_ub=np.zeros(count),
        A_eq=sparse.hstack([sparse.csr_array(patterns[~pure]), sparse.csr_array((len(pure) - count, count))]),
        b_eq=np.zeros(len(pure) - count),
        bounds=[(None, None)] * width + [(0, 1)] * count,
    )
    pure[pure] = solution.x[width:] > 0.5 if solution.success else False
    return pure
