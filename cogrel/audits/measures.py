"""Simple measures of one object's pixels."""

from functools import lru_cache
from hashlib import blake2b
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

EIGHT_WAY = np.ones((3, 3), np.bool_)
_GRID = 3
_MOMENTS = ([0, 1, 0, 1, 2, 0, 1, 2, 3], [1, 0, 2, 1, 0, 3, 2, 1, 0])
# A blur that hides stray pixels. Moving a whole edge by one pixel then changes it by over a quarter.
_BLUR, _EDGE_CHANGE, _SURFACE_CHANGE = (1.5, 1.5, 0), 0.25, 16


class Measures(NamedTuple):
    """The measures of an object that do not depend on its position."""

    ink: int
    """Its number of pixels."""
    weight: float
    """Its number of pixels, each weighted by its contrast."""
    width: int
    height: int
    blobs: int
    centroid: tuple[float, float]
    """Relative to the top left corner of its bounding box."""
    variance: float
    """The mean squared distance of its ink from its centroid."""
    colour: tuple[float, ...]
    form: NDArray[np.float32]
    """How its ink is spread within its box: moments to the third order, and a coarse grid."""


def fingerprint(pixels: NDArray[np.generic]) -> bytes:
    """Return a key that is equal exactly for equal arrays."""
    return blake2b(pixels.tobytes(), digest_size=16, salt=repr(pixels.shape[:2]).encode()[:16]).digest()


def are_near_copies(a: NDArray[np.int16], b: NDArray[np.int16]) -> bool:
    """Tell whether two objects, given as for `measure`, differ only by rounding or compression."""
    if np.abs(np.subtract(a.shape, b.shape)).max() > 1 or not (a.any() and b.any()):
        return False
    if np.abs(a[a.any(axis=2)].mean(axis=0) - b[b.any(axis=2)].mean(axis=0)).max() > _SURFACE_CHANGE:
        return False
    one, other = np.zeros((2, *np.maximum(a.shape, b.shape)[:2] + 8, 3), np.float32)
    one[4 : 4 + a.shape[0], 4 : 4 + a.shape[1]], other[4 : 4 + b.shape[0], 4 : 4 + b.shape[1]] = a, b
    blurred, other_blurred = (ndimage.gaussian_filter(pixels, _BLUR) for pixels in (one, other))
    limit = _EDGE_CHANGE * np.abs(blurred).max()
    for shift in product((0, -1, 1), repeat=2):
        if np.abs(blurred - np.roll(other_blurred, shift, (0, 1))).max() < limit:
            moved = np.roll(other, shift, (0, 1))
            # Two photographs may share an outline, so what lies inside it must agree more closely.
            inside = ndimage.binary_erosion(one.any(axis=2) & moved.any(axis=2), EIGHT_WAY)[..., None]
            if np.abs(ndimage.gaussian_filter((one - moved) * inside, _BLUR)).max() <= _SURFACE_CHANGE:
                return True
    return False


def measure(contrast: NDArray[np.int16]) -> Measures:
    """Measure an object from its RGB differences from the background, which are 0 off its ink."""
    size = np.abs(contrast)
    strength = np.maximum(np.maximum(size[..., 0], size[..., 1]), size[..., 2])
    height, width = strength.shape
    ink, peak, total = int(np.count_nonzero(strength)), max(1, int(strength.max())), int(strength.sum())
    sums = _basis(height) @ strength @ _basis(width).T / max(1, total)
    hue = contrast.sum(axis=(0, 1)) / max(1, total)
    # The darkest pixel of an anti-aliased line depends on its shape, which must not leak into the colour.
    colour = hue * peak if total == ink * peak else np.round(hue * 8) * 32 * (0.5 if peak < 120 else 1)
    return Measures(
        ink,
        total / peak,
        width,
        height,
        ndimage.label(strength, EIGHT_WAY)[1],
        ((sums[0, 1] + 0.5) * width, (sums[1, 0] + 0.5) * height),
        (sums[0, 2] - sums[0, 1] ** 2) * width**2 + (sums[2, 0] - sums[1, 0] ** 2) * height**2,
        tuple(colour.round(3).tolist()),
        np.concatenate([sums[_MOMENTS], sums[4:, 4:].ravel()]).round(6).astype(np.float32),
    )


@lru_cache(maxsize=1024)
def _basis(length: int) -> NDArray[np.float64]:
    """Return rows that weigh the pixels along one side: four powers, and then the cells of the grid."""
    along = (np.arange(length) + 0.5) / length
    cells = (along * _GRID).astype(int) == np.arange(_GRID)[:, None]
    return np.vstack([(along - 0.5) ** np.arange(4)[:, None], cells])
