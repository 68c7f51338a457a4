"""Made-up files, after the pattern of those that animal and child labs publish."""

import io
import json
import operator
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_1samp
from written_runs import hits, write_run
from written_workbooks import workbook

import cogrel

FILES = Path(__file__).parent / "lab_files"


@pytest.fixture
def lab(shell):
    shutil.copytree(FILES, ".", dirs_exist_ok=True)
    return shell


def groups(shell, options):
    result = shell(f"compare --table groups --csv --data {options}")
    return pd.read_csv(io.StringIO(result.stdout)), result.stderr


def group(data, **options):
    found = cogrel.compare(data=data, **options)
    return found.tables["groups"][["n", "trials", "mean"]].to_numpy().tolist(), "\n".join(found.notes)


@pytest.mark.parametrize(
    ("options", "expected", "said"),
    [
        ("01-screens.csv", (5, 20, 0.8), "Left out 30 rows that are not trials"),
        ("01-screens.csv --where 'zone type=content_audio'", (5, 20, 0), "Read 50 rows, and used 20"),
        ("01b-fullscreen.csv --column correct=success", (2, 4, 0.5), "fullscreen (2)"),
        ("04-two-sites.csv", (6, 24, 0.625), "3 identifier(s) repeat across 'site'"),
        ("06-index-and-blank.csv", (4, np.nan, 0.775), "4 subject(s)"),
        ("07-codebook.xlsx", (2, 4, 0.75), "Trials, and not Codebook"),
        ("09-letter-codes.csv --column correct=outcome --correct-value c", (2, 4, 0.75), "wrong 'n' (1)"),
        ("10-one-animal.csv", (1, 4, 0.75), "taken as one subject's"),
        ("11-wide.csv --column correct=t1,t2,t3,t4", (3, 12, 0.75), "each of the 4 columns"),
        ("11-wide.csv --column 'correct=T*'", (3, 12, 0.75), "each of the 4 columns"),
        ("13-folder", (2, 8, 0.625), "Read 8 rows from 2 tables"),
        ("'13-folder/*.csv'", (2, 8, 0.625), "Read 8 rows from 2 tables"),
        ("13-folder/a.csv --data 13-folder/b.csv", (2, 8, 0.625), "they are one group"),
    ],
)
def test_each_kind_of_file_gives_its_true_mean(lab, options, expected, said):
    table, notes = groups(lab, options)
    assert table[["n", "trials", "mean"]].to_numpy().ravel() == pytest.approx(expected, nan_ok=True)
    assert said in notes


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("09-letter-codes.csv --column correct=outcome", "--correct-value"),
        ("09-letter-codes.csv --column correct=outcome --correct-value x", "no row has outcome = 'x'"),
        ("12-eprime.txt", "is an E-Prime log"),
        ("11-wide.csv", "correct=t1,t2"),
        ("11-wide.csv --column correct=t1,t5", "no column 't5'"),
        ("07-codebook.xlsx --sheet Trails", "Did you mean 'Trials'"),
        ("10-one-animal.csv --sheet 1", "is not a workbook"),
        ("10-one-animal.csv --encoding cyrilic", "no encoding 'cyrilic'"),
        ("10-one-animal.csv --where 'session>one'", "needs a plain number"),
        ("10-one-animal.csv --where sesion=1", "Did you mean 'session'"),
        ("01b-fullscreen.csv --column correct=success --where trial_type!=fulscreen", "mean 'fullscreen'"),
        ("'13-folder/*.tsv'", "matches no file"),
        ("13-folder/a.csv 13-folder/b.csv", "put a pattern in quotes"),
        ("02-three-choices.csv --chance 3", "1/4 or 25%"),
    ],
)
def test_what_cannot_be_read_says_why(lab, options, cause):
    assert cause in lab(f"compare --data {options}", 2).stderr


def test_chance_is_never_assumed_in_silence(lab):
    def verdict(**options):
        found = cogrel.compare(data="02-three-choices.csv", task="mts", **options)
        return found.tables["ladder"].query("kind == 'your data'")["outcome"].item(), "\n".join(found.notes)

    outcome, notes = verdict()
    assert outcome == "fail"
    assert "assumed to be that of cogrel's task: 0.5 in mts" in notes
    outcome, notes = verdict(chance="1/3")
    assert outcome == "partial"
    assert "Chance is 0.333" in notes
    table = pd.read_csv("02-three-choices.csv")
    scores, found = table["correct"] / 60, cogrel.compare(data=table, task="mts", chance=1 / 3)
    assert found.tables["against_chance"][["t", "p", "d"]].iloc[0].tolist() == pytest.approx(
        [*ttest_1samp(scores, 1 / 3), (scores.mean() - 1 / 3) / scores.std()]
    )
    assert "chance 0.333)" in found.render(table="groups").replace("\n", " ")
    assert "partial, at a chance of 0.33" in found.render("csv")
    with pytest.raises(cogrel.CogrelError, match="another chance level"):
        group(pd.read_csv("02-three-choices.csv").assign(chance=0.25), chance=0.5)


