"""The figure of participants: each group beside the models on the same trials, and each member by age."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogrel.analysis.comparative.participants import Participants, score_of_trials
from cogrel.analysis.comparative.same_trials import Match
from cogrel.analysis.figures import COLOURS, MARKERS, figure, footnote, short, sign, wrapped
from cogrel.analysis.intervals import accuracy_interval

_KEY = "All conditions together. Pale points are participants or runs. Bars are 95% intervals."
_SHARED = "Models are scored only on the participants' trials, and their bars cover seeds and those trials."


def draw_participants(path: Path, people: Participants, found: Sequence[Match], notes: Sequence[str]) -> None:
    panels: dict[tuple[str, str], dict[str, pd.DataFrame]] = defaultdict(dict)
    for who, trials in people.groups():
        panels[trials["condition_task"].iloc[0], trials["measure"].iloc[0]][who] = trials
    names = list(dict.fromkeys(who for groups in panels.values() for who in groups))
    models: dict[tuple[str, str], dict[str, list[pd.DataFrame]]] = defaultdict(lambda: defaultdict(list))
    for match in found:
        models[match.model.task, match.model.measure][match.model.who].append(match.runs)
    aged = bool(people.trials["age"].notna().any())
    heights = [
        max(2.0 * aged, 0.9 + 0.36 * (len(groups) + len(models[key]))) for key, groups in panels.items()
    ]
    shared = [_SHARED] if found else []
    text, room = footnote([_KEY, *shared, *notes], 8)
    with figure(path, 8, sum(heights) + room) as canvas:
        grid = canvas.subplots(len(panels), 1 + aged, squeeze=False, height_ratios=heights)
        for row, ((task, measure), groups) in zip(grid, panels.items(), strict=True):
            label, chance = f"{measure.capitalize()} (%)", 100 * next(iter(groups.values()))["chance"].iloc[0]
            for y, (who, trials) in enumerate(groups.items()):
                style = {
                    "color": COLOURS[names.index(who) % (len(COLOURS) - 1)],
                    "marker": MARKERS[names.index(who) % len(MARKERS)],
                }
                score = score_of_trials(trials, who, "")
                _strip(row[0], y, score.values, style)
                row[0].plot([100 * score.low, 100 * score.high], [y, y], color=style["color"])
                if aged:
                    members = trials.groupby("subject")[["age", "value"]].mean()
                    row[1].plot(
                        members["age"], 100 * members["value"], linestyle="", alpha=0.6, markersize=4, **style
                    )
            for y, frames in enumerate(models[task, measure].values(), start=len(groups)):
                runs = pd.concat(frames).drop_duplicates(["subject", "id"]).groupby("subject")["value"]
                _strip(row[0], y, runs.mean().to_numpy(), {"color": "k", "marker": "o"})
                low, high = accuracy_interval(runs.mean().tolist(), int(runs.size().min()))
                row[0].plot([100 * low, 100 * high], [y, y], color="k")
            rows = [wrapped(name, 30) for name in (*groups, *models[task, measure])]
            row[0].set_yticks(range(len(rows)), rows, fontsize=8)
            row[0].set(xlabel=label, xlim=(-2, 102), ylim=(len(rows) - 0.4, -0.6))
            row[0].axvline(chance, color="0.35", linestyle="--", linewidth=1, zorder=1)
            row[0].set_title(short(task, 40), loc="left", fontweight="bold")
            if aged:
                row[1].set(xlabel="Age (years)", ylabel=label, ylim=(-2, 102))
                row[1].axhline(chance, color="0.35", linestyle="--", linewidth=1, zorder=1)
        sign(canvas, text)


def _strip(axes: Axes, y: int, values: np.ndarray, style: dict) -> None:
    spread = np.linspace(0.14, 0.36, len(values))
    axes.plot(100 * values, y + spread, linestyle="", markersize=3, alpha=0.35, markeredgewidth=0, **style)
    axes.plot(100 * values.mean(), y, markersize=5, **style)
