"""Models against participants on the trials that both met, and the noise ceiling of that agreement."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from cogrel.analysis.comparative.consistency import FEWEST, Sheets, kappa
from cogrel.analysis.comparative.contrasts import Paired
from cogrel.analysis.comparative.participants import Participants, crossed, score_of_trials, sheet
from cogrel.analysis.comparative.scores import Score
from cogrel.analysis.stats.inference import Estimate
from cogrel.analysis.stats.output import Row
from cogrel.analysis.stats.replicates import ONE_RUN
from cogrel.results.responses import NO_RESPONSE, read_responses
from cogrel.results.runs import RESPONSES
from cogrel.results.selection import current_cells

_FEWEST_PARTICIPANTS = 3


@dataclass(frozen=True, eq=False)
class Match:
    """A model's runs and a group's members, with one row for each trial of each, cut to the shared ids."""

    model: Score
    who: str
    runs: pd.DataFrame
    people: pd.DataFrame

    def scores(self) -> Paired:
        """Score both sides on these trials, and estimate the model's mean minus the group's."""
        runs, people = sheet(self.runs), sheet(self.people)
        group = score_of_trials(self.people, self.who, f"the same {len(people)} trials")
        # Each participant is set against the model on the trials that they met themselves.
        paired = crossed(people.rsub(runs.mean(axis=1), axis=0).to_numpy(float).T)
        values = runs.mean().to_numpy()
        model = replace(self.model, values=values, n_trials=len(runs))
        if len(group.values) == 1 or len(values) == 1:
            basis = ONE_RUN if len(values) == 1 else "none: one subject"
            return model, group, Estimate(paired.value, basis=basis)
        if not paired.se > 0:
            return model, group, Estimate(paired.value, basis="none: no variation")
        between = values.var(ddof=1) / len(values)
        # Near ceiling, a few trials without an error say little about the next ones.
        p = (model.mean * len(runs) * len(values) + 2) / (len(runs) * len(values) + 4)
        variance = max(paired.se**2 + between, p * (1 - p) / (len(runs) + 4))
        df = (paired.se**2 + between) ** 2 / (paired.se**4 / paired.df + between**2 / (len(values) - 1))
        return model, group, Estimate(paired.value, math.sqrt(variance), df, "same trials")


def matches(folder: Path, models: Sequence[Score], people: Participants) -> list[Match]:
    """Pair each model's trained and held-out conditions with each group that met some of their trials."""
    tests = {(c.run.folder.name, c.test.condition): c.test for c in current_cells(folder)}
    keys, groups, found = set(people.trials["test_stimuli_key"]), list(people.groups()), []
    ids = people.trials["id"].unique()
    for model in (model for model in models if model.final):
        cells = [(row.run, tests[row.run, row.condition]) for row in model.rows.itertuples()]
        frames = [
            read_responses(test.folder / RESPONSES).loc[lambda t: t["id"].isin(ids)].assign(subject=run)
            for run, test in cells
            if test.test_stimuli_key in keys
        ]
        if not frames:
            continue
        runs = pd.concat(frames).drop_duplicates(["subject", "id"])
        runs["value"] = runs["correct"].astype(float)
        for who, trials in groups:
            own = trials[trials["id"].isin(runs["id"]) & (trials["measure"] == model.measure)]
            if len(own):
                found.append(Match(model, who, runs[runs["id"].isin(own["id"])], own))
    return found


def _pooled(found: Sequence[Match]) -> Iterator[Match]:
    """Join each model's trained and held-out conditions, since chance agreement is taken within each."""
    pairs = defaultdict(list)
    for match in found:
        pairs[match.model.task, match.model.measure, match.model.who, match.who].append(match)
    for own in pairs.values():
        runs = pd.concat(match.runs for match in own).drop_duplicates(["subject", "id"])
        people = pd.concat(match.people for match in own).drop_duplicates(["subject", "id"])
        conditions = people.drop_duplicates("id").set_index("id")["condition"]
        yield replace(own[0], runs=runs.assign(condition=runs["id"].map(conditions)), people=people)


def _sheets(trials: pd.DataFrame) -> Sheets:
    return {name: sheet(own) for name, own in trials.groupby("condition", sort=False)}


def _centred(trials: pd.DataFrame) -> pd.DataFrame:
    """Take out each observer's mean in each condition, which leaves how hard each trial is within it."""
    means = trials.groupby(["subject", "condition"])["value"].transform("mean")
    return sheet(trials.assign(value=trials["value"] - means))


