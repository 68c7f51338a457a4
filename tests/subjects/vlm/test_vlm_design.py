import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vlm_subjects import first_offered, images, match, offered, stored_tests

import cogrel
from cogrel.stimuli.stream import open_stream
from cogrel.subjects.vlm.messages import Reply, wording
from cogrel.subjects.vlm.prompts import counterbalanced
from cogrel.subjects.vlm.reading import read_reply, read_text
from cogrel.subjects.vlm.reply_cache import stored_reply

SD = ("same", "different")


@pytest.mark.parametrize(
    ("text", "answers", "expected"),
    [
        (" Same.", SD, 0),
        ("**Answer:** `different`", SD, 1),
        ("The two shapes are the same.", SD, 0),
        ("They're different, because one has a spike.", SD, 1),
        ("<think>same or different?</think>\nDifferent", SD, 1),
        ("I compared the corners.\n\nFinal answer: the left one", ("left", "right"), 0),
        ("Mirror images", ("copies", "mirror-images"), 1),
        ("same side", ("same", "same-side"), 1),
        ("They are not the same.", SD, None),
        ("They aren't different", SD, None),
        ("Same? I cannot tell.", SD, None),
        ("Same. No, different.", SD, None),
        ("<think>Same.", SD, None),
        ("sameness", SD, None),
        ("The left one differs from the upper one.", ("left", "right"), None),
        ("All right, let me see.", ("left", "right"), None),
        ("No idea.", ("no", "yes"), None),
    ],
)
def test_only_a_plain_answer_is_a_response(text, answers, expected):
    assert read_text(text, answers) == expected


@pytest.mark.parametrize(
    ("shares", "expected"), [([0.1, 0.3], 1), ([0.001, 0.003], None), ([0.4, 0.4], None), ([np.nan, 1], None)]
)
def test_ties_and_vanishing_probabilities_are_nonresponses(shares, expected):
    assert read_reply(Reply(probabilities=shares), SD, 0.01) == expected


@given(st.integers(2, 5), st.lists(st.integers(0, 4), max_size=60), st.integers(0, 9))
def test_each_answer_stands_in_each_place_equally_under_each_label(n, draws, seed):
    labels, answers = [draw % n for draw in draws], "abcde"[:n]
    orders = counterbalanced(labels, answers, seed)
    assert orders[:7] == counterbalanced(labels[:7], answers, seed)
    for label in range(n):
        for place in range(n):
            seen = Counter(order[place] for order, own in zip(orders, labels, strict=True) if own == label)
            assert np.ptp([seen[answer] for answer in answers]) <= 1


@pytest.mark.parametrize("task", ["mts", "sd", "sosd", "rmts", "svrt/14", "svrt/15"])
def test_the_question_itself_names_the_answers_in_the_order_offered(task):
    spec = open_stream(task, "original").task.spec
    for order in (spec.answer_names, spec.answer_names[::-1]):
        question = wording(spec.question, order).partition("?")[0]
        first, second = (question.rindex(name.replace("-", " ")) for name in order)
        assert first < second
        assert sorted(question) == sorted(spec.question[:-1])


@pytest.mark.parametrize(
    ("subject", "left", "first", "message"),
    [(first_offered, 0.5, 1, "offered first in 100% [63, 100]"), (lambda body: "left", 1, 0.5, "never gave")],
)
def test_a_planted_bias_scores_chance_and_is_reported(ask, server, subject, left, first, message):
    server.subject = subject
    assert message in ask().stderr
    test = stored_tests()["original"]
    assert test["n_as_labelled"] == 4
    assert (test["details"]["chose_left"], test["details"]["chose_first_offered"]) == (left, first)


