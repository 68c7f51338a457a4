"""Each model on each task: whether it learned, and how far the runs that did generalised."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from cogrel.analysis.comparative.scores import ACCURACY, score_of
from cogrel.analysis.intervals import NOT_LEARNED, accuracy_interval
from cogrel.analysis.stats.cells import task_name
from cogrel.analysis.stats.diagnostics import FEW_LEVELS
from cogrel.reports.findings.wording import Measured
from cogrel.reports.study import Study
from cogrel.results.learning import learning_criterion, reaches_criterion
from cogrel.results.records import task_title
from cogrel.specs.factors import split_name

FULLY, ON_AVERAGE, PARTLY, NOT_AT_ALL, UNCLEAR = "fully", "on average", "partly", "not at all", "unclear"


@dataclass(frozen=True, eq=False)
class Outcome:
    """One model on one tested task, after its last stage of training."""

    model: str
    label: str
    """The model's name or, if the study is a sweep of one model, only its settings."""
    task: str
    """As it is shown, such as "mts", or "mts to rmts" for a test on another task."""
    trained_task: str
    name: str
    """The label, with its task if the study has several."""
    rows: pd.DataFrame
    """Its results, as `scores.prepare` leaves them."""

    @cached_property
    def suite(self) -> str:
        return self.rows["suite"].iloc[0]

    @cached_property
    def analysed_as(self) -> set[str]:
        """Its task, as the default analysis names it."""
        return set(map(task_name, self.rows["task"], self.rows["condition_task"], self.rows["stage"]))

    @cached_property
    def chance(self) -> float:
        return self.rows["chance"].iloc[0]

    @property
    def criterion(self) -> float:
        return learning_criterion(self.chance)

    @cached_property
    def runs(self) -> dict[str, bool | None]:
        """Whether each run learned, or None if it was not trained."""
        return {str(run): _learned(own) for run, own in self.rows.groupby("run", sort=False)}

    @property
    def was_trained(self) -> bool:
        return any(learned is not None for learned in self.runs.values())

    @property
    def n_learned(self) -> int:
        return sum(map(bool, self.runs.values()))

    @property
    def mark(self) -> str:
        return f" {NOT_LEARNED}" if False in self.runs.values() else ""

    @cached_property
    def trained(self) -> Measured | None:
        """The score of all its runs on the trained conditions."""
        return self._mean(self.rows[self.rows["trained"]])

    @cached_property
    def fell_short(self) -> bool:
        """Whether runs that passed validation then scored under the criterion on every trained condition."""
        own = _by_condition(self._counted[self._counted["trained"]]) if self.n_learned else []
        return bool(own) and all(each.high < self.criterion for each in own)

    @property
    def has_learned(self) -> bool:
        return self.n_learned > 0 and not self.fell_short

    @cached_property
    def _counted(self) -> pd.DataFrame:
        """The rows of the runs that learned, since the others are no test of generalisation; or else all."""
        return self.rows[self.rows["run"].map(self.runs).eq(True)] if self.n_learned else self.rows

    @cached_property
    def held_out(self) -> Measured | None:
        return self._mean(self._counted[~self._counted["trained"]])

    @cached_property
    def conditions(self) -> list[Measured]:
        """The held-out conditions, by name."""
        return _by_condition(self._counted[~self._counted["trained"]])

    @cached_property
    def verdict(self) -> str:
        """Judge by whole intervals of the conditions that were tested, so that noise decides nothing."""
        if all(each.low >= self.criterion for each in self.conditions):
            return FULLY
        assert self.held_out
        scores = [*self.conditions, self.held_out]
        if not any(each.high < self.criterion for each in scores):
            return ON_AVERAGE if self.held_out.low >= self.criterion else UNCLEAR
        if any(each.low > self.chance for each in scores):
            return PARTLY
        return NOT_AT_ALL if all(each.high < self.criterion for each in self.conditions) else UNCLEAR

    def _mean(self, rows: pd.DataFrame) -> Measured | None:
        if rows.empty:
            return None
        score = score_of(rows, self.name, "")
        if len({split_name(family)[0] for family in rows["family"]}) >= FEW_LEVELS:
            return Measured(score.mean, score.low, score.high, self.name)
        # So few families are no sample of families, so the interval is for those that were tested.
        return Measured(score.mean, *accuracy_interval(score.values.tolist(), int(score.n_trials)), self.name)


def _learned(run: pd.DataFrame) -> bool | None:
    """Go by the run's mark. With no validation trials, go by its trained conditions."""
    if len(marks := run["learned"].dropna()):
        return bool(marks.all())
    if len(scores := run["value"][run["trained"]]):
        return bool(reaches_criterion(scores.mean(), run["chance"].iloc[0]))
    return None


def _by_condition(rows: pd.DataFrame) -> list[Measured]:
    values, trials = rows["value"].to_numpy(), rows["n_trials"].to_numpy()
    places = rows.groupby("condition", sort=False).indices
    return [
        Measured(values[own].mean(), *accuracy_interval(values[own].tolist(), trials[own].min()), name)
        for name, own in places.items()
    ]


def outcomes_of(study: Study) -> list[Outcome]:
    if (table := study.comparison.results) is None:
        return []
    table = table[table["final"] & (table["measure"] == ACCURACY)].astype({"trained": bool})
    several_suites = table["suite"].nunique() > 1
    several_tasks = len(table[["suite", "task", "condition_task"]].drop_duplicates()) > 1
    names = table["model"].unique()
    is_sweep = len(names) > 1 and len({name.partition(" [")[0] for name in names}) == 1
    found = []
    for (suite, task, tested, model), rows in table.groupby(
        ["suite", "task", "condition_task", "model"], sort=False
    ):
        own = task_title(task, suite) if several_suites else task
        title = own if tested == task else f"{own} to {tested}"
        label = model[model.index(" [") + 1 :] if is_sweep and " [" in model else model
        name = f"{label} on {title}" if several_tasks else label
        found.append(Outcome(model, label, title, own, name, rows))
    return found
