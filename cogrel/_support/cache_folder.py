"""Where the cache is, and what to do when it cannot be written."""

import errno
import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from platformdirs import user_cache_path

from cogrel._support.console import say
from cogrel._support.errors import PREPARE
from cogrel._support.files import StorageError

_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


def cache_folder() -> Path:
    """Return $COGREL_CACHE, or the system's usual place for caches."""
    return Path(os.environ.get("COGREL_CACHE") or user_cache_path("cogrel")).expanduser()


def is_read_only(folder: Path) -> bool:
    """Try to write there, or in the nearest folder that exists. Permissions alone do not tell."""
    try:
        TemporaryFile(dir=next(p for p in (folder, *folder.absolute().parents) if p.exists())).close()
    except OSError as error:
        return error.errno in _READ_ONLY
    return False


def writable(folder: Path) -> Path:
    """Return a folder of the cache or, if it is read-only, a stand-in that lasts as long as this process."""
    if not is_read_only(folder):
        return folder
    return Path(_stand_in(cache_folder()).name) / folder.relative_to(cache_folder())


@cache
def _stand_in(folder: Path) -> "TemporaryDirectory[str]":
    say(f"{folder} is read-only, so new embeddings and replies are kept only until this process ends.")
    return TemporaryDirectory(prefix="cogrel-", ignore_cleanup_errors=True)


def not_written(folder: Path, error: OSError) -> StorageError:
    fix = "Free some space with `cogrel cache prune`"
    if error.errno in _READ_ONLY:
        fix = f"First {PREPARE} the right to write there"
    return StorageError(
        f"{folder}: the cache cannot be written ({error.strerror or error}). "
        f"{fix}, or set COGREL_CACHE to another folder."
    )
