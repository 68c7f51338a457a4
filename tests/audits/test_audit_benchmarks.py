"""Spatial problems, tasks with an image for each choice, hold-outs and cameras."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

import cogrel
from cogrel.audits import features, stream_audit
from cogrel.audits.checks import check
from cogrel.audits.scenes import AuditedTrials, scenes_of
from cogrel.audits.scoring import blocks
from cogrel.audits.structure import TaskStructure
from cogrel.specs.library import load
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.stream import TrialStream, open_stream


@pytest.fixture
def no_observers(monkeypatch):
    monkeypatch.setattr(stream_audit, "observe", lambda stimuli: [])


def stimuli_of(task, family, n):
    stream = open_stream(task, family)
    structure = TaskStructure(stream.task)
    return AuditedTrials(
        structure=structure, family=family, scenes=list(scenes_of(stream, structure, n)), exact_copies=True
    )


def by_cue(rows):
    return rows.query("kind == 'observer'").set_index("cue")


def faults(stimuli):
    return {row.cue: row.finding for row in check(stimuli, None) if row.kind == "fault"}


def relabelled(stimuli):
    count = len(stimuli.structure.answers)
    return replace(stimuli, scenes=[replace(s, label=(s.label + 1) % count) for s in stimuli.scenes])


def test_the_centroid_of_svrt_16_is_a_shortcut():
    row = by_cue(cogrel.audit("svrt/16", n=100)).loc["ink-centroid"]
    assert row["flagged"] and not row["declared"] and row["accuracy"] > 0.9


@pytest.mark.slow
def test_the_defining_relation_is_declared_and_a_summary_of_it_is_not():
    rows = by_cue(cogrel.audit("svrt/11", n=150))
    assert rows.loc[["blob-count", "positions"], ["flagged", "declared"]].all(axis=None)
    assert rows.loc["ink-spread", "flagged"] and not rows.loc["ink-spread", "declared"]
    # Told the order of the three, an observer of sizes would be doing the task.
    assert not by_cue(cogrel.audit("svrt/9", n=150)).query("not declared").drop("ink-spread")["flagged"].any()


def test_whole_image_measures_agree_with_the_pixels_where_objects_overlap():
    scenes = stimuli_of("svrt/11", "svrt", 6).scenes
    for k, trial in enumerate(cogrel.trials("svrt/11", n=6)):
        y, x = (trial.images()[0, ..., 0] == 0).nonzero()
        assert features.total_ink(scenes)[k, 0] == len(x)
        assert features.ink_centroid(scenes)[k, :2] == pytest.approx(
            [x.mean() - 63.5, y.mean() - 63.5], abs=1e-3
        )
        assert features.ink_spread(scenes)[k, 0] == pytest.approx((x.var() + y.var()) ** 0.5, abs=1e-3)
        assert features.blob_count(scenes)[k, -1] == {"apart": 2, "touching": 1}[trial.answer]


@pytest.mark.parametrize("number", range(1, 24))
def test_svrt_has_no_fault_and_a_wrong_label_is_found_or_said_to_be_unchecked(number):
    stimuli = stimuli_of(f"svrt/{number}", "svrt", 4)
    assert not faults(stimuli)
    unchecked = any(row.cue == "labels" for row in check(stimuli, None))
    assert unchecked == (number in (6, 8, 9, 10, 12, 13, 14, 17, 18, 19, 20, 21))
    assert unchecked or "In 4 of 4" in faults(relabelled(stimuli))["labels"]


@pytest.mark.parametrize("task", ["art/sd", "art/rmts", "art/dist3", "art/id"])
def test_art_has_no_fault_and_a_wrong_label_is_found(task):
    stimuli = stimuli_of(task, "art/icons", 12)
    assert not faults(stimuli)
    assert "In 12 of 12" in faults(relabelled(stimuli))["labels"]


@pytest.mark.parametrize(
    ("task", "part", "expected"),
    [
        ("art/id", "top", 2 / 3),
        ("art/dist3", "top", 1 / 2),
        ("art/rmts", "source", 1 / 2),
        ("clevr-art/id", "top", 2 / 3),
        ("clevr-art/rmts", "source", 1 / 2),
        ("clevr-art/rmts-published", "source", 0.73),
    ],
)
def test_a_blind_guessers_ceiling(task, part, expected):
    structure = TaskStructure(load(TaskSpec, task))
    visible = [k for k in range(structure.n_objects) if k not in structure.hidings()[part]]
    assert structure.ceiling(visible, [1 / structure.n_choices] * structure.n_choices) == pytest.approx(
        expected
    )


def test_the_ceiling_is_that_of_the_best_table_of_responses():
    # Identity rules without the lower row: the upper row, the right choice, and the foils.
    wins = {}
    rules = [("ABA", "C", "ABD"), ("ABB", "D", "ABC"), ("AAA", "C", "ABD")]
    for (top, right, foils), order in product(rules, permutations(range(4))):
        choices = [(right + foils)[k] for k in order]
        seen = top, *(choice if choice in top else "new" for choice in choices)
        wins.setdefault(seen, [0] * 4)[choices.index(right)] += 1 / 72
    structure = TaskStructure(load(TaskSpec, "art/id"))
    assert structure.ceiling([0, 1, 2, 5], [0.25] * 4) == pytest.approx(sum(map(max, wins.values())))


def best_guesses(trials):
    """Count the identity rules that an ideal learner gets right without their upper row.

    It always wins AAA. ABA and ABB look alike, so it bets on the one that it has met more often. The stream
    keeps the two in proportion, which makes that the rarer one from then on: it averages under 2/3.
    """
    cases, labels = map(np.array, zip(*((trial.case, trial.label) for trial in trials), strict=True))
    block, right = blocks(labels), 0
    for step in range(1, block.max() + 1):
        lead = sum(cases[block < step] == "aba") - sum(cases[block < step] == "abb")
        assert lead, "A tie leaves the count to chance. Use another number of trials."
        right += np.isin(cases[block == step], ["aaa", "aba" if lead > 0 else "abb"]).sum()
    return right


@pytest.mark.slow
def test_the_blind_guesser_of_identity_rules_is_flagged_and_measured():
    rows = by_cue(cogrel.audit("art/id", suite="art-m95", n=160))
    row = rows.loc["blind-to-top"]
    assert row["flagged"] and not row["declared"] and row["chance"] == 0.25
    assert row["ceiling"] == pytest.approx(2 / 3) and "can score up to 66.7%" in row["finding"]
    assert row["n"] == 96
    assert row["accuracy"] == best_guesses(cogrel.trials("art/id", suite="art-m95", n=160)) / 96
    assert not rows.loc[["blind-to-top+bottom", "top-hidden", "object-alone", "positions"], "flagged"].any()
    assert rows.loc["pixel-match", "flagged"] and rows.loc["pixel-match", "accuracy"] == 1


def test_a_marked_foil_gives_the_right_choice_away(write):
    task = """
        kind: task
        size: panel
        objects: {sample: {at: [32, 64], jitter: 4}, match: &here {at: [96, 64], jitter: 4}, foil: *here}
        choices: [match, foil]
        always: [{same: [sample, match]}, {different: [sample, foil]}]
    """
    write("mts.yaml", task)
    rows = by_cue(cogrel.audit("mts.yaml", "lines", n=120))
    assert rows.loc[["object-alone", "sample-hidden"], "flagged"].all()
    assert not rows.loc["blind-to-sample", "flagged"] and rows.loc["blind-to-sample", "ceiling"] == 0.5


def test_the_place_of_the_right_choice_is_checked_for_balance():
    stimuli = stimuli_of("art/rmts", "art/icons", 24)
    first = [scene for scene in stimuli.scenes if scene.label == 0]
    lopsided = replace(stimuli, scenes=first + [scene for scene in stimuli.scenes if scene.label == 1][:4])
    assert "always answering 'first' scores 75%" in faults(lopsided)["balance"]


@pytest.mark.usefixtures("no_observers")
@pytest.mark.parametrize("options", [{"masks": True}, {}, {"presentation": "objects"}])
def test_a_folder_of_choices_is_read(write, options):
    write("task.yaml", "kind: task\nextends: art/rmts\nantialias: false\n")
    cogrel.generate("task.yaml", "irregular", n=6, out="set", **options)
    assert cogrel.audit(folder="set")["cue"].tolist() == ["shared-items"]
    table = pd.read_csv("set/trials.csv")
    table.assign(label=1 - table["label"]).drop(columns="answer").to_csv("set/trials.csv", index=False)
    assert "In 6 of 6" in cogrel.audit(folder="set").set_index("cue").loc["labels", "finding"]


def test_single_images_are_no_task_of_choices(shell):
    cogrel.generate("sd", "lines", n=4, out="set")
    pd.read_csv("set/trials.csv").drop(columns="answer").to_csv("set/trials.csv", index=False)
    assert "one for each of its 2 choices" in shell("audit art/rmts --folder set", 2).stderr


@pytest.mark.usefixtures("no_observers")
def test_a_hold_out_shares_no_item_or_says_that_it_withholds_problems():
    assert cogrel.audit("art/sd", suite="art-m95", n=100).empty
    (row,) = cogrel.audit("art/sd", suite="art-m0", n=100).to_dict("records")
    assert row["cue"] == "shared-items" and row["declared"]


@pytest.mark.usefixtures("no_observers")
@pytest.mark.parametrize(("items", "problems", "words"), [(3, 0, "test objects"), (0, 0.5, "same roles")])
def test_a_hold_out_that_leaks_is_a_fault(items, problems, words):
    whole = open_stream("art/sd", "art/icons")
    share = Share(of=6, items=items, problems=problems, withheld=True, run_seed=0)
    test, train = (TrialStream(whole.task, whole.family, split=s, items=share) for s in ("test", "train"))
    rows = stream_audit.audit_stream(test, stream_audit.TrainingStreams([train]), 40, {})
    assert any(words in row["finding"] and not row["declared"] for row in rows)


@pytest.mark.slow
def test_few_trials_of_a_camera_are_rendered_and_the_guesser_meets_them_all(write):
    pytest.importorskip("mitsuba")
    write(
        "small.yaml", "kind: task\nextends: clevr-art/rmts-published\nresolution: 48\ncamera: {samples: 1}\n"
    )
    findings = cogrel.audit("small.yaml", "clevr-art/test", n=200)
    rows = by_cue(findings)
    assert rows.loc[["blind-to-source", "colour"], "n"].tolist() == [120, 12]
    assert rows.loc["blind-to-source", "flagged"] and "up to 73%" in rows.loc["blind-to-source", "finding"]
    assert rows.loc["blind-to-source", "low"] < 0.73 < rows.loc["blind-to-source", "high"]
    assert "Only 20 of the 200 trials were rendered" in " ".join(findings["finding"])
    assert set(findings.query("kind == 'fault'")["cue"]) <= {"shared-items"}

    cogrel.generate("small.yaml", "clevr-art/test", n=20, out="set", masks=True)
    rows = cogrel.audit(folder="set")
    assert rows.query("kind == 'fault'").empty and "blind-to-source" in set(rows["cue"])
