"""The figures of a comparison. Each carries its own caveats and sources, in case it is shown alone."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from cogrel.analysis.comparative import published
from cogrel.analysis.comparative.ladder import LadderLine
from cogrel.analysis.comparative.scores import FAIL, PARTIAL, PASS, UNDECIDED
from cogrel.analysis.figures import COLOURS, MARKERS, figure, footnote, short, sign

_SYMBOLS: dict[str, dict[str, Any]] = {
    PASS: {"marker": "o", "color": COLOURS[0]},
    PARTIAL: {"marker": "o", "color": COLOURS[4], "fillstyle": "left"},
    FAIL: {"marker": "X", "color": COLOURS[1], "markeredgewidth": 0},
    UNDECIDED: {"marker": "o", "color": "0.3", "fillstyle": "none"},
    "": {"marker": "_", "color": "0.45"},
}
_LINE = 0.13
_TRANSCRIBED = (
    "Published values were transcribed by a language model, and not checked against the full papers."
)


def draw_ladder(
    path: Path, entries: Sequence[LadderLine], findings: pd.DataFrame, notes: Sequence[str]
) -> None:
    """Draw species, ages and models by task, with every finding as a line in its cell."""
    rungs = [rung for rung in published.RUNGS if any(entry.rung == rung for entry in entries)]
    rows: dict[tuple[str, str], dict[str, list[tuple[str | None, str]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for entry in entries:
        first, *rest = _wrapped(entry.text)
        rows[entry.kind, entry.who][entry.rung] += [(entry.verdict, first), *((None, line) for line in rest)]
    lefts = [0.15 + 0.056 * max(len(line) for _, who in rows for line in _wrapped(who))]
    for rung in rungs:
        longest = max(len(line) for cells in rows.values() for _, line in cells.get(rung, []))
        lefts.append(lefts[-1] + max(1.05, 0.28 + 0.052 * longest))
    heights = [max(len(_wrapped(who)), *map(len, cells.values())) + 0.35 for (_, who), cells in rows.items()]
    lines = sum(heights) + 1.6 * len({kind for kind, _ in rows}) + 1
    studies = findings[findings["rung"] != ""].drop_duplicates("ref")
    key = "; ".join(f"[{row.ref}] {row.citation}" for row in studies.itertuples())
    about = f"Set of N: distinct training stimuli. Bare percentages are accuracies. Marks: {published.MARKS}."
    text, room = footnote([*notes, f"{published.NOT_LIKE_FOR_LIKE} {_TRANSCRIBED}", about, key], lefts[-1])
    with figure(path, lefts[-1] + 0.1, _LINE * lines + room) as canvas:
        axes = canvas.subplots()
        axes.set(xlim=(0, lefts[-1]), ylim=(lines, 0))
        axes.set_axis_off()
        for left, rung in zip(lefts, rungs, strict=False):
            axes.text(left, 2.1, rung.replace(", ", ",\n"), fontweight="bold", fontsize=8)
        top, last = 1.0, ""
        for ((kind, who), cells), height in zip(rows.items(), heights, strict=True):
            if kind != last:
                top, last = top + 1.6, kind
                axes.text(0, top - 0.4, kind.capitalize(), fontweight="bold", fontsize=8)
                axes.axhline(top, color="0.2", linewidth=0.8)
            columns = {lefts[rungs.index(rung)] + 0.14: own for rung, own in cells.items()}
            columns[0] = [(None, line) for line in _wrapped(who)]
            for left, own in columns.items():
                for line, (verdict, words) in enumerate(own):
                    y = top + 0.72 + line
                    axes.text(left, y, words, fontsize=7, va="center", in_layout=False)
                    if verdict is not None:
                        axes.plot(left - 0.09, y - 0.03, markersize=5.5, **_SYMBOLS[verdict])
            top += height
            axes.axhline(top, color="0.85", linewidth=0.5)
        sign(canvas, text)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(short(text, 110), 30, break_on_hyphens=False) or [""]


def draw_set_size(
    path: Path, stages: pd.DataFrame, reached: pd.DataFrame, findings: pd.DataFrame, notes: Sequence[str]
) -> None:
    """Draw transfer against the size of the training set, above the size at which it became complete."""
    rungs = {published.rung_of(task) for task in stages["task"]} - {""}
    measured = findings["rung"].isin(rungs) & (findings["measure"] == "accuracy")
    points = findings[measured & (findings["items"] == "novel") & findings["set_size"].notna()]
    theirs = reached[reached["scale"] == ""]
    sources = [f"{row.who}: {published.cite(row)}" for row in points.drop_duplicates("ref").itertuples()]
    sources += [f"{', '.join(own['who'])}: {source}" for source, own in theirs.groupby("source", sort=False)]
    about = [f"Only the published points that could be read are shown. Sources: {'; '.join(sources)}."]
    about += [f"{published.NOT_LIKE_FOR_LIKE} {_TRANSCRIBED}"]
    text, room = footnote([*notes, *(about if sources else [])], 7.2)
    lower = 0.5 + 0.2 * len(reached)
    with figure(path, 7.2, 3.5 + lower + room) as canvas:
        top, bottom = canvas.subplots(2, sharex=True, height_ratios=[3, lower - 0.3])
        curves = stages.groupby(["suite", "task", "model"], sort=False)
        for index, ((suite, task, model), own) in enumerate(curves):
            colour, x = COLOURS[index % (len(COLOURS) - 1)], own["training_items"]
            name = short(
                model if curves.ngroups == stages["model"].nunique() else f"{model} ({suite}, {task})"
            )
            top.fill_between(x, 100 * own["low"], 100 * own["high"], color=colour, alpha=0.15, linewidth=0)
            marker = MARKERS[index % (len(MARKERS) - 1)]
            top.plot(x, 100 * own["novel"], marker=marker, markersize=4, color=colour, label=f" {name}")
            top.plot(x, 100 * own["trained"], linestyle=":", linewidth=1.2, color=colour)
        for who, own in points.groupby("who"):
            top.plot(own["set_size"], 100 * own["value"], "k*", markersize=10, label=f" {who} (published)")
        top.plot([], [], color="0.3", label=" novel items, 95% interval")
        top.plot([], [], ":", color="0.3", linewidth=1.2, label=" trained items")
        top.axhline(
            100 * stages["chance"].iloc[0], color="0.35", linestyle="--", linewidth=1, label=" chance"
        )
        top.set(ylabel="Accuracy (%)", ylim=(None, 102))
        top.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
        for y, row in enumerate(reached.itertuples()):
            colour = COLOURS[y % (len(COLOURS) - 1)] if row.scale else "k"
            if math.isfinite(row.training_items):
                marker = MARKERS[y % (len(MARKERS) - 1)] if row.scale else "*"
                bottom.plot(row.training_items, y, marker, color=colour, markersize=5 if row.scale else 9)
            else:
                label = f"not shown up to {row.largest_tried:,.0f}"
                bottom.text(row.largest_tried, y, label, ha="right", va="center", fontsize=8, color=colour)
        _name_rows(bottom, reached["who"])
        sizes = sorted({*stages["training_items"], *points["set_size"]})
        bottom.set_xscale("log", base=2)
        bottom.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
        bottom.set_xticks([], minor=True)
        bottom.set_xlabel("Distinct items in training")
        top.set_title("Transfer to novel items", loc="left", fontweight="bold")
        bottom.set_title("Smallest set with full transfer", loc="left", fontweight="bold")
        sign(canvas, text)


def draw_learning(path: Path, table: pd.DataFrame, notes: Sequence[str]) -> None:
    """Draw trials to criterion, on a log scale."""
    theirs = table[table["scale"] == ""]
    sources = [f"{row.who}: {row.source}. {_TRANSCRIBED}" for row in theirs.itertuples()]
    if sources:
        sources.append(published.NOT_LIKE_FOR_LIKE)
    text, room = footnote([*notes, *sources], 7.2)
    table = table.sort_values("task", kind="stable")
    with figure(path, 7.2, 1.1 + 0.24 * len(table) + room) as canvas:
        axes, labels = canvas.subplots(), []
        for y, row in enumerate(table.itertuples()):
            if not row.scale:
                axes.plot(row.trials, y, "k*", markersize=9, label="published")
                labels.append(f"{row.task}: {row.who.split(' (')[0]}")
                continue
            labels.append(f"{row.task}: {short(row.who, 30)}, {row.runs_passing:.0f}/{row.runs:.0f} runs")
            if row.runs_passing:
                axes.plot([row.fewest, row.most], [y, y], "|-", color=COLOURS[0], linewidth=1)
            if math.isfinite(row.trials):
                axes.plot(row.trials, y, "o", color=COLOURS[0], label="median and range")
            else:
                style: dict[str, Any] = {"color": COLOURS[1], "fillstyle": "none"}
                axes.plot(row.trained_for, y, ">", label="median not reached\nwhen training ended", **style)
        _name_rows(axes, labels, 60)
        counts = table[["trials", "fewest", "most", "trained_for"]]
        low, high = (math.log10(max(1, value)) for value in (counts.min().min(), counts.max().max()))
        powers = [10**power for power in range(math.floor(low - 0.05), math.ceil(high + 0.05) + 1)]
        axes.set(xscale="log", xlim=(powers[0], powers[-1]), xlabel="Training trials, repeats included")
        axes.set_xticks(powers, [f"{power:,}" for power in powers], fontsize=8)
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.set_title("Trials to criterion", loc="left", fontweight="bold")
        _legend(axes)
        sign(canvas, text)


def draw_replication(path: Path, table: pd.DataFrame, notes: Sequence[str]) -> None:
    """Draw each published accuracy beside ours."""
    sources = "; ".join(dict.fromkeys(source.rsplit(", ", 1)[0] for source in table["source"]))
    text, room = footnote([*notes, f"Published: {sources}, as transcribed by a language model."], 7.2)
    table = table.sort_values(["suite", "task", "model"], kind="stable")
    with figure(path, 7.2, 1.2 + 0.2 * len(table) + room) as canvas:
        axes = canvas.subplots()
        for y, row in enumerate(table.itertuples()):
            margins = [[100 * max(0, row.ours - row.low)], [100 * max(0, row.high - row.ours)]]
            style: dict[str, Any] = {"color": COLOURS[0], "markersize": 4, "elinewidth": 1}
            axes.errorbar(100 * row.ours, y, xerr=margins, fmt="o", label="here, 95% interval", **style)
            exact = row.published_is == "as printed"
            axes.plot(
                100 * row.published,
                y,
                ">" if row.published_is == "lower bound" else "D",
                color=COLOURS[1],
                markersize=5,
                fillstyle="full" if exact else "none",
                label="published" if exact else f"published, {row.published_is}",
            )
        _name_rows(axes, table["task"] + ": " + table["model"] + ", " + table["condition"], 50)
        axes.set(xlabel="Accuracy (%)", xlim=(None, 102))
        axes.set_title("Published accuracies and ours", loc="left", fontweight="bold")
        _legend(axes)
        sign(canvas, text)


def _name_rows(axes: Axes, names: Iterable[str], limit: int = 30) -> None:
    labels = [short(name, limit) for name in names]
    axes.set_yticks(range(len(labels)), labels, fontsize=8)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.grid(color="0.9", linewidth=0.6)
    axes.set_axisbelow(True)


def _legend(axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    unique = dict(zip(labels, handles, strict=True))
    axes.legend(unique.values(), unique, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
