"""Generating a long run of trials on several cores, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import lru_cache
from typing import Any, TypeVar

import cloudpickle
import loky

from cogrel._support.console import duration, say
from cogrel.stimuli.stream import TrialStream
from cogrel.stimuli.trial import Trial

T = TypeVar("T")
# Both are counts of 2D trials. A path-traced trial costs as much as hundreds of those.
_BATCH = 250
_TRIALS_WORTH_A_PROCESS = 1000
_SECONDS_A_FLAT_TRIAL = 0.002
_SECONDS_WORTH_A_NOTICE = 20


def _cost(stream: TrialStream) -> int:
    return 1 + int(stream.seconds_an_image * stream.layout.n_images("scene") / _SECONDS_A_FLAT_TRIAL)


def default_workers(n_trials: int, stream: TrialStream) -> int:
    return min(loky.cpu_count(), n_trials, n_trials * _cost(stream) // _TRIALS_WORTH_A_PROCESS)


def announce_rendering(stream: TrialStream, n_images: int, workers: int | None = None) -> None:
    """Estimate how long path tracing will take, and tell the user if it is long."""
    workers = workers or default_workers(n_images // stream.layout.n_images("scene"), stream)
    seconds = n_images * stream.seconds_an_image / max(1, min(workers, loky.cpu_count()))
    if seconds > _SECONDS_WORTH_A_NOTICE:
        say(
            f"Rendering {n_images:,} {stream.split} images of {stream.task.name} takes about "
            f"{duration(seconds)}; fewer trials take less. If stopped, the same command resumes."
        )


def map_trials(
    function: Callable[[Trial], T], stream: TrialStream, indices: range, workers: int | None = None
) -> Iterator[T]:
    """Yield `function` of each trial, in order. By default, a long run uses every core."""
    workers = workers or default_workers(len(indices), stream)
    if workers <= 1:
        yield from map(function, stream.trials(indices))
        return
    job, batch = cloudpickle.dumps((function, stream)), max(1, _BATCH // _cost(stream))
    pending: deque[Future[list[T]]] = deque()
    # Unlike multiprocessing, loky neither forks a process that holds torch nor runs the user's script again.
    with loky.ProcessPoolExecutor(workers, env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}) as pool:
        for start in range(0, len(indices), batch):
            pending.append(pool.submit(_work, job, indices[start : start + batch]))
            if len(pending) > 2 * workers:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()


@lru_cache(maxsize=1)
def _unpack(job: bytes) -> tuple[Callable[[Trial], Any], TrialStream]:
    return cloudpickle.loads(job)


def _work(job: bytes, indices: range) -> list[Any]:
    function, stream = _unpack(job)
    return [function(trial) for trial in stream.trials(indices)]
