"""The endless, seeded sequence of trials of one task, family and split."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

import numpy as np
from numpy.random import Generator, Philox

from cogrel._errors import CogrelError, suggest
from cogrel._files import digest
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Document, Reference, load
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.answers import Answer, Plan
from cogrel.stimuli.family import Drawn, Family
from cogrel.stimuli.layout import Layout
from cogrel.stimuli.placement import Obstacle, place
from cogrel.stimuli.pool import Items, Pool
from cogrel.stimuli.raster import Unusable
from cogrel.stimuli.sprite import Sprite
from cogrel.stimuli.trial import SceneObject, Trial

GENERATOR_VERSION = 1
"""Raise this whenever the same spec would give other pixels: it outdates caches and runs."""

Split = Literal["train", "validation", "test"]
_ATTEMPTS = 300
_SCENES, _LABELS = 0, 1


class TrialStream:
    """Trial `i` depends only on the resolved specs, the stimulus seed, the split and `i`."""

    def __init__(
        self,
        task: Document[TaskSpec],
        family: Document[FamilySpec],
        *,
        seed: int = 0,
        split: str = "test",
        items: Items | None = None,
    ) -> None:
        if split not in get_args(Split):
            raise CogrelError(f"There is no split '{split}'. {suggest(split, get_args(Split))}")
        self.task, self.family, self.seed, self.split, self.items = task, family, seed, split, items
        self.layout = Layout(task)
        self.canvas = canvas = self.layout.canvas
        self.compiled_answers = [Answer(name, task, self.layout) for name in task.spec.answers]
        self._family = Family(family, task.spec.size, task.spec.scale, canvas)
        self.controls = self._family.controls
        self._source = Pool(self._family, items, seed) if items else self._family
        self.labels = [label for label, answer in enumerate(self.compiled_answers) if answer.plans]
        """The labels that occur: all of them, except in some preference tasks."""
        slots = [slot.model_dump(mode="json", exclude_none=True) for slot in task.spec.objects.values()]
        lengths = [task.spec.canvas, float(task.spec.margin), float(task.spec.gap)]
        # Names, descriptions and rendering stay out of this, so that changing them keeps the same scenes.
        scenes = digest(
            [
                slots,
                lengths,
                [a.content for a in self.compiled_answers],
                self._family.content,
                int(seed),
                split,
            ]
        )
        if items:
            scenes = digest([scenes, items.count, items.novel])
        self._rng_key = np.array([int(scenes[:16], 16), int(scenes[16:32], 16)], np.uint64)
        self.key = digest([GENERATOR_VERSION, scenes, canvas.width, canvas.antialias, canvas.background])
        """Identifies the labels and pixels of every trial."""

    @property
    def answers(self) -> tuple[str, ...]:
        return tuple(self.task.spec.answers)

    def trial_id(self, index: int) -> str:
        return f"{self.split}-{self.key[:10]}-{index}"

    def trials(self, indices: Iterable[int]) -> Iterator[Trial]:
        """Yield the trials at `indices`, in any order."""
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
            yield Trial(
                self.trial_id(index), index, label, answer.name, self._scene(answer, rng), self.canvas
            )

    def _scene(self, answer: Answer, rng: Generator) -> tuple[SceneObject, ...]:
        # The alternative is drawn once, or those that are hard to build would become rare.
        plan, obstacles = answer.plan(rng), []
        # An attempt of a family with controls may itself try hundreds of foils.
        attempts = _ATTEMPTS // 5 if self.controls.active else _ATTEMPTS
        for _ in range(attempts):
            sprites = self._sprites(plan, rng)
            scene = sprites if isinstance(sprites, Obstacle) else place(self.layout, plan, sprites, rng)
            if isinstance(scene, Obstacle):
                obstacles.append(scene)
            elif rival := self.rival(answer, scene):
                cause = f"the answer '{rival.name}' is true as well"
                obstacles.append(Obstacle(rival.location, cause, "Add a relation that tells the two apart."))
            else:
                return tuple(scene)
        location, cause, fix = Counter(obstacles).most_common(1)[0][0]
        raise location.error(
            f"No trial of '{self.task.name}' with the answer '{answer.name}' could be built from the family "
            f"'{self.family.name}' in {attempts} attempts: {cause}. {fix}"
        )

    def rival(self, answer: Answer, scene: list[SceneObject]) -> Answer | None:
        """Return another answer that is true of a scene, if there is one."""
        for other in self.compiled_answers:
            if other is not answer:
                for plan in other.plans:
                    if plan.holds(scene):
                        return other
        return None

    def _sprites(self, plan: Plan, rng: Generator) -> list[Sprite] | Obstacle:
        forms: list[Drawn] = []
        try:
            for identity in plan.identities:
                if identity.check is None:
                    forms.append(self._source.first(rng))
                elif drawn := self._source.different([forms[index] for index in identity.unlike], rng):
                    forms.append(drawn)
                else:
                    cause = f"{identity.check.text} fails because the family's objects look the same"
                    fix = f"Give it more variety, or check its rules ({self._family.location})."
                    return Obstacle(identity.check.location, cause, fix)
            if not self.controls.inexact:
                return [forms[identity].sprite for identity in plan.identity_of]
            sprites: list[Sprite] = []
            for form, variant, *_ in (forms[identity] for identity in plan.identity_of):
                sprites.append(self.controls.copy(form, variant.anchor, sprites, rng))
        except Unusable as error:
            return Obstacle(self._family.location, f"an object {error}", "Check its size and style.")
        return sprites


def open_stream(task: Reference, family: Reference, *, seed: int = 0, split: str = "test") -> TrialStream:
    """Load a task and a family by name or path."""
    return TrialStream(load(TaskSpec, task), load(FamilySpec, family), seed=seed, split=split)
