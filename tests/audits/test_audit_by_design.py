"""What a task or family means to be so is told from what merely happens to be."""

import pandas as pd
import pytest

import cogrel
from cogrel.audits.checks import CHECKS
from cogrel.audits.cues import CUES
from cogrel.audits.structure import TaskStructure
from cogrel.specs.cue_names import FAULTS, OBSERVERS
from cogrel.specs.library import load
from cogrel.specs.task import TaskSpec

TEN_COLOURS = """
    kind: family
    shape: {rectangle: {width: 20, height: 20}}
    style: {fill: true, colour: {choice: [red, green, blue, orange, purple, cyan, brown, pink, grey, black]}}
    different: {vary: [colour]}
"""
CIRCLES = "kind: family\nshape: {ellipse: {radius: 8}}\nstyle: {fill: true}\n"
TRANSPOSITION = """
    kind: task
    objects: {big: {scale: 2}, small: {scale: 1}}
    always: [{same: [big, small]}]
    answers:
      left: [{left-of: [big, small]}]
      right: [{left-of: [small, big]}]
"""
INTRUDER = """
    kind: task
    objects:
      top: {count: 2, at: [32, 40], step: [64, 0]}
      bottom: {count: 2, at: [32, 88], step: [64, 0]}
    answers:
      a: [{same: [top.2, bottom]}, {different: top}]
      b: [{same: [top.1, bottom]}, {different: top}]
      c: [{same: [top, bottom.2]}, {different: bottom}]
      d: [{same: [top, bottom.1]}, {different: bottom}]
"""
ODD_IMAGE = """
    kind: task
    objects: {odd: {}, rest: {count: 3}}
    choices: [odd, rest.1, rest.2, rest.3]
    always: [{same: rest}, {different: [rest.1, odd]}]
"""


def audited(task, family, n):
    return cogrel.audit(task, family, n=n).set_index("cue")


@pytest.mark.parametrize(("family", "share"), [("lines", "19.3%"), ("ten-colours.yaml", "7.7%")])
def test_the_shared_objects_of_rmts_are_named(write, family, share):
    """The shares are 58 and 23 of 300, as counted from pixels in the tests of the stimuli."""
    write("ten-colours.yaml", TEN_COLOURS)
    row = audited("rmts", family, 300).loc["identity-match"]
    assert row["flagged"] and not row["declared"] and (row["accuracy"], row["chance"]) == (1, 0.5)
    assert f"In {share} of the trials" in row["finding"] and "rmts-disjoint" in row["remedy"]


@pytest.mark.parametrize("task", ["rmts-disjoint", "mts"])
def test_no_sharing_is_found_where_there_is_none_or_it_is_the_task(task):
    assert not {"identity-match", "shared-objects", "labels"} & set(audited(task, "lines", 100).index)


def test_oddity_is_not_flagged_for_judging_some_of_its_candidates(write):
    rows = audited(write("intruder.yaml", INTRUDER), write("colours.yaml", TEN_COLOURS), 100)
    blind = rows.loc[["blind-to-top", "blind-to-bottom"]]
    # Two equal objects leave a toss between the two hidden, and so do two unequal ones between themselves.
    assert not blind["flagged"].any() and blind["chance"].tolist() == blind["ceiling"].tolist() == [0.5, 0.5]


def test_a_sample_that_can_be_ignored_is_still_flagged(write):
    task = """
        kind: task
        extends: rmts
        answers:
          left:
            - weights: [3, 1]
              one_of:
                - [{same: sample}, {same: left}, {different: right}]
                - [{different: sample}, {different: left}, {same: right}]
          right:
            - weights: [3, 1]
              one_of:
                - [{same: sample}, {different: left}, {same: right}]
                - [{different: sample}, {same: left}, {different: right}]
    """
    row = audited(write("lopsided.yaml", task), "lines", 200).loc["blind-to-sample"]
    assert row["flagged"] and (row["ceiling"], row["chance"]) == (0.75, 0.5)


