"""The shipped summaries of animals and people on designs that cogrel draws."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from cogrel.analysis.comparative.profiles.correlations import FEWEST
from cogrel.analysis.comparative.profiles.profile import CONDITIONS, PUBLISHED, TASKS, Profile, key_of
from cogrel.analysis.comparative.scores import ACCURACY, Score
from cogrel.analysis.stats.output import Row

_DATA = Path(__file__).parents[1] / "data"
_GROUP = ["benchmark", "group"]


@cache
def _means() -> pd.DataFrame:
    table = pd.read_csv(_DATA / "benchmarks.csv").fillna({"condition": ""})
    return table.merge(pd.read_csv(_DATA / "benchmark-sources.csv"), on=_GROUP)


def chances() -> dict[str, float]:
    """Return each benchmark task's chance level as cogrel draws it, which is its first group's."""
    return _means().groupby("task", sort=False)["chance"].first().to_dict()


def benchmark_rows() -> list[Row]:
    columns = ["task", "group", "condition", "their_name", "n", "trials", "mean", "sd", "chance"]
    return _means()[[*columns, "source", "licence", "read_at"]].to_dict("records")


@cache
def shipped() -> dict[Profile, str]:
    """Return each group's profile, with a note that credits it and says how its design differs."""
    listed, found = pd.read_csv(_DATA / "benchmark-covariances.csv"), {}
    for (benchmark, group), rows in _means().groupby(_GROUP, sort=False):
        first, theirs = rows.iloc[0], pd.Index(rows["their_name"])
        own = listed[(listed["benchmark"] == benchmark) & (listed["group"] == group)]
        covariance = np.zeros((len(rows), len(rows)))
        a, b = theirs.get_indexer(own["a"]), theirs.get_indexer(own["b"])
        covariance[a, b] = covariance[b, a] = own["covariance"]
        if own.empty:
            covariance = np.diag(rows["mean"] * (1 - rows["mean"]) / (rows["n"] - 1))
        names = rows["condition"] if first["condition"] else rows["task"]
        profile = Profile(
            who=f"{PUBLISHED} {group}",
            kind=PUBLISHED,
            over=CONDITIONS if first["condition"] else TASKS,
            task=first["task"] if first["condition"] else "",
            measure=ACCURACY,
            cells=rows[["mean", "n", "trials", "chance"]].assign(name=names).set_index(names.map(key_of)),
            covariance=covariance,
            subjects=int(first["subjects"]),
            spread_known=not own.empty,
        )
        found[profile] = (
            f"The {first['subjects']} {profile.who} on {benchmark} are from {first['source']}. Cite it. "
            + first["design"]
        )
    return found


def under_our_names(groups: Sequence[Score]) -> list[Score]:
    """Rename the conditions of groups that use a benchmark's authors' names.

    Matching such names as they stand would be wrong in silence: the authors' hinge is cogrel's right-hinge.
    """
    renamed = list(groups)
    for task, rows in _means().query("condition != ''").groupby("task"):
        ours = dict(zip(rows["their_name"].map(key_of), rows["condition"], strict=True))
        only_theirs, only_ours = ours.keys() - ours.values(), ours.values() - ours.keys()
        places: dict[tuple[str, str], list[int]] = {}
        for place, group in enumerate(groups):
            if group.task in (task, ""):
                places.setdefault((group.who, group.task), []).append(place)
        for (_, named), own in places.items():
            keys = {key_of(groups[place].items) for place in own}
            if keys & only_theirs and not keys & only_ours and (named or len(keys & ours.keys()) >= FEWEST):
                for place in own:
                    name = groups[place].items
                    renamed[place] = replace(groups[place], items=ours.get(key_of(name), name))
    return renamed
