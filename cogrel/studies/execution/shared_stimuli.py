"""The sets of trials that a study's runs share: what they will cost, and drawing them ahead."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import loky

from cogrel._presentation import Presentation
from cogrel.protocols.protocol import Protocol
from cogrel.stimuli.storage.cache import TrialCost, cached_trials, n_cached, trial_cost
from cogrel.stimuli.stream import TrialStream
from cogrel.studies.plan import Run
from cogrel.studies.pretraining.design import PretrainingDesign
from cogrel.subjects.interface import Forecast

# A shorter job is not spread over the cores.
_SECONDS_WORTH_A_CORE = 2


class NeededSet(NamedTuple):
    """The first `n` trials of a stream, which should be in the cache."""

    stream: TrialStream
    n: int
    presentation: Presentation

    @property
    def missing(self) -> int:
        return max(0, self.n - n_cached(self.stream, self.presentation))


def sets_of(run: Run, protocol: Protocol, presentation: Presentation | None) -> list[NeededSet]:
    """Return the cached sets that a run still needs. Jittered training trials are never cached."""
    if presentation is None:
        return []
    design, recipe = run.design, run.design.settings.recipe
    lacking = {condition.name for condition in run.lacking()}
    sets = [(c.stream, design.test_size(c)) for c in protocol.conditions if c.stream and c.name in lacking]
    if not run.stored:
        for stage in protocol.stages:
            if "jitter" not in stage.augment(recipe):
                sets += [(stream, stage.recipe(recipe).train_size or 0) for stream in stage.train]
            sets += [(stream, recipe.validation_size or 0) for stream in stage.validation]
    return [NeededSet(stream, n, presentation) for stream, n in sets]


def pretraining_sets(design: PretrainingDesign) -> list[NeededSet]:
    splits = ["validation"] if "jitter" in design.augment else ["train", "validation"]
    return [NeededSet(stream, n, "scene") for split in splits for stream, n in design.sets(split)]


def largest(sets: Iterable[NeededSet]) -> list[NeededSet]:
    """Keep the largest set of each stream, which contains the smaller ones."""
    return list({(s.stream.key, s.presentation): s for s in sorted(sets, key=lambda s: s.n)}.values())


def draw(sets: Sequence[NeededSet], device: str, sharers: int) -> None:
    for each in sets:
        cached_trials(*each)


def all_drawn(sets: Sequence[NeededSet]) -> bool:
    return not any(each.missing for each in sets)


def drawing_cost(
    runs: Sequence[Run], forecasts: Mapping[Path, Forecast], pretrainings: Iterable[PretrainingDesign]
) -> TrialCost:
    """Estimate all that is not cached, by timing a few trials of each task and family."""
    by_seed = {0: [each for design in pretrainings for each in pretraining_sets(design)]}
    for run in runs:
        # With a `hold_out` each seed has its own sets, which are slow to list. Seed 0's stand in for them.
        protocol = run.design.protocol
        seed = run.seed if protocol.suite.spec.hold_out else 0
        by_seed.setdefault(seed, []).extend(sets_of(run, protocol, forecasts[run.folder].presentation))
    costs: dict[tuple[str, str, str], TrialCost] = {}
    seconds = n_bytes = 0.0
    for seed, sets in by_seed.items():
        for each in largest(sets)[::-1]:
            if missing := each.n if seed else each.missing:
                key = each.stream.task.name, each.stream.family.name, each.presentation
                cost = costs[key] = costs.get(key) or trial_cost(each.stream, missing, each.presentation)
                alone = missing * cost.seconds
                seconds += alone / max(1, min(loky.cpu_count(), alone // _SECONDS_WORTH_A_CORE))
                n_bytes += missing * cost.n_bytes
    return TrialCost(seconds, n_bytes)
