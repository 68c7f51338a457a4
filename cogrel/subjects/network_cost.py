"""The time, memory and disk space that training and testing a network will take."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import torch

from cogrel._presentation import Presentation
from cogrel._support.console import duration
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest
from cogrel.models.catalogue import small_form
from cogrel.models.contract import TaskInfo
from cogrel.models.recipe import Recipe
from cogrel.models.validation import check_behaviour
from cogrel.stimuli.storage.jitter import feed_seconds
from cogrel.stimuli.stream import TrialStream
from cogrel.subjects.embedding_cost import EmbeddingCost, Shown, embedding_cost, shown_condition, shown_stream
from cogrel.subjects.embeddings import attach_embeddings
from cogrel.subjects.interface import Assignment, Forecast, Subject
from cogrel.training.batches import feed_threads
from cogrel.training.cost import Cost, measure_cost
from cogrel.training.device import describe_device, seeded, to_device
from cogrel.training.step import Stepper

# A network that learns from pixels can need this many trials, though MTS takes far fewer.
_TRIALS_TO_LEARN = 200_000
_PATIENCE_SECONDS = 2 * 3600
# The share of a step's time above which the feed is worth a mention.
_FEED_LIMITS = 0.25
# A file of responses, as `benchmarks/results.py` measures it.
_BYTES_A_TEST, _BYTES_A_RESPONSE = 25_000, 10


class Measurement(NamedTuple):
    """Speed and size, measured on a throwaway copy of the network."""

    cost: Cost
    presentation: Presentation
    weight_bytes: int
    device: torch.device
    small_form: str | None
    embedding: EmbeddingCost | None = None
    """For a head on stored embeddings, whose `cost` leaves them out."""
    feed: float = 0
    """Seconds to produce one training trial's pixels, once `with_feed` has added them to `cost`."""

    def with_feed(self, stream: TrialStream, augment: Sequence[str], measured: dict[str, Any]) -> Self:
        """Add the time that a stream's pixels take to produce. A GPU works meanwhile, and a CPU cannot."""
        key = digest(["feed", stream.task.name, stream.family.name, self.presentation, "jitter" in augment])
        if key not in measured:
            measured[key] = feed_seconds(stream, self.presentation, augment)
        cost, feed = self.cost, measured[key] / feed_threads(self.device, augment)
        extra = feed if self.device.type == "cpu" else max(0, feed - cost.training)
        # Cached encodings save the feed too.
        saved = cost.encoding + extra if cost.encoding else 0
        slower = dataclasses.replace(
            cost, training=cost.training + extra, testing=cost.testing + extra, encoding=saved
        )
        return self._replace(cost=slower, feed=feed)

    def forecast(self, seconds: float, *, trains: bool, n_bytes: int, checkpoint_bytes: int = 0) -> Forecast:
        """Put a time into words, with a warning if this machine is too slow to train the network."""
        cost, rate = self.cost, 1 / self.cost.training
        words, warning = f"up to about {duration(seconds)} on {describe_device(self.device)}", ""
        if trains:
            words += f", measured at {rate:{',.0f' if rate > 10 else '.2g'}} training trials/s"
            if not cost.encoding and self.feed > _FEED_LIMITS * cost.training:
                words += f" (images can be supplied at {1 / self.feed:,.0f}/s)"
        else:
            words += " to test the stored weights"
        # With cached encodings, the heavy part is not repeated in each epoch.
        heavy = not cost.encoding and cost.training * _TRIALS_TO_LEARN > _PATIENCE_SECONDS
        if trains and heavy and self.device.type == "cpu":
            warning = (
                f"This model may be too heavy to learn on a CPU: {_TRIALS_TO_LEARN:,} trials would take "
                f"{duration(cost.training * _TRIALS_TO_LEARN)}. "
                "Chance after a short run says nothing; use a GPU"
                + (f", or its small form: --model {self.small_form}." if self.small_form else ".")
            )
        elif trains and self.small_form and self.device.type == "cpu":
            warning = f"This model is full size. Its small form suits a CPU: --model {self.small_form}."
        return Forecast(
            seconds=seconds,
            in_words=words,
            warning=warning,
            presentation=self.presentation,
            capacity=cost.capacity,
            gpu_bytes=None if self.embedding else cost.gpu_bytes,
            n_bytes=n_bytes,
            checkpoint_bytes=checkpoint_bytes,
        )


