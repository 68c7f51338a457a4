"""The audit's view of a trial: its ink, cut into objects and measured."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cogrel.audits.attributes import bears_out
from cogrel.audits.measures import EIGHT_WAY, Measures, fingerprint, measure
from cogrel.audits.relations import Mask, read
from cogrel.audits.structure import Pattern, TaskStructure, Verdicts
from cogrel.stimuli.stream import TrialStream


class InkRegion(NamedTuple):
    """The position, pixel fingerprint and measures of an object or another piece of ink."""

    left: int
    top: int
    key: bytes
    measures: Measures
    contrast: NDArray[np.int16] | None = None
    """Its pixels less the background, if the measurer keeps them."""

    @property
    def centre(self) -> tuple[int, int]:
        # Whole pixels, because a half pixel would reveal whether the box's size is odd or even.
        return self.left + self.measures.width // 2, self.top + self.measures.height // 2


@dataclass(frozen=True, kw_only=True)
class Scene:
    """One trial, or the image of one of its choices."""

    id: str = ""
    label: int = 0
    key: bytes
    """Equal for trials with the same images."""
    background: tuple[int, ...]
    middle: tuple[float, float]
    parts: Sequence[Sequence[InkRegion]]
    """All its ink, grouped by panel. If it has several images that are not single objects, by image."""
    objects: Sequence[InkRegion] | None
    """Its objects, in the task's order as far as that is known, or None if they cannot be separated."""
    identities: Sequence[int] | None = None
    """The generator's record of which objects are copies. Without it, `objects` cannot be named."""
    near_copies: Pattern | None = None
    """In a folder, a number for each object, which is equal for those that look the same."""
    guessed: bool = False
    """Whether blobs were joined into objects by nearness."""
    verdicts: Verdicts | None = None
    fits_answer: bool | None = None
    """Whether its pixels bear out the relations of its answer, where those were read by objects' names."""
    touching: bool = False
    """Whether any objects touch although no relation asks them to."""
    in_contact: bool = False
    """Whether any objects touch at all, so that one may cover pixels of another."""
    clipped: bool = False
    choices: Sequence["Scene"] = ()
    """The scene of each choice, if each has an image. The fields above then describe the first."""

    @property
    def images(self) -> Sequence["Scene"]:
        return self.choices or (self,)

    @property
    def is_separated(self) -> bool:
        return all(image.objects is not None for image in self.images)

    @property
    def object_keys(self) -> list[bytes]:
        return [item.key for image in self.images for item in image.objects or ()]

    @property
    def problem(self) -> frozenset[tuple[bytes, ...]]:
        """Equal for trials with the same objects in the same roles, wherever they lie."""
        return frozenset(tuple(item.key for item in image.objects or ()) for image in self.images)


def of_images(images: Sequence[Scene]) -> Scene:
    """Combine the scenes of a trial's images into one scene for the trial."""
    if len(images) == 1:
        return images[0]
    flags = {name: any(getattr(i, name) for i in images) for name in ("guessed", "touching", "clipped")}
    return replace(images[0], key=b"".join(image.key for image in images), choices=images, **flags)  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class AuditedTrials:
    """The trials of one task and family, or of one folder."""

    structure: TaskStructure
    family: str
    scenes: list[Scene]
    exact_copies: bool | None
    """Whether copies are meant to be pixel-identical, if that is known."""
    declared: tuple[str, ...] = ()
    in_sequence: bool = False
    """Whether each object has an image of its own, so that a viewer sees their order."""
    from_folder: bool = False
    renders: list[Scene] | None = None
    """With a camera, `scenes` are floor plans, and these are the few trials that were rendered."""


@dataclass
class Seen:
    """Fingerprints of what training showed, against which the test trials are checked for overlap."""

    source: str
    n: int = 0
    images: set[bytes] = field(default_factory=set)
    objects: set[bytes] = field(default_factory=set)
    problems: set[frozenset[tuple[bytes, ...]]] = field(default_factory=set)
    withholds: Literal["items", "problems"] | None = None
    """What the suite's `hold_out` keeps out of training."""
    tests_others: bool = False
    """Whether the audited family is one that the suite trains on, and does not list as a test."""

    def add(self, scenes: Iterable[Scene]) -> "Seen":
        for scene in scenes:
            self.n += 1
            self.images.add(scene.key)
            # An absent member of a group has no ink, and is no object.
            self.objects.update(
                i.key for image in scene.images for i in image.objects or () if i.measures.ink
            )
            self.problems.add(scene.problem)
        return self


