"""Training trials whose objects move each time that they are shown."""

import timeit
from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cogrel._presentation import Presentation
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.scenes.loose import LooseTrial
from cogrel.stimuli.storage.cache import cached_trials, unpacking_seconds
from cogrel.stimuli.storage.packed import PackedTrials
from cogrel.stimuli.stream import TrialStream

# These keep one set to a few hundred megabytes.
_MOST_TRIALS, _MOST_SPRITES = 100_000, 20_000
_TIMED_TRIALS = 8


class JitteredTrials:
    """The first `n` trials of a stream, generated on demand.

    No image repeats, so none is cached. A trial's objects are kept, if they can be moved without a search.
    """

    def __init__(self, stream: TrialStream, n: int, presentation: Presentation) -> None:
        self._stream, self._presentation = stream, presentation
        self.labels = np.array([label for _, label, _, _ in stream.draws(range(n))], np.int64)
        self._kept: dict[int, LooseTrial | None] = {}
        self._sprites: set[Sprite] = set()

    def images(self, indices: NDArray[np.int64], rng: Generator | None = None) -> NDArray[np.uint8]:
        """Return (trial, image, y, x, channel), with positions from `rng`."""
        stream, n_images = self._stream, self._stream.layout.n_images(self._presentation)
        images = np.empty((len(indices), n_images, *stream.canvas.blank.shape), np.uint8)
        known = self._loose(indices.tolist())
        for row, index in zip(images, indices.tolist(), strict=True):
            loose = known[index]
            trial = stream.jittered(loose, rng) if loose and rng else next(stream.trials([index], rng))
            trial._draw(self._presentation, into=row)
        return images

    def _loose(self, indices: list[int]) -> Mapping[int, LooseTrial | None]:
        missing = [index for index in indices if index not in self._kept]
        found = dict(zip(missing, self._stream.loose_trials(missing), strict=True))
        if len(self._kept) >= _MOST_TRIALS or len(self._sprites) >= _MOST_SPRITES:
            return ChainMap(found, self._kept)
        self._kept |= found
        self._sprites.update(item._sprite for own in found.values() if own for item in own.scene.objects)
        return self._kept


def training_trials(
    stream: TrialStream, n: int, presentation: Presentation, augment: Sequence[str]
) -> JitteredTrials | PackedTrials:
    if "jitter" in augment:
        return JitteredTrials(stream, n, presentation)
    return cached_trials(stream, n, presentation)


def feed_seconds(stream: TrialStream, presentation: Presentation, augment: Sequence[str]) -> float:
    """Estimate one core's time to produce a training trial's pixels, in any epoch but the first."""
    if "jitter" in augment:
        trials, indices = JitteredTrials(stream, _TIMED_TRIALS, presentation), np.arange(_TIMED_TRIALS)
        produce = partial(trials.images, indices, np.random.default_rng(0))
        return min(timeit.repeat(produce, number=1, repeat=2)) / _TIMED_TRIALS
    return unpacking_seconds(stream, presentation)
