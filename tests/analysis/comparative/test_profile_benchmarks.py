"""The shipped summaries against the papers' figures, and the script that makes them on made-up files."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import cogrel
from analyses.profiles import summarise
from analyses.profiles.make_benchmarks import SHAPES, make

ROOT = Path(__file__).parents[3]
SUITES = ROOT / "stimuli_specs" / "suites"


@pytest.fixture(scope="module")
def shipped():
    return cogrel.compare().tables["benchmarks"]


def intruder(shipped, group):
    return shipped.query("task == 'intruder' and group == @group").set_index("condition")


def test_the_summaries_give_the_papers_figures(shipped):
    tests = YAML().load(SUITES / "quadrilaterals.yaml")["test"]
    regularity = pd.Series({test["name"]: test["levels"]["regularities"] for test in tests})
    baboons, children, adults = (intruder(shipped, name) for name in ("baboons", "6-year-olds", "adults"))
    assert set(baboons.index) == set(adults.index) == set(regularity.index) > set(children.index)
    assert baboons["mean"].mean() == pytest.approx(0.473, abs=0.0005)
    assert adults["mean"].corr(regularity) == pytest.approx(0.88, abs=0.005)
    assert baboons["mean"].corr(regularity) == pytest.approx(0.48, abs=0.005)
    assert children["mean"].mean() == pytest.approx(0.788, abs=0.002)
    for group, n, chance in ((baboons, 11, 1 / 6), (children, 20, 1 / 2), (adults, 117, 1 / 6)):
        assert group[["n", "chance"]].drop_duplicates().to_numpy().ravel() == pytest.approx([n, chance], 1e-5)
    # The authors' `hinge` is the one with a right angle.
    assert baboons.loc[["right-hinge", "hinge"], "mean"].tolist() == pytest.approx([0.495, 0.429], abs=0.0005)


def test_every_rule_of_the_suite_cvr_has_adults_and_every_row_its_credit(shipped):
    cvr = shipped[shipped["task"] != "intruder"].set_index("task")
    assert cvr.index.tolist() == YAML().load(SUITES / "cvr.yaml")["tasks"]
    assert cvr.loc["cvr/position-size", ["mean", "n", "chance"]].tolist() == [0.725, 4, 0.25]
    assert set(cvr["licence"]) == {"Apache-2.0"}
    assert shipped["source"].str.contains("doi:|arXiv").all()


def test_a_group_under_the_authors_names_meets_the_right_shapes(shipped):
    baboons = intruder(shipped, "baboons")
    rows = [
        {"subject": subject, "condition": row.their_name, "accuracy": row.mean + shift}
        for subject, shift in enumerate((-0.1, 0.1))
        for row in baboons.itertuples()
    ]
    found = cogrel.compare(data=pd.DataFrame(rows))
    row = found.tables["resemblance"].set_index("group").loc["published baboons"]
    assert row[["conditions", "r"]].tolist() == pytest.approx([11, 1])
    assert any("hinge as right-hinge" in note for note in found.notes)
    assert any("doi:10.1073/pnas.2023123118" in note for note in found.notes)


def test_shipped_ceilings_follow_from_the_shipped_spreads(shipped):
    baboons, adults = intruder(shipped, "baboons"), intruder(shipped, "adults")
    data = pd.DataFrame({"subject": 1, "condition": adults.index, "accuracy": np.linspace(0.9, 0.4, 11)})
    found = cogrel.compare(data=data).tables["resemblance"].set_index("group")
    # A subject's variance (the paper's SD is .067) is what the shapes share; the rest is noise.
    residual = ((baboons["sd"] ** 2).mean() - 0.0667**2) * 11 / 10
    alpha = 1 - residual / 11 / baboons["mean"].var()
    assert found.loc["published baboons", "ceiling"] == pytest.approx(alpha**0.5, abs=0.001)
    most = (adults["mean"] * (1 - adults["mean"])).mean() / 116
    bound = (1 - most / adults["mean"].var()) ** 0.5
    assert found.loc["published adults", ["ceiling", "ceiling_high"]].tolist() == pytest.approx([bound, 1])


def test_the_script_summarises_subjects_and_keeps_none_of_them(tmp_path):
    hits = np.random.default_rng(0).random((5, 11, 8)) < np.linspace(0.3, 0.9, 11)[:, None]
    cells = pd.DataFrame(itertools.product("ABCDE", SHAPES, range(8)), columns=["ID", "shape", "trial"])
    trials = cells.assign(success=hits.ravel().astype(int))
    sides = pd.DataFrame(
        [("children", "c1", "hinge", True)] * 3
        + [("children", "c2", "hinge", False), ("adults", "a1", "hinge", True)],
        columns=["group", "subject", "shape_name", "correct"],
    )
    blocks = [(0, "task_rot", 0.9), (1, "task_rot", 0.7), (1, "task_size", 1), (1, "task_rot_color", 0.2)]
    for name, table in {
        "sable-meyer2021-intruder-baboons": trials,
        "sable-meyer-intruder-side-children-adults": sides,
        "sable-meyer2021-intruder-adults-all-trials": pd.DataFrame({"shape": ["random"], "error": 0.4}),
        "sable-meyer2021-intruder-adults": pd.DataFrame({"shape": ["random"], "mean": 0.5, "length": 9}),
        "zerroug2022-cvr-adults": pd.DataFrame(blocks, columns=["subject", "task_name", "accuracy"]),
    }.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    means, covariances = make(tmp_path)
    scores = hits.mean(axis=2)
    baboons = means.query("group == 'baboons'")
    assert baboons["mean"].tolist() == pytest.approx(scores.mean(axis=0))
    assert baboons["sd"].tolist() == pytest.approx(scores.std(axis=0, ddof=1))
    expected = pd.DataFrame(np.cov(scores.T) / 5, index=list(SHAPES), columns=list(SHAPES))
    listed = covariances.query("group == 'baboons'")
    square = listed.pivot(index="a", columns="b", values="covariance").reindex_like(expected).fillna(0)
    assert square.to_numpy() == pytest.approx(np.triu(expected))
    others = means.query("group != 'baboons'")
    assert (others["task"] + " " + others["condition"]).tolist() == [
        "intruder right-hinge",
        "intruder irregular",
        "cvr/rotation ",
        "cvr/size ",
    ]
    assert others["mean"].tolist() == pytest.approx([0.5, 0.6, 0.8, 1])
    assert others["n"].tolist() == [2, 9, 2, 1]


def test_the_worked_study_in_the_docs_is_that_of_the_counts(tmp_path):
    resemblance, nearer = summarise.compare(summarise.read_counts(ROOT / "analyses/profiles/counts.csv"))
    page = " ".join((ROOT / "docs/analysis/profiles.md").read_text(encoding="utf-8").split())
    best = resemblance.query("conditions == 11")["ours"].max()
    assert f"the best scores {best:.0%}," in page
    survivors = resemblance.loc[resemblance["p_holm"] < 0.05, ["model", "layer", "group"]]
    assert survivors.to_numpy().tolist() == [["hf:microsoft/resnet-50", 4, "published 6-year-olds"]]
    assert "| 2 | 19.0 | 0.23 [-0.43, 0.73] | 0.94 [0.51, 0.99] † |" in summarise.table_of(resemblance)
    assert len(nearer) == 96 and not (nearer["p_holm"] < 0.05).any()
    summarise.draw(resemblance, tmp_path / "layers.png")
