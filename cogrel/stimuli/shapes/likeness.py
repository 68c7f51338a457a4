"""Recognising an image after it has been resized, or saved in another format."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SIDE, _COLOUR_SIDE = 32, 8
# Shares of an image's contrast. JPEG and resizing stay within the first, and unrelated images exceed 0.7.
_RESAVED, _RETOUCHED = 0.15, 0.05
_ROUNDING = 2.5
_BLOCK = 512


@dataclass(frozen=True, eq=False, slots=True)
class Look:
    """A summary of an image, by which its near-copies are found."""

    pixels: bytes
    """A digest, which is equal for exact copies."""
    size: tuple[int, int]
    compression: Hashable
    """How its file lost detail, or None if it lost none."""
    grey: NDArray[np.uint8]
    colour: NDArray[np.uint8]

    @classmethod
    def of(
        cls, image: Image.Image, size: tuple[int, int] | None = None, compression: Hashable = None
    ) -> "Look":
        """Summarise an RGB image. `size` is the original's, if this one has been reduced."""
        small = image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR).convert("YCbCr")
        colour = np.asarray(small.resize((_COLOUR_SIDE, _COLOUR_SIDE), Image.Resampling.BILINEAR))[..., 1:]
        pixels = blake2b(image.tobytes(), digest_size=16, salt=repr(image.size).encode()[:16]).digest()
        return cls(pixels, size or image.size, compression, np.asarray(small.getchannel(0)), colour)

    @property
    def encoding(self) -> Hashable:
        return self.size, self.compression


def same_proportions(a: tuple[int, int], b: tuple[int, int]) -> bool:
    """Tell whether one size is the other scaled, allowing for rounding to whole pixels."""
    return abs(a[0] * b[1] / (a[1] * b[0]) - 1) <= 0.01 + 1 / min(*a, *b)


def are_alike(a: Look, b: Look) -> bool:
    """Tell whether two images differ by no more than resizing and compression would explain."""
    if not same_proportions(a.size, b.size):
        return False
    share = _RETOUCHED if a.encoding == b.encoding else _RESAVED
    grey, colour = a.grey.astype(np.float32) - b.grey, a.colour.astype(np.float32) - b.colour
    spread = max(a.grey.std(), b.grey.std())
    span = max(np.ptp(plane) for look in (a, b) for plane in (look.grey, look.colour))
    return bool(
        np.sqrt(np.mean(grey**2)) <= _ROUNDING + share * spread
        and max(np.abs(grey).max(), np.abs(colour).max()) <= _ROUNDING + share * span
        and np.abs(colour.mean(axis=(0, 1))).max() <= _ROUNDING + share * spread
    )


def near_copies(these: Sequence[Look], those: Sequence[Look]) -> Iterator[tuple[int, int]]:
    """Yield the indices of each pair that is alike."""
    if not (these and those):
        return
    (ours, our_reach), (theirs, their_reach) = _coarse(these), _coarse(those)
    their_squares = (theirs**2).sum(axis=1)
    # Distances between coarser thumbnails rule out nearly every pair, a block at a time.
    for start in range(0, len(these), _BLOCK):
        block = slice(start, start + _BLOCK)
        squares = (ours[block] ** 2).sum(axis=1)[:, None] + their_squares - 2 * ours[block] @ theirs.T
        close = squares / ours.shape[1] <= np.maximum(our_reach[block, None], their_reach) ** 2
        for i, j in (np.argwhere(close) + np.array([start, 0])).tolist():
            if these[i] is those[j] or are_alike(these[i], those[j]):
                yield i, j


def repeats(these: Sequence[Look], those: Sequence[Look]) -> Iterator[tuple[int, int]]:
    """Yield the indices of each pair of stimuli that are one image.

    Two stimuli may differ in a tiny detail by design. So those of one size and format must match exactly.
    """
    by_pixels = defaultdict(list)
    for j, look in enumerate(those):
        by_pixels[look.pixels].append(j)
    for i, look in enumerate(these):
        yield from ((i, j) for j in by_pixels.get(look.pixels, ()))
    encodings = {look.encoding for look in (*these, *those)}
    if len(encodings) > 1:
        yield from ((i, j) for i, j in near_copies(these, those) if these[i].encoding != those[j].encoding)


def _coarse(looks: Sequence[Look]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return a short vector for each look, and how far from it the vector of a near-copy can lie."""
    vectors, reach = [], []
    for look in looks:
        grey = look.grey.reshape(_SIDE // 2, 2, _SIDE // 2, 2).mean(axis=(1, 3), dtype=np.float32)
        colour = look.colour.mean(axis=(0, 1), dtype=np.float32).repeat(_SIDE)
        vectors.append(np.concatenate([grey.ravel(), colour]) - 128)
        reach.append(_ROUNDING + _RESAVED * look.grey.std())
    return np.array(vectors, np.float32), np.array(reach, np.float32)
