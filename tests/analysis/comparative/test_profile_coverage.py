"""Intervals and tests on simulated studies, each with new conditions, subjects and trials.

The truth is the correlation, over very many such conditions, between profiles measured with these numbers
of subjects and trials. The true ceiling is that of a group's profile with its noise-free one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtri

from cogrel.analysis.comparative.profiles.correlations import correlation, difference
from cogrel.analysis.comparative.profiles.profile import CONDITIONS, OWN, Profile

MANY = 60_000
QUANTILES = ndtri((np.arange(40) + 0.5) / 40)


@dataclass(frozen=True)
class World:
    """Logits vary by condition with SD `spread`, by subject with SD 0.5 and by their interaction with 0.3."""

    conditions: int = 11
    rho: float = 0.6
    centre: float = 0
    spread: float = 0.6
    subjects: int = 12
    between: bool = False

    def logits(self, rng, k, correlations):
        return self.centre + self.spread * rng.multivariate_normal([0] * len(correlations), correlations, k).T

    def group(self, rng, logits, subjects=None):
        n, k = subjects or self.subjects, len(logits)
        ability = rng.normal(0, 0.5, (n, k if self.between else 1))
        return rng.binomial(20, expit(logits + ability + rng.normal(0, 0.3, (n, k)))) / 20

    def study(self, rng, k):
        ours, theirs = self.logits(rng, k, [[1, self.rho], [self.rho, 1]])
        return rng.binomial(400, expit(ours)) / 400, self.group(rng, theirs), theirs

    def truth(self, rng):
        """Return the true r and ceiling. Covariances are pooled over groups, whose abilities differ."""
        found = []
        for _ in range(200):
            model, group, logits = self.study(rng, MANY // 200)
            noise_free = expit(logits + np.hypot(0.5, 0.3) * QUANTILES[:, None]).mean(axis=0)
            found.append(np.cov([model, group.mean(axis=0), noise_free]))
        covariance = np.mean(found, axis=0)
        r = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
        return r[0, 1], r[1, 2]


def profile(scores, trials, between=False):
    """Summarise subjects by conditions, in a tenth of the time that a table of rows takes."""
    n, k = scores.shape
    covariance = np.cov(scores.T) / n * (np.eye(k) if between else 1)
    cells = pd.DataFrame({"mean": scores.mean(axis=0), "n": n, "trials": n * trials, "chance": 0.1})
    about = {"who": "", "kind": OWN, "over": CONDITIONS, "task": "t", "measure": "accuracy"}
    return Profile(cells=cells, covariance=covariance, subjects=n * k if between else n, **about)


def coverage(world, studies):
    rng = np.random.default_rng(0)
    (true_r, true_ceiling), covered = world.truth(rng), []
    for _ in range(studies):
        model, group, _ = world.study(rng, world.conditions)
        r = correlation(model, group.mean(axis=0))
        ceiling = profile(group, 20, between=world.between).ceiling(np.ones(world.conditions))
        covered.append([r.low <= true_r <= r.high, ceiling.low <= true_ceiling <= ceiling.high])
    return 100 * np.mean(covered, axis=0)


def nearer_rates(world, with_a, with_b, between_groups, sizes, studies=400):
    """Return the % of studies with p < .05, as cogrel tests them and with the groups' noise ignored."""
    rng, found = np.random.default_rng(0), []
    correlations = [[1, with_a, with_b], [with_a, 1, between_groups], [with_b, between_groups, 1]]
    for _ in range(studies):
        ours, *theirs = world.logits(rng, world.conditions, correlations)
        a, b = (profile(world.group(rng, own, n), 20) for own, n in zip(theirs, sizes, strict=True))
        values = rng.binomial(400, expit(ours)) / 400, a.means, b.means
        one, other = (group.ceiling(np.ones(world.conditions)) for group in (a, b))
        tested = min(one.low, other.low) > 0 and difference(*values, one.value / other.value).p < 0.05
        found.append([tested, difference(*values).p < 0.05])
    return 100 * np.mean(found, axis=0)


def test_intervals_cover_the_truth():
    of_r, of_ceiling = coverage(World(), 1000)
    print(f"\nr {of_r:.1f}, ceiling {of_ceiling:.1f}")
    assert 92 <= of_r <= 98 and 92 <= of_ceiling <= 98


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [
        World(rho=0),
        World(conditions=6),
        World(conditions=40, rho=0.9),
        World(subjects=3),
        World(between=True),
        World(centre=2.5, spread=1),
    ],
    ids=repr,
)
def test_the_coverage_in_the_docs(world):
    of_r, of_ceiling = coverage(world, 1000)
    print(f"\nr {of_r:.1f}, ceiling {of_ceiling:.1f}")
    assert 92 <= of_r <= 98 and 92 <= of_ceiling <= 98


@pytest.mark.slow
def test_the_error_rates_in_the_docs():
    equal = nearer_rates(World(), 0.7, 0.7, 0.5, (12, 12))
    noisier = nearer_rates(World(conditions=30, spread=0.4), 0.9, 0.9, 1, (40, 3))
    nearer = nearer_rates(World(), 0.9, 0.3, 0.3, (12, 12))
    print(f"\nequally near {equal[0]:.1f}; one group noisier {noisier.round(1)}; nearer {nearer[0]:.1f}")
    assert equal[0] <= 5 and noisier[0] <= 5 < noisier[1] and nearer[0] > 25
