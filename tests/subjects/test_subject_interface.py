"""A new kind of subject needs only its class and a card."""

import json
from pathlib import Path

import numpy as np
import pytest

import cogrel
from cogrel.models.catalogue import Card, cards
from cogrel.results.records import ModelRecord
from cogrel.subjects.interface import Description, Forecast, Responses, Subject


def options(*, answer: int = 0):
    """The card's source, which declares the subject's settings."""


class Stubborn(Subject):
    """Gives one answer to every trial."""

    kind = "stubborn"

    def uses(self, setting):
        return setting == "model.answer"

    def varies_with_seed(self):
        return False

    def estimate_cost(self, assignments, measured):
        return [Forecast(seconds=1, in_words="no time at all") for _ in assignments]

    def learn(self, assignment, out, checkpoints):
        return None

    def respond(self, assignment, condition):
        n, answer = assignment.test_sizes[condition.name], self.options.get("answer", 0)
        if answer >= len(condition.answers):
            raise cogrel.CogrelError("There is no such answer.")
        return Responses(
            labels=condition.trials(n, "scene").labels,
            responses=np.full(n, answer),
            probabilities=np.eye(2, dtype=np.float32)[[answer] * n],
            record={"device": "none", "mood": "firm"},
        )

    def describe(self):
        return Description(ModelRecord(built_in="stubborn", options=self.options), recipe={})


@pytest.fixture
def evaluate(shell, monkeypatch):
    card = Card(description="", source=f"{__name__}:options", subject=f"{__name__}:Stubborn")
    monkeypatch.setitem(cards(), "stubborn", card)
    start = "evaluate --model stubborn --task sd --test-family lines --test-size 6 --out out"
    return lambda more, status=0: shell(f"{start} {more}", status)


def test_a_new_kind_is_planned_stored_and_merged(evaluate, shell):
    said = evaluate("--seeds 3 --grid model.answer=0,1 --grid epochs=2,3").stderr
    assert "2 run(s): 0 done, 2 to do" in said and "seed 0: no time at all." in said
    labels = [trial.label for trial in cogrel.trials("sd", "lines", n=6)]
    for answer in (0, 1):
        responses = cogrel.load_responses("out", model=f"stubborn [model.answer={answer}]")
        assert responses["correct"].tolist() == [label == answer for label in labels]
    assert "stubborn,stubborn,premack,sd" in Path("out/results.csv").read_text()
    assert {json.loads(path.read_text())["mood"] for path in Path("out").rglob("test.json")} == {"firm"}
    assert "2 done, 0 to do" in evaluate("--grid model.answer=0,1").stderr
    assert cogrel.merge("out", out="merged")["n_trials"].sum() == 12
    assert "needs a network's weights" in shell("probe weight-drift out", 2).stderr


def test_a_subject_with_no_weights_and_no_responses_leaves_no_run(evaluate):
    assert "There is no such answer" in evaluate("--set model.answer=5", 2).stderr
    assert not list(Path("out").rglob("run.json"))