def test_positions_that_betray_which_object_is_where_are_flagged_and_the_remedy_works(write):
    write("circles.yaml", CIRCLES)
    write("t.yaml", TRANSPOSITION)
    trials = list(cogrel.trials("t.yaml", "circles.yaml", n=300))
    leans_right = [sum(item.position[0] for item in trial.objects) > 127 for trial in trials]
    assert sum(right == (t.answer == "left") for right, t in zip(leans_right, trials, strict=True)) > 190
    row = audited("t.yaml", "circles.yaml", 300).loc["positions"]
    assert row["flagged"] and not row["declared"] and row["chance"] == 0.5 and "mirrored" in row["remedy"]
    write(
        "tied.yaml", "kind: task\nextends: t.yaml\nalways: [{same: [big, small]}, {mirrored: [big, small]}]"
    )
    row = audited("tied.yaml", "circles.yaml", 300).loc["positions"]
    assert not row["flagged"] and row["low"] < 0.5 < row["high"]


@pytest.mark.parametrize(
    ("answers", "ceiling"),
    [
        (["above: [big, small]", "above: [small, big]"], 1 / 2),
        (["offset: {objects: [big, small], x: 40}", "offset: {objects: [big, small], x: -40}"], 1 / 2),
        (["left-of: [big, small]", "left-of: [small, big]", "above: [big, small]"], 2 / 3),
        (["left-of: [big, small]", "above: [big, small]"], 1),
    ],
)
def test_what_positions_can_tell_without_the_objects_names(write, answers, ceiling):
    write("t.yaml", TRANSPOSITION)
    lines = "".join(f"  a{k}: {{{relation}}}\n" for k, relation in enumerate(answers))
    always = "always: {gap: {objects: [big, small], min: 4}}"
    structure = TaskStructure(
        load(TaskSpec, write("u.yaml", f"kind: task\nextends: t.yaml\n{always}\nanswers:\n{lines}"))
    )
    shares = [1 / len(answers)] * len(answers)
    assert structure.place_ceiling(shares, named=False) == pytest.approx(ceiling)
    assert structure.place_ceiling(shares, named=True) == 1


def test_any_cue_can_be_declared(write):
    write("c.yaml", f"{TEN_COLOURS}    declared_cues: [Color, pixel_match, shared-items, sample-hidden]\n")
    rows = audited("rmts", "c.yaml", 300)
    assert set(rows.query("declared").index) == {"colour", "pixel-match", "shared-items", "sample-hidden"}
    assert rows.query("flagged and not declared").index.tolist() == ["identity-match"]
    assert "declares 'colour'" in rows.loc["colour", "finding"]
    assert set(OBSERVERS) == set(CUES) and set(FAULTS) == set(CHECKS) - {"labels"}


@pytest.mark.parametrize(
    ("cue", "words"), [("colur", "Did you mean 'colour'"), ("labels", "cannot be declared")]
)
def test_a_cue_that_cannot_be_declared(write, cue, words):
    with pytest.raises(cogrel.CogrelError, match=rf"c\.yaml:3: .*{words}"):
        cogrel.validate(write("c.yaml", f"kind: family\nextends: lines\ndeclared_cues: {cue}\n"))


def test_the_odd_image_has_no_false_fault_or_cue_and_a_wrong_label_is_found(write):
    rows = audited(write("odd.yaml", ODD_IMAGE), "irregular", 120)
    assert rows.query("kind != 'observer'").empty and not rows.loc["object-alone", "flagged"]
    assert rows.loc["pixel-match", "accuracy"] == 1
    cogrel.generate("odd.yaml", "irregular", n=8, out="set")
    table = pd.read_csv("set/trials.csv")
    table.assign(label=(table["label"] + 1) % 4).drop(columns="answer").to_csv("set/trials.csv", index=False)
    assert "In 8 of 8" in cogrel.audit(folder="set").set_index("cue").loc["labels", "finding"]


def test_a_flip_that_reverses_the_answer_is_a_fault(write):
    write("t.yaml", f"{TRANSPOSITION}    augment: flip-horizontal\n")
    row = audited("t.yaml", write("circles.yaml", CIRCLES), 20).loc["augment"]
    assert row["kind"] == "fault" and "flip-horizontal turns the answer" in row["finding"]
