import csv
import io
import math

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from written_workbooks import workbook

from cogrel._support.columns import as_booleans, as_counts, as_labels, as_numbers, column_kind, find_column
from cogrel._support.errors import CogrelError
from cogrel._support.files import read_text
from cogrel._support.tables import read_table, write_table

CLEAN = "subject,correct,rt\nZoë,1,0.5\nAl,0,1.25\nAl,1,\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN.encode(),
    "semicolons and decimal commas": SEMICOLONS.encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t").encode(),
    "sep line": f"sep=;\n{SEMICOLONS}".encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "title": f"Study 1, final\n\n{CLEAN}".encode(),
    "padded title": f"Study 1;;\n{SEMICOLONS}".encode(),
    "comments": f"# made by me, today, at home, alone\n{CLEAN}# end\n".encode(),
    "empty rows": CLEAN.replace("\n", "\n,,\n  \n").encode(),
    "empty columns": "".join(f",{line.replace(',', ',,')},\n" for line in CLEAN.splitlines()).encode(),
    "row names": b",subject,correct,rt\n0,Zo\xc3\xab,1,0.5\n1,Al,0,1.25\n2,Al,1,NA\n",
    "headers": CLEAN.replace("subject,correct,rt", " Subject ,CORRECT\xa0,R T").encode(),
    "quotes and spaces": '"subject", "correct", "rt" \n"Zoë", 1, "0,5"\nAl , 0, "1,25" \nAl, 1, n/a'.encode(),
    "words": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",no,").encode(),
    "decomposed accents": CLEAN.replace("ë", "e\u0308").encode(),
    "joined files": CLEAN.replace("Al,0", "subject,correct,rt\nAl,0").encode(),
}


@pytest.fixture
def load(tmp_path):
    def load(data):
        path = tmp_path / "data.csv"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_table(path)

    return load


def assert_clean(table):
    assert list(as_labels(table, find_column(table, "subject"))) == ["Zoë", "Al", "Al"]
    assert list(as_booleans(table, find_column(table, "correct"))) == [1, 0, 1]
    assert list(as_numbers(table, find_column(table, "rt"))) == pytest.approx(
        [0.5, 1.25, math.nan], nan_ok=True
    )


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_reads_alike(load, form):
    assert_clean(load(FORMS[form]))


ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
WESTERN = ["Al", "Zoë", "José", "²", "ÄÖÜ", "€5", "Smith, J", 'say "hi"']
OTHER = ["✓", "田中", "Иванов", "😀"]


