"""Logistic and Poisson models, fitted as R's glm and lme4's glmer fit them."""

import math
import warnings
from dataclasses import replace
from importlib.metadata import version

import numpy as np
from scipy import linalg, optimize
from statsmodels.tools.numdiff import approx_fprime

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats.design import DesignMatrices
from cogrel.analysis.stats.fitting.laplace import Laplace
from cogrel.analysis.stats.fitting.linear import SOFTWARE
from cogrel.analysis.stats.fitting.quadrature import GLMM_MISSING, NODES, fit_by_quadrature
from cogrel.analysis.stats.inference import NOT_CONVERGED, UNRELIABLE, Fit

# The SDs, in log-odds, up to which each approximation's intervals can be trusted with few trials a level.
_LAPLACE_SD = 4
_QUADRATURE_SD = 8


def fit_generalised(design: DesignMatrices, *, quadrature: bool) -> Fit:
    """Fit a design of full rank without separation."""
    try:
        fit = _by_laplace(design) if design.blocks else _without_random_effects(design)
    except (np.linalg.LinAlgError, ValueError):
        raise CogrelError(
            "The model's predictions are too large or too small to compute. Check the counts, and that any "
            "offset is a logarithm, as in offset(log(trials))."
        ) from None
    polarised = _too_polarised(design, fit, _LAPLACE_SD)
    try:
        exact = fit_by_quadrature(design) if polarised or quadrature else None
    except ImportError:
        exact, fit = None, replace(fit, notes=[*fit.notes, GLMM_MISSING])
    if exact is not None:
        why = f"Most levels of '{design.blocks[0].group}' always gave one answer, which biases the usual"
        used = f"Laplace approximation. Adaptive quadrature was used instead, as with lme4's nAGQ = {NODES}."
        fit = replace(exact, notes=[f"{why} {used}", *exact.notes])
        polarised = _too_polarised(design, fit, _QUADRATURE_SD)
    return replace(fit, failure=UNRELIABLE) if polarised else fit


def _too_polarised(design: DesignMatrices, fit: Fit, largest_sd: float) -> bool:
    """Say whether a grouping has a huge SD because most of its levels always gave one answer."""
    for block, covariance in zip(design.blocks, fit.covariances, strict=True):
        total = np.bincount(block.codes, design.y)
        constant = total == 0
        if design.trials is not None:
            constant |= total == np.bincount(block.codes, design.trials)
        variance = np.sum(block.matrix @ covariance * block.matrix, axis=1).mean()
        if variance > largest_sd**2 and constant.mean() > 0.5:
            return True
    return False


def _whitening(matrix: np.ndarray) -> np.ndarray:
    """Return what makes the columns uncorrelated and of unit size, so that one step size suits all data."""
    root = np.linalg.qr(matrix / np.sqrt(len(matrix)), mode="r")
    return linalg.solve_triangular(root, np.eye(len(root)))


def _without_random_effects(design: DesignMatrices) -> Fit:
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    to_x, trials = _whitening(design.x), design.trials
    y = design.y if trials is None else np.column_stack([design.y, trials - design.y])
    family = families.Poisson() if trials is None else families.Binomial()
    # It takes a model with one row for each coefficient for separation, which has been dealt with.
    with warnings.catch_warnings(action="ignore"):
        fit = GLM(y, design.x @ to_x, family, offset=np.broadcast_to(design.offset, len(y))).fit()
        return Fit(
            beta=to_x @ fit.params,
            vcov=to_x @ fit.cov_params() @ to_x.T,
            df=lambda _: math.inf,
            covariances=[],
            residual_variance=None,
            log_likelihood=float(fit.llf),
            failure="" if fit.converged else NOT_CONVERGED,
            method="ML",
            software=f"statsmodels {version('statsmodels')}",
            expected=fit.mu if trials is None else fit.mu * trials,
        )


def _by_laplace(design: DesignMatrices) -> Fit:
    to_x, to_z = _whitening(design.x), [_whitening(block.matrix) for block in design.blocks]
    blocks = [replace(b, matrix=b.matrix @ to) for b, to in zip(design.blocks, to_z, strict=True)]
    laplace = Laplace(replace(design, x=design.x @ to_x, blocks=blocks))
    point, hessian = _minimise(laplace)
    deviance, gradient = laplace.deviance(point)
    count = int(laplace.free.sum())
    # As in lme4, standard errors allow for the variances being estimated. A flat direction adds nothing.
    of_theta, across = hessian[:count, :count], hessian[count:, :count]
    information = hessian[count:, count:] - across @ linalg.pinvh(of_theta, atol=1e-4) @ across.T
    converged = _at_minimum(gradient, hessian, 1e-3) and np.linalg.eigvalsh(information)[0] > 0
    factor = linalg.block_diag(*to_z) @ laplace.factor(point)
    ends = np.cumsum([block.width for block in blocks])
    return Fit(
        beta=to_x @ point[count:],
        vcov=to_x @ (2 * np.linalg.pinv(information)) @ to_x.T,
        df=lambda _: math.inf,
        covariances=[rows @ rows.T for rows in np.split(factor, ends[:-1])],
        residual_variance=None,
        log_likelihood=-(deviance + laplace.constant) / 2,
        failure="" if converged else NOT_CONVERGED,
        method="ML (Laplace)",
        software=SOFTWARE,
        expected=laplace.expected(point),
    )


def _minimise(laplace: Laplace) -> tuple[np.ndarray, np.ndarray]:
    """Return the point with the lowest deviance, and the Hessian there."""

    def hessian(point: np.ndarray) -> np.ndarray:
        slopes = approx_fprime(point, lambda at: laplace.deviance(at)[1], epsilon=2e-4, centered=True)
        return (slopes + slopes.T) / 2

    start, inverse = laplace.start()
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        options = {"hess_inv0": inverse, "gtol": 1e-5}
        point = optimize.minimize(laplace.deviance, start, jac=True, method="BFGS", options=options).x
    point = _snapped(laplace, point)
    curvature = hessian(point)
    if _at_minimum(laplace.deviance(point)[1], curvature, 1e-7):
        return point, curvature
    # Any variance of zero has a gradient of zero. Newton's method sees from the curvature if it should leave.
    options = {"gtol": 1e-7, "maxiter": 30, "max_trust_radius": 2}
    nudged = point + 1e-3 * (point == 0)
    found = optimize.minimize(
        laplace.deviance, nudged, jac=True, hess=hessian, method="trust-exact", options=options
    )
    point = _snapped(laplace, found.x)
    return point, hessian(point)


def _snapped(laplace: Laplace, point: np.ndarray) -> np.ndarray:
    """The search creeps towards a zero variance without reaching it."""
    best = laplace.deviance(point)[0]
    for position in np.flatnonzero(np.abs(point[: laplace.free.sum()]) < 0.01):
        snapped = np.where(np.arange(len(point)) == position, 0.0, point)
        if laplace.deviance(snapped)[0] <= best + 1e-8:
            point = snapped
    return point


def _at_minimum(gradient: np.ndarray, hessian: np.ndarray, gain: float) -> bool:
    """Say whether nothing curves downwards, and a Newton step would lower the deviance by under `gain`."""
    values, vectors = np.linalg.eigh(hessian)
    # Along a flat direction, the error of the differences grows with the steepest curvature.
    flat = np.clip(1e-5 * values[-1], 0.01, 1)
    return bool(values[0] > -flat and np.sum((gradient @ vectors) ** 2 / values.clip(flat)) < 2 * gain)
