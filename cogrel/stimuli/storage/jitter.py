"""Training trials whose objects move each time that they are shown."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cogrel._presentation import Presentation
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.packed import PackedTrials
from cogrel.stimuli.stream import TrialStream


class JitteredTrials:
    """The first `n` trials of a stream, generated on demand. No image repeats, so none is cached."""

    def __init__(self, stream: TrialStream, n: int, presentation: Presentation) -> None:
        self._stream, self._presentation = stream, presentation
        self.labels = np.array([label for _, label, _, _ in stream.draws(range(n))], np.int64)

    def images(self, indices: NDArray[np.int64], rng: Generator | None = None) -> NDArray[np.uint8]:
        """Return (trial, image, y, x, channel), with positions from `rng`."""
        trials = self._stream.trials(indices.tolist(), rng)
        return np.stack([trial.images(self._presentation) for trial in trials])


def training_trials(
    stream: TrialStream, n: int, presentation: Presentation, augment: Sequence[str]
) -> JitteredTrials | PackedTrials:
    if "jitter" in augment:
        return JitteredTrials(stream, n, presentation)
    return cached_trials(stream, n, presentation)
