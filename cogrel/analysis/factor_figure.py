"""The figure of accuracy along each factor of a suite."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogrel.analysis.figures import COLOURS, MARKERS, figure, footnote, short, sign
from cogrel.analysis.intervals import CELL, caveats, marked_names, summarise
from cogrel.results.records import task_title
from cogrel.specs.factors import split_name

_WIDTH, _LINES = 7.2, ("-", "--", ":", "-.")
_MOST_LABELS = 16


def varied_factors(results: pd.DataFrame, factors: Sequence[str]) -> list[str]:
    """Return the factors of which some results have two levels or more."""
    return [name for name in factors if name in results and results[name].nunique() > 1]


def write_factor_figure(results: pd.DataFrame, factors: Sequence[str], path: Path) -> None:
    """Draw a panel for each factor of one suite and task, whose levels `with_levels_joined` has joined."""
    stimuli = {
        key: results[key].map(lambda name: split_name(name)[0]) for key in ("condition_task", "family")
    }
    about = results.assign(**stimuli)[[*CELL, *factors, *stimuli]].drop_duplicates(CELL)
    # With a prefix, so that no factor can take the name of a column of the summary.
    about = about.rename(columns={name: f"={name}" for name in factors})
    summary = summarise(results).merge(about, on=CELL)
    text, room = footnote(caveats(summary), _WIDTH)
    # The legend may name each condition of each model, in two lines.
    height = max(2.5, 0.6 + 0.25 * min(_MOST_LABELS, len(summary) // 2))
    with figure(path, _WIDTH, 0.4 + height * len(factors) + room) as canvas:
        panels = canvas.subplots(len(factors), sharey=True, squeeze=False)[:, 0]
        for axes, name in zip(panels, factors, strict=True):
            others = ["stage", *stimuli, *(f"={other}" for other in factors if other != name)]
            _panel(axes, summary, f"={name}", others)
        lowest = 100 * min(summary["chance"].min() - 0.05, summary["low"].min())
        panels[0].set_ylim(max(0, 10 * math.floor(lowest / 10)), 102)
        title = task_title(summary["task"].iloc[0], summary["suite"].iloc[0])
        canvas.suptitle(short(title, 70), x=0.01, ha="left", fontweight="bold")
        sign(canvas, text)


def _panel(axes: Axes, summary: pd.DataFrame, factor: str, others: list[str]) -> None:
    rows = summary[summary[factor].notna()]
    # A line joins conditions that differ in this factor alone.
    rest = rows[others].astype(str).agg("\n".join, axis=1)
    is_joined = rows[factor].groupby([rows["subject"], rest]).transform("nunique") > 1
    if is_joined.any():
        rows, rest = rows[is_joined], rest[is_joined]
    else:
        others, rest = ["stage"], rows["stage"]
    told_apart = [key for key in others if rows[key].nunique(dropna=False) > 1]
    levels = rows[factor].unique().tolist()
    is_numeric = not any(isinstance(level, str) for level in levels)
    x = rows[factor] if is_numeric else rows[factor].map(levels.index)
    names, kinds = marked_names(summary), rest.unique().tolist()
    series = rows.groupby([rows["subject"], rest], sort=False)
    step = (x.max() - x.min()) * min(0.012, 0.1 / series.ngroups)
    handles, labels = [], []
    for number, ((subject, kind), own) in enumerate(series):
        own = own.loc[x[own.index].sort_values().index]
        style, first = kinds.index(kind), own.iloc[0]
        colour = COLOURS[(list(names).index(subject) if len(names) > 1 else style) % len(COLOURS)]
        # Each line has a marker of its own, so that none is known by colour alone.
        marker = MARKERS[number % len(MARKERS)]
        at = x[own.index].astype(float) + (number - (series.ngroups - 1) / 2) * step
        margins = 100 * np.array([own["accuracy"] - own["low"], own["high"] - own["accuracy"]])
        handles.append(
            axes.errorbar(
                at,
                100 * own["accuracy"],
                margins.clip(min=0),
                marker=marker,
                linestyle=_LINES[style % len(_LINES)] if is_joined.any() else "",
                color=colour,
                markersize=4,
                linewidth=1,
                capsize=2,
            )
        )
        failed = own["n_not_learned"] > 0
        axes.plot(at[failed], 100 * own["accuracy"][failed], marker, color=colour, mfc="white", zorder=3)
        label = [names[subject], *(_level(key, first[key]) for key in told_apart if pd.notna(first[key]))]
        labels.append(textwrap.fill(short(", ".join(label), 120), 36))
    chance = axes.axhline(100 * rows["chance"].iloc[0], color="0.35", linestyle="--", linewidth=1, zorder=1)
    ticks = levels if is_numeric else range(len(levels))
    if len(levels) <= _MOST_LABELS:
        axes.set_xticks(ticks, [short(_level("", level), 18) for level in levels])
    is_accuracy = rows["measure"].eq("accuracy").all()
    axes.set(xlabel=factor[1:], ylabel="Accuracy (%)" if is_accuracy else "Accuracy or share (%)")
    axes.margins(x=0.08)
    axes.grid(axis="y", color="0.88", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.legend(
        [*handles[:_MOST_LABELS], chance],
        [*labels[:_MOST_LABELS], "chance"],
        title=f"{_MOST_LABELS} of {len(labels)} lines" if len(labels) > _MOST_LABELS else None,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=8 if len(labels) < 8 else 7,
    )


def _level(column: str, value: object) -> str:
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return f"{column[1:]}={text}" if column.startswith("=") else text
