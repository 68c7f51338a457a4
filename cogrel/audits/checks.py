"""Checks for faults in the trials, such as wrong labels. A check that passes gives no finding.

Labels are checked for `same` and `different` by identical pixels, and for `inside`, `touch`, `gap`,
`left-of`, `above` and upright `reflected` by masks. Size, colour, hue, shade, count and area are measured on
the pixels, unless the images come from a folder. These are reported as not checked: relations between
anchors, which no image shows; texture, orientation, spread and density; and the shape of objects that have
attributes of their own.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from cogrel._support.lists import listed
from cogrel.audits.findings import Finding, percent, unchecked
from cogrel.audits.relations import is_legible
from cogrel.audits.scenes import AuditedTrials, Scene, Seen
from cogrel.audits.structure import Pattern, Verdicts, pattern

CHECKS = ("labels", "touching", "clipped", "balance", "repeats", "shared-items")
# The largest shares that are no fault: an answer's distance from an equal share of the trials, the test
# objects that also occur in training, and the images that repeat an earlier one.
_IMBALANCE = 0.02
_SHARED_OBJECTS = 0.01
_REPEATS = 0.01


def check(stimuli: AuditedTrials, training: Seen | None) -> list[Finding]:
    """Run every check."""
    if stimuli.structure.has_camera and stimuli.from_folder:
        finding = "In rendered images no two objects match pixel for pixel, and one may hide part of another."
        remedy = "Audit the task and family themselves, which checks their floor plans."
        skipped = [
            unchecked(cue, finding, remedy) for cue in ("labels", "touching", "clipped", "shared-items")
        ]
        return [*skipped, *_balance(stimuli), *_repeats(stimuli)]
    return [
        *(_labels_by_name if stimuli.structure.by_name else _labels)(stimuli),
        *_touching(stimuli),
        *_clipped(stimuli),
        *_balance(stimuli),
        *_repeats(stimuli),
        *_shared(stimuli, training),
    ]


def _fault(
    cue: str, bad: Sequence[Scene], stimuli: AuditedTrials, what: str, remedy: str, declared: bool = False
) -> Iterator[Finding]:
    if bad:
        n, examples = len(stimuli.scenes), ", ".join(scene.id for scene in bad[:3])
        finding = f"In {len(bad):,} of {n:,} trials ({percent(len(bad) / n)}), {what}. See {examples}."
        yield Finding(
            cue=cue, kind="fault", n=n, flagged=True, declared=declared, finding=finding, remedy=remedy
        )


def _labels_by_name(stimuli: AuditedTrials) -> Iterator[Finding]:
    if stimuli.from_folder:
        finding = "Labels were not checked: these relations need to know which object is which."
        yield unchecked("labels", finding, "Audit the task and family themselves.")
    elif unread := stimuli.structure.unread:
        finding = f"The relations of {listed(sorted(unread))} could not be checked against the pixels."
        yield unchecked("labels", finding)
    wrong = [scene for scene in stimuli.scenes if scene.fits_answer is False]
    remedy = "Make the objects larger, or their differences greater with `by`."
    yield from _fault("labels", wrong, stimuli, "the pixels do not show the relations of the label", remedy)
    yield from _two_labels(stimuli)


def _labels(stimuli: AuditedTrials) -> Iterator[Finding]:
    structure, n = stimuli.structure, len(stimuli.scenes)
    known = [
        scene
        for scene in stimuli.scenes
        if scene.is_separated and not scene.guessed and (_named(scene, stimuli) or structure.can_try_orders)
    ]
    if len(known) < n:
        finding = (
            f"The labels of {n - len(known):,} of {n:,} trials were not checked: their objects could not be "
            "told apart with certainty."
        )
        yield unchecked("labels", finding, "Supply masks, as `cogrel generate --masks` does.")
    exact = stimuli.exact_copies
    if exact is None:
        with_copies = sum(any(max(_equal(i)) + 1 < structure.n_objects for i in s.images) for s in known)
        exact = with_copies >= sum(structure.needs_copies(scene.label) for scene in known) / 2
    if known and (structure.poses_copies or not exact):
        why = "Copies are not pixel-identical"
        if structure.poses_copies:
            why = "The task scales or turns copies"
        yield unchecked("labels", f"{why}, so sameness was checked only for foils that are exact copies.")
    masked = all(scene.verdicts is not None for scene in known)
    illegible = {c.relation.name for c in structure.other_checks if not (masked and is_legible(c))}
    unread = sorted(illegible | structure.unread)
    if known and unread:
        finding = f"The labels rest on {', '.join(unread)}, which could not be checked against the pixels."
        yield unchecked("labels", finding)
    if known and structure.has_camera:
        finding = "Labels and the other checks were read from floor plans, and not from rendered pixels."
        yield unchecked("labels", finding)

    @cache
    def fitting(equal: Pattern, verdicts: Verdicts | None, exact: bool, named: bool) -> set[int]:
        return structure.fitting(equal, verdicts, exact=exact, named=named)

    fitting_choices = cache(structure.fitting_choices)
    ambiguous, wrong, alike = [], [], []
    for scene in known:
        sure = exact and not any(image.in_contact for image in scene.images)
        if structure.compares_choices:
            answers = fitting_choices(_equal_across(scene), exact=sure)
        else:
            fits = [fitting(_equal(i), i.verdicts, sure, _named(i, stimuli)) for i in scene.images]
            answers = {k for k, fit in enumerate(fits) if fit} if scene.choices else fits[0]
        if answers and scene.label not in answers:
            wrong.append(scene)
        elif not answers or (len(answers) > 1 and sure and not (unread or structure.poses_copies)):
            ambiguous.append(scene)
        elif (shown := scene.images[scene.label if scene.choices else 0]).near_copies:
            fit = fitting(shown.near_copies, shown.verdicts, False, _named(shown, stimuli))
            if not (fit if scene.choices else scene.label in fit):
                alike.append(scene)
    what = "the pixels fit no single answer"
    yield from _fault("labels", ambiguous, stimuli, what, "Remove or redraw them: they cannot be answered.")
    what = "the pixels contradict the label, and fit another answer"
    yield from _fault("labels", wrong, stimuli, what, "Correct the labels, or draw the copies exactly.")
    what = "objects that should differ are near-copies, which differ only by rounding or compression"
    yield from _fault("labels", alike, stimuli, what, "Remove or redraw them: they show one object twice.")
    yield from _two_labels(stimuli)


def _two_labels(stimuli: AuditedTrials) -> Iterator[Finding]:
    labels: dict[bytes, set[int]] = {}
    for scene in stimuli.scenes if stimuli.from_folder else ():
        labels.setdefault(scene.key, set()).add(scene.label)
    bad = [scene for scene in stimuli.scenes if len(labels.get(scene.key, ())) > 1]
    yield from _fault("labels", bad, stimuli, "the image also occurs under another label", "Remove one.")


def _equal(image: Scene) -> Pattern:
    return pattern(item.key for item in image.objects or ())


def _equal_across(scene: Scene) -> tuple[Pattern, ...]:
    """Return the pattern of each image, numbered over them all."""
    numbers = iter(pattern(scene.object_keys))
    return tuple(tuple(next(numbers) for _ in image.objects or ()) for image in scene.images)


def _named(scene: Scene, stimuli: AuditedTrials) -> bool:
    return scene.identities is not None or stimuli.in_sequence


def _touching(stimuli: AuditedTrials) -> Iterator[Finding]:
    bad = [scene for scene in stimuli.scenes if scene.touching]
    what, remedy = "objects touch", "Keep them apart, with a `gap` of 1 or more in the task."
    if not all(scene.is_separated for scene in bad):
        what = "there are fewer separate blobs than the task has objects, so objects touch or are missing"
    if declared := stimuli.structure.allows_contact:
        what, remedy = f"{what}, which the task's `gap: 0` and its relations allow", ""
    yield from _fault("touching", bad, stimuli, what, remedy, declared)
    if doubtful := sum(s.guessed or not (s.is_separated or s.touching) for s in stimuli.scenes):
        finding = f"In {doubtful:,} trials the blobs are not one to an object, so contact could go unnoticed."
        yield unchecked("touching", finding, "Supply masks, as `cogrel generate --masks` does.")


def _clipped(stimuli: AuditedTrials) -> Iterator[Finding]:
    bad = [scene for scene in stimuli.scenes if scene.clipped]
    what = "ink reaches the edge of the image, so an object may be clipped"
    remedy = "Keep it inside, with a `margin` of 1 or more in the task."
    yield from _fault("clipped", bad, stimuli, what, remedy)


def _balance(stimuli: AuditedTrials) -> Iterator[Finding]:
    n, answers = len(stimuli.scenes), stimuli.structure.answers
    counts = Counter(scene.label for scene in stimuli.scenes)
    chance = 1 / len(stimuli.structure.labels)
    if max(abs(counts[label] / n - chance) for label in stimuli.structure.labels) > max(_IMBALANCE, 1 / n):
        label, count = counts.most_common(1)[0]
        yield Finding(
            cue="balance",
            kind="fault",
            accuracy=count / n,
            chance=chance,
            n=n,
            flagged=True,
            finding=f"The answers are unbalanced: always answering '{answers[label]}' scores "
            f"{percent(count / n)}, not {percent(chance)}.",
            remedy="Use as many trials of each answer, or report accuracy by answer.",
        )


def _repeats(stimuli: AuditedTrials) -> Iterator[Finding]:
    first: dict[bytes, Scene] = {}
    bad = [scene for scene in stimuli.scenes if first.setdefault(scene.key, scene) is not scene]
    # Independent draws coincide now and then, which does no harm.
    if len(bad) > _REPEATS * len(stimuli.scenes):
        remedy = "Give the shapes or their positions more variety, or remove the repeats."
        yield from _fault("repeats", bad, stimuli, "the image repeats an earlier one", remedy)


def _shared(stimuli: AuditedTrials, training: Seen | None) -> Iterator[Finding]:
    if training is None:
        finding = "The folder has no training split, so shared items were not looked for."
        yield unchecked("shared-items", finding)
        return
    among = f"among {training.n:,} training trials of {training.source}"
    images = [scene for scene in stimuli.scenes if scene.key in training.images]
    remedy = "A network can answer these from memory. Remove them, or give the stimuli more variety."
    yield from _fault("shared-items", images, stimuli, f"the whole image is also {among}", remedy)
    if training.withholds == "problems":
        known = [scene for scene in stimuli.scenes if scene.problem in training.problems]
        what = f"the same objects in the same roles are also {among}"
        yield from _fault("shared-items", known, stimuli, what, "Do not count these trials as new problems.")
    keys = [key for scene in stimuli.scenes for key in scene.object_keys]
    tolerated = 0 if training.withholds == "items" else _SHARED_OBJECTS * len(keys)
    if (shared := sum(key in training.objects for key in keys)) > tolerated:
        finding = f"{percent(shared / len(keys))} of the test objects are also, exactly as they are, {among}."
        remedy = (
            "After such training, these are no test of new objects. Test on a family that was not "
            "trained on, or give this one more variety."
        )
        reason = ""
        if training.withholds == "problems":
            reason = " The suite withholds combinations of items, and no item."
        elif training.tests_others and not training.withholds:
            reason = " This family is for training, and the suite tests others."
        yield Finding(
            cue="shared-items",
            kind="fault",
            n=len(stimuli.scenes),
            flagged=True,
            declared=bool(reason),
            finding=finding + reason,
            remedy="Do not report these trials as a test of new objects." if reason else remedy,
        )
