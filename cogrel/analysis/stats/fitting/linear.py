"""Linear mixed models, fitted as lme4 fits them: by minimising the profiled deviance."""

from dataclasses import replace
from importlib.metadata import version

import numpy as np
from scipy import optimize
from statsmodels.tools.numdiff import approx_fprime, approx_hess1

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats.design import DesignMatrices, column_sizes
from cogrel.analysis.stats.diagnostics import require_variation
from cogrel.analysis.stats.fitting.satterthwaite import Likelihood, Satterthwaite
from cogrel.analysis.stats.inference import NOT_CONVERGED, Fit

SOFTWARE = f"SciPy {version('scipy')}"


def fit_linear(design: DesignMatrices, *, reml: bool) -> Fit:
    """Fit a design of full rank that has random effects."""
    # Unit-sized columns and residuals make one step size and one tolerance right for all data.
    x_size = column_sizes(design.x)
    x = design.x / x_size
    offset = np.linalg.lstsq(x, design.y, rcond=None)[0]
    residuals = design.y - x @ offset
    require_variation(design, residuals)
    y_size = float(column_sizes(residuals))
    z_sizes = [column_sizes(block.matrix) for block in design.blocks]
    blocks = [replace(b, matrix=b.matrix / size) for b, size in zip(design.blocks, z_sizes, strict=True)]
    likelihood = Likelihood(DesignMatrices(residuals / y_size, None, x, blocks), reml=reml)
    try:
        theta = _minimise(likelihood)
        variance = likelihood.residual_variance(theta)
        if not variance > 1e-9:
            raise np.linalg.LinAlgError
        curvature = Satterthwaite(likelihood, theta)
    except np.linalg.LinAlgError:
        raise CogrelError(
            "The random effects leave no residual variation, so the model cannot be fitted. "
            "Remove the finest grouping, and check the table for repeated rows."
        ) from None
    covariances = [
        factor @ factor.T * variance * y_size**2 / np.outer(size, size)
        for factor, size in zip(likelihood.factors(theta), z_sizes, strict=True)
    ]
    rescaling = likelihood.count * np.log(y_size) + reml * np.log(x_size).sum()
    return Fit(
        beta=(offset + y_size * likelihood.solve(theta).beta) / x_size,
        vcov=curvature.vcov * y_size**2 / np.outer(x_size, x_size),
        df=lambda weights: curvature.df(weights / x_size),
        covariances=covariances,
        residual_variance=variance * y_size**2,
        log_likelihood=float(-likelihood.deviance(theta) / 2 - rescaling),
        failure="" if curvature.at_optimum else NOT_CONVERGED,
        method="REML" if reml else "ML",
        software=SOFTWARE,
    )


def _minimise(likelihood: Likelihood) -> np.ndarray:
    """Return the `theta` with the lowest deviance. `Satterthwaite` judges whether the search converged."""

    # sinh is linear near zero and exponential beyond, so zero and huge variances are both a few steps away.
    def deviance(point: np.ndarray) -> float:
        return likelihood.deviance(np.sinh(point))

    # Any variance of zero has a gradient of zero. Newton's method sees from the curvature if it should leave.
    found = optimize.minimize(
        deviance,
        np.arcsinh(likelihood.start),
        method="trust-exact",
        jac=lambda point: approx_fprime(point, deviance, epsilon=1e-4, centered=True).ravel(),
        hess=lambda point: approx_hess1(point, deviance, epsilon=3e-4),
        options={"max_trust_radius": 2, "gtol": 1e-7 * likelihood.count, "maxiter": 200},
    )
    theta = np.sinh(found.x)
    # The search creeps towards a zero variance without reaching it.
    for position in np.flatnonzero(np.abs(theta) < 0.01):
        snapped = np.where(np.arange(len(theta)) == position, 0.0, theta)
        if likelihood.deviance(snapped) <= likelihood.deviance(theta) + 1e-7:
            theta = snapped
    return theta
