"""The wording for each cue. A cue is a simple feature, such as total ink, that may give the answer away."""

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
    "ink-spread": Cue(
        "sees only how far the ink lies from its centre of mass",
        f"{_MATCH}, and keep objects equally far apart under every answer.",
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


SUMMARY_REMEDY = (
    "Compare a model with this figure and not with chance, or test it on trials that are matched in this cue."
)
"""The remedy for a positional cue that follows from the task's relations, which no family can remove."""


def blind(name: str) -> Cue:
    return Cue(
        f"never looks at '{name}'",
        "Compare a model with this figure and not with chance. To lower it, weigh the alternatives equally "
        "and make every foil as plausible as the right answer.",
    )


def hidden(name: str) -> Cue:
    return Cue(f"sees the trial with '{name}' hidden", _BALANCE)
