import numpy as np
import pytest
from scipy.stats import binomtest

from cogrel.analysis.intervals import accuracy_interval


@pytest.mark.parametrize("correct", [0, 7, 199, 200])
def test_one_run_gets_the_exact_binomial_interval(correct):
    assert accuracy_interval([correct / 200], 200) == pytest.approx(binomtest(correct, 200).proportion_ci())


def test_runs_that_agree_do_not_narrow_the_interval():
    assert accuracy_interval([1.0] * 10, 200) == accuracy_interval([1.0], 200)


@pytest.mark.parametrize(("n_runs", "spread"), [(2, 0.08), (3, 0.0), (10, 0.02), (10, 0.1)])
def test_coverage_when_runs_share_their_trials(n_runs, spread):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(500):
        # A run gets a trial right if its skill exceeds the trial's difficulty.
        skills, difficulties = rng.normal(0.7, spread, (n_runs, 1)), rng.random(200)
        low, high = accuracy_interval((difficulties < skills).mean(axis=1), 200)
        covered.append(low <= 0.7 <= high)
    assert np.mean(covered) >= 0.94