class Measurer:
    """Cuts the ink under a mask out of an image and measures it. Equal pixels are measured only once."""

    def __init__(self, *, keeps_pixels: bool = False) -> None:
        self._keeps_pixels = keeps_pixels
        self._known: dict[bytes, Measures] = {}

    def __call__(self, image: NDArray[np.uint8], mask: Mask, background: Sequence[int]) -> InkRegion:
        # An empty mask gives one blank pixel.
        left, top, contrast = 0, 0, np.zeros((1, 1, 3), np.int16)
        rows = np.flatnonzero(mask.any(axis=1))
        if rows.size:
            top, bottom = int(rows[0]), int(rows[-1]) + 1
            columns = np.flatnonzero(mask[top:bottom].any(axis=0))
            left, right = int(columns[0]), int(columns[-1]) + 1
            contrast = np.subtract(image[top:bottom, left:right], background, dtype=np.int16)
            contrast[~mask[top:bottom, left:right]] = 0
        key = fingerprint(contrast)
        if key not in self._known:
            self._known[key] = measure(contrast)
        return InkRegion(left, top, key, self._known[key], contrast if self._keeps_pixels else None)


def reaches_border(item: InkRegion, shape: Sequence[int]) -> bool:
    right, bottom = item.left + item.measures.width, item.top + item.measures.height
    at_edge = item.left == 0 or item.top == 0 or right == shape[1] or bottom == shape[0]
    return item.measures.ink > 0 and at_edge


def _contacts(items: Sequence[InkRegion], masks: Sequence[Mask]) -> Iterator[frozenset[int]]:
    """Yield the pairs of objects that have ink on the same or on neighbouring pixels."""
    for (i, a), (j, b) in combinations(enumerate(items), 2):
        left, right = max(a.left, b.left), min(a.left + a.measures.width, b.left + b.measures.width)
        top, bottom = max(a.top, b.top), min(a.top + a.measures.height, b.top + b.measures.height)
        if left <= right and top <= bottom and a.measures.ink and b.measures.ink:
            near = slice(max(top - 1, 0), bottom + 1), slice(max(left - 1, 0), right + 1)
            if (ndimage.binary_dilation(masks[i][near], EIGHT_WAY) & masks[j][near]).any():
                yield frozenset((i, j))


def masked_scene(
    image: NDArray[np.uint8],
    masks: Sequence[Mask],
    background: tuple[int, ...],
    structure: TaskStructure,
    measurer: Measurer,
    zoom: float,
) -> Scene:
    """Build a scene from an image and its objects' masks. The caller sets its id and label."""
    items = [measurer(image, mask, background) for mask in masks]
    contacts = set(_contacts(items, masks))
    parts = [[items[index] for index in panel.members] for panel in structure.panels]
    if contacts:
        # Objects that touch are one blob, and may share pixels.
        parts = [[measurer(image, np.any(masks, axis=0), background)], *([] for _ in parts[1:])]
    return Scene(
        key=repr(sorted((item.left, item.top, item.key) for item in items)).encode(),
        background=background,
        middle=(image.shape[1] / 2, image.shape[0] / 2),
        parts=parts,
        objects=items,
        verdicts=None
        if structure.by_name
        else tuple(read(c, masks, zoom) for c in structure.legible.values()),
        touching=bool(contacts - structure.contacts),
        in_contact=bool(contacts),
        clipped=any(reaches_border(item, image.shape) for item in items),
    )


def scenes_of(stream: TrialStream, structure: TaskStructure, n: int) -> Iterator[Scene]:
    """Yield the first `n` trials of a stream."""
    measurer, canvas = Measurer(), stream.canvas
    for trial in stream.trials(range(n)):
        images = []
        pixels, scenes = trial.images(), trial._places or trial.scenes
        for image, objects in zip(pixels, scenes, strict=True):
            masks, identities = [item.mask for item in objects], [item.identity for item in objects]
            scene = masked_scene(image, masks, canvas.background, structure, measurer, canvas.zoom)
            images.append(replace(scene, id=trial.id, label=trial.label, identities=identities))
        fits = bears_out(stream, trial, pixels) if structure.by_name else None
        yield replace(of_images(images), fits_answer=fits)
