"""The wording for each cue. A cue is a simple feature, such as total ink, that may give the answer away."""

from typing import NamedTuple


class Cue(NamedTuple):
    observer: str
    remedy: str
    occasion: str = ""
    """For a cue that only some trials have: what marks them."""


_MATCH = "Match each foil to its partner with `match: [box, ink]` in the family"
_VARY = "let copies vary with `up_to`"
_BALANCE = "Add `counterbalance: true` to the family, so that each form appears in every role equally often."
_UNSHARED = (
    "List the groups under `no-shared-objects` in the task, as rmts-disjoint does, or give the family more "
    "variety."
)

CUES = {
    "total-ink": Cue("counts the ink of the whole image", f"{_MATCH}, and add `counterbalance: true`."),
    "ink-parity": Cue(
        "sees only whether the count of ink pixels is odd or even",
        f"Two exact copies always sum to an even number, so {_VARY}.",
    ),
    "ink-centroid": Cue(
        "sees only the centre of mass of all the ink",
        f"{_MATCH}, and give objects the same range of positions under every answer.",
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
    "equal-ink": Cue("compares only how much ink the objects have", f"{_MATCH}, and {_VARY}."),
    "equal-boxes": Cue("compares only the objects' bounding boxes", f"{_MATCH}, and {_VARY}."),
    "object-alone": Cue("looks at each object alone and compares none", _BALANCE),
    "pixel-match": Cue(
        "asks only which objects match pixel for pixel",
        f"To test for more than template matching, {_VARY}.",
    ),
    "identity-match": Cue(
        "only matches groups by the identity of their objects",
        _UNSHARED,
        "two groups hold the very same objects",
    ),
    "shared-objects": Cue(
        "sees only how many objects each two groups share", _UNSHARED, "two groups share an object"
    ),
}

_OF_OBJECTS = ("colour", "positions", "equal-ink", "equal-boxes", "object-alone", "pixel-match")
MEASURING = {
    **dict.fromkeys(("colour", "hue", "shade"), ("colour",)),
    "size": ("equal-ink", "equal-boxes"),
    "texture": ("equal-ink",),
    "orientation": ("equal-boxes",),
    # An observer that is handed the objects one by one can count them.
    "count": ("blob-count", *_OF_OBJECTS),
    "area": ("total-ink", "equal-ink"),
    "position": ("positions", "ink-centroid"),
    "contact": ("blob-count",),
    **dict.fromkeys(("spread", "density"), ("ink-spread", "positions")),
}
"""For each dimension, the cues that measure it. Where it decides the answer, they are the task itself."""
ATTRIBUTE_REMEDY = (
    "This goes with the attribute that decides the answer. Hold it constant with a relation such as "
    "`same-area`, widen the range of the values, or compare a model with this figure and not with chance."
)

SUMMARY_REMEDY = (
    "Compare a model with this figure and not with chance, or test it on trials that are matched in this cue."
)
"""The remedy for a positional cue that follows from the task's relations, which no family can remove."""
ROLE_REMEDY = (
    "The task's relations do not explain this, since they turn on which object is where. A place gives its "
    "object away because the first object is placed freely and the next where there is room, and because a "
    "large one keeps further from the edges. Tie the places together under `always`, as `mirrored` does, or "
    "compare a model with this figure and not with chance."
)
"""The remedy for positions that tell more than the task's relations do."""


def blind(name: str) -> Cue:
    return Cue(
        f"never looks at '{name}'",
        "Compare a model with this figure and not with chance. To lower it, weigh the alternatives equally "
        "and make every foil as plausible as the right answer.",
    )


def hidden(name: str) -> Cue:
    return Cue(f"sees the trial with '{name}' hidden", _BALANCE)
