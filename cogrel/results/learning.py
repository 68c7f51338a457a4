"""Whether a run learned what it was trained on. If not, its other scores are no test of generalisation."""

import csv
from pathlib import Path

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


def kept_accuracies(run: Path, keep: str) -> dict[str, float]:
    """Return the validation accuracy of the weights that each stage kept, by the slug of its name.

    That of the last stage is also under "". The result is empty if there is no curve to read.
    """
    column, sign = KEPT_BY[keep]
    stages: dict[str, list[dict[str, str]]] = {}
    try:
        with (run / CURVE).open(encoding="utf-8", newline="") as file:
            for epoch in csv.DictReader(file):
                stages.setdefault(slug(epoch.get("stage", "")), []).append(epoch)
        found = {
            name: float(max(epochs, key=lambda epoch: sign * float(epoch[column]))["validation_accuracy"])
            for name, epochs in stages.items()
        }
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return found | {"": found[next(reversed(found))]} if found else {}
