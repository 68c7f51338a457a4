"""The tables that describe one fit, and the notes on its faults."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from cogrel._support.lists import listed, natural_order
from cogrel.analysis.stats import diagnostics
from cogrel.analysis.stats.dependence import replicate_column
from cogrel.analysis.stats.design import Coding, DesignMatrices
from cogrel.analysis.stats.fitting.model import FittedModel
from cogrel.analysis.stats.inference import NOT_CONVERGED, UNRELIABLE, Fit
from cogrel.analysis.stats.output import Row
from cogrel.analysis.stats.with_formula.marginal import contrasts, marginal_means

_FAILURES = {
    NOT_CONVERGED: "The fit did not converge, so no intervals or p values are given and the estimates should "
    "not be reported. Simplify the random effects, or put scale() around numeric predictors.",
    UNRELIABLE: "Most subjects or groups always gave one answer, so the likelihood cannot be approximated "
    "well. No intervals or p values are given and the estimates should not be reported. Use the observed "
    "means, or fit a linear model to each subject's mean.",
}


def fit_tables(
    table: pd.DataFrame, design: DesignMatrices, coding: Coding, model: FittedModel, notes: list[str]
) -> dict[str, list[Row]]:
    """Return the rows of each table, by its name."""
    fit = model.fit
    about: Row = {
        "rows": len(design.y),
        "log_likelihood": fit.log_likelihood if fit else math.nan,
        "status": ", ".join(_status(model, design, coding, notes)) or "converged",
        "method": fit.method if fit else "",
        "software": fit.software if fit else "",
    }
    if fit and not fit.failure:
        fitted = design.subset(~model.separated, model.columns)
        about |= diagnostics.dispersion(fitted, fit, notes)
    coefficients = {name: model.coefficient(position) for position, name in enumerate(coding.names)}
    return {
        "fixed": [{"term": name, **e.columns("estimate"), "p": e.p} for name, e in coefficients.items()],
        "random": _variance_components(design, fit) if fit else [],
        "means": marginal_means(model, coding, design.distribution, notes),
        "contrasts": contrasts(model, coding, notes),
        "observed": _observed(table, design, coding),
        "fits": [about],
    }


def _status(model: FittedModel, design: DesignMatrices, coding: Coding, notes: list[str]) -> list[str]:
    """Return a word for each fault of the fit, and explain each in `notes`."""
    status = []
    if redundant := [name for i, name in enumerate(coding.names) if i not in model.independent]:
        status.append("redundant terms")
        notes.append(
            f"No estimate for {listed(redundant)}: the data cannot tell it from earlier terms, usually "
            "because a combination of levels never occurs. The other coefficients assume that it is zero."
        )
    if model.separated.any():
        status.append("separation")
        cells = _cell_names(coding, len(design.y))[model.separated]
        infinite = "log-odds" if design.distribution == "binomial" else "log counts"
        notes.append(
            f"Separation: {model.separated.sum()} rows are predicted perfectly ({listed(cells)}), "
            f"so their {infinite} are infinite. Whatever depends on them has no estimate; compare the "
            "observed means instead."
        )
    if model.fit is None:
        return status
    notes += model.fit.notes
    if model.fit.failure:
        status.append(model.fit.failure)
        notes.append(_FAILURES[model.fit.failure])
    elif singular := diagnostics.singular_groups(design, model.fit):
        status.append("singular")
        notes.append(
            f"Singular fit: for {listed(singular)}, a variance is estimated as zero or a correlation as "
            "perfect. The data are too few to show that variation, and the intervals allow nothing for it."
        )
    return status


def _variance_components(design: DesignMatrices, fit: Fit) -> list[Row]:
    rows: list[Row] = []
    for block, covariance in zip(design.blocks, fit.covariances, strict=True):
        sd = np.sqrt(np.diag(covariance))
        about = {"group": block.group, "levels": block.levels}
        rows += [about | {"term": n, "variance": s**2, "sd": s} for n, s in zip(block.names, sd, strict=True)]
        for i, j in combinations(range(block.width), 2):
            correlation = covariance[i, j] / (sd[i] * sd[j]) if sd[i] * sd[j] > 0 else math.nan
            rows.append(
                about | {"term": f"{block.names[i]} with {block.names[j]}", "correlation": correlation}
            )
    if (variance := fit.residual_variance) is not None:
        rows.append({"group": "Residual", "term": "", "variance": variance, "sd": math.sqrt(variance)})
    return rows


def _cell_names(coding: Coding, count: int) -> np.ndarray:
    parts = [
        np.array([f"{v} = {x}" for x in levels], dtype=object)[coding.values[v]]
        for v, levels in coding.levels.items()
    ]
    return np.array([", ".join(cell) for cell in zip(*parts, strict=True)] or ["(all)"] * count)


def _observed(table: pd.DataFrame, design: DesignMatrices, coding: Coding) -> list[Row]:
    """Average each subject's rows first, so that a subject with more trials counts no more than another."""
    replicates = replicate_column(table)
    exposure = np.exp(design.offset) if design.distribution == "poisson" else 1.0
    frame = pd.DataFrame(
        {
            "cell": _cell_names(coding, len(table)),
            "unit": replicates[1].to_numpy() if replicates else table.index,
            "total": design.y,
            "count": exposure if design.trials is None else design.trials,
        }
    )
    sums = frame.groupby(["cell", "unit"]).sum()
    means = (sums["total"] / sums["count"]).groupby("cell").agg(["size", "mean", "std"])
    table = means.loc[natural_order(means.index)].rename(columns={"size": "n", "std": "sd"})
    return table.reset_index().to_dict("records")
