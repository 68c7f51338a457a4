"""Participants beside models, with planted accuracies and planted hard trials."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score
from written_runs import write_run

import cogrel
from cogrel.analysis.comparative.consistency import kappa
from cogrel.analysis.comparative.participants import score_of_trials
from cogrel.analysis.comparative.same_trials import Match, item_correlation, noise_ceiling
from cogrel.experiments.folder import Experiment
from cogrel.experiments.sessions import Response, Session, Start
from cogrel.results.responses import write_responses

N = 60
RNG = np.random.default_rng(1)
HARD = RNG.permutation(N) < 20
PEOPLE = RNG.random((8, N)) < np.where(HARD, 0.3, 0.95)
AGES = [4.2, 4.9, 5, 6.5, 6, 30, 41, None]
# Both models are always right on the trials that nobody met.
MODELS = {
    "humanlike": [np.r_[~HARD ^ (RNG.random(N) < 0.05), np.ones(40, bool)] for _ in range(2)],
    "alien": [np.r_[RNG.random(N) < 0.7, np.ones(40, bool)] for _ in range(2)],
}
CHILDREN = "participants: children (simulated)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("people")
    cogrel.export_experiment("sd", out=root / "e", n=N, practice=0, test_families="original", format="png")
    trials, key = list(cogrel.trials("sd", n=100)), Experiment.open(root / "e").key
    labels = np.array([trial.label for trial in trials])
    for model, runs in MODELS.items():
        for seed, correct in enumerate(runs):
            run = write_run(root / "r", model, {"original": correct}, seed=seed)
            write_responses(
                next(run.glob("tests/*/responses.nc")),
                ids=[trial.id for trial in trials],
                answers=["same", "different"],
                labels=labels,
                responses=labels ^ ~correct,
                probabilities=np.full((100, 2), 0.5, np.float32),
            )
    for number, (correct, age) in enumerate(zip(PEOPLE, AGES, strict=True)):
        name = f"{number}" * 32
        details = {"code": f"p{number}", "group": "children" if number < 5 else "<b>adults</b>", "age": age}
        about = {"session": name, "format": "cogrel-session", "format_version": 1, "experiment": key}
        # The last is marked as real, only to show that the two kinds are never pooled.
        session = Session(Start(**about, **details, list=0, simulated=number < 7))
        same = {"session": name, "part": 0, "rt": 900.0, "input": "key", "width": 500, "interrupted": False}
        for order, k in enumerate(RNG.permutation(N).tolist()):
            session.add(
                [Response(**same, order=order, id=trials[k].id, response=int(labels[k] ^ ~correct[k]))]
            )
        (root / f"{number}.jsonl").write_text(session.text())
    cogrel.import_experiment(root / "e", sorted(root.glob("*.jsonl")), out=root / "r")
    return root / "r"


@pytest.fixture(scope="module")
def found(folder):
    return cogrel.compare(folder)


def test_accuracy_by_group_and_age(found, folder):
    groups = found.tables["groups"].set_index("group")
    assert groups["n"].to_dict() == {
        "participants: <b>adults</b>": 1,
        "participants: <b>adults</b> (simulated)": 2,
        CHILDREN: 5,
    }
    assert groups.loc[CHILDREN, "mean"] == pytest.approx(PEOPLE[:5].mean())
    ages = found.tables["ages"].set_index("age")
    assert ages["n"].to_dict() == {"18 and over": 2, "4": 2, "5": 1, "6": 2}
    assert ages.loc["4", "mean"] == pytest.approx(PEOPLE[:2].mean())
    assert "7 participant(s) are simulated" in found.notes[0]
    banded = cogrel.compare(folder, by="age=4-5,6-99").tables["groups"].set_index("group")
    assert banded.loc["participants: children, age 4-5 (simulated)", "mean"] == pytest.approx(
        PEOPLE[:3].mean()
    )


def test_models_are_compared_on_the_shared_trials_only(found):
    rows = found.tables["differences"].query("versus == @CHILDREN").set_index("model")
    for model, runs in MODELS.items():
        assert rows.loc[model, "ours"] == pytest.approx(np.array(runs)[:, :N].mean())
        assert rows.loc[model, "condition"] == "the same 60 trials"


def test_agreement_tells_a_humanlike_model_from_an_alien_one(found):
    rows = found.tables["agreement"].query("group == @CHILDREN").set_index("model")
    for model, runs in MODELS.items():
        shared = np.array(runs)[:, :N]
        assert rows.loc[model, "r"] == pytest.approx(np.corrcoef(shared.mean(0), PEOPLE[:5].mean(0))[0, 1])
        assert rows.loc[model, "same_answer"] == pytest.approx((shared[:, None] == PEOPLE[:5]).mean())
    assert rows.loc["humanlike", "low"] > 0.5 and rows.loc["alien", "low"] < 0 < rows.loc["alien", "high"]
    kappas = found.tables["consistency"].query("b == @CHILDREN").set_index("a")
    assert (
        kappas.loc["humanlike", "low"] > 0.2 and kappas.loc["alien", "low"] < 0 < kappas.loc["alien", "high"]
    )
    ceiling = found.tables["noise_ceiling"].set_index("group").loc[CHILDREN]
    alpha = 5 / 4 * (1 - PEOPLE[:5].var(axis=1).sum() / PEOPLE[:5].sum(axis=0).var())
    assert ceiling["ceiling"] == pytest.approx(alpha**0.5) == rows.loc["alien", "ceiling"]
    pairs = [cohen_kappa_score(PEOPLE[a], PEOPLE[b]) for a in range(5) for b in range(a)]
    assert ceiling["kappa"] == pytest.approx(np.mean(pairs), abs=0.01)


def test_stats_keeps_groups_apart_from_the_folder_and_from_its_table(folder):
    for source in (folder, folder / "results.csv"):
        result = cogrel.stats(source)
        runs = result.tables["accuracy"].set_index("model")["runs"]
        assert (runs[CHILDREN], runs["alien"], len(runs)) == (5, 2, 5)
        assert any("7 participant(s) are simulated" in note for note in result.notes)
    by_trial = cogrel.stats(folder / "participants/trials.csv", formula="correct ~ age + (1|id)")
    assert any("are simulated" in note for note in by_trial.notes)


@pytest.mark.slow
@pytest.mark.pdf
def test_the_report_labels_simulated_participants_everywhere(folder):
    html = cogrel.report(folder, audit="none").read_text(encoding="utf-8")
    text = " ".join(unescape(re.sub("<[^>]*>", " ", re.sub('src="[^"]*"', "", html))).split())
    assert "<b>" not in html and "1 participant on sd. 7 simulated participants on sd." in text
    assert not re.search(r"\bp[0-6]\b(?! \(simulated)|participants: children(?! \(simulated)", text)
    assert f"p0 (simulated) children 4.2 0 yes 60 {PEOPLE[0].sum()} 0" in text
    assert "Item-level agreement" in text and (folder / "figures/participants.pdf").exists()


def trials_of(correct, conditions):
    (n, m), about = correct.shape, {"condition_task": "sd", "measure": "accuracy", "chance": 0.5}
    columns = {
        "subject": np.repeat(np.arange(n), m),
        "id": np.tile(np.arange(m), n),
        "value": 1.0 * correct.ravel(),
    }
    return pd.DataFrame(columns | {"condition": np.tile(conditions, n)} | about)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "n_conditions", "each"), [(6, 1, 40), (20, 8, 12)])
def test_intervals_cover(n, n_conditions, each):
    rng, covered, studies = np.random.default_rng(0), [], 200
    conditions, level = np.repeat(np.arange(n_conditions), each), np.linspace(0.5, 1.5, n_conditions)

    def chances(count, items, conditions=conditions):
        return expit(level[conditions] + items + rng.normal(0, 0.6, (count, 1)))

    def observe(chances):
        return trials_of(rng.random(chances.shape) < chances, conditions)

    many = np.repeat(np.arange(n_conditions), 4000 // n_conditions)
    p = chances(2000, rng.normal(size=4000), many).reshape(2000, n_conditions, -1)
    mean, by_item = p.mean(), p.mean(axis=0)
    signal = by_item.var(axis=1).mean()
    noise = (p * (1 - p)).mean() + (
        p - by_item - p.mean(2, keepdims=True) + by_item.mean(1, keepdims=True)
    ).var()
    among = signal / (by_item.mean(1) * (1 - by_item.mean(1))).mean()
    for _ in range(studies):
        people, runs = (observe(chances(count, rng.normal(size=len(conditions)))) for count in (n, 3))
        score = score_of_trials(people, "", "")
        difference = Match(score, "", runs, people).scores()[2].columns("d")
        r, (_, low, high) = item_correlation(runs, people), noise_ceiling(people)
        sheets = {
            name: own.pivot(index="id", columns="subject", values="value")
            for name, own in people.groupby("condition")
        }
        k = kappa(sheets)[0].columns("k")
        covered.append(
            {
                "mean": score.low <= mean <= score.high,
                "difference": difference["low"] <= 0 <= difference["high"],
                "r": not (r["low"] > 0 or r["high"] < 0),
                "ceiling": low <= (signal / (signal + noise / n)) ** 0.5 <= high,
                "kappa": not (k["low"] > among or k["high"] < among),
            }
        )
    print(rates := pd.DataFrame(covered).mean().to_dict())
    assert min(rates.values()) > 0.91
