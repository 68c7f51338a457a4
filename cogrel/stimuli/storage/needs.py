"""The trials that a run needs: sets that it reads from the cache, and others that it draws as it goes.

`evaluate --prepare` calls `rehearse` on both kinds. It draws what a run would draw outside the cache, so that
a machine without Cairo finds that ink stored. It returns a sentence for each library that such a machine will
still need.
"""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cogrel._presentation import Presentation
from cogrel.stimuli.rendering.prepared_ink import n_recorded
from cogrel.stimuli.storage.cache import checked_indices, n_cached
from cogrel.stimuli.stream import TrialStream

_SPARE_TRIALS = 500


class CachedSet(NamedTuple):
    """The first `n` trials of a stream, which should be in the cache."""

    stream: TrialStream
    n: int
    presentation: Presentation

    @property
    def key(self) -> Hashable:
        return self.stream.key, self.n, self.presentation

    @property
    def missing(self) -> int:
        return max(0, self.n - n_cached(self.stream, self.presentation))

    def rehearse(self) -> list[str]:
        _draw(self.stream, checked_indices(self.n))
        return []


class FreshTrials(NamedTuple):
    """Trials that are never cached."""

    stream: TrialStream
    indices: range
    jittered: bool = False

    @property
    def key(self) -> Hashable:
        return self.stream.key, self.indices, self.jittered

    def rehearse(self) -> list[str]:
        stream, name = self.stream, f"{self.stream.task.name}, {self.stream.family.name}"
        remarks = []
        if stream.seconds_an_image:
            remarks.append(f"Some trials of {name} are rendered as they are needed, which takes Mitsuba.")
        if not self.jittered:
            _draw(stream, self.indices)
            return remarks
        loose = zip(self.indices, stream.loose_trials(self.indices), strict=True)
        if searched := [index for index, trial in loose if trial is None]:
            # A trial whose objects do not fit draws others. They are all stored only if the family is so
            # small that further trials bring no new objects.
            rng, spare = np.random.default_rng(0), range(self.indices.stop, self.indices.stop + _SPARE_TRIALS)
            _draw(stream, [*searched, *spare], rng)
            known = n_recorded()
            _draw(stream, range(spare.stop, spare.stop + _SPARE_TRIALS), rng)
            if n_recorded() > known:
                remarks.append(
                    f"A jittered trial of {name} takes new objects if its own do not fit, and those may need "
                    "Cairo. Install it on that machine, or use --set augment=false."
                )
        return remarks


Need = CachedSet | FreshTrials


def training_need(stream: TrialStream, n: int, presentation: Presentation, augment: Sequence[str]) -> Need:
    """Say what `training_trials` will take."""
    if "jitter" in augment:
        return FreshTrials(stream, range(n), jittered=True)
    return CachedSet(stream, n, presentation)


def _draw(stream: TrialStream, indices: Iterable[int], jitter: np.random.Generator | None = None) -> None:
    """Build the scenes, which rasterises their objects. Their images need nothing more."""
    deque(stream.trials(indices, jitter), maxlen=0)
