"""The participants stored in a results folder, scored by group, age and condition."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed, natural_order
from cogrel._support.tables import read_table
from cogrel.analysis.comparative.lab_data.rows import banded
from cogrel.analysis.comparative.scores import (
    ACCURACY,
    HELD_OUT,
    TRAINED,
    Score,
    effective_trials,
    qualified,
    subjects_interval,
)
from cogrel.analysis.stats.inference import Estimate
from cogrel.analysis.stats.output import Row
from cogrel.analysis.stats.source import group_name, simulated_note
from cogrel.results.attention import attention_notes
from cogrel.results.participants import TRIALS, all_participants
from cogrel.results.records import ParticipantRecord
from cogrel.results.runs import tests_of

_ADULT = 18
_SET = ["suite", "task", "condition_task", "measure", "who"]
_OF_TEST = ["condition", "condition_task", "trained", "chance", "test_stimuli_key"]


def crossed(scores: np.ndarray) -> Estimate:
    """Estimate the mean of subjects (rows) by items (columns), treating both as samples. NaN is not met."""
    (n, m), by_subject = scores.shape, np.nanmean(scores, axis=1)
    mean, centred = float(by_subject.mean()), scores - by_subject[:, None]
    by_item = np.nanmean(centred, axis=0)
    parts = [
        (values.var(ddof=1) / len(values), len(values) - 1)
        for values in (by_subject, by_item)
        if len(values) > 1
    ]
    if not parts or not (largest := max(parts))[0] > 1e-12:
        return Estimate(mean)
    cells = np.isfinite(scores).sum()
    spare = cells - n - m + 1
    # Both terms hold the residual variance, which must count once.
    residual = np.nansum((centred - by_item) ** 2) / spare / cells if spare > 0 else 0
    variance = sum(part for part, _ in parts) - residual
    if variance <= largest[0]:
        return Estimate(mean, math.sqrt(largest[0]), largest[1])
    df = variance**2 / sum(part**2 / df for part, df in [*parts, (residual, max(spare, 1))])
    return Estimate(mean, math.sqrt(variance), max(df, min(df for _, df in parts)))


def sheet(trials: pd.DataFrame, column: str = "value") -> pd.DataFrame:
    """Lay trials out as ids by subjects."""
    return trials.pivot(index="id", columns="subject", values=column)


def score_of_trials(trials: pd.DataFrame, who: str, items: str) -> Score:
    """Score a group on the conditions that it met. Its members and their shared trials are both samples."""
    by_subject = trials.groupby("subject")["value"]
    values = by_subject.mean().to_numpy()
    intervals = [subjects_interval(values, effective_trials(by_subject.size()))]
    if len(table := sheet(trials)) > 1:
        found = crossed(table.to_numpy(float).T).columns("mean", 0, 1)
        intervals.append((found["low"], found["high"]))
    return Score.of_rows(trials, intervals, who=who, items=items, values=values, n_trials=len(trials))


class Participants:
    """Everyone who was imported, with their test trials. `bands`, such as 3-4,5-6, divides groups by age."""

    def __init__(self, folder: Path | None, bands: str | None = None) -> None:
        self.stored = all_participants(folder) if folder else []
        self._bands = bands

    @cached_property
    def trials(self) -> pd.DataFrame:
        frames = [frame for stored in self.stored if len(frame := _test_trials(stored))]
        if not frames:
            return pd.DataFrame(
                columns=[*_SET, *_OF_TEST[2:], "condition", "subject", "age", "band", "id", "value"]
            )
        trials = pd.concat(frames, ignore_index=True)
        years = np.floor(trials["age"]).clip(upper=_ADULT)
        bands = years.map(
            lambda age: f"{age:.0f}" if age < _ADULT else f"{_ADULT} and over", na_action="ignore"
        )
        if self._bands:
            ages = trials[["age"]].copy()
            ages.attrs = {"source": str(self.stored[0].folder.parent), "unit": "trial"}
            bands = banded(ages, "age", self._bands)
        trials["band"] = bands.astype(object).where(bands.notna(), "")
        names = trials["group"]
        if self._bands is not None:
            names = (names + ", age " + trials["band"].replace("", "unknown")).str.removeprefix(", ")
        trials["who"] = [group_name(*pair) for pair in zip(names, trials["simulated"], strict=True)]
        return trials

    def groups(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield the name and trials of each group on each task."""
        several, found = self.trials["suite"].nunique() > 1, []
        for (suite, task, tested, _, who), trials in self.trials.groupby(_SET, sort=False):
            practice = f"practised on {task}" if task != tested else ""
            found.append((tested, qualified(who, suite if several else "", practice), trials))
        rank = {name: k for k, name in enumerate(natural_order({x for entry in found for x in entry[:2]}))}
        for _, who, trials in sorted(found, key=lambda entry: (rank[entry[0]], rank[entry[1]])):
            yield who, trials

    @cached_property
    def scores(self) -> list[Score]:
        return [score for who, trials in self.groups() for score in _by_items(trials, who)]

    def age_rows(self) -> list[Row]:
        rows = []
        for who, trials in self.groups():
            for band in natural_order(set(trials["band"]) - {""}):
                rows += [
                    score.group_row(age=band) for score in _by_items(trials[trials["band"] == band], who)
                ]
        return rows

    def condition_rows(self) -> list[Row]:
        return [
            score_of_trials(own, who, name).group_row()
            for who, trials in self.groups()
            for name, own in trials.groupby("condition", sort=False)
        ]

    def individual_rows(self) -> list[Row]:
        """List everyone, even those who stopped in practice."""
        rows = []
        for record in self.stored:
            scored, practice = [test for test in tests_of(record) if not test.preference], record.practice
            n, right = sum(test.n_trials for test in scored), sum(test.n_as_labelled for test in scored)
            rows.append(
                {
                    "suite": record.suite,
                    "task": record.task,
                    "participant": record.subject,
                    "group": record.group,
                    "age": math.nan if record.age is None else record.age,
                    "practice_trials": practice.n_trials,
                    "criterion": {True: "reached", False: "not reached", None: ""}[practice.passed],
                    "finished": "yes" if record.n_trials == record.n_planned else "no",
                    "trials": n,
                    "correct": right,
                    "no_response": sum(test.n_nonresponses for test in scored),
                    "accuracy": right / n if n else math.nan,
                    "median_rt_ms": record.median_rt or math.nan,
                }
            )
        return rows

    def notes(self) -> list[str]:
        records = self.stored
        notes = simulated_note(record.subject for record in records if record.simulated)
        tested = [record for record in records if record.n_trials]
        for text, named in {
            "Stopped before the test, so they are in no score": [r for r in records if not r.n_trials],
            "Did not finish, and are scored on the trials they met": [
                r for r in tested if r.n_trials < r.n_planned
            ],
            "Did not reach the practice criterion, and are included": [
                r for r in tested if r.practice.passed is False
            ],
        }.items():
            if named:
                notes.append(f"{text}: {listed(r.subject + ' on ' + r.task for r in named)}.")
        notes += attention_notes(records)
        if len(self.trials) and (missed := (self.trials["response"] < 0).sum()):
            notes.append(f"{missed:,} of the participants' trials ran out of time, and count as wrong.")
        procedures = {record.experiment: record.procedure for record in tested}
        for who, trials in self.groups():
            used = pd.DataFrame([procedures[key] for key in trials["experiment"].unique()]).astype(str)
            if varied := [key for key in used if used[key].nunique() > 1 and key not in ("seed", "lists")]:
                notes.append(f"The group '{who}' pools experiments that differ in {listed(varied)}.")
        return notes


