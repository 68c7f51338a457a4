"""Linear decoding of trials' labels from their activations, on trials that the decoder has not seen."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cogrel.analysis.intervals import exact_interval

Folds = list[NDArray[np.bool_]]
"""Each marks the trials that are held out together."""
FOLDS = 5
_PENALTIES = np.logspace(-3, 2, 6)


def trial_folds(labels: NDArray[np.int64], numbers: NDArray[np.int64]) -> Folds:
    """Hold out trials by their numbers, since two conditions may draw one scene in two ways."""
    if np.bincount(labels).min() < FOLDS:
        return []
    splits = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(labels, labels, numbers)
    return _usable([np.isin(np.arange(len(labels)), held_out) for _, held_out in splits], labels)


def family_folds(labels: NDArray[np.int64], families: Sequence[str]) -> Folds:
    """Hold out whole families. There are no folds if a label would go with them."""
    groups = np.unique(families, return_inverse=True)[1] % FOLDS
    return _usable([groups == group for group in np.unique(groups)], labels)


def _usable(folds: Folds, labels: NDArray[np.int64]) -> Folds:
    whole = all(set(labels[~fold]) == set(labels) for fold in folds)
    return [fold for fold in folds if fold.any()] if whole else []


def decode(features: NDArray[np.float32], labels: NDArray[np.int64], folds: Folds) -> tuple[float, ...]:
    """Return the balanced accuracy of ridge regression and its 95% interval, or NaNs with no folds."""
    if not folds:
        return (np.nan,) * 3
    # What varies only by rounding would be standardised into noise, or into a trace of its batch.
    varies = np.ptp(features, axis=0) > 1e-5 * np.abs(features).max(axis=0)
    features = features[:, varies] if varies.any() else np.zeros((len(labels), 1), np.float32)
    guessed = np.empty_like(labels)
    for held_out in folds:
        # The penalty is chosen within the training trials, by leaving one out.
        ridge = RidgeClassifierCV(_PENALTIES * features.shape[1], class_weight="balanced")
        decoder = make_pipeline(StandardScaler(), ridge).fit(
            features[~held_out].astype(float), labels[~held_out]
        )
        guessed[held_out] = decoder.predict(features[held_out].astype(float))
    counts = np.bincount(labels)
    accuracy = float(np.mean(np.bincount(labels, guessed == labels) / counts))
    # Classes count equally, so unequal ones are worth fewer trials.
    return accuracy, *exact_interval(accuracy, round(len(counts) ** 2 / np.sum(1 / counts)))
