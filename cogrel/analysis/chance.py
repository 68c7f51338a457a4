"""Chance levels as people write them, and the t test of subjects' means against one."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import optimize, special

from cogrel._support.errors import CogrelError


def proportion(written: str | float) -> float:
    """Read a chance level such as 0.25, "1/3" or "25%"."""
    text = str(written).strip().replace(",", ".")
    top, slash, bottom = text.partition("/")
    try:
        if slash:
            value = float(top) / float(bottom)
        elif text.endswith("%"):
            value = float(text[:-1]) / 100
        else:
            value = float(text)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if not 0 < value < 1:
        raise CogrelError(
            f"The chance level '{written}' is not a proportion above 0 and below 1. "
            "With four choices, write 0.25, 1/4 or 25%."
        )
    return value


def against_chance(values: Iterable[float], chance: float) -> dict[str, float]:
    """Test one value for each subject against chance: t, df, two-sided p, and Cohen's d with a 95% interval.

    Missing values are left out. With fewer than two values, or none that differ, everything is NaN.
    """
    scores = np.fromiter(values, float)
    scores = scores[~np.isnan(scores)]
    # Equal means of different trials can differ by rounding, which would make t enormous.
    if len(scores) < 2 or np.ptp(scores) <= 1e-12 * np.abs(scores).max():
        return dict.fromkeys(("t", "df", "p", "d", "d_low", "d_high"), math.nan)
    df, root = len(scores) - 1, math.sqrt(len(scores))
    d = float((scores.mean() - chance) / scores.std(ddof=1))
    t = d * root
    return {
        "t": t,
        "df": df,
        "p": float(2 * special.stdtr(df, -abs(t))),
        "d": d,
        "d_low": _noncentrality(t, df, 0.975) / root,
        "d_high": _noncentrality(t, df, 0.025) / root,
    }


def _noncentrality(t: float, df: int, below: float) -> float:
    """Return the noncentrality at which this share of the t distribution lies below `t`."""
    if abs(t) > 300 * math.sqrt(df):
        # SciPy's series is slow for so large an effect, where only the uncertainty of the SD matters.
        return t * math.sqrt(special.chdtri(df, below if t > 0 else 1 - below) / df)

    def excess(centre: float) -> float:
        share = special.nctdtr(df, centre, t)
        # SciPy gives NaN far out in the tails.
        return (float(centre < t) if math.isnan(share) else share) - below

    reach = 5 * math.sqrt(1 + t**2 / df)
    return float(optimize.brentq(excess, t - reach, t + reach))
