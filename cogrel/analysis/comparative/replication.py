"""Published accuracies of networks, beside those of the same architectures here."""

import math
import re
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


def replication(folder: Path, table: pd.DataFrame) -> list[Row]:
    """Return a row for each published accuracy that these results have a counterpart of."""
    # A user's own network may have been given a built-in model's name.
    built_in = {
        c.run.folder.name: c.run.record.get("model", {}).get("built_in") for c in current_cells(folder)
    }
    own_task = (table["task"] == table["condition_task"]) & (table["measure"] == ACCURACY)
    table = table[own_task & ~table["settings"].str.contains("train_families=")]
    runs = dict(iter(table.groupby([table["suite"], table["task"], table["run"].map(built_in), "model"])))
    papers = published.network_results()
    rows = []
    for row in papers[papers["metric"].isin(["test_accuracy_pct", _BOUND])].itertuples():
        name = row.model.lower().replace("resnet-50", "resnet50")
        for (suite, task, architecture, model), own in runs.items():
            if (suite, task, architecture) != (*_place(row), name) or (cells := _cells(own, row)).empty:
                continue
            score = score_of(cells, model, "")
            rows.append(
                {
                    "scale": score.scale,
                    "suite": suite,
                    "task": task,
                    "model": model,
                    "condition": row.condition.replace("ood_mean", "mean of 13 held-out"),
                    "runs": len(score.values),
                    "ours": score.mean,
                    "low": score.low,
                    "high": score.high,
                    "published": row.value / 100,
                    "published_sem": row.sem / 100 if pd.notna(row.sem) else math.nan,
                    "published_is": _kind(row),
                    "source": f"{row.source}, {row.table}",
                    "note": row.note,
                }
            )
    return rows


def _place(row: Any) -> tuple[str, str]:
    """Return cogrel's names for a row's suite and task."""
    task = row.task.lower()
    if row.suite == "art":
        return f"art-m{re.sub('[^0-9]', '', row.condition)}", f"art/{task}"
    return row.suite, task if row.suite == "premack" else f"{row.suite}/{task}"


def _cells(own: pd.DataFrame, row: Any) -> pd.DataFrame:
    held_out = own[~own["trained"].astype(bool)]
    if row.suite != "premack":
        return own if held_out.empty else held_out
    if row.condition != "ood_mean":
        return own[own["condition"] == row.condition]
    suite = load(SuiteSpec, "premack").spec
    families = {condition.family for condition in suite.test} - {"original"}
    cells = held_out[held_out["condition"].isin(families)]
    # A mean over fewer families is another quantity.
    return cells if set(cells["condition"]) == families else cells.iloc[:0]


def _kind(row: Any) -> str:
    if row.metric == _BOUND:
        return "lower bound"
    marks: Mapping[str, bool] = {word: word in row.note for word in ("approximate", "second-hand")}
    return ", ".join(word for word, found in marks.items() if found) or "as printed"
