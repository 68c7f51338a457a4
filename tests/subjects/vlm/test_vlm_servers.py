"""What real servers are known to do: abort, filter, mark answers, and drop part of a prompt."""

import json
from pathlib import Path

import pandas as pd
import pytest
from vlm_subjects import completion, observer, stored_tests

import cogrel
from cogrel.subjects.vlm.endpoint import Endpoint
from cogrel.subjects.vlm.messages import Prompt, Turn
from cogrel.subjects.vlm.options import VlmOptions
from cogrel.subjects.vlm.reading import read_text

ONE_BY_ONE = "--set model.concurrency=1"
PROMPT = Prompt([Turn("user", ["Left or right?"])], ["left", "right"])


def cached():
    return sorted(Path("cache/replies").glob("*/*.json"))


def counts(folder="out"):
    test = stored_tests(folder)["original"]
    return test["n_as_labelled"], test["n_nonresponses"]


def ok(content):
    return 200, content, {}


def test_a_reply_that_the_server_gave_up_on_is_neither_scored_nor_cached(ask, server):
    server.subject = lambda body: ok(completion("", "abort"))
    assert "finish_reason 'abort'" in ask("--set model.retries=1", status=2).stderr
    assert not cached() and not stored_tests()
    server.subject = observer
    server.script = [ok(completion(*each)) for each in [("left", "abort"), ("right", "new"), ("", None)]]
    server.script += [ok({"choices": [{"finish_reason": "abort"}]}), ok({"choices": [{}]})]
    server.script += [ok(completion("left") | {"error": {"code": 502}})]
    ask(ONE_BY_ONE)
    assert counts() == (8, 0) and len(server.requests) == 2 + 6 + 8


@pytest.mark.parametrize("reason", ["stop", "STOP", "eos", "end_turn", None])
def test_every_way_to_say_that_a_reply_is_whole(server, reason):
    server.script = [ok(completion("left", reason))]
    assert Endpoint(VlmOptions(name="mock", url=server.url)).reply(PROMPT).finished


def as_released(texts):
    """Rewrite the cached replies as the release wrote them, the first of them with other texts."""
    for number, path in enumerate(cached()):
        record = json.loads(path.read_text())
        text = texts[number] if number < len(texts) else record["reply"]["text"]
        record["reply"] = {"text": text, "finished": True, "probabilities": None, "served_by": "mock-2"}
        path.write_text(json.dumps(record))


def test_failures_that_the_release_cached_are_asked_for_again(ask, server):
    ask()
    as_released(["", "The two sha", "<think>Let me look."])
    ask("--out again")
    assert counts("again") == (8, 0) and len(server.requests) == 8 + 3


def test_a_test_that_the_release_stored_with_failures_is_repeated_once(ask, server):
    server.script = ["", ""]
    ask(ONE_BY_ONE)
    ask(ONE_BY_ONE)
    assert counts() == (6, 2)
    as_released([])
    (path,) = Path("out").glob("runs/*/tests/*/replies.csv")
    pd.read_csv(path).drop(columns="finish_reason").to_csv(path, index=False)
    ask(ONE_BY_ONE)
    assert counts() == (8, 0) and len(server.requests) == 8 + 2
    assert "1 done, 0 to do" in ask(ONE_BY_ONE).stderr


FILTERED = [
    (400, {"error": {"code": "content_filter", "message": "Filtered."}}, {}),
    (400, {"error": {"code": "content_policy_violation"}}, {}),
    ok({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}]}),
    ok({"choices": [{"index": 0}]}),
    ok(completion("left", "content_filter")),
]


