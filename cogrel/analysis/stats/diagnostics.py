"""What is wrong or doubtful about a model, in plain words."""

import numpy as np
import pandas as pd

from cogrel._support.columns import optional_labels
from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel.analysis.stats.design import (
    Coding,
    DesignMatrices,
    RandomBlock,
    column_sizes,
    independent_columns,
    is_nested,
    level_codes,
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
        elif block.levels * block.width >= rows and (design.trials is None or design.trials.max() == 1):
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


def overdispersion(design: DesignMatrices, fitted: np.ndarray) -> list[str]:
    """Warn if counts scatter more than the binomial allows."""
    assert design.trials is not None
    spare = len(design.y) - design.x.shape[1]
    if design.trials.max() == 1 or any(block.levels == len(design.y) for block in design.blocks):
        return []
    if spare < 1:
        return ["With one row for each coefficient, the intervals allow only for the sampling of trials."]
    p = fitted.clip(1e-12, 1 - 1e-12)
    ratio = np.sum((design.y - design.trials * p) ** 2 / (design.trials * p * (1 - p))) / spare
    if ratio < 1 + 2 * np.sqrt(2 / spare):
        return []
    return [
        f"Overdispersion: the counts vary {ratio:.1f} times as much as the model allows, so its intervals "
        "are too narrow. Add (1|obs), where obs is a column that numbers the rows."
    ]


def design_warnings(design: DesignMatrices, coding: Coding, table: pd.DataFrame) -> list[str]:
    """Warn of the ways in which a formula yields intervals that are too narrow for these rows."""
    notes = []
    counts = {block.group: block.levels for block in design.blocks}
    if few := [f"'{group}' has {count}" for group, count in counts.items() if count < FEW_LEVELS]:
        notes.append(
            f"Too few levels to estimate a variance well ({listed(few)}), so intervals may be too narrow. "
            f"Use at least {FEW_LEVELS}."
        )
    if design.trials is not None and counts and min(counts.values()) < _FEW_LEVELS_FOR_Z:
        notes.append(
            f"Binomial intervals use z, which is too narrow when a grouping has as few as "
            f"{min(counts.values())} levels. Check a borderline result with a linear model of the "
            "empirical logit or of each subject's mean."
        )
    return notes + _missing_slopes(design, coding) + _missing_replicates(design, table)


def _missing_slopes(design: DesignMatrices, coding: Coding) -> list[str]:
    notes = []
    for variable, values in coding.values.items():
        if variable not in coding.levels and len(np.unique(values)) > 2:
            continue
        slopes = {f"{variable}{level}" for level in coding.levels.get(variable, [""])}
        for block in design.blocks:
            cells = level_codes(block.codes, values)
            if not block.levels < cells.max() + 1 < len(cells) and not _counts_vary(design, block, cells):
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


def _counts_vary(design: DesignMatrices, block: RandomBlock, cells: np.ndarray) -> bool:
    """Say whether single rows are themselves repeated measures, because they count many trials."""
    return design.trials is not None and design.trials.max() > 1 and block.levels < cells.max() + 1


def replicate_column(table: pd.DataFrame) -> tuple[str, pd.Series] | None:
    """Find what was sampled, runs or subjects, with an id for each row."""
    for name in ("run", "subject", "participant"):
        labels = optional_labels(table, name)
        # In a lab's table a run may be a block of one subject's trials.
        if (labels != "").all() and (name != "run" or _is_about_models(table)):
            return name, labels
    seeds = optional_labels(table, "seed")
    if _is_about_models(table) and (seeds != "").all():
        return "run", optional_labels(table, "model") + " " + seeds
    return None


def _is_about_models(table: pd.DataFrame) -> bool:
    return bool((optional_labels(table, "model") != "").all())


def _missing_replicates(design: DesignMatrices, table: pd.DataFrame) -> list[str]:
    found = replicate_column(table)
    if found is None:
        return []
    name, labels = found
    notes = []
    models = optional_labels(table, "model")
    units = level_codes(labels.to_numpy(), models.to_numpy())
    if name == "run":
        runs = pd.Series(units).groupby(models.to_numpy()).nunique()
        if (runs == 1).any():
            notes.append(
                f"Only one seed for {listed(runs.index[runs == 1])}: these intervals describe the networks "
                "that were trained, and say nothing about whether another seed would agree."
            )
        if (few := runs.between(2, FEW_LEVELS - 1)).any():
            notes.append(f"Too few seeds (under {FEW_LEVELS}) for {listed(runs.index[few])}. Add more.")
        if (runs == 1).all():
            return notes
    # Subjects' ids may repeat between experiments, so a finer grouping can stand for them, unlike for runs.
    modelled = any(
        is_nested(block.codes, units)
        and (block.levels == units.max() + 1 or (name != "run" and block.levels < len(units)))
        for block in design.blocks
    )
    if not modelled and units.max() + 1 < len(units):
        fix = "(1|run), or (1|model:seed): one model's seed 1 is unrelated to another's"
        notes.append(
            f"Rows from one {name} are treated as independent, which can make intervals far too narrow. "
            f"Add {fix if name == 'run' else f'(1|{name})'}."
        )
    return notes
