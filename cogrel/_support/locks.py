"""Locks between processes."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import StorageError, claim_folder

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP)
_LOCK, _PLAIN = ".lock", "-held"


@contextmanager
def locked(path: Path, busy: str = "", *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock file, and yield whether it was acquired. It is released even if the process is killed.

    If another process holds it, print `busy` and wait. Without `wait`, yield False at once.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    lock: BaseFileLock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        pass
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
        if wait:
            raise StorageError(
                f"{path.parent}: its file system has no locks, which keep two commands from writing the same "
                "files. Use a folder on another disk: --out moves the output, and COGREL_CACHE the cache."
            ) from error
        # Some network drives have no locks. A plain file can outlive a killed process, so none waits for one.
        lock = SoftFileLock(f"{path}{_PLAIN}")
        with suppress(Timeout):
            lock.acquire(blocking=False)
    if wait and not lock.is_locked:
        if busy:
            say(f"{busy} Waiting for it.")
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def sole_writer(folder: Path, marker: str, what: str, *, wait: bool = False) -> Iterator[bool]:
    """Keep other writers out of a folder that `claim_folder` allows, and yield whether it has its marker.

    If another process is writing there, refuse. With `wait`, wait for it instead.
    """
    # Checked first, so that no lock file is left in a folder which is not cogrel's.
    claim_folder(folder, marker, what)
    with locked(folder / _LOCK, wait=wait) as ours:
        if not ours:
            plain = folder / f"{_LOCK}{_PLAIN}"
            stale = f" If that one was killed, delete {plain}." if plain.exists() else ""
            raise CogrelError(f"{folder}: another process is writing here. Wait, or choose another.{stale}")
        yield claim_folder(folder, marker, what)
