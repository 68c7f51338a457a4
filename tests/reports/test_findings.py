"""Planted results, and the sentence that each must get."""

import re

import numpy as np
import pytest
import xarray as xr
from planted_studies import plant
from scipy import stats
from written_runs import hits, write_run, write_stages

import cogrel
from cogrel.probes.severe.psychometrics import Threshold, threshold
from cogrel.probes.stored import CENTRING, data_path, write_probe
from cogrel.reports.findings import findings
from cogrel.reports.findings.outcomes import outcomes_of
from cogrel.reports.study import Study

VARIED = [0.9, 0.62, 0.75, 0.85, 0.7, 0.95]


@pytest.fixture(autouse=True)
def no_responses(monkeypatch):
    """Single trials are slow to write, and only a comparison with participants reads them."""
    monkeypatch.setattr("written_runs.write_responses", lambda *arguments, **options: None)


def found_in(folder, *, quick=False):
    study = Study(folder, quick=quick)
    return dict(findings(study, outcomes_of(study)))


def exact(share, n=200):
    low, high = stats.binomtest(round(share * n), n).proportion_ci()
    return f"{100 * share:.1f}% [{100 * low:.1f}, {100 * high:.1f}]"


def test_no_learning_is_not_called_a_failure_to_generalise(tmp_path):
    plant(tmp_path, "net", VARIED, trained=0.52)
    plant(tmp_path, "other", VARIED, seeds=3)
    found = found_in(tmp_path)
    assert (
        f"net did not learn sd (†, under 80%). In the trained conditions it scored {exact(0.52)}"
        in found["Learning"]
    )
    assert "no test of generalisation" in found["Learning"]
    assert "net" not in found["Generalisation"] and "Differences" not in found


def test_a_shortcut(tmp_path):
    plant(tmp_path, "net", [0.5, 0.52, 0.47, 0.51, 0.49, 0.5])
    found = found_in(tmp_path)
    assert found["Learning"] == f"net learned sd. In the trained conditions it scored {exact(0.99)}."
    assert found["Generalisation"].startswith("net did not generalise: 49.8% [")
    assert f"at worst {exact(0.47)} on open" in found["Generalisation"]
    assert "shortcut" in found["Generalisation"]


@pytest.mark.parametrize(
    ("held_out", "verdict"),
    [
        ([0.97, 0.99, 0.95, 0.98, 0.96, 0.99], "generalised to every held-out condition: 97.3% ["),
        ([0.97, 0.99, 0.95, 0.98, 0.96, 0.82], "generalised on average, but was not shown to in every"),
        ([0.99, 0.99, 0.99, 0.99, 0.99, 0.5], "generalised only in part: 90.8% ["),
        ([0.7] * 6, "generalised only in part: 70.0% ["),
        ([0.81], f"had intervals too wide for a verdict: {exact(0.81)} on lines."),
        ([0.95, 0.6], f"generalised only in part: {exact(0.6)} on arrows and {exact(0.95)} on lines."),
    ],
)
def test_how_far_it_generalised(tmp_path, held_out, verdict):
    plant(tmp_path, "net", held_out)
    text = found_in(tmp_path)["Generalisation"]
    assert text.startswith(f"net {verdict}") and "shortcut" not in text


def test_nothing_is_said_of_generalisation_without_a_test_of_it(tmp_path):
    plant(tmp_path / "trained", "net", [])
    assert "not tested" in found_in(tmp_path / "trained")["Generalisation"]
    write_run(tmp_path / "asked", "vlm", {"lines": hits(0.95)}, curve=())
    write_run(tmp_path / "asked", "net", {"original": hits(0.55), "lines": hits(0.95)})
    found = found_in(tmp_path / "asked")
    assert f"vlm had no training on sd, and scored {exact(0.95)} on lines" in found["Learning"]
    assert "net passed validation, but stayed under 80% in the test" in found["Learning"]
    assert "Generalisation" not in found


def test_seeds_that_did_not_learn_are_kept_out_of_generalisation(tmp_path):
    plant(tmp_path, "net", [0.98] * 6, trained=[0.99, 0.5, 0.99, 0.99])
    found = found_in(tmp_path)
    assert "net did in 3 of 4" in found["Learning"]
    assert (
        "in the 3 seeds that learned, generalised to every held-out condition: 98.0%"
        in found["Generalisation"]
    )


