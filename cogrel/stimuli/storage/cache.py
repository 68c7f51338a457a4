"""The cache of generated trials. A file is named by its key, and checked against fresh trials."""

import os
import time
import timeit
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cogrel._presentation import Presentation
from cogrel._support.cache_folder import cache_folder, is_read_only, not_written
from cogrel._support.console import progress, say
from cogrel._support.errors import PREPARE, CogrelError
from cogrel._support.locks import locked
from cogrel.stimuli.storage.journal import extend_journal, mend_journal, read_journal
from cogrel.stimuli.storage.packed import PackedTrials, compress, write_packed
from cogrel.stimuli.storage.parallel import announce_rendering, map_trials
from cogrel.stimuli.stream import TrialStream
from cogrel.stimuli.trial import Trial

TRIALS, JOURNAL, ABOUT, LOCK = ".trials", ".drawing", ".txt", ".lock"
VECTORS = ".vectors"
TIMED_TRIALS, _TIMED_SECONDS = 20, 0.03
_INDEX_BYTES = 16
_CHECKED_TRIALS = 6
# The compressed size of a path-traced image, as a fraction of its raw size.
_RENDERED_SHARE = 0.45


class TrialCost(NamedTuple):
    """The time to generate one trial on one core, and its size in the cache."""

    seconds: float
    n_bytes: float


def cached_trials(stream: TrialStream, n: int, presentation: Presentation) -> PackedTrials:
    """Return the first `n` trials of a stream, generating only those that are not yet cached."""

    def make(missing: range) -> Iterator[tuple[int, bytes]]:
        announce_rendering(stream, len(missing) * stream.layout.n_images(presentation))
        return map_trials(partial(_pack, presentation), stream, missing)

    name, canvas = _name(stream, presentation), stream.canvas
    shape = stream.layout.n_images(presentation), canvas.height, canvas.width, 3
    activity = f"Drawing {stream.task.name}, {stream.family.name}, {stream.split}"
    if _is_fresh(stored := cached(name, n, shape, make, activity), stream, presentation):
        return stored
    del stored
    path = _path(name)
    if is_read_only(path.parent):
        raise CogrelError(
            f"{activity}: the trials in {path.parent} are not those that this machine draws, and it is "
            f"read-only. First {PREPARE} the right to write there and this one's version of Cairo, or set "
            "COGREL_CACHE to another folder."
        )
    with locked(path.with_suffix(LOCK)):
        # Another process may have drawn them again while this one waited for the lock.
        if not _is_fresh(open_set(path, n), stream, presentation):
            say(f"{activity}: the cached trials are not those that are drawn now, and are replaced.")
            path.unlink(missing_ok=True)
    return cached(name, n, shape, make, activity)


def checked_indices(n: int) -> list[int]:
    """Return the trials that are drawn again whenever a set of this size is opened."""
    return np.unique(np.linspace(0, n - 1, _CHECKED_TRIALS, dtype=int)).tolist() if n else []


def _is_fresh(stored: PackedTrials | None, stream: TrialStream, presentation: Presentation) -> bool:
    """Draw a few trials again, and tell whether they equal the cached ones.

    This finds changes that the key misses, such as another version of Cairo or a file that is rarely read.
    """
    # Path tracing is slow, and not the same to the last bit on every machine.
    if not stored or stream.seconds_an_image:
        return True
    indices = checked_indices(len(stored))

    def draw() -> list[tuple[int, bytes]]:
        return [(trial.label, trial.images(presentation).tobytes()) for trial in stream.trials(indices)]

    kept = [(stored.labels[index], stored.images([index]).tobytes()) for index in indices]
    # A plug-in with randomness of its own, which has been warned of, would never agree.
    return (fresh := draw()) == kept or fresh != draw()


def n_cached(stream: TrialStream, presentation: Presentation) -> int:
    return len(open_set(_path(_name(stream, presentation))) or ())


def set_bytes(stream: TrialStream, presentation: Presentation) -> int:
    return _path(_name(stream, presentation)).stat().st_size


