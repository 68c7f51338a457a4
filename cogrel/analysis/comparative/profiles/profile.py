"""A subject's or a group's mean score in each condition, and how much of that pattern is noise."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

MODEL, OWN, PUBLISHED = "model", "your data", "published"
CONDITIONS, TASKS = "conditions", "tasks"


class Ceiling(NamedTuple):
    """The root of a profile's reliability, with its 95% interval. NaN if the data cannot give it."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def key_of(name: str) -> str:
    """Return the form in which names are matched, so that "Right kite" is right-kite."""
    return re.sub(r"[\s_]+", "-", name.strip().casefold())


@dataclass(frozen=True, kw_only=True, eq=False)
class Profile:
    who: str
    kind: str
    over: str
    task: str
    """Empty for a profile over tasks, and for data that name none."""
    measure: str
    cells: pd.DataFrame
    """By `key_of` each condition or task: its `name`, `mean`, `n` subjects or runs, `trials` and `chance`."""
    covariance: np.ndarray
    """The sampling covariances of the means, from the differences between subjects or runs."""
    subjects: int
    scale: str = ""
    spread_known: bool = True
    """If not, `covariance` holds the most that proportions can vary, and the ceiling is a lower bound."""

    @classmethod
    def of_rows(cls, rows: pd.DataFrame, **fields: Any) -> "Profile":
        """Average rows of `subject`, `name`, `value`, `n` (trials) and `chance`. Subjects count equally."""
        keys = rows["name"].map({name: key_of(name) for name in rows["name"].unique()})
        weight = rows["n"].where(rows["n"].notna().groupby(keys).transform("all"), 1)
        sums = pd.DataFrame({"score": rows["value"] * weight, "weight": weight})
        sums = sums.groupby([rows["subject"], keys]).sum()
        scores = (sums["score"] / sums["weight"]).unstack()[keys.unique()]
        by_key, n = rows.groupby(keys, sort=False), scores.count()
        trials = by_key["n"].sum(min_count=1)
        cells = {
            "name": by_key["name"].first(),
            "mean": scores.mean(),
            "n": n,
            # A model's runs all met the same trials.
            "trials": trials / n if fields["kind"] == MODEL else trials,
            "chance": by_key["chance"].mean(),
        }
        # This holds whether each subject met every condition, one, or some.
        parts = ((scores - scores.mean()) / np.sqrt(n * (n - 1))).fillna(0).to_numpy()
        return cls(cells=pd.DataFrame(cells), covariance=parts.T @ parts, subjects=len(scores), **fields)

    @property
    def means(self) -> np.ndarray:
        return self.cells["mean"].to_numpy()

    def on(self, keys: Sequence[str]) -> "Profile":
        places = self.cells.index.get_indexer(keys)
        return replace(
            self, cells=self.cells.iloc[places], covariance=self.covariance[np.ix_(places, places)]
        )

    def ceiling(self, stretch: np.ndarray) -> Ceiling:
        """Return the r expected of the noise-free profile with this one.

        With complete data that is the root of Cronbach's alpha, with Feldt's interval. `stretch` is as
        in `above_chance`.
        """
        (noise, df), values = self._noise(stretch), above_chance(self.means, stretch)
        if math.isnan(noise) or is_flat(values):
            return Ceiling()
        factors = [1, *special.fdtri(_df_of_variance(values), df, [0.975, 0.025])]
        value, low, high = (math.sqrt(max(0, 1 - factor * noise / values.var(ddof=1))) for factor in factors)
        return Ceiling(value, low, high if self.spread_known else 1.0)

    def _noise(self, stretch: np.ndarray) -> tuple[float, float]:
        """Return the variance over conditions that sampling alone would give, and its degrees of freedom."""
        p, n, trials = (self.cells[column].to_numpy(float) for column in ("mean", "n", "trials"))
        k, several = len(p), n > 1
        of_trials = float(np.mean(stretch**2 * p * (1 - p) / np.where(trials > 1, trials - 1, np.nan)))
        if self.subjects == 1:
            return of_trials, trials.sum() - k
        if not several.any():
            return math.nan, math.nan
        covariance = self.covariance * np.outer(stretch, stretch)
        variances, df = covariance.diagonal()[several], n[several] - 1
        # A condition with one subject is taken to vary as much as the others do.
        alone = np.average(variances * n[several], weights=df) * (k - several.sum())
        # What raises every condition alike, such as an able subject, leaves the pattern as it is.
        noise = max(0, (covariance.trace() - covariance.sum() / k) / (k - 1)) + alone / k
        if self.kind == MODEL and of_trials > noise:
            return of_trials, trials.sum() - k
        # Satterthwaite's, since the noise may come from a few small conditions.
        spare = variances.sum() ** 2 / (variances**2 / df).sum() if variances.any() else df.sum()
        return float(noise), spare * (k - 1) / k


def _df_of_variance(values: np.ndarray) -> float:
    """Return the usual degrees of freedom, or fewer if a few far conditions make up most of the variance."""
    k, kurtosis = len(values), pd.Series(values).kurt()
    return 2 / (2 / (k - 1) + max(0, kurtosis) / k)


def above_chance(means: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Correct for guessing, where `stretch` is 1 / (1 - chance): chance becomes 0, and 1 stays 1."""
    return 1 - (1 - means) * stretch


def is_flat(values: np.ndarray) -> bool:
    return bool(np.ptp(values) < 1e-9)
