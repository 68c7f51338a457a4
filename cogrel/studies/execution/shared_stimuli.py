"""The sets of trials that a study's runs share: what they will cost, and drawing them ahead."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import loky

from cogrel._presentation import Presentation
from cogrel.protocols.protocol import Protocol
from cogrel.stimuli.storage.cache import TrialCost, cached_trials, n_cached, trial_cost
from cogrel.stimuli.stream import TrialStream
from cogrel.studies.execution.forecast import Forecast
from cogrel.studies.plan import Run
from cogrel.studies.pretraining.design import PretrainingDesign

# A shorter job is not spread over the cores.
_SECONDS_WORTH_A_CORE = 2


class TrialSet(NamedTuple):
    stream: TrialStream
    n: int
    presentation: Presentation

    @property
    def missing(self) -> int:
        return max(0, self.n - n_cached(self.stream, self.presentation))


def sets_of(run: Run, protocol: Protocol, presentation: Presentation) -> list[TrialSet]:
    """Return the cached sets that a run still needs. Jittered training trials are never cached."""
    design, recipe = run.design, run.design.settings.recipe
    lacking = {condition.name for condition in run.lacking()}
    sets = [(c.stream, design.test_size(c)) for c in protocol.conditions if c.stream and c.name in lacking]
    live = recipe.augment and "jitter" in protocol.task.spec.augment
    for stage in () if run.trained else protocol.stages:
        sets += [(stream, recipe.train_size or 0) for stream in stage.train if not live]
        sets += [(stream, recipe.validation_size or 0) for stream in stage.validation]
    return [TrialSet(stream, n, presentation) for stream, n in sets]


def pretraining_sets(design: PretrainingDesign) -> list[TrialSet]:
    splits = ["validation"] if "jitter" in design.augment else ["train", "validation"]
    return [TrialSet(stream, n, "scene") for split in splits for stream, n in design.sets(split)]


def largest(sets: Iterable[TrialSet]) -> list[TrialSet]:
    """Keep one of each, since a set holds all smaller ones."""
    return list({(s.stream.key, s.presentation): s for s in sorted(sets, key=lambda s: s.n)}.values())


def draw(sets: Sequence[TrialSet], device: str, sharers: int) -> None:
    for each in sets:
        cached_trials(*each)


def drawn(sets: Sequence[TrialSet]) -> bool:
    return not any(each.missing for each in sets)


def drawing_cost(
    runs: Sequence[Run], left: Mapping[Path, Forecast], pretrainings: Iterable[PretrainingDesign]
) -> TrialCost:
    """Estimate all that is not cached, by timing a few trials of each task and family."""
    by_seed = {0: [each for design in pretrainings for each in pretraining_sets(design)]}
    for run in runs:
        if presentation := left[run.folder].presentation:
            # Seed 0's sets stand for those of a seed that has its own, which are slow to list.
            protocol = run.design.protocol
            seed = run.seed if protocol.suite.spec.hold_out else 0
            by_seed.setdefault(seed, []).extend(sets_of(run, protocol, presentation))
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
