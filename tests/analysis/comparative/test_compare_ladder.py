import json
from pathlib import Path

import pandas as pd
import pytest
from written_runs import hits, write_run, write_stages

import cogrel
from cogrel.analysis.comparative import published

FAMILIES = [
    "irregular",
    "regular",
    "open",
    "wider",
    "scrambled",
    "random-color",
    "filled",
    "lines",
    "arrows",
    "rectangles",
    "straight-lines",
    "connected-squares",
    "connected-circles",
]


def verdicts(folder, **options):
    return cogrel.compare(folder, **options).tables["models"].set_index(["model", "items"])["verdict"]


def test_the_shipped_findings_are_consistent():
    table = published.findings()
    assert set(table["evidence"]) == {"abstract", "secondary", "computed"}
    assert (table["source_opened"].str.len() > 10).all()
    assert ((table["measure"] == "pass_fail") == table["outcome"].isin(["pass", "partial", "fail"])).all()
    counted = table[table["n_passing"].notna()]
    assert counted["value"].tolist() == pytest.approx(counted["n_passing"] / counted["n_subjects"], abs=1e-4)
    assert (table.loc[table["rung"].str.contains("arrays"), "array_size"] == 16).all()


def test_the_ladder_keeps_marks_and_disagreements_and_invents_no_verdict():
    found = cogrel.compare()
    ladder, sources = found.tables["ladder"], found.tables["sources"].set_index("study")

    def cell(who, task):
        return ladder[(ladder["who"] == who) & (ladder["task"] == task)]

    assert set(cell("human, 4-year-olds", "RMTS")["outcome"]) == {"pass", "fail"}
    assert set(cell("human, 4-year-olds", "RMTS, 16-item arrays")["outcome"]) == {"pass"}
    review = sources.loc["Thompson & Oden (A profound disparity revisited) 1995"]
    assert (review["evidence"], review["check"]) == ("secondary", "check before citing")
    assert (
        cell("chimpanzee, adults", "RMTS")["finding"].item() == f"pass (symbol-trained) [{review['ref']}s!]"
    )
    assert cell("rat", "MTS")["outcome"].item() == ""
    # Delayed matching and imprinting are other tasks.
    assert not ladder["who"].str.contains("honeybee|duckling").any()
    cited = ladder["finding"].str.extract(r"\[(.*)\]$")[0].str.findall(r"\d+").explode()
    assert set(cited) == set(sources["ref"])
    assert sum("differ between studies" in note for note in found.notes) == 1
    assert "language model" in found.notes[0]


def test_a_model_passes_on_its_interval_and_not_on_its_mean(tmp_path):
    for model, accuracy in {"good": 0.95, "close": 0.82, "weak": 0.65, "guess": 0.52}.items():
        write_run(tmp_path, model, {"original": hits(1), "lines": hits(accuracy)})
    found = verdicts(tmp_path)
    expected = {"good": "pass", "close": "undecided", "weak": "partial", "guess": "fail"}
    assert found.xs("held-out", level="items").to_dict() == expected
    assert set(found.xs("trained", level="items")) == {"pass"}
    assert verdicts(tmp_path, criterion=0.7)["close", "held-out"] == "pass"
    comparison = cogrel.compare(tmp_path)
    assert "held-out: pass, 1 run only" in set(comparison.tables["ladder"]["finding"])
    assert any(note.startswith("One seed") for note in comparison.notes)


def test_one_failed_run_or_family_denies_a_pass(tmp_path):
    for seed in range(4):
        write_run(tmp_path, "erratic", {"lines": hits(1 if seed else 0.5, 2000)}, seed=seed)
    write_run(tmp_path, "patchy", {name: hits(0.5 if name == "open" else 1, 2000) for name in FAMILIES[:4]})
    table = cogrel.compare(tmp_path).tables["models"]
    assert table["score"].tolist() == [0.875, 0.875]
    assert set(table["verdict"]) == {"undecided"}


def test_a_model_that_never_learned_is_named(tmp_path):
    write_run(tmp_path, "stuck", {"original": hits(0.5), "lines": hits(0.5)})
    assert any("not one of generalisation: stuck" in note for note in cogrel.compare(tmp_path).notes)


def test_a_test_on_another_task_goes_on_that_task_s_rung(tmp_path):
    write_run(
        tmp_path, "net", {"original": hits(1), "r": (hits(0.5), {"condition_task": "rmts"})}, task="mts"
    )
    found = cogrel.compare(tmp_path)
    rows = found.tables["ladder"].query("kind == 'models'")
    assert rows[["task", "who", "outcome"]].to_numpy().tolist() == [
        ["MTS", "net", "pass"],
        ["RMTS", "net (trained on mts)", "fail"],
    ]
    # The baboons were trained on RMTS, and this model was not.
    assert "pass_rates" not in found.tables


