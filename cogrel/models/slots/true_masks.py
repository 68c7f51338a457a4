"""A control for the slot models, in which segmentation cannot fail because the objects come apart."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from cogrel._support.errors import CogrelError
from cogrel.models.contract import TaskInfo
from cogrel.models.slots.autoencoder import SlotEncoder, Slots


def require_one_scene(task: TaskInfo) -> None:
    """Slots have no order, so among all of a trial's objects they could not tell the choices apart."""
    if task.image_per_choice or task.n_objects < 2:
        raise CogrelError(
            f"model.true_masks needs a task with one image of two or more objects, unlike {task.name}. "
            "Leave that setting out, or choose another task."
        )


def border_colour(images: Tensor) -> Tensor:
    """Return the background of (image, channel, y, x), even where an object covers most of it."""
    sides = images[:, :, 0], images[:, :, -1], images[..., 0], images[..., -1]
    return torch.cat(sides, dim=2).median(2).values


class TrueMaskEncoder(SlotEncoder):
    """Maps (batch, object, channel, y, x) to one slot for each object, with the weights of a slot encoder."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.attention.slots = 1

    def forward(self, images: Tensor, ink: Tensor | None = None) -> Slots:
        alone = images.flatten(0, 1)
        ink = (alone - border_colour(alone)[:, :, None, None]).abs().mean(1) + 1e-6
        *found, attention = super().forward(alone, ink)
        vectors, features, positions = (each.view(*images.shape[:2], -1) for each in found)
        masks = functional.adaptive_avg_pool2d(ink.unflatten(0, images.shape[:2]), attention.shape[-1])
        return Slots(vectors, features, positions, masks / masks.sum(1, keepdim=True))