def test_no_difference_is_not_equality(tmp_path):
    plant(tmp_path, "one", VARIED, seeds=3)
    plant(tmp_path, "other", np.roll(VARIED, 1) + 0.01, seeds=3)
    text = found_in(tmp_path)["Differences"]
    assert text.startswith("There was no reliable difference: other led one on sd by 1.0 points [-")
    assert "does not make them equal" in text and "beat" not in text


def test_a_reliable_difference_has_the_interval_of_the_statistics(tmp_path):
    plant(tmp_path, "a", np.array(VARIED) - [0.1, 0.12, 0.08, 0.1, 0.11, 0.09], seeds=3)
    plant(tmp_path, "b", VARIED, seeds=3)
    pair = cogrel.stats(tmp_path).tables["pairs"].iloc[0]
    interval = f"[{-100 * pair['high']:.1f}, {-100 * pair['low']:.1f}]"
    assert found_in(tmp_path)["Differences"].startswith(f"b reliably beat a on sd by 10.0 points {interval}")


def test_one_seed_says_so_and_tests_nothing(tmp_path):
    plant(tmp_path, "good", [0.99] * 6)
    plant(tmp_path, "poor", [0.5] * 6)
    found = found_in(tmp_path)
    assert found["Differences"] == "With one seed, no difference between models can be tested."
    assert "One seed: the numbers are about that one run" in found["Limits"]


def test_a_preference_is_not_an_accuracy(tmp_path):
    write_run(tmp_path, "net", {"conflict": (hits(0.3), {"preference": ["relational", "object"]})})
    found = found_in(tmp_path)
    assert f"The share of relational choices was {exact(0.3)} for net in conflict" in found["Preference"]
    assert "not an accuracy" in found["Preference"] and not found.keys() & {"Learning", "Generalisation"}


def test_stages_are_judged_by_the_last(tmp_path):
    for seed in range(2):
        write_stages(tmp_path, "quick", {8: 0.5, 16: 0.99 - seed / 200}, seed=seed)
        write_stages(tmp_path, "slow", {8: 0.9, 16: 0.51 + seed / 200}, seed=seed)
    found = found_in(tmp_path)
    assert re.match(
        "quick generalised to the one held-out .* slow did not generalise", found["Generalisation"]
    )
    assert found["Differences"].startswith("quick reliably beat slow on sd after 16-items by 47.5 points")
    assert "8-items" not in str(found)


def test_pooled_tasks_are_compared_once(tmp_path):
    for model, lead in (("a", 0), ("b", 0.1)):
        for k, score in enumerate([0.82, 0.88, 0.85, 0.83], start=1):
            for seed in range(3):
                about = {"task": f"svrt/{k}", "suite": "svrt", "family": "svrt", "seed": seed}
                write_run(tmp_path, model, {"svrt": hits(score + lead + (seed - 1) / 200)}, **about)
    found = found_in(tmp_path, quick=True)
    assert re.search(r"problems of svrt was 84.5% \[.*\] for a and 94.5% \[", found["Learning"])
    assert found["Differences"].startswith("b reliably beat a on svrt by 10.0 points")


def test_whom_it_resembles(tmp_path):
    baboons = cogrel.compare().tables["benchmarks"].query("group == 'baboons'")
    about = {"task": "intruder", "suite": "quadrilaterals", "family": "quadrilaterals/all"}
    scores = (baboons["mean"] + np.resize([0.02, -0.02], 11)).round(2).to_numpy()
    for folder, own in (("like", scores), ("unlike", 1 - scores)):
        tests = {
            name: (hits(x), {"chance": 1 / 6}) for name, x in zip(baboons["condition"], own, strict=True)
        }
        write_run(tmp_path / folder, "net", tests, **about)
    r = stats.pearsonr(scores, baboons["mean"])[0]
    assert (
        f"same conditions hard: net with published baboons on intruder (r = {r:.2f} ["
        in found_in(tmp_path / "like")["Resemblance"]
    )
    assert "net with published baboons" not in found_in(tmp_path / "unlike")["Resemblance"]


