"""Locks between processes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cogrel._support.console import say


@contextmanager
def locked(path: Path, busy: str = "", *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock file, and yield whether it was acquired. It is released even if the process is killed.

    If another process holds it, print `busy` and wait. Without `wait`, yield False at once.
    """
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
