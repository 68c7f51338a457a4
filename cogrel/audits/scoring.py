"""Training an observer, scoring it on unseen trials, and testing whether it beats chance."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier

from cogrel.analysis.intervals import exact_interval
from cogrel.audits.features import Array, Groups

FALSE_ALARM_RATE = 0.01
"""The family-wise error rate: a bound on the chance of any false flag for one task and family."""

_EDGES = (0.4, 0.6, 0.8)
"""Where the trials are cut into blocks. The first 40% are used only for training."""
_N_BLOCKS = len(_EDGES) + 1
_LEVELS = 128


@dataclass(frozen=True)
class ObserverScore:
    """An observer's accuracy on `n` unseen trials. `n_independent` is their effective sample size."""

    accuracy: float
    chance: float
    n: int
    n_independent: int

    @property
    def interval(self) -> tuple[float, float]:
        return exact_interval(self.accuracy, self.n_independent)

    @property
    def p(self) -> float:
        """The one-sided binomial probability of so high a score."""
        correct = int(self.accuracy * self.n_independent + 1e-6)
        return float(stats.binom.sf(correct - 1, self.n_independent, self.chance))


def blocks(labels: Array) -> Array:
    """Assign the trials to blocks at random, stratified by label."""
    order, block = np.random.default_rng(0).permutation(len(labels)), np.zeros(len(labels), int)
    for label in np.unique(labels):
        members = order[labels[order] == label]
        block[members] = np.searchsorted(_EDGES, (np.arange(len(members)) + 0.5) / len(members))
    return block


def cross_validate(
    features: Array, labels: Array, *, baseline: float = 0, dependence: int = 1, among: Array | None = None
) -> ObserverScore:
    """Score each block but the first with an observer that was trained on the blocks before it.

    In k-fold validation, trials help to predict each other, so the score varies more than a binomial.
    Training only on earlier blocks keeps each block a fresh test.

    If `features` has a row for each choice of each trial, the observer scores the choices one by one.
    With the mask `among`, it meets only those trials, and chance is still that of them all.
    """
    block, features = blocks(labels), _informative(features)
    chance = max(baseline, np.bincount(labels[block > 0]).max() / (block > 0).sum())
    met = np.ones(len(labels), np.bool_) if among is None else among
    features = features.reshape(len(labels), len(features) // len(labels), features.shape[1])
    respond = _choose if features.shape[1] > 1 else _classify
    correct = 0
    for step in range(1, _N_BLOCKS):
        past, now = met & (block < step), met & (block == step)
        if now.any():
            correct += int((respond(features[past], labels[past], features[now]) == labels[now]).sum())
    n = int((met & (block > 0)).sum())
    return ObserverScore(correct / max(1, n), float(chance), n, max(1, n // dependence))


def recombine(looks: Array, roles: Array, groups: Groups, labels: Array, *, whole: bool = False) -> Array:
    """Shuffle objects among trials that have the same answer and the same pattern of copies.

    Each object still says as much about the answer by itself, but comparing objects becomes useless.
    Objects stay in their block, or a copy could appear in both training and test. With `whole`, the
    first object of each image moves too, so that the choices of a trial have nothing in common either.
    """
    looks, rng, n_objects = looks.copy(), np.random.default_rng(0), looks.shape[1]
    block = blocks(labels).repeat(n_choices := len(looks) // len(labels))
    if n_choices > 1:
        labels = _is_right(labels, n_choices)
    distinct = [[len(set(row)) for row in roles[:, group].tolist()] for group in groups]
    table = np.column_stack([block, labels, *distinct, roles])
    # A kind with fewer trials than objects cannot be shuffled apart, so those are pooled: first by the
    # number of distinct objects in each group, and then by answer alone.
    for kept in (2 + len(groups), 2):
        kinds = _kinds(table)
        table[np.bincount(kinds)[kinds] < n_objects, kept:] = -1
    kinds = _kinds(table)
    order = np.lexsort((rng.random(len(kinds)), kinds))
    for start, end in pairwise([0, *np.cumsum(np.unique(kinds, return_counts=True)[1])]):
        members = order[start:end]
        for place in range(n_objects):
            looks[members, place] = looks[np.roll(members, place + whole), place]
    return looks


def _kinds(table: Array) -> Array:
    return np.unique(table, axis=0, return_inverse=True)[1].ravel()


def _informative(features: Array) -> Array:
    """Reduce each column to ranks, which is all that trees use, and drop the constant and repeated ones."""
    columns = {}
    for column in features.T:
        values, ranks, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(values) > _LEVELS:
            ranks = ((np.cumsum(counts) - counts) * _LEVELS // len(column))[ranks]
        if ranks.any():
            columns[ranks.tobytes()] = ranks
    return np.column_stack(list(columns.values())) if columns else features[:, :0]


def _is_right(labels: Array, n_choices: int) -> Array:
    return (labels[:, None] == np.arange(n_choices)).ravel()


def _classify(features: Array, labels: Array, unseen: Array) -> Array:
    if not features.shape[2] or len(np.unique(labels)) < 2:
        return np.full(len(unseen), np.bincount(labels, minlength=1).argmax())
    return _trained(features[:, 0], labels).predict(unseen[:, 0])


def _choose(features: Array, labels: Array, unseen: Array) -> Array:
    # Ties are broken at random, so that the position of the right choice is no help.
    scores = 1e-9 * np.random.default_rng(len(labels)).random(unseen.shape[:2])
    if features.shape[2] and len(labels):
        observer = _trained(np.concatenate(features), _is_right(labels, features.shape[1]))
        scores += observer.decision_function(np.concatenate(unseen)).reshape(scores.shape)
    return scores.argmax(axis=1)


def _trained(features: Array, labels: Array) -> HistGradientBoostingClassifier:
    observer = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=25,
        max_leaf_nodes=12,
        min_samples_leaf=min(20, max(2, len(labels) // 20)),
        l2_regularization=1,
        early_stopping=False,
        random_state=0,
    )
    return observer.fit(features, labels)
