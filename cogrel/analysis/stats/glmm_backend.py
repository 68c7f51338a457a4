"""Logistic models, fitted by `glmm`. It sees generated names and numbers, never a user's text."""

import math
import warnings
from importlib.metadata import version
from typing import Any

import glmm
import numpy as np

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats.design import INTERCEPT, DesignMatrices, RandomBlock
from cogrel.analysis.stats.diagnostics import overdispersion
from cogrel.analysis.stats.inference import NOT_CONVERGED, UNRELIABLE, Fit

_MANY_TRIALS = 100
_NODES = 25
# The SDs, in log-odds, up to which each approximation's intervals can be trusted with few trials a level.
_LAPLACE_SD = 4
_QUADRATURE_SD = 8
_CAUTIONS = {
    "pirls_exhausted": "The last step of the fit did not finish, so treat the estimates as approximate.",
    "ill_conditioned": "Some predictors nearly copy each other, so their effects are hard to tell apart.",
    "variance_at_limit": "A variance grew to the fitter's limit, as happens when many subjects always give "
    "the same answer. Do not trust these estimates; analyse each subject's mean instead.",
    "precision_limited": "Some numbers are too large for full precision. Rescale the predictors.",
}


def fit_binomial(design: DesignMatrices) -> Fit:
    """Fit a logit model."""
    assert design.trials is not None
    fit, nodes, notes = _fit(design, wald_se="rx"), 1, []
    unreliable = _too_polarised(design, fit, _LAPLACE_SD)
    if unreliable and len(design.blocks) == 1 and design.blocks[0].width <= 2:
        nodes = _NODES
        fit = _fit(design, wald_se="rx", nagq=nodes)
        unreliable = _too_polarised(design, fit, _QUADRATURE_SD)
        notes.append(
            f"Most levels of '{design.blocks[0].group}' always gave one answer, which biases the usual "
            f"Laplace approximation. Adaptive quadrature was used instead, as with lme4's nAGQ = {nodes}."
        )
    # lme4's standard errors allow for the variances being estimated, which should not make them smaller.
    # glmm's version of them can fail unannounced on large counts at ceiling, where they add nothing anyway.
    large_counts = design.trials.max() >= _MANY_TRIALS and all(block.width == 1 for block in design.blocks)
    if design.blocks and fit.converged and not large_counts:
        full = _fit(design, wald_se="hessian", nagq=nodes)
        if full.converged and np.all(full.se >= 0.97 * fit.se):
            fit = full
    converged = fit.converged and np.isfinite(fit.se).all()
    failure = UNRELIABLE if unreliable else "" if converged else NOT_CONVERGED
    notes += [_CAUTIONS[w["kind"]] for w in fit.warnings if w["kind"] in _CAUTIONS]
    if not failure:
        notes += overdispersion(design, np.asarray(fit.fitted))
    approximation = "Laplace" if nodes == 1 else f"adaptive quadrature, {nodes} points"
    return Fit(
        beta=fit.beta,
        vcov=fit.vcov,
        df=lambda _: math.inf,
        covariances=_covariances(design, fit),
        residual_variance=None,
        log_likelihood=fit.loglik,
        failure=failure,
        method=f"ML ({approximation})" if design.blocks else "ML",
        software=f"glmm {version('glmm')}",
        notes=notes,
    )


def _too_polarised(design: DesignMatrices, fit: Any, largest_sd: float) -> bool:
    """Say whether a grouping has a huge SD because most of its levels always gave one answer."""
    assert design.trials is not None
    for block, covariance in zip(design.blocks, _covariances(design, fit), strict=True):
        share = np.bincount(block.codes, design.y) / np.bincount(block.codes, design.trials)
        variance = np.sum(block.matrix @ covariance * block.matrix, axis=1).mean()
        if variance > largest_sd**2 and np.isin(share, [0, 1]).mean() > 0.5:
            return True
    return False


def _fit(design: DesignMatrices, **options: Any) -> Any:
    data: dict[str, Any] = {f"x{i}": np.ascontiguousarray(column) for i, column in enumerate(design.x.T)}
    terms = ["0", *data]
    for i, block in enumerate(design.blocks):
        data[f"g{i}"] = block.codes.astype(str).tolist()
        slopes = [f"x{position}" for position in _slope_columns(design.x, block)]
        terms.append(f"({' + '.join(['1', *slopes])} | g{i})")
    data["y"], response = design.y, "y"
    if design.trials is not None and design.trials.max() > 1:
        data["failures"], response = design.trials - design.y, "cbind(y, failures)"
    try:
        # The same warnings are kept on the fit, from where they are reported in plain words.
        with warnings.catch_warnings(action="ignore", category=glmm.DiagnosticWarning):
            return glmm.fit(
                data, f"{response} ~ {' + '.join(terms)}", "binomial", anova_test="Wald", **options
            )
    except (ValueError, NotImplementedError) as error:
        raise CogrelError(f"The fitter refused this model ({error}). Simplify its random effects.") from None


def _slope_columns(x: np.ndarray, block: RandomBlock) -> list[int]:
    """Find a term's slopes among the fixed effects. glmm needs them there, and needs the term's intercept."""
    refusal = "This binomial model cannot be fitted:"
    if block.names[0] != INTERCEPT:
        raise CogrelError(
            f"{refusal} a slope for '{block.group}' has no intercept in its term, as with || or 0 +. "
            f"Write (1 + x|{block.group})."
        )
    positions = []
    for name, column in zip(block.names[1:], block.matrix.T[1:], strict=True):
        same = [i for i, fixed in enumerate(x.T) if np.allclose(fixed, column, rtol=1e-12, atol=0)]
        if not same:
            raise CogrelError(
                f"{refusal} '{name}' varies by '{block.group}' but is not a fixed effect. Add it as one."
            )
        positions.append(same[0])
    return positions


def _covariances(design: DesignMatrices, fit: Any) -> list[np.ndarray]:
    packed = {group: values for (group, _), values in zip(fit.re_groups, fit.varcorr, strict=False)}
    covariances = []
    for i, block in enumerate(design.blocks):
        matrix = np.zeros((block.width, block.width))
        rows, columns = np.triu_indices(block.width)
        matrix[rows, columns] = matrix[columns, rows] = packed.get(f"g{i}", np.nan)
        covariances.append(matrix)
    return covariances
