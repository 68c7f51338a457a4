"""The shortcuts that the stimuli allow, by their stored audits, and those that stored probes found."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import xarray as xr

from cogrel._support.errors import CogrelError
from cogrel.analysis.intervals import exact_interval
from cogrel.analysis.stats.output import Row
from cogrel.probes.stored import CENTRING, data_path, read_probe
from cogrel.reports import audits
from cogrel.reports.findings.outcomes import Outcome
from cogrel.reports.findings.wording import Measured, counted, joined
from cogrel.reports.numbers import level
from cogrel.reports.study import Study
from cogrel.results.records import RunRecord
from cogrel.results.selection import current_runs


def in_stimuli(study: Study) -> list[str]:
    found = audits.stored(study.folder, study.everyone)
    if not found:
        return ["These results have no audit yet." + (" `cogrel report` adds one." if study.quick else "")]
    rows: list[Row] = [row | {"where": f"{s.task} ({s.family})"} for s, own in found for row in own]
    flagged = [row for row in rows if row["flagged"]]
    cues = sorted((row for row in flagged if row["kind"] == "observer"), key=lambda row: -row["accuracy"])
    if cues:
        best: dict[str, Row] = {}
        for row in cues:
            best.setdefault(row["cue"], row)
        several = len({row["where"] for row in cues}) > 1
        scores = [f"{_cue(row)} in {row['where']}" if several else _cue(row) for row in best.values()]
        sentences = [
            f"In {joined(row['where'] for row in cues)}, {counted(len(best), 'crude cue')} can beat chance "
            f"without the relation: {joined(scores, 2)}.",
            "That shows what could be used, and not what was.",
        ]
    else:
        tried = counted(len({row["cue"] for row in rows if row["kind"] == "observer"}), "crude cue")
        places = joined(f"{each.task} ({each.family})" for each, _ in found)
        sentences = [f"The audit of {places} tried {tried}, and found no shortcut. Others may exist."]
    if faults := [f"{row['cue']} in {row['where']}" for row in flagged if row["kind"] == "fault"]:
        sentences.append(f"The audit found faults: {joined(faults)}.")
    return sentences


def _cue(row: Row) -> str:
    cue = f"{row['cue']} (by design)" if row["declared"] else row["cue"]
    # Some cues are present, and are scored, in only a share of the trials.
    share = re.match(r"In (.+? of the trials)", row["finding"])
    return f"{cue} gives {Measured(row['accuracy'], row['low'], row['high'])}" + (
        f" in {share[1]}" if share else ""
    )


def in_models(study: Study, outcomes: Sequence[Outcome]) -> list[str]:
    """Report the three probes that test for a shortcut. The others only describe a model."""
    return _severe(study) + _inversion(study) + _centring(study, outcomes)


def _probed(study: Study, name: str) -> Iterator[tuple[RunRecord, xr.Dataset]]:
    """Yield each current run's probe. One that is damaged is named in the report's section on probes."""
    waiting = {run.folder.name: run for run in current_runs(study.cells)}
    # One file across runs is much quicker to read than a file for each.
    if (path := data_path(study.folder, name)).is_file():
        with suppress(CogrelError):
            across = read_probe(path)
            for key in set(across["run"].to_numpy()) & waiting.keys():
                yield waiting.pop(key), across.sel(run=key)
    for run in waiting.values():
        if (path := data_path(run.folder, name)).is_file():
            with suppress(CogrelError):
                yield run, read_probe(path)


def _title(run: RunRecord) -> str:
    return f"{run.subject} on {run.task} (seed {run.seed})"


def _severe(study: Study) -> list[str]:
    failures, n_runs = [], 0
    for run, data in _probed(study, "severe"):
        curves = [data.sel(change=name) for name in data["change"].to_numpy()]
        # A run that fails unchanged trials has nothing to lose.
        curves = [c for c in curves if c["threshold_status"].item() not in ("fails unchanged", "not tested")]
        n_runs += bool(curves)
        for curve in curves:
            if len(steps := np.flatnonzero(curve["level"] == curve["fails_at"])):
                point = curve.isel(step=steps[0])
                score = Measured(float(point["accuracy"]), float(point["low"]), float(point["high"]))
                failures.append((int(steps[0]), score, curve["change"].item(), _title(run)))
    if not n_runs:
        return []
    start = "In the severe test, whose changes keep the right answer,"
    if not failures:
        return [f"{start} none of {counted(n_runs, 'run')} was shown to fail."]
    failures.sort()
    step, score, change, who = failures[0]
    where = "the mildest level" if step == 1 else f"level {step}"
    return [
        f"{start} {len({each[3] for each in failures})} of {counted(n_runs, 'probed run')} failed with "
        f"{joined(each[2] for each in failures)}. The soonest was {who}, which fell to {score} at {where} "
        f"of {change}."
    ]


def _inversion(study: Study) -> list[str]:
    lost = []
    for run, data in _probed(study, "pixel-inversion"):
        # Across runs, what a run lacks is NaN.
        chances = data["probability"].dropna("inverted", how="all").dropna("trial")
        shares = (chances > 0.5).mean("trial").to_series()
        kept = {
            n: Measured(share, *exact_interval(share, chances.sizes["trial"])) for n, share in shares.items()
        }
        if kept[0].low > 0.5 and (counts := [n for n, share in kept.items() if share.high < 0.5]):
            lost.append((counts[0], kept[counts[0]], _title(run)))
    if not lost:
        return []
    n, share, who = min(lost)
    others = f" It was the soonest of {len(lost)} runs to lose it." if len(lost) > 1 else ""
    return [
        f"With {counted(n, 'pixel')} of a copy inverted, {who} kept its answer on {share} of trials.{others}"
    ]


def _centring(study: Study, outcomes: Sequence[Outcome]) -> list[str]:
    if not data_path(study.folder, CENTRING).is_file():
        return []
    found = {(each.model, each.task): each for each in outcomes}
    sentences = []
    for (model, task), centred in found.items():
        name = model.removesuffix("-centred")
        moved = found.get((f"{name}-translated", task))
        if name != model and moved and centred.has_learned and not moved.n_learned:
            scores = (
                f": {centred.trained}, against {moved.trained}" if centred.trained and moved.trained else ""
            )
            sentences.append(
                f"{name} reached {level(centred.criterion)} on {task} only when its objects were centred, "
                f"and not when they were moved{scores}."
            )
    return sentences[:2]
