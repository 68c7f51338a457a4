"""Running the observers, and wording their findings.

An observer is a small classifier that is given only one cue. If it beats chance, that cue is a shortcut.

These rules keep an observer from being flagged for doing the task, or for knowing what no viewer can:

- Objects whose places overlap form one group, in which they are ordered by position and not by name.
- `object-alone` meets recombined trials, in which each object comes from another trial with the same answer
  and roles. What an object gives away by itself remains, and nothing is left to compare.
- A group is not hidden if the rest of the trial settles the answer, as the sample and one candidate do in
  MTS. If the rest settles it in part, chance rises to what the task's own relations allow.
- Where spatial relations alone settle the answer, `positions` is reported as declared, and so is `blob-count`
  for `touch`. If it also matters which object is where, as in transposition, `positions` must beat what the
  relations allow. A summary of all the ink is never the relation itself, so it is flagged.
- Where an attribute decides the answer, the cues that measure it (`cues.MEASURING`) are declared, and those
  that only go with it are flagged.

Where each choice has an image, an observer scores each image and answers with the best.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from cogrel.audits import cues, features
from cogrel.audits.cues import CUES, Cue
from cogrel.audits.features import Array, ObjectFeatures
from cogrel.audits.findings import DECLARED_REMEDY, Finding, percent, unchecked
from cogrel.audits.scenes import AuditedTrials, Scene
from cogrel.audits.scoring import FALSE_ALARM_RATE, ObserverScore, cross_validate, recombine
from cogrel.stimuli.relations.dimensions import DIMENSIONS

MIN_TRIALS = 20
_MIN_OCCASIONS = 10
_MIN_SEPARATED = 0.8
_SUFFICES = 0.99
_SUMMARIES = ("ink-centroid", "ink-spread")
_WHOLE_IMAGE = {
    "total-ink": features.total_ink,
    "ink-parity": features.ink_parity,
    "ink-centroid": features.ink_centroid,
    "ink-spread": features.ink_spread,
    "blob-count": features.blob_count,
}


@dataclass(frozen=True)
class _ObserverResult:
    name: str
    cue: Cue
    score: ObserverScore
    allowed: bool = False
    """Whether its chance level is the accuracy that the task's relations allow, and not plain guessing."""
    ceiling: float = math.nan
    """For a blind guesser, who ignores part of each trial, the accuracy that the task's relations allow."""
    certain: bool = False
    """Whether the relations alone prove that it beats chance, whatever it scored."""
    reason: str = ""
    """Why its cue may be the task itself."""
    share: float = 1
    """The share of the trials that have its cue. It is scored on those alone."""


def observe(stimuli: AuditedTrials) -> list[Finding]:
    """Score every observer that applies."""
    scenes = stimuli.scenes
    if stimuli.from_folder:
        # An observer would recognise a repeated image, and seem to have found a cue.
        scenes = list({scene.key: scene for scene in scenes}.values())
    if len(stimuli.structure.labels) < 2:
        finding = "No observer was run: this test of preference gives every trial the same label."
        return [unchecked("observers", finding)]
    if not _enough(scenes):
        finding = f"No observer was run: they need {MIN_TRIALS} distinct trials, and two answers among them."
        return [unchecked("observers", finding, "Audit more trials.")]
    separated = [scene for scene in scenes if scene.is_separated]
    by_object = len(separated) >= _MIN_SEPARATED * len(scenes) and _enough(separated)
    # These tables are so small that threads only slow the fits.
    with threadpool_limits(1):
        results = (
            [*_blind_guessers(stimuli, separated), *_of_sharing(stimuli, separated)] if by_object else []
        )
        if stimuli.renders is None:
            results += _of_pixels(stimuli, scenes, separated if by_object else None)
        elif stimuli.renders:
            results += _of_pixels(stimuli, stimuli.renders, stimuli.renders)
    results = [_of_relevance(result, stimuli) for result in results]
    findings = [_word(result, stimuli, FALSE_ALARM_RATE / len(results)) for result in results]
    if by_object and len(separated) < len(scenes):
        finding = (
            f"The observers of single objects left out {len(scenes) - len(separated):,} of {len(scenes):,} "
            "trials, whose objects could not be told apart."
        )
        findings.append(unchecked("observers", finding))
    if not by_object:
        finding = (
            f"The task's {stimuli.structure.n_objects} objects were told apart in only {len(separated):,} of "
            f"{len(scenes):,} trials, so no observer of single objects was run."
        )
        remedy = "Check that the images are of this task, with separate objects on a plain background."
        findings.append(unchecked("observers", finding, remedy))
    return findings


def _labels(scenes: Sequence[Scene]) -> Array:
    return np.array([scene.label for scene in scenes])


