"""The public function that audits stimuli."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from cogrel._console import progress
from cogrel._errors import CogrelError
from cogrel.probes.audit.checks import check
from cogrel.probes.audit.design import Design
from cogrel.probes.audit.observers import MIN_TRIALS, observe
from cogrel.probes.audit.scenes import Seen, Stimuli, scenes_of, seen_in
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Document, Reference, load
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.pool import Items
from cogrel.stimuli.stream import TrialStream

_Task = Document[TaskSpec]
_Family = Document[FamilySpec]
_Suite = Document[SuiteSpec]
_TRAINING_SHARE = 0.25
_TRIALS_WITH_SEARCH = 1000
"""A family that searches for each foil takes five to ten times as long to draw."""


def audit(
    task: Reference | None = None,
    families: Reference | Sequence[Reference] = (),
    *,
    suite: Reference | None = None,
    folder: str | os.PathLike[str] | None = None,
    n: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Look for shortcuts and faults in stimuli, before any training.

    Parameters
    ----------
    task
        A built-in name, or a path that ends in .yaml. By default, each task of `suite`, or the task that
        `folder` was generated from.
    families
        By default, every family of `suite`, or else "original".
    suite
        Also gives the stimulus seed, and the training families that test items must not be shared with.
    folder
        Labelled images to audit, in place of a family.
    n
        The most trials to read from each task and family. By default 2,000 to 4,000, fewer for a task of
        many objects, and 1,000 for a family with `match` or `least_difference`.
    seed
        The stimulus seed.

    Returns
    -------
    pandas.DataFrame
        A row for each observer, for each fault that was found and for each thing that could not be checked,
        which `kind` tells apart. The columns are `task`, `family`, `cue`, `kind`, `accuracy`, its 95%
        interval `low` to `high`, `chance`, `n`, `flagged`, `declared`, and the sentences `finding` and
        `remedy`. With no cue in the stimuli, the chance that any observer of one task and family is flagged
        is at most 1%.

    Examples
    --------
    >>> findings = cogrel.audit("mts", "lines")
    >>> findings[findings.flagged][["cue", "accuracy"]]
    """
    if n is not None and n < MIN_TRIALS:
        raise CogrelError(f"n is {n}, too few trials to audit. Use {MIN_TRIALS} or more.")
    names = [families] if isinstance(families, str | os.PathLike) else list(families)
    if folder is not None:
        if names or suite is not None or seed is not None:
            raise CogrelError("A folder is audited as it is. Leave out the family, the suite and the seed.")
        from cogrel.probes.audit.folder import read_folder

        return pd.DataFrame(list(_rows(*read_folder(Path(folder), task, n))))
    if task is None and suite is None:
        raise CogrelError("There is nothing to audit. Name a task, as in `cogrel audit mts`, or a suite.")
    protocol = None if suite is None else load(SuiteSpec, suite)
    if seed is None:
        seed = protocol.spec.stimulus_seed if protocol else 0
    cells = _cells(task, names, protocol)
    rows: list[dict[str, object]] = []
    seen: dict[tuple[object, ...], Seen] = {}
    with progress("Auditing", len(cells)) as advance:
        for tested, family, trained in cells:
            sources = _training_families(protocol) if protocol else [family]
            # A suite with stages trains on a pool of items, and keeps them out of its tests.
            pool = max((stage.items for stage in protocol.spec.stages), default=0) if protocol else 0
            pooled = pool and any(family.spec == source.spec for source in sources)
            stream = TrialStream(tested, family, seed=seed, items=Items(pool, novel=True) if pooled else None)
            design = Design(tested)
            searches = family.spec.match or family.spec.least_difference
            count = n or (_TRIALS_WITH_SEARCH if searches else design.default_trials)
            stimuli = Stimuli(
                design=design,
                family=family.name,
                scenes=list(scenes_of(stream, design, count)),
                exact_copies=not family.spec.up_to,
                declared=tuple(family.spec.declared_cues),
            )
            streams = [
                TrialStream(trained, source, seed=seed, split="train", items=Items(pool) if pool else None)
                for source in sources
            ]
            if (key := (count, *(stream.key for stream in streams))) not in seen:
                size = round(count * _TRAINING_SHARE)
                size = min(size, protocol.spec.sizes(trained.name).train) if protocol else size
                seen = {key: seen_in(streams, size)}
            rows += _rows(stimuli, seen[key])
            advance(1)
    return pd.DataFrame(rows)


def _rows(stimuli: Stimuli, training: Seen | None) -> Iterator[dict[str, object]]:
    for finding in [*observe(stimuli), *check(stimuli, training)]:
        yield {"task": stimuli.design.name, "family": stimuli.family, **asdict(finding)}


def _training_families(suite: _Suite) -> list[_Family]:
    return [load(FamilySpec, name, suite.at("train", k)) for k, name in enumerate(suite.spec.train)]


def _cells(
    task: Reference | None, families: Sequence[Reference], suite: _Suite | None
) -> list[tuple[_Task, _Family, _Task]]:
    """Return each task and family to audit, with the task that a network would have been trained on."""
    tasks = [] if task is None else [load(TaskSpec, task)]
    if suite and not tasks:
        tasks = [load(TaskSpec, name, suite.at("tasks", k)) for k, name in enumerate(suite.spec.tasks)]
    conditions: list[tuple[_Task | None, _Family]]
    if families or suite is None:
        conditions = [(None, load(FamilySpec, name)) for name in families or ["original"]]
    else:
        conditions = [(None, family) for family in _training_families(suite)]
        for k, condition in enumerate(suite.spec.test):
            origin = suite.at("test", k)
            own = load(TaskSpec, condition.task, origin) if condition.task else None
            family = load(FamilySpec, condition.family, origin) if condition.family else conditions[0][1]
            conditions.append((own, family))
    cells: dict[tuple[str, str], tuple[_Task, _Family, _Task]] = {}
    for trained in tasks:
        for own, family in conditions:
            tested = own or trained
            first = cells.setdefault((tested.name, family.name), (tested, family, trained))
            if (first[0].spec, first[1].spec) != (tested.spec, family.spec):
                raise CogrelError(f"Two conditions are both '{tested.name}, {family.name}'. Rename a file.")
    return list(cells.values())
