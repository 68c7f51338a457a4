"""Test conditions: trials drawn from specs, or read from a folder."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from cogrel._presentation import Presentation
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel.protocols.request import Entry
from cogrel.specs.factors import Levels
from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.scenes.layout import Layout
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.folder import ImageFolder
from cogrel.stimuli.storage.packed import PackedTrials
from cogrel.stimuli.stream import TrialStream


@dataclass(frozen=True, kw_only=True)
class Condition:
    """A set of test trials."""

    name: str
    task: str
    family: str
    trained: bool
    key: str
    answers: tuple[str, ...]
    n_objects: int
    source: dict[str, Any]
    """The specs or the folder that it comes from."""
    trials: Callable[[int, Presentation], PackedTrials]
    trial_id: Callable[[int], str]
    preference: tuple[str, str] | None = None
    stream: TrialStream | None = None
    size: int | None = None
    """Set for a folder, which is always tested whole."""
    presentation: Presentation | None = None
    """Set for a folder, whose images are already laid out."""
    stage: str = ""
    """The stage of training after which it is tested, in a suite that has stages."""
    training_items: int | None = None
    folder: ImageFolder | None = None
    overlap: float | None = None
    """The share of its objects, or of a folder's trials, that were in training. Measured for each run."""
    notices: tuple[str, ...] = ()
    """What a reader of its results must know."""
    levels: Levels = field(default_factory=dict)
    """Its level of each factor."""

    def record(self) -> dict[str, Any]:
        """Return what `test.json` says of it, whoever was tested."""
        return {
            "condition": self.name,
            "condition_task": self.task,
            "family": self.family,
            "trained": self.trained,
            "stage": self.stage,
            "training_items": self.training_items,
            "preference": self.preference,
            "chance": 1 / len(self.answers),
            "test_stimuli_key": self.key,
            "source": self.source,
        } | ({"levels": dict(self.levels)} if self.levels else {})


def drawn_condition(name: str, stream: TrialStream, *, trained: bool) -> Condition:
    return Condition(
        name=name,
        task=stream.task.name,
        family=stream.family.name,
        trained=trained,
        key=stream.key,
        answers=stream.answers,
        n_objects=len(stream.layout.places),
        preference=stream.task.spec.preference,
        source={"task": stream.task.resolved(), "family": stream.family.resolved()}
        | ({"hold_out": asdict(stream.items)} if isinstance(stream.items, Share) else {}),
        trials=lambda n, presentation: cached_trials(stream, n, presentation),
        trial_id=stream.trial_id,
        stream=stream,
        notices=_unused_controls(stream),
    )


def _unused_controls(stream: TrialStream) -> tuple[str, ...]:
    """With a limited set of items, a foil is just another item, so nothing can be fitted to its partner."""
    unused = [f"`{key}`" for key in ("match", "counterbalance") if getattr(stream.family.spec, key)]
    if not (stream.items and unused):
        return ()
    return (f"The suite limits its items, so its family's {' and '.join(unused)} had no effect.",)


def folder_condition(
    name: str,
    folder: ImageFolder,
    task: Document[TaskSpec],
    training: Sequence[TrialStream],
    so_far: Sequence[TrialStream],
) -> Condition:
    """Match a folder to a task. It must hold no trials of `training`, of which `so_far` precede its test."""
    layout, made, answers = Layout(task), folder.manifest, task.spec.answer_names
    canvas, n_objects = layout.canvas, len(layout.places)
    labels = folder.labels(task.name, answers)
    if made.get("key") in {stream.key for stream in training}:
        raise CogrelError(f"{folder.path}: holds the {made['split']} trials of this run. Use --split test.")
    n_images = len(folder.items[0].files)
    if n_images != layout.n_images(folder.presentation):
        raise CogrelError(
            f"{folder.path}: has {n_images} images for each trial, which does not suit {task.name}. "
            "Give each scene a trial number of its own."
        )
    key = digest([folder.content, labels, canvas.width, canvas.height, canvas.background])
    # Another seed of a training family is no test of generalisation.
    trained = bool(made) and any(
        made["key"] == TrialStream(stream.task, stream.family, seed=made["seed"], split=made["split"]).key
        for stream in so_far
        if stream.items is None
    )
    counts = folder.counts(canvas)
    preference = made["specs"]["task"].get("preference") if made else None
    return Condition(
        name=name,
        task=made.get("task", task.name),
        family=made.get("family", name),
        trained=trained,
        key=key,
        answers=answers,
        n_objects=n_objects,
        preference=(preference[0], preference[1]) if preference else None,
        source={"folder": str(folder.path), "files": counts},
        trials=lambda n, presentation: folder.packed(labels, canvas, key),
        trial_id=lambda index: folder.items[index].id,
        size=len(labels),
        presentation=folder.presentation,
        folder=folder,
        notices=tuple(folder.notices(canvas)) if counts["skipped"] or counts["resized"] else (),
    )


def open_folder(entry: Entry) -> Entry:
    """Read `DIR` or `NAME=DIR`, giving an entry of (name, folder)."""
    name, named, text = entry.value.partition("=")
    if not named or entry.path(entry.value).is_dir():
        name, text = "", entry.value
    folder = ImageFolder(entry.path(text))
    whole = folder.path.resolve()
    # In the published layout every set's images are in a folder called `test`.
    if whole.name == "test" and (whole.parent / "test_annotations.csv").is_file():
        whole = whole.parent
    return Entry((name.strip() or whole.name, folder), entry.origin)
