"""One row of an audit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal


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
    """The accuracy that the task's relations allow a blind guesser, who ignores part of each trial."""
    n: int = 0
    flagged: bool = False
    declared: bool = False
    finding: str
    remedy: str = ""


def unchecked(cue: str, finding: str, remedy: str = "") -> Finding:
    return Finding(cue=cue, kind="unchecked", finding=finding, remedy=remedy)


def sentence(row: Mapping[str, Any]) -> str:
    """Return the sentence for a flagged or unchecked finding, and "" for any other."""
    if row["kind"] == "unchecked":
        mark = " (not checked)"
    elif row["flagged"]:
        mark = " (declared)" if row["declared"] else ""
    else:
        return ""
    return f"{row['cue']}{mark}: {row['finding']} {row['remedy']}"


def percent(share: float) -> str:
    """Format a proportion as a percentage, never rounding it to 0% or 100%."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{min(share, 0.999) if share < 1 else 1:.1%}".replace(".0%", "%")
