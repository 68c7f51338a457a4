"""Pearson's r, and the difference of two that share a variable, with conditions as the sample.

Scores near a floor or a ceiling are skewed, and then the textbook standard errors are too small. So a
jackknife of Fisher's z is taken too, and the less certain result is kept.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

FEWEST = 4
"""The fewest conditions that give an interval."""
_ALMOST_ONE = 1 - 1e-12


class Correlation(NamedTuple):
    r: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


class Difference(NamedTuple):
    difference: float = math.nan
    t: float = math.nan
    df: float = math.nan
    p: float = math.nan


def pearson(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.corrcoef(x, y)[0, 1])


def correlation(x: np.ndarray, y: np.ndarray) -> Correlation:
    """Return r with a 95% interval by Fisher's z. It is -1 to 1 if r rests on one condition."""
    r = pearson(x, y)
    if abs(r) > 1 - 1e-9:
        # Coarse scores can line up by luck, and Fisher's z would call that certain.
        return Correlation(r)
    z, se = float(_z(r)), max(1 / math.sqrt(len(x) - 3), _jackknife(_z(_without_each(x, y))))
    margin = special.ndtri(0.975) * se
    return Correlation(r, math.tanh(z - margin), math.tanh(z + margin), float(2 * special.ndtr(-abs(z) / se)))


def difference(x: np.ndarray, a: np.ndarray, b: np.ndarray, ratio: float = 1) -> Difference:
    """Test whether x correlates as well with a as with b, by Williams's t (Steiger 1980, equation 7).

    `ratio` is the ceiling of a over that of b. A noisier profile correlates less with everything, so the
    other one's correlations are first lowered to what they would be with as much noise.
    """
    n, keep_a, keep_b = len(x), min(1, 1 / ratio), min(1, ratio)
    xa, xb, ab = keep_a * pearson(x, a), keep_b * pearson(x, b), keep_a * keep_b * pearson(a, b)
    if abs(xa - xb) < 1e-9:
        return Difference(0.0, 0.0, n - 3, 1.0)
    determinant = max(0, 1 - xa**2 - xb**2 - ab**2 + 2 * xa * xb * ab)
    spread = 2 * determinant * (n - 1) / (n - 3) + ((xa + xb) / 2) ** 2 * (1 - ab) ** 3
    williams = math.sqrt(spread / ((n - 1) * (1 + ab))) if ab > -_ALMOST_ONE else math.inf
    jackknife = _jackknife(_z(keep_a * _without_each(x, a)) - _z(keep_b * _without_each(x, b)))
    t = min((xa - xb) / williams, float(_z(xa) - _z(xb)) / max(jackknife, 1e-12), key=abs)
    return Difference(xa - xb, t, n - 3, float(2 * special.stdtr(n - 3, -abs(t))))


def _z(r: np.ndarray | float) -> np.ndarray:
    return np.arctanh(np.clip(r, -_ALMOST_ONE, _ALMOST_ONE))


def _without_each(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return r with each condition left out in turn, or NaN where that leaves a flat profile."""
    x, y, grow = x - x.mean(), y - y.mean(), len(x) / (len(x) - 1)
    xx, yy, xy = (u @ v - grow * u * v for u, v in ((x, x), (y, y), (x, y)))
    varies = (xx > 1e-9 * (x @ x)) & (yy > 1e-9 * (y @ y))
    return xy / np.sqrt(np.where(varies, xx * yy, np.nan))


def _jackknife(values: np.ndarray) -> float:
    return math.inf if np.isnan(values).any() else math.sqrt((len(values) - 1) * values.var())