def measure_network(
    subject: Subject, task: TaskInfo, device: torch.device, measured: dict[str, Any], load_weights: bool
) -> Measurement:
    """Check a network against the contract and time it, unless one just like it is in `measured`."""
    architecture, recipe, options = subject.architecture, subject.recipe, subject.options
    # Only a user's own model can depend on a task's name.
    shape = dataclasses.replace(task, name="") if architecture.own is None else task
    passes = recipe.batch_size, recipe.micro_batch, recipe.precision, bool(recipe.cached_draws)
    key = digest([architecture.name, dataclasses.astuple(shape), options, passes, load_weights])
    if key not in measured:
        with seeded(device, "trial"):
            network = (architecture.build if load_weights else architecture.rebuild)(task, options)
            to_device(network, device)
            embeddings = attach_embeddings(network, architecture, options, device)
            check_behaviour(architecture.name, network)
            if embeddings:
                network.look_up = partial(_nothing, embeddings.layer.size)
            cost = measure_cost(Stepper(network, recipe, device))
        if recipe.cached_draws and not all(hasattr(network.model, name) for name in ("encode", "reason")):
            raise CogrelError(
                f"{architecture.name} has no frozen encoder whose output could be cached. "
                "Remove cached_draws."
            )
        if recipe.cached_draws and getattr(network.model, "loss", None):
            raise CogrelError(
                f"{architecture.name} has its own `loss`, which needs the images and not their cached "
                "encodings. Set cached_draws=0."
            )
        tensors = [value for value in network.state_dict().values() if isinstance(value, torch.Tensor)]
        n_bytes, smaller = sum(tensor.nbytes for tensor in tensors), small_form(architecture.built_in_name)
        embedding = embedding_cost(embeddings, measured) if embeddings else None
        measured[key] = Measurement(cost, network.presentation, n_bytes, device, smaller, embedding)
    return measured[key]


def _nothing(n_features: int, pixels: torch.Tensor) -> torch.Tensor:
    return torch.zeros(len(pixels), n_features, device=pixels.device)


def training_seconds(cost: Cost, recipe: Recipe, n_families: int, epochs: int) -> float:
    """Estimate the time of some epochs, with their validation."""
    n_train, n_validation = n_families * (recipe.train_size or 0), n_families * (recipe.validation_size or 0)
    n_epoch = recipe.epoch_trials(n_train)
    seconds = epochs * (cost.training * n_epoch + cost.testing * n_validation)
    if recipe.cached_draws:
        seconds -= epochs * cost.encoding * (n_epoch + n_validation)
        seconds += cost.encoding * (recipe.cached_draws * n_train + n_validation)
    return seconds


def _images(assignment: Assignment, recipe: Recipe) -> Iterator[Shown]:
    """Yield all that a frozen backbone will be shown. A flipped or jittered trial is another image."""
    for condition in assignment.protocol.conditions:
        if condition.name in assignment.test_sizes:
            yield shown_condition(condition, assignment.test_sizes[condition.name], "scene")
    for stage in () if assignment.stored else assignment.protocol.stages:
        own, augment = stage.recipe(recipe), stage.augment(recipe)
        yield from (shown_stream(stream, own.validation_size or 0, "scene") for stream in stage.validation)
        views = (own.cached_draws or own.epochs) if "jitter" in augment else 2 ** len(augment)
        for name, n_images in (shown_stream(stream, own.train_size or 0, "scene") for stream in stage.train):
            yield Shown(f"{name}-{assignment.folder.name}" if "jitter" in augment else name, views * n_images)


def forecast_run(
    assignment: Assignment, recipe: Recipe, measurement: Measurement, measured: dict[str, Any]
) -> Forecast:
    """Estimate what a run still needs if it does not stop early."""
    sizes, stages = assignment.test_sizes.values(), assignment.protocol.stages
    testing = measurement.cost.testing * sum(sizes)
    if measurement.embedding:
        testing += measurement.embedding.seconds(_images(assignment, recipe))
    responses = _BYTES_A_TEST * len(sizes) + _BYTES_A_RESPONSE * sum(sizes)
    if assignment.stored:
        return measurement.forecast(testing, trains=False, n_bytes=responses)
    training = 0.0
    for stage in stages:
        own = stage.recipe(recipe)
        fed = measurement.with_feed(stage.train[0], stage.augment(own), measured)
        training += training_seconds(fed.cost, own, len(stage.families), own.epochs)
    weights = measurement.weight_bytes * (1 + sum(bool(each.name and not each.shaping) for each in stages))
    # A checkpoint has the weights, two moments, the first weights and perhaps the best. Two are kept.
    checkpoint = measurement.weight_bytes * (4 if recipe.keep == "last" else 5)
    return fed.forecast(
        testing + training,
        trains=True,
        n_bytes=responses + weights,
        checkpoint_bytes=checkpoint * (2 + len(stages)),
    )
