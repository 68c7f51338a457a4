"""Known and planted shortcuts are found, and doing the task is never mistaken for one."""

import pytest

import cogrel

# Two mirror forms, each first equally often: only a comparison gives the answer.
COIN = """
    kind: family
    shape:
      points: {points: [[-1, 0], [-1, -1], [0, -1], [0, 1], [1, 1], [1, 0]], closed: false, scale: 10,
               mirror: {choice: [true, false]}}
    different: {vary: mirror}
"""
POLYGON = """
    kind: family
    shape:
      polygon: {sides: {integer: [3, 7]}, radius: {integer: [9, 15]}, rotation: {uniform: [0, 360]}}
"""


def observers(task, family, n=300):
    return cogrel.audit(task, family, n=n).query("kind == 'observer'").set_index("cue")


def flagged(rows):
    return set(rows.index[rows["flagged"]])


@pytest.mark.parametrize(
    ("task", "family"), [("sd", "lines"), ("sosd", "lines"), ("rmts", "connected-squares")]
)
def test_the_mirrored_form_needs_no_comparison(task, family):
    rows = observers(task, family, 500)
    # These families are so small that the groups of a trial often hold the same objects by chance.
    recurring = set() if task == "sd" else {"identity-match"}
    assert flagged(rows) - {"shared-objects"} == {"object-alone", "pixel-match"} | recurring
    assert rows.loc["object-alone", "accuracy"] > 0.95


def test_lines_are_matched_without_their_sample():
    rows = observers("mts", "lines")
    assert rows.loc["sample-hidden", "accuracy"] > 0.95
    assert "counterbalance: true" in rows.loc["sample-hidden", "remedy"]
    # With one candidate hidden, the other can still be compared with the sample.
    assert not {"left-hidden", "right-hidden"} & set(rows.index)


@pytest.mark.parametrize("task", ["sd", "sosd"])
def test_blobs_give_scrambled_away(task):
    row = observers(task, "scrambled").loc["blob-count"]
    assert row["flagged"] and row["accuracy"] > 0.95


def test_original_is_solved_by_ink_boxes_and_parity():
    rows = observers("sd", "original", 500)
    assert flagged(rows) - {"total-ink"} == {"equal-ink", "equal-boxes", "ink-parity", "pixel-match"}
    assert rows.loc[["equal-ink", "equal-boxes"], "accuracy"].min() > 0.95
    assert rows.loc["ink-parity", "low"] < 0.75 < rows.loc["ink-parity", "high"]
    assert rows.loc["pixel-match", "finding"].startswith("Exact pixel matching suffices.")


def test_sizes_solve_a_second_order_task():
    rows = observers("rmts", "irregular", 500)
    assert rows.loc[["equal-ink", "equal-boxes"], "accuracy"].min() > 0.9


@pytest.mark.parametrize("task", ["sd", "mts", "sosd"])
def test_two_counterbalanced_forms_leave_only_pixel_matching(write, task):
    # Of two forms, two unlike pairs always hold the same objects, and a like and an unlike pair never do.
    recurring = {"identity-match", "shared-objects"} if task == "sosd" else set()
    assert flagged(observers(task, write("coin.yaml", COIN), 600)) == {"pixel-match"} | recurring


@pytest.mark.parametrize(
    ("rule", "cue"),
    [
        ("{set: {colour: red}}", "colour"),
        ("{set: {line_width: 4}}", "total-ink"),
        ("{set: {sides: 12}}", "object-alone"),
    ],
)
def test_a_planted_mark_on_the_foil_is_found(write, rule, cue):
    row = observers("sd", write("marked.yaml", f"{POLYGON}    different: {rule}\n")).loc[cue]
    assert row["flagged"] and row["accuracy"] > 0.8 and row["remedy"]


def test_a_lopsided_anchor_leaks_through_position(write):
    family = """
        kind: family
        shape:
          points: {points: [[8, -4], [16, 0], [8, 4]], rotation: {uniform: [0, 360]}}
        anchor: {}
    """
    leaky = observers("mts", write("leaky.yaml", family.replace("{}", "origin")))
    assert "anchor: box" in leaky.loc["positions", "remedy"]
    assert "positions" not in flagged(observers("mts", write("mended.yaml", family.replace("{}", "box"))))


def test_a_declared_cue_is_reported_as_declared(write):
    rows = observers("sd", write("boxes.yaml", "kind: family\nextends: rectangles\ndeclared_cues: box\n"))
    assert rows.loc["equal-boxes", ["flagged", "declared"]].all()
    assert "defining difference" in rows.loc["equal-boxes", "finding"]
    assert rows.loc["equal-ink", "flagged"] and not rows.loc["equal-ink", "declared"]


def test_names_that_a_viewer_cannot_know_give_nothing_away(write):
    # `b` is always the foil, but it may lie wherever `a` does.
    task = """
        kind: task
        objects: {a: {}, b: {}}
        answers: {same: {same: [a, b]}, different: {different: [a, b]}}
    """
    rows = observers(write("two.yaml", task), write("coin.yaml", COIN))
    assert flagged(rows) == {"pixel-match"}
    assert not rows.index.str.endswith("-hidden").any()


def test_a_task_of_three_answers(write):
    task = """
        kind: task
        objects:
          a: {at: [22, 64], jitter: 4}
          b: {at: [64, 64], jitter: 4}
          c: {at: [106, 64], jitter: 4}
        answers:
          a: [{same: [b, c]}, {different: [b, a]}]
          b: [{same: [a, c]}, {different: [a, b]}]
          c: [{same: [a, b]}, {different: [a, c]}]
    """
    rows = observers(write("oddity.yaml", task), write("coin.yaml", COIN))
    assert flagged(rows) == {"pixel-match"}
    assert rows.loc["pixel-match", ["accuracy", "chance"]].tolist() == pytest.approx([1, 1 / 3])
    # Two equal objects name the third, and two unequal ones leave a coin toss.
    assert rows.loc["a-hidden", "chance"] == rows.loc["blind-to-a", "ceiling"] == pytest.approx(2 / 3)
    assert "own relations allow 66.7%" in rows.loc["a-hidden", "finding"]


def test_position_is_not_called_a_shortcut_in_a_spatial_task(write):
    task = """
        kind: task
        objects: {a: {region: [0, 0, 128, 64]}, b: {region: [0, 64, 128, 64]}}
        answers: {left: {left-of: [a, b]}, right: {left-of: [b, a]}}
    """
    findings = cogrel.audit(write("side.yaml", task), write("polygon.yaml", POLYGON), n=300).set_index("cue")
    assert findings.loc["positions", ["flagged", "declared"]].all()
    assert "labels" not in findings.index


def test_inexact_copies_are_no_label_errors_and_defeat_pixel_matching():
    findings = cogrel.audit("sd", "controlled/lines", n=100)
    assert "labels" not in set(findings.query("flagged")["cue"])
    assert not findings.set_index("cue").loc["pixel-match", "flagged"]
