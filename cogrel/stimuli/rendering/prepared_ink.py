"""The ink that Cairo drew during `evaluate --prepare`, which stands in for Cairo where that is missing.

Only the rasterising is stored. A machine with no Cairo builds each trial and makes each check as usual, so
it gets the same pixels or an error, and never other trials.
"""

import base64
import hashlib
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogrel._support.cache_folder import cache_folder, not_written
from cogrel._support.errors import PREPARE, CogrelError, MissingLibrary
from cogrel._support.files import LaterFormat, read_record, write_json
from cogrel._support.locks import locked
from cogrel.stimuli.rendering.cairo import INSTALL_HELP, cairo

_FORMAT, _FORMAT_VERSION = "cogrel-ink", 1
# Far finer than Cairo's 256, and coarse enough to hide how two processors round a sine.
_STEPS_A_PIXEL = 2**16
_recordings: list[dict[str, str]] = []


def ink_file() -> Path:
    return cache_folder() / "ink.json"


def ink_key(paths: Sequence[Sequence[tuple[float, float]]], settings: Sequence[Any]) -> str:
    """Identify some paths, with all else that decides their pixels."""
    found = hashlib.blake2b(repr([*settings, *map(len, paths)]).encode(), digest_size=16)
    for path in paths:
        found.update((np.array(path, np.float64) * _STEPS_A_PIXEL).round().astype("<i8").tobytes())
    return found.hexdigest()


def is_recording() -> bool:
    return bool(_recordings)


def n_recorded() -> int:
    return len(_recordings[-1]) if _recordings else 0


def record(key: str, coverage: NDArray[np.uint8]) -> None:
    if key not in _recordings[-1]:
        _recordings[-1][key] = base64.b64encode(zlib.compress(coverage.tobytes())).decode()


@contextmanager
def recording() -> Iterator[dict[str, str]]:
    """Yield the ink that Cairo draws meanwhile, which `store` can add to the cache."""
    _recordings.append({})
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def store(ink: dict[str, str]) -> None:
    """Add to the ink of earlier studies, unless another version of Cairo drew that."""
    if not ink:
        return
    path, version = ink_file(), cairo().cairo_version_string()
    try:
        with locked(path.with_suffix(".lock")):
            earlier = _read(path)
            kept = earlier["ink"] if earlier.get("cairo") == version else {}
            stamp = {"format": _FORMAT, "format_version": _FORMAT_VERSION}
            write_json(path, stamp | {"cairo": version, "ink": kept | ink})
    except OSError as error:
        raise not_written(path.parent, error) from None


def stored_ink(key: str, width: int, height: int) -> NDArray[np.uint8]:
    """Return the coverage that Cairo gave, as (y, x)."""
    path = ink_file()
    if key not in _read_once(path)["ink"]:
        # It may have been prepared since this process read the file.
        _read_once.cache_clear()
    with suppress(KeyError, ValueError, zlib.error):
        pixels = zlib.decompress(base64.b64decode(_read_once(path)["ink"][key]))
        return np.frombuffer(bytearray(pixels), np.uint8).reshape(height, width)
    raise MissingLibrary(
        f"{INSTALL_HELP}\nTo evaluate without it, first {PREPARE} Cairo and the same cache. "
        f"{path.parent} lacks objects that are needed now."
    )


def n_stored() -> int:
    return len(_read(ink_file())["ink"])


def _read(path: Path) -> dict[str, Any]:
    """A missing or damaged file holds nothing. One of a later format is refused."""
    try:
        stored = read_record(path, _FORMAT, _FORMAT_VERSION)
    except LaterFormat as error:
        raise MissingLibrary(str(error)) from None
    except (OSError, CogrelError):
        return {"ink": {}}
    return stored if isinstance(stored.get("ink"), dict) else {"ink": {}}


@lru_cache(maxsize=1)
def _read_once(path: Path) -> dict[str, Any]:
    with suppress(OSError):
        # `cogrel cache` reads the modification time as the time of last use.
        os.utime(path)
    return _read(path)