def _enough(scenes: Sequence[Scene]) -> bool:
    return len(scenes) >= MIN_TRIALS and len({scene.label for scene in scenes}) > 1


def _score(name: str, table: Array, labels: Array, dependence: int = 1) -> _ObserverResult:
    return _ObserverResult(name, CUES[name], cross_validate(table, labels, dependence=dependence))


def _images(scenes: Sequence[Scene]) -> list[Scene]:
    return [image for scene in scenes for image in scene.images]


def _of_pixels(
    stimuli: AuditedTrials, scenes: Sequence[Scene], separated: Sequence[Scene] | None
) -> Iterator[_ObserverResult]:
    images, labels = _images(scenes), _labels(scenes)
    for name, measure in _WHOLE_IMAGE.items():
        table = measure(images)
        if stimuli.structure.n_choices:
            # The given objects add the same to every choice, which a softmax over the choices would cancel.
            by_trial = table.reshape(len(scenes), stimuli.structure.n_choices, -1)
            relative = by_trial - by_trial.mean(axis=1, keepdims=True)
            table = np.hstack([table, np.concatenate(relative).round(4)])
        result = _score(name, table, labels)
        if name == "blob-count" and stimuli.structure.by_contact and _place_ceiling(stimuli, labels) == 1:
            result = replace(result, reason=_defined_by("contact, which joins blobs"))
        yield _of_relations(result, stimuli) if name in _SUMMARIES else result
    if separated:
        yield from _of_objects(stimuli, separated)
    else:
        yield _score("colour", features.overall_colour(images), labels)


def _of_objects(stimuli: AuditedTrials, scenes: Sequence[Scene]) -> Iterator[_ObserverResult]:
    structure, placed, labels = stimuli.structure, ObjectFeatures(stimuli, _images(scenes)), _labels(scenes)
    # In a spatial task, the order of the objects may be the answer itself.
    objects = ObjectFeatures(stimuli, _images(scenes), shuffled=True) if structure.spatial else placed
    yield _score("colour", objects.colour(), labels)
    yield _of_positions(stimuli, placed.positions(), labels)
    if structure.n_objects > 1:
        yield _score("equal-ink", objects.equal_ink(), labels)
        yield _score("equal-boxes", objects.equal_boxes(), labels)
    # Each real trial lends an object to several recombined ones, which are therefore not independent.
    sources = structure.n_objects
    looks = recombine(objects.looks, objects.roles, objects.groups, labels, whole=structure.compares_choices)
    if structure.compares_choices:
        sources *= structure.n_choices
    yield _score("object-alone", features.pooled(looks, objects.groups), labels, sources)
    for name, hidden, ceiling, chance in _hidings(stimuli, labels):
        if ceiling < 1:
            score = cross_validate(objects.without(hidden), labels, baseline=ceiling)
            yield _ObserverResult(f"{name}-hidden", cues.hidden(name), score, ceiling > chance)
    if structure.compares_choices:
        yield _score("pixel-match", np.hstack([objects.pixel_match(), features.recurrences(scenes)]), labels)
    elif structure.n_objects > 1:
        yield _score("pixel-match", objects.pixel_match(), labels)


def _of_positions(stimuli: AuditedTrials, table: Array, labels: Array) -> _ObserverResult:
    """Score positions against what the task's relations tell a viewer who cannot name the objects."""
    if not stimuli.structure.spatial:
        return _of_relations(_score("positions", table, labels), stimuli)
    ceiling = _place_ceiling(stimuli, labels)
    if ceiling == 1:
        reason = _defined_by(", ".join(stimuli.structure.spatial))
        return replace(_score("positions", table, labels), reason=reason)
    cue, score = (
        CUES["positions"]._replace(remedy=cues.ROLE_REMEDY),
        cross_validate(table, labels, baseline=ceiling),
    )
    return _ObserverResult("positions", cue, score, ceiling > _chance(stimuli, labels))


def _of_relations(result: _ObserverResult, stimuli: AuditedTrials) -> _ObserverResult:
    """Change the remedy for a cue of place that may follow from the task's relations."""
    if stimuli.structure.other_checks:
        return replace(result, cue=result.cue._replace(remedy=cues.SUMMARY_REMEDY))
    return result


def _of_relevance(result: _ObserverResult, stimuli: AuditedTrials) -> _ObserverResult:
    """Excuse a cue that measures what the task's relations are about, and reword the remedy for the rest."""
    structure = stimuli.structure
    if relevant := sorted(name for name in structure.relevant if result.name in cues.MEASURING.get(name, ())):
        return replace(result, reason=_defined_by(" and ".join(relevant)))
    if structure.relevant & DIMENSIONS.keys() and result.name != "pixel-match":
        return replace(result, cue=result.cue._replace(remedy=cues.ATTRIBUTE_REMEDY))
    return result


