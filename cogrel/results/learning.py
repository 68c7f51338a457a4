"""Whether a run learned what it was trained on, and how soon.

If it did not, its other scores are no test of generalisation.
"""

import csv
import math
from pathlib import Path
from typing import NamedTuple

from cogrel._support.files import slug

CURVE = "curve.csv"
KEPT_BY = {
    "last": ("epoch", 1),
    "best-accuracy": ("validation_accuracy", 1),
    "best-loss": ("validation_loss", -1),
}
"""For each value of the setting `keep`: the column of the curve that decides, and 1 if higher is better."""
_WAY_TO_PERFECT = 0.6


def learning_criterion(chance: float) -> float:
    """Return the accuracy that counts as having learned: 80% with two answers, and 70% with four."""
    return chance + _WAY_TO_PERFECT * (1 - chance)


def reaches_criterion(accuracy: float, chance: float) -> bool:
    return accuracy >= learning_criterion(chance) - 1e-9


class Acquisition(NamedTuple):
    """How one stage of training went."""

    accuracy: float
    """On the validation trials, with the weights that were kept."""
    criterion: float | None
    """The stage's own, if it states one."""
    epochs: list[tuple[float, float]]
    """The trials since the last stage that was tested, and the validation accuracy, after each epoch."""

    def outcome(self, chance: float) -> dict[str, float]:
        """Return its columns of the results."""
        own = self.criterion
        met = (n for n, value in self.epochs if (value > own if own else reaches_criterion(value, chance)))
        return {
            "validation_accuracy": self.accuracy,
            "criterion": own or round(learning_criterion(chance), 6),
            "trials_to_criterion": next(met, math.nan),
            "trials_trained": self.epochs[-1][0],
        }


ACQUISITION = ("validation_accuracy", "criterion", "trials_to_criterion", "trials_trained")


def read_stages(run: Path) -> dict[str, list[dict[str, str]]]:
    """Return the epochs of a run's curve, in order, by the slug of each stage's name."""
    stages: dict[str, list[dict[str, str]]] = {}
    with (run / CURVE).open(encoding="utf-8", newline="") as file:
        for epoch in csv.DictReader(file):
            stages.setdefault(slug(epoch.get("stage", "")), []).append(epoch)
    return stages


def read_acquisitions(run: Path, keep: str, criteria: list[float | None]) -> dict[str, Acquisition]:
    """Return how each tested stage went, by the slug of its name.

    `criteria` has one entry for each tested stage. Any earlier stages in the curve are shaping, and are left
    out. The last stage is also stored under "". The result is empty if there is no curve to read.
    """
    column, sign = KEPT_BY[keep]
    found, start = {}, 0.0
    try:
        stages = read_stages(run)
        for (name, epochs), criterion in zip([*stages.items()][-len(criteria) :], criteria, strict=False):
            kept = max(epochs, key=lambda epoch: sign * float(epoch[column]))
            curve = [(float(e["trials_seen"]) - start, float(e["validation_accuracy"])) for e in epochs]
            found[name] = found[""] = Acquisition(float(kept["validation_accuracy"]), criterion, curve)
            start += curve[-1][0]
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return found