def _test_trials(record: ParticipantRecord) -> pd.DataFrame:
    tests = tests_of(record)
    if not tests:
        return pd.DataFrame()
    about = pd.DataFrame(map(dict, tests))
    about["measure"] = [f"share of {test.preference[0]}" if test.preference else ACCURACY for test in tests]
    # One table is much quicker to read than a file for each condition.
    table = read_table(path := record.folder / TRIALS)
    try:
        table = table.loc[table["phase"] == "test", ["id", "response", "correct"]].astype(
            {"response": int, "correct": float}
        )
        table["digest"] = table["id"].str.split("-").str[1]
        about["digest"] = about["test_stimuli_key"].str[:10]
        table = about[[*_OF_TEST, "measure", "digest"]].merge(table, on="digest")
        intact = (len(table), table["correct"].sum()) == tuple(about[["n_trials", "n_as_labelled"]].sum())
    except (KeyError, ValueError):
        intact = False
    if not intact:
        raise CogrelError(f"{path}: has been changed. Delete its folder, and import the data again.")
    keys = {"subject", "suite", "task", "group", "simulated", "experiment"}
    age = math.nan if record.age is None else record.age
    return table.rename(columns={"correct": "value"}).assign(age=age, **record.model_dump(include=keys))


def _by_items(trials: pd.DataFrame, who: str) -> Sequence[Score]:
    return [
        score_of_trials(own, who, TRAINED if trained else HELD_OUT)
        for trained, own in trials.groupby("trained")
    ]
