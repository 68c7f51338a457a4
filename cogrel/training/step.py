"""One batch, split into as many passes as memory needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import torch
from torch import Tensor

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel.models.network import Network, out_of_memory
from cogrel.models.recipe import Recipe
from cogrel.training.replay import Replayer, can_replay

T = TypeVar("T")
LossFunction = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

_gpu_is_shared = ContextVar("gpu_is_shared", default=False)


@contextmanager
def shared_by(sharers: int, device: str) -> Iterator[None]:
    """On a GPU that other runs use too, fail when memory runs out, and do not split the batch.

    Splitting changes batch statistics and random draws, so a result would depend on what ran beside it.
    """
    token = _gpu_is_shared.set(sharers > 1 and device.startswith("cuda"))
    try:
        yield
    finally:
        _gpu_is_shared.reset(token)


class Stepper:
    """Runs batches through a network. Nothing here waits for the device."""

    def __init__(
        self, network: Network, recipe: Recipe, device: torch.device, capacity: int | None = None
    ) -> None:
        self.network, self.recipe, self.device = network, recipe, device
        self.micro_batch = recipe.micro_batch
        self._capacity = capacity
        replays = network.cuda_graph and can_replay(device)
        self._replayer = Replayer(network) if replays else None

    def accumulate(self, loss_of: LossFunction, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Leave the gradient of the batch's mean loss on the parameters. Return that loss and the logits."""

        def backward(part: Tensor, part_labels: Tensor) -> tuple[Tensor, Tensor]:
            with self._autocast():
                loss, logits = loss_of(part, part_labels)
            loss = loss * (len(part) / len(inputs))
            loss.backward()
            return loss.detach(), logits.detach()

        if self.micro_batch is None and self._capacity is not None and len(inputs) > self._capacity:
            self._split(self._capacity, len(inputs))
        if self._replayer and self.micro_batch is None:
            try:
                if replayed := self._replayer.replay(backward, (loss_of, self.recipe), inputs, labels):
                    return _joined([replayed])
            except Exception as error:
                if not out_of_memory(error):
                    raise
                self._replayer = None
        return _joined(self.in_parts(backward, inputs, labels))

    def measure(self, loss_of: LossFunction, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the batch's mean loss and its logits, with no gradient."""

        def forward(part: Tensor, part_labels: Tensor) -> tuple[Tensor, Tensor]:
            with torch.no_grad(), self._autocast():
                loss, logits = loss_of(part, part_labels)
            return loss * (len(part) / len(inputs)), logits.detach()

        return _joined(self.in_parts(forward, inputs, labels))

    def encode(self, inputs: Tensor) -> Tensor:
        """Return the output of the network's frozen part."""
        with torch.no_grad():
            return torch.cat(self.in_parts(self.network.encode, inputs))

    def _split(self, micro_batch: int, batch: int) -> None:
        """Use smaller passes from now on, and say so."""
        self.micro_batch = micro_batch
        say(
            f"A batch of {batch} does not fit in memory, so it is split into passes of up to {micro_batch}, "
            "with accumulated gradients. Only batch statistics differ."
        )

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.precision == "bf16")

    def in_parts(self, run: Callable[..., T], inputs: Tensor, *labels: Tensor) -> list[T]:
        """Run a batch whole, or in as many parts as memory needs."""
        while True:
            n_parts = -(-len(inputs) // (self.micro_batch or len(inputs)))
            self.network.zero_grad()
            try:
                return list(map(run, *(each.tensor_split(n_parts) for each in (inputs, *labels))))
            except Exception as error:
                if not out_of_memory(error):
                    raise
                if _gpu_is_shared.get():
                    raise CogrelError(
                        f"The run ran out of memory on {self.device}, which it shared."
                    ) from error
                if self._replayer:
                    # A recording holds memory of its own, which must not be what splits a batch.
                    self._replayer = None
                    continue
                largest = -(-len(inputs) // n_parts)
                if largest == 1:
                    raise CogrelError(
                        f"One trial does not fit in the memory of {self.device}. "
                        "Try --set precision=bf16, a smaller model, or another device."
                    ) from None
                self._split(-(-largest // 2), len(inputs))


def _joined(parts: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    losses, logits = zip(*parts, strict=True)
    return torch.stack(losses).float().sum(), torch.cat(logits).float()
