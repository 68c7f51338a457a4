"""ESBN: an LSTM that never sees the objects, only the keys that it has bound to them in a memory.

Webb, Sinha & Cohen (2021), Emergent symbols through binding in external memory.
Puebla & Bowers (2024), Appendix A, released no code for it: the grey 128 px input is a reconstruction.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from cogrel._support.errors import CogrelError
from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.layers.context_norm import ContextNorm
from cogrel.models.layers.initialisation import xavier_lstm, zero_biases
from cogrel.models.layers.precision import full_precision, widen
from cogrel.models.option_checks import at_least


class BindingController(nn.Module):
    """Maps embeddings (batch, item, width) to (batch, out), through their dot products alone."""

    def __init__(self, out: int, *, hidden: int, key_width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTMCell(key_width + 1, hidden)
        self.key = nn.Linear(hidden, key_width)
        self.gate = nn.Linear(hidden, 1)
        self.head = nn.Linear(hidden, out)
        self.confidence_gain = nn.Parameter(torch.ones(1))
        self.confidence_bias = nn.Parameter(torch.zeros(1))
        zero_biases(self)
        xavier_lstm(self.lstm)
        nn.init.kaiming_normal_(self.key.weight, nonlinearity="relu")
        nn.init.xavier_normal_(self.gate.weight)
        nn.init.xavier_normal_(self.head.weight)

    def forward(self, items: Tensor) -> Tensor:
        with full_precision(items):
            items = widen(items)
            matches = items @ items.mT
            confidence = (self.confidence_gain * matches + self.confidence_bias).sigmoid()
            read = items.new_zeros(len(items), self.lstm.input_size)
            state = None
            keys: list[Tensor] = []
            for t in range(items.shape[1]):
                state = self.lstm(read, state)
                if keys:
                    memory = torch.cat([torch.stack(keys, dim=1), confidence[:, t, :t, None]], dim=2)
                    recalled = (matches[:, t, :t, None].softmax(1) * memory).sum(1)
                    read = self.gate(state[0]).sigmoid() * recalled
                keys.append(self.key(state[0]).relu())
            # One more step lets the last read reach the output.
            return self.head(self.lstm(read, state)[0])


class ESBN(nn.Module):
    """Sees a trial one object at a time, each on a grey canvas of its own.

    Parameters
    ----------
    presentation
        `centred-objects` moves each object to the middle of its canvas. `objects` leaves it where it was.
    resolution
        The side of the square to which each image is resized, in pixels.
    channels
        The number of channels in each convolution.
    encoder_depth
        The number of convolutions. Each halves the image.
    width
        The width of an object's embedding.
    hidden
        The number of units in the LSTM controller.
    key_width
        The width of each key in the memory.
    context_norm
        Whether to standardise each feature across the objects of a trial (context normalisation).
    context_size
        How many consecutive objects are normalised together. For example, 2 normalises each of the three
        pairs of RMTS separately. If unset, all the objects are normalised together.
    """

    presentation = "centred-objects"

    def __init__(
        self,
        task: TaskInfo,
        *,
        presentation: Literal["centred-objects", "objects"] = "centred-objects",
        resolution: int = 128,
        channels: int = 32,
        encoder_depth: int = 3,
        width: int = 128,
        hidden: int = 512,
        key_width: int = 256,
        context_norm: bool = True,
        context_size: int | None = None,
    ) -> None:
        super().__init__()
        at_least(1, channels=channels, encoder_depth=encoder_depth, width=width)
        at_least(1, hidden=hidden, key_width=key_width)
        at_least(2, context_size=context_size)
        at_least(2**encoder_depth, resolution=resolution)
        if presentation not in ("centred-objects", "objects"):
            raise CogrelError(
                f"The setting model.presentation is '{presentation}'. Use centred-objects or objects."
            )
        if context_size is not None and task.n_objects % context_size:
            raise CogrelError(
                f"The setting model.context_size is {context_size}. It must divide the {task.n_objects} "
                f"objects of {task.name}."
            )
        self.presentation = presentation
        self.preprocessing = Preprocessing(grey=True, size=(resolution, resolution))
        self.context_size = context_size

        self.encoder = nn.Sequential()
        for before in [1] + [channels] * (encoder_depth - 1):
            self.encoder.extend([nn.Conv2d(before, channels, 4, stride=2, padding=1), nn.ReLU(inplace=True)])
        flat = channels * (resolution // 2**encoder_depth) ** 2
        self.encoder.extend(
            [nn.Flatten(), nn.Linear(flat, 2 * width), nn.ReLU(), nn.Linear(2 * width, width), nn.ReLU()]
        )
        zero_biases(self.encoder)
        for layer in self.encoder:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self.norm = ContextNorm(width) if context_norm else nn.Identity()
        self.controller = BindingController(task.n_answers, hidden=hidden, key_width=key_width)

    def embed(self, objects: Tensor) -> Tensor:
        """Map (batch, object, 1, y, x) to the normalised embeddings (batch, object, width)."""
        batch, n_objects = objects.shape[:2]
        # Context normalisation turns any rounding that differs between two copies into a difference.
        with full_precision(objects):
            embeddings = self.encoder(objects.flatten(0, 1))
        contexts = embeddings.unflatten(0, (-1, self.context_size or n_objects))
        return self.norm(contexts).reshape(batch, n_objects, -1)

    def forward(self, objects: Tensor) -> Tensor:
        return self.controller(self.embed(objects))
