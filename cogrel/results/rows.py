"""One row of `results.csv`: a run or a participant in one condition."""

import math
from collections import defaultdict
from typing import Any

import pandas as pd

from cogrel._support.lists import listed
from cogrel.results.records import RunRecord, Tested, TestRecord, describe_settings
from cogrel.specs.factors import split_name

SHARE = "share_"


def table_row(who: Tested, test: TestRecord) -> dict[str, Any]:
    row = {"subject": who.subject, "kind": who.kind, "suite": who.suite, "task": who.task}
    outcome = _outcome(test, who.folder.name)
    if isinstance(who, RunRecord):
        settings = describe_settings(who.changed | test.changed)
        swept = {key: _level(value) for key, value in who.grid.swept.items()} if who.grid else {}
        about = {"seed": who.seed, "scale": who.scale, "settings": settings}
        training = {
            "learned": who.learned(test),
            "shaping": ", ".join(who.shaping),
            "overlap": math.nan if test.overlap is None else test.overlap,
            "parent": ", ".join(parent["run"] for parent in who.parents or ()),
            "notices": " ".join(test.notices),
        }
        return row | about | swept | outcome | training | who.acquisition(test)
    person = {
        "group": who.group,
        "age": math.nan if who.age is None else who.age,
        "simulated": who.simulated,
        "passed_practice": who.practice.passed,
        "median_rt": math.nan if test.median_rt is None else test.median_rt,
    }
    untrained = {"learned": None, "shaping": "", "overlap": math.nan, "parent": "", "notices": ""}
    return row | {"seed": "", "scale": "", "settings": ""} | outcome | person | untrained


def notice_lines(table: pd.DataFrame) -> list[str]:
    """Give each notice once, with the suite and the subjects wherever it is not true of them all."""
    rows = table.assign(suite=table["suite"].map(lambda name: split_name(name)[0]))
    several_suites = rows["suite"].nunique() > 1
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (suite, task, condition), cell in rows.groupby(["suite", "task", "condition"], sort=False):
        for notices, own in cell[cell["notices"] != ""].groupby("notices", sort=False):
            details = [suite] if several_suites else []
            if own["subject"].nunique() < cell["subject"].nunique():
                details += [name for name in own["subject"].unique() if name not in notices.split()]
            found[condition, notices].append(f"{task} ({listed(details)})" if details else task)
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (condition, notices), tasks in found.items():
        alike[listed(tasks), notices].append(condition)
    return [f"{listed(names)}, in {tasks}: {notices}" for (tasks, notices), names in alike.items()]


def _level(value: Any) -> Any:
    return value if type(value) in (int, float) else str(value)


def _outcome(test: TestRecord, run: str) -> dict[str, Any]:
    n, n_as_labelled = test.n_trials, test.n_as_labelled
    row = {
        "condition": test.condition,
        "condition_task": test.condition_task,
        "family": test.family,
        "trained": test.trained,
        "stage": test.stage,
        "training_items": test.training_items or math.nan,
        "chance": test.chance,
        "n_trials": n,
        "n_correct": n_as_labelled,
        "n_nonresponses": test.n_nonresponses,
        "accuracy": n_as_labelled / n,
        "run": run,
        "preference": "",
        **test.levels,
    }
    if not test.preference:
        return row | {
            f"accuracy_{case}": own.n_as_labelled / own.n_trials for case, own in test.cases.items()
        }
    # No response is correct, so each choice's share stands in for accuracy.
    first, second = test.preference
    shares = {SHARE + first: n_as_labelled / n, SHARE + second: (n - n_as_labelled - test.n_nonresponses) / n}
    return row | {"n_correct": math.nan, "accuracy": math.nan, "preference": first} | shares
