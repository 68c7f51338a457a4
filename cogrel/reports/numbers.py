"""How each kind of number is written, in the findings and in every table. NaN is blank."""

import math

_NO_END = math.nan


def _written(value: float, low: float, high: float, *, scale: int, places: int, unit: str) -> str:
    if not math.isfinite(value):
        return ""
    text, *ends = (f"{scale * number:z.{places}f}" for number in (value, low, high))
    return text + unit + (f" [{', '.join(ends)}]" if math.isfinite(low + high) else "")


def percent(value: float, low: float = _NO_END, high: float = _NO_END) -> str:
    """Write a proportion, as in "83.1% [74.7, 91.4]"."""
    return _written(value, low, high, scale=100, places=1, unit="%")


def points(value: float, low: float = _NO_END, high: float = _NO_END) -> str:
    """Write a difference of proportions, as in "9.4 points [1.2, 17.6]"."""
    return _written(value, low, high, scale=100, places=1, unit=" points")


def coefficient(value: float, low: float = _NO_END, high: float = _NO_END) -> str:
    """Write a correlation, a kappa or a test statistic, as in "0.88 [0.59, 0.97]"."""
    return _written(value, low, high, scale=1, places=2, unit="")


def level(value: float) -> str:
    """Write a level that the design sets, such as chance or a criterion, as in "80%"."""
    return percent(value).replace(".0%", "%")


def p_value(p: float) -> str:
    if not math.isfinite(p):
        return ""
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def count(value: float) -> str:
    return f"{value:,.0f}" if math.isfinite(value) else ""
