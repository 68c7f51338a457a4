import random

import pytest

import cogrel
from cogrel._support.errors import suggest
from cogrel.protocols.request import RECIPE_TYPES

KEYS = [*RECIPE_TYPES, "model.channels", "model.depth", "model.backbone"]


@pytest.mark.parametrize("option", ["weights", "layer", "width", "dropout", "size"])
def test_an_option_that_a_model_lacks_gets_its_valid_ones(option):
    with pytest.raises(cogrel.CogrelError, match=r"Use one of: model\.channels") as caught:
        cogrel.create_model("small-cnn", **{option: 1})
    assert "Did you mean" not in str(caught.value)


def test_a_key_that_an_object_lacks_gets_the_valid_ones(write):
    write("task.yaml", "kind: task\nextends: sd\nobjects:\n  first: {style: red}")
    with pytest.raises(cogrel.CogrelError, match=r"task.yaml:4: 'style'.*Use one of: .*\bat\b"):
        cogrel.trials("task.yaml", n=1)


@pytest.mark.parametrize("written", ["model.width", "weight", "batch_norm", "image_size", "seed", "", "-"])
def test_a_shared_word_is_no_misspelling(written):
    assert suggest(written, KEYS).startswith("Use one of")


@pytest.mark.parametrize("key", KEYS)
def test_one_slip_of_the_finger_is_traced_to_its_key(key):
    rng = random.Random(key)
    for _ in range(20):
        k = rng.choice([k for k in range(len(key) - 1) if key[k : k + 2].isalpha()])
        before, one, two, after = key[:k], key[k], key[k + 1], key[k + 2 :]
        for middle in (two + one, one, one + one + two, (one + two).upper()):
            assert suggest(before + middle + after, KEYS) == f"Did you mean '{key}'?"


@pytest.mark.parametrize(("written", "meant"), [("channels", "model.channels"), ("model.epochs", "epochs")])
def test_a_prefix_too_many_or_too_few_is_a_slip(written, meant):
    assert suggest(written, KEYS) == f"Did you mean '{meant}'?"
