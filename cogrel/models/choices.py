"""Multiple choice for any model that sees whole images.

The model is built for a task of two answers: is this completed display wrong (0) or right (1)? It sees
each choice's image alone, and its log odds of "right" are that choice's logit. This is the scheme of
Webb, Mondal & Cohen (2023). A model with its own `loss` keeps it, on the single images, and the cross-entropy
over the choices is added. That is cogrel's extension.

No image is odd by itself. So in a task with `odd_image` the model's outputs are features of each image, and
an image's logit is its distance from the others, much as in Zerroug et al. (2022). A model's own `loss` is
then not used, since it needs a label for each image.
"""

import dataclasses
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from cogrel._support.errors import CogrelError
from cogrel.models.contract import TaskInfo

_FEATURES = 32


def one_choice(task: TaskInfo) -> TaskInfo:
    """Return the task of judging one image. Each of the other choices takes at least one object with it."""
    if task.odd_image:
        n_objects = task.n_objects // task.n_answers
        return dataclasses.replace(
            task, n_answers=_FEATURES, n_objects=n_objects, image_per_choice=False, odd_image=False
        )
    n_objects = max(1, task.n_objects - task.n_answers + 1)
    return dataclasses.replace(task, n_answers=2, n_objects=n_objects, image_per_choice=False)


def score_choices(judge: Callable[[Tensor], Tensor], inputs: Tensor, task: TaskInfo) -> Tensor:
    """Map (batch, choice, ...) to (batch, choice) logits."""
    outputs = judge(inputs.flatten(0, 1))
    if not task.odd_image:
        return _log_odds(outputs, inputs)
    features = outputs.flatten(1).float().unflatten(0, inputs.shape[:2])
    return (features - features.mean(dim=1, keepdim=True)).norm(dim=2)


def choice_loss(
    own_loss: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]],
    inputs: Tensor,
    labels: Tensor,
    *,
    classifying: bool,
) -> tuple[Tensor, Tensor]:
    """Return a model's own loss on the single images plus cross-entropy over the choices, and the logits."""
    right = labels[:, None] == torch.arange(inputs.shape[1], device=labels.device)
    loss, verdicts = own_loss(inputs.flatten(0, 1), right.flatten().long())
    logits = _log_odds(verdicts, inputs)
    return loss + functional.cross_entropy(logits, labels) if classifying else loss, logits


def _log_odds(verdicts: Tensor, inputs: Tensor) -> Tensor:
    batch, n_choices = inputs.shape[:2]
    n_images = batch * n_choices
    if not isinstance(verdicts, Tensor) or verdicts.shape not in ((n_images, 2), (n_images, 1)):
        found = f"shape {tuple(verdicts.shape)}" if isinstance(verdicts, Tensor) else type(verdicts).__name__
        raise CogrelError(
            f"it returned {found} for {n_images} images. On a task with an image for each choice, a model "
            "sees each image alone and must return 2 logits (wrong, right) or 1 score for it. If these are "
            "features, add a linear head with --set model.backbone=frozen."
        )
    scores = verdicts[:, 1] - verdicts[:, 0] if verdicts.shape[1] == 2 else verdicts[:, 0]
    return scores.unflatten(0, (batch, n_choices))
