"""Adaptive quadrature, by `glmm`. It sees generated names and numbers, never a user's text."""

import math
import warnings
from importlib.metadata import version
from typing import Any

import numpy as np

from cogrel.analysis.stats.design import INTERCEPT, DesignMatrices
from cogrel.analysis.stats.inference import NOT_CONVERGED, Fit

NODES = 25
QUADRATURE = f"ML (adaptive quadrature, {NODES} points)"
GLMM_MISSING = (
    "Adaptive quadrature needs glmm, which is not installed, since it has wheels for only some systems. "
    "With Rust installed, `pip install glmm==0.6.2` builds it."
)
_CAUTIONS = {
    "pirls_exhausted": "The last step of the fit did not finish, so treat the estimates as approximate.",
    "precision_limited": "Some numbers are too large for full precision. Rescale the predictors.",
}


def fit_by_quadrature(design: DesignMatrices) -> Fit | None:
    """Fit a model whose one random term is an intercept, perhaps with one slope. Otherwise return None.

    Raises ImportError if the model suits it, and glmm is not installed.
    """
    if len(design.blocks) != 1 or (block := design.blocks[0]).names[0] != INTERCEPT or block.width > 2:
        return None
    data: dict[str, Any] = {f"x{i}": np.ascontiguousarray(column) for i, column in enumerate(design.x.T)}
    # glmm needs a random slope to be a fixed effect too.
    slopes = [name for z in block.matrix.T[1:] for name, x in data.items() if np.array_equal(x, z)]
    if len(slopes) < block.width - 1:
        return None
    import glmm

    terms = ["0", *data, f"({' + '.join(['1', *slopes])} | g)"]
    data |= {"g": block.codes.astype(str).tolist(), "y": design.y}
    response = "y"
    if design.trials is not None and design.counts_many:
        data["failures"], response = design.trials - design.y, "cbind(y, failures)"

    def run(standard_errors: str) -> Any:
        # The same warnings are kept on the fit, from where they are reported in plain words.
        with warnings.catch_warnings(action="ignore", category=glmm.DiagnosticWarning):
            return glmm.fit(
                data,
                f"{response} ~ {' + '.join(terms)}",
                design.distribution,
                offset=np.zeros(len(design.y)) + design.offset,
                nagq=NODES,
                wald_se=standard_errors,
                anova_test="Wald",
            )

    fit, full = run("rx"), run("hessian")
    # lme4's standard errors allow for the variances being estimated, which should not make them smaller.
    # glmm's version of them can fail unannounced.
    if full.converged and np.all(full.se >= 0.97 * fit.se):
        fit = full
    covariance = np.zeros((block.width, block.width))
    rows, columns = np.triu_indices(block.width)
    covariance[rows, columns] = covariance[columns, rows] = fit.varcorr[0] if fit.varcorr else np.nan
    converged = fit.converged and np.isfinite(fit.se).all()
    return Fit(
        beta=fit.beta,
        vcov=fit.vcov,
        df=lambda _: math.inf,
        covariances=[covariance],
        residual_variance=None,
        log_likelihood=fit.loglik,
        failure="" if converged else NOT_CONVERGED,
        method=QUADRATURE,
        software=f"glmm {version('glmm')}",
        notes=[_CAUTIONS[w["kind"]] for w in fit.warnings if w["kind"] in _CAUTIONS],
        expected=fit.fitted * (1 if design.trials is None else design.trials) if converged else None,
    )
