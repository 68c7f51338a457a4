"""Optimisers, and the learning rate as a function of what has happened so far."""

import math
from collections.abc import Sequence

import torch
from torch import nn

from cogrel.models.recipe import Recipe


def make_optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(
            parameters, recipe.learning_rate, momentum=0.9, weight_decay=recipe.weight_decay
        )
    adam = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
    # The fused CPU kernel assumes that a parameter and its gradient have one memory layout.
    fused = parameters[0].is_cuda or None
    return adam(parameters, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=fused)


def learning_rate(
    recipe: Recipe, step: int, steps_per_epoch: int, validation_losses: Sequence[float]
) -> float:
    """Return the rate of a step, counted from 0. It keeps no state, so a resumed run needs none."""
    factor = min(1, (step + 1) / max(1, recipe.warmup_steps))
    if recipe.schedule == "step":
        factor *= recipe.decay ** sum(step // steps_per_epoch >= epoch for epoch in recipe.milestones)
    elif recipe.schedule == "plateau":
        factor *= recipe.decay ** _plateaus(validation_losses, recipe.patience)
    elif recipe.schedule == "cosine":
        factor *= (1 + math.cos(math.pi * step / (steps_per_epoch * recipe.epochs))) / 2
    return recipe.learning_rate * factor


def _plateaus(losses: Sequence[float], patience: int) -> int:
    """Count the times that the loss failed to improve for more than `patience` epochs."""
    best, waited, count = math.inf, 0, 0
    for loss in losses:
        best, waited = (loss, 0) if loss + 1e-4 * abs(loss) < best else (best, waited + 1)
        if waited > patience:
            count, waited = count + 1, 0
    return count
