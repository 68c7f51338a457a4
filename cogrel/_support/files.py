"""Reading text and JSON files, writing files atomically, and hashing."""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cogrel._support.errors import CogrelError

PARTIAL = ".partial-"
WESTERN = "cp1252"


class StorageError(CogrelError):
    """Writing failed, as on a full disk. Other runs would fail too, so the whole study stops."""


class LaterFormat(CogrelError):
    """A file was written by a later release."""


def read_text(path: Path, *, max_bytes: int) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark."""
    return decoded(path, max_bytes=max_bytes)[0]


def decoded(path: Path, *, max_bytes: int, encoding: str | None = None) -> tuple[str, str]:
    """Return a file's text, and the encoding in which it was read."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise CogrelError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(data) > max_bytes:
        raise CogrelError(f"{path}: is over the limit of {max_bytes:,} bytes. Is it the right file?")
    # json's rule tells UTF-8 from UTF-16 by the byte-order mark, or else by where the first zero byte is.
    for name in [encoding] if encoding else [json.detect_encoding(data), WESTERN]:
        try:
            text = data.decode(name)
        except UnicodeError:
            continue
        except LookupError:
            raise CogrelError(f"There is no encoding '{name}'. Try cp1251, gbk or shift_jis.") from None
        if "\0" not in text:
            return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), name
    if encoding:
        raise CogrelError(f"{path}: is not text in {encoding}. Name another encoding, or save it in UTF-8.")
    raise CogrelError(f"{path}: is not a text file. Save it as plain text in UTF-8.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file or folder, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{secrets.token_hex(4)}{path.suffix}")
    try:
        yield partial
        if partial.is_file():
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        # A full disk names no file, and the temporary name means nothing to the user.
        if error.errno and (not error.filename or partial.name in f"{error.filename} {error.filename2}"):
            error.filename = str(path)
        raise
    finally:
        _remove(partial)


def remove_partials(folder: Path) -> None:
    """Remove the temporary files of a process killed inside `atomic`. No other may be writing there."""
    for path in folder.glob(f"{PARTIAL}*"):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, data: Any) -> None:
    """Write indented JSON atomically."""
    with atomic(path) as partial:
        partial.write_text(json.dumps(data, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def digest(data: Any) -> str:
    """Return the SHA-256 of JSON-like data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(data, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def slug(name: str) -> str:
    """Return a short form of a user's name that is safe as a file name on every system."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40] or "unnamed"


def claim_folder(folder: Path, marker: str, what: str) -> bool:
    """Refuse a folder that is neither new, empty, nor has the file `marker`. Return whether it has."""
    if (folder / marker).is_file():
        return True
    if folder.exists() and not folder.is_dir():
        raise CogrelError(f"{folder}: is a file, but {what} need a folder. Choose another name.")
    if folder.is_dir() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        # Another process may have marked it just now.
        if (folder / marker).is_file():
            return True
        raise CogrelError(f"{folder}: holds something other than {what}. Choose a new or empty folder.")
    return False


def read_bytes(path: Path | str) -> bytes:
    """Read a file. This is faster than `Path.read_bytes` over thousands of small ones."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.read()


def read_record(path: Path | str, kind: str, version: int) -> dict[str, Any]:
    """Read a JSON file that cogrel wrote. Refuse it unless it is of this `kind`, at `version` or older."""
    try:
        record = json.loads(read_bytes(path).decode())
        found = record["format"], int(record["format_version"])
    except (ValueError, KeyError, TypeError):
        found = None, 0
    if found[0] != kind:
        raise CogrelError(
            f"{path}: is damaged, or is not a {kind} file. Restore it, or move its folder away."
        )
    if found[1] > version:
        raise LaterFormat(f"{path}: has format {found[1]}, and this cogrel reads {version}. Upgrade cogrel.")
    return record
