import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import cogrel


@pytest.mark.parametrize(
    ("task", "options", "shape"),
    [
        ("mts", {"split": "train", "seed": 3}, (3, 128, 128)),
        ("art/rmts", {"suite": "art-m50", "run_seed": 1}, (2, 3, 128, 128)),
        ({"extends": "sd", "canvas": [160, 120]}, {}, (3, 120, 160)),
    ],
)
def test_it_has_the_very_trials_in_any_order_and_after_pickling(task, options, shape):
    data, trials = cogrel.dataset(task, n=5, **options), list(cogrel.trials(task, n=5, **options))
    copy = pickle.loads(pickle.dumps(data))
    for index in (4, 0, np.int64(2), -2, torch.tensor(1)):
        for image, label in (data[index], copy[index]):
            assert (image.shape, image.dtype, label) == (shape, torch.uint8, trials[index].label)
            assert image.movedim(-3, -1).numpy().tobytes() == trials[index].images().tobytes()
    assert len(list(data)) == 5 and data.answers[label] == trials[1].answer


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:This process .* is multi-threaded")
def test_loader_workers_give_the_same_batches():
    data = cogrel.dataset("rmts", "arrows", n=8, presentation="centred-objects")
    alone, shared = (list(DataLoader(data, batch_size=2, num_workers=n)) for n in (0, 2))
    torch.testing.assert_close(alone, shared)
    assert alone[0][0].shape == (2, 6, 3, 128, 128)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "1 or more"),
        ({"n": 1e4}, "whole number"),
        ({"n": 1, "presentation": "object"}, "'objects'"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(cogrel.CogrelError, match=message):
        cogrel.dataset("sd", **options)


def test_a_trial_shows_its_answer_as_text():
    answers = {"<b>": [{"same": "pair"}], "<i>": [{"different": "pair"}]}
    shown = next(cogrel.trials({"objects": {"pair": {"count": 2}}, "answers": answers}, n=1))._repr_html_()
    assert "&lt;" in shown and "<b>" not in shown and "<i>" not in shown
