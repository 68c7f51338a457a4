"""One row of an audit."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What one observer scored, a fault that was found, or something that could not be checked."""

    cue: str
    kind: Literal["observer", "fault", "unchecked"]
    accuracy: float = math.nan
    low: float = math.nan
    high: float = math.nan
    chance: float = math.nan
    ceiling: float = math.nan
    """What the task's own relations let a blind guesser score."""
    n: int = 0
    flagged: bool = False
    declared: bool = False
    finding: str
    remedy: str = ""


def percent(share: float) -> str:
    """Write a share so that rounding never makes it none or all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{min(share, 0.999) if share < 1 else 1:.1%}".replace(".0%", "%")
