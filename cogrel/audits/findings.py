"""One row of an audit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from cogrel.specs.cue_names import SHORTHANDS, standard_cue

DECLARED_REMEDY = "Say so when you report results on these stimuli."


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


def with_declaration(row: Finding, declared: Sequence[str], by: str = "family") -> Finding:
    """Mark a finding as declared if a family's or task's `declared_cues` cover it."""
    name = next((name for name in declared if standard_cue(row.cue) in SHORTHANDS.get(name, [name])), None)
    if name is None or row.declared or row.kind == "unchecked":
        return row
    if not row.flagged:
        return replace(row, declared=True)
    role = "its defining difference" if name in (*SHORTHANDS, "colour") else "part of its design"
    finding = f"{row.finding} The {by} declares '{name}' as {role}."
    return replace(row, declared=True, finding=finding, remedy=DECLARED_REMEDY)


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
