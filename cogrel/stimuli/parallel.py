"""Generating a long run of trials on several cores, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import lru_cache
from typing import Any, TypeVar

import cloudpickle
import loky

from cogrel.stimuli.stream import TrialStream
from cogrel.stimuli.trial import Trial

T = TypeVar("T")
_BATCH = 250
_TRIALS_WORTH_A_PROCESS = 1000


def default_workers(n_trials: int) -> int:
    return min(loky.cpu_count(), n_trials // _TRIALS_WORTH_A_PROCESS)


def map_trials(
    function: Callable[[Trial], T], stream: TrialStream, indices: range, workers: int | None = None
) -> Iterator[T]:
    """Yield `function` of each trial, in order. By default, a long run uses every core."""
    workers = workers or default_workers(len(indices))
    if workers <= 1:
        yield from map(function, stream.trials(indices))
        return
    job = cloudpickle.dumps((function, stream))
    pending: deque[Future[list[T]]] = deque()
    # Unlike multiprocessing, loky neither forks a process that holds torch nor runs the user's script again.
    with loky.ProcessPoolExecutor(workers, env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}) as pool:
        for start in range(0, len(indices), _BATCH):
            pending.append(pool.submit(_work, job, indices[start : start + _BATCH]))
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
