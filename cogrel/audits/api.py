"""The public function that audits stimuli."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cogrel._support.console import progress
from cogrel._support.errors import CogrelError
from cogrel._support.lists import as_list
from cogrel._support.notebook import displayed_as
from cogrel.audits.observers import MIN_TRIALS
from cogrel.audits.scenes import Seen
from cogrel.audits.stream_audit import TrainingStreams, audit_stream, rows_of
from cogrel.audits.text import render
from cogrel.specs.factors import Levels, at_levels, conditions_of
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Document, Reference, first_family, load, own_suite
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.families.pool import Items
from cogrel.stimuli.stream import TrialStream, draw_alike

_Task = Document[TaskSpec]
_Family = Document[FamilySpec]
_Suite = Document[SuiteSpec]


class _Cell(NamedTuple):
    """A task and family to audit, with the task and levels that a network would have been trained on."""

    task: _Task
    family: _Family
    trained: _Task
    trained_at: Levels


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

    An observer is a small classifier that is given only one cue, such as the amount of ink. If it beats
    chance, the cue is a shortcut, and is flagged. If the stimuli have no cue, the chance that any observer of
    one task and family is flagged is at most 1%. The result is the same every time.

    Parameters
    ----------
    task
        A built-in name, or a path that ends in .yaml. By default, each task of `suite`, or the task that
        `folder` was generated from.
    families
        The families to audit. By default, every family of `suite`, or else the first that the task's own
        suite trains on.
    suite
        A suite, which gives the stimulus seed, the hold-out of the run with seed 0, and the training families
        in which test items are looked for. Without one, the task's own suite gives the training families if
        it trains on the audited family. Any other family is compared with its own training trials.
    folder
        A folder of labelled images to audit, in place of a family. Test items are looked for in its `train`
        split, if it has one.
    n
        The most trials to read from each task and family. More trials find weaker cues. The default is 2,000
        to 4,000, fewer the more objects the task has. It is 1,000 where trials are slow to draw: with
        `match`, `least_difference`, `gap`, `touch`, `inside`, a camera or more than two choices. Of a task
        with a camera, one trial in 25 is rendered, and at least 20.
    seed
        The random seed of the stimuli.

    Returns
    -------
    pandas.DataFrame
        A row for each observer, for each fault that was found, and for each thing that could not be checked.
        A check that finds nothing has no row. The columns are:

        - `task`, `family`, `cue`: what was audited, and for what. A folder's `family` is its name.
        - `kind`: "observer", "fault" or "unchecked".
        - `accuracy`, `low`, `high`: an observer's accuracy from 0 to 1, and its 95% interval.
        - `chance`: the accuracy that the observer must beat.
        - `ceiling`: the most that the task lets a blind guesser score, who ignores part of each trial.
        - `n`: the number of trials that were scored or checked.
        - `flagged`: whether the observer beats chance, or the row is a fault.
        - `declared`: whether the cue is part of the design. It is so if the task or family lists it under
          `declared_cues`, if it measures what the task is about, or if the suite means to share items.
        - `finding`, `remedy`: the result in words, and what to do about it.

    Examples
    --------
    >>> findings = cogrel.audit("mts", "lines")
    >>> findings[findings.flagged][["cue", "accuracy"]]
    """
    if n is not None and n < MIN_TRIALS:
        raise CogrelError(f"n is {n}, too few trials to audit. Use {MIN_TRIALS} or more.")
    names = as_list(families)
    if folder is not None:
        if names or suite is not None or seed is not None:
            raise CogrelError("A folder is audited as it is. Leave out the family, the suite and the seed.")
        from cogrel.audits.folder import read_folder

        return _findings(rows_of(*read_folder(Path(folder), task, n)))
    if task is None and suite is None:
        raise CogrelError("There is nothing to audit. Name a task, as in `cogrel audit mts`, or a suite.")
    protocol = None if suite is None else load(SuiteSpec, suite)
    cells = _cells(task, names, protocol)
    rows: list[dict[str, object]] = []
    seen: dict[tuple[object, ...], Seen] = {}
    with progress("Auditing", len(cells)) as advance:
        for cell in cells:
            stream, training = _streams(cell, protocol, seed)
            rows += audit_stream(stream, training, n, seen)
            advance(1)
    return _findings(rows)


def _findings(rows: list[dict[str, object]]) -> pd.DataFrame:
    return displayed_as(pd.DataFrame(rows), lambda: render(pd.DataFrame(rows)))


def _streams(cell: _Cell, named: _Suite | None, seed: int | None) -> tuple[TrialStream, TrainingStreams]:
    """Return the test trials and the training trials that the run with seed 0 would be given."""
    tested, family, trained, levels = cell
    suite = named or own_suite(trained)
    spec, sources = suite.spec, [at_levels(suite, each, levels) for each in _training_families(suite)]
    trained = at_levels(suite, trained, levels)
    seed = spec.stimulus_seed if seed is None else seed
    is_trained = any(family.spec == source.spec for source in sources)
    if not (named or is_trained):
        own = TrialStream(trained, family, seed=seed, split="train")
        return TrialStream(tested, family, seed=seed), TrainingStreams([own])
    # A suite with stages trains on a pool of items, and keeps them out of its tests.
    sizes = [stage.items or 0 for stage in spec.stages]
    pool = max(sizes) if sizes and sizes[-1] else 0
    known, novel = (
        Items(pool, novel=withheld) if pool else Share.of_suite(spec, withheld=withheld, run_seed=0)
        for withheld in (False, True)
    )
    streams = [TrialStream(trained, source, seed=seed, split="train", items=known) for source in sources]
    tests = [
        load(FamilySpec, c.family or spec.train[0], suite.at("test", k)) for k, c in enumerate(spec.test)
    ]
    tests_others = is_trained and all(family.spec != test.spec for test in tests)
    stream = TrialStream(tested, family, seed=seed, items=novel if is_trained else None)
    return stream, TrainingStreams(streams, spec.sizes(trained.name).train, tests_others)


def _training_families(suite: _Suite) -> list[_Family]:
    named = {name: suite.at("train", k) for k, name in enumerate(suite.spec.train)}
    for k, stage in enumerate(suite.spec.stages):
        named |= dict.fromkeys(stage.train, suite.at("stages", k))
    return [load(FamilySpec, *each) for each in named.items()]


def _cells(task: Reference | None, families: Sequence[Reference], suite: _Suite | None) -> list[_Cell]:
    tasks = [] if task is None else [load(TaskSpec, task)]
    if suite and not tasks:
        tasks = [load(TaskSpec, name, suite.at("tasks", k)) for k, name in enumerate(suite.spec.tasks)]
    own = [load(FamilySpec, name) for name in families]
    own = own or (_training_families(suite) if suite else [first_family(own_suite(tasks[0]))])
    cells: dict[tuple[str, str], _Cell] = {}
    for trained in tasks:
        found = [_Cell(trained, family, trained, {}) for family in own]
        if suite and not families:
            for condition in conditions_of(suite, trained, own[0], draw_alike):
                found.append(_Cell(*condition.stimuli(suite, trained, own[0]), trained, condition.trained_at))
        for cell in found:
            tested, family = cell.task, cell.family
            first = cells.setdefault((tested.name, family.name), cell)
            if (first.task.spec, first.family.spec) != (tested.spec, family.spec):
                raise CogrelError(f"Two conditions are both '{tested.name}, {family.name}'. Rename a file.")
    return list(cells.values())
