import threading
from pathlib import Path

import pandas as pd
import pytest
import torch
from vlm_subjects import completion, stored_tests

import cogrel
from cogrel.subjects.vlm.messages import Prompt, Turn
from cogrel.subjects.vlm.options import VlmOptions
from cogrel.subjects.vlm.subject import open_respondent

ONE_BY_ONE = "--set model.concurrency=1"
KEY = "sk-made-up-0123456789"
PROMPT = Prompt([Turn("user", ["Left or right?"])], ["left", "right"])


def error(status, message="", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


def endpoint(url, **options):
    return open_respondent(VlmOptions(name="mock", url=url, **options), torch.device("cpu"))


def test_failures_of_the_server_are_retried_and_never_scored(ask, server):
    server.script = [error(429), error(500), (200, b"", {}), (200, b"<html>", {}), (200, {"choices": []}, {})]
    server.script += [None, (200, b'{"cho', {"Content-Length": 99})]
    ask()
    row = pd.read_csv("out/results.csv").iloc[0]
    assert (row["kind"], row["n_correct"], row["n_nonresponses"], row["trained"]) == ("vlm", 8, 0, False)
    assert len(server.requests) == 7 + 8
    assert {(r["path"], r["model"], r["key"]) for r in server.requests} == {
        ("/v1/chat/completions", "lab/Mock-1", None)
    }


def test_unreadable_replies_are_nonresponses_and_are_not_asked_again(ask, server):
    server.script = ["", (200, completion(None), {}), "Left or right.", "=not left \ud83d"]
    server.script += [(200, completion("left", "length"), {})]
    assert "5 of 8 trial(s) got no response" in ask(ONE_BY_ONE).stderr
    responses = cogrel.load_responses("out")
    assert responses["response"].tolist()[:5] == [-1] * 5
    assert responses["correct"].tolist() == [False] * 5 + [True] * 3
    (table,) = Path("out").glob("runs/*/tests/*/replies.csv")
    assert "Left or right." in table.read_text()
    ask("--out again")
    assert len(server.requests) == 8


def test_a_failure_stores_no_run_and_loses_no_reply(ask, server):
    server.script = ["left"] * 3 + [error(503, "Overloaded")] * 3
    assert "Overloaded" in ask(f"{ONE_BY_ONE} --set model.retries=2", status=2).stderr
    assert not list(Path("out").glob("runs/*"))
    ask("--test-size 10")
    assert len(server.requests) == 6 + 7
    assert stored_tests()["original"]["n_nonresponses"] == 0


def test_a_spent_quota_stops_requests_under_way(ask, server):
    server.script = ["left"]
    server.subject = lambda body: error(429, type="insufficient_quota")
    assert "quota is spent" in ask("--test-size 40", status=2).stderr
    assert len(server.requests) <= 1 + 4


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (error(429, code="insufficient_quota"), "quota is spent"),
        (error(429, headers={"Retry-After": 7200}), "120 minutes"),
        (error(400, "No images here"), "No images here"),
        (error(401), "No key was sent"),
        (error(404), "most end in /v1"),
        (error(307, headers={"Location": "/elsewhere"}), "not followed"),
    ],
)
def test_what_waiting_cannot_cure_is_tried_once(server, response, advice):
    server.script = [response]
    with pytest.raises(cogrel.CogrelError, match=advice):
        endpoint(server.url).reply(PROMPT)
    assert len(server.requests) == 1


def test_waits_follow_retry_after_and_otherwise_double(server, monkeypatch):
    waits, asked = [], endpoint(server.url)
    asked._closed = threading.Event()
    monkeypatch.setattr(asked._closed, "wait", waits.append)
    server.script = [error(429, headers={"Retry-After": text}) for text in ("7", "1.5", "soon")]
    server.script += [error(500), error(502), "left"]
    assert asked.reply(PROMPT).text == "left"
    assert waits[:2] == pytest.approx([7, 1.5], abs=0.01)
    assert 0 < waits[2] <= waits[3] <= waits[4] < 0.1


@pytest.mark.cube
def test_the_key_is_sent_but_never_stored_or_shown(ask, server, monkeypatch, tmp_path):
    monkeypatch.setenv("LAB_KEY", KEY + "\n")
    server.script = [error(401, f"Wrong key {KEY}"), f"You sent {KEY}"]
    shown = ask("--set model.key_variable=LAB_KEY", 2).output + ask("--set model.key_variable=LAB_KEY").output
    assert {request["key"] for request in server.requests} == {f"Bearer {KEY}"}
    for mistake in (f"key_variable={KEY}", f"url={server.url}?key={KEY}", f"url=http://a:{KEY}@127.0.0.1"):
        shown += ask(f"--set model.{mistake}", status=2).output
    assert KEY not in shown
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_key_for_another_service_is_not_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.script = ["left"]
    endpoint(f"{server.url}/chat/completions/", temperature=None, max_tokens=5).reply(PROMPT)
    (request,) = server.requests
    assert (request["key"], request["path"]) == (None, "/v1/chat/completions")
    assert request["max_completion_tokens"] == 5 and "temperature" not in request
