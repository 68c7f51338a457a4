"""One batch, split into as many passes as memory needs."""

from collections.abc import Callable

import torch
from torch import Tensor

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel.models.network import Network
from cogrel.models.recipe import Recipe

LossFunction = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


class Stepper:
    """Runs batches through a network. Nothing here waits for the device."""

    def __init__(
        self, network: Network, recipe: Recipe, device: torch.device, capacity: int | None = None
    ) -> None:
        self.network, self.recipe, self.device = network, recipe, device
        self.micro_batch = recipe.micro_batch
        self._capacity = capacity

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
        return self._in_parts(backward, inputs, labels)

    def measure(self, loss_of: LossFunction, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the batch's mean loss and its logits, with no gradient."""

        def forward(part: Tensor, part_labels: Tensor) -> tuple[Tensor, Tensor]:
            with torch.no_grad(), self._autocast():
                loss, logits = loss_of(part, part_labels)
            return loss * (len(part) / len(inputs)), logits.detach()

        return self._in_parts(forward, inputs, labels)

    def _split(self, micro_batch: int, batch: int) -> None:
        """Use smaller passes from now on, and say so."""
        self.micro_batch = micro_batch
        say(
            f"A batch of {batch} does not fit in memory, so it is split into passes of up to {micro_batch}, "
            "with accumulated gradients. Only batch statistics differ."
        )

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.precision == "bf16")

    def _in_parts(self, run: LossFunction, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        while True:
            n_parts = -(-len(inputs) // (self.micro_batch or len(inputs)))
            self.network.zero_grad()
            try:
                parts = list(map(run, inputs.tensor_split(n_parts), labels.tensor_split(n_parts)))
            except torch.OutOfMemoryError:
                largest = -(-len(inputs) // n_parts)
                if largest == 1:
                    raise CogrelError(
                        f"One trial does not fit in the memory of {self.device}. "
                        "Try --set precision=bf16, a smaller model, or another device."
                    ) from None
                self._split(-(-largest // 2), len(inputs))
            else:
                losses, logits = zip(*parts, strict=True)
                return torch.stack(losses).float().sum(), torch.cat(logits).float()
