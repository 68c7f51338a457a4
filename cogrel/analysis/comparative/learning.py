"""How much training it took: the set-size function, and trials to criterion."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cogrel._support.files import slug
from cogrel.analysis.comparative import published
from cogrel.analysis.comparative.scores import ACCURACY, HELD_OUT, TRAINED, Score
from cogrel.analysis.intervals import exact_interval, t_margin
from cogrel.analysis.stats.output import Row
from cogrel.results.learning import CURVE
from cogrel.results.runs import read_run

_CURVE_COLUMNS = ["trials_seen", "train_accuracy", "validation_accuracy"]


def set_size(models: Sequence[Score], criterion: float, margin: float) -> list[Row]:
    """Give each stage's accuracy on novel items, and say whether it has caught up with the trained ones."""
    stages: dict[tuple[str, str, str, float], dict[str, Score]] = defaultdict(dict)
    for score in models:
        suite, task, model = score.rows.iloc[0][["suite", "task", "model"]]
        if math.isfinite(score.training_items) and score.measure == ACCURACY and score.task == task:
            stages[suite, task, model, score.training_items][score.items] = score
    rows = []
    for (suite, task, model, size), scores in sorted(stages.items()):
        if (novel := scores.get(HELD_OUT)) is None:
            continue
        trained = scores.get(TRAINED)
        most = _largest_gap(trained, novel) if trained else math.nan
        rows.append(
            {
                "scale": novel.scale,
                "suite": suite,
                "task": task,
                "model": model,
                "training_items": int(size),
                "runs": len(novel.values),
                "chance": novel.chance,
                "trained": trained.mean if trained else math.nan,
                "novel": novel.mean,
                "low": novel.low,
                "high": novel.high,
                "gap_high": most,
                "full_transfer": "yes" if novel.low >= criterion and most <= margin else "not shown",
            }
        )
    return rows


def _largest_gap(trained: Score, novel: Score) -> float:
    """Return the upper end of the 95% interval of trained minus novel accuracy."""
    by_run = trained.rows.groupby("run")["value"].mean() - novel.rows.groupby("run")["value"].mean()
    above = exact_interval(trained.mean, int(trained.n_trials))[1] - trained.mean
    below = novel.mean - exact_interval(novel.mean, int(novel.n_trials))[0]
    return trained.mean - novel.mean + math.hypot(t_margin(by_run.dropna().to_numpy()), above, below)


def full_transfer(stages: Sequence[Row], findings: pd.DataFrame) -> list[Row]:
    """Give the smallest training set with full transfer, for models and for species on the same task."""
    if not stages:
        return []
    rows, table = [], pd.DataFrame(stages)
    several = table["suite"].nunique() > 1
    for (suite, task, model), own in table.groupby(["suite", "task", "model"], sort=False):
        reached = own.loc[own["full_transfer"] == "yes", "training_items"]
        about = {
            "scale": own["scale"].iloc[0],
            "task": task,
            "who": f"{model} ({suite})" if several else model,
        }
        sizes = {"training_items": reached.min(), "largest_tried": own["training_items"].max()}
        rows.append(about | sizes | {"source": f"these results, {own['runs'].min()} run(s)"})
    for task in table["task"].unique():
        same = findings[findings["rung"] == (published.rung_of(task) or None)]
        for row in same[same["measure"] == "set_size_full_transfer"].itertuples():
            sizes = {"training_items": row.value, "largest_tried": math.nan}
            rows.append({"scale": "", "task": task, "who": row.who} | sizes | {"source": published.cite(row)})
    return rows


def read_curve(folder: Path, run: str) -> pd.DataFrame | None:
    """Return a run's learning curve, or None if it has none that can be read."""
    try:
        curve = pd.read_csv(folder / "runs" / run / CURVE)
        curve[_CURVE_COLUMNS] = curve[_CURVE_COLUMNS].astype(float)
    except (OSError, ValueError, KeyError):
        return None
    return curve if len(curve) else None


def _trials_needed(folder: Path, run: str, curve: pd.DataFrame, criterion: float) -> float:
    """Shaping and other tasks add to the count, but cannot meet the criterion. Never meeting it is inf."""
    record = read_run(folder / "runs" / run)
    met = curve["validation_accuracy"] >= criterion
    for stage in record.specs.stages:
        if stage.shaping or stage.task_name != record.task:
            met &= curve["stage"].astype(str).map(slug) != slug(stage.name)
    return curve["trials_seen"].where(met, np.inf).min()


def trials_to_criterion(
    folder: Path, table: pd.DataFrame, findings: pd.DataFrame, criterion: float
) -> list[Row]:
    """Count the training trials, repeats included, until validation accuracy first reached the criterion."""
    rows, several = [], table["suite"].nunique() > 1
    for (suite, task, model), own in table.groupby(["suite", "task", "model"], sort=False):
        curves = {run: curve for run in own["run"].unique() if (curve := read_curve(folder, run)) is not None}
        if not curves:
            continue
        needed = np.array([_trials_needed(folder, run, curve, criterion) for run, curve in curves.items()])
        reached = needed[np.isfinite(needed)]
        median = np.sort(needed)[len(needed) // 2]
        rows.append(
            {
                "scale": own["protocol"].iloc[0],
                "task": task,
                "who": f"{model} ({suite})" if several else model,
                "runs": len(curves),
                "runs_passing": len(reached),
                "trials": float(np.median(needed)) if math.isfinite(median) else math.nan,
                "fewest": reached.min() if len(reached) else math.nan,
                "most": reached.max() if len(reached) else math.nan,
                "trained_for": max(curve["trials_seen"].max() for curve in curves.values()),
                "source": "these results",
            }
        )
    rungs = {published.rung_of(row["task"]): row["task"] for row in rows}
    acquired = findings[findings["training_trials"].notna() & (findings["items"] == "trained")]
    for row in acquired[acquired["rung"].isin(rungs.keys() - {""})].itertuples():
        who = f"{row.who} ({row.condition}, set of {row.set_size:.0f})"
        about = {"scale": "", "task": rungs[row.rung], "who": who}
        rows.append(about | {"trials": row.training_trials, "source": published.cite(row)})
    return rows
