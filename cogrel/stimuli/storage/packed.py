"""A set of trials in one memory-mapped file.

The file holds each trial's images as a zlib stream, then the streams' offsets, the labels, and a fixed
trailer. Line drawings take about 1 kB a trial, a fiftieth of their size as RGB.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic

_MAGIC = b"cogrel-trials-1\n"
_TRAILER = struct.Struct(f"<5qI{len(_MAGIC)}s")


def compress(images: NDArray[np.uint8]) -> bytes:
    """Compress the images of one trial."""
    return zlib.compress(images.data, 1)


def write_packed(path: Path, shape: Sequence[int], trials: Iterable[tuple[int, bytes]]) -> None:
    """Write (label, packed images) pairs, whose images are (image, y, x, channel) of `shape`."""
    offsets, labels = [0], []
    with atomic(path) as partial, partial.open("wb") as file:
        for label, packed in trials:
            offsets.append(offsets[-1] + file.write(packed))
            labels.append(label)
        index = np.array(offsets + labels, "<i8").tobytes()
        file.write(index + _TRAILER.pack(len(labels), *shape, zlib.crc32(index), _MAGIC))


class PackedTrials:
    """The first `n` trials of a packed file. Raises ValueError if the file is truncated or damaged."""

    def __init__(self, path: Path, n: int | None = None) -> None:
        self.path = path
        self._data = np.asarray(np.memmap(path, np.uint8, "r"))
        trailer = self._data[-_TRAILER.size :].tobytes().rjust(_TRAILER.size)
        stored, *self.shape, checksum, magic = _TRAILER.unpack(trailer)
        index = self._data[-_TRAILER.size - 8 * (2 * stored + 1) : -_TRAILER.size]
        if magic != _MAGIC or zlib.crc32(index.data) != checksum:
            raise ValueError(f"{path} is not a whole set of trials")
        numbers = np.frombuffer(index.tobytes(), "<i8")
        self._offsets = numbers[: stored + 1]
        self.labels: NDArray[np.int64] = numbers[stored + 1 :][:n]

    def __len__(self) -> int:
        return len(self.labels)

    def packed(self) -> Iterator[tuple[int, bytes]]:
        for index, label in enumerate(self.labels.tolist()):
            yield label, self._packed(index).tobytes()

    def images(self, indices: Sequence[int] | NDArray[np.int64]) -> NDArray[np.uint8]:
        """Return (trial, image, y, x, channel)."""
        images = np.empty((len(indices), *self.shape), np.uint8)
        for row, index in zip(images.reshape(len(indices), -1), indices, strict=True):
            try:
                row[:] = np.frombuffer(zlib.decompress(self._packed(index), bufsize=len(row)), np.uint8)
            except zlib.error:
                with suppress(OSError):
                    self.path.unlink()
                fix = "Delete it, and run again" if self.path.exists() else "Run again to draw it anew"
                raise CogrelError(f"{self.path}: this cache file is damaged. {fix}.") from None
        return images

    def _packed(self, index: int) -> memoryview:
        return self._data[self._offsets[index] : self._offsets[index + 1]].data
