"""The one test loop."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cogrel.training.batches import Feed, in_order
from cogrel.training.step import Stepper


class Scores(NamedTuple):
    """What a network made of a set of trials, in their order."""

    logits: NDArray[np.float32]
    labels: NDArray[np.int64]
    loss: float

    @property
    def responses(self) -> NDArray[np.int64]:
        """The answer with the highest logit, or -1 where the logits are not numbers."""
        return np.where(np.isfinite(self.logits.max(axis=1)), self.logits.argmax(axis=1), -1)

    @property
    def probabilities(self) -> NDArray[np.float32]:
        return torch.from_numpy(self.logits).softmax(dim=1).numpy()

    @property
    def accuracy(self) -> float:
        return float((self.responses == self.labels).mean())


def score(stepper: Stepper, feed: Feed, advance: Callable[[int], None], *, with_loss: bool = False) -> Scores:
    """Show every trial once. The loss is optional, since some models need a decoder only for that."""
    network = stepper.network.eval()

    def answer_only(pixels: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        logits = network(pixels)
        return logits.new_zeros(()), logits

    losses, all_logits, all_labels = [], [], []
    for inputs, labels in feed.load(in_order(feed.sizes, stepper.recipe.batch_size)):
        loss, logits = stepper.measure(feed.loss if with_loss else answer_only, inputs, labels)
        losses.append(loss * len(labels))
        all_logits.append(logits)
        all_labels.append(labels)
        advance(len(labels))
    mean_loss = float(torch.stack(losses).sum()) / sum(feed.sizes)
    return Scores(torch.cat(all_logits).cpu().numpy(), torch.cat(all_labels).cpu().numpy(), mean_loss)
