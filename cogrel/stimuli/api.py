"""The public functions that make and check stimuli."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from cogrel._errors import CogrelError, suggest
from cogrel._presentation import Presentation
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Reference, load
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.export import Exporter, ImageFormat, export
from cogrel.stimuli.sheet import write_sheet
from cogrel.stimuli.stream import Split, TrialStream, open_stream
from cogrel.stimuli.trial import Trial


def trials(
    task: Reference, family: Reference = "original", *, n: int, seed: int = 0, split: Split = "test"
) -> Iterator[Trial]:
    """Yield the first `n` trials of a task and family, in memory.

    Parameters
    ----------
    task, family
        Built-in names, or paths that end in .yaml.
    n
        How many trials. A trial is the same whatever `n` is.
    seed
        The stimulus seed.
    split
        "train", "validation" or "test": three independent streams.
    """
    return open_stream(task, family, seed=seed, split=split).trials(range(n))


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
        A built-in name, or a path that ends in .yaml.
    families
        One row each. By default, the 14 of the suite `premack`.
    out
        A file name that ends in .png, .svg or .pdf.
    examples
        Trials of each answer.
    seed
        The stimulus seed.
    """
    _at_least_one("examples", examples)
    document = load(TaskSpec, task)
    names = [families] if isinstance(families, str | os.PathLike) else list(families)
    names = names or [str(condition.family) for condition in load(SuiteSpec, "premack").spec.test]
    write_sheet(
        [TrialStream(document, load(FamilySpec, name), seed=seed) for name in names], Path(out), examples
    )
    return Path(out)


def generate(
    task: Reference,
    family: Reference | None = None,
    *,
    n: int,
    out: str | os.PathLike[str],
    suite: Reference = "premack",
    seed: int | None = None,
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
        Built-in names, or paths that end in .yaml. The family defaults to the first that `suite` trains on.
    n
        How many trials. A trial's files are the same whatever `n` and `workers` are.
    out
        A folder that is new, is empty, or holds the start of the same set.
    suite
        Gives the defaults of `family` and `seed`.
    seed
        The stimulus seed.
    split
        "train", "validation" or "test".
    workers
        Processes to use. By default, every core if `n` is large.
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
    protocol = load(SuiteSpec, suite)
    stream = TrialStream(
        load(TaskSpec, task),
        load(FamilySpec, family)
        if family
        else load(FamilySpec, protocol.spec.train[0], protocol.at("train", 0)),
        seed=protocol.spec.stimulus_seed if seed is None else seed,
        split=split,
    )
    export(
        stream, n, Exporter(folder=Path(out), format=format, presentation=presentation, masks=masks), workers
    )
    return Path(out)


def _at_least_one(name: str, value: int) -> None:
    if value < 1:
        raise CogrelError(f"{name} is {value}. It must be 1 or more.")
