"""The endless, seeded sequence of trials of one task, family and split."""

import copy
import dataclasses
import hashlib
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Literal, get_args

import numpy as np
from numpy.random import Generator, Philox

from cogrel._support.errors import CogrelError, ignoring_bad_input, suggest
from cogrel._support.files import digest
from cogrel.identity.keys import set_key
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Document, Reference, load
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.families.pool import Items
from cogrel.stimuli.registry import plugins_in
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.scenes.answers import Answer, Plan
from cogrel.stimuli.scenes.camera_scenes import RenderedTrial, Rig, Shot
from cogrel.stimuli.scenes.casting import Cast
from cogrel.stimuli.scenes.layout import Layout
from cogrel.stimuli.scenes.loose import LooseTrial, loose_scene, may_be_loose
from cogrel.stimuli.scenes.placement import Obstacle, place
from cogrel.stimuli.scenes.sharing import Sharing
from cogrel.stimuli.trial import SceneObject, Trial

GENERATOR_VERSION = 1
"""Raise this whenever the same spec would give other pixels. That invalidates cached trials and runs."""

Split = Literal["train", "validation", "test"]
_ATTEMPTS, _UNSHARED_ATTEMPTS = 300, 1000
_MANY_OBJECTS, _PILOT_DRAWS = 16, 8
_KEYED_TRIALS, _COMPARED_TRIALS = 8, 64
_SCENES, _LABELS, _SHOTS = 0, 1, 2
_GOLDEN = (5**0.5 - 1) / 2
# An offset to problem numbers, so that validation and retries are dealt other problems of a hold-out.
_FAR = 10**9 + 7

_Scene = list[SceneObject]
_Specs = tuple[Document[TaskSpec], Document[FamilySpec]]


