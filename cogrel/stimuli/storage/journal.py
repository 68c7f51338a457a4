"""An append-only file of trials that are generated but not yet packed. A kill loses a second's work."""

import struct
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

_HEADER = struct.Struct("<qqII")
"""A trial's index and label, and the length and checksum of its packed images."""
_FLUSH_SECONDS = 1


def read_journal(path: Path, start: int) -> Iterator[tuple[int, bytes]]:
    """Yield the label and images of each trial from `start` on, stopping at the first damaged record."""
    if not path.exists():
        return
    total = path.stat().st_size
    with path.open("rb") as file:
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            index, label, length, checksum = _HEADER.unpack(header)
            if index != start or _checksum(label, packed := file.read(min(length, total))) != checksum:
                return
            yield label, packed
            start += 1


def mend_journal(path: Path, start: int) -> int:
    """Truncate the journal after its last intact trial, and return the index of the next trial."""
    lengths = [_HEADER.size + len(packed) for _, packed in read_journal(path, start)]
    with path.open("ab") as file:
        file.truncate(sum(lengths))
    return start + len(lengths)


def extend_journal(path: Path, start: int, trials: Iterable[tuple[int, bytes]]) -> None:
    flushed = time.monotonic()
    with path.open("ab") as file:
        for index, (label, packed) in enumerate(trials, start):
            file.write(_HEADER.pack(index, label, len(packed), _checksum(label, packed)) + packed)
            if time.monotonic() - flushed > _FLUSH_SECONDS:
                file.flush()
                flushed = time.monotonic()


def _checksum(label: int, packed: bytes) -> int:
    return zlib.crc32(packed, zlib.crc32(b"%d" % label))
