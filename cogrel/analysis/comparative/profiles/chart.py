"""The figure of profiles: the scores themselves, and under them each subject's r with each group."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from cogrel.analysis.comparative.profiles.profile import MODEL, OWN, Profile
from cogrel.analysis.comparative.profiles.resemblance import (
    FLAT,
    NOISY_GROUP,
    NOISY_SUBJECT,
    Resemblance,
    Shared,
)
from cogrel.analysis.figures import COLOURS, MARKERS, figure, footnote, short, sign
from cogrel.analysis.stats.output import Row

_WIDTH, _PROFILES_HEIGHT = 8.4, 2.9
_MOST_TASKS, _MOST_GROUPS, _MOST_SUBJECTS, _MOST_NAMED, _MOST_TICKS = 6, 5, 60, 4, 40
_KEY = (
    "Bars are 95% intervals over conditions, not corrected for the number of rows. Grey lies beyond the "
    "group's ceiling: the r expected of its noise-free profile. A hollow mark is a subject whose own profile "
    "may be only noise. Dotted lines are chance."
)
Block = list[tuple[Shared, Row]]


def draw_profiles(path: Path, found: Resemblance, notes: Sequence[str]) -> None:
    blocks: dict[tuple[str, str], Block] = {}
    for pair, row in zip(found.pairs, found.rows, strict=True):
        blocks.setdefault((pair.task, row["measure"]), []).append((pair, row))
    shown = [_first_of(block) for block in list(blocks.values())[:_MOST_TASKS]]
    if left := len(found.pairs) - sum(map(len, shown)):
        notes = [f"{left} more correlations are only in the table 'resemblance'.", *notes]
    heights = [_PROFILES_HEIGHT + 0.9 + 0.17 * len(_subjects(block)) for block in shown]
    text, room = footnote([_KEY, *notes], _WIDTH)
    with figure(path, _WIDTH, sum(heights) + room) as canvas:
        ratios = [own for height in heights for own in (_PROFILES_HEIGHT, height - _PROFILES_HEIGHT)]
        parts = canvas.subfigures(len(ratios), 1, squeeze=False, height_ratios=ratios).reshape(-1, 2)
        for (top, bottom), block in zip(parts, shown, strict=True):
            _draw_block(top, bottom, block)
        sign(canvas, text)


def _subjects(block: Block) -> list[Profile]:
    return list(dict.fromkeys(pair.subject for pair, _ in block))


def _groups(block: Block) -> list[Profile]:
    return list(dict.fromkeys(pair.group for pair, _ in block))


def _first_of(block: Block) -> Block:
    subjects, groups = _subjects(block)[:_MOST_SUBJECTS], _groups(block)[:_MOST_GROUPS]
    return [(pair, row) for pair, row in block if pair.subject in subjects and pair.group in groups]


def _draw_block(top: SubFigure, bottom: SubFigure, block: Block) -> None:
    subjects, groups = _subjects(block), _groups(block)
    styles = {
        group: {"color": COLOURS[k % len(COLOURS)], "marker": MARKERS[k], "markersize": 4}
        for k, group in enumerate(groups)
    }
    _draw_scores(top.subplots(), block, styles)
    panels = bottom.subplots(1, len(groups), squeeze=False, sharey=True)[0]
    for axes, group in zip(panels, groups, strict=True):
        rows = {subjects.index(pair.subject): row for pair, row in block if pair.group is group}
        for y, row in rows.items():
            _draw_r(axes, y, row, styles[group])
        counts = sorted({row["conditions"] for row in rows.values()})
        span = f"{counts[0]}" if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        noisy = "\n(may be only noise)" if any(NOISY_GROUP in row["caution"] for row in rows.values()) else ""
        axes.set_title(short(group.who, 30 if len(groups) < 4 else 21) + noisy, fontsize=8)
        axes.set(xlabel=f"r over {span} {group.over}", xlim=(-1.05, 1.05), xticks=[-1, 0, 1])
        axes.axvline(0, color="0.35", linewidth=0.8, zorder=1)
    panels[0].set_yticks(range(len(subjects)), [short(each.who, 48) for each in subjects], fontsize=7)
    panels[0].set_ylim(len(subjects) - 0.5, -0.5)


def _draw_scores(axes: Axes, block: Block, styles: dict[Profile, dict]) -> None:
    used = {key for pair, _ in block for key in pair.keys}
    # Suites and benchmarks order their conditions with care, while a user's come alphabetically.
    ordered = sorted([*_subjects(block), *styles], key=lambda profile: profile.kind == OWN)
    every = pd.concat([profile.cells["name"] for profile in ordered])
    names = every[~every.index.duplicated() & every.index.isin(used)].to_dict()
    subjects, x = [each for each in _subjects(block) if each not in styles], np.arange(len(names))
    lines, labels = [], []
    for k, profile in enumerate([*styles, *subjects]):
        cells = profile.cells.reindex(list(names))
        has, label = cells["mean"].notna().to_numpy(), short(profile.who, 36)
        if profile in styles:
            style: dict = styles[profile] | {"zorder": 3}
        elif len(subjects) <= _MOST_NAMED:
            style = {"color": "0.25", "linewidth": 0.8, "marker": "x+12"[k - len(styles)], "markersize": 5}
        else:
            style = {"color": "0.6", "linewidth": 0.6, "alpha": 0.6}
            label = "each model" if profile.kind == MODEL else "each other group"
        (line,) = axes.plot(x, 100 * cells["mean"], **style)
        axes.plot(x[has], 100 * cells["chance"][has], ":", color=style["color"], linewidth=0.8)
        if profile in styles or label not in labels:
            lines.append(line)
            labels.append(label)
    step = math.ceil(len(names) / _MOST_TICKS)
    ticks = [short(name, 22) for name in names.values()]
    axes.set_xticks(x[::step], ticks[::step], rotation=30, ha="right", rotation_mode="anchor", fontsize=7)
    pair, row = block[0]
    axes.set(ylabel=f"{row['measure'].capitalize()} (%)", ylim=(-2, 102))
    axes.set_title(short(pair.task, 60), loc="left", fontweight="bold")
    axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=7)


def _draw_r(axes: Axes, y: int, row: Row, style: dict) -> None:
    if FLAT in row["caution"]:
        axes.text(0.05, y, "flat: no r", fontsize=7, color="0.35", va="center")
        return
    if math.isfinite(row["ceiling"]):
        axes.fill_betweenx([y - 0.5, y + 0.5], row["ceiling"], 1.05, color="0.85", linewidth=0, zorder=0)
    axes.plot([row["low"], row["high"]], [y, y], color=style["color"], linewidth=1)
    face = "white" if NOISY_SUBJECT in row["caution"] else style["color"]
    axes.plot(row["r"], y, markerfacecolor=face, **style)
