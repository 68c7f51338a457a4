"""One score for each run or subject on a set of test trials, and the verdict that its interval allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cogrel.analysis.chance import against_chance
from cogrel.analysis.intervals import accuracy_interval, exact_interval, t_margin
from cogrel.analysis.stats.output import Row
from cogrel.analysis.stats.replicates import Grid, aligned, filled, weighted_mean

ACCURACY, RELATIONAL = "accuracy", "share of relational"
HELD_OUT, TRAINED = "held-out", "trained"
PASS, PARTIAL, FAIL, UNDECIDED = "pass", "partial", "fail", "undecided"
CHANGED = " with changes"
_SET = ["suite", "task", "condition_task", "stage", "model", "measure", "trained"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Score:
    """A model's runs, or a group's subjects, on one set of trials."""

    who: str
    task: str
    """The task that was tested."""
    items: str
    """`HELD_OUT`, `TRAINED` or the name of a condition."""
    measure: str
    values: np.ndarray
    n_trials: float
    """For a model, the trials that all of its runs met; for a group, all subjects' trials. May be NaN."""
    chance: float
    low: float
    high: float
    rows: pd.DataFrame = field(repr=False)
    scale: str = ""
    training_items: float = math.nan
    final: bool = True
    """Whether this is after the last stage of training."""

    @classmethod
    def of_rows(cls, rows: pd.DataFrame, intervals: Sequence[tuple[float, float]], **fields: Any) -> "Score":
        """Make the score of rows that share a task. Its interval covers all of `intervals`."""
        first, (low, high) = rows.iloc[0], widest(*intervals)
        shared = {
            "task": first["condition_task"],
            "measure": first["measure"],
            "chance": float(first["chance"]),
        }
        return cls(rows=rows, low=low, high=high, **shared, **fields)

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    @property
    def sd(self) -> float:
        return float(self.values.std(ddof=1)) if len(self.values) > 1 else math.nan

    @property
    def n_not_learned(self) -> int:
        """The number of runs that did not learn what they were trained on."""
        rows = self.rows
        return int(rows.loc[rows["learned"].eq(False), "run"].nunique()) if "learned" in rows else 0

    def verdict(self, criterion: float) -> str:
        if self.low >= criterion:
            return PASS
        if self.high < criterion and math.isfinite(self.chance):
            return PARTIAL if self.low > self.chance else FAIL
        return UNDECIDED

    def group_row(self, **more: str) -> Row:
        """Describe a group of subjects."""
        about = {
            "task": self.task,
            "group": self.who,
            **more,
            "condition": self.items,
            "measure": self.measure,
        }
        counts = {"n": len(self.values), "trials": self.n_trials}
        return about | counts | {"mean": self.mean, "sd": self.sd, "low": self.low, "high": self.high}

    @property
    def can_be_tested(self) -> bool:
        return math.isfinite(self.chance) and self.sd > 1e-9

    def chance_row(self) -> Row:
        """Test a group's subjects against chance."""
        about = {"task": self.task, "group": self.who, "condition": self.items, "n": len(self.values)}
        return about | {"mean": self.mean, "chance": self.chance} | against_chance(self.values, self.chance)

    def passing(self, criterion: float) -> int:
        """Count the runs or subjects whose own score reaches the criterion."""
        return int((self.values >= criterion - 1e-9).sum())


def prepare(results: pd.DataFrame) -> pd.DataFrame:
    """Add the columns that comparisons need: `model`, `measure`, `value`, `protocol` and `final`."""
    table = results.copy()
    for column, default in (("stage", ""), ("training_items", np.nan), ("share_relational", np.nan)):
        table[column] = table[column].fillna(default) if column in table else default
    table["model"] = table["subject"]
    table["measure"] = np.where(table["accuracy"].notna(), ACCURACY, RELATIONAL)
    table["value"] = table["accuracy"].fillna(table["share_relational"])
    changed = (table["settings"] != "").groupby([table[key] for key in ("suite", "task", "model")])
    table["protocol"] = table["scale"].mask(changed.transform("any"), table["scale"] + CHANGED)
    # Tests are stored in the order of their stages, but where all have a set size, that is the surer guide.
    protocols = [table["suite"], table["task"]]
    stored = table["stage"].groupby(protocols).transform(lambda names: pd.factorize(names)[0])
    sized = table["training_items"].notna().groupby(protocols).transform("all")
    order = table["training_items"].where(sized, stored).astype(float).mask(table["stage"] == "", np.inf)
    last = order.groupby([table[key] for key in ("suite", "task", "condition_task", "model")])
    table["final"] = order == last.transform("max")
    return table[table["value"].notna()]


def qualified(name: str, *details: str) -> str:
    """Add to a name, in brackets, those of the details that are not empty."""
    given = ", ".join(filter(None, details))
    return f"{name} ({given})" if given else name


def model_scores(table: pd.DataFrame) -> list[Score]:
    """Score each model on its trained and on its held-out conditions, for each task and stage."""
    several = table["suite"].nunique() > 1
    scores = []
    for (suite, task, tested, stage, model, _, trained), rows in table.groupby(_SET, sort=False):
        who = qualified(
            model, suite if several else "", f"trained on {task}" if task != tested else "", stage
        )
        scores.append(score_of(rows, who, TRAINED if trained else HELD_OUT))
    return scores


def score_of(rows: pd.DataFrame, who: str, items: str) -> Score:
    """Average one model's conditions, with an interval that covers trials, runs and families."""
    cells = rows.assign(accuracy=rows["value"], n=rows["n_trials"])
    grid = (aligned([Grid.of(cells)]) or [Grid.of(cells)])[0]
    complete = filled(grid.scores).clip(0, 1)
    values = complete.mean(axis=1)
    n_trials = effective_trials(rows.groupby("condition")["n_trials"].min())
    intervals = [accuracy_interval(values.tolist(), n_trials)]
    # One condition keeps the interval that it has in the table of accuracy.
    if rows["condition"].nunique() > 1:
        over_runs = weighted_mean([grid], [1]).columns("mean", 0, 1)
        intervals += [(over_runs["low"], over_runs["high"]), _t_interval(complete.mean(axis=0))]
    first = rows.iloc[0]
    return Score.of_rows(
        rows,
        intervals,
        who=who,
        items=items,
        values=values,
        n_trials=n_trials,
        scale=first["protocol"],
        training_items=float(first["training_items"]),
        final=bool(first["final"]),
    )


def effective_trials(sizes: pd.Series) -> int:
    """Return how many trials a mean of equally weighted parts is worth. A small part limits its precision."""
    return round(len(sizes) ** 2 / (1 / sizes).sum())


def subjects_interval(values: np.ndarray, n_trials: float) -> tuple[float, float]:
    """Return the t interval over subjects, but never less than the interval of their pooled trials."""
    pooled = exact_interval(float(values.mean()), int(n_trials)) if n_trials > 0 else (math.nan, math.nan)
    return widest(_t_interval(values), pooled)


def _t_interval(values: np.ndarray) -> tuple[float, float]:
    margin, mean = t_margin(values), float(values.mean())
    return (max(0.0, mean - margin), min(1.0, mean + margin)) if margin > 1e-9 else (math.nan, math.nan)


def widest(*intervals: tuple[float, float]) -> tuple[float, float]:
    known = [interval for interval in intervals if math.isfinite(interval[0])]
    if not known:
        return math.nan, math.nan
    return min(low for low, _ in known), max(high for _, high in known)
