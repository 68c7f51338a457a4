"""Trials reduced to what the audit reads, and how they are taken from a stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cogrel.probes.audit.design import Design
from cogrel.probes.audit.measures import EIGHT_WAY, Measures, fingerprint, measure
from cogrel.stimuli.stream import TrialStream
from cogrel.stimuli.trial import Trial


class Cutout(NamedTuple):
    """Some ink, as its RGB differences from the background within its box."""

    left: int
    top: int
    contrast: NDArray[np.int16]


class Item(NamedTuple):
    """An object or other piece of ink, in its place."""

    left: int
    top: int
    key: bytes
    measures: Measures

    @property
    def centre(self) -> tuple[int, int]:
        # Whole pixels: a half would give away whether the box is odd or even.
        return self.left + self.measures.width // 2, self.top + self.measures.height // 2


@dataclass(frozen=True, kw_only=True)
class Scene:
    """One trial."""

    id: str
    label: int
    key: bytes
    """Equal for trials with the same images."""
    background: tuple[int, ...]
    parts: Sequence[Sequence[Item]]
    """All its ink, by panel. A trial of several images that are not objects has a part for each image."""
    objects: Sequence[Item] | None
    """In the task's order as far as that is known, or None if they cannot be told apart."""
    identities: Sequence[int] | None = None
    """The truth about which objects are copies. Only with it are `objects` known by name."""
    guessed: bool = False
    """Whether blobs were joined into objects by nearness."""
    touching: bool = False
    clipped: bool = False


@dataclass(frozen=True, kw_only=True)
class Stimuli:
    """The trials of one task and family, or of one folder."""

    design: Design
    family: str
    scenes: list[Scene]
    exact_copies: bool | None
    """Whether copies are meant to be pixel-identical, if that is known."""
    declared: tuple[str, ...] = ()
    in_sequence: bool = False
    """Whether each object has an image of its own, so that a viewer sees their order."""
    from_folder: bool = False


@dataclass
class Seen:
    """The images and objects of some training trials."""

    source: str
    n: int = 0
    images: set[bytes] = field(default_factory=set)
    objects: set[bytes] = field(default_factory=set)


class Measurer:
    """Turns cutouts into items, measuring each distinct one once."""

    def __init__(self) -> None:
        self._known: dict[bytes, Measures] = {}

    def __call__(self, cutout: Cutout) -> Item:
        key = fingerprint(cutout.contrast)
        if key not in self._known:
            self._known[key] = measure(cutout.contrast)
        return Item(cutout.left, cutout.top, key, self._known[key])


def cut(image: NDArray[np.uint8], mask: NDArray[np.bool_], background: Sequence[int]) -> Cutout:
    """Cut out the pixels under a mask. An empty mask gives one blank pixel."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not rows.size:
        return Cutout(0, 0, np.zeros((1, 1, 3), np.int16))
    down = slice(int(rows[0]), int(rows[-1]) + 1)
    columns = np.flatnonzero(mask[down].any(axis=0))
    across = slice(int(columns[0]), int(columns[-1]) + 1)
    contrast = np.subtract(image[down, across], background, dtype=np.int16)
    contrast[~mask[down, across]] = 0
    return Cutout(across.start, down.start, contrast)


def reaches_border(item: Item, shape: Sequence[int]) -> bool:
    right, bottom = item.left + item.measures.width, item.top + item.measures.height
    return item.measures.ink > 0 and (
        min(item.left, item.top) == 0 or right == shape[1] or bottom == shape[0]
    )


def any_touch(items: Sequence[Item], masks: Sequence[NDArray[np.bool_]]) -> bool:
    """Tell whether two objects have ink on the same or on neighbouring pixels."""
    for (a, first), (b, second) in combinations(zip(items, masks, strict=True), 2):
        left, right = max(a.left, b.left), min(a.left + a.measures.width, b.left + b.measures.width)
        top, bottom = max(a.top, b.top), min(a.top + a.measures.height, b.top + b.measures.height)
        if left <= right and top <= bottom:
            near = slice(max(top - 1, 0), bottom + 1), slice(max(left - 1, 0), right + 1)
            if (ndimage.binary_dilation(first[near], EIGHT_WAY) & second[near]).any():
                return True
    return False


def _cutouts(trial: Trial, background: Sequence[int]) -> tuple[bytes, list[NDArray[np.bool_]], list[Cutout]]:
    image, masks = trial.images()[0], [item.mask for item in trial.objects]
    cutouts = [cut(image, mask, background) for mask in masks]
    return scene_key([(c.left, c.top, fingerprint(c.contrast)) for c in cutouts]), masks, cutouts


def scene_key(objects: Sequence[tuple[int, int, bytes]]) -> bytes:
    return repr(sorted(objects)).encode()


def scenes_of(stream: TrialStream, design: Design, n: int) -> Iterator[Scene]:
    """Yield the first `n` trials of a stream."""
    measurer, background = Measurer(), stream.canvas.background
    for trial in stream.trials(range(n)):
        key, masks, cutouts = _cutouts(trial, background)
        items = [measurer(cutout) for cutout in cutouts]
        yield Scene(
            id=trial.id,
            label=trial.label,
            key=key,
            background=background,
            parts=[[items[index] for index in panel.members] for panel in design.panels],
            objects=items,
            identities=[item.identity for item in trial.objects],
            touching=any_touch(items, masks),
            clipped=any(reaches_border(item, masks[0].shape) for item in items),
        )


def seen_in(streams: Sequence[TrialStream], n: int) -> Seen:
    """Collect the images and objects of the first `n` trials of each stream."""
    seen = Seen(", ".join(stream.family.name for stream in streams))
    for stream in streams:
        for trial in stream.trials(range(n)):
            key, _, cutouts = _cutouts(trial, stream.canvas.background)
            seen.n += 1
            seen.images.add(key)
            seen.objects.update(fingerprint(cutout.contrast) for cutout in cutouts)
    return seen
