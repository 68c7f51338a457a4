"""Measuring how much of a test condition was in training, whatever its specs are called."""

import dataclasses
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from numpy.random import Generator, Philox

from cogrel._support.errors import CogrelError, MissingLibrary, ignoring_bad_input
from cogrel._support.files import digest
from cogrel.models.recipe import Recipe
from cogrel.protocols.conditions import Condition
from cogrel.protocols.history import training_of
from cogrel.protocols.protocol import Protocol
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Document, load_stored
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.controls import Poses
from cogrel.stimuli.families.family import Family
from cogrel.stimuli.families.variant import VariantSampler
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.shapes.items import Item, shared
from cogrel.stimuli.storage.cache import cached_trials
from cogrel.stimuli.storage.export import MANIFEST
from cogrel.stimuli.storage.folder import ImageFolder
from cogrel.stimuli.stream import TrialStream

_OBJECTS = 1000
"""How many of a test's objects are looked for."""
_DRAWS = 32
_VARIANT_DRAWS = 200


class _Object(NamedTuple):
    item: Item
    pixels: int
    """A hash, which tells poses and sizes apart."""


class _TrainingSet(NamedTuple):
    """The first `n` trials of a stream, which were trained or validated on."""

    stream: TrialStream
    n: int
    task: str
    """The task in which its family counts as trained."""


# The runs of a study share their streams.
_DRAWN: WeakKeyDictionary[TrialStream, dict[range, Counter[_Object]]] = WeakKeyDictionary()


class Training:
    """All that one run was trained on, its parents' training included."""

    def __init__(self, protocol: Protocol, recipe: Recipe, *, taught: bool = True) -> None:
        """Unless it is `taught` by this protocol, only its parents were trained."""
        self._taught, self._notices, sets = taught, [], []
        for parent in protocol.parents:
            try:
                sets += [_TrainingSet(stream, n, protocol.task.name) for stream, n in training_of(parent)]
            except MissingLibrary:
                raise
            except CogrelError as error:
                self._notices.append(f"Its overlap with the parent run {parent['run']} is unknown. {error}")
        self._sets: dict[str, list[_TrainingSet]] = {}
        """What has been trained on by the end of each stage."""
        for stage in protocol.stages:
            own = stage.recipe(recipe)
            for streams, n in ((stage.train, own.train_size), (stage.validation, own.validation_size)):
                sets += [_TrainingSet(stream, n or 0, stage.task.name) for stream in streams if taught]
            self._sets[stage.name] = list(sets)

    def measure(self, condition: Condition, n: int) -> Condition:
        """Return a condition with the `overlap` of its first `n` trials. If most are old, it is `trained`."""
        condition = dataclasses.replace(condition, trained=condition.trained and self._taught)
        sets, folder = self._sets[condition.stage], condition.folder
        stream = _source(folder) if folder else condition.stream
        same_task = [each for each in sets if each.task == condition.task]
        images = _share_of_images(folder, sets) if folder else 0
        items, unchanged = _share_of_objects(stream, n, sets) if stream else (0, 0)
        kinds = _share_of_kinds(stream, same_task) if stream and not condition.trained else 0
        trained = condition.trained or max(images, kinds) > 0.5
        # An old object in a new pose, size or task can be a deliberate test, and so is only reported.
        if not trained and stream and same_task and items > 0.5:
            trained = unchanged > 0.5 or _posed_alike(stream, same_task)

        findings = [f"{_percent(images)} of its trials are images of the training set"] if images else []
        if items and not (condition.trained or images):
            findings.append(f"{_percent(items)} of its objects were also in training")
        if kinds > max(items, images):
            findings.append(f"{_percent(kinds)} of its objects are drawn just as a training family's are")
        verdict = "so it counts as trained on" if trained else "yet it counts as held out"
        notices = [f"{', and '.join(findings)}, {verdict}."] if findings else []
        return dataclasses.replace(
            condition,
            trained=trained,
            overlap=max(images, items),
            notices=(*condition.notices, *notices, *self._notices),
        )


def _percent(share: float) -> str:
    return "Under 1%" if share < 0.01 else f"{share:.0%}"


