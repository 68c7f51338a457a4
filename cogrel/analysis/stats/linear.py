"""Linear mixed models: statsmodels' MixedLM, with Satterthwaite's degrees of freedom added.

MixedLM's optimisers stall near a zero variance, so it starts from glmm's optimum where there is one.
It cannot cross correlated slopes with another grouping; there, glmm's optimum is used as it stands.
"""

import warnings
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats import glmm_backend
from cogrel.analysis.stats.design import DesignMatrices, RandomBlock, is_nested
from cogrel.analysis.stats.inference import NOT_CONVERGED, Fit
from cogrel.analysis.stats.satterthwaite import Likelihood, Satterthwaite, pack, random_matrix

SOFTWARE = f"statsmodels {version('statsmodels')}"
# MixedLM works on dense matrices of rows by random effects, and takes minutes beyond these sizes.
_WORTH_REFINING = 300_000
_LARGEST = 5_000_000


def fit_linear(design: DesignMatrices, *, reml: bool, refine: bool = True) -> Fit:
    """Fit a design of full rank. Without `refine`, glmm's optimum is taken, which suits many small fits."""
    # Unit-sized columns and residuals make one step size and one tolerance right for all data.
    x_size = _sizes(design.x)
    x = design.x / x_size
    offset = np.linalg.lstsq(x, design.y, rcond=None)[0]
    residuals = design.y - x @ offset
    y_size = float(np.sqrt(np.mean(residuals**2)))
    if y_size <= 1e-12 * np.abs(design.y).max():
        raise CogrelError(
            "The response does not vary once the fixed effects are fitted, so there is no error to estimate. "
            "This happens at ceiling, or with one row for each coefficient."
        )
    if not design.blocks:
        return _least_squares(design)
    blocks = [replace(block, matrix=block.matrix / _sizes(block.matrix)) for block in design.blocks]
    scaled = DesignMatrices(residuals / y_size, None, x, blocks)
    likelihood = Likelihood(scaled, reml=reml)
    try:
        theta, software = _optimum(scaled, likelihood, refine=refine)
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
        factor @ factor.T * variance * y_size**2 / np.outer(_sizes(block.matrix), _sizes(block.matrix))
        for block, factor in zip(design.blocks, likelihood.factors(theta), strict=True)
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
        software=software,
    )


def _sizes(matrix: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(matrix**2, axis=0))


def _least_squares(design: DesignMatrices) -> Fit:
    from statsmodels.regression.linear_model import OLS

    size = _sizes(design.x)
    fit = OLS(design.y, design.x / size).fit()
    return Fit(
        beta=fit.params / size,
        vcov=fit.cov_params() / np.outer(size, size),
        df=lambda _: float(fit.df_resid),
        covariances=[],
        residual_variance=float(fit.scale),
        log_likelihood=float(fit.llf),
        failure="",
        method="least squares",
        software=SOFTWARE,
    )


def _optimum(design: DesignMatrices, likelihood: Likelihood, *, refine: bool) -> tuple[np.ndarray, str]:
    start = glmm_backend.relative_covariances(design, reml=likelihood.reml)
    found = _mixed_lm(design, start, reml=likelihood.reml) if refine or start is None else None
    if start is None and found is None:
        why = glmm_backend.obstacle(design)
        if why is None:
            raise np.linalg.LinAlgError
        raise CogrelError(f"With groupings that are crossed or this many, the model cannot be fitted: {why}")
    if start is not None and (
        found is None or not likelihood.deviance(pack(found)) <= likelihood.deviance(pack(start)) + 1e-4
    ):
        return pack(start), glmm_backend.SOFTWARE
    assert found is not None
    theta = pack(found)
    # MixedLM creeps towards a zero variance without reaching it.
    for position in np.flatnonzero(np.abs(theta) < 0.01):
        snapped = np.where(np.arange(len(theta)) == position, 0.0, theta)
        if likelihood.deviance(snapped) <= likelihood.deviance(theta) + 1e-7:
            theta = snapped
    return theta, SOFTWARE if start is None else f"{SOFTWARE} (starting values from {glmm_backend.SOFTWARE})"


def _mixed_lm(
    design: DesignMatrices, start: list[np.ndarray] | None, *, reml: bool
) -> list[np.ndarray] | None:
    """Return MixedLM's relative covariances, or None if it cannot express or cannot fit the model."""
    from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams, VCSpec

    # Every term must nest in MixedLM's groups, so crossed terms need a single group of all rows.
    outer = [b for b in design.blocks if all(is_nested(other.codes, b.codes) for other in design.blocks)]
    main = max(outer, key=lambda block: block.width, default=None)
    groups = np.zeros(len(design.y), dtype=int) if main is None else main.codes
    others = [block for block in design.blocks if block is not main]
    size = len(groups) * sum(block.levels for block in others) / (groups.max() + 1)
    if any(block.width > 1 for block in others) or size > (_LARGEST if start is None else _WORTH_REFINING):
        return None
    matrices = [_by_group(block, groups) for block in others]
    names = [[list(map(str, range(matrix.shape[1]))) for matrix in term] for term in matrices]
    guesses = start or [np.eye(block.width) for block in design.blocks]
    guess = {id(b): g + 1e-10 * np.eye(b.width) for b, g in zip(design.blocks, guesses, strict=True)}
    parameters = MixedLMParams.from_components(
        fe_params=np.zeros(design.x.shape[1]),
        cov_re=np.zeros((0, 0)) if main is None else guess[id(main)],
        vcomp=np.array([guess[id(block)].item() for block in others]),
    )
    # MixedLM warns at any small variance. Convergence is judged afterwards, from the likelihood itself.
    with warnings.catch_warnings(action="ignore"):
        model = MixedLM(
            design.y,
            design.x,
            groups,
            exog_re=None if main is None else main.matrix,
            exog_vc=VCSpec(list(map(str, range(len(others)))), names, matrices),
        )
        try:
            if start is None:
                parameters = model.fit(parameters, reml=reml, method="powell").params_object
            parameters = model.fit(parameters, reml=reml, method="bfgs", maxiter=20).params_object
        except (np.linalg.LinAlgError, ValueError):
            if start is not None:
                return None
    variances = iter(parameters.vcomp)
    found = [parameters.cov_re if b is main else np.array([[next(variances)]]) for b in design.blocks]
    return found if all(np.isfinite(matrix).all() for matrix in found) else None


def _by_group(block: RandomBlock, groups: np.ndarray) -> list[np.ndarray]:
    z = random_matrix(block).tocsr()
    members = (np.flatnonzero(groups == group) for group in range(groups.max() + 1))
    return [z[rows][:, np.unique(block.codes[rows])].toarray() for rows in members]
