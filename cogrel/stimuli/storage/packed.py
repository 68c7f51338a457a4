"""A set of trials in one file.

The file holds each trial's images as a zlib stream, then the streams' offsets, the labels, and a fixed
trailer. Line drawings take about 1 kB a trial, a fiftieth of their size as RGB.

The file is not memory-mapped: on NFS, replacing a mapped file kills the other nodes' processes with SIGBUS.
"""

import errno
import os
import struct
import threading
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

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
        self.path, self._lock = path, threading.Lock()
        self._file = self._open()
        self.shape, offsets, labels = _read_index(self._file, path)
        self.labels: NDArray[np.int64] = labels[:n]
        self._offsets = offsets[: len(self.labels) + 1]

    def __len__(self) -> int:
        return len(self.labels)

    def packed(self) -> Iterator[tuple[int, bytes]]:
        for index, label in enumerate(self.labels.tolist()):
            yield label, self._packed(index)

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

    def _open(self) -> BinaryIO:
        file = self.path.open("rb", buffering=0)
        weakref.finalize(self, file.close)
        return file

    def _packed(self, index: int) -> bytes:
        start, stop = self._offsets[index : index + 2].tolist()
        with self._lock:
            try:
                return _read(self._file, start, stop - start)
            except OSError as error:
                if error.errno != errno.ESTALE:
                    raise
            self._reopen()
            return _read(self._file, start, stop - start)

    def _reopen(self) -> None:
        """On NFS, a file that another node replaces is lost. A set that only grew has the same trials."""
        with suppress(OSError, ValueError):
            shape, offsets, labels = _read_index(file := self._open(), self.path)
            same = np.array_equal(offsets[: len(self) + 1], self._offsets)
            if same and shape == self.shape and np.array_equal(labels[: len(self)], self.labels):
                self._file = file
                return
        raise CogrelError(
            f"{self.path}: another process pruned or replaced this cache file while it was in use. "
            "Run the same command again."
        )


def _read_index(file: BinaryIO, path: Path) -> tuple[list[int], NDArray[np.int64], NDArray[np.int64]]:
    """Return the shape of a trial, the offsets and the labels."""
    end = file.seek(0, os.SEEK_END) - _TRAILER.size
    if end >= 0:
        stored, *shape, checksum, magic = _TRAILER.unpack(_read(file, end, _TRAILER.size))
        if magic == _MAGIC and 0 < (length := 8 * (2 * stored + 1)) <= end:
            index = _read(file, end - length, length)
            if zlib.crc32(index) == checksum:
                numbers = np.frombuffer(index, "<i8")
                return shape, numbers[: stored + 1], numbers[stored + 1 :]
    raise ValueError(f"{path} is not a whole set of trials")


def _read(file: BinaryIO, start: int, length: int) -> bytes:
    file.seek(start)
    return file.read(length)
