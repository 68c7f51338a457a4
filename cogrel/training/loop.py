"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cogrel._support.console import progress, say
from cogrel._support.errors import CogrelError
from cogrel.results.learning import KEPT_BY
from cogrel.training.batches import Batch, Feed, PixelFeed, Pooled, TrialSet, endless, shuffled
from cogrel.training.checkpoints import Checkpoints
from cogrel.training.device import random_states, seeded, set_random_states
from cogrel.training.drift import cosines, trained_weights
from cogrel.training.encodings import EncodedFeed
from cogrel.training.replay import plain_attributes
from cogrel.training.schedule import learning_rate, make_optimiser
from cogrel.training.signals import Held, held_signals
from cogrel.training.step import Stepper
from cogrel.training.testing import score

Epoch = dict[str, float]
"""One row of a learning curve."""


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
        self._stepper, self._seed = stepper, seed
        self._checkpoints = Checkpoints(checkpoint) if checkpoint else None
        self._held = Held()
        network, recipe, device = stepper.network, stepper.recipe, stepper.device
        if recipe.mix_families:
            train_sets = [Pooled(train_sets)]
        train = PixelFeed(network, train_sets, device, augment if recipe.augment else ())
        validation = PixelFeed(network, validation_sets, device)
        self._train: Feed = train
        self._validation: Feed = validation
        if recipe.cached_draws:
            with seeded(device, seed, "encodings"):
                self._train = EncodedFeed(train, stepper, recipe.cached_draws, np.random.default_rng(seed))
                self._validation = EncodedFeed(validation, stepper, 1, None)
        self._loss = torch.compile(self._train.loss) if recipe.compile else self._train.loss
        self._optimiser = make_optimiser(network, recipe)
        self._best: dict[str, Tensor] = {}
        self._initial: dict[str, Tensor] | None = None
        self.curve: list[Epoch] = []
        self.waited = self.trained = 0.0
        """This process's seconds in training batches: those spent waiting for data, and all of them."""
        self._resumed: dict[str, Any] | None = None
        if self._checkpoints and (state := self._checkpoints.load()):
            self._resume(state)

    def epochs(self) -> Iterator[Epoch]:
        """Train, yielding after each epoch. The network ends with the weights that the recipe keeps."""
        network, recipe = self._stepper.network, self._stepper.recipe
        while not self._finished():
            number = len(self.curve) + 1
            total = recipe.epoch_trials(sum(self._train.sizes)) + sum(self._validation.sizes)
            with held_signals() as self._held:
                with (
                    seeded(self._stepper.device, self._seed, number),
                    progress(f"Epoch {number}/{recipe.epochs}", total) as advance,
                ):
                    self.curve.append(self._epoch(number, advance))
                if recipe.keep != "last" and self.kept_epoch == number:
                    self._best = {k: value.to("cpu", copy=True) for k, value in network.state_dict().items()}
                self._save(None)
            yield self.curve[-1]
        if self._checkpoints:
            self._checkpoints.drop_previous()
        if self._best:
            network.load_state_dict(self._best)
        network.eval()

    @property
    def kept_epoch(self) -> int:
        """The number of the epoch whose weights are kept."""
        column, sign = KEPT_BY[self._stepper.recipe.keep]
        return int(max(self.curve, key=lambda epoch: sign * epoch[column])["epoch"])

    def _finished(self) -> bool:
        recipe = self._stepper.recipe
        if self.curve and self.curve[-1]["validation_accuracy"] > (recipe.stop_accuracy or math.inf):
            return True
        return len(self.curve) >= recipe.epochs

    def _batches(self, number: int, rng: np.random.Generator) -> list[Batch]:
        recipe, sizes = self._stepper.recipe, self._train.sizes
        if recipe.epoch_size is None:
            return shuffled(sizes, recipe.batch_size, rng)
        n = math.ceil(recipe.epoch_size / recipe.batch_size)
        return list(islice(endless(sizes, recipe.batch_size, self._seed), (number - 1) * n, number * n))

    def _epoch(self, number: int, advance: Callable[[int], None]) -> Epoch:
        stepper, recipe, start = self._stepper, self._stepper.recipe, time.perf_counter()
        rng = np.random.default_rng([self._seed, number])
        batches = self._batches(number, rng)
        history = [epoch["validation_loss"] for epoch in self.curve]
        totals, done, before = torch.zeros(2, device=stepper.device), 0, (number - 1) * len(batches)
        stepper.network.start_epoch(number - 1)
        if self._resumed:
            within, self._resumed = self._enter(self._resumed), None
            totals, done = within["totals"].to(stepper.device), within["batches"]
            rng.bit_generator.state = self._train.rng_state = within["augmentation"]
            start -= within["seconds"]
            advance(sum(len(batch.indices) for batch in batches[:done]))

        def position() -> dict[str, Any]:
            self._require_finite(float(totals[0]), number)
            return {
                "batches": done,
                "totals": totals,
                "seconds": time.perf_counter() - start,
                "augmentation": self._train.rng_state,
                "random": random_states(stepper.device),
                "attributes": plain_attributes(stepper.network),
            }

        for inputs, labels in self._timed(self._train.load(batches[done:], rng)):
            rate = learning_rate(recipe, before + done, len(batches), history)
            self._optimiser.param_groups[0]["lr"] = rate
            loss, logits = stepper.accumulate(self._loss, inputs, labels)
            if self._initial is None:
                # Lazy layers have no weights until their first pass.
                self._initial = trained_weights(stepper.network.model)
            if recipe.clip_norm:
                torch.nn.utils.clip_grad_norm_(stepper.network.parameters(), recipe.clip_norm)
            self._optimiser.step()
            totals += torch.stack([loss * len(labels), (logits.argmax(1) == labels).sum()])
            done += 1
            advance(len(labels))
            if self._held.arrived or (self._checkpoints and self._checkpoints.due):
                self._pause(position())
        seen, end = sum(len(batch.indices) for batch in batches), position()
        train_loss, train_accuracy = (total / seen for total in totals.tolist())

        def validated(n: int) -> None:
            advance(n)
            if self._held.arrived:
                self._pause(end)

        validation = score(stepper, self._validation, validated, with_loss=True)
        return {
            "epoch": number,
            "trials_seen": seen + (self.curve[-1]["trials_seen"] if self.curve else 0),
            "learning_rate": learning_rate(recipe, before + done - 1, len(batches), history),
            "train_loss": train_loss,
            "train_accuracy": train_accuracy,
            "validation_loss": validation.loss,
            "validation_accuracy": validation.accuracy,
            "seconds": time.perf_counter() - start,
            **cosines(stepper.network.model, self._initial or {}),
        }

    def _timed(self, loaded: Iterator[tuple[Tensor, Tensor]]) -> Iterator[tuple[Tensor, Tensor]]:
        asked = time.perf_counter()
        for batch in loaded:
            self.waited += time.perf_counter() - asked
            yield batch
            self.trained += (now := time.perf_counter()) - asked
            asked = now

    def _require_finite(self, loss: float, number: int) -> None:
        if not math.isfinite(loss):
            raise CogrelError(
                f"The training loss became {loss} in epoch {number}. Lower the rate with "
                f"--set learning_rate={self._stepper.recipe.learning_rate / 10:g}, or try --set clip_norm=1."
            )

    def _pause(self, position: dict[str, Any]) -> None:
        """Save within an epoch, and then stop if that has been asked for."""
        self._save(position)
        self._held.release()
        self._held.hold()

    def _save(self, position: dict[str, Any] | None) -> None:
        if self._checkpoints:
            state = {
                "network": self._stepper.network.state_dict(),
                "optimiser": self._optimiser.state_dict(),
                "micro_batch": self._stepper.micro_batch,
                "best": self._best,
                "initial": self._initial,
                "curve": self.curve,
                "within": position,
            }
            self._checkpoints.save(state)

    def _resume(self, state: dict[str, Any]) -> None:
        self._stepper.network.load_state_dict(state["network"])
        self._stepper.micro_batch = self._stepper.micro_batch or state.get("micro_batch")
        # Only the moments are restored: whether the optimiser is fused depends on today's device.
        groups = self._optimiser.state_dict()["param_groups"]
        self._optimiser.load_state_dict({"state": state["optimiser"]["state"], "param_groups": groups})
        self._best, self._initial, self.curve = state["best"], state["initial"], state["curve"]
        if (within := state.get("within")) and not self._finished():
            self._resumed = within | {"network": state["network"]}
            say(f"Resuming in epoch {len(self.curve) + 1}, after batch {within['batches']}.")
        elif within:
            raise CogrelError(f"Training has gone past epoch {len(self.curve)} already. Ask for more epochs.")
        else:
            say(f"Resuming after epoch {len(self.curve)}.")

    def _enter(self, within: dict[str, Any]) -> dict[str, Any]:
        """Go back to a moment within an epoch. The model's own `start_epoch` may have changed anything."""
        network = self._stepper.network
        network.load_state_dict(within.pop("network"))
        for name, module in network.named_modules():
            vars(module).update(within["attributes"].get(name, {}))
        set_random_states(within["random"], self._stepper.device)
        return within
