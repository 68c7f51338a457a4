"""Signs that a participant was not attending. They are reported, and never exclude anyone."""

from collections.abc import Iterator, Sequence

import pandas as pd

from cogrel._support.tables import read_table
from cogrel.results.participants import TRIALS
from cogrel.results.records import ParticipantRecord
from cogrel.results.responses import NO_RESPONSE

_FAST_MS, _FAST_SHARE = 300, 0.25
_MISSED_SHARE, _MISSES_RUNNING = 0.2, 3
_ONE_ANSWER_SHARE, _ONE_ANSWER_RUNNING = 0.9, 12
_FEWEST_IGNORED = 5


def attention_notes(records: Sequence[ParticipantRecord]) -> list[str]:
    """Name everyone whose test trials show a sign of inattention, with the sign."""
    named = [
        f"{record.subject} on {record.task} ({'; '.join(found)})"
        for record in records
        if record.n_trials and (found := list(signs(_test_trials(record))))
    ]
    return [f"May not have been attending, and are included: {', '.join(named)}."] if named else []


def _test_trials(record: ParticipantRecord) -> pd.DataFrame:
    table = read_table(record.folder / TRIALS)
    test = table[table["phase"] == "test"].reindex(columns=["label", "response", "rt", "ignored"])
    return test.apply(pd.to_numeric, errors="coerce")


def signs(trials: pd.DataFrame) -> Iterator[str]:
    """Describe each sign in one session of a task, from its trials in the order given."""
    n, missed = len(trials), trials["response"] == NO_RESPONSE
    times, answers = trials["rt"].dropna(), trials.loc[~missed, "response"]
    if len(times) and (fast := times < _FAST_MS).mean() >= _FAST_SHARE:
        yield (
            f"{fast.sum()} of {len(times)} answers took under {_FAST_MS} ms, "
            f"with a median response time of {times.median():,.0f} ms"
        )
    if (ignored := trials["ignored"].sum()) >= max(n, _FEWEST_IGNORED):
        yield f"{ignored:,.0f} touches or key presses were ignored in {n} trials"
    if missed.mean() >= _MISSED_SHARE or (_runs(missed)[missed] >= _MISSES_RUNNING).any():
        yield f"{missed.sum()} of {n} trials ran out of time"
    # In some tests of preference every trial has one label, and keeping to one answer is the preference.
    if (habit := _one_answer(answers)) and not _one_answer(trials["label"]):
        yield f"one answer was given {habit}"


def _one_answer(answers: pd.Series) -> str:
    if len(answers) < _ONE_ANSWER_RUNNING:
        return ""
    if (most := answers.value_counts().max()) >= _ONE_ANSWER_SHARE * len(answers):
        return f"in {most} of {len(answers)} trials"
    return f"{longest} times running" if (longest := _runs(answers).max()) >= _ONE_ANSWER_RUNNING else ""


def _runs(values: pd.Series) -> pd.Series:
    """Return, for each value, the length of the run of equal values that it is in."""
    return values.groupby((values != values.shift()).cumsum()).transform("size")
