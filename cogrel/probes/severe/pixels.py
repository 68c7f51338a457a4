"""Changes to a finished image that leave the shape of every object as it is."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from cogrel.probes.probed_run import Images

Repaint = Callable[[Images, NDArray[np.int64], float, Generator], Images | None]
"""Takes images, their background colour and a level. Returns None if the change cannot be made."""

_CLEARANCE = 2
_STROKE_LENGTH = 6
_TRIES_A_STROKE = 20


def stray_pixels(
    images: Images, background: NDArray[np.int64], count: float, rng: Generator
) -> Images | None:
    result = images.copy()
    for image, free in zip(result, _clear_of_objects(images, background), strict=True):
        if len(places := np.flatnonzero(free)) < count:
            return None
        image.reshape(-1, 3)[rng.permutation(places)[: int(count)]] = _boldest_ink(image, background)
    return result


def clutter(images: Images, background: NDArray[np.int64], count: float, rng: Generator) -> Images | None:
    result, (height, width) = images.copy(), images.shape[1:3]
    for image, free in zip(result, _clear_of_objects(images, background), strict=True):
        x, y, angle = rng.random((_TRIES_A_STROKE * int(count), 3, 1)).swapaxes(0, 1)
        along = np.linspace(-0.5, 0.5, _STROKE_LENGTH + 1) * _STROKE_LENGTH
        xs = np.floor(x * width + along * np.cos(np.pi * angle)).astype(int)
        ys = np.floor(y * height + along * np.sin(np.pi * angle)).astype(int)
        fits = np.pad(free, _STROKE_LENGTH)[ys + _STROKE_LENGTH, xs + _STROKE_LENGTH].all(axis=1)
        if len(chosen := np.flatnonzero(fits)[: int(count)]) < count:
            return None
        image[ys[chosen], xs[chosen]] = _boldest_ink(image, background)
    return result


def faded(images: Images, background: NDArray[np.int64], percent: float, rng: Generator) -> Images | None:
    ink, result = _ink(images, background), images.copy()
    before = images[ink]
    result[ink] = after = np.rint(background + (before - background) * percent / 100).astype(np.uint8)
    solid = _solid(before, background, ink)
    # Rounding must neither erase an object nor leave objects of several colours with one.
    if (after[solid] == background).all(axis=1).any():
        return None
    return result if _n_colours(after[solid]) >= min(2, _n_colours(before[solid])) else None


def noisy_background(images: Images, background: NDArray[np.int64], percent: float, rng: Generator) -> Images:
    """Move each background pixel a random way towards the faintest ink, which so stays visible."""
    ink = _ink(images, background)
    colours = images[ink][_solid(images[ink], background, ink)] - background
    faintest = colours[np.abs(colours).max(axis=1).argmin()]
    shades = np.rint(background + np.linspace(0, percent / 100, 256)[:, None] * faintest).astype(np.uint8)
    result = shades[rng.integers(256, size=ink.shape, dtype=np.uint8)]
    result[ink] = images[ink]
    return result


def _ink(images: Images, background: NDArray[np.int64]) -> NDArray[np.bool_]:
    red, green, blue = (images[..., k] != value for k, value in enumerate(background.tolist()))
    return red | green | blue


def _solid(
    colours: NDArray[np.uint8], background: NDArray[np.int64], ink: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Tell which ink pixels are the boldest of their blob, as the soft edge of a smooth line is not."""
    within_image = np.zeros((3, 3, 3), bool)
    within_image[1] = True
    blobs, n = ndimage.label(ink, within_image)
    contrast, numbers, boldest = np.abs(colours - background).max(axis=1), blobs[ink], np.zeros(n + 1, int)
    np.maximum.at(boldest, numbers, contrast)
    return contrast == boldest[numbers]


def _n_colours(colours: NDArray[np.uint8]) -> int:
    return len(np.unique(colours @ (1, 256, 256**2)))


def _boldest_ink(image: NDArray[np.uint8], background: NDArray[np.int64]) -> NDArray[np.uint8]:
    colours = image[_ink(image, background)]
    return colours[np.abs(colours - background).max(axis=1).argmax()]


def _clear_of_objects(images: Images, background: NDArray[np.int64]) -> NDArray[np.bool_]:
    side = 2 * _CLEARANCE + 1
    return ~ndimage.maximum_filter(_ink(images, background), (1, side, side))
