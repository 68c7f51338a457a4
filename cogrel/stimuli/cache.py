"""Generating each set of trials once. A set is named by its content, so it is never stale."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from cogrel._console import progress
from cogrel._errors import CogrelError
from cogrel._presentation import Presentation
from cogrel.stimuli.packed import PackedTrials, compress, write_packed
from cogrel.stimuli.parallel import default_workers, map_trials
from cogrel.stimuli.stream import TrialStream
from cogrel.stimuli.trial import Trial

_TIMED_TRIALS = 20


def cache_folder() -> Path:
    """Return $COGREL_CACHE, or the system's usual place for caches."""
    return Path(os.environ.get("COGREL_CACHE") or user_cache_path("cogrel")).expanduser()


def cached_trials(stream: TrialStream, n: int, presentation: Presentation) -> PackedTrials:
    """Return the first `n` trials of a stream, generating only those that are not yet cached."""
    return cached(
        _name(stream, presentation),
        n,
        (stream.layout.n_images(presentation), stream.canvas.height, stream.canvas.width, 3),
        lambda missing: map_trials(partial(_pack, presentation), stream, missing),
        f"Drawing {stream.task.name}, {stream.family.name}, {stream.split}",
    )


def seconds_to_cache(stream: TrialStream, n: int, presentation: Presentation) -> float:
    """Estimate how long `cached_trials` would take, by drawing a few trials."""
    missing = n - len(_open(_path(_name(stream, presentation)), n) or ())
    sample = min(_TIMED_TRIALS, missing // 50)
    start = time.perf_counter()
    for trial in stream.trials(range(sample)):
        _pack(presentation, trial)
    return (time.perf_counter() - start) / max(1, sample) * missing / max(1, default_workers(missing))


def _name(stream: TrialStream, presentation: Presentation) -> str:
    return f"{stream.key[:32]}-{presentation}"


def _path(name: str) -> Path:
    return cache_folder() / "trials" / f"{name}.trials"


def cached(
    name: str,
    n: int,
    shape: Sequence[int],
    make: Callable[[range], Iterable[tuple[int, bytes]]],
    activity: str,
) -> PackedTrials:
    """Return `n` trials from the cache, after calling `make` for the indices that it lacks."""
    path = _path(name)
    if (stored := _open(path, n)) and len(stored) == n:
        return stored
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            # Another process may have made them while this one waited for the lock.
            stored = _open(path, n)
            missing = range(len(stored or ()), n)
            if missing:
                kept = stored.packed() if stored else ()
                # Windows cannot replace a mapped file; `kept` lets go of it once it has been read.
                del stored
                write_packed(path, shape, chain(kept, _with_progress(make(missing), activity, len(missing))))
            return PackedTrials(path, n)
    except OSError as error:
        raise CogrelError(
            f"{path.parent}: the stimulus cache cannot be written ({error.strerror or error}). "
            "Free some space, or set COGREL_CACHE to another folder."
        ) from None


def _open(path: Path, n: int) -> PackedTrials | None:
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
