"""Finding a task's objects in an image that comes without masks."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster import hierarchy
from scipy.spatial import KDTree

from cogrel.audits.measures import EIGHT_WAY
from cogrel.audits.relations import Mask
from cogrel.audits.structure import TaskStructure

_COMPRESSION_NOISE = 64
_MAX_BLOBS_AN_OBJECT = 12


def background_of(image: NDArray[np.uint8]) -> tuple[int, ...]:
    """Return the commonest colour along the edges."""
    edges = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    colours = edges @ np.array([1 << 16, 1 << 8, 1])
    _, first, counts = np.unique(colours, return_index=True, return_counts=True)
    return tuple(edges[first[counts.argmax()]].tolist())


def ink_of(image: NDArray[np.uint8], background: Sequence[int], *, lossy: bool) -> Mask:
    limit = _COMPRESSION_NOISE if lossy else 0
    red, green, blue = (np.abs(image[..., k].astype(np.int16) - background[k]) > limit for k in range(3))
    return red | green | blue


def segment(ink: Mask, structure: TaskStructure) -> tuple[list[list[Mask]], bool, bool]:
    """Assign each blob (connected ink) to a panel, and join each panel's blobs into its objects.

    Also tell whether any blobs had to be joined, and whether there are fewer blobs than objects.
    """
    blobs, count = ndimage.label(ink, EIGHT_WAY)
    if not 0 < count <= _MAX_BLOBS_AN_OBJECT * structure.n_objects:
        return [[ink], *([] for _ in structure.panels[1:])], count > 0, count == 0
    middles = np.array([[x.start + x.stop, y.start + y.stop] for y, x in ndimage.find_objects(blobs)]) / 2
    middles *= structure.canvas.width / ink.shape[1], structure.canvas.height / ink.shape[0]
    zones = np.array([panel.zone for panel in structure.panels])[:, None]
    distances = np.linalg.norm(middles - np.clip(middles, zones[..., :2], zones[..., 2:]), axis=2)
    nearest = distances.argmin(axis=0)
    panels = [
        _join([blobs == blob + 1 for blob in np.flatnonzero(nearest == index)], len(panel.members))
        for index, panel in enumerate(structure.panels)
    ]
    return panels, count > structure.n_objects, count < structure.n_objects


def _join(blobs: list[Mask], n_objects: int) -> list[Mask]:
    if len(blobs) <= n_objects:
        return blobs
    if n_objects == 1:
        return [np.any(blobs, axis=0)]
    trees = [KDTree(np.argwhere(blob)) for blob in blobs]
    gaps = [a.query(b.data)[0].min() for a, b in combinations(trees, 2)]
    owners = hierarchy.cut_tree(hierarchy.linkage(gaps, "single"), n_objects).ravel()
    return [
        np.any([blobs[k] for k in np.flatnonzero(owners == owner)], axis=0) for owner in np.unique(owners)
    ]
