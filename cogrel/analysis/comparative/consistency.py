"""Error consistency: do two observers get the same trials wrong, beyond what their accuracies imply?"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from cogrel._support.console import progress
from cogrel.analysis.comparative.scores import ACCURACY, Score
from cogrel.analysis.stats.inference import Estimate
from cogrel.analysis.stats.output import Row
from cogrel.results.responses import read_responses
from cogrel.results.runs import RESPONSES
from cogrel.results.selection import current_cells

Sheets = Mapping[str, pd.DataFrame]
"""For each condition, trial ids by observers: 1 for correct, 0 for wrong and NaN for not met."""
_BLOCKS = 50
FEWEST = 10
"""The fewest errors, and the fewest successes, that give an interval."""
_SHORT = 50
"""Pairs that share fewer trials a condition than this get the correction in `_agreement`."""


def kappa(a: Sheets, b: Sheets | None = None) -> tuple[Estimate, int]:
    """Return Cohen's kappa, pooled over all pairs of observers, and the number of shared trials.

    Chance agreement is taken within each condition, or a family that is hard for both would count as
    consistency. The variance is the sum of jackknives over trials and over each side's observers. Without
    `b`, the pairs are those of different observers within `a`.
    """
    within, b = b is None, a if b is None else b
    names = [sorted({name for sheet in side.values() for name in sheet.columns}) for side in (a, b)]
    pairs = 1 - np.eye(len(names[0])) if within else 1
    conditions, n_trials, rare = [], 0, np.zeros((2, 2))
    for condition in (name for name in a if name in b):
        shared = a[condition].index.intersection(b[condition].index)
        if shared.empty:
            continue
        x, y = (
            side[condition].reindex(index=shared, columns=own).to_numpy(float)
            for side, own in zip((a, b), names, strict=True)
        )
        # Labels alternate in short blocks of trials, so trials are dealt to the jackknife's blocks by lot.
        conditions.append((x, y, (n_trials + np.random.default_rng(0).permutation(len(shared))) % _BLOCKS))
        rare += [[(side == value).any(axis=1).sum() for value in (0, 1)] for side in (x, y)]
        n_trials += len(shared)
    if not conditions:
        return Estimate(), 0
    whole = pairs * np.stack(
        [_counts(x, y) for x, y, _ in conditions], axis=1
    )  # By count, condition, a and b.
    n, right_a, right_b, _ = whole
    short = bool(n.sum() < _SHORT * np.count_nonzero(n))
    excess, room = (part.sum(axis=0) for part in _agreement(whole, short))
    if not rare.all():
        return Estimate(basis="none: one side is always right or always wrong"), n_trials
    if room.sum() < 1e-9:
        return Estimate(basis="none: no variation within conditions"), n_trials
    value = float(excess.sum() / room.sum())
    if rare.min() < FEWEST:
        return Estimate(value, basis=f"none: under {FEWEST} errors or successes"), n_trials
    left = []
    for k in range(min(_BLOCKS, n_trials)):
        dropped = pairs * np.stack(
            [_counts(x[block == k], y[block == k]) for x, y, block in conditions], axis=1
        )
        left.append([part.sum() for part in _agreement(whole - dropped, short)])
    parts = [_jackknife(*np.transpose(left))]
    by_chance = right_a * right_b * (n - right_a) * (n - right_b) / np.maximum((n - short) ** 2 * (n - 1), 1)
    # Within one side, every pair is counted in both orders.
    repeats = 1 + within
    # When two rare errors happen never to coincide, the jackknife sees almost no uncertainty.
    parts[0] = max(parts[0][0], 4 * repeats * by_chance.sum() / room.sum() ** 2), parts[0][1]
    for axis in (1,) if within else (1, 0):
        own_excess, own_room = repeats * excess.sum(axis=axis), repeats * room.sum(axis=axis)
        if (met := whole[0].sum(axis=(0, axis + 1)) > 0).sum() > repeats:
            parts.append(_jackknife(excess.sum() - own_excess[met], room.sum() - own_room[met]))
    variance = sum(v for v, _ in parts)
    if not variance > 0:
        return Estimate(value, basis="none: no variation"), n_trials
    df = variance**2 / sum(v**2 / own for v, own in parts)
    sampled = len(parts) + (within and len(parts) > 1)
    basis = {1: "trials only", 2: "trials and one side's observers", 3: "trials and observers"}[sampled]
    if short:
        basis += ", short-test correction"
    return Estimate(value, math.sqrt(variance), df, basis), n_trials


def _counts(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each pair of observers: the trials both met, and those right for a, for b and for both."""
    met_x, met_y, x, y = 1.0 * np.isfinite(x), 1.0 * np.isfinite(y), np.nan_to_num(x), np.nan_to_num(y)
    return np.stack([met_x.T @ met_y, x.T @ met_y, met_x.T @ y, x.T @ y])


