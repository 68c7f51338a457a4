import copy
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import cogrel
from cogrel.models.network import Network
from cogrel.models.recipe import Recipe
from cogrel.training.batches import PixelFeed, in_order, shuffled
from cogrel.training.loop import Training
from cogrel.training.schedule import learning_rate
from cogrel.training.step import Stepper
from cogrel.training.testing import Scores

CPU = torch.device("cpu")
TASK = cogrel.TaskInfo(name="toy", n_answers=2, n_objects=1, height=4, width=4)


@dataclass
class Toy:
    """Noise that is brighter under label 1."""

    n: int = 64
    flipped: bool = False

    def __post_init__(self):
        self.labels = np.arange(self.n) % 2
        noise = np.random.default_rng(0).integers(0, 100, (self.n, 1, 4, 4, 3))
        self.pixels = (noise + 150 * (self.labels ^ self.flipped).reshape(-1, 1, 1, 1, 1)).astype(np.uint8)

    def images(self, indices):
        return self.pixels[indices]


def network():
    torch.manual_seed(0)
    return Network(nn.Sequential(nn.Flatten(), nn.Linear(48, 2)), TASK, cogrel.Preprocessing(mean=(0.5,)))


def train(net, validation=None, capacity=None, **settings):
    stepper = Stepper(
        net, Recipe(**{"batch_size": 16, "epochs": 4, "stop_accuracy": None} | settings), CPU, capacity
    )
    return list(Training(stepper, [Toy()], [validation or Toy()], seed=0).epochs())


@given(st.integers(2, 200), st.integers(2, 70))
def test_an_epoch_shows_every_trial_once_and_none_alone(n, batch_size):
    batches = shuffled([n], batch_size, np.random.default_rng(0))
    assert sorted(np.concatenate([batch.indices for batch in batches])) == list(range(n))
    assert all(2 <= len(batch.indices) <= batch_size + 1 for batch in batches)


def test_short_epochs_show_every_trial_before_any_comes_twice():
    class Watched(Toy):
        def images(self, indices):
            shown.extend(indices.tolist())
            return super().images(indices)

    shown = []
    recipe = Recipe(batch_size=8, epoch_size=20, epochs=6, stop_accuracy=None, schedule="cosine")
    curve = list(Training(Stepper(network(), recipe, CPU), [Watched(64)], [Toy()], seed=0).epochs())
    assert [epoch["trials_seen"] for epoch in curve] == [24, 48, 72, 96, 120, 144] and len(shown) == 144
    assert sorted(shown[:64]) == sorted(shown[64:128]) == list(range(64)) and shown[:64] != shown[64:128]
    assert curve[-1]["learning_rate"] < recipe.learning_rate / 50


