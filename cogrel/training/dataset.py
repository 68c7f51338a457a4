"""Trials as a PyTorch dataset, for a user's own training loop."""

import operator
from typing import Any, get_args

import cloudpickle
import torch
from torch import Tensor
from torch.utils.data import Dataset

from cogrel._presentation import Presentation
from cogrel._support.errors import CogrelError, suggest
from cogrel.specs.library import Reference
from cogrel.stimuli.api import named_stream
from cogrel.stimuli.stream import Split, TrialStream


def dataset(
    task: Reference,
    family: Reference | None = None,
    *,
    n: int,
    seed: int | None = None,
    split: Split = "test",
    suite: Reference | None = None,
    run_seed: int = 0,
    condition: str | None = None,
    presentation: Presentation = "scene",
) -> Dataset[tuple[Tensor, int]]:
    """Return trials as a PyTorch dataset of (image, label) pairs, for a training loop of your own.

    They are the same trials that `trials` gives. An image is uint8 RGB with the shape (3, y, x), or
    (image, 3, y, x) if a trial has several. Each trial is drawn when it is asked for, and does not depend on
    the order or on the loader's workers. The dataset's attribute `answers` has the name of each label.

    Parameters
    ----------
    task, family, n, seed, split, suite, run_seed, condition
        As in `trials`. The default split is "test", so train on `split="train"`.
    presentation
        "scene" gives the whole trial. "objects" and "centred-objects" give one image for each object, which
        is left in its place or moved to the middle.
    """
    if not hasattr(n, "__index__") or n < 1:
        raise CogrelError(f"n is {n!r}. It must be a whole number, 1 or more.")
    if presentation not in get_args(Presentation):
        hint = suggest(presentation, get_args(Presentation))
        raise CogrelError(f"There is no presentation '{presentation}'. {hint}")
    return _Trials(named_stream(task, family, suite, seed, split, run_seed, condition), int(n), presentation)


class _Trials(Dataset[tuple[Tensor, int]]):
    def __init__(self, stream: TrialStream, n: int, presentation: Presentation) -> None:
        self._stream, self._n, self._presentation = stream, n, presentation
        self.answers = stream.answers
        # A spec that cannot be built should fail here, and not in a worker.
        self[0]

    def __len__(self) -> int:
        return self._n

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        trial = next(self._stream.trials([range(self._n)[operator.index(index)]]))
        images = torch.from_numpy(trial.images(self._presentation)).movedim(-1, 1).contiguous()
        one_image = self._presentation == "scene" and not self._stream.image_per_choice
        return images[0] if one_image else images, trial.label

    def __repr__(self) -> str:
        stream = self._stream
        return f"<{self._n:,} {stream.split} trials of {stream.task.name}, {stream.family.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers that are spawned, as on macOS and Windows, need the closures of its specs and plug-ins."""
        return _unpickled, (cloudpickle.dumps((self._stream, self._n, self._presentation)),)


def _unpickled(packed: bytes) -> _Trials:
    return _Trials(*cloudpickle.loads(packed))
