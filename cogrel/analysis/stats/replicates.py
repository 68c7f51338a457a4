"""Means and differences whose intervals allow for both new runs and new families."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cogrel._support.errors import CogrelError
from cogrel.analysis.stats import diagnostics
from cogrel.analysis.stats.design import INTERCEPT, DesignMatrices, RandomBlock, level_codes
from cogrel.analysis.stats.fitting.linear import fit_linear
from cogrel.analysis.stats.inference import Estimate

BOTH = "runs and families"
PROBLEMS = "runs and problems"
RUNS = "runs"
MIXED = "mixed model"
MIXED_SINGULAR = "mixed model, singular"
ONE_RUN = "none: one run"
NO_VARIATION = "none: no variation"
NOT_SHARED = "none: no shared conditions"
NOT_FITTED = "none: mixed model failed"


@dataclass(frozen=True)
class Grid:
    """One model's scores, runs by conditions, with NaN for a missing cell.

    For each condition, `families` names its family and `noise` is the binomial variance of its mean.
    """

    scores: np.ndarray
    conditions: list[str]
    families: list[str]
    noise: np.ndarray

    @classmethod
    def of(cls, cells: pd.DataFrame, *, above_chance: bool = False) -> "Grid":
        """Arrange cells. `above_chance` rescales so that chance is 0 and perfect is 1."""
        row, runs = pd.factorize(cells["run"], sort=True)
        column, conditions = pd.factorize(cells["condition"], sort=True)
        accuracy, n = cells["accuracy"].to_numpy(float), np.nan_to_num(cells["n"].to_numpy(float))
        span = 1 - cells["chance"].to_numpy(float) if above_chance else np.ones(len(cells))
        scores = np.full((len(runs), len(conditions)), np.nan)
        scores[row, column] = (accuracy - (1 - span)) / span
        # Adding two successes and two failures keeps the variance above zero at ceiling.
        total = np.bincount(column, n)
        p = (np.bincount(column, accuracy * n) + 2) / (total + 4)
        stretch = np.bincount(column) / np.bincount(column, span)
        noise = np.where(total > 0, p * (1 - p) / (total + 4) * stretch**2, 0)
        family = dict(zip(cells["condition"], cells["family"], strict=True))
        return cls(scores, list(conditions), [family[name] for name in conditions], noise)

    def keep(self, conditions: set[str]) -> "Grid":
        columns = [i for i, name in enumerate(self.conditions) if name in conditions]
        scores = self.scores[:, columns]
        return Grid(
            scores[~np.isnan(scores).all(axis=1)],
            [self.conditions[i] for i in columns],
            [self.families[i] for i in columns],
            self.noise[columns],
        )

    def by_family(self) -> "Grid":
        """Average the conditions of one family, which are not independent replicates."""
        families = sorted(set(self.families))
        members = [[i for i, name in enumerate(self.families) if name == family] for family in families]
        scores = np.column_stack([self.scores[:, columns].mean(axis=1) for columns in members])
        noise = np.array([self.noise[columns].sum() / len(columns) ** 2 for columns in members])
        present = {name for name, column in zip(families, scores.T, strict=True) if np.isfinite(column).any()}
        return Grid(scores, families, families, noise).keep(present)


def aligned(grids: Sequence[Grid], *, across_tasks: bool = False) -> list[Grid]:
    """Cut grids down to the families that they share. The list is empty if there are none."""
    if shared := _shared(grids):
        grids = [grid.keep(shared) for grid in grids]
    elif not across_tasks:
        return []
    grids = [grid.by_family() for grid in grids]
    if shared := _shared(grids):
        return [grid.keep(shared) for grid in grids]
    # Tasks with one condition each can be compared whatever those are called.
    return grids if across_tasks and all(len(grid.conditions) == 1 for grid in grids) else []


def _shared(grids: Sequence[Grid]) -> set[str]:
    return set.intersection(*(set(grid.conditions) for grid in grids))


def weighted_mean(grids: Sequence[Grid], weights: Sequence[float]) -> Estimate:
    """Estimate a weighted sum of the means of aligned grids, whose runs are independent of each other."""
    if not grids:
        return Estimate(basis=NOT_SHARED)
    w = np.array(weights, dtype=float)
    tables = [grid.scores for grid in grids]
    complete = [filled(table) for table in tables]
    value = float(w @ [table.mean() for table in complete])
    if min(map(len, tables)) < 2:
        return Estimate(value, basis=ONE_RUN)
    variance, df = closed_form(complete, w)
    if variance < 1e-20:
        return Estimate(value, basis=NO_VARIATION)
    basis = RUNS if tables[0].shape[1] == 1 else BOTH
    if any(np.isnan(table).any() for table in tables):
        mixed = _mixed_model(tables, w)
        if not mixed.se > 0:
            return Estimate(value, basis=NOT_FITTED)
        # The mixed model gives all models one set of variances, which understates an erratic model's.
        value, variance, df, basis = mixed.value, max(variance, mixed.se**2), min(df, mixed.df), mixed.basis
    # Runs that happen to agree cannot pin a mean down more tightly than their trials do.
    floor = float(w**2 @ [grid.noise.sum() / len(grid.noise) ** 2 for grid in grids])
    return Estimate(value, math.sqrt(max(variance, floor)), max(df, 1.0), basis)


def closed_form(tables: Sequence[np.ndarray], weights: np.ndarray) -> tuple[float, float]:
    """Return the variance of a weighted sum of complete runs-by-families tables' means, and its df.

    For models A and B on F families, it is max(vf + sA + sB - eA - eB, vf, sA + sB). Here vf is the variance
    of A - B over families, divided by F. For a model with S runs, s is its variance over runs, divided by S,
    and e is the residual mean square of its table, divided by F S. The df are Satterthwaite's.
    """
    count = tables[0].shape[1]
    spare = np.array([len(table) - 1 for table in tables])
    runs = weights**2 * [table.mean(axis=1).var(ddof=1) / len(table) for table in tables]
    variance, spread = runs.sum(), np.sum(runs**2 / spare)
    if count > 1:
        families = (weights @ [table.mean(axis=0) for table in tables]).var(ddof=1) / count
        squares = [np.sum((t - t.mean(axis=0) - t.mean(axis=1)[:, None] + t.mean()) ** 2) for t in tables]
        residual = weights**2 * squares / (spare * (count - 1)) / [table.size for table in tables]
        # Both the runs and the families term contain the residual, so it is taken off once.
        variance = max(families + runs.sum() - residual.sum(), families, runs.sum())
        spread += (families**2 + np.sum(residual**2 / spare)) / (count - 1)
    return float(variance), float(variance**2 / spread) if spread > 0 else math.nan


def filled(table: np.ndarray) -> np.ndarray:
    """Fill missing cells from the run's and the family's levels, so that a lost hard family adds no bias."""
    missing = np.isnan(table)
    if not missing.any():
        return table
    rows, columns = np.indices(table.shape)
    x = np.concatenate([np.eye(table.shape[0])[rows], np.eye(table.shape[1])[columns]], axis=-1)
    centre = table[~missing].mean()
    effects = np.linalg.lstsq(x[~missing], table[~missing] - centre, rcond=None)[0]
    return np.where(missing, centre + x @ effects, table)


def _mixed_model(tables: Sequence[np.ndarray], weights: np.ndarray) -> Estimate:
    """Fit accuracy ~ 0 + model + (1|family) + (1|model:family) + (1|run)."""
    found = [np.argwhere(~np.isnan(table)) for table in tables]
    model = np.repeat(np.arange(len(tables)), [len(cells) for cells in found])
    run, family = np.concatenate(found).T
    y = np.concatenate([table[~np.isnan(table)] for table in tables])
    groups = {"family": level_codes(family), "run": level_codes(model, run)}
    if len(tables) > 1:
        groups["model:family"] = level_codes(model, family)
    blocks = [RandomBlock(name, codes, [INTERCEPT], np.ones((len(y), 1))) for name, codes in groups.items()]
    design = DesignMatrices(y, None, np.eye(len(tables))[model], blocks)
    try:
        diagnostics.require_identifiable(design)
        fit = fit_linear(design, reml=True)
    except CogrelError:
        return Estimate()
    basis = MIXED_SINGULAR if diagnostics.singular_groups(design, fit) else MIXED
    return replace(fit.estimate(weights), basis=basis)
