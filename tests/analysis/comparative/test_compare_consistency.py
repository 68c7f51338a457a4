import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.stats.inter_rater import cohens_kappa
from written_runs import hits, trial_ids, write_run

import cogrel
from cogrel.analysis.comparative.consistency import kappa

# Both right on 120 trials, both wrong on 40, and one right on 20 each way.
A = np.repeat([True, False, True, False], [120, 40, 20, 20])
B = np.repeat([True, False, False, True], [120, 40, 20, 20])
BY_HAND = (0.8 - (0.7**2 + 0.3**2)) / (1 - (0.7**2 + 0.3**2))


def test_kappa_between_models(tmp_path):
    write_run(tmp_path, "a", {"lines": A, "original": hits(1)})
    write_run(tmp_path, "b", {"lines": B, "original": hits(0.9)})
    rows = cogrel.compare(tmp_path).tables["consistency"].set_index("items")
    assert rows.loc["held-out", "kappa"] == pytest.approx(BY_HAND)
    assert rows.loc["held-out", "se"] == pytest.approx(cohens_kappa([[120, 20], [20, 40]]).std_kappa, rel=0.2)
    assert pd.isna(rows.loc["trained", "kappa"])


def test_kappa_with_people_needs_ids_that_cannot_match_by_accident(tmp_path):
    write_run(tmp_path, "a", {"lines": A})
    people = pd.DataFrame({"subject": "p", "id": trial_ids("lines", 200), "correct": B})
    row = cogrel.compare(tmp_path, data=people.sample(frac=1, random_state=0)).tables["consistency"].iloc[0]
    assert (row["kappa"], row["trials"]) == (pytest.approx(BY_HAND), 200)
    found = cogrel.compare(tmp_path, data=people.assign(id=range(200)))
    assert "consistency" not in found.tables
    assert any("No trial ids are shared" in note for note in found.notes)


def test_a_family_that_is_hard_for_both_is_not_consistency():
    a, b = (
        {f"c{k}": pd.DataFrame({"run": hits(p, 4000, seed + k)}) for k, p in enumerate((0.5, 0.97))}
        for seed in (0, 10)
    )
    estimate, _ = kappa(a, b)
    assert abs(estimate.value) < 0.03


def test_a_few_trials_for_each_person_do_not_shrink_kappa():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(np.tile(B[:, None], 400)).astype(float)
    people = people.where(rng.random(people.shape).argsort(axis=0) < 4)
    estimate, _ = kappa({"c": pd.DataFrame({"run": A})}, {"c": people})
    assert estimate.value == pytest.approx(BY_HAND, abs=0.05)
    assert "short-test correction" in estimate.basis


def observers(rng, difficulty, n, ability, shared):
    weights = shared * rng.uniform(0.5, 1.5, n)
    p = expit(rng.normal(ability, 0.3, n) - weights * difficulty[:, None])
    return {"c": pd.DataFrame(rng.random(p.shape) < p)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "ability", "shared"), [(1, 1, 0), (1, 2.5, 0), (5, 1, 0), (3, 1, 1.5), (5, 1, 1.5), (5, 3, 1.5)]
)
def test_coverage_of_kappa(runs, ability, shared):
    rng = np.random.default_rng(0)

    def study(trials, n):
        difficulty = rng.normal(size=trials)
        return kappa(*(observers(rng, difficulty, n, ability, shared) for _ in "ab"))[0].columns("kappa")

    truth = np.mean([study(5000, 30)["kappa"] for _ in range(20)]) if shared else 0
    found = pd.DataFrame([study(200, runs) for _ in range(500)]).dropna(subset="low")
    covered = ((found["low"] <= truth) & (truth <= found["high"])).mean()
    print(f"\n{runs} runs, kappa {truth:.2f}, ability {ability}: {covered:.1%} of {len(found)}")
    assert covered > 0.93
