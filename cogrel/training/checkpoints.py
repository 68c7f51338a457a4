"""A training's state on disk, with the one before it to fall back on."""

import time
import zipfile
from pathlib import Path
from typing import Any

import torch

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, remove_partials

VERSION = 2
"""Version 1 was written only between epochs."""
INTERVAL_SECONDS = 60.0
# A large model on a slow disk is saved less often.
_SHARE_OF_TIME = 0.02


class Checkpoints:
    """One file, replaced whole."""

    def __init__(self, path: Path) -> None:
        self._path, self._previous = path, path.with_suffix(".previous.pt")
        self._next = time.monotonic() + INTERVAL_SECONDS

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    def save(self, state: dict[str, Any]) -> None:
        start = time.monotonic()
        with atomic(self._path) as partial:
            try:
                with partial.open("wb") as file:
                    torch.save({"version": VERSION, **state}, file)
            except RuntimeError as error:
                # torch hides a full disk behind its own failure to close the archive.
                raise error.__context__ if isinstance(error.__context__, OSError) else error from None
            if self._path.exists():
                self._path.replace(self._previous)
        now = time.monotonic()
        self._next = now + max(INTERVAL_SECONDS, (now - start) / _SHARE_OF_TIME)

    def load(self) -> dict[str, Any] | None:
        """Return the latest state that is whole. Nothing in the file can run code."""
        remove_partials(self._path.parent)
        for path in filter(Path.exists, (self._path, self._previous)):
            try:
                with zipfile.ZipFile(path) as archive:
                    if archive.testzip():
                        raise zipfile.BadZipFile
                state = torch.load(path, map_location="cpu", weights_only=True)
                version = int(state["version"])
            except (MemoryError, PermissionError):
                raise
            except Exception:  # A cut file fails in the zip reader, the unpickler or torch itself.
                say(f"{path} is damaged, so training goes back to the checkpoint before it, or to the start.")
                path.replace(path.with_suffix(".damaged"))
                continue
            if version > VERSION:
                raise CogrelError(f"{path}: was written by a later cogrel. Upgrade cogrel.")
            return state
        return None

    def drop_previous(self) -> None:
        if self._path.exists():
            self._previous.unlink(missing_ok=True)
