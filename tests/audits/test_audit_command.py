"""The command, its JSON, and suites."""

import json
import subprocess
import sys

import pytest

SUITE = """
    kind: suite
    tasks: [sd]
    train: [lines]
    test: [lines, irregular, {task: mts, family: irregular}]
"""


def test_json_has_the_fixed_keys_and_is_the_same_every_time(shell):
    first, second = (shell("audit sd --family lines -n 100 --json").stdout for _ in range(2))
    assert first == second and "NaN" not in first
    rows = json.loads(first)
    assert any(row["kind"] == "observer" for row in rows)
    for row in rows:
        assert (row["task"], row["family"]) == ("sd", "lines")
        assert row["cue"] and isinstance(row["flagged"], bool) and row["finding"].endswith(".")
        assert bool(row["remedy"]) == row["flagged"]
        if row["kind"] == "observer":
            assert row["low"] <= row["accuracy"] <= row["high"]


def test_text_gives_names_as_they_are(shell, write):
    write("[bold]x.yaml", "kind: family\nextends: lines\n")
    text = shell("audit sd --family [bold]x.yaml -n 100").stdout
    assert text.startswith("sd, [bold]x\n")
    assert "FLAGGED" in text and "No fault found in: labels, touching, clipped, balance, repeats." in text


def test_a_suite_is_checked_against_its_own_training_families(shell, write):
    rows = json.loads(shell(f"audit --suite {write('suite.yaml', SUITE)} -n 24 --json").stdout)
    cells = list(dict.fromkeys((row["task"], row["family"]) for row in rows))
    assert cells == [("sd", "lines"), ("sd", "irregular"), ("mts", "irregular")]
    assert [row["family"] for row in rows if row["cue"] == "shared-items"] == ["lines"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Name a task"),
        ("mst", "Did you mean 'mts'"),
        ("sd -n 5", "20 or more"),
        ("sd --folder nowhere", "is not a folder"),
        ("sd --folder . --family lines", "Leave out the family"),
    ],
)
def test_mistakes(shell, arguments, words):
    assert words in shell(f"audit {arguments}", 2).stderr


def test_the_audit_loads_no_torch():
    code = "import sys, cogrel.audits.api, cogrel.audits.folder; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_staged_suite_keeps_its_training_items_out_of_the_test(shell, write):
    suite = "kind: suite\ntasks: [sd]\ntrain: [rectangles]\nstages: [60]\ntest: [{name: novel}]\n"
    assert "shared-items:" not in shell(f"audit --suite {write('staged.yaml', suite)} -n 40").stdout


def test_a_preference_with_one_label_is_not_called_unbalanced(shell):
    rows = json.loads(shell("audit arrays/sd-entropy-1 --family irregular -n 20 --json").stdout)
    assert [row["cue"] for row in rows if row["cue"] != "shared-items"] == ["observers"]