def item_correlation(runs: pd.DataFrame, people: pd.DataFrame) -> Row:
    """Correlate, over trials, the share of runs that were right with the share of participants."""
    x, y = (_centred(side).mean(axis=1) for side in (runs, people))
    row: Row = {"r": math.nan, "low": math.nan, "high": math.nan}
    if min(x.abs().max(), y.abs().max()) < 1e-9:
        return row | {"basis": "none: no variation within conditions"}
    r, df = float(x.corr(y)), len(x) - people["condition"].nunique() - 2
    rare = min(
        side.loc[side["value"] == value, "id"].nunique() for side in (runs, people) for value in (0, 1)
    )
    if rare < FEWEST or df < 1 or abs(r) > 1 - 1e-9:
        basis = f"none: under {FEWEST} errors or successes" if rare < FEWEST else "none"
        return row | {"r": r, "basis": basis}
    # Conditions differ in how much their trials vary, which the usual standard error does not allow for.
    products = x * y / math.sqrt((x**2).sum() * (y**2).sum())
    influence = products - r / 2 * (x**2 / (x**2).sum() + y**2 / (y**2).sum())
    robust = math.sqrt((influence**2).sum() * len(x) / df) / (1 - r**2)
    margin = stats.norm.ppf(0.975) * max(1 / math.sqrt(df), robust)
    low, high = np.tanh(math.atanh(r) + np.array([-margin, margin]))
    return {"r": r, "low": float(low), "high": float(high), "basis": "trials"}


def noise_ceiling(people: pd.DataFrame) -> tuple[float, float, float]:
    """Return the r expected of a model that knew each trial's true difficulty, with its 95% interval.

    It is the root of the reliability (Cronbach's alpha) of the trials' means, and the interval is Feldt's.
    """
    table = _centred(people)
    counts, df = table.count(axis=1), len(table) - people["condition"].nunique()
    shared = table[counts > 1]
    between = shared.mean(axis=1).var(ddof=0)
    if table.shape[1] < _FEWEST_PARTICIPANTS or df < 2 or not between > 1e-12:
        return math.nan, math.nan, math.nan
    noise = (shared.var(axis=1) / counts[counts > 1]).mean() / between
    if not noise > 1e-12:
        return 1.0, math.nan, math.nan
    factors = np.array([1, *stats.f.ppf([0.975, 0.025], df, df * (counts.mean() - 1))])
    value, low, high = np.sqrt(np.clip(1 - noise * factors, 0, 1)).tolist()
    return value, low, high


def _among(people: pd.DataFrame) -> Estimate:
    if people["subject"].nunique() < _FEWEST_PARTICIPANTS:
        return Estimate(basis=f"none: under {_FEWEST_PARTICIPANTS} participants")
    return kappa(_sheets(people))[0]


def _same_answer(runs: pd.DataFrame, people: pd.DataFrame) -> float:
    """Return the share of pairs of a run and a participant that gave the same answer to a trial."""
    a, b = (side.groupby("id")["response"].value_counts(normalize=True) for side in (runs, people))
    return float((a * b).drop(NO_RESPONSE, level="response", errors="ignore").sum() / runs["id"].nunique())


def agreement_rows(found: Sequence[Match]) -> tuple[list[Row], list[Row]]:
    """Return the rows of item-level agreement and of error consistency, each with its ceiling."""
    agreement, consistency = [], []
    for match in _pooled(found):
        runs, people, model = match.runs, match.people, match.model
        about, n = {"scale": model.scale, "task": model.task}, people["id"].nunique()
        correlation = item_correlation(runs, people)
        agreement.append(
            about
            | {"model": model.who, "group": match.who, "n": people["subject"].nunique(), "trials": n}
            | {"same_answer": _same_answer(runs, people)}
            | {key: correlation[key] for key in ("r", "low", "high")}
            | {"ceiling": noise_ceiling(people)[0], "basis": correlation["basis"]}
        )
        estimate, _ = kappa(_sheets(runs), _sheets(people))
        consistency.append(
            about
            | {"items": "all", "a": model.who, "b": match.who, "trials": n}
            | estimate.columns("kappa", -1, 1)
            | {"among_participants": _among(people).value, "basis": estimate.basis}
        )
    return agreement, consistency


def ceiling_rows(people: Participants) -> list[Row]:
    """Say how far the members of each group agree with each other."""
    rows = []
    for who, trials in people.groups():
        (ceiling, low, high), among = noise_ceiling(trials), _among(trials)
        found = among.columns("kappa", -1, 1)
        rows.append(
            {"task": trials["condition_task"].iloc[0], "group": who}
            | {"n": trials["subject"].nunique(), "trials": trials["id"].nunique()}
            | {"ceiling": ceiling, "ceiling_low": low, "ceiling_high": high}
            | {"kappa": among.value, "low": found["low"], "high": found["high"], "basis": among.basis}
        )
    return rows
