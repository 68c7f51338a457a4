"""The exception for a user's mistakes, and suggestions for misspelt names."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

PREPARE = "run the same command with --prepare on a machine that has"
"""The start of the advice for a machine that lacks something."""
_LEAST_LIKENESS = 0.75


class CogrelError(Exception):
    """Bad input. The message names the cause and the fix; the shell prints it and exits with 2."""


class FileError(CogrelError, OSError):
    """The system refused to read or write. It is still an `OSError`, for programs that catch those."""


class MissingLibrary(CogrelError):
    """This machine cannot do what another could. No fallback may hide it, or their results would differ."""


@contextmanager
def ignoring_bad_input() -> Iterator[None]:
    """Suppress a `CogrelError` that every machine would raise."""
    try:
        yield
    except MissingLibrary:
        raise
    except CogrelError:
        pass


@contextmanager
def file_errors_explained() -> Iterator[None]:
    """Turn the system's errors into messages. Every command and public function runs inside this."""
    try:
        yield
    except (CogrelError, BrokenPipeError):
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        explained = FileError(
            f"{place}{error.strerror or error}. Check the path, its permissions and the free space."
        )
        explained.errno = error.errno
        raise explained from error


def suggest(value: object, valid: Iterable[str]) -> str:
    """Return a sentence that offers the valid value which was misspelt, or else lists the valid ones."""
    options, written = list(valid), str(value)
    if not options:
        return "None is allowed here."
    if near := [option for option in options if _is_misspelling(written, option)]:
        return f"Did you mean '{max(near, key=lambda option: _likeness(written, option))}'?"
    # For `model.layer`, the other `model.` keys are the ones of use.
    group = re.sub(r"[^./]*$", "", written)
    return f"Use one of: {', '.join([each for each in options if each.startswith(group)] or options)}."


def _is_misspelling(written: str, option: str) -> bool:
    """Only the words that differ count, or `model.width` would pass for `model.depth`."""
    names = written.casefold(), option.casefold()
    first, second = (re.findall(r"[^\W_]+", name) for name in names)
    own = "".join(word for word in first if word not in second)
    other = "".join(word for word in second if word not in first)
    letters_swapped = sorted(own) == sorted(other)
    # As in `channels` for `model.channels`.
    prefix_left_out = len({re.split(r"[./:]", name)[-1] for name in names}) == 1 and not (own and other)
    return letters_swapped or prefix_left_out or _likeness(own, other) >= _LEAST_LIKENESS


def _likeness(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first.casefold(), second.casefold()).ratio()