@given(st.data(), st.sampled_from(ENCODINGS), st.sampled_from(",;\t|"), st.sampled_from(["", "Study 1\n\n"]))
@settings(max_examples=200)
def test_any_encoding_and_separator_give_the_cells_that_were_written(load, data, encoding, separator, title):
    names = st.sampled_from(WESTERN if encoding == "cp1252" else WESTERN + OTHER)
    rows = data.draw(st.lists(st.tuples(names, st.sampled_from(["0,5", "7,03"])), min_size=1, max_size=5))
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("name", "rt, ms"), *rows])
    table = load((title + text.getvalue()).encode(encoding))
    assert list(table.columns) == ["name", "rt, ms"]
    assert list(table.itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_one_accent_at_the_end_of_a_long_file(tmp_path, encoding):
    text = "Al,1\n" * 100_000 + "José"
    (path := tmp_path / "long.csv").write_bytes(text.encode(encoding))
    assert read_text(path, max_bytes=10**7)[-9:] == "Al,1\nJosé"


ROWS = [["Study 1"], [], ["Subject", "Correct", "RT"], ["Zoë", True, 0.5], ["Al", False, 1.25], ["Al", True]]


def test_workbook(tmp_path):
    table = read_table(workbook(tmp_path / "a.XLSX", notes=[["Collected in May"]], data=ROWS))
    assert_clean(table)
    assert list(table.index) == [4, 5, 6]


def test_merged_labels_apply_to_each_of_their_rows(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", data=ROWS))
    book["data"].merge_cells("A5:A6")
    book.save(path)
    assert_clean(read_table(path))


def test_doubtful_workbooks_are_refused(tmp_path):
    with pytest.raises(CogrelError, match=r"several sheets \(one, two\)"):
        read_table(workbook(tmp_path / "a.xlsx", one=ROWS, two=ROWS))
    with pytest.raises(CogrelError, match="cell C7: has a formula with no saved value"):
        read_table(workbook(tmp_path / "b.xlsx", one=[*ROWS, ["Al", True, "=C4*2"]]))


def test_index_is_the_line_in_the_file(load):
    assert list(load('Title\n\na,b\n1,"two\nlines"\n\n3,4\n').index) == [4, 7]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n3\n4,5\n", "line 3: has 1 cell, but the header on line 1 has 2"),
        ("a,b\nx,0,5\ny,0,6\n", "line 2: has 3 cells"),
        ("a,b,\nx,1,\ny,0,6\nz,1,\n", "line 3: '6' is in column 3, which has no name"),
        ("a,b,a\n1,2,3\n", "line 1: 2 columns are called 'a'"),
        ('a,b\n1,"open\n2,x\n', "line 2: a quotation mark"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "line 4: 'Total' looks like a summary"),
        (b"PK\x03\x04junk", "not a readable .xlsx"),
        (b"\xd0\xcf\x11\xe0junk", "Save it as .xlsx or CSV"),
        (b"a,b\n1,2\n\0\0\0\0", "not a text file"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
    ],
)
def test_broken_files_are_explained(load, data, message):
    with pytest.raises(CogrelError, match=message):
        load(data)


@pytest.mark.parametrize(
    ("data", "read", "expected"),
    [
        ("a;b\n1,234;x\n0,5;y\n", as_numbers, [1.234, 0.5]),
        ("a;b\n1,234;0,5\n2,345;1\n", as_numbers, [1.234, 2.345]),
        ("a,b\n1.234,x\n2.345,y\n", as_numbers, [1.234, 2.345]),
        ("a;b\n1.234,5;x\n\N{MINUS SIGN}2;y\n", as_numbers, [1234.5, -2]),
        ("a;b\n11 200;x\n1e3;y\n", as_numbers, [11200, 1000]),
        ("a,b\n85%,x\n7.5 %,y\n", as_numbers, [0.85, 0.075]),
        ('a,b\n"11,200",x\n812,y\n', as_counts, [11200, 812]),
        ("a;b\n11.200;0,5\n812;1\n", as_counts, [11200, 812]),
    ],
)
def test_numbers(load, data, read, expected):
    assert list(read(load(data), "a")) == expected


@pytest.mark.parametrize(
    ("data", "read", "message"),
    [
        ("a;b\n5;x\n1,234;y\n", as_numbers, "line 3: .* '1,234' where the mark could separate"),
        ("a;b\n1.234;0,5\n5;1\n", as_numbers, "decimals or thousands"),
        ("a;b\n0,5;x\n0.5;y\n", as_numbers, "line 3: .* another decimal mark"),
        ("a,b\n50%,x\n0.5,y\n", as_numbers, "without %"),
        ("a,b\n1e999,x\n", as_numbers, "infinite"),
        ("a,b\n10²,x\n", as_numbers, "where a number is needed"),
        ("a,b\n1.5,x\n", as_counts, "a count"),
        ("a,b\n1,x\n2,y\n", as_booleans, "line 3: .* '2'"),
        ("a,b\nUS,x\nus,y\n", as_labels, "line 3: .* 'us' and also 'US'"),
        ("a,b\n1,x\n2,x\n3O,y\n", column_kind, "line 4: .* '3O' among numbers"),
        ("a,b\n" + "yes,x\nno,x\n" * 3 + "yse,y\n", column_kind, "line 8: .* 'yse' among yes/no"),
        ("a,b\nold,x\nold.,y\n", as_labels, "'old.' and also 'old'"),
        ("a,b\n1,x\n(2),x\n(3),y\n", column_kind, "line 3: .* among numbers"),
        ("a,b\n5 ms,x\n6 ms,x\n", column_kind, "Remove the units"),
    ],
)
def test_ambiguous_values_name_their_line(load, data, read, message):
    with pytest.raises(CogrelError, match=message):
        read(load(data), "a")


def test_column_kinds(load):
    table = load("a,b,c,d\n1,yes,none,F\nNA,No,some,F\n")
    assert [column_kind(table, name) for name in "abcd"] == ["numbers", "booleans", "labels", "labels"]
    assert list(as_labels(table, "c")) == ["none", "some"]


def test_find_column(load):
    table = load("N Correct,rt,RT\n1,2,3\n")
    assert find_column(table, "n_correct") == "N Correct"
    assert find_column(table, "RT") == "RT"
    assert find_column(table, "age") is None
    with pytest.raises(CogrelError, match="could be"):
        find_column(table, "Rt")


def test_written_text_is_never_a_formula(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "-x", "@a", "'+b", "<b>=1+1"], "x": [-1.5, 2, None, 4, 5]})
    write_table(frame, path := tmp_path / "out.csv")
    assert path.read_text() == "'=name,x\n'=1+1,-1.5\n'-x,2.0\n'@a,\n''+b,4.0\n<b>=1+1,5.0\n"
    assert list(read_table(path)["=name"]) == list(frame["=name"])


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab1é'\"=+-@#,;|\t\n ."), min_size=1, max_size=5))
def test_reading_undoes_writing(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(pd.DataFrame({"name": names, "n": range(len(names)), "note": names}), path)
    table = read_table(path)
    assert list(table["name"]) == list(table["note"]) == [name.strip() for name in names]
