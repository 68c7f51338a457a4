"""The public functions that make and check stimuli."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from cogrel._presentation import Presentation
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import as_list
from cogrel.specs.factors import conditions_of, split_name
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Document, Reference, first_family, load, own_suite
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.storage.export import Exporter, ImageFormat, export
from cogrel.stimuli.storage.sheet import write_sheet
from cogrel.stimuli.stream import Split, TrialStream, draw_alike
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
    condition: str | None = None,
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
        The random seed of the stimuli.
    split
        "train", "validation" or "test", which are three independent sequences of trials.
    suite
        The suite that gives the defaults of `family` and `seed`. By default it is the task's own. If you name
        a suite that holds items out of training, the trials have only the items of their split.
    run_seed
        Each run holds out other items. This is the seed of the run whose items you want.
    condition
        The name of one of the suite's test conditions, in place of `family`. It gives each factor's level.
    """
    return named_stream(task, family, suite, seed, split, run_seed, condition).trials(range(n))


def named_stream(
    task: Reference,
    family: Reference | None,
    suite: Reference | None,
    seed: int | None,
    split: str,
    run_seed: int,
    condition: str | None,
) -> TrialStream:
    document = load(TaskSpec, task)
    protocol = load(SuiteSpec, suite) if suite else own_suite(document)
    objects = load(FamilySpec, family) if family else first_family(protocol)
    if condition is not None:
        known = _conditions(protocol, document, objects)
        if family:
            raise CogrelError("A condition has its own family. Name one or the other.")
        if condition not in known:
            raise CogrelError(f"{protocol.name} has no condition '{condition}'. {suggest(condition, known)}")
        document, objects = known[condition]
    return TrialStream(
        document,
        objects,
        seed=protocol.spec.stimulus_seed if seed is None else seed,
        split=split,
        items=Share.of_suite(protocol.spec, withheld=split == "test", run_seed=run_seed) if suite else None,
    )


def _conditions(
    suite: Document[SuiteSpec], task: Document[TaskSpec], family: Document[FamilySpec]
) -> dict[str, tuple[Document[TaskSpec], Document[FamilySpec]]]:
    """Return the task and family of each of a suite's conditions, by its name in the results."""
    found = {}
    for condition in conditions_of(suite, task, family, draw_alike):
        tested, objects = condition.stimuli(suite, task, family)
        name = f"{tested.name}/{objects.name}" if condition.spec.task else objects.name
        found[condition.spec.name or name] = tested, objects
    return found


def preview(
    task: Reference,
    families: Reference | Sequence[Reference] = (),
    *,
    out: str | os.PathLike[str],
    examples: int = 3,
    seed: int = 0,
    suite: Reference | None = None,
) -> Path:
    """Write a labelled sheet of test trials, and return its path.

    Parameters
    ----------
    task
        A built-in name, a path that ends in .yaml, or a dict.
    families
        The families to show, one in each row. By default, those that the suite tests, at every level of its
        factors.
    out
        A file name that ends in .png, .svg or .pdf.
    examples
        How many trials of each answer to show.
    seed
        The random seed of the stimuli.
    suite
        The suite whose test conditions are shown if no family is named. By default it is the task's own.
    """
    _at_least_one("examples", examples)
    document = load(TaskSpec, task)
    names = as_list(families)
    protocol = load(SuiteSpec, suite) if suite else own_suite(document)
    if protocol.spec.factors and not names:
        known = _conditions(protocol, document, first_family(protocol))
        rows = {name: pair for name, pair in known.items() if split_name(pair[0].name)[0] == document.name}
        pairs, captions = list(rows.values()) or [(document, first_family(protocol))], list(rows)
    else:
        tested = dict.fromkeys(condition.family or protocol.spec.train[0] for condition in protocol.spec.test)
        origin = None if names else protocol.at("test")
        pairs, captions = [(document, load(FamilySpec, name, origin)) for name in names or tested], []
    write_sheet([TrialStream(*pair, seed=seed) for pair in pairs], Path(out), examples, captions)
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
    condition: str | None = None,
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
    suite, seed, run_seed, split, condition
        As in `trials`.
    workers
        The number of processes. By default, every core if `n` is large or the task has a camera.
    format
        "png", "svg" or "pdf".
    presentation
        "scene" writes an image of each trial, or of each choice. For the others, see `Trial.images`.
    masks
        Whether to write, for each object, an image that marks its pixels.
    """
    _at_least_one("n", n)
    for value, valid in ((format, get_args(ImageFormat)), (presentation, get_args(Presentation))):
        if value not in valid:
            raise CogrelError(f"'{value}' is not known. {suggest(value, valid)}")
    stream = named_stream(task, family, suite, seed, split, run_seed, condition)
    exporter = Exporter(folder=Path(out), format=format, presentation=presentation, masks=masks)
    export(stream, n, exporter, workers)
    return Path(out)


def _at_least_one(name: str, value: int) -> None:
    if value < 1:
        raise CogrelError(f"{name} is {value}. It must be 1 or more.")
