"""What a model is told about its task, and what it may declare about itself.

A model is any `nn.Module` whose `forward` maps a batch of preprocessed images to one logit for each
answer. Everything else is optional:

`preprocessing`
    A `Preprocessing`. The default is RGB in [0, 1].
`presentation`
    "scene" (the default): inputs are (batch, channel, y, x). "objects" or "centred-objects": each
    object comes on a canvas of its own, and inputs are (batch, object, channel, y, x).
    "aligned-choices": inputs are (batch, choice, channel, y, x), alike but for the choice.
`loss(inputs, labels) -> (loss, logits)`
    Replaces mean cross-entropy. The loss must be a mean over the batch.
`start_epoch(epoch)`
    Called before each training epoch, counted from 0.
`encode(inputs)` and `reason(encoding)`
    Split `forward` into a frozen part, whose one output tensor can be cached, and a trained part.
`recipe`
    A dict of training settings.

On a task with an image for each choice, a "scene" model is built for two answers and judges each image
alone. With an `odd_image` it is built for 32, which are its features of each image: see `choices`.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class TaskInfo:
    """The facts about a task that an architecture may depend on.

    Attributes
    ----------
    name
        The task's name.
    n_answers
        The number of logits that the model must return.
    n_objects
        The number of objects in a trial.
    height, width
        The size of an image in pixels, before any resizing.
    image_per_choice
        Whether each answer has an image of its own, as in a multiple-choice problem.
    odd_image
        Whether the answer is the image that is unlike the others, so that no image alone can give it.
    """

    name: str
    n_answers: int
    n_objects: int
    height: int = 128
    width: int = 128
    image_per_choice: bool = False
    odd_image: bool = False


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """How pixels in [0, 1] become a model's input. The steps apply in this order; nothing is cropped.

    Attributes
    ----------
    grey
        Reduce RGB to one channel of luma.
    size
        Resize the whole canvas to (height, width), with anti-aliasing. One number gives a square.
    interpolation
        The filter used for resizing.
    standardise
        Give each channel of each image mean 0 and standard deviation 1.
    mean, std
        Subtract and divide: one value, or one for each channel. `mean=(1,), std=(-1,)` inverts.
    """

    grey: bool = False
    size: tuple[int, int] | None = None
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"
    standardise: bool = False
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)

    def __post_init__(self) -> None:
        if isinstance(self.size, Integral):
            object.__setattr__(self, "size", (int(self.size), int(self.size)))
