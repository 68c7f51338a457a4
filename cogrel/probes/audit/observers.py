"""Running every observer on a set of trials, and wording what each found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from cogrel.probes.audit import cues, features
from cogrel.probes.audit.cues import CUES, Cue
from cogrel.probes.audit.features import Array, Objects
from cogrel.probes.audit.findings import Finding, percent
from cogrel.probes.audit.scenes import Scene, Stimuli
from cogrel.probes.audit.scoring import FALSE_ALARM_RATE, Score, cross_validate, recombine

MIN_TRIALS = 20
_MIN_SEPARATED = 0.8
_SUFFICES = 0.99


@dataclass(frozen=True)
class _Result:
    name: str
    cue: Cue
    score: Score
    allowed: bool = False
    """Whether the task's own relations, and not blind guessing, set its chance level."""


def observe(stimuli: Stimuli) -> list[Finding]:
    """Score every observer that applies."""
    scenes = stimuli.scenes
    if stimuli.from_folder:
        # An observer would recognise a repeated image, and seem to have found a cue.
        scenes = list({scene.key: scene for scene in scenes}.values())
    if len(stimuli.design.labels) < 2:
        finding = "No observer was run: this test of preference gives every trial the same label."
        return [Finding(cue="observers", kind="unchecked", finding=finding)]
    if not _enough(scenes):
        finding = f"No observer was run: they need {MIN_TRIALS} distinct trials, and two answers among them."
        return [Finding(cue="observers", kind="unchecked", finding=finding, remedy="Audit more trials.")]
    separated = [scene for scene in scenes if scene.objects is not None]
    by_object = len(separated) >= _MIN_SEPARATED * len(scenes) and _enough(separated)
    # These tables are so small that threads only slow the fits.
    with threadpool_limits(1):
        results = list(_of_whole_images(scenes))
        if by_object:
            results += _of_objects(stimuli, separated)
        else:
            results.append(_score("colour", features.overall_colour(scenes), _labels(scenes)))
    findings = [_word(result, stimuli, FALSE_ALARM_RATE / len(results)) for result in results]
    if by_object and len(separated) < len(scenes):
        finding = (
            f"The observers of single objects left out {len(scenes) - len(separated):,} of {len(scenes):,} "
            "trials, whose objects could not be told apart."
        )
        findings.append(Finding(cue="observers", kind="unchecked", finding=finding))
    if not by_object:
        finding = (
            f"The task's {stimuli.design.n_objects} objects were told apart in only {len(separated):,} of "
            f"{len(scenes):,} trials, so no observer of single objects was run."
        )
        remedy = "Check that the images are of this task, with separate objects on a plain background."
        findings.append(Finding(cue="observers", kind="unchecked", finding=finding, remedy=remedy))
    return findings


def _labels(scenes: Sequence[Scene]) -> Array:
    return np.array([scene.label for scene in scenes])


def _enough(scenes: Sequence[Scene]) -> bool:
    return len(scenes) >= MIN_TRIALS and len({scene.label for scene in scenes}) > 1


def _score(name: str, table: Array, labels: Array, dependence: int = 1) -> _Result:
    return _Result(name, CUES[name], cross_validate(table, labels, dependence=dependence))


def _of_whole_images(scenes: Sequence[Scene]) -> Iterator[_Result]:
    labels = _labels(scenes)
    yield _score("total-ink", features.total_ink(scenes), labels)
    yield _score("ink-parity", features.ink_parity(scenes), labels)
    yield _score("ink-centroid", features.ink_centroid(scenes), labels)
    yield _score("blob-count", features.blob_count(scenes), labels)


def _of_objects(stimuli: Stimuli, scenes: Sequence[Scene]) -> Iterator[_Result]:
    design, objects, labels = stimuli.design, Objects(stimuli, scenes), _labels(scenes)
    yield _score("colour", objects.colour(), labels)
    yield _score("positions", objects.positions(), labels)
    if design.n_objects > 1:
        yield _score("equal-ink", objects.equal_ink(), labels)
        yield _score("equal-boxes", objects.equal_boxes(), labels)
    # Each real trial lends an object to several recombined ones, which are therefore not independent.
    apart = features.pooled(recombine(objects.looks, objects.roles, objects.groups, labels), objects.groups)
    yield _score("object-alone", apart, labels, design.n_objects)
    shares = (np.bincount(labels, minlength=len(design.answers)) / len(labels)).tolist()
    for panel in design.panels:
        visible = [index for index in range(design.n_objects) if index not in panel.members]
        # Where the rest of the trial settles the answer, to solve it is only to do the task.
        if visible and (ceiling := design.ceiling(visible, shares)) < 1:
            score = cross_validate(objects.without(panel.members), labels, baseline=ceiling)
            yield _Result(
                f"{panel.name}-hidden", cues.hidden(panel.name), score, ceiling > max(shares) + 1e-6
            )
    if design.n_objects > 1:
        yield _score("pixel-match", objects.pixel_match(), labels)


def _word(result: _Result, stimuli: Stimuli, alpha: float) -> Finding:
    cue, score = result.cue, result.score
    flagged, (low, high) = score.p < alpha, score.interval
    level = "the task's own relations allow" if result.allowed else "chance is"
    finding = (
        f"An observer that {cue.observer} scores {percent(score.accuracy)} "
        f"(95% interval {percent(low)} to {percent(high)}; {level} {percent(score.chance)})."
    )
    reason = _declaration(result, stimuli)
    if result.name == "pixel-match" and flagged and score.accuracy >= _SUFFICES:
        finding = f"Exact pixel matching suffices. {finding}"
    if not flagged:
        finding += " Allowing for the number of observers, that is not reliably higher."
    elif reason:
        finding += f" {reason}"
    remedy = "Say so when you report results on these stimuli." if reason else cue.remedy
    return Finding(
        cue=result.name,
        kind="observer",
        accuracy=score.accuracy,
        low=low,
        high=high,
        chance=score.chance,
        n=score.n,
        flagged=flagged,
        declared=bool(reason),
        finding=finding,
        remedy=remedy if flagged else "",
    )


def _declaration(result: _Result, stimuli: Stimuli) -> str:
    """Say why a cue is part of the design, if it is."""
    design = stimuli.design
    if result.cue.declared_by in stimuli.declared:
        return f"The family declares '{result.cue.declared_by}' as its defining difference."
    if result.name == "positions" and design.other_checks:
        relations = ", ".join(sorted({check.relation.name for check in design.other_checks}))
        return f"The task's answers are defined by {relations}, so this may be the task itself."
    return ""
