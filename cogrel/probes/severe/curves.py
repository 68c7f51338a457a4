"""Showing one set of trials at every level of every change, and scoring the responses."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cogrel._support.console import progress
from cogrel._support.errors import CogrelError
from cogrel.analysis.intervals import exact_interval
from cogrel.probes.probed_run import BaseTrial, ProbedRun, Unsuitable
from cogrel.probes.severe.changes import CHANGES, Graded
from cogrel.probes.severe.psychometrics import Threshold, signal_detection, threshold
from cogrel.probes.severe.text import finding, table

_STEPS = 1 + max(len(change.levels) for change in CHANGES)
_CHUNK = 256
_SCORES = ("accuracy", "low", "high", "n_correct", "n_moved")


def measure(probed: ProbedRun, trials: int = 200) -> xr.Dataset:
    answers = probed.streams[0].answers
    if probed.streams[0].task.spec.preference:
        raise Unsuitable(f"{probed.run.title}: a test of preference has no right answer. Probe another task.")
    probed.require_drawn()
    bases = probed.trials(trials)
    labels = np.array([trial.label for _, trial in bases])
    if len(set(labels)) < len(answers):
        needed = len(answers) * len(probed.streams)
        raise CogrelError(f"{trials} trial(s) do not include every answer. Use --trials {needed} or more.")
    unchanged, _ = _show(probed, bases, None, 0)
    with progress("Severe test", sum(len(change.levels) for change in CHANGES)) as advance:
        curves = [_curve(probed, bases, labels, unchanged, change, advance) for change in CHANGES]
    data = xr.concat(curves, "change", data_vars="all").assign_coords(
        change=np.array([change.name for change in CHANGES], object),
        step=np.arange(_STEPS),
        answer=np.array(answers, object),
    )
    data = data.assign(chance=1 / len(answers), threshold_accuracy=_criterion(len(answers)))
    data.attrs["families"] = ", ".join(stream.family.name for stream in probed.streams)
    return data.assign_attrs(summary=finding(data), table=table(data))


def _criterion(n_answers: int) -> float:
    """Return the accuracy halfway between chance and perfect."""
    return (1 + 1 / n_answers) / 2


def _show(
    probed: ProbedRun, bases: Sequence[BaseTrial], change: Graded | None, level: float
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return each trial's response, which is NaN if it cannot be built, and whether an object was moved."""
    responses, moved = np.full(len(bases), np.nan), np.zeros(len(bases), bool)
    presentation = probed.network.presentation
    for start in range(0, len(bases), _CHUNK):
        shown = {}
        for k, base in enumerate(bases[start : start + _CHUNK], start):
            if change:
                images, moved[k] = change.apply(base, level, presentation)
            else:
                images = base.trial.images(presentation)
            if images is not None:
                shown[k] = images
        if shown:
            responses[list(shown)] = probed.respond(list(shown.values())).responses
    return responses, moved


def common_trials(built: NDArray[np.bool_], labels: NDArray[np.int64]) -> tuple[list[int], NDArray[np.int64]]:
    """Choose the steps of a curve, and the trials that all of them share, from (step, trial).

    A step is left out if it lacks half the trials of any answer. Copies are what is hard to change, so
    drops fall unevenly on the answers; these are evened out, or a bias would pass for accuracy.
    """
    by_answer = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    steps = [k for k, row in enumerate(built) if all(row[trials].mean() > 0.5 for trials in by_answer)]
    kept = [trials[built[steps][:, trials].all(axis=0)] for trials in by_answer]
    return steps, np.concatenate([trials[: min(map(len, kept))] for trials in kept])


def _curve(
    probed: ProbedRun,
    bases: Sequence[BaseTrial],
    labels: NDArray[np.int64],
    unchanged: NDArray[np.float64],
    change: Graded,
    advance: Callable[[int], None],
) -> xr.Dataset:
    n_answers, objection = len(bases[0].stream.answers), change.objection(bases)
    levels = np.full(_STEPS, np.nan)
    levels[1 : 1 + len(change.levels)] = change.levels
    responses, moved = np.full((_STEPS, len(bases)), np.nan), np.zeros((_STEPS, len(bases)), bool)
    responses[0] = unchanged
    for step, level in enumerate(change.levels, 1):
        if not objection:
            responses[step], moved[step] = _show(probed, bases, change, level)
        advance(1)
    steps, kept = common_trials(np.isfinite(responses), labels)

    scores, detection = np.full((5, _STEPS), np.nan), np.full((2, _STEPS, n_answers), np.nan)
    if len(steps) > 1 and len(kept):
        for step in steps:
            given = responses[step, kept].astype(np.int64)
            n_correct = int((given == labels[kept]).sum())
            accuracy = n_correct / len(kept)
            low, high = exact_interval(accuracy, len(kept))
            scores[:, step] = accuracy, low, high, n_correct, moved[step, kept].sum()
            detection[:, step] = signal_detection(labels[kept], given, n_answers)
        means, lows, highs = scores[:3, steps]
        found = threshold(levels[steps], means, lows, highs, _criterion(n_answers))
    else:
        found, kept = Threshold("not tested"), kept[:0]
        objection = objection or "too few trials can take this change"
    variables: dict[str, Any] = {
        "level": ("step", levels),
        **{name: ("step", values) for name, values in zip(_SCORES, scores, strict=True)},
        "d_prime": (("step", "answer"), detection[0]),
        "criterion": (("step", "answer"), detection[1]),
        "n_trials": len(kept),
        "n_dropped": len(bases) - len(kept),
        "not_tested_because": objection,
    }
    return xr.Dataset(variables | found._asdict())
