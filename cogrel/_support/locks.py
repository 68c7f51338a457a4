"""Locks between processes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cogrel._support.console import say


@contextmanager
def locked(path: Path, busy: str = "", *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock, which a kill lets go of, and yield whether it was got. `busy` explains a wait."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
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
