"""Do 95% intervals cover the truth 95% of the time? Run the slow ones with -s to see the figures."""

import numpy as np
import pytest
from simulated_results import accuracies, results

from cogrel.analysis.stats import stats
from cogrel.analysis.stats.replicates import Grid, weighted_mean


def grid(counts, trials):
    names = [str(column) for column in range(counts.shape[1])]
    total = np.isfinite(counts).sum(axis=0) * trials + 4
    p = (np.nansum(counts, axis=0) + 2) / total
    return Grid(counts / trials, names, names, p * (1 - p) / total)


def null_coverage(sets, *, fewer_seeds=0, missing=0.0, trials=11_200, **design):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(sets):
        a, b = accuracies(rng, means=(1, 1), trials=trials, **design).astype(float)
        a[rng.random(a.shape) < missing] = np.nan
        covered.append(weighted_mean([grid(a, trials), grid(b[fewer_seeds:], trials)], [1, -1]).p)
    assert np.isfinite(covered).mean() > 0.99
    return np.mean(np.array(covered)[np.isfinite(covered)] > 0.05)


@pytest.mark.parametrize(
    "design", [{}, {"floor": True}, {"families": 1}], ids=["plain", "floor", "one family"]
)
def test_null_coverage(design):
    assert 0.93 <= null_coverage(2000, **design) <= 0.97


def test_the_simulation_takes_the_same_path_as_stats():
    counts = accuracies(np.random.default_rng(1), means=(9, 9), trials=200)
    direct = weighted_mean([grid(own, 200) for own in counts], [1, -1])
    pair = stats(results(counts, trials=200)).tables["pairs"].iloc[0]
    assert (pair["se"], pair["df"], pair["p"]) == pytest.approx((direct.se, direct.df, direct.p))


def test_a_planted_effect_is_found():
    rng = np.random.default_rng(2)
    found = []
    for _ in range(10):
        pairs = stats(results(accuracies(rng, means=(1, 1, 2.5)))).tables["pairs"]
        found.append(pairs.set_index(["a", "b"])["p_holm"] < 0.05)
        assert (pairs["difference"][1:] < 0).all()
    null, *planted = np.sum(found, axis=0)
    assert null <= 2
    assert min(planted) >= 9


DESIGNS = {
    "plain": {},
    "floor": {"floor": True},
    "200 trials": {"trials": 200},
    "5 seeds": {"seeds": 5},
    "3 seeds": {"seeds": 3},
    "2 seeds": {"seeds": 2},
    "10 against 3 seeds": {"fewer_seeds": 7},
    "4 families": {"families": 4},
    "1 family": {"families": 1},
    "floor, 3 seeds": {"floor": True, "seeds": 3},
    "floor, 1 family": {"floor": True, "families": 1},
    "floor, 4 families": {"floor": True, "families": 4},
    "missing cells": {"missing": 0.1},
    "floor, missing cells": {"floor": True, "missing": 0.1},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_null_coverage_of_many_designs(name):
    coverage = null_coverage(1000 if "missing" in name else 5000, **DESIGNS[name])
    print(f"{name}: {coverage:.1%}")
    assert coverage >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize(("floor", "seeds", "least"), [(False, 10, 0.93), (True, 10, 0.93), (True, 3, 0.9)])
def test_coverage_of_one_models_mean(floor, seeds, least):
    rng = np.random.default_rng(0)
    draws = [accuracies(rng, means=(1,), floor=floor, seeds=seeds)[0] for _ in range(20_000)]
    truth = np.mean(draws) / 11_200
    rows = [weighted_mean([grid(counts, 11_200)], [1]).columns("mean") for counts in draws[:5000]]
    coverage = np.mean([row["low"] <= truth <= row["high"] for row in rows])
    print(f"one model's mean, floor={floor}, {seeds} seeds: {coverage:.1%}")
    assert coverage >= least
