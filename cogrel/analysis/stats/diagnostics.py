"""What is wrong or doubtful about a model, in plain words."""

import numpy as np
import pandas as pd

from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel.analysis.stats.design import (
    INTERCEPT,
    Coding,
    DesignMatrices,
    RandomBlock,
    column_sizes,
    independent_columns,
    is_nested,
    level_codes,
    spans,
)
from cogrel.analysis.stats.inference import Fit

FEW_LEVELS = 5
_FEW_LEVELS_FOR_Z = 20
_SINGULAR = 1e-4  # lme4's tolerance, on the relative Cholesky factor.


def require_identifiable(design: DesignMatrices) -> None:
    """Refuse random effects whose variance these data cannot show."""
    rows, coefficients = design.x.shape
    for position, block in enumerate(design.blocks):
        cause = None
        if block.levels < 2:
            cause = "it has only one level"
        elif len(independent_columns(block.matrix)) < block.width:
            cause = "some of its slopes are constant or copies of each other"
        elif block.levels * block.width >= rows and not design.counts_many:
            cause = "it has as many effects as there are rows, so it cannot be told from the residual"
        elif block.levels <= coefficients and _within_fixed_effects(design.x, block):
            cause = (
                "the fixed effects already tell its levels apart (for runs, this means one seed a model, "
                "from which nothing can be concluded about other runs)"
            )
        for other in design.blocks[:position]:
            same = other.levels == block.levels and is_nested(other.codes, block.codes)
            if same and set(other.names) & set(block.names):
                cause = f"it groups the rows exactly as '{other.group}' does"
        if cause:
            raise CogrelError(
                f"The variance of '{block.group}' cannot be estimated: {cause}. "
                "Simplify or remove that term, or add data."
            )


def require_variation(design: DesignMatrices, residuals: np.ndarray) -> None:
    """Refuse a response that the fixed effects predict exactly."""
    if column_sizes(residuals) <= 1e-12 * np.abs(design.y).max():
        raise CogrelError(
            "The response does not vary once the fixed effects are fitted, so there is no error to estimate. "
            "This happens at ceiling, or with one row for each coefficient."
        )


def _within_fixed_effects(x: np.ndarray, block: RandomBlock) -> bool:
    z = np.eye(block.levels)[block.codes] * block.matrix[:, :1]
    return len(independent_columns(np.hstack([x, z]))) == x.shape[1]


def singular_groups(design: DesignMatrices, fit: Fit) -> list[str]:
    """Name the groups with a variance of zero or a correlation of 1 or -1."""
    groups = []
    for block, covariance in zip(design.blocks, fit.covariances, strict=True):
        size = column_sizes(block.matrix)
        relative = covariance * np.outer(size, size) / (fit.residual_variance or 1)
        if np.isfinite(relative).all() and np.linalg.eigvalsh(relative)[0] < _SINGULAR**2:
            groups.append(block.group)
    return groups


def dispersion(design: DesignMatrices, fit: Fit, notes: list[str]) -> dict[str, float]:
    """Return Pearson's chi-squared for each residual degree of freedom, and warn if it is too large."""
    if (
        fit.expected is None
        or not design.counts_many
        or any(b.levels == len(design.y) for b in design.blocks)
    ):
        return {}
    spare = len(design.y) - design.x.shape[1] - design.variance_parameters
    if spare < 1:
        sampled = "events" if design.trials is None else "trials"
        notes.append(f"With one row for each parameter, intervals allow only for the sampling of {sampled}.")
        return {}
    variance = fit.expected * (1 if design.trials is None else 1 - fit.expected / design.trials)
    ratio = float(np.sum((design.y - fit.expected) ** 2 / variance.clip(1e-12)) / spare)
    if ratio >= 1 + max(2 * np.sqrt(2 / spare), 0.1):
        notes.append(
            f"Overdispersion: the counts vary {ratio:.1f} times as much as the model allows, so its "
            "intervals are too narrow. Add (1|obs), which gives each row an effect of its own."
        )
    return {"dispersion": ratio}


def count_warnings(column: str, values: pd.Series) -> list[str]:
    """Warn of a linear model of small counts, but not of ratings from 1 up, or of times in milliseconds."""
    whole = (values % 1 == 0).all() and values.nunique() > 2 and values.median() <= 30
    if not whole or not (values.min() == 0 or (0 < values.min() <= 10 < values.max() and values.skew() > 0)):
        return []
    return [
        f"'{column}' looks like counts, whose variance grows with their mean, but a linear model was fitted. "
        f"For counts of events, give --distribution poisson; for a number out of n, write cbind({column}, "
        f"n - {column}). --distribution gaussian keeps the linear model without this note."
    ]


def design_warnings(design: DesignMatrices, coding: Coding) -> list[str]:
    """Warn of the ways in which a formula yields intervals that are too narrow for these rows."""
    notes = []
    counts = {block.group: block.levels for block in design.blocks}
    if few := [f"'{group}' has {count}" for group, count in counts.items() if count < FEW_LEVELS]:
        notes.append(
            f"Too few levels to estimate a variance well ({listed(few)}), so intervals may be too narrow. "
            f"Use at least {FEW_LEVELS}."
        )
    if design.distribution != "gaussian" and counts and min(counts.values()) < _FEW_LEVELS_FOR_Z:
        transformed = "empirical logit" if design.distribution == "binomial" else "square root"
        notes.append(
            f"{design.distribution.capitalize()} intervals use z, which is too narrow when a grouping has as "
            f"few as {min(counts.values())} levels. Check a borderline result with a linear model of the "
            f"{transformed} or of each subject's mean."
        )
    intercepts = {block.group for block in design.blocks if block.names == [INTERCEPT]}
    for block in design.blocks:
        if block.group in intercepts and block.width > 1 and spans(block.matrix, np.ones(len(design.y))):
            notes.append(
                f"As in lme4, || leaves a factor's levels correlated, so the variances for '{block.group}' "
                "overlap and should not be reported. Use one bar, or code it as numbers: -0.5 and 0.5."
            )
    return notes + _missing_slopes(design, coding)


def _missing_slopes(design: DesignMatrices, coding: Coding) -> list[str]:
    notes = []
    for variable, values in coding.values.items():
        if variable not in coding.levels and len(np.unique(values)) > 2:
            continue
        slopes = {f"{variable}{level}" for level in coding.levels.get(variable, [""])}
        for block in design.blocks:
            cells = level_codes(block.codes, values)
            # Rows that count many trials are themselves repeated measures.
            repeated = cells.max() + 1 < len(cells) or design.counts_many
            if block.levels == cells.max() + 1 or not repeated:
                continue
            covered = any(
                (other.group == block.group and slopes & set(other.names))
                or (other.levels == cells.max() + 1 and is_nested(other.codes, cells))
                for other in design.blocks
            )
            if not covered:
                notes.append(
                    f"The formula assumes that '{variable}' has the same effect for every '{block.group}'. "
                    f"If not, its interval is too narrow: write (1 + {variable}|{block.group}) or add "
                    f"(1|{variable.column}:{block.group})."
                )
    return list(dict.fromkeys(notes))
