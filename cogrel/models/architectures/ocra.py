"""OCRA: a recurrent model that reads glimpses, groups them in capsules and redraws the image.

Adeli, Ahn & Zelinsky (2023), A brain-inspired object-based attention network for multiobject
recognition and visual reasoning. The sizes are those of Puebla & Bowers (2024).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.linalg import vector_norm
from torch.nn import functional

from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.layers.precision import full_precision, widen
from cogrel.models.option_checks import at_least, probability

_PRIMARY_WIDTH = 8
_CAPSULE_WIDTH = 16
_RECONSTRUCTION_WEIGHT = 60


class Glimpses(NamedTuple):
    """The windows that OCRA read, as (batch, step, 2): x then y, in pixels from the canvas's top left."""

    centres: Tensor
    extents: Tensor
    """The distance from the first filter's centre to the last one's."""


class Window(nn.Module):
    """A square grid of Gaussian filters, which a recurrent state places, scales and blurs."""

    offsets: Tensor
    pixels: Tensor

    def __init__(self, hidden: int, size: int, resolution: int) -> None:
        super().__init__()
        self.map = nn.Linear(hidden, 4)
        self.register_buffer("offsets", torch.arange(size) - (size - 1) / 2, persistent=False)
        self.register_buffer("pixels", torch.arange(1.0, resolution + 1), persistent=False)

    def place(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the filters' centres (batch, x or y, filter), with pixels counted from 1, and variance."""
        with full_precision(state):
            centre, log_variance, log_stride = self.map(widen(state))[:, :, None].split([2, 1, 1], dim=1)
        resolution = len(self.pixels)
        stride = (resolution - 1) / (len(self.offsets) - 1) * log_stride.exp()
        return (resolution + 1) / 2 * (centre + 1) + self.offsets * stride, log_variance.exp()

    def forward(self, state: Tensor) -> tuple[Tensor, ...]:
        """Return the filters along x and along y, each (batch, filter, pixel)."""
        centres, variance = self.place(state)
        exponent = (self.pixels - centres[..., None]).square() * (-0.5 / variance[..., None])
        # Far tails add nothing, and underflow is slow on a CPU.
        filters = exponent.clamp_min(-40).exp()
        return (filters * (filters.sum(-1, keepdim=True) + len(self.pixels) * 1e-8).reciprocal()).unbind(1)


def _squash(x: Tensor) -> Tensor:
    length = vector_norm(x, dim=-1, keepdim=True)
    return x * (length.square() / ((1 + length.square()) * (length + 1e-8)))


class Capsules(nn.Module):
    """Routes primary capsules to object capsules by agreement, with max-min normalisation."""

    def __init__(self, primary: int, capsules: int, rounds: int) -> None:
        super().__init__()
        self.rounds = rounds
        self.weight = nn.Parameter(0.01 * torch.randn(capsules, primary, _CAPSULE_WIDTH, _PRIMARY_WIDTH))

    def forward(self, primary: Tensor) -> Tensor:
        with full_precision(primary):
            votes = torch.einsum("jiod,bid->bjio", self.weight, widen(primary)).contiguous()
            with torch.no_grad():
                agreement = torch.zeros_like(votes[..., :1])
                coupling = agreement + 1 / len(self.weight)
                for _ in range(self.rounds - 1):
                    outputs = _squash((coupling * votes).sum(2, keepdim=True))
                    agreement = agreement + (outputs * votes).sum(3, keepdim=True)
                    low, high = agreement.amin(1, keepdim=True), agreement.amax(1, keepdim=True)
                    # Early agreements are minute, so the floor against 0 / 0 must be far smaller.
                    coupling = 0.01 + 0.99 * (agreement - low) / (high - low).clamp_min(1e-30)
            return _squash((coupling * votes).sum(2))


class OCRA(nn.Module):
    """Reads glimpses of a grey, inverted image. Its last capsules stand for the answers.

    Parameters
    ----------
    steps
        The number of glimpses. If unset, it is 10 for two objects, 20 for three and 30 for more.
    object_capsules
        The number of capsules that stand for objects, which are trained to be always on. If unset, it is 2
        for two objects, and otherwise the number of objects plus 2.
    resolution
        The side of the square to which each image is resized, in pixels.
    glimpse_size
        The side of a glimpse, in pixels.
    channels
        The number of channels in the convolutions that read a glimpse.
    hidden
        The number of units in each of the two LSTMs.
    primary_capsules
        The number of capsules in the first layer of capsules.
    routing_rounds
        The number of rounds of routing between the two layers of capsules.
    dropout
        The dropout rate after each convolution.
    eval_after_first_batch
        Whether dropout and batch statistics act only in the first batch of each epoch, as in the published
        scripts. If that batch is split to fit in memory, they act only in its first part. Set it to false to
        train in the ordinary way.
    start_wide
        Whether the untrained model's glimpses all cover the whole image.
    """

    def __init__(
        self,
        task: TaskInfo,
        *,
        steps: int | None = None,
        object_capsules: int | None = None,
        resolution: int = 128,
        glimpse_size: int = 18,
        channels: int = 32,
        hidden: int = 512,
        primary_capsules: int = 40,
        routing_rounds: int = 3,
        dropout: float = 0.2,
        eval_after_first_batch: bool = False,
        start_wide: bool = False,
    ) -> None:
        super().__init__()
        at_least(0, object_capsules=object_capsules)
        at_least(1, steps=steps, channels=channels, hidden=hidden)
        at_least(1, primary_capsules=primary_capsules, routing_rounds=routing_rounds)
        at_least(4, glimpse_size=glimpse_size, resolution=resolution)
        probability(dropout=dropout)
        # Both defaults give the published values for 2, 3, 4 and 6 objects.
        n = task.n_objects
        self.steps = 10 * min(max(n - 1, 1), 3) if steps is None else steps
        self.object_capsules = (n if n <= 2 else n + 2) if object_capsules is None else object_capsules
        self.task = task
        self.eval_after_first_batch = eval_after_first_batch
        self.preprocessing = Preprocessing(grey=True, size=(resolution, resolution), mean=(1.0,), std=(-1.0,))

        self.read_window = Window(hidden, glimpse_size, resolution)
        if start_wide:
            self.read_window.map.weight.data.mul_(0.1)
            self.read_window.map.bias.data.zero_()
        self.features = nn.Sequential()
        for before, kernel in ((1, 5), (channels, 3)):
            conv = nn.Conv2d(before, channels, kernel, padding=kernel // 2)
            # Pooling commutes with ReLU, and leaves it a quarter of the work.
            self.features.extend(
                [conv, nn.BatchNorm2d(channels), nn.MaxPool2d(2), nn.ReLU(), nn.Dropout(dropout)]
            )
        self.encoder = nn.LSTMCell(channels * (glimpse_size // 4) ** 2 + hidden, hidden)
        self.primary = nn.Linear(hidden, primary_capsules * _PRIMARY_WIDTH)
        capsules = self.object_capsules + task.n_answers
        self.capsules = Capsules(primary_capsules, capsules, routing_rounds)
        self.decoder = nn.LSTMCell(capsules * _CAPSULE_WIDTH, hidden)
        self.patch = nn.Linear(hidden, glimpse_size**2)
        self.write_window = Window(hidden, glimpse_size, resolution)

    def _look(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return each capsule's score, and the decoder's output before the first step and after each."""
        zeros = images.new_zeros(len(images), self.decoder.hidden_size)
        encoded = decoded = (zeros, zeros)
        outputs, lengths = [zeros], []
        for _ in range(self.steps):
            along_x, along_y = self.read_window(decoded[0])
            code = self.features((along_y @ images[:, 0] @ along_x.mT)[:, None]).flatten(1)
            encoded = self.encoder(torch.cat([code, decoded[0]], dim=1), encoded)
            capsules = self.capsules(self.primary(encoded[0]).unflatten(1, (-1, _PRIMARY_WIDTH)))
            decoded = self.decoder(capsules.flatten(1), decoded)
            outputs.append(decoded[0])
            lengths.append(vector_norm(capsules, dim=-1))
        totals = torch.stack(lengths).sum(0)
        return totals / totals.amax(1, keepdim=True).clamp_min(1e-30), outputs

    def _draw(self, outputs: Tensor) -> Tensor:
        """Map the decoder's outputs (step, batch, hidden) to the redrawn images."""
        size, resolution = len(self.write_window.offsets), len(self.write_window.pixels)
        patches = self.patch(outputs).unflatten(2, (size, size))
        # Accumulated step by step: drawing all steps at once would hold several copies of the image for each.
        canvas = self.write_window.pixels.new_zeros(outputs.shape[1], resolution, resolution)
        for output, patch in zip(outputs, patches, strict=True):
            along_x, along_y = self.write_window(output)
            canvas += (along_y.mT @ patch @ along_x).relu_()
        return canvas[:, None].clamp(0, 1)

    def _logits(self, scores: Tensor) -> Tensor:
        return scores[:, self.object_capsules :].clamp_min(1e-12).log()

    def forward(self, images: Tensor) -> Tensor:
        return self._logits(self._look(images)[0])

    def glimpses(self, images: Tensor) -> Glimpses:
        """Return where the model looks at each step, in pixels of the task's canvas."""
        before_steps = torch.stack(self._look(images)[1][:-1], dim=1)
        filters = self.read_window.place(before_steps.flatten(0, 1))[0].unflatten(0, before_steps.shape[:2])
        scale = filters.new_tensor([self.task.width, self.task.height]) / images.shape[-1]
        return Glimpses((filters.mean(-1) - 0.5) * scale, (filters[..., -1] - filters[..., 0]) * scale)

    def loss(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the error of the redrawn image plus the capsules' margin loss."""
        scores, outputs = self._look(images)
        if self.eval_after_first_batch:
            self.features.eval()
        absent, present = 0.5 * (scores - 0.1).relu().square(), (0.9 - scores).relu().square()
        n = self.object_capsules
        correct = labels[:, None] == torch.arange(self.task.n_answers, device=labels.device)
        margin = present[:, :n].sum(1) + 2 * torch.where(correct, present[:, n:], absent[:, n:]).sum(1)
        error = functional.mse_loss(self._draw(torch.stack(outputs[1:])), images)
        return _RECONSTRUCTION_WEIGHT * error + margin.mean(), self._logits(scores)