def test_examples_are_balanced_training_trials_that_differ_between_seeds(ask, server):
    ask("--set model.examples=4 --seeds 2 --test-family arrows --test-size 2")
    training = {t.images().tobytes() for t in open_stream("mts", "original", split="train").trials(range(8))}
    shown = set()
    for request in server.requests:
        questions, answers = request["messages"][:-1:2], [m["content"] for m in request["messages"][1::2]]
        assert answers == [match(images(question)[0]) for question in questions]
        assert len({(a, offered(q)[0]) for a, q in zip(answers, questions, strict=True)}) == 4
        assert images(request["messages"][-1])[0].tobytes() not in training
        shown |= {images(question)[0].tobytes() for question in questions}
    assert shown == training
    assert {name: test["trained"] for name, test in stored_tests().items()} == {
        "original": True,
        "arrows": False,
    }


def test_without_examples_there_is_one_run_and_it_has_no_network(ask):
    ask("--seeds 3")
    (run,) = Path("out/runs").iterdir()
    with pytest.raises(cogrel.CogrelError, match="no stored weights"):
        cogrel.load_model(run)


def test_each_choice_is_sent_as_a_named_image(ask, server, write):
    task = """
        kind: task
        question: In which image are the two shapes copies?
        size: panel
        objects: {sample: {at: [32, 64]}, copy: {at: [96, 64]}, foil: {count: 3, at: [96, 64], jitter: 4}}
        choices: [copy, foil.1, foil.2, foil.3]
        always: [{same: [sample, copy]}, {different: [sample, foil]}]
    """
    server.subject = lambda body: "The third image."
    ask("--set model.concurrency=1", on=f"--task {write('pick.yaml', task)} --test-family original")
    message = server.requests[0]["messages"][0]
    assert message["content"][4]["text"] == "The third image:"
    assert len({image.tobytes() for image in images(message)}) == 4
    responses = cogrel.load_responses("out")
    assert set(responses["response"]) == {2} and responses["correct"].mean() == 0.25


def test_a_folder_is_asked_about_whole(ask, shell):
    shell("generate mts --seed 3 -n 5 --out theirs")
    ask("--test-folder theirs")
    assert stored_tests()["theirs"]["n_as_labelled"] == 5


def test_training_settings_are_for_the_networks_of_a_study(ask, server):
    ask()
    ask("--model small-cnn --set model.channels=[2,2] --train-size 8 --epochs 1 --train-family lines")
    table = pd.read_csv("out/results.csv").query("condition == 'original'").set_index("kind")
    assert table["settings"]["vlm"] == f"model.url={server.url}; test_size=8"
    assert "epochs=1" in table["settings"]["network"]
    assert len(server.requests) == 8 + 8 * ("lines" in stored_tests())


def test_mistakes_and_dry_runs_cost_no_requests(ask, server, shell, write):
    write("mute.yaml", "kind: task\nextends: mts\nquestion: ''\n")
    shell("generate mts -n 2 --presentation objects --out parts")
    assert "mute.yaml:3" in ask("--task mute.yaml", status=2).stderr
    assert "multiple of 2" in ask("--set model.examples=3", status=2).stderr
    assert "whole scenes" in ask("--test-folder parts", status=2).stderr
    assert "does not apply" in ask("--set model.dtype=float16", status=2).stderr
    assert "not an address" in ask("--set model.url=localhost:8000", status=2).stderr
    assert "8 request(s)" in ask("--dry-run").stderr
    assert not server.requests and not Path("out").exists()


def test_a_damaged_reply_is_asked_for_again(ask, server, tmp_path):
    ask()
    next((tmp_path / "cache" / "replies").glob("*/*.json")).write_text("{")
    ask("--out again")
    assert len(server.requests) == 9


def test_what_version_1_stored_still_opens(write):
    shutil.copytree(Path(__file__).parents[2] / "data" / "stored" / "1" / "vlm", "vlm")
    assert read_reply(stored_reply(Path("vlm/reply.json")), SD, 0.01) == 1
    assert cogrel.load_responses("vlm/results")["response"].tolist() == [1, 1]
