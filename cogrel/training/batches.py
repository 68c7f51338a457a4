"""Which trials make each batch, and getting them to the device ahead of time."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from cogrel.models.network import Network

_FLIP_AXES = {"flip-vertical": 1, "flip-horizontal": 2}
_AHEAD = 3
_Unpacked = tuple[Tensor, Tensor, Mapping[str, Any]]


class TrialSet(Protocol):
    """Labelled trials."""

    labels: NDArray[np.int64]

    def images(self, indices: NDArray[np.int64]) -> NDArray[np.uint8]:
        """Return (trial, image, y, x, channel). A set that is trained on with jitter also takes `rng`."""


class Batch(NamedTuple):
    """Trials of one set."""

    source: int
    indices: NDArray[np.int64]


class Feed(Protocol):
    """Sets of trials, as a network takes them."""

    sizes: list[int]
    rng_state: Mapping[str, Any]
    """That of `rng` just after the batch that was yielded last. `rng` itself may have run ahead."""

    def load(self, batches: Sequence[Batch], rng: Generator | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield inputs and labels on the device. `rng` is given in training, for augmentation."""

    def loss(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean loss and the logits."""


def in_order(sizes: Sequence[int], batch_size: int) -> list[Batch]:
    """Visit every trial once."""
    return [
        Batch(source, np.arange(start, min(start + batch_size, size)))
        for source, size in enumerate(sizes)
        for start in range(0, size, batch_size)
    ]


def shuffled(sizes: Sequence[int], batch_size: int, rng: Generator) -> list[Batch]:
    """Plan an epoch. Several sets take turns with full batches, and one that runs out is shuffled again."""
    if len(sizes) == 1:
        # Batch norm cannot train on one trial, so a lone last one joins the batch before it.
        cuts = range(batch_size, sizes[0] - (batch_size > 1), batch_size)
        return [Batch(0, indices) for indices in np.split(rng.permutation(sizes[0]), list(cuts))]
    rounds = -(-max(sizes) // batch_size)
    needed = rounds * batch_size
    orders = [np.concatenate([rng.permutation(size) for _ in range(-(-needed // size))]) for size in sizes]
    return [
        Batch(source, order[start : start + batch_size])
        for start in range(0, needed, batch_size)
        for source, order in enumerate(orders)
    ]


def endless(sizes: Sequence[int], batch_size: int, seed: int) -> Iterator[Batch]:
    """Pass over the sets again and again, each time in a new order."""
    for number in count():
        yield from shuffled(sizes, batch_size, np.random.default_rng([seed, 0, number]))


class PixelFeed:
    """Unpacks `uint8` batches in a thread, while the device works on the one before."""

    def __init__(
        self, network: Network, sets: Sequence[TrialSet], device: torch.device, augment: Sequence[str] = ()
    ) -> None:
        self.sizes = [len(trials.labels) for trials in sets]
        self.network, self.sets, self.device, self._augment = network, sets, device, augment
        self.rng_state: Mapping[str, Any] = {}

    def load(self, batches: Sequence[Batch], rng: Generator | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        pending: deque[Future[_Unpacked]] = deque()
        with ThreadPoolExecutor(1) as thread:
            for batch in batches:
                pending.append(thread.submit(self._unpack, batch, rng))
                if len(pending) > _AHEAD:
                    yield self._send(*pending.popleft().result())
            while pending:
                yield self._send(*pending.popleft().result())

    def loss(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.loss(inputs, labels)

    def _unpack(self, batch: Batch, rng: Generator | None) -> _Unpacked:
        trials = self.sets[batch.source]
        moves = {"rng": rng} if "jitter" in self._augment else {}
        images = trials.images(batch.indices, **moves)
        if rng is not None:
            pixels = images.view((np.void, 3))
            for name in filter(_FLIP_AXES.__contains__, self._augment):
                for index in np.flatnonzero(rng.random(len(images)) < 0.5):
                    pixels[index] = np.flip(pixels[index], _FLIP_AXES[name])
        inputs, labels = torch.from_numpy(images), torch.from_numpy(trials.labels[batch.indices])
        if self.device.type == "cuda":
            inputs, labels = inputs.pin_memory(), labels.pin_memory()
        return inputs, labels, rng.bit_generator.state if rng else {}

    def _send(self, images: Tensor, labels: Tensor, rng_state: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
        self.rng_state = rng_state
        pinned = self.device.type == "cuda"
        # Channels stay last in memory, which is the faster layout for convolutions.
        pixels = images.to(self.device, non_blocking=pinned).movedim(-1, -3)
        return pixels[:, 0] if self.network.one_image else pixels, labels.to(self.device, non_blocking=pinned)
