"""From pixels to candidate objects, with nothing learned.

Ink that touches is a blob, and near blobs are joined one gap at a time. Every blob and every join is a
candidate, since proximity alone cannot tell one broken object from two close ones.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Points = NDArray[np.complex64]
"""x + iy, in pixels."""

_FAINTEST_INK = 0.002
_NOISE_MARGIN = 4
_SOFT_EDGE = 0.4
_SMALLEST_BLOB = 3
_MOST_BLOBS = 48
_GAP_POINTS = 200
# A gap counts as this much wider for each side of it that is not the free end of a line.
_CLOSED_SIDE = 3
# The first four are half of the neighbourhood, and the even ones share a side with its middle.
_AROUND = np.array([1, 1 + 1j, 1j, -1 + 1j, -1, -1 - 1j, -1j, 1 - 1j], np.complex64)


@dataclass(frozen=True)
class Outlines:
    """The edge pixels of a batch's blobs, in the order of their images and blobs."""

    pixel: Points
    point: Points
    """Each pixel's position averaged with its neighbours', which smooths staircases and specks."""
    tangent: Points
    free_end: NDArray[np.bool_]
    starts: Indices
    """The index at which each blob begins, and the one at which the last ends."""
    image: Indices
    totals: NDArray[np.float64]
    """For each blob, its sums of red, green and blue, its inner pixels, and the pixels in those sums."""


def find_ink(images: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Mark the pixels of (image, channel, y, x) that stand out from the border's colour and noise."""
    sides = images[:, :, 0], images[:, :, -1], images[..., 0], images[..., -1]
    border = np.concatenate(sides, axis=2)
    background = np.median(border, axis=2, keepdims=True)
    noise = np.median(np.abs(border - background).max(axis=1), axis=1)
    contrast = np.zeros((len(images), images.shape[2] + 2, images.shape[3] + 2), np.float32)
    inner = contrast[:, 1:-1, 1:-1]
    for channel in range(images.shape[1]):
        np.maximum(inner, np.abs(images[:, channel] - background[:, channel, None]), out=inner)
    ink = contrast > np.maximum(_NOISE_MARGIN * noise, _FAINTEST_INK)[:, None, None]
    places = np.flatnonzero(ink)
    boldest = contrast.ravel()[_steps(ink)[:, None] + places].max(axis=0)
    ink.ravel()[places] = contrast.ravel()[places] >= _SOFT_EDGE * boldest
    return ink[:, 1:-1, 1:-1]


def trace(ink: NDArray[np.bool_], images: NDArray[np.float32], coloured: NDArray[np.bool_]) -> Outlines:
    """Split ink into 8-connected blobs, and keep their edges. Colours are read where `coloured` says."""
    ink = np.pad(ink, ((0, 0), (1, 1), (1, 1)))
    places = np.flatnonzero(ink)
    numbers = np.full(ink.size, -1, np.int32)
    numbers[places] = np.arange(len(places))
    neighbours = numbers[_steps(ink)[:, None] + places]
    roots, blob = np.unique(_connect(neighbours[:4]), return_inverse=True)
    image, y, x = np.unravel_index(places, ink.shape)
    inside = (neighbours[::2] >= 0).all(axis=0)
    read = coloured[image, y - 1, x - 1]
    measures = *(images[image, :, y - 1, x - 1].T * read), inside, read
    totals = np.stack([np.bincount(blob, weights, len(roots)) for weights in measures], axis=1)

    edge = np.flatnonzero(~inside)
    edge = edge[np.argsort(blob[edge], kind="stable")]
    beside = ((neighbours[:, edge] >= 0) & ~inside[neighbours[:, edge]]).astype(np.float32)
    count = beside.sum(axis=0)
    pull = (_AROUND[:, None] * beside).sum(axis=0) / (count + 1)
    spread = (_AROUND[:, None] ** 2 * beside).sum(axis=0) / (count + 1) - pull**2
    pixel = (x[edge] - 1 + 1j * (y[edge] - 1)).astype(np.complex64)
    return Outlines(
        pixel=pixel,
        point=pixel + pull,
        tangent=np.exp(0.5j * np.angle(spread)).astype(np.complex64),
        free_end=count <= 1,
        starts=np.searchsorted(blob[edge], np.arange(len(roots) + 1)),
        image=image[roots],
        totals=totals.astype(np.float64),
    )


def candidates(outlines: Outlines, image: int, most: int, reach: float) -> list[list[int]]:
    """Return an image's `most` longest blobs and its `most` longest joins, each as a list of blobs."""
    first, last = np.searchsorted(outlines.image, [image, image + 1])
    lengths = np.diff(outlines.starts[first : last + 1])
    kept = np.argsort(-lengths, kind="stable")[: max(most, _MOST_BLOBS)]
    kept = kept[lengths[kept] >= _SMALLEST_BLOB]
    blobs: list[int] = (first + kept).tolist()
    group_of = {blob: [blob] for blob in blobs}
    # Joining the only two blobs would leave nothing to compare them with.
    if len(blobs) <= 2:
        return [[blob] for blob in blobs[:most]]
    joins = []
    for a, b in _gaps_in_order(outlines, blobs, reach):
        if group_of[a] is not group_of[b]:
            joins.append(joined := group_of[a] + group_of[b])
            group_of |= dict.fromkeys(joined, joined)
    joins.sort(key=lambda group: -lengths[np.array(group) - first].sum())
    return [[blob] for blob in blobs[:most]] + joins[:most]


def members(outlines: Outlines, blobs: list[int]) -> Indices:
    """Return the indices of some blobs' edge pixels."""
    return np.concatenate([np.arange(outlines.starts[blob], outlines.starts[blob + 1]) for blob in blobs])


def _gaps_in_order(outlines: Outlines, blobs: list[int], reach: float) -> list[tuple[int, int]]:
    """Return the pairs of blobs that are within `reach`, nearest first."""
    indices, ids = members(outlines, blobs), np.array(blobs)
    lengths = outlines.starts[ids + 1] - outlines.starts[ids]
    begins = np.cumsum(lengths) - lengths
    used = outlines.free_end[indices]
    used[:: -(-len(indices) // _GAP_POINTS)] = used[begins] = True
    indices, begins = indices[used], np.cumsum(used)[begins] - 1
    pixels, extra = outlines.pixel[indices], np.float32(_CLOSED_SIDE) * ~outlines.free_end[indices]
    gaps = np.abs(pixels[:, None] - pixels) + extra + extra[:, None]
    gaps = np.minimum.reduceat(np.minimum.reduceat(gaps, begins, axis=1), begins, axis=0)
    a, b = np.nonzero(np.triu(gaps <= reach, 1))
    order = np.argsort(gaps[a, b], kind="stable")
    return list(zip(ids[a[order]].tolist(), ids[b[order]].tolist(), strict=True))


def _steps(images: NDArray[np.bool_]) -> Indices:
    """Return how far each neighbour of a pixel lies in the flattened images."""
    return (_AROUND.real + images.shape[2] * _AROUND.imag).astype(np.intp)


def _connect(neighbours: NDArray[np.int32]) -> Indices:
    """Label connected components by union-find: each pixel gets the lowest pixel number in its blob."""
    root = np.arange(neighbours.shape[1])
    a, b = np.nonzero(neighbours >= 0)[1], neighbours[neighbours >= 0].astype(np.intp)
    while len(a):
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while ((higher := root[root]) != root).any():
            root = higher
        a, b = root[a], root[b]
        a, b = a[a != b], b[a != b]
    return root
