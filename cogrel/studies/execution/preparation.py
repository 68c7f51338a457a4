"""Readying a study for a machine with no network, no Cairo and a read-only cache, and checking it there.

Both rest on a rehearsal, which draws every trial that the study will draw outside the cache.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from shlex import quote

import torch

from cogrel._support.cache_folder import cache_folder, is_read_only
from cogrel._support.console import progress, say, size
from cogrel._support.errors import PREPARE, CogrelError
from cogrel._support.lists import listed
from cogrel.models.hub import fetched, hub_folder
from cogrel.stimuli.families.family import forget_samples
from cogrel.stimuli.rendering import prepared_ink
from cogrel.stimuli.rendering.cairo import has_cairo
from cogrel.stimuli.storage.cache import TIMED_TRIALS, cached_trials, set_bytes, sets_folder
from cogrel.stimuli.storage.needs import CachedSet, FreshTrials, Need
from cogrel.studies.execution import shared_stimuli
from cogrel.studies.execution.single_run import tested_conditions
from cogrel.studies.pretraining.design import PretrainingDesign
from cogrel.studies.run import Run
from cogrel.subjects.interface import Forecast

_PROBES_WITH_NO_TRIALS = ("weight-drift",)


@contextmanager
def recording() -> Iterator[dict[str, str]]:
    """Record every object that Cairo draws inside this block. Plan inside it, since planning draws trials."""
    # What this process remembers from before would not be drawn again.
    forget_samples()
    fetched.clear()
    with prepared_ink.recording() as ink:
        yield ink


class Preparation:
    """What some unfinished runs, and the pretrainings that they await, need from the caches."""

    def __init__(
        self,
        runs: Sequence[Run],
        forecasts: Mapping[Path, Forecast],
        pretrainings: Iterable[PretrainingDesign] = (),
    ) -> None:
        self._runs, self._remarks = runs, list[str]()
        needs = [each for design in pretrainings for each in shared_stimuli.pretraining_needs(design)]
        forecast: list[Need] = []
        for run in runs:
            shown = forecasts[run.folder].presentation
            needs += shared_stimuli.needs_of(run, run.protocol, shown)
            # With a `hold_out`, a forecast times seed 0's trials, even if that run is done.
            forecast += shared_stimuli.needs_of(run, run.design.protocol, shown)
        self._needs = list({each.key: each for each in needs}.values())
        self._timed = list({each.stream.key: each.stream for each in [*needs, *forecast]}.values())
        self._sets = shared_stimuli.largest(self._needs)

    def require_sets(self) -> None:
        if missing := [each for each in self._sets if each.missing]:
            stream = missing[0].stream
            raise CogrelError(
                f"{cache_folder()} is read-only, and lacks {len(missing)} set(s) of trials, such as "
                f"the {stream.split} trials of {stream.task.name} with the family {stream.family.name}. "
                f"First {PREPARE} the right to write there, or set COGREL_CACHE to another folder."
            )
        self._open_sets()

    def _open_sets(self) -> None:
        """Draw any that are missing, and check each against fresh trials, which depend on its size."""
        for each in (*self._sets, *self._needs):
            if isinstance(each, CachedSet):
                cached_trials(*each)

    def fetch_weights(self) -> None:
        """A network's weights were fetched when it was checked. These are the rest."""
        for run in {run.design.key: run for run in self._runs}.values():
            self._remarks += run.design.new_subject().fetch_weights()

    def rehearse(self) -> None:
        """Draw all that the runs will draw, apart from the cached sets themselves."""
        # Seeds that share their trials and their conditions share their overlap with training.
        runs = {(run.design.key, run.protocol, *(c.name for c in run.lacking())): run for run in self._runs}
        with progress("Checking the stimuli", len(self._needs) + len(runs)) as advance:
            for stream in self._timed:
                FreshTrials(stream, range(TIMED_TRIALS)).rehearse()
            for need in self._needs:
                self._remarks += need.rehearse()
                advance(1)
            for run in runs.values():
                for condition in tested_conditions(run, run.design.new_subject()):
                    if condition.size and condition.presentation:
                        condition.trials(condition.size, condition.presentation)
                advance(1)

    def store(self, ink: dict[str, str], probes: Sequence[str]) -> None:
        """Fill the cache, and say what is in it and what another machine must be told."""
        self._open_sets()
        prepared_ink.store(ink)
        n_trials = sum(each.n for each in self._sets)
        n_bytes = sum(set_bytes(each.stream, each.presentation) for each in self._sets)
        lines = [f"{len(self._sets)} set(s), {n_trials:,} trials, {size(n_bytes)}, in {sets_folder()}"]
        if ink:
            lines.append(f"{len(ink):,} object(s) as Cairo drew them, in {prepared_ink.ink_file()}")
        lines += [f"the weights of {name}, in {folder}" for name, folder in fetched.items()]
        say("\n  ".join([f"Prepared {len(self._runs)} run(s), and trained nothing. Stored:", *lines]))
        settings = [f"export {name}={quote(str(value))}" for name, value in _variables().items()]
        say("\n  ".join(["The machine that runs the study must see those folders, and have:", *settings]))
        if drawing := [name for name in probes if name not in _PROBES_WITH_NO_TRIALS]:
            self._remarks.append(
                f"The probes ({listed(drawing)}) draw stimuli of their own, and may need Cairo. If the study "
                "stops there, its results are stored: run the same command again where Cairo is."
            )
        for remark in dict.fromkeys(self._remarks):
            say(f"Not prepared: {remark}")


def _variables() -> dict[str, object]:
    from huggingface_hub import constants

    folders = {"COGREL_CACHE": cache_folder(), "TORCH_HOME": Path(torch.hub.get_dir()).parent}
    folders["HF_HOME"] = Path(constants.HF_HOME)
    if hub_folder() != folders["HF_HOME"] / "hub":
        folders["HF_HUB_CACHE"] = hub_folder()
    return {name: folder.absolute() for name, folder in folders.items()} | {"HF_HUB_OFFLINE": 1}


def require_prepared(
    runs: Sequence[Run], forecasts: Mapping[Path, Forecast], pretrainings: Iterable[PretrainingDesign] = ()
) -> None:
    """On a machine that cannot draw or store all trials, find what is missing now, and not after training."""
    read_only = is_read_only(sets_folder())
    if has_cairo() and not read_only:
        return
    preparation = Preparation(runs, forecasts, pretrainings)
    if read_only:
        preparation.require_sets()
    if not has_cairo():
        preparation.rehearse()
    preparation.fetch_weights()
