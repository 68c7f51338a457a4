"""Training on stored outputs of a frozen encoder."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from cogrel._support.console import progress
from cogrel.training.batches import Batch, PixelFeed, in_order
from cogrel.training.step import Stepper


class EncodedFeed:
    """Encodes each trial `draws` times, with fresh noise and augmentation, and then samples among them."""

    def __init__(self, pixels: PixelFeed, stepper: Stepper, draws: int, rng: Generator | None) -> None:
        self.sizes, self._device = pixels.sizes, pixels.device
        self.rng_state: Mapping[str, Any] = {}
        network = pixels.network.eval()
        self._reason = network.reason
        self._draws, self._starts = draws, np.cumsum([0, *self.sizes])
        self._labels = torch.from_numpy(np.concatenate([trials.labels for trials in pixels.sets]))
        encodings, batch_size = [], stepper.micro_batch or stepper.recipe.batch_size
        with progress("Encoding", draws * len(self._labels)) as advance:
            for inputs, labels in pixels.load(in_order(self.sizes, batch_size) * draws, rng):
                encodings.append(stepper.encode(inputs).cpu())
                advance(len(labels))
        self._encodings = torch.cat(encodings).unflatten(0, (draws, -1))

    def load(self, batches: Sequence[Batch], rng: Generator | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        for source, indices in batches:
            rows = torch.from_numpy(self._starts[source] + indices)
            draws = 0 if rng is None else torch.from_numpy(rng.integers(self._draws, size=len(rows)))
            self.rng_state = rng.bit_generator.state if rng else {}
            inputs, labels = self._encodings[draws, rows], self._labels[rows]
            if pinned := self._device.type == "cuda":
                inputs, labels = inputs.pin_memory(), labels.pin_memory()
            yield inputs.to(self._device, non_blocking=pinned), labels.to(self._device, non_blocking=pinned)

    def loss(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        logits = self._reason(inputs)
        return functional.cross_entropy(logits, labels), logits
