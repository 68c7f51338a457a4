"""The cues that a family can declare, by the names that `cogrel audit` gives them."""

import re
from typing import Annotated

from pydantic import AfterValidator, WithJsonSchema

from cogrel._support.errors import suggest
from cogrel.specs.base import OneOrMore, mistake

OBSERVERS = (
    "total-ink",
    "ink-parity",
    "ink-centroid",
    "ink-spread",
    "blob-count",
    "colour",
    "positions",
    "equal-ink",
    "equal-boxes",
    "object-alone",
    "pixel-match",
    "identity-match",
    "shared-objects",
)
FAULTS = ("touching", "clipped", "balance", "repeats", "shared-items")
"""The faults that a design may accept. A wrong label is never one."""
SHORTHANDS = {"box": ("equal-boxes",), "ink": ("total-ink", "ink-centroid", "equal-ink")}
_NAMES = (*SHORTHANDS, *OBSERVERS, *FAULTS)
_OF_A_PART = "^(.+-hidden|blind-to-.+)$"


def standard_cue(name: str) -> str:
    """Return the one spelling of a cue's name."""
    return re.sub(r"[_\s]+", "-", name.strip().lower()).replace("color", "colour")


def _known(written: str) -> str:
    name = standard_cue(written)
    if name == "labels":
        raise mistake("A wrong label cannot be declared. Remove 'labels', and mend the trials.")
    if name not in _NAMES and not re.match(_OF_A_PART, name):
        hint = suggest(name, (*_NAMES, "NAME-hidden", "blind-to-NAME"))
        raise mistake(f"The audit has no cue '{written}'. {hint}")
    return name


_ONE = [{"enum": list(_NAMES)}, {"type": "string", "pattern": _OF_A_PART}]
CueNames = Annotated[
    OneOrMore[Annotated[str, AfterValidator(_known)]],
    WithJsonSchema({"anyOf": [*_ONE, {"type": "array", "items": {"anyOf": _ONE}}]}),
]
