"""Which trials make each batch, and getting them to the device ahead of time."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any, NamedTuple, Protocol

import loky
import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from cogrel._support.errors import CogrelError
from cogrel.models.network import Network

_FLIP_AXES = {"flip-vertical": 1, "flip-horizontal": 2}
_AHEAD, _MOST_THREADS = 2, 4
_Unpacked = tuple[list[Tensor], Mapping[str, Any]]


class _Flips(NamedTuple):
    """Whether each trial is flipped along each axis, and the generator's state once that was drawn."""

    chosen: NDArray[np.bool_]
    rng_state: Mapping[str, Any]


class TrialSet(Protocol):
    """Labelled trials."""

    labels: NDArray[np.int64]

    def images(self, indices: NDArray[np.int64]) -> NDArray[np.uint8]:
        """Return (trial, image, y, x, channel). A set that is trained on with jitter also takes `rng`."""


class Pooled:
    """Several sets as one, so that a batch can mix them."""

    def __init__(self, sets: Sequence[TrialSet]) -> None:
        self._sets = sets
        self._starts = np.cumsum([0, *(len(trials.labels) for trials in sets)])
        self.labels = np.concatenate([trials.labels for trials in sets])
        if len({trials.images(np.arange(1)).shape for trials in sets}) > 1:
            raise CogrelError("Images of different sizes cannot share a batch. Set mix_families=false.")

    def images(self, indices: NDArray[np.int64], **moves: Any) -> NDArray[np.uint8]:
        sources = np.searchsorted(self._starts, indices, side="right") - 1
        parts = [
            self._sets[source].images(indices[sources == source] - self._starts[source], **moves)
            for source in np.unique(sources)
        ]
        # The parts are sorted by source, so this puts the trials back in the order of `indices`.
        return np.concatenate(parts)[sources.argsort(kind="stable").argsort()]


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


def feed_threads(device: torch.device, augment: Sequence[str]) -> int:
    """Unpacking runs on several cores at once. Jitter cannot, since it takes its random numbers in order."""
    if device.type == "cpu" or "jitter" in augment:
        return 1
    return max(1, min(_MOST_THREADS, loky.cpu_count() - 1))


class PixelFeed:
    """Unpacks `uint8` batches in threads, while the device works on the one before."""

    def __init__(
        self, network: Network, sets: Sequence[TrialSet], device: torch.device, augment: Sequence[str] = ()
    ) -> None:
        self.sizes = [len(trials.labels) for trials in sets]
        self.network, self.sets, self.device, self._augment = network, sets, device, augment
        self._axes = [_FLIP_AXES[name] for name in augment if name in _FLIP_AXES]
        self.rng_state: Mapping[str, Any] = {}

    def load(self, batches: Sequence[Batch], rng: Generator | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        pending: deque[Future[_Unpacked]] = deque()
        n_threads = feed_threads(self.device, self._augment)
        with ThreadPoolExecutor(n_threads) as threads:
            for batch in batches:
                if "jitter" in self._augment:
                    pending.append(threads.submit(self._jitter, batch, rng))
                else:
                    pending.append(threads.submit(self._unpack, batch, self._draw_flips(batch, rng)))
                if len(pending) > _AHEAD + n_threads:
                    yield self._send(pending.popleft().result())
            while pending:
                yield self._send(pending.popleft().result())

    def loss(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.loss(inputs, labels)

    def _draw_flips(self, batch: Batch, rng: Generator | None) -> _Flips:
        if rng is None:
            return _Flips(np.zeros((len(self._axes), len(batch.indices)), np.bool_), {})
        return _Flips(rng.random((len(self._axes), len(batch.indices))) < 0.5, rng.bit_generator.state)

    def _jitter(self, batch: Batch, rng: Generator | None) -> _Unpacked:
        moves = {"rng": rng}
        images = self.sets[batch.source].images(batch.indices, **moves)
        return self._tensors(batch, images, self._draw_flips(batch, rng))

    def _unpack(self, batch: Batch, flips: _Flips) -> _Unpacked:
        return self._tensors(batch, self.sets[batch.source].images(batch.indices), flips)

    def _tensors(self, batch: Batch, images: NDArray[np.uint8], flips: _Flips) -> _Unpacked:
        # On a CPU, this thread flips for less than the training thread would.
        if self.device.type == "cpu":
            pixels = images.view((np.void, 3))
            for axis, chosen in zip(self._axes, flips.chosen, strict=True):
                for index in np.flatnonzero(chosen):
                    pixels[index] = np.flip(pixels[index], axis)
        arrays = images, self.sets[batch.source].labels[batch.indices], flips.chosen
        tensors = [torch.from_numpy(array) for array in arrays]
        if self.device.type == "cuda":
            tensors = [each.pin_memory() for each in tensors]
        return tensors, flips.rng_state

    def _send(self, unpacked: _Unpacked) -> tuple[Tensor, Tensor]:
        tensors, self.rng_state = unpacked
        images, labels, chosen = (t.to(self.device, non_blocking=self.device.type == "cuda") for t in tensors)
        if self.device.type != "cpu":
            images = flipped(images, self._axes, chosen)
        # Channels stay last in memory, which is the faster layout for convolutions.
        pixels = images.movedim(-1, -3)
        return pixels[:, 0] if self.network.one_image else pixels, labels


def flipped(images: Tensor, axes: Sequence[int], chosen: Tensor) -> Tensor:
    """Flip the chosen trials along each axis of a trial, without waiting for the device."""
    for axis, own in zip(axes, chosen, strict=True):
        images = torch.where(own.view(-1, 1, 1, 1, 1), images.flip(axis + 1), images)
    return images
