"""Training trials a second that the feed produces from one thread, with no network behind it.

Jittered tasks are also timed in their plain form, which builds every trial afresh each time it is shown.
On one thread of an AMD EPYC (Zen 4), that gives 3,016 trials a second for art/rmts and 1,532 for art/dist3.
"""

import os
import tempfile
import time
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from cogrel.stimuli.api import named_stream
from cogrel.stimuli.storage.jitter import training_trials
from cogrel.training.batches import PixelFeed, TrialSet, shuffled

TRIALS, BATCH = 4096, 32


def rates(trials: TrialSet, augment: tuple[str, ...], epochs: int) -> list[float]:
    network: Any = SimpleNamespace(one_image=False)
    feed, rng, found = (
        PixelFeed(network, [trials], torch.device("cpu"), augment),
        np.random.default_rng(0),
        [],
    )
    for _ in range(epochs):
        start = time.process_time()
        for _ in feed.load(shuffled([TRIALS], BATCH, rng), rng):
            pass
        found.append(TRIALS / (time.process_time() - start))
    return found


def row(task: str) -> str:
    stream = named_stream(task, None, None, 0, "train", 0, None)
    augment = stream.task.spec.augment
    trials = training_trials(stream, TRIALS, "scene", augment)

    def afresh(indices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.stack([trial.images() for trial in stream.trials(indices.tolist(), rng)])

    plain: Any = SimpleNamespace(labels=trials.labels, images=afresh)
    before = f"{max(rates(plain, augment, 2)):,.0f}" if "jitter" in augment else ""
    first, *later = rates(trials, augment, 4)
    return f"| `{task}` | {before} | {first:,.0f} | {max(later):,.0f} |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["COGREL_CACHE"]:
        print("| task | plain form | first epoch | later epochs |\n|---|--:|--:|--:|")
        for task in ("mts", "sd", "art/rmts", "art/dist3"):
            print(row(task), flush=True)
