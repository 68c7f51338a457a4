"""The stages of a run's training: those of its suite, after any that shape the learner first."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from cogrel.models.recipe import Recipe
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Document
from cogrel.specs.suite import Stage
from cogrel.specs.task import Augmentation, TaskSpec
from cogrel.stimuli.families.pool import Items
from cogrel.stimuli.stream import TrialStream


@dataclass(frozen=True, kw_only=True)
class TrainingStage:
    """A stage, with the training and validation streams of each family."""

    name: str
    """Empty for the one stage of a suite that has no `stages`."""
    spec: Stage
    task: Document[TaskSpec]
    families: list[Document[FamilySpec]]
    train: list[TrialStream]
    validation: list[TrialStream]
    shaping: bool

    @property
    def items(self) -> Items | None:
        return Items(self.spec.items) if self.spec.items else None

    def augment(self, recipe: Recipe) -> tuple[Augmentation, ...]:
        return self.task.spec.augment if recipe.augment else ()

    def recipe(self, usual: Recipe) -> Recipe:
        """Return the run's recipe, with this stage's own criterion and limit."""
        epochs = self.spec.epochs or usual.epochs
        own = dataclasses.replace(
            usual,
            stop_accuracy=self.spec.criterion or usual.stop_accuracy,
            # So that asking for a brief run shortens its shaping too.
            epochs=min(epochs, usual.epochs) if self.shaping else epochs,
        )
        if self.shaping and own.epoch_size and own.train_size:
            # Trials that it cannot reach need not be drawn.
            return dataclasses.replace(own, train_size=min(own.train_size, own.epochs * own.epoch_size))
        return own

    def rules(self) -> list[Any]:
        """Return all that decides its training, apart from its trials."""
        return [self.name, self.spec.criterion, self.spec.epochs, sorted(self.task.spec.augment)]

    def specs(self) -> dict[str, Any]:
        """Return it as it is stored."""
        return {
            "name": self.name,
            "shaping": self.shaping,
            "task_name": self.task.name,
            "task": self.task.resolved(),
            "families": {family.name: family.resolved() for family in self.families},
        }


def stage_name(spec: Stage, task: str, families: list[str]) -> str:
    """Name a stage for what it sets, as in "8-items" or "sd lines"."""
    parts = [task] if spec.task or not (spec.train or spec.items) else []
    parts += families if spec.train else []
    parts += [f"{spec.items}-items"] if spec.items else []
    return spec.name or " ".join(parts)
