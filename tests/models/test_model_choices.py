"""The one mechanism by which whole-image models answer multiple-choice problems."""

import dataclasses

import pytest
import torch
from torch import nn
from torch.nn import functional

from cogrel._support.errors import CogrelError
from cogrel.models.catalogue import Card
from cogrel.models.contract import TaskInfo
from cogrel.models.factory import find_architecture
from cogrel.models.validation import check_behaviour

FOUR = TaskInfo(name="four", n_answers=4, n_objects=9, height=16, width=16, image_per_choice=True)
LABELS = torch.tensor([2, 0, 3])


def flat(n_outputs):
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 16 * 16, n_outputs))


def sized(n_answers):
    return flat(n_answers)


@pytest.mark.parametrize("model", [flat(1), flat(2), sized], ids=["score", "two logits", "function"])
def test_each_choice_is_scored_alone(model):
    network = find_architecture(model).build(FOUR, {})
    check_behaviour("mine", network)
    pixels = network.example_pixels(3)
    assert pixels.shape == (3, 4, 3, 16, 16)
    assert not network.one_image
    alone = network.model(pixels[1, 2][None] / 255)[0]
    expected = alone[0] if len(alone) == 1 else alone[1] - alone[0]
    torch.testing.assert_close(network(pixels)[1, 2], expected)


def test_a_head_of_another_size_is_explained():
    with pytest.raises(CogrelError, match=r"mine: .*2 logits \(wrong, right\) or 1 score"):
        check_behaviour("mine", find_architecture(flat(4)).build(FOUR, {}))


def test_an_own_loss_is_kept_and_told_which_image_is_right():
    class Penalised(nn.Sequential):
        def loss(self, inputs, labels):
            self.told = labels
            return torch.tensor(7.0), self(inputs)

    network = find_architecture(Penalised(*flat(2))).build(FOUR, {})
    loss, logits = network.loss(network.example_pixels(3), LABELS)
    assert network.model.told.tolist() == [0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1]
    torch.testing.assert_close(loss, 7 + functional.cross_entropy(logits, LABELS))


def test_a_frozen_backbone_gives_the_same_answers_from_its_encodings():
    network = find_architecture(flat(5)).build(FOUR, {"backbone": "frozen"})
    pixels = network.example_pixels(3)
    encoding = network.encode(pixels)
    assert encoding.shape == (3, 4, 5)
    torch.testing.assert_close(network.reason(encoding), network(pixels))


def test_a_model_that_sees_objects_gets_the_whole_task():
    def by_object(task):
        model = nn.Sequential(nn.Flatten(), nn.Linear(task.n_objects * 3 * 16 * 16, task.n_answers))
        model.presentation = "objects"
        return model

    network = find_architecture(by_object).build(FOUR, {})
    assert network(network.example_pixels(3)).shape == (3, 4)


def test_a_recipe_narrows_from_pattern_to_suite():
    recipe = {
        "epochs": 1,
        "tasks": {"art/*": {"epochs": 2}},
        "suites": {"art-m9*": {"epochs": 3, "tasks": {"art/sd": {"epochs": 4}}}},
    }
    card = Card(description="", source="", recipe=recipe)
    asked = [("sd", ""), ("art/sd", "art-m0"), ("art/id", "art-m95"), ("art/sd", "art-m95")]
    assert [card.settings(task, "paper", suite) for task, suite in asked] == [
        {"epochs": n} for n in (1, 2, 3, 4)
    ]


def test_the_odd_image_is_the_one_furthest_from_the_others():
    task = dataclasses.replace(FOUR, n_objects=4, odd_image=True)
    network = find_architecture(sized).build(task, {})
    check_behaviour("mine", network)
    pixels = torch.zeros(3, 4, 3, 16, 16, dtype=torch.uint8)
    pixels[torch.arange(3), LABELS] = 255
    logits = network(pixels)
    assert logits.argmax(1).tolist() == LABELS.tolist()
    # One point is three times as far from the mean of four as the three that coincide.
    torch.testing.assert_close(logits.amax(1), 3 * logits.amin(1))
    with pytest.raises(CogrelError, match="fills in a missing choice"):
        tiny = {
            "width": 8,
            "depth": 1,
            "heads": 1,
            "decoder_width": 8,
            "decoder_depth": 1,
            "decoder_heads": 1,
        }
        find_architecture("mae").build(task, tiny | {"hidden_region": [0, 0, 8, 8]})