def _defined_by(relations: str) -> str:
    return f"The task's answers are defined by {relations}, so this may be the task itself."


def _of_sharing(stimuli: AuditedTrials, scenes: Sequence[Scene]) -> Iterator[_ObserverResult]:
    """Observe the objects that recur by chance between groups, as they do in a small family."""
    tables = features.sharing(_images(scenes), stimuli.structure.unrelated_groups)
    for name, table in zip(("identity-match", "shared-objects"), tables, strict=True):
        # Scored on all trials, a cue that settles a few of them would be lost among the guesses at the rest.
        among = table.reshape(len(scenes), table.size // len(scenes)).sum(axis=1) > 0
        if among.sum() >= _MIN_OCCASIONS and (score := cross_validate(table, _labels(scenes), among=among)).n:
            yield _ObserverResult(name, CUES[name], score, share=float(among.mean()))


def _shares(stimuli: AuditedTrials, labels: Array) -> list[float]:
    return (np.bincount(labels, minlength=len(stimuli.structure.answers)) / len(labels)).tolist()


def _chance(stimuli: AuditedTrials, labels: Array) -> float:
    return max(_shares(stimuli, labels)) + 1e-6


def _place_ceiling(stimuli: AuditedTrials, labels: Array) -> float:
    return stimuli.structure.place_ceiling(_shares(stimuli, labels), named=stimuli.in_sequence)


def _hidings(stimuli: AuditedTrials, labels: Array) -> Iterator[tuple[str, Sequence[int], float, float]]:
    """Yield each part that can be hidden, with the accuracy that is then possible, and chance."""
    structure, shares = stimuli.structure, _shares(stimuli, labels)
    for name, hidden in structure.hidings().items():
        ceiling = structure.ceiling([k for k in range(structure.n_objects) if k not in hidden], shares)
        # If the visible objects settle the answer, using them is doing the task, and is no shortcut.
        if ceiling is not None and (ceiling < 1 or structure.n_choices):
            yield name, hidden, ceiling, _chance(stimuli, labels)


def _blind_guessers(stimuli: AuditedTrials, scenes: Sequence[Scene]) -> Iterator[_ObserverResult]:
    structure, labels, objects = stimuli.structure, _labels(scenes), None
    for name, hidden, ceiling, chance in _hidings(stimuli, labels):
        if structure.n_choices or ceiling > chance:
            objects = objects or ObjectFeatures(stimuli, _images(scenes))
            visible = [k for k in range(structure.n_objects) if k not in hidden]
            # To judge only some of the candidates, as in oddity, is to do part of the task, and no shortcut.
            allowed = not structure.candidates.isdisjoint(hidden)
            score = cross_validate(objects.copies(visible), labels, baseline=ceiling if allowed else 0)
            # The ceiling assumes the task's own mix of trials, and that position tells the objects apart.
            derived = not stimuli.from_folder and all(len(panel.members) == 1 for panel in structure.panels)
            cue, certain = cues.blind(name), derived and ceiling > chance and not allowed
            yield _ObserverResult(f"blind-to-{name}", cue, score, allowed, ceiling=ceiling, certain=certain)


def _word(result: _ObserverResult, stimuli: AuditedTrials, alpha: float) -> Finding:
    cue, score = result.cue, result.score
    flagged, (low, high) = score.p < alpha or result.certain, score.interval
    level = "the task's own relations allow" if result.allowed else "chance is"
    figures = (
        f"{percent(score.accuracy)} (95% interval {percent(low)} to {percent(high)}; "
        f"{level} {percent(score.chance)})."
    )
    finding = f"An observer that {cue.observer} scores {figures}"
    if not math.isnan(result.ceiling):
        finding = (
            f"By the task's own relations, a blind guesser who {cue.observer} can score up to "
            f"{percent(result.ceiling)}. On {score.n:,} trials, one scores {figures}"
        )
    if cue.occasion:
        finding = f"In {percent(result.share)} of the trials, {cue.occasion}. On those, a{finding[1:]}"
    reason = result.reason
    if result.name == "pixel-match" and flagged and score.accuracy >= _SUFFICES:
        finding = f"Exact pixel matching suffices. {finding}"
    if not flagged:
        finding += " Allowing for the number of observers, that is not reliably higher."
    elif reason:
        finding += f" {reason}"
    remedy = DECLARED_REMEDY if reason else cue.remedy
    return Finding(
        cue=result.name,
        kind="observer",
        accuracy=score.accuracy,
        low=low,
        high=high,
        chance=score.chance,
        ceiling=result.ceiling,
        n=score.n,
        flagged=flagged,
        declared=bool(reason),
        finding=finding,
        remedy=remedy if flagged else "",
    )
