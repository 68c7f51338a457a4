"""Published accuracies of networks, beside those of the same architectures here."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cogrel.analysis.comparative import published
from cogrel.analysis.comparative.scores import ACCURACY, score_of
from cogrel.analysis.stats.output import Row
from cogrel.results.selection import current_cells
from cogrel.specs.library import load
from cogrel.specs.suite import SuiteSpec

_BOUND = "test_accuracy_pct_lower_bound"
_UNLIKE = {"clevr-art/rmts": "73% of the published problems have a 'different' source, and half of these do"}


def replication(folder: Path, table: pd.DataFrame) -> list[Row]:
    """Return a row for each published accuracy that these results have a counterpart of.

    The counterpart is the built-in model under the same suite, task and training families. `published_is`
    marks values that are approximate, bounds or second-hand.
    """
    # A user's own network may have been given a built-in model's name.
    built_in = {run.folder.name: run.model.built_in for run, _ in current_cells(folder)}
    own_task = (table["task"] == table["condition_task"]) & (table["measure"] == ACCURACY)
    table = table[own_task & ~table["settings"].str.contains("train_families=")]
    runs = dict(iter(table.groupby([table["suite"], table["run"].map(built_in), "model"])))
    papers = published.network_results()
    rows = []
    for row in papers[papers["metric"].isin(["test_accuracy_pct", _BOUND])].itertuples():
        for (suite, architecture, model), own in runs.items():
            if (suite, architecture) != (row.own_suite, row.architecture) or (
                cells := _cells(own, row)
            ).empty:
                continue
            score = score_of(cells, model, "")
            # As in the sources: across the problems of a group, and otherwise across runs.
            replicates = cells.groupby("task" if row.own_task in published.SVRT_GROUPS else "seed")["value"]
            rows.append(
                {
                    "scale": score.scale,
                    "suite": suite,
                    "task": row.own_task,
                    "model": model,
                    "condition": row.condition.replace("ood_mean", "mean of 13 held-out"),
                    "runs": len(score.values),
                    "ours": score.mean,
                    "low": score.low,
                    "high": score.high,
                    "se": float(replicates.mean().sem()),
                    "published": row.value / 100,
                    "published_sem": row.sem / 100 if pd.notna(row.sem) else math.nan,
                    "published_is": _kind(row),
                    "source": f"{row.source}, {row.table}",
                    "note": "; ".join(filter(None, [row.note, _UNLIKE.get(row.own_task)])),
                }
            )
    return rows


def _cells(own: pd.DataFrame, row: Any) -> pd.DataFrame:
    """Return the results that a published row averages over, or none if any is missing."""
    tasks = published.SVRT_GROUPS.get(row.own_task, (row.own_task,))
    own = own[own["task"].isin(tasks)]
    if row.suite == "premack" and row.condition != "ood_mean":
        return own[own["condition"] == row.condition]
    names = {each.name or each.family for each in load(SuiteSpec, row.own_suite).spec.test}
    if row.suite == "premack":
        names -= {"original"}
        own = own[~own["trained"].astype(bool)]
    elif row.suite == "clevr-art":
        # Its published accuracies are for the held-out attributes alone.
        names -= set(own["condition"][own["trained"].astype(bool)])
    cells = own[own["condition"].isin(names)]
    # A mean over fewer families or problems is another quantity.
    if set(cells["condition"]) != names or set(cells["task"]) != set(tasks):
        return cells.iloc[:0]
    if len(tasks) == 1:
        return cells
    # A group's problems count as the families of one run a seed, under the weakest of their protocols.
    protocol = max(cells["protocol"], key=lambda name: (not name.startswith("paper"), len(name)))
    return cells.assign(condition=cells["task"], family=cells["task"], run=cells["seed"], protocol=protocol)


def _kind(row: Any) -> str:
    if row.metric == _BOUND:
        return "lower bound"
    marks: Mapping[str, bool] = {word: word in row.note for word in ("approximate", "second-hand")}
    return ", ".join(word for word, found in marks.items() if found) or "as printed"