@given(st.lists(st.integers(1, 50), min_size=2, max_size=5), st.integers(1, 20))
def test_families_take_turns_with_full_batches(sizes, batch_size):
    batches = shuffled(sizes, batch_size, np.random.default_rng(0))
    assert [batch.source for batch in batches] == list(range(len(sizes))) * -(-max(sizes) // batch_size)
    assert {len(batch.indices) for batch in batches} == {batch_size}
    for source, size in enumerate(sizes):
        assert {i for batch in batches if batch.source == source for i in batch.indices} == set(range(size))


@pytest.mark.parametrize(
    ("augment", "axes"),
    [
        ([], [()]),
        (["flip-horizontal"], [(), (1,)]),
        (["flip-horizontal", "flip-vertical"], [(), (0,), (1,), (0, 1)]),
    ],
)
def test_only_the_tasks_flips_are_used_and_only_in_training(augment, axes):
    toy = Toy()
    feed = PixelFeed(network(), [toy], CPU, augment)
    ((shown, _),) = feed.load(in_order([64], 64), np.random.default_rng(0))
    found = {
        next(
            a
            for a in [(), (0,), (1,), (0, 1)]
            if np.array_equal(np.flip(original[0], a), image.movedim(0, -1))
        )
        for image, original in zip(shown, toy.pixels, strict=True)
    }
    assert found == set(axes)
    ((tested, _),) = feed.load(in_order([64], 64))
    assert np.array_equal(tested.movedim(1, -1), toy.pixels[:, 0])


def test_training_stops_once_validation_passes_the_criterion():
    wrong = network()
    wrong.model[1].weight.data.fill_(0.01)[1] *= -1
    accuracies = [epoch["validation_accuracy"] for epoch in train(wrong, epochs=50, stop_accuracy=0.99)]
    assert accuracies[-1] > 0.99 >= max(accuracies[:-1]) and len(accuracies) < 50


def test_the_best_epoch_can_be_kept():
    # Validation has the opposite rule, so the first epoch is the best.
    best, first = network(), network()
    train(best, Toy(flipped=True), keep="best-loss")
    train(first, epochs=1)
    torch.testing.assert_close(best.state_dict(), first.state_dict())


@pytest.mark.parametrize("schedule", ["step", "plateau", "cosine"])
def test_schedules_equal_those_of_torch(schedule):
    losses = [5, 4, 4, 4, 4, 3, 3, 3.5, 3, 3, 3, 3]
    recipe = Recipe(schedule=schedule, milestones=(2, 5), patience=2, epochs=12)
    optimiser = torch.optim.SGD([nn.Parameter(torch.ones(1))], recipe.learning_rate)
    kinds = torch.optim.lr_scheduler
    reference = {
        "step": lambda: kinds.MultiStepLR(optimiser, [2, 5]),
        "plateau": lambda: kinds.ReduceLROnPlateau(optimiser, patience=2),
        "cosine": lambda: kinds.CosineAnnealingLR(optimiser, 12),
    }[schedule]()
    for epoch, loss in enumerate(losses):
        assert learning_rate(recipe, 7 * epoch, 7, losses[:epoch]) == pytest.approx(
            optimiser.param_groups[0]["lr"]
        )
        optimiser.step()
        reference.step(*[loss] * (schedule == "plateau"))


class SmallMemory(nn.Sequential):
    def forward(self, images):
        if len(images) > 5:
            raise torch.OutOfMemoryError
        return super().forward(images)


@pytest.mark.parametrize("how", ["asked", "foreseen", "out of memory"])
def test_a_split_batch_gives_the_same_weights(capsys, how):
    whole, split = network(), network()
    train(whole, optimiser="sgd")
    if how == "out of memory":
        split.model = SmallMemory(*split.model)
    train(
        split,
        optimiser="sgd",
        micro_batch=5 if how == "asked" else None,
        capacity=5 if how == "foreseen" else None,
    )
    torch.testing.assert_close(split.state_dict(), whole.state_dict())
    assert ("does not fit in memory" in capsys.readouterr().err) == (how != "asked")


def test_a_step_never_waits_for_the_device():
    """Meta tensors hold no values, so reading one, as a synchronisation does, would fail."""
    net, meta = network().to("meta"), torch.device("meta")
    stepper = Stepper(net, Recipe(micro_batch=5), CPU)
    for inputs, labels in (feed := PixelFeed(net, [Toy()], meta)).load(in_order([64], 16)):
        loss, logits = stepper.accumulate(feed.loss, inputs, labels)
    assert loss.is_meta and logits.shape == (16, 2)


def test_bf16_learns():
    assert train(network(), precision="bf16", learning_rate=0.02)[-1]["validation_accuracy"] == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.early
def test_a_compiled_network_learns_the_same_weights():
    plain = network()
    compiled = copy.deepcopy(plain)
    train(plain)
    train(compiled, compile=True)
    torch.testing.assert_close(compiled.state_dict(), plain.state_dict())


def test_a_loss_that_is_not_finite_ends_the_run():
    with pytest.raises(cogrel.CogrelError, match="Lower the rate"):
        train(network(), learning_rate=3e38, optimiser="sgd")


def test_logits_that_are_not_numbers_are_no_response():
    scores = Scores(np.array([[0, 1], [np.nan, 0]], np.float32), np.array([1, 0]), 0)
    assert (scores.responses.tolist(), scores.accuracy) == ([1, -1], 0.5)
