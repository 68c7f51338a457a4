"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cogrel._console import progress, say
from cogrel._errors import CogrelError
from cogrel._files import atomic
from cogrel.training.batches import Feed, PixelFeed, TrialSet, shuffled
from cogrel.training.device import seeded
from cogrel.training.drift import cosines, trained_weights
from cogrel.training.encodings import EncodedFeed
from cogrel.training.schedule import learning_rate, make_optimiser
from cogrel.training.step import Stepper
from cogrel.training.testing import score

Epoch = dict[str, float]
"""One row of a learning curve."""

_CHECKPOINT_VERSION = 1


class Training:
    """Trains a network by its recipe. The seed and the epoch decide all that is random in that epoch."""

    def __init__(
        self,
        stepper: Stepper,
        train_sets: Sequence[TrialSet],
        validation_sets: Sequence[TrialSet],
        *,
        seed: int,
        augment: Sequence[str] = (),
        checkpoint: Path | None = None,
    ) -> None:
        self._stepper, self._seed, self._checkpoint = stepper, seed, checkpoint
        network, recipe, device = stepper.network, stepper.recipe, stepper.device
        train = PixelFeed(network, train_sets, device, augment if recipe.augment else ())
        validation = PixelFeed(network, validation_sets, device)
        self._train: Feed = train
        self._validation: Feed = validation
        if recipe.cached_draws:
            batch_size = stepper.micro_batch or recipe.batch_size
            with seeded(device, seed, "encodings"):
                self._train = EncodedFeed(train, recipe.cached_draws, batch_size, np.random.default_rng(seed))
                self._validation = EncodedFeed(validation, 1, batch_size, None)
        self._loss = torch.compile(self._train.loss) if recipe.compile else self._train.loss
        self._optimiser = make_optimiser(network, recipe)
        self._best: dict[str, Tensor] = {}
        self._initial: dict[str, Tensor] | None = None
        self.curve: list[Epoch] = []
        if checkpoint is not None and checkpoint.exists():
            self._resume(checkpoint)

    def epochs(self) -> Iterator[Epoch]:
        """Train, yielding after each epoch. The network ends with the weights that the recipe keeps."""
        network, recipe = self._stepper.network, self._stepper.recipe
        while not self._finished():
            number = len(self.curve) + 1
            total = sum(self._train.sizes) + sum(self._validation.sizes)
            with (
                seeded(self._stepper.device, self._seed, number),
                progress(f"Epoch {number}/{recipe.epochs}", total) as advance,
            ):
                self.curve.append(self._epoch(number, advance))
            if recipe.keep != "last" and self.kept_epoch == number:
                self._best = {key: value.to("cpu", copy=True) for key, value in network.state_dict().items()}
            if self._checkpoint is not None:
                self._save(self._checkpoint)
            yield self.curve[-1]
        if self._best:
            network.load_state_dict(self._best)
        network.eval()

    @property
    def kept_epoch(self) -> int:
        """The number of the epoch whose weights are kept."""
        column, sign = {
            "last": ("epoch", 1),
            "best-accuracy": ("validation_accuracy", 1),
            "best-loss": ("validation_loss", -1),
        }[self._stepper.recipe.keep]
        return int(max(self.curve, key=lambda epoch: sign * epoch[column])["epoch"])

    def _finished(self) -> bool:
        recipe = self._stepper.recipe
        if self.curve and self.curve[-1]["validation_accuracy"] > (recipe.stop_accuracy or math.inf):
            return True
        return len(self.curve) >= recipe.epochs

    def _epoch(self, number: int, advance: Callable[[int], None]) -> Epoch:
        stepper, recipe, start = self._stepper, self._stepper.recipe, time.perf_counter()
        rng = np.random.default_rng([self._seed, number])
        batches = shuffled(self._train.sizes, recipe.batch_size, rng)
        history = [epoch["validation_loss"] for epoch in self.curve]
        totals = torch.zeros(2, device=stepper.device)
        stepper.network.start_epoch(number - 1)
        for step, (inputs, labels) in enumerate(self._train.load(batches, rng), (number - 1) * len(batches)):
            rate = learning_rate(recipe, step, len(batches), history)
            self._optimiser.param_groups[0]["lr"] = rate
            loss, logits = stepper.accumulate(self._loss, inputs, labels)
            if self._initial is None:
                # Lazy layers have no weights until their first pass.
                self._initial = trained_weights(stepper.network.model)
            if recipe.clip_norm:
                torch.nn.utils.clip_grad_norm_(stepper.network.parameters(), recipe.clip_norm)
            self._optimiser.step()
            totals += torch.stack([loss * len(labels), (logits.argmax(1) == labels).sum()])
            advance(len(labels))
        seen = sum(len(batch.indices) for batch in batches)
        train_loss, train_accuracy = (total / seen for total in totals.tolist())
        if not math.isfinite(train_loss):
            raise CogrelError(
                f"The training loss became {train_loss} in epoch {number}. Lower the rate with "
                f"--set learning_rate={recipe.learning_rate / 10:g}, or try --set clip_norm=1."
            )
        validation = score(stepper, self._validation, advance, with_loss=True)
        return {
            "epoch": number,
            "trials_seen": number * seen,
            "learning_rate": rate,
            "train_loss": train_loss,
            "train_accuracy": train_accuracy,
            "validation_loss": validation.loss,
            "validation_accuracy": validation.accuracy,
            "seconds": time.perf_counter() - start,
            **cosines(stepper.network.model, self._initial or {}),
        }

    def _save(self, path: Path) -> None:
        state: dict[str, Any] = {
            "version": _CHECKPOINT_VERSION,
            "network": self._stepper.network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "best": self._best,
            "initial": self._initial,
            "curve": self.curve,
        }
        with atomic(path) as partial, partial.open("wb") as file:
            torch.save(state, file)

    def _resume(self, path: Path) -> None:
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
        except Exception:  # A cut file fails in the zip reader, the unpickler or torch itself.
            say(f"{path} is damaged, so training starts again.")
            return
        if state["version"] > _CHECKPOINT_VERSION:
            raise CogrelError(f"{path}: was written by a later cogrel. Upgrade cogrel.")
        self._stepper.network.load_state_dict(state["network"])
        # Only the moments are restored: whether the optimiser is fused depends on today's device.
        groups = self._optimiser.state_dict()["param_groups"]
        self._optimiser.load_state_dict({"state": state["optimiser"]["state"], "param_groups": groups})
        self._best, self._initial, self.curve = state["best"], state["initial"], state["curve"]
        say(f"Resuming after epoch {len(self.curve)}.")