def _agreement(counts: np.ndarray, short: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return kappa's numerator and denominator, in trials."""
    n, right_a, right_b, both = counts
    # Chance agreement pairs each trial with itself too, which pulls kappa to 0 when there are few of them.
    expected = (right_a * right_b - short * both) / np.maximum(n - short, 1)
    return 2 * (both - expected) * (n > 1), (right_a + right_b - 2 * expected) * (n > 1)


def _jackknife(excess: np.ndarray, room: np.ndarray) -> tuple[float, int]:
    values = np.divide(excess, room, out=np.zeros_like(excess), where=room > 1e-9)
    return float((len(values) - 1) * values.var()), len(values) - 1


def consistency(folder: Path, models: Sequence[Score], groups: Sequence[Score]) -> list[Row]:
    """Compare each pair of models that met the same trials, and each model with each group that did."""
    people = [g for g in groups if g.measure == ACCURACY and g.rows["id"].notna().any()]
    sets = defaultdict(list)
    for model in models:
        if model.measure == ACCURACY and model.final:
            sets[(*model.rows.iloc[0][["suite", "task"]], model.task, model.items)].append(model)
    wanted = [members for members in sets.values() if people or len(members) > 1]
    if not wanted:
        return []
    tests = {(c.run.folder.name, c.test.condition): c.test.folder for c in current_cells(folder)}
    rows = []
    with progress("Reading responses", sum(map(len, wanted))) as advance:
        for members in wanted:
            sheets = {}
            for model in members:
                sheets[model] = _model_sheets(model, tests)
                advance(1)
            for a, b in combinations(members, 2):
                rows.append(_row(a, b, sheets[a], sheets[b]))
            for group in people:
                rows += [_row(a, group, sheets[a], _group_sheets(group, sheets[a])) for a in members]
    return [row for row in rows if row["trials"]]


def _model_sheets(model: Score, tests: Mapping[tuple[str, str], Path]) -> Sheets:
    sheets = {}
    for condition, rows in model.rows.groupby("condition", sort=False):
        runs = {run: read_responses(tests[run, condition] / RESPONSES) for run in rows["run"]}
        columns = {run: t.drop_duplicates("id").set_index("id")["correct"] for run, t in runs.items()}
        sheets[condition] = pd.DataFrame(columns).astype("float32")
    return sheets


def _group_sheets(group: Score, model: Sheets) -> Sheets:
    """Lay a group's first responses out by the model's conditions, if its ids can only mean those trials."""
    first = group.rows.dropna(subset="id").drop_duplicates(["subject", "id"])
    sheet = first.pivot(index="id", columns="subject", values="value")
    # Generated ids hold a digest of the stimuli. A folder's may be 1, 2, 3, and so match by accident.
    generated = sheet[sheet.index.str.fullmatch(r"[a-z]+-[0-9a-f]{10}-\d+")]
    return {name: sheet if name.casefold() == group.items.casefold() else generated for name in model}


def _row(a: Score, b: Score, sheets_a: Sheets, sheets_b: Sheets) -> Row:
    estimate, n_trials = kappa(sheets_a, sheets_b)
    other = b.who if b.scale or not b.items else f"{b.who}, {b.items}"
    return {
        "scale": " and ".join(dict.fromkeys(filter(None, [a.scale, b.scale]))),
        "task": a.task,
        "items": a.items,
        "a": a.who,
        "b": other,
        "trials": n_trials,
        **estimate.columns("kappa", -1, 1),
        "among_participants": math.nan,
        "basis": estimate.basis,
    }