def test_stats_reads_the_same_files(lab):
    def fit(options, formula="correct ~ 1"):
        return json.loads(lab(f"stats {options} --formula '{formula}' --json").stdout)

    for options, mean in {
        "01-screens.csv": 0.8,
        "07-codebook.xlsx": 0.75,
        "09-letter-codes.csv --column correct=outcome --correct-value c": 0.75,
        "11-wide.csv --column 'correct=t*'": 0.75,
        "13-folder": 0.625,
        "13-folder/a.csv 13-folder/b.csv": 0.625,
    }.items():
        assert fit(options)["fixed"][0]["estimate"] == pytest.approx(np.log(mean / (1 - mean)), abs=1e-4)
    assert fit("08-slopes.csv --where block!=0", "correct ~ side + (1|subject)")["fits"][0]["rows"] == 144
    for formula, warned in (("(1|subject)", True), ("(1|site:subject)", False)):
        assert (
            "repeat across 'site'" in str(fit("04-two-sites.csv", f"correct ~ {formula}")["notes"])
        ) == warned


SIGNS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
SIGNS[">="] = operator.ge


@given(st.lists(st.tuples(st.sampled_from(list(SIGNS)), st.integers(2, 9)), min_size=1, max_size=3))
@settings(max_examples=25)
def test_where_keeps_the_rows_that_python_would(conditions):
    blocks = [*range(12), *range(12), np.nan]
    table = pd.DataFrame({"subject": "a", "block": blocks, "correct": 1})
    allowed = [value for sign, value in conditions if sign == "="]
    expected = sum(
        (not allowed or block in allowed) and all(SIGNS[s](block, v) for s, v in conditions if s != "=")
        for block in blocks
    )
    where = [f"block {sign} {value}" for sign, value in conditions]
    if expected:
        assert group(table, where=where)[0] == [[1, expected, 1]]
    else:
        with pytest.raises(cogrel.CogrelError, match="no row meets all"):
            group(table, where=where)


@pytest.mark.parametrize(
    ("where", "trials"),
    [
        (["date>=2024-02-01"], 2),
        (["date<=2024-02-01"], 3),
        (["rt<1", "note!=broken"], 2),
        (["note="], 3),
        (["note!="], 1),
        (["age<5=yes"], 1),
        ({"age<5": True}, 1),
    ],
)
def test_dates_empty_cells_and_odd_names(write, where, trials):
    write(
        "lab.csv",
        """
        subject;date;rt;note;age<5;correct
        a;2024-01-09;0,5;;yes;1
        a;2024-01-10;oops;broken;no;1
        a;2024-02-01 10:30;1,5;;no;1
        a;2024-11-02;0,25;;no;1
        """,
    )
    assert group("lab.csv", where=where)[0] == [[1, trials, 1]]


def test_the_methods_name_a_column_with_a_sign_in_it_as_it_was_filtered(write):
    write("lab.csv", "subject,age<5,correct\na,yes,1\na,yes,0\nb,yes,1\nb,yes,0\nb,no,1\n")
    for found in (
        cogrel.compare(data="lab.csv", where="age<5=yes"),
        cogrel.stats("lab.csv", where="age<5=yes", formula="correct ~ 1"),
    ):
        assert "Only rows with age<5 = yes were analysed." in " ".join(found.render().split())


def test_where_chooses_among_models_when_there_are_no_data(tmp_path):
    write_run(tmp_path, "net", {"original": hits(1), "lines": hits(0.9), "arrows": hits(0.5)})
    found = cogrel.compare(tmp_path, where="condition!=arrows")
    assert sorted(found.tables["models"]["score"]) == pytest.approx([0.9, 1])
    assert "Only rows with condition != arrows were analysed." in " ".join(found.render().split())


def test_windows_cyrillic_is_shown_until_it_is_named(shell):
    rows = [("subject", "group", "correct"), ("Петя", "дети", "1"), ("Юля", "дети", "0")]
    Path("lab.csv").write_bytes("\n".join(map(",".join, rows)).encode("cp1251"))
    assert "which gives 'Ïåòÿ'" in groups(shell, "lab.csv")[1]
    table, notes = groups(shell, "lab.csv --encoding windows-1251")
    assert table["group"].item() == "дети"
    assert "--encoding" not in notes