def trial_cost(stream: TrialStream, n: int, presentation: Presentation) -> TrialCost:
    """Estimate a trial's cost by timing a few of `n`, or one if slow. Path-traced ones need no timing."""
    if stream.seconds_an_image:
        k = stream.layout.n_images(presentation)
        return TrialCost(k * stream.seconds_an_image, _RENDERED_SHARE * k * stream.canvas.blank.size)
    start, sizes = time.perf_counter(), []
    for trial in stream.trials(range(min(TIMED_TRIALS, 1 + n // 50))):
        sizes.append(len(_pack(presentation, trial)[1]) + _INDEX_BYTES)
        if time.perf_counter() - start > _TIMED_SECONDS:
            break
    return TrialCost((time.perf_counter() - start) / len(sizes), sum(sizes) / len(sizes))


def unpacking_seconds(stream: TrialStream, presentation: Presentation) -> float:
    """Time the unpacking of a set's first trial: the cached one if it can, since drawing may be slow."""
    if stored := open_set(_path(_name(stream, presentation)), 1):
        _, packed = next(stored.packed())
    elif stream.seconds_an_image:
        # Noise of a few levels packs about as a path-traced image does.
        shape = stream.layout.n_images(presentation), *stream.canvas.blank.shape
        packed = compress(np.random.default_rng(0).integers(8, size=shape, dtype=np.uint8))
    else:
        _, packed = _pack(presentation, next(stream.trials([0])))
    # A damaged file is reported when it is used.
    with suppress(zlib.error):
        return min(timeit.repeat(partial(zlib.decompress, packed), number=1, repeat=3))
    return 0


def sets_folder() -> Path:
    return cache_folder() / "trials"


def embeddings_folder() -> Path:
    return cache_folder() / "embeddings"


def _name(stream: TrialStream, presentation: Presentation) -> str:
    return f"{stream.key[:32]}-{presentation}"


def _path(name: str) -> Path:
    return sets_folder() / f"{name}{TRIALS}"


def cached(
    name: str,
    n: int,
    shape: Sequence[int],
    make: Callable[[range], Iterable[tuple[int, bytes]]],
    activity: str,
) -> PackedTrials:
    """Return `n` trials from the cache, after calling `make` for the indices that it lacks.

    `activity` is a verb and then what the trials are, as in "Drawing sd, lines, test".
    """
    path = _path(name)
    if (stored := open_set(path, n)) and len(stored) == n:
        with suppress(OSError):
            # `cogrel cache` reads the modification time as the time of last use.
            os.utime(path)
        return stored
    # Windows cannot replace an open file.
    del stored
    try:
        with locked(path.with_suffix(LOCK), f"{activity}: another process is doing this."):
            # Another process may have made them while this one waited for the lock.
            if (start := len(open_set(path) or ())) < n:
                path.with_suffix(ABOUT).write_text(activity.partition(" ")[2], "utf-8", "replace")
                journal = path.with_suffix(JOURNAL)
                if (missing := range(mend_journal(journal, start), n)).start > start:
                    say(f"{activity}: going on from trial {missing.start:,}.")
                extend_journal(journal, missing.start, _with_progress(make(missing), activity, len(missing)))
                kept = PackedTrials(path).packed() if start else ()
                write_packed(path, shape, chain(kept, read_journal(journal, start)))
                journal.unlink()
            return PackedTrials(path, n)
    except OSError as error:
        raise not_written(path.parent, error) from None


def open_set(path: Path, n: int | None = None) -> PackedTrials | None:
    """Open a cached set of trials, or return None if its file is missing or truncated."""
    try:
        return PackedTrials(path, n)
    except (OSError, ValueError):
        return None


def _pack(presentation: Presentation, trial: Trial) -> tuple[int, bytes]:
    return trial.label, compress(trial.images(presentation))


def _with_progress(
    items: Iterable[tuple[int, bytes]], activity: str, total: int
) -> Iterator[tuple[int, bytes]]:
    with progress(activity, total) as advance:
        for item in items:
            yield item
            advance(1)
