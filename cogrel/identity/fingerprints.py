"""Fingerprints, which are stored and compared. A hash would not do, as arithmetic differs by machine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Part = dict[str, Any]
"""The digest of what must be `exact`, and any `numbers`, each a `summary` of an array."""
Parts = dict[str, Part]
"""By the name that a message gives each, such as "the code of Net.forward"."""
Fingerprint = dict[str, Parts]
"""By section."""

OUTPUT = "output"
# Rounding errors grow as they pass through a network.
_TOLERANCE, _OUTPUT_TOLERANCE = 1e-5, 1e-3
# Irregular, and none near zero.
_WAVE = np.sin(np.arange(1, 2**14) ** 1.5)
_WEIGHTS = (_WAVE + np.sign(_WAVE)) / 2


def summary(array: NDArray[Any], digits: int = 8) -> list[float]:
    """Return an array's length as a vector, and a weighted sum that moves if any value does."""
    values = array.astype(np.float64, copy=False).ravel()
    with np.errstate(all="ignore"):
        square = values @ values
    if not np.isfinite(square):
        return summary(np.nan_to_num(values, posinf=1, neginf=-1).clip(-1e100, 1e100), digits)
    blocks = (values[start : start + len(_WEIGHTS)] for start in range(0, len(values), len(_WEIGHTS)))
    total = sum(
        _WEIGHTS[k % len(_WEIGHTS)] * (block @ _WEIGHTS[: len(block)]) for k, block in enumerate(blocks)
    )
    return [float(f"{number:.{digits}g}") for number in (square**0.5, total)]


def changed_parts(before: Parts, now: Parts, tolerance: float = _TOLERANCE) -> list[str]:
    """Name the parts that differ.

    A part that only one has is no change. New code shows as a change in the code that calls it, and a
    library's upgrade may give its layers new attributes.
    """
    return [name for name in before if name in now and not _agree(before[name], now[name], tolerance)]


def _agree(a: Part, b: Part, tolerance: float) -> bool:
    if a["exact"] != b["exact"]:
        return False
    pairs = zip(a.get("numbers", ()), b.get("numbers", ()), strict=True)
    return all(np.allclose(x, y, rtol=0, atol=tolerance * max(x[0], y[0])) for x, y in pairs)


def differences(before: Fingerprint, now: Fingerprint) -> list[str]:
    """Name what differs, in the sections that both have."""
    names = []
    for section, parts in before.items():
        tolerance = _OUTPUT_TOLERANCE if section == OUTPUT else _TOLERANCE
        names += changed_parts(parts, now.get(section, {}), tolerance)
    return names


def repeatable(first: Fingerprint, second: Fingerprint) -> Fingerprint:
    """Keep what two fingerprints of one thing agree on. The rest is such state as a count of calls."""
    unsteady = differences(first, second)
    return {
        section: {name: part for name, part in parts.items() if name not in unsteady}
        for section, parts in second.items()
    }
