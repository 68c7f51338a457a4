import pytest
import torch

from cogrel.training import loop

# Answers "left" when the left candidate's ink is nearer the sample's. It has nothing to learn.
INK_MATCHER = """
    import torch
    from torch import nn

    class InkMatcher(nn.Module):
        recipe = {"train_size": 8, "validation_size": 4, "test_size": 10, "epochs": 1, "stop_accuracy": None}

        def __init__(self, n_answers, sign: float = 1):
            super().__init__()
            self.gain, self.sign = nn.Parameter(torch.ones(())), sign

        def forward(self, images):
            ink = (images.amin(1) < 1).float()
            top, left, right = ink[:, :64], ink[:, 64:, :64], ink[:, 64:, 64:]
            gaps = [(part.sum((1, 2)) - top.sum((1, 2))).abs() for part in (left, right)]
            return -self.sign * self.gain * torch.stack(gaps, 1) / 10
"""


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def matcher(write):
    return f"{write('matcher.py', INK_MATCHER)}:InkMatcher"


@pytest.fixture
def epochs_trained(monkeypatch):
    """Grows by one for every epoch of any run."""
    calls, real = [], loop.Training._epoch
    monkeypatch.setattr(loop.Training, "_epoch", lambda *args: calls.append(args[1]) or real(*args))
    return calls