def test_sheets_are_chosen_by_name_pattern_or_position(shell):
    head = ["trial", "correct"]
    workbook("lab.xlsx", Ada=[head, [1, 1], [2, 1]], Bo=[head, [1, 1], [2, 0]], Cy=[head, [1, 0], [2, 0]])
    assert "several sheets (Ada, Bo, Cy)" in shell("compare --data lab.xlsx", 2).stderr
    assert group("lab.xlsx", sheet="bo")[0] == group("lab.xlsx", sheet=3)[0] == [[1, 2, 0.5]]
    assert group("lab.xlsx", sheet=["Ada", "Bo"])[0] == [[2, 4, 0.75]]
    assert group("lab.xlsx", sheet="*")[0] == [[3, 6, 0.5]]


def test_a_folder_as_it_lies_on_a_lab_computer(write):
    write("kids/p1.csv", "trial,correct\n1,1\n2,1\n3,0\n4,1\n")
    write("kids/p2.CSV", "Correct;Trial;note\n0;1;\n1;2;tired\n")
    write("kids/p3.csv", "trial,correct\n")
    write("kids/ages.csv", "child,age\np1,4\np2,5\n")
    write("kids/README.txt", 'An "unclosed remark')
    write("kids/._p1.csv", "\0")
    write("kids/old/p1.csv", "trial,correct\n1,0\n")
    found, notes = group("kids")
    assert found == [[2, 6, 0.625]]
    for said in ("each file is taken as a subject", "ages.csv, p3.csv", "README.txt, old", "column(s) note"):
        assert said in notes
    shutil.copy("kids/p1.csv", "kids/p1 (1).csv")
    assert "their contents are the same" in group("kids")[1]
    write("kids/p4.csv", "trial,correct\n1,1\n2,7\n")
    with pytest.raises(cogrel.CogrelError, match=r"kids, file p4.csv, line 3: 'correct' is neither"):
        group("kids")


def test_files_stay_apart_unless_each_is_another_subject(write):
    for name, rows in {"before": "a,0", "after": "a,1", "north": "a,1\nb,1", "south": "c,0\nd,0"}.items():
        write(f"{name}.csv", f"subject,correct\n{rows}\n")
    assert group(["before.csv", "after.csv"])[0] == [[1, 1, 0], [1, 1, 1]]
    assert group(["north.csv", "south.csv"])[0] == [[2, 2, 1], [2, 2, 0]]


def test_a_column_that_may_name_subjects_is_never_averaged_over():
    rng = np.random.default_rng(0)
    trials = pd.DataFrame({"side": rng.choice(["L", "R"], 120), "correct": np.arange(120) % 2})
    assert group(trials)[0] == [[1, 120, 0.5]]
    for names in (np.repeat(list("abc"), 40), np.tile(np.repeat([7, 8, 9], 10), 4)):
        with pytest.raises(cogrel.CogrelError, match="Is it 'Tier'"):
            group(trials.assign(Tier=names))
        assert group(trials.assign(Tier=names), columns={"subject": "file"})[0] == [[1, 120, 0.5]]
    with pytest.raises(cogrel.CogrelError, match="no 'subject' column"):
        group(pd.DataFrame({"accuracy": [0.5, 0.7]}))


def test_unknown_screens_and_sites_are_named():
    table = pd.read_csv(FILES / "01-screens.csv").set_axis(["subject", "screen", "correct"], axis=1)
    assert "never varies in the rows whose 'screen' is 'content_audio' (20)" in group(table)[1]
    sites = pd.read_csv(FILES / "04-two-sites.csv").rename(columns={"site": "Ort"})
    assert '--column "subject=Ort,subject"' in group(sites)[1]
    assert group(sites, columns={"subject": "Ort,subject"})[0] == [[6, 24, 0.625]]
    for name in ("session", "treatment"):
        assert "repeat" not in group(sites.rename(columns={"Ort": name}))[1]


def test_a_wide_table_may_have_a_column_for_each_condition(write):
    write("lab.csv", "Accuracy by shape\nsquare,kite,2\n90%,50%,10%\n70%,,30%\n")
    found = cogrel.compare(data="lab.csv", columns={"accuracy": "square,kite,2", "condition": "column"})
    table = found.tables["groups"].set_index("condition")
    assert table["mean"].to_dict() == pytest.approx({"square": 0.8, "kite": 0.5, "2": 0.2})
    assert table["n"].to_dict() == {"square": 2, "kite": 1, "2": 2}


@pytest.mark.parametrize(
    "text",
    [
        '"subject"\t"correct"\n"1"\t"a"\t1\n"2"\t"a"\t0\n"5"\t"b"\t1\n',
        ",subject,correct,x\n0,a,1,\n1,a,0,\n2,b,1,4\n",
        ",subject,correct,x\n\n0,a,1,\n,,,\n1,a,0,3\n2,b,1E+00,4\n",
        "subject,correct,\na,1,0\na,0,1\nb,1,2\n",
        "subject,correct\na,1\na,0\nb,1\nEND OF FILE\n",
    ],
)
def test_what_programs_add_around_a_table(write, text):
    write("lab.txt", text)
    assert group("lab.txt")[0] == [[2, 3, 0.75]]