def test_stored_probes_give_shortcuts(tmp_path):
    run = write_run(tmp_path, "net-centred", {"original": hits(1)})
    write_run(tmp_path, "net-translated", {"original": hits(0.5)}, curve=(0.5, 0.5))
    write_probe(xr.Dataset(attrs={"summary": ""}), data_path(tmp_path, CENTRING))
    kept = np.array([hits(share, 100) for share in (1, 0.55, 0.1, 0)], float)
    inversion = xr.Dataset({"probability": (("inverted", "trial"), kept)}, {"inverted": [0, 1, 2, 3]})
    write_probe(inversion, data_path(run, "pixel-inversion"))
    text = found_in(tmp_path)["Shortcuts"]
    assert "With 2 pixels of a copy inverted" in text and f"kept its answer on {exact(0.1, 100)}" in text
    assert "net reached 80% on sd only when its objects were centred" in text


def test_a_severe_test_is_failed_only_by_a_whole_interval(tmp_path):
    run = write_run(tmp_path, "net", {"original": hits(1)})
    accuracy, levels = np.array([[1, 0.72, 0.5], [1, 0.9, 0.72]]), np.array([0, 1, 2])
    curves = {"accuracy": accuracy, "low": accuracy - 0.1, "high": accuracy + 0.1, "level": [levels] * 2}
    ends = [threshold(levels, own, own - 0.1, own + 0.1, 0.75) for own in accuracy]
    data = xr.Dataset(
        {name: (("change", "step"), values) for name, values in curves.items()}
        | {name: ("change", [getattr(end, name) for end in ends]) for name in Threshold._fields},
        {"change": ["shift", "clutter"]},
    )
    write_probe(data, data_path(run, "severe"))
    text = found_in(tmp_path)["Shortcuts"]
    assert (
        "1 of 1 probed run failed with shift." in text
        and "fell to 50.0% [40.0, 60.0] at level 2 of shift" in text
    )


@pytest.mark.slow
@pytest.mark.parametrize(("n_models", "tasks"), [(32, ["sd"]), (6, ["mts", "sd", "sosd", "rmts"])])
def test_a_large_study_has_few_sentences(tmp_path, n_models, tasks):
    for task in tasks:
        for k in range(n_models):
            scores = np.linspace(0.5, 0.95, n_models)[k] + np.array([0, 0.02, -0.02, 0.01])
            plant(tmp_path, f"net [layer={k}]", scores, trained=0.99 if k else 0.5, seeds=2, task=task)
    text = " ".join(found_in(tmp_path, quick=True).values())
    assert len(re.findall(r"\.(?: |$)", text)) <= 18 and len(text.split()) < 280
    assert f"{n_models - 1} of {n_models} models learned" in text and "[layer=0] did not learn" in text
    assert re.search(rf"Held-out means were from .* to 95\.\d% \[.*?\] for \[layer={n_models - 1}\]", text)


def test_slow_tests_are_left_to_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr("cogrel.reports.findings.differences._MOST_QUICK_PAIRS", 100)
    plant(tmp_path, "a", VARIED, seeds=2)
    plant(tmp_path, "b", VARIED, seeds=2)
    assert "no reliable difference" in found_in(tmp_path, quick=True)["Differences"]
    write_run(tmp_path, "b", {"original": hits(0.99), "lines": hits(0.9)}, seed=2)
    assert "left to `cogrel report`" in found_in(tmp_path, quick=True)["Differences"]
    assert "left to" not in found_in(tmp_path)["Differences"]


def test_evaluate_ends_with_the_findings_and_never_fails_for_them(
    shell, matcher, no_figures, monkeypatch, tmp_path
):
    command = f"evaluate --model {matcher} --task mts --test-family original --test-family lines --out out"
    done = shell(command)
    found = found_in(tmp_path / "out")
    assert done.stdout.endswith("Figure:  out/accuracy.png\n") and "Findings" not in done.stdout
    assert done.output.endswith(f"Limits: {found['Limits']}\n") and len(found) > 2
    assert all(f"{topic}: {text}" in done.stderr for topic, text in found.items())
    monkeypatch.setattr("cogrel.reports.findings.models.learning", lambda outcomes: 1 / 0)
    again = shell(command)
    assert again.stdout == done.stdout and "could not be worked out: division by zero" in again.stderr