def test_filtered_trials_are_counted_and_said_and_the_others_are_scored(ask, server):
    server.script = [*FILTERED]
    assert "The server filtered 5 of 8 trial(s)" in ask(ONE_BY_ONE).stderr
    assert cogrel.load_responses("out")["correct"].tolist() == [False] * 5 + [True] * 3
    details = stored_tests()["original"]["details"]
    assert (details["n_filtered"], details["as_labelled_when_responding"]) == (5, 1)
    assert (len(server.requests), len(cached())) == (8, 3)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (FILTERED[0], "filtered every trial"),
        ((400, {"error": {"message": "No safety key"}}, {}), "answered 400"),
    ],
)
def test_a_model_that_saw_no_trial_gets_no_score(ask, server, response, message):
    server.subject = lambda body: response
    assert message in ask(status=2).stderr
    assert not stored_tests()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<answer>same</answer>", 0),
        (r"They could be different, but I think not. $\boxed{same}$", 0),
        (r"They are not the same, so \[\boxed{\text{Different}}\]", 1),
        ("<|begin_of_box|>same<|end_of_box|>", 0),
        (
            "<think>same?</think><answer>Not the same: <|begin_of_box|>different<|end_of_box|></answer>",
            1,
        ),
        ("◁think▷Same, or different?◁/think▷Different", 1),
        ("[THINK]<answer>same</answer>? No.[/THINK]Different.<|im_end|>", 1),
        ("◁think▷Same.", None),
        (r"<think>Perhaps \boxed{same}", None),
        (r"\boxed{same} or \boxed{different}", None),
        (r"They are not $\boxed{same}$.", None),
        ("Same. <answer>not the same</answer>", None),
        ("<answer></answer>", None),
    ],
)
def test_a_marked_answer_is_read_and_thoughts_are_not(text, expected):
    assert read_text(text, ["same", "different"]) == expected


def tokens(message):
    parts = [{"text": message["content"]}] if message["role"] == "assistant" else message["content"]
    return 4 + sum(len(part["text"].split()) if "text" in part else 768 for part in parts)


def with_context(limit, drops="messages", subject=observer):
    """A server that keeps the last messages or tokens which fit, and counts only those."""

    def reply(body):
        sizes = [tokens(message) for message in body["messages"]]
        while drops == "messages" and len(sizes) > 1 and 30 + sum(sizes) > limit:
            del sizes[0]
        return ok(completion(subject(body)) | {"usage": {"prompt_tokens": min(limit, 30 + sum(sizes))}})

    return reply


@pytest.mark.parametrize(
    ("limit", "drops"), [(900, "messages"), (2048, "messages"), (3900, "messages"), (3600, "tokens")]
)
def test_dropped_examples_are_noticed_and_nothing_is_kept(ask, server, limit, drops):
    server.subject = with_context(limit, drops)
    assert "dropped some of the examples" in ask("--set model.examples=4", status=2).stderr
    assert not cached() and not stored_tests()


def test_a_whole_prompt_costs_three_more_requests_and_later_replies_are_held_to_it(ask, server):
    server.subject = with_context(4096)
    ask("--set model.examples=4")
    assert counts() == (8, 0) and len(server.requests) == 8 + 3
    as_released([])
    server.subject = lambda body: with_context(4096 if len(server.requests) < 11 + 6 else 2048)(body)
    assert "dropped some" in ask(f"--set model.examples=4 {ONE_BY_ONE} --out again", status=2).stderr


@pytest.mark.parametrize(("limit", "status"), [(2048, 2), (4096, 0)])
def test_a_dropped_choice_is_noticed(ask, server, limit, status):
    server.subject = with_context(limit, subject=lambda body: "first")
    shown = ask("--test-size 1", status, on="--task art/dist3 --test-family art/icons").stderr
    assert ("dropped some" in shown) == bool(status)


def test_a_server_that_counts_no_tokens_is_said_to_be_unchecked(ask):
    assert "may have dropped some examples" in ask("--set model.examples=2").stderr


def test_the_limit_on_tokens_reaches_servers_that_know_either_name(server):
    asked = Endpoint(VlmOptions(name="mock", url=server.url, max_tokens=5))
    server.script = ["left", (400, {"error": {"param": "max_tokens"}}, {}), "left", "left"]
    assert [asked.reply(PROMPT).text for _ in range(3)] == ["left"] * 3
    assert [request.get("max_tokens") for request in server.requests] == [5, 5, None, None]
    assert {request["max_completion_tokens"] for request in server.requests} == {5}


@pytest.mark.parametrize(("path", "key"), [("", None), ("/openai/deployments/x?api-version=1", "made-up")])
def test_only_a_deployment_address_gets_the_header_of_azure(server, monkeypatch, path, key):
    monkeypatch.setenv("COGREL_API_KEY", "made-up")
    server.script = ["left"]
    Endpoint(VlmOptions(name="mock", url=server.url + path)).reply(PROMPT)
    assert server.headers["api-key"] == key
