"""Results beside Tables S11-S17 of Webb, Mondal & Cohen (2023), and the analyses of a trained slot model."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from written_runs import hits, write_run

import cogrel
from cogrel.analysis.comparative.published import SVRT_GROUPS, network_results

ANALYSES = Path(__file__).parents[2] / "analyses"
SAME_DIFFERENT = (1, 5, 6, 7, 13, 16, 17, 19, 20, 21, 22)
PLANTED = np.linspace(0.5, 1, 11)


@pytest.fixture
def analyse(monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        monkeypatch.syspath_prepend(ANALYSES)
        runpy.run_path(str(ANALYSES / f"{script}.py"), run_name="__main__")
        return " ".join(capsys.readouterr().out.split())

    return run


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for seed, accuracy in enumerate([0.7, 0.8]):
        conditions = {"held-out": hits(accuracy), "lines": hits(0.1)}
        write_run(
            folder, "slot-in", conditions, task="art/sd", suite="art-m85", seed=seed, family="art/icons"
        )
    new = {"new-problems": (hits(0.9), {"trained": True})}
    write_run(folder, "gamr", new, task="art/sd", suite="art-m0", family="art/icons", scale="quick")
    for problem, accuracy in [*zip(SAME_DIFFERENT, PLANTED, strict=True), (2, 0.9)]:
        write_run(
            folder,
            "ocrabs",
            {"svrt": hits(accuracy)},
            task=f"svrt/{problem}",
            suite="svrt-500",
            family="svrt",
        )
    return folder


def test_the_svrt_groups_part_all_23_problems():
    assert sorted(int(task[5:]) for group in SVRT_GROUPS.values() for task in group) == list(range(1, 24))


def test_art_and_whole_svrt_groups_are_matched_with_their_published_rows(results):
    table = cogrel.compare(results).tables["replication"].set_index(["suite", "task", "model"])
    assert table[["runs", "ours", "published"]].round(4).apply(tuple, axis=1).to_dict() == {
        ("art-m85", "art/sd", "slot-in"): (2, 0.75, 0.684),
        ("art-m0", "art/sd", "gamr"): (1, 0.9, 0.9728),
        ("svrt-500", "svrt/same-different", "ocrabs"): (1, 0.75, 0.7989),
    }
    group = table.loc["svrt-500"].iloc[0]
    assert group["se"] == pytest.approx(PLANTED.std(ddof=1) / 11**0.5)
    assert group["low"] < 0.75 - 2 * group["se"] < 0.75 + 2 * group["se"] < group["high"]


def test_the_tables_set_ours_beside_the_published(results, analyse):
    printed = analyse("slot_tables", results)
    for text in (
        "Table S11",
        "75.0 ± 5.0 68.4 ± 4.3",
        "90.0 * 97.3 ± 0.5 q",
        "Table S16",
        "75.0 ± 5.0 79.9 ± 4.5",
    ):
        assert text in printed
    assert "Table S17" not in printed
    assert "no mean for svrt/spatial-relations: it lacks svrt/3, svrt/4," in printed
    assert analyse("slot_tables", results, "--all").count("Table S1") == 7


@pytest.mark.slow
@pytest.mark.pdf
def test_the_analyses_of_a_trained_run(tmp_path, analyse):
    # The grid's cells part ART's two icons with no pretraining.
    options = {"slot_attention": False, "resolution": 16, "width": 8, "encoder_depth": 1, "depth": 1}
    settings = {"train_size": 8, "validation_size": 4, "test_size": 4, "epochs": 1, "model": options}
    cogrel.evaluate(out=tmp_path / "r", models="ocrabs", suites="art-m85", tasks="art/sd", settings=settings)
    (run,) = (tmp_path / "r" / "runs").glob("ocrabs*")
    printed = analyse("relation_embeddings", run, "-n", 20, "--out", tmp_path / "relations.png")
    assert "20 pairs of objects; 0 more share a slot" in printed
    printed = analyse("slot_attention_maps", run, "-n", 6, "--out", tmp_path / "attention.png")
    assert "Not the published protocol" in printed
    before = (tmp_path / "attention.png").read_bytes()
    with pytest.raises(SystemExit, match="2"):
        analyse("relation_embeddings", run, "--out", tmp_path / "attention.png")
    assert (tmp_path / "attention.png").read_bytes() == before


def test_the_tables_name_the_published_rows_as_compare_does(monkeypatch):
    monkeypatch.syspath_prepend(ANALYSES)
    script = runpy.run_path(str(ANALYSES / "slot_tables.py"))
    own, names = script["published_tables"](), ["own_suite", "own_task", "architecture"]
    assert len(own) == 208
    assert own[names].to_numpy().tolist() == network_results().loc[own.index, names].to_numpy().tolist()
    assert {group: tuple(tasks) for group, tasks in script["SVRT_GROUPS"].items()} == SVRT_GROUPS


@pytest.mark.slow
def test_whole_slots_hide_the_sameness_that_their_features_show():
    accuracy = runpy.run_path(str(ANALYSES / "art-sd-reduced/similarities.py"))["decodable"](600)
    assert accuracy["vectors"] < 0.6 and accuracy["features"] > 0.7
