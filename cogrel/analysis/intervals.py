"""Mean accuracy in each condition, with an interval that is honest about what was replicated."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from cogrel._support.lists import listed
from cogrel.results.learning import learning_criterion
from cogrel.results.rows import notice_lines
from cogrel.specs.factors import split_name

NOT_LEARNED = "†"
CELL = ["suite", "task", "subject", "condition"]
_LEVEL = 0.95


def exact_interval(proportion: float, n: int) -> tuple[float, float]:
    """Return the Clopper-Pearson interval, which never covers less than it claims."""
    correct, tail = proportion * n, (1 - _LEVEL) / 2
    low = stats.beta.ppf(tail, correct, n - correct + 1) if correct > 0 else 0
    high = stats.beta.ppf(1 - tail, correct + 1, n - correct) if correct < n else 1
    return float(low), float(high)


def accuracy_interval(accuracies: Sequence[float], n_trials: int) -> tuple[float, float]:
    """Return an interval for the mean accuracy of runs that all met the same `n_trials` trials.

    More runs do not make the sample of trials any larger, so its margin is added in quadrature to the
    t margin between runs. Runs that agree exactly therefore still get an interval of some width.
    """
    mean, between = float(np.mean(accuracies)), t_margin(np.array(accuracies))
    low, high = exact_interval(mean, n_trials)
    return max(0.0, mean - math.hypot(mean - low, between)), min(1.0, mean + math.hypot(high - mean, between))


def with_levels_joined(table: pd.DataFrame) -> pd.DataFrame:
    """Put the runs that were trained at each level of a factor under their suite's plain name.

    The levels go to the column `trained_at`. Runs that share a condition's name are left apart.
    """
    if "trained_at" in table:
        return table
    plain = table["suite"].map(lambda name: split_name(name)[0])
    suites = table["suite"].groupby([plain, table["task"], table["condition"]]).transform("nunique")
    is_joined = suites.groupby([plain, table["task"]]).transform("max") == 1
    levels = table["suite"].map(lambda name: split_name(name)[1].strip(" []"))
    return table.assign(suite=plain.where(is_joined, table["suite"]), trained_at=levels)


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Reduce a results table over seeds. In a test of preference, `accuracy` holds what `measure` names."""
    rows = []
    for _, runs in with_levels_joined(table).groupby(CELL, sort=False):
        n_trials = int(runs["n_trials"].min())
        first = runs.iloc[0]
        choice = first.get("preference", "")
        scores = runs[f"share_{choice}" if choice else "accuracy"]
        low, high = accuracy_interval(scores.tolist(), n_trials)
        rows.append(
            {
                **first[[*CELL, "trained", "trained_at", "chance", "scale", "settings"]],
                "stage": first.get("stage", ""),
                "measure": f"share of {choice}" if choice else "accuracy",
                "accuracy": scores.mean(),
                "low": low,
                "high": high,
                "shaping": first.get("shaping", ""),
                "notices": list(dict.fromkeys(runs.get("notices", []))),
                "n_seeds": len(runs),
                "n_not_learned": int(runs["learned"].eq(False).sum()) if "learned" in runs else 0,
                "n_trials": n_trials,
                "n_nonresponses": runs["n_nonresponses"].sum(),
            }
        )
    return pd.DataFrame(rows)


def marked_names(summary: pd.DataFrame) -> dict[str, str]:
    """Return each subject's name, with a mark if any of its runs did not learn."""
    failures = summary.groupby("subject", sort=False)["n_not_learned"].sum()
    return {str(name): f"{name} {NOT_LEARNED}" if count else str(name) for name, count in failures.items()}


def not_learned_note(summary: pd.DataFrame) -> list[str]:
    failed = summary[summary["n_not_learned"] > 0]
    if failed.empty:
        return []
    criteria = " or ".join(dict.fromkeys(f"{learning_criterion(chance):.0%}" for chance in failed["chance"]))
    counts = [f" ({row.n_not_learned} of {row.n_seeds} runs)" for row in failed.itertuples()]
    stages = [
        (f" at {row.trained_at}" if row.trained_at else "") + (f" after {row.stage}" if row.stage else "")
        for row in failed.itertuples()
    ]
    who = _who(failed, summary, [stage + count for stage, count in zip(stages, counts, strict=True)])
    return [
        f"{NOT_LEARNED} Did not learn the training condition (validation under {criteria}), so other scores "
        f"are no test of generalisation: {who}."
    ]


def _who(rows: pd.DataFrame, summary: pd.DataFrame, details: Sequence[str] = ()) -> str:
    """List the subjects of some rows of a summary, with their tasks and suites if it has several."""
    several = len(summary[["suite", "task"]].drop_duplicates()) > 1
    names = rows["subject"] + (" on " + rows["task"] if several else "")
    if summary["suite"].nunique() > 1:
        names += " in " + rows["suite"]
    return listed(names + list(details) if details else names, 12)


def caveats(summary: pd.DataFrame) -> list[str]:
    """Say what a reader must know before quoting these figures."""
    notes = not_learned_note(summary)
    notes += notice_lines(summary.explode("notices").fillna({"notices": ""}))
    if summary["trained_at"].ne("").any():
        apart = re.findall(r"(\w+)=", " ".join(summary["trained_at"]))
        notes.append(f"Each level of {listed(apart)} has a run of its own.")
    for shaping, rows in summary[summary["shaping"] != ""].groupby("shaping", sort=False):
        notes.append(f"Shaped first, with {shaping}: {_who(rows, summary)}.")
    if (quick := summary[summary["scale"] != "paper"]).size:
        who = "" if len(quick) == len(summary) else f" for {', '.join(quick['subject'].unique())}"
        notes.append(f"Quick scale{who}: not the published protocol.")
    for settings, rows in summary[summary["settings"] != ""].groupby("settings", sort=False):
        notes.append(f"Changed settings for {', '.join(rows['subject'].unique())}: {settings}.")
    for measure, rows in summary[summary["measure"] != "accuracy"].groupby("measure", sort=False):
        notes.append(f"Not accuracy, but the {measure} choices: {', '.join(rows['condition'].unique())}.")
    trained = summary["trained"].astype(bool)
    marked = trained.groupby([summary[key] for key in ("suite", "task", "condition")]).transform("any")
    if (untrained := summary.loc[marked & ~trained, "subject"]).size:
        notes.append(f"Not trained on the conditions that are marked so: {', '.join(untrained.unique())}.")
    fewest, most = summary["n_seeds"].min(), summary["n_seeds"].max()
    if most == 1:
        notes.append(
            "One seed: 95% intervals cover the sampling of test trials only, not how training runs differ."
        )
    else:
        seeds = f"{most} seeds" if fewest == most else f"{fewest} to {most} seeds"
        alone = " With one seed they cover the trials only." if fewest == 1 else ""
        notes.append(f"Means of {seeds}; 95% intervals cover seeds and the sampling of test trials.{alone}")
    if missed := summary["n_nonresponses"].sum():
        notes.append(f"{missed:,} trial(s) got no response, and count as wrong.")
    return notes


def t_margin(values: np.ndarray) -> float:
    """Return half of the 95% interval of a mean, or 0 for one value."""
    n = len(values)
    return float(stats.t.ppf((1 + _LEVEL) / 2, n - 1) * values.std(ddof=1) / math.sqrt(n)) if n > 1 else 0.0
