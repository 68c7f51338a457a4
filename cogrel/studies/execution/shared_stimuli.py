"""The sets of trials that a study's runs share: what they will cost, and drawing them ahead."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import loky
import torch

from cogrel._presentation import Presentation
from cogrel.protocols.protocol import Protocol
from cogrel.stimuli.storage.cache import TrialCost, cached_trials, trial_cost
from cogrel.stimuli.storage.needs import CachedSet, FreshTrials, Need, training_need
from cogrel.studies.pretraining.design import PretrainingDesign
from cogrel.studies.run import Run
from cogrel.subjects.interface import Forecast

# A shorter job is not spread over the cores.
_SECONDS_WORTH_A_CORE = 2


def needs_of(run: Run, protocol: Protocol, presentation: Presentation | None) -> list[Need]:
    """Return the trials that a run has yet to ask for."""
    return run.design.new_subject().needs(run.assignment(torch.device("cpu")), protocol, presentation)


def pretraining_needs(design: PretrainingDesign) -> list[Need]:
    scored = range(design.settings.recipe.test_size or 1)
    return [
        *(training_need(stream, n, "scene", design.augment) for stream, n in design.sets("train")),
        *(CachedSet(stream, n, "scene") for stream, n in design.sets("validation")),
        *(FreshTrials(stream, scored) for stream in design.streams["test"]),
    ]


def largest(needs: Iterable[Need]) -> list[CachedSet]:
    """Keep the largest cached set of each stream, which contains the smaller ones."""
    sets = sorted((each for each in needs if isinstance(each, CachedSet)), key=lambda each: each.n)
    return list({(each.stream.key, each.presentation): each for each in sets}.values())


def draw(sets: Sequence[CachedSet], device: str, sharers: int) -> None:
    for each in sets:
        cached_trials(*each)


def all_drawn(sets: Sequence[CachedSet]) -> bool:
    return not any(each.missing for each in sets)


def drawing_cost(
    runs: Sequence[Run], forecasts: Mapping[Path, Forecast], pretrainings: Iterable[PretrainingDesign]
) -> TrialCost:
    """Estimate all that is not cached, by timing a few trials of each task and family."""
    by_seed = {0: [each for design in pretrainings for each in pretraining_needs(design)]}
    for run in runs:
        # With a `hold_out` each seed has its own sets, which are slow to list. Seed 0's stand in for them.
        protocol = run.design.protocol
        seed = run.seed if protocol.suite.spec.hold_out else 0
        by_seed.setdefault(seed, []).extend(needs_of(run, protocol, forecasts[run.folder].presentation))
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
