"""The sets of trials that a frozen backbone must see, and how long that will take."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from cogrel._presentation import Presentation
from cogrel.protocols.conditions import Condition
from cogrel.stimuli.stream import TrialStream
from cogrel.subjects.embeddings import Embeddings, done_file


class Shown(NamedTuple):
    """Some trials, as a backbone is shown them."""

    name: str
    n_images: int


def shown_stream(stream: TrialStream, n: int, presentation: Presentation) -> Shown:
    return Shown(f"{stream.key[:32]}-{presentation}-{n}", n * stream.layout.n_images(presentation))


def shown_condition(condition: Condition, n: int, presentation: Presentation) -> Shown:
    if condition.stream:
        return shown_stream(condition.stream, n, presentation)
    assert condition.folder
    return Shown(condition.key[:32], n * len(condition.folder.items[0].files))


class EmbeddingCost(NamedTuple):
    """One backbone's speed, and the sets that the study has counted for it so far."""

    folder: Path | None
    seconds_an_image: float
    counted: set[str]

    def seconds(self, sets: Iterable[Shown]) -> float:
        """Estimate the sets that neither the cache nor an earlier run of the study will have."""
        sizes = dict(sets)
        if self.folder:
            new = [name for name in sizes.keys() - self.counted if not done_file(self.folder, name).exists()]
            self.counted.update(sizes)
            sizes = {name: sizes[name] for name in new}
        return self.seconds_an_image * sum(sizes.values())


def embedding_cost(embeddings: Embeddings, measured: dict[str, Any]) -> EmbeddingCost:
    folder = embeddings.folder
    if not folder or str(folder) not in measured:
        measured[str(folder)] = EmbeddingCost(folder, embeddings.seconds_an_image(), set())
    return measured[str(folder)]