def _blocks(stream: TrialStream, n: int) -> Iterator[Counter[_Object]]:
    """Yield the objects of the first `n` trials, in blocks that double in size."""
    start, stop, drawn = 0, max(1, _OBJECTS // len(stream.layout.places)), _DRAWN.setdefault(stream, {})
    while indices := range(start, min(stop, n)):
        if indices not in drawn:
            sprites = (
                item._sprite for trial in stream.floor_plans().trials(indices) for item in trial.objects
            )
            drawn[indices] = Counter(_Object(sprite.item, hash(sprite.key)) for sprite in sprites)
        yield drawn[indices]
        start, stop = stop, 2 * stop


def _source(folder: ImageFolder) -> TrialStream | None:
    """Return the stream that `generate` wrote to a folder, if its specs can still be drawn."""
    made, path = folder.manifest, folder.path / MANIFEST
    if made:
        with ignoring_bad_input():
            task = load_stored(TaskSpec, made["task"], made["specs"]["task"], path)
            family = load_stored(FamilySpec, made["family"], made["specs"]["family"], path)
            stream = TrialStream(task, family, seed=made["seed"], split=made["split"])
            # With a hold-out, or after an edit to its pictures, these would be other trials.
            return stream if stream.key == made["key"] else None
    return None


def _share_of_images(folder: ImageFolder, sets: Sequence[_TrainingSet]) -> float:
    found: set[int] = set()
    for each in {(each.stream.key, each.n): each for each in sets if each.n}.values():
        trials = cached_trials(each.stream, each.n, folder.presentation)
        images = (image for index in range(each.n) for image in trials.images([index])[0])
        found |= folder.found_in(images, each.stream.canvas.background)
    return len(found) / len(folder.items)


def _share_of_objects(stream: TrialStream, n: int, sets: Sequence[_TrainingSet]) -> tuple[float, float]:
    """Return the share of a test's objects that were in training: in any pose or size, and unchanged."""
    tested = next(_blocks(stream, n))
    new_items, new_pixels = {each.item for each in tested}, {each.pixels for each in tested}
    for training in sets:
        awaited = shared(new_items, training.stream._cast.items() or ())
        for block in _blocks(training.stream, training.n):
            old_items = shared(new_items, (each.item for each in block))
            old_pixels = new_pixels & {each.pixels for each in block}
            new_items, new_pixels = new_items - old_items, new_pixels - old_pixels
            # A block is as large as all before it. If it finds nothing, the rest would find little.
            if not (old_items or old_pixels or awaited & new_items):
                break
    unchanged = sum(count for each, count in tested.items() if each.pixels not in new_pixels)
    new = sum(count for each, count in tested.items() if each.pixels in new_pixels and each.item in new_items)
    return (tested.total() - new) / tested.total(), unchanged / tested.total()


def _share_of_kinds(stream: TrialStream, sets: Sequence[_TrainingSet]) -> float:
    """Return the share of a family's objects that come from a variant which a training family has too.

    A family of endless variety repeats no item, so this is how it is known under another name or spelling.
    """
    family, ours = _variants(stream.family, stream)
    theirs: list[VariantSampler] = []
    # A limited set of items does not stand for its whole family.
    for each in sets:
        if each.stream.split == "train" and not each.stream.items:
            other, variants = _variants(each.stream.family, stream)
            alike = stream.family.spec.counterbalance == each.stream.family.spec.counterbalance
            theirs += variants if alike and other.controls.content == family.controls.content else []
    old = [variant for variant in ours if any(_draw_alike(variant, other) for other in theirs)]
    return sum(ours[variant] for variant in old) / max(1, ours.total())


def _posed_alike(stream: TrialStream, sets: Sequence[_TrainingSet]) -> bool:
    """Tell whether a test draws its objects' poses and sizes as a training family does."""

    def poses(document: Document[FamilySpec]) -> set[str]:
        family, variants = _variants(document, stream)
        return {digest([family.controls.content, each.scale, each.identity.poses]) for each in variants}

    known = (poses(each.stream.family) for each in sets if each.stream.split == "train")
    return poses(stream.family) <= set().union(*known)


def _variants(document: Document[FamilySpec], stream: TrialStream) -> tuple[Family, Counter[VariantSampler]]:
    """Compile a family for a stream's task, and count how often each of its variants is drawn."""
    task, rng, counts = stream.task.spec, Generator(Philox(key=0)), Counter[VariantSampler]()
    family = Family(document, task.size, task.scale, stream.layout.floor, None, Poses(), simple=False)
    for _ in range(_VARIANT_DRAWS if document.spec.variants else 1):
        with suppress(Unusable):
            counts[family.independent(rng).variant] += 1
    return family, counts


def _draw_alike(one: VariantSampler, other: VariantSampler) -> bool:
    return all(_pair(one, seed) == _pair(other, seed) for seed in range(_DRAWS))


def _pair(variant: VariantSampler, seed: int) -> Hashable:
    """Draw an object, and any foil that a rule makes of it."""
    rng = Generator(Philox(key=seed))
    with suppress(Unusable):
        first = variant.draw(rng)
        return first.key, variant.rule and variant.partner(variant.rule(rng), [first], rng).key
    return None
