"""`cogrel stats`, its formats, and tables as people save them."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from simulated_results import study

from cogrel._support.tables import write_table
from cogrel.cli import main

LME4 = Path(__file__).parent / "lme4"
CASES = {
    "grid_counts": [],
    "near_chance_counts": ["--formula", "elogit ~ model + (1|family)", "--ml"],
    "crossed_trials": ["--formula", "correct ~ older + novel + (1|subject) + (1|item)"],
}


def run(*arguments):
    return CliRunner().invoke(main, ["stats", *map(str, arguments)], catch_exceptions=False)


def european(table, path):
    text = table.rename(columns=lambda name: f" {name.upper()} ").to_csv(index=False, sep=";", decimal=",")
    path.write_bytes(f"Étude 1\n\n{text}\n;;\n".replace("\n", "\r\n").encode("cp1252"))


def unicode_text(table, path):
    if table["correct"].max() == 1:
        table = table.assign(correct=table["correct"].map({0: "No", 1: "yes"}))
    table.to_csv(path, index=False, sep="\t", encoding="utf-16")


def workbook(table, path):
    if table["correct"].max() == 1:
        table = table.astype({"correct": bool})
    with path.open("wb") as file:
        table.to_excel(file, index=False, startrow=2, startcol=1, engine="openpyxl")


@pytest.mark.parametrize("save", [european, unicode_text, workbook])
@pytest.mark.parametrize("name", CASES)
def test_a_table_as_people_save_it_gives_the_same_result(tmp_path, name, save):
    save(pd.read_csv(LME4 / f"{name}.csv"), tmp_path / "saved")
    saved, plain = run(tmp_path / "saved", *CASES[name]), run(LME4 / f"{name}.csv", *CASES[name])
    assert saved.stdout == plain.stdout
    # Notes spell a column's name as the file does.
    assert saved.stderr.casefold() == plain.stderr.casefold()


def test_json_goes_to_stdout_and_notes_to_stderr():
    result = run(LME4 / "crossed_trials.csv", "--formula", "correct ~ older", "--json", "--where", "novel=1")
    found = json.loads(result.stdout)
    assert {"term", "estimate", "se", "p"} <= set(found["fixed"][0])
    assert found["log_likelihood"] < 0
    assert found["fits"][0]["rows"] == 300
    assert "Rows from one subject are treated as independent" in result.stderr


@pytest.fixture
def odd_names(tmp_path):
    names = {"m0": "<b>=1+1", "m1": "=1+1", "m2": "[red]a_b & \\input{c}%\x1b[2J"}
    table = study(means=(1, 2, 3), scale="quick")
    write_table(table.assign(subject=table["subject"].map(names)), tmp_path / "results.csv")
    return tmp_path / "results.csv"


def test_names_stay_text(odd_names):
    text, latex = run(odd_names).stdout, run(odd_names, "--latex").stdout
    assert "<b>=1+1" in text and "[red]a_b" in text and "\x1b" not in text
    assert r"\textless{}b\textgreater{}=1+1" in latex
    assert r"{[}red{]}a\_b \& \textbackslash{}input\{c\}\%" in latex
    pairs = pd.read_csv(io.StringIO(run(odd_names, "--csv").stdout))
    assert (pairs["a"][0], pairs["b"][0]) == ("<b>=1+1", "'=1+1")
    assert pairs["difference"].dtype == float


def test_every_table_says_when_the_scale_is_not_paper(odd_names):
    for table in ("accuracy", "gaps", "pairs", "runs"):
        for form in ([], ["--latex"], ["--csv"], ["--json"]):
            assert "quick" in run(odd_names, "--table", table, *form).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--json", "--csv"], "Choose one"),
        (["--table", "pair"], "Did you mean 'pairs'"),
        (["--where", "model"], "COLUMN=VALUE"),
        (["--where", "model=m4"], "no row has model = 'm4'"),
        (["--ml"], "apply to a formula"),
    ],
)
def test_mistaken_options(options, message):
    result = run(LME4 / "grid_counts.csv", *options)
    assert result.exit_code == 2 and message in result.stderr
