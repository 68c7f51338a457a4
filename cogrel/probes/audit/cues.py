"""The words for each cue: who the observer is, and how to take the cue away."""

from typing import NamedTuple


class Cue(NamedTuple):
    observer: str
    remedy: str
    declared_by: str = ""
    """The entry of a family's `declared_cues` that covers it."""


_MATCH = "Match each foil to its partner with `match: [box, ink]` in the family"
_VARY = "let copies vary with `up_to`"
_BALANCE = "Add `counterbalance: true` to the family, so that each form appears in every role equally often."

CUES = {
    "total-ink": Cue(
        "counts the ink of the whole image", f"{_MATCH}, and add `counterbalance: true`.", "ink"
    ),
    "ink-parity": Cue(
        "sees only whether the count of ink pixels is odd or even",
        f"Two exact copies always sum to an even number, so {_VARY}.",
    ),
    "ink-centroid": Cue(
        "sees only the centre of mass of all the ink",
        f"{_MATCH}, and give objects the same range of positions under every answer.",
        "ink",
    ),
    "blob-count": Cue(
        "counts the separate blobs of ink",
        "Give first objects and foils the same numbers of pieces, as `counterbalance: true` does.",
    ),
    "colour": Cue(
        "sees only colours",
        "Keep colour out of the family's `different` rule, or let copies change colour too with `up_to`.",
    ),
    "positions": Cue(
        "sees only where the objects lie",
        "Set `anchor: box` in the family, and give objects the same range of positions under every answer.",
    ),
    "equal-ink": Cue("compares only how much ink the objects have", f"{_MATCH}, and {_VARY}.", "ink"),
    "equal-boxes": Cue("compares only the objects' bounding boxes", f"{_MATCH}, and {_VARY}.", "box"),
    "object-alone": Cue("looks at each object alone and compares none", _BALANCE),
    "pixel-match": Cue(
        "asks only which objects match pixel for pixel",
        f"To test for more than template matching, {_VARY}.",
    ),
}


def hidden(name: str) -> Cue:
    return Cue(f"sees the trial with '{name}' hidden", _BALANCE)
