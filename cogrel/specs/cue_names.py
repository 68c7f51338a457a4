"""The cues that a family can declare, by the names that `cogrel audit` gives them."""

import re
from typing import Annotated

from pydantic import AfterValidator

from cogrel._support.errors import suggest
from cogrel.specs.base import mistake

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


def standard_cue(name: str) -> str:
    """Return the one spelling of a cue's name."""
    return re.sub(r"[_\s]+", "-", name.strip().lower()).replace("color", "colour")


def _known(written: str) -> str:
    name, known = standard_cue(written), (*SHORTHANDS, *OBSERVERS, *FAULTS)
    if name == "labels":
        raise mistake("A wrong label cannot be declared. Remove 'labels', and mend the trials.")
    if name not in known and not re.fullmatch(r".+-hidden|blind-to-.+", name):
        hint = suggest(name, (*known, "NAME-hidden", "blind-to-NAME"))
        raise mistake(f"The audit has no cue '{written}'. {hint}")
    return name


CueName = Annotated[str, AfterValidator(_known)]
