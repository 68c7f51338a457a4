"""The profiles of models, participants and a lab's groups: over each task's conditions, and over tasks."""

from collections.abc import Sequence

import pandas as pd

from cogrel.analysis.comparative.profiles.profile import CONDITIONS, MODEL, OWN, TASKS, Profile
from cogrel.analysis.comparative.scores import TRAINED, Score, qualified
from cogrel.analysis.intervals import with_levels_joined


def of_models(results: pd.DataFrame) -> list[Profile]:
    """Return the profiles after the last stage of training. `results` is as `scores.prepare` leaves it."""
    table = with_levels_joined(results[results["final"]])
    several, names = table["suite"].nunique() > 1, []
    for row in table.itertuples():
        training = f"trained on {row.task}" if row.task != row.condition_task else ""
        names.append(qualified(row.model, row.suite if several else "", training))
    rows = table.assign(
        who=names, subject=table["seed"], task=table["condition_task"], n=table["n_trials"]
    ).assign(scale=table["protocol"])
    return _profiles(rows, MODEL)


def of_groups(groups: Sequence[Score]) -> list[Profile]:
    frames = []
    for group in groups:
        rows = group.rows
        # A participants' score spans conditions, and has a row for each trial.
        own = {"n": 1} if "trained" in rows else {"condition": group.items, "chance": group.chance}
        about = {"who": group.who, "task": group.task, "measure": group.measure, "scale": ""}
        rows = rows.assign(**own, **about, trained=group.items.casefold() == TRAINED)
        frames.append(rows[["subject", "condition", "value", "n", "chance", "trained", *about]])
    return _profiles(pd.concat(frames, ignore_index=True), OWN) if frames else []


def _profiles(table: pd.DataFrame, kind: str) -> list[Profile]:
    found = []
    for (who, measure), own in table.groupby(["who", "measure"], sort=False):
        parts = [
            (CONDITIONS, task, rows.assign(name=rows["condition"]))
            for task, rows in own[own["condition"] != ""].groupby("task", sort=False)
        ]
        # A task's score is that of its held-out conditions, if it has any, as in the other tables.
        trained = own["trained"].astype(bool)
        rows = own[(own["task"] != "") & (~trained | trained.groupby(own["task"]).transform("all"))]
        for over, task, part in [*parts, (TASKS, "", rows.assign(name=rows["task"]))]:
            if part["name"].nunique() > 1:
                about = {"who": who, "measure": measure, "scale": ", ".join(part["scale"].unique())}
                found.append(Profile.of_rows(part, kind=kind, over=over, task=task, **about))
    return found