@pytest.mark.pdf
def test_set_size(tmp_path):
    write_stages(tmp_path, "learner", {8: 0.5, 64: 0.86, 256: 0.97, 1024: 0.99})
    write_stages(tmp_path, "rote", {8: 0.5, 1024: 0.55})
    tables = cogrel.compare(tmp_path, out=tmp_path / "figures").tables
    reached = tables["full_transfer"].set_index("who")["training_items"]
    # At 64 items it passes the criterion, but is still 14 points below the trained items.
    assert reached[["learner", "pigeon", "rhesus macaque"]].tolist() == [256, 256, 128]
    assert pd.isna(reached["rote"])
    pigeons = tables["differences"].query("versus == 'pigeon' and model.str.startswith('learner')")
    assert pigeons[["ours", "theirs"]].to_numpy().tolist() == [[0.5, 0.513], [0.99, 0.846]]
    assert pigeons[["p", "low", "p_equivalent"]].isna().all(axis=None)
    assert set(tables["models"]["model"]) == {"learner (1024-items)", "rote (1024-items)"}
    assert (tmp_path / "figures/set-size.pdf").read_bytes().startswith(b"%PDF")


def test_runs_that_never_reach_criterion_count_as_slowest(tmp_path):
    curves = {"a": [(0.9,), (0.5, 0.6, 0.8), (0.5, 0.5, 0.5)], "b": [(0.9,), (0.5,)]}
    for model, own in curves.items():
        for seed, curve in enumerate(own):
            write_run(tmp_path, model, {"original": hits(0.9)}, seed=seed, curve=curve)
    table = cogrel.compare(tmp_path).tables["learning"].set_index("who")
    assert table.loc["a", ["runs_passing", "trials", "fewest", "most"]].tolist() == [2, 3000, 1000, 3000]
    assert pd.isna(table.loc["b", "trials"])


def test_published_accuracies_are_matched_only_to_their_own_design(tmp_path):
    every = {"original": hits(0.99)} | dict.fromkeys(FAMILIES, hits(0.7))
    few = {"original": hits(0.99), "lines": hits(0.7)}
    write_run(tmp_path, "resnet50", every, task="mts", scale="quick")
    write_run(tmp_path, "gamr", few, task="mts")
    write_run(tmp_path, "ocra", few, task="mts", changed={"train_families": "original,lines"})
    run = write_run(tmp_path, "rvit", few, task="mts") / "run.json"
    run.write_text(run.read_text().replace('"built_in": "rvit"', '"built_in": null'))
    found = cogrel.compare(tmp_path)
    columns = ["model", "condition", "published", "published_is"]
    assert sorted(found.tables["replication"][columns].round(3).to_numpy().tolist()) == [
        ["gamr", "original", 0.99, "approximate"],
        ["resnet50", "irregular", 0.9, "lower bound"],
        ["resnet50", "mean of 13 held-out", 0.651, "as printed"],
        ["resnet50", "open", 0.9, "lower bound"],
        ["resnet50", "original", 0.992, "as printed"],
    ]
    for table in ("ladder", "models", "learning", "consistency", "replication"):
        assert "Not the published protocol" in " ".join(found.render(table=table).split())


@pytest.mark.pdf
def test_the_command_keeps_names_as_text_and_other_people_s_files(shell):
    write_run("r", "<b>=1+1", {"original": hits(1)})
    write_run("r", "=1+1 $x_$", {"original": hits(0.5)})
    result = shell("compare r --json")
    assert len(json.loads(result.stdout)["models"]) == 2
    assert "differ between studies" in result.stderr
    found = cogrel.compare("r")
    assert ",'=1+1" in found.render("csv", table="models")
    assert r"\textless{}b\textgreater{}=1+1" in found.render("latex")
    Path("r/figures/ladder.pdf").write_text("retouched")
    assert "has been edited" in shell("compare r", 2).stderr
    assert Path("r/figures/ladder.pdf").read_text() == "retouched"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere", "not a results folder"),
        ("r --criterion 80", "such as 0.8"),
        ("r --criterion 0.5", "no better than chance"),
        ("r --margin nan", "between 0 and 1"),
        ("r --task sd", "Give --data"),
        ("r --data r", "is a folder"),
        ("r --data x.csv --task rmst", "Did you mean 'rmts'"),
        ("r --data x.csv --column bird", "ROLE=NAME"),
        ("r --data x.csv --column Subject=a --column subject=b", "gives 'subject' two values"),
        ("--table modles", "no table"),
    ],
)
def test_mistakes(shell, arguments, cause):
    write_run("r", "net", {"original": hits(1)})
    assert cause in shell(f"compare {arguments}", 2).stderr