class TrialStream:
    """A sequence of trials. Trial `i` depends only on the resolved specs, the seed, the split and `i`."""

    def __init__(
        self,
        task: Document[TaskSpec],
        family: Document[FamilySpec],
        *,
        seed: int = 0,
        split: str = "test",
        items: Items | Share | None = None,
    ) -> None:
        if split not in get_args(Split):
            raise CogrelError(f"There is no split '{split}'. {suggest(split, get_args(Split))}")
        self.task, self.family, self.seed, self.split, self.items = task, family, seed, split, items
        self.layout = Layout(task)
        self.canvas = canvas = self.layout.canvas
        self.image_per_choice = bool(self.layout.choices)
        self.compiled_answers = [Answer(name, task, self.layout) for name in self.answers]
        self._cast = Cast(task, family, self.layout, self.compiled_answers, items, seed)
        self.controls, self.attributes = self._cast.controls, self._cast.attributes
        plans = [plan for answer in self.compiled_answers for plan in answer.plans]
        self._sharing = Sharing(self._cast, plans, family.name)
        self._hopeless: dict[Plan, bool] = {}
        self.labels = [label for label, answer in enumerate(self.compiled_answers) if answer.plans]
        """The labels that occur: all of them, except in some preference tasks."""
        slots = [slot.model_dump(mode="json", exclude_none=True) for slot in task.spec.objects.values()]
        lengths: list[Any] = [task.spec.canvas, float(task.spec.margin), float(task.spec.gap)]
        if task.spec.nesting or self.image_per_choice:
            lengths += [task.spec.nesting, self.layout.choices]
        if shared := task.spec.attributes.model_dump(mode="json", exclude_none=True):
            lengths.append(shared)
        answers = [answer.content for answer in self.compiled_answers]
        # Names, descriptions and rendering stay out of this, so that changing them keeps the same scenes.
        scenes = digest([slots, lengths, answers, self._cast.content, int(seed), split])
        if items:
            scenes = digest([scenes, *dataclasses.astuple(items)])
        self._rng_key = np.array([int(scenes[:16], 16), int(scenes[16:32], 16)], np.uint64)
        self.key = digest([GENERATOR_VERSION, scenes, canvas.width, canvas.antialias, canvas.background])
        """Identifies the labels and pixels of every trial."""
        if self._cast.corrections:
            self.key = digest([self.key, self._cast.corrections])
        self._rig = Rig(task, task.spec.camera, self.layout) if task.spec.camera else None
        self.seconds_an_image = self._rig.seconds_an_image if self._rig else 0
        """About how long one core takes to path-trace an image, or 0 if the task has no camera."""
        if self._rig:
            self.key = digest([self.key, self._rig.content])
        self.plugins = plugins_in([answers, self._cast.content])
        self.key = set_key(self.key, self.plugins, self._first_pixels)

    def _first_pixels(self) -> str:
        """Return a digest of the labels and pixels of the first few trials."""
        found, fresh = hashlib.sha256(), copy.copy(self.floor_plans())
        # A cast remembers its sprites, which would hide a plug-in's own randomness.
        fresh._cast = Cast(self.task, self.family, self.layout, self.compiled_answers, self.items, self.seed)
        # An error in building these is raised later, when the trials themselves are asked for.
        with ignoring_bad_input():
            for trial in fresh.trials(range(_KEYED_TRIALS)):
                found.update(repr(trial.label).encode() + trial.images("scene").tobytes())
        return found.hexdigest()

    def draws_as(self, other: "TrialStream") -> bool:
        """Tell whether both give the same labels and pixels from the same random numbers."""
        if self.key == other.key or self._rig or other._rig:
            return self.key == other.key
        twin = copy.copy(other)
        twin._rng_key = self._rng_key
        pairs = zip(self.trials(range(_COMPARED_TRIALS)), twin.trials(range(_COMPARED_TRIALS)), strict=True)
        return all(a.label == b.label and np.array_equal(a.images(), b.images()) for a, b in pairs)

    def floor_plans(self) -> "TrialStream":
        """Return a stream of the same trials that is quick to draw: with a camera, their floor plans."""
        if not self.seconds_an_image:
            return self
        flat = copy.copy(self)
        flat.canvas, flat.key, flat.seconds_an_image = self.layout.floor, digest([self.key, "floor"]), 0
        return flat

    @property
    def answers(self) -> tuple[str, ...]:
        return self.task.spec.answer_names

    @property
    def needs_colour(self) -> bool:
        """Whether its relations call objects different in colour, which a grey image may not show."""
        checks = (check for answer in self.compiled_answers for plan in answer.plans for check in plan.checks)
        return any(
            c.dimension in ("colour", "hue") and c.arguments.get("kind") == "different" for c in checks
        )

    def trial_id(self, index: int) -> str:
        return f"{self.split}-{self.key[:10]}-{index}"

    def trials(self, indices: Iterable[int], jitter: Generator | None = None) -> Iterator[Trial]:
        """Yield the trials at `indices`, which may be in any order. `jitter` draws new positions for them."""
        for index, label, plan, rng in self.draws(indices):
            answer, choices, shot = self.compiled_answers[label], self._choices(label, rng), None
            if self._rig:
                shot = self._rig.shot(Generator(Philox(key=self._rng_key, counter=[0, 0, _SHOTS, index])))
            scenes = self._scenes(index, label, plan, rng, jitter or rng, choices, shot)
            head = self.trial_id(index), index, label, answer.name
            if shot and self.seconds_an_image:
                objects, views = self.shown(list(map(shot.seen, scenes)))
                yield RenderedTrial(*head, objects, plan.case, self.canvas, views, _shot=shot)
            else:
                objects, views = self.shown(scenes)
                trial = Trial(*head, objects, plan.case, self.canvas, views)
                yield trial._without_absent() if self.layout.counts_vary else trial

    def loose_trials(self, indices: Iterable[int]) -> Iterator[LooseTrial | None]:
        """Yield each trial in a form that is quick to jitter, or None if its positions need a search."""
        plans = [plan for answer in self.compiled_answers for plan in answer.plans]
        possible = not (self._rig or self.layout.odd_image) and may_be_loose(self.layout, plans)
        return (self._loose_trial(*draw) if possible else None for draw in self.draws(indices))

    def _loose_trial(self, index: int, label: int, plan: Plan, rng: Generator) -> LooseTrial | None:
        """Follow the first attempt of `_scenes`, and give up wherever that could fail."""
        choices, of_groups = self._choices(label, rng), self._cast.of_groups(plan, rng)
        sprites = self._cast.sprites(plan, rng, *self._problem(index, label), of_groups)
        if isinstance(sprites, Obstacle) or self._sharing.objection(plan, sprites):
            return None
        scene = loose_scene(self.layout, plan, sprites)
        if scene is None or self.rival(self.compiled_answers[label], scene.objects):
            return None
        images = [[*self.layout.given, *choice] for choice in choices] or [self.layout.given]
        return LooseTrial(index, label, plan.case, scene, images)

    def jittered(self, loose: LooseTrial, jitter: Generator) -> Trial:
        """Return what `trials` would, from the same random numbers."""
        objects, views = self.shown(loose.scene.placed(loose.images, jitter))
        head = self.trial_id(loose.number), loose.number, loose.label, self.compiled_answers[loose.label].name
        return Trial(*head, objects, loose.case, self.canvas, views)

    def _choices(self, label: int, rng: Generator) -> list[list[int]]:
        """Return the objects of each choice, with the right one in the label's place."""
        if not (choices := self.layout.choices):
            return []
        foils = [choices[k + 1] for k in rng.random(len(choices) - 1).argsort().tolist()]
        return [*foils[:label], choices[0], *foils[label:]]

    def _problem(self, index: int, label: int) -> tuple[int, int]:
        """Return a hold-out's problem and deck. Each answer has a deck, unless the task has choices."""
        number, deck = (index, 0) if self.image_per_choice else (index // len(self.labels), label)
        return number + _FAR * (self.split == "validation"), deck

    def cases(self, indices: Iterable[int]) -> list[str]:
        """Return each trial's case (the name of its plan) without building it, or [] if none is named."""
        named = any(plan.case for answer in self.compiled_answers for plan in answer.plans)
        return [plan.case for _, _, plan, _ in self.draws(indices)] if named else []

    def draws(self, indices: Iterable[int]) -> Iterator[tuple[int, int, Plan, Generator]]:
        """Yield each index with its label, its plan, and the generator that decides the rest."""
        bits = Philox(key=self._rng_key)
        rng, state = Generator(bits), bits.state
        counter = state["state"]["counter"]
        block, labels = -1, []
        for index in indices:
            # Each block holds every label once, so that any prefix is balanced to within one trial.
            if index // len(self.labels) != block:
                block = index // len(self.labels)
                counter[2:] = _LABELS, block
                bits.state = state
                labels = [self.labels[k] for k in rng.random(len(self.labels)).argsort().tolist()]
            label = labels[index % len(labels)]
            counter[2:] = _SCENES, index
            bits.state = state
            answer = self.compiled_answers[label]
            # The plan is drawn once and kept over all attempts, or plans that often fail would be rare.
            if self.image_per_choice:
                # A golden-ratio sequence keeps the plans in proportion at each position of the right choice.
                edges = list(accumulate(answer.weights))
                plan = answer.plans[bisect(edges, (block * _GOLDEN + label / len(labels)) % 1 * edges[-1])]
            else:
                plan = answer.plan(rng)
            yield index, label, plan, rng

    def _scenes(
        self,
        index: int,
        label: int,
        plan: Plan,
        rng: Generator,
        jitter: Generator,
        choices: Sequence[list[int]],
        shot: Shot | None,
    ) -> list[_Scene]:
        """Draw and place a trial's objects, retrying on failure. Return the objects of each image."""
        answer, obstacles = self.compiled_answers[label], list[Obstacle]()
        number, deck = self._problem(index, label)
        # An attempt of a family with controls may itself try hundreds of foils.
        attempts = _ATTEMPTS // 5 if self.controls.active else _ATTEMPTS
        shared = 0
        # Counts are kept over all attempts too, or a crowded scene would make the high ones rare.
        of_groups = self._cast.of_groups(plan, rng)
        while len(obstacles) - shared < attempts and shared < _UNSHARED_ATTEMPTS:
            sprites = self._cast.sprites(plan, rng, number + len(obstacles) * _FAR, deck, of_groups)
            if isinstance(sprites, Obstacle):
                obstacles.append(sprites)
                if sprites.drawn is not None and self._is_hopeless(plan):
                    break
                continue
            if objection := self._sharing.objection(plan, sprites):
                obstacles.append(objection)
                shared += 1
                continue
            scenes = self._placed(answer, plan, sprites, jitter, choices, shot)
            if not isinstance(scenes, Obstacle):
                return scenes
            obstacles.append(scenes)
        location, cause, fix = Counter(obstacle[:3] for obstacle in obstacles).most_common(1)[0][0]
        why = f" in {len(obstacles):,} attempts: {cause}. {fix}"
        if self._hopeless.get(plan) and (drawn := obstacles[-1].drawn):
            why = (
                f": it needs {len(plan.identities)} distinct objects, and the family ran out after {drawn}. "
                "Use fewer objects, or give the family more variety, a lower `least_difference` or less to "
                "`match`."
            )
        raise location.error(
            f"No trial of '{self.task.name}' with the answer '{answer.name}' could be built from "
            f"the family '{self.family.name}'{why}"
        )

    def _is_hopeless(self, plan: Plan) -> bool:
        """Tell whether a search for many different objects always ends far short, so that it is not repeated.

        Draws of its own decide this once, so that no trial fails merely because its first attempts did.
        """
        if not self.controls.active or len(plan.identities) <= _MANY_OBJECTS:
            return False
        if plan not in self._hopeless:
            rng, needed = Generator(Philox(key=0)), len(plan.identities)
            draws = (self._cast.sprites(plan, rng, number, 0) for number in range(_PILOT_DRAWS))
            counts = [(draw.drawn if isinstance(draw, Obstacle) else None) or needed for draw in draws]
            self._hopeless[plan] = bool(np.mean(counts) + 4 * np.std(counts, ddof=1) + 1 < needed)
        return self._hopeless[plan]

    def _placed(
        self,
        answer: Answer,
        plan: Plan,
        sprites: list[Sprite],
        rng: Generator,
        choices: Sequence[list[int]],
        shot: Shot | None,
    ) -> list[_Scene] | Obstacle:
        scenes: list[_Scene] = []
        for choice in choices or [[]]:
            # The images of an odd-one-out are placed together, since their positions may be related.
            if not (scenes and self.layout.odd_image):
                try:
                    whole = place(self.layout, plan, sprites, rng)
                    if isinstance(whole, Obstacle):
                        return whole
                    if rival := self.rival(answer, whole):
                        return rival
                except Unusable as error:
                    return Obstacle(answer.location, f"a reflected object {error}", "Check its size.")
            assert not isinstance(whole, Obstacle)
            scene = [whole[k] for k in (*self.layout.given, *choice)] if choice else whole
            if shot and (objection := shot.objection(scene)):
                return objection
            scenes.append(scene)
        return scenes

    def shown(
        self, scenes: Sequence[Sequence[SceneObject]]
    ) -> tuple[tuple[SceneObject, ...], tuple[tuple[SceneObject, ...], ...]]:
        """Return a trial's objects, and those of each choice's image."""
        if not self.image_per_choice:
            return tuple(scenes[0]), ()
        given, views = self.layout.given, tuple(map(tuple, scenes))
        return (*views[0], *(item for view in views[1:] for item in view[len(given) :])), views

    def rival(self, answer: Answer, scene: _Scene) -> Obstacle | None:
        """Return an obstacle if another answer also fits the scene, or a wrong choice would also be right."""
        fix = "Add a relation that tells the two apart."
        for foil in range(1, len(self.layout.choices)):
            if answer.fits_choice(scene, foil):
                if self.layout.odd_image:
                    return Obstacle(answer.location, "another image is the odd one just as well", fix)
                name = self.task.spec.choices[foil]
                return Obstacle(answer.location, f"the choice '{name}' is right as well", fix)
        if self.image_per_choice:
            return None
        for other in self.compiled_answers:
            if other is not answer and any(plan.holds(scene) for plan in other.plans):
                return Obstacle(other.location, f"the answer '{other.name}' is true as well", fix)
        return None


def open_stream(task: Reference, family: Reference, *, seed: int = 0, split: str = "test") -> TrialStream:
    """Load a task and a family by name or path."""
    return TrialStream(load(TaskSpec, task), load(FamilySpec, family), seed=seed, split=split)


def draw_alike(one: _Specs, another: _Specs) -> bool:
    return TrialStream(*one).draws_as(TrialStream(*another))
