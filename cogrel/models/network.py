"""The wrapper that gives every model one interface: pixels in, logits out."""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel._presentation import Presentation
from cogrel.models.choices import choice_loss, score_choices
from cogrel.models.contract import Preprocessing, TaskInfo

_LUMA = (0.299, 0.587, 0.114)
# Only CUDA has an exception of its own. These are the words of MPS, the CPU's allocator and oneDNN.
_NO_MEMORY = re.compile(
    r"out of memory|invalid buffer size|can't allocate memory|not enough memory|bad_alloc"
    r"|could not create a primitive$",
    re.IGNORECASE,
)
_PLAIN_LAYOUT_DEVICES = ("mps",)


def needs_plain_layout(device: torch.device) -> bool:
    """Whether channels must not be last in memory. On MPS, batch norm then gets wrong gradients, or fails.

    That is mended in torch 2.14: see pytorch#175189.
    """
    return device.type in _PLAIN_LAYOUT_DEVICES


def out_of_memory(error: BaseException) -> bool:
    """Whether a pass failed for lack of memory, so that a smaller one may succeed."""
    in_words = isinstance(error, RuntimeError) and bool(_NO_MEMORY.search(str(error)))
    return in_words or isinstance(error, torch.OutOfMemoryError | MemoryError)


class Preprocessor(nn.Module):
    """Applies a `Preprocessing` to whole batches, on their device."""

    mean: Tensor
    std: Tensor

    def __init__(self, steps: Preprocessing) -> None:
        super().__init__()
        self.steps = steps
        for name, values in (("mean", steps.mean), ("std", steps.std)):
            column = torch.tensor(values, dtype=torch.float32).view(-1, 1, 1)
            self.register_buffer(name, column, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        """Map RGB (..., 3, y, x), as uint8 or as floats in [0, 1], to model inputs."""
        steps = self.steps
        x = pixels.flatten(0, -4)
        if needs_plain_layout(x.device):
            x = x.contiguous()
        white = 255 if x.dtype == torch.uint8 else 1
        if steps.grey:
            red, green, blue = (channel.to(self.mean.dtype) for channel in x.split(1, dim=1))
            # The same sum as the usual luma, arranged so that every grey stays exact.
            x = green.add(red - green, alpha=_LUMA[0]).add(blue - green, alpha=_LUMA[2])
        x = x.to(self.mean.dtype) / white
        if steps.size is not None and x.shape[-2:] != tuple(steps.size):
            # Bicubic filters overshoot, which an 8-bit resize would clip.
            x = functional.interpolate(x, steps.size, mode=steps.interpolation, antialias=True).clamp(0, 1)
        if steps.standardise:
            std, mean = torch.std_mean(x, dim=(2, 3), keepdim=True, correction=0)
            x = (x - mean) / (std + 1e-6)
        return ((x - self.mean) / self.std).unflatten(0, pixels.shape[:-3])


class Network(nn.Module):
    """A model with its preprocessing and its loss. The loops know models only through this class."""

    def __init__(
        self,
        model: nn.Module,
        task: TaskInfo,
        preprocessing: Preprocessing | None = None,
        *,
        cuda_graph: bool = False,
    ) -> None:
        super().__init__()
        self.model = model
        self.task = task
        self.presentation: Presentation = getattr(model, "presentation", "scene")
        self.preprocess = Preprocessor(preprocessing or getattr(model, "preprocessing", Preprocessing()))
        self.look_up: Callable[[Tensor], Tensor] | None = None
        """Gives what `model.encode` would for uint8 images, without repeating the work."""
        self.cuda_graph = cuda_graph
        """Whether its training steps may be replayed, as `Card.cuda_graph` says."""

    @property
    def one_image(self) -> bool:
        """Whether a batch is (batch, 3, y, x), with no axis for the images of a trial."""
        return self.presentation == "scene" and not self.task.image_per_choice

    @property
    def judges_each_choice(self) -> bool:
        """Whether the model sees each choice's image alone, as `choices` describes."""
        return self.presentation == "scene" and self.task.image_per_choice

    def forward(self, pixels: Tensor) -> Tensor:
        """Return (batch, answer) logits for RGB images, as uint8 or as floats in [0, 1]."""
        return self.reason(self.encode(pixels)) if self.look_up else self.answer(self.preprocess(pixels))

    def answer(self, inputs: Tensor) -> Tensor:
        """Return the logits for inputs that are preprocessed already."""
        return score_choices(self.model, inputs, self.task) if self.judges_each_choice else self.model(inputs)

    def encode(self, pixels: Tensor) -> Tensor:
        """Run the frozen part of a model that has one. The result has one row for each trial."""
        if self.look_up:
            return self.look_up(pixels.flatten(0, -4)).unflatten(0, pixels.shape[:-3])
        model: Any = self.model
        inputs = self.preprocess(pixels)
        if self.judges_each_choice:
            return model.encode(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2])
        return model.encode(inputs)

    def reason(self, encoding: Tensor) -> Tensor:
        """Return the logits for what `encode` returned."""
        model: Any = self.model
        return (
            score_choices(model.reason, encoding, self.task)
            if self.judges_each_choice
            else model.reason(encoding)
        )

    def loss(self, pixels: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean loss of a batch, and its logits."""
        own_loss = getattr(self.model, "loss", None)
        # A model's own loss needs a label for each image, and no image is odd by itself.
        if own_loss is None or (self.task.odd_image and self.judges_each_choice):
            logits = self(pixels)
            return functional.cross_entropy(logits, labels), logits
        if self.judges_each_choice:
            classifying = getattr(self.model, "classifying", True)
            return choice_loss(own_loss, self.preprocess(pixels), labels, classifying=classifying)
        return own_loss(self.preprocess(pixels), labels)

    def start_epoch(self, epoch: int) -> None:
        """Enter training mode, and tell the model which epoch begins."""
        self.train()
        if (hook := getattr(self.model, "start_epoch", None)) is not None:
            hook(epoch)

    def example_pixels(self, n: int) -> Tensor:
        """Return `n` trials of seeded sparse ink, in the shape and layout that real batches have."""
        by_object = self.presentation in ("objects", "centred-objects")
        views = () if self.one_image else (self.task.n_objects if by_object else self.task.n_answers,)
        shape = (n, *views, self.task.height, self.task.width, 1)
        blank = torch.rand(shape, generator=torch.Generator().manual_seed(0)) > 0.02
        return (blank.to(torch.uint8) * 255).repeat_interleave(3, -1).movedim(-1, -3)
