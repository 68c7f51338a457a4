"""Auditing one stream of trials."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel.audits.checks import check
from cogrel.audits.findings import Finding, unchecked, with_declaration
from cogrel.audits.observers import MIN_TRIALS, observe
from cogrel.audits.scenes import AuditedTrials, Scene, Seen, scenes_of
from cogrel.audits.structure import TaskStructure
from cogrel.stimuli.augmentation import check_augmentation
from cogrel.stimuli.families.hold_out import Share
from cogrel.stimuli.stream import TrialStream

_TRAINING_SHARE = 0.25
"""How many training trials are searched for shared items, as a share of the trials audited."""
_TRIALS_WITH_SEARCH = 1000
"""The default for a family that searches for each foil, which is five to ten times as slow to draw."""
_TRIALS_A_RENDER = 25


class TrainingStreams(NamedTuple):
    """The trials that a network would have been trained on."""

    streams: Sequence[TrialStream]
    size: int | None = None
    tests_others: bool = False


def default_trials(stream: TrialStream) -> int:
    searches = stream.family.spec.match or stream.family.spec.least_difference
    return _TRIALS_WITH_SEARCH if searches else TaskStructure(stream.task).default_trials


def audit_stream(
    stream: TrialStream, training: TrainingStreams, n: int | None, seen: dict[tuple[object, ...], Seen]
) -> list[dict[str, object]]:
    """Return a row for each finding. `seen` caches the latest training trials between calls."""
    structure, family, n = TaskStructure(stream.task), stream.family.spec, n or default_trials(stream)
    scenes = list(scenes_of(stream.floor_plans(), structure, n))
    renders, notes = _renders(stream, structure, n) if structure.has_camera else (None, [])
    stimuli = AuditedTrials(
        structure=structure,
        family=stream.family.name,
        scenes=scenes,
        exact_copies=not family.up_to,
        declared=tuple(family.declared_cues),
        renders=renders,
    )
    size = min(round(n * _TRAINING_SHARE), training.size or n)
    if (key := (size, *(own.key for own in training.streams))) not in seen:
        seen.clear()
        seen[key] = Seen(", ".join(own.family.name for own in training.streams))
        for own in training.streams:
            seen[key].add(scenes_of(own.floor_plans(), TaskStructure(own.task), size))
    known = replace(seen[key], tests_others=training.tests_others)
    if isinstance(stream.items, Share):
        known.withholds = "items" if stream.items.items else "problems"
    return rows_of(stimuli, known, [*notes, *_flips(stream)])


def rows_of(
    stimuli: AuditedTrials, training: Seen | None, notes: Sequence[Finding] = ()
) -> list[dict[str, object]]:
    findings = [*observe(stimuli), *notes, *check(stimuli, training)]
    findings = [with_declaration(each, stimuli.declared) for each in findings]
    findings = [with_declaration(each, stimuli.structure.declared, "task") for each in findings]
    return [{"task": stimuli.structure.name, "family": stimuli.family, **asdict(each)} for each in findings]


def _flips(stream: TrialStream) -> list[Finding]:
    try:
        check_augmentation(stream)
    except CogrelError as error:
        return [Finding(cue="augment", kind="fault", flagged=True, finding=str(error))]
    return []


def _renders(stream: TrialStream, structure: TaskStructure, n: int) -> tuple[list[Scene], list[Finding]]:
    """Path-trace a few trials for the observers that need pixels, with a finding that says how few."""
    count = max(MIN_TRIALS, n // _TRIALS_A_RENDER)
    seconds = count * stream.layout.n_images("scene") * stream.seconds_an_image
    say(f"Rendering {count:,} trials of {structure.name}, {stream.family.name}: about {seconds:.0f} s.")
    try:
        renders = list(scenes_of(stream, structure, count))
    except CogrelError as error:
        finding = f"No observer of pixels was run. {error}"
        return [], [unchecked("observers", finding)]
    finding = (
        f"Only {count:,} of the {n:,} trials were rendered, so the observers of pixels can find only strong "
        "cues. Their ink is what the camera sees of the solids."
    )
    remedy = f"Raise -n: one trial in {_TRIALS_A_RENDER} is rendered."
    return renders, [unchecked("observers", finding, remedy)]
