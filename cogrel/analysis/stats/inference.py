"""Estimates with intervals, and the fitted model that they come from."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

NOT_CONVERGED = "not converged"
UNRELIABLE = "unreliable"


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error. NaN stands for what the data cannot give; infinite df mean z."""

    value: float = math.nan
    se: float = math.nan
    df: float = math.nan
    basis: str = ""

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.value / self.se))) if self.se > 0 else math.nan

    def columns(self, name: str, lowest: float = -math.inf, highest: float = math.inf) -> dict[str, float]:
        """Return the value and its 95% interval, cut to the range that is possible."""
        half = stdtrit(self.df, 0.975) * self.se if self.se > 0 else math.nan
        return {
            name: self.value,
            "se": self.se,
            "df": self.df if math.isfinite(self.df) else math.nan,
            "low": float(np.clip(self.value - half, lowest, highest)),
            "high": float(np.clip(self.value + half, lowest, highest)),
        }


@dataclass(frozen=True)
class Fit:
    """A fitted model of full rank. `covariances` has one matrix for each random-effects term.

    `failure` is empty, `NOT_CONVERGED` or `UNRELIABLE`. `expected` is each row's fitted count, if it has one.
    """

    beta: np.ndarray
    vcov: np.ndarray
    df: Callable[[np.ndarray], float]
    covariances: list[np.ndarray]
    residual_variance: float | None
    log_likelihood: float
    failure: str
    method: str
    software: str
    notes: list[str] = field(default_factory=list)
    expected: np.ndarray | None = None

    def estimate(self, weights: np.ndarray) -> Estimate:
        """Estimate a weighted sum of the coefficients. A fit that failed gives no interval."""
        value, variance = float(weights @ self.beta), float(weights @ self.vcov @ weights)
        if self.failure or not variance > 0:
            return Estimate(value)
        return Estimate(value, math.sqrt(variance), self.df(weights))


def holm(p_values: list[float]) -> list[float]:
    """Correct for the number of comparisons. One that could not be tested still counts, and stays NaN."""
    p = np.array(p_values, dtype=float)
    order = np.argsort(p)
    corrected = np.empty_like(p)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return corrected.tolist()


def add_holm(rows: Iterable[dict[str, Any]], source: str = "p", target: str = "p_holm") -> None:
    """Write each row's corrected p value into it. Rows that have no p value do not count as comparisons."""
    tested = [row for row in rows if math.isfinite(row[source])]
    for row, p in zip(tested, holm([row[source] for row in tested]), strict=True):
        row[target] = p
