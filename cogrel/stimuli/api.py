"""The public functions that make and check stimuli."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from cogrel._presentation import Presentation
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import as_list
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Reference, first_family, load, own_suite
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.storage.export import Exporter, ImageFormat, export
from cogrel.stimuli.storage.sheet import write_sheet
from cogrel.stimuli.stream import Split, TrialStream
from cogrel.stimuli.trial import Trial


def trials(
    task: Reference,
    family: Reference | None = None,
    *,
    n: int,
    seed: int | None = None,
    split: Split = "test",
    suite: Reference | None = None,
    run_seed: int = 0,
) -> Iterator[Trial]:
    """Yield the first `n` trials of a task and family, in memory.

    Parameters
    ----------
    task, family
        Built-in names, paths that end in .yaml, or dicts with the keys of such a file. The family defaults
        to the first that `suite` trains on.
    n
        How many trials. A trial is the same whatever `n` is.
    seed
        The stimulus seed.
    split
        "train", "validation" or "test": three independent streams.
    suite
        Gives the defaults of `family` and `seed`; by default, the task's own. If a suite with a `hold_out` is
        named, the trials have only the items of their split.
    run_seed
        The run whose hold-out is meant.
    """
    return _stream(task, family, suite, seed, split, run_seed).trials(range(n))


def _stream(
    task: Reference,
    family: Reference | None,
    suite: Reference | None,
    seed: int | None,
    split: str,
    run_seed: int,
) -> TrialStream:
    document = load(TaskSpec, task)
    protocol = load(SuiteSpec, suite) if suite else own_suite(document)
    return TrialStream(
        document,
        load(FamilySpec, family) if family else first_family(protocol),
        seed=protocol.spec.stimulus_seed if seed is None else seed,
        split=split,
        items=Share.of_suite(protocol.spec, withheld=split == "test", run_seed=run_seed) if suite else None,
    )


def preview(
    task: Reference,
    families: Reference | Sequence[Reference] = (),
    *,
    out: str | os.PathLike[str],
    examples: int = 3,
    seed: int = 0,
) -> Path:
    """Write a labelled sheet of test trials, and return its path.

    Parameters
    ----------
    task
        A built-in name, a path that ends in .yaml, or a dict.
    families
        One row each. By default, those that the task's suite tests.
    out
        A file name that ends in .png, .svg or .pdf.
    examples
        Trials of each answer.
    seed
        The stimulus seed.
    """
    _at_least_one("examples", examples)
    document = load(TaskSpec, task)
    names = as_list(families)
    suite = own_suite(document)
    tested = dict.fromkeys(condition.family or suite.spec.train[0] for condition in suite.spec.test)
    rows = [load(FamilySpec, name, None if names else suite.at("test")) for name in names or tested]
    write_sheet([TrialStream(document, family, seed=seed) for family in rows], Path(out), examples)
    return Path(out)


def generate(
    task: Reference,
    family: Reference | None = None,
    *,
    n: int,
    out: str | os.PathLike[str],
    suite: Reference | None = None,
    seed: int | None = None,
    run_seed: int = 0,
    split: Split = "test",
    workers: int | None = None,
    format: ImageFormat = "png",
    presentation: Presentation = "scene",
    masks: bool = False,
) -> Path:
    """Write trials as image files, with `trials.csv` and `objects.csv`, and return the folder.

    Parameters
    ----------
    task, family
        Built-in names, paths that end in .yaml, or dicts with the keys of such a file. The family defaults
        to the first that `suite` trains on.
    n
        How many trials. A trial's files are the same whatever `n` and `workers` are.
    out
        A folder that is new, is empty, or holds the start of the same set.
    suite, seed, run_seed, split
        As in `trials`.
    workers
        Processes to use. By default, every core if `n` is large or the task has a camera.
    format
        "png", "svg" or "pdf".
    presentation
        "scene", or one image for each object: "objects" or "centred-objects".
    masks
        Also write a mask of each object.
    """
    _at_least_one("n", n)
    for value, valid in ((format, get_args(ImageFormat)), (presentation, get_args(Presentation))):
        if value not in valid:
            raise CogrelError(f"'{value}' is not known. {suggest(value, valid)}")
    stream = _stream(task, family, suite, seed, split, run_seed)
    exporter = Exporter(folder=Path(out), format=format, presentation=presentation, masks=masks)
    export(stream, n, exporter, workers)
    return Path(out)


def _at_least_one(name: str, value: int) -> None:
    if value < 1:
        raise CogrelError(f"{name} is {value}. It must be 1 or more.")
