"""The warnings and the methods sentences that go with profiles."""

import math

import numpy as np

from cogrel._support.lists import listed
from cogrel.analysis.comparative.profiles import benchmarks
from cogrel.analysis.comparative.profiles.correlations import FEWEST
from cogrel.analysis.comparative.profiles.profile import CONDITIONS, MODEL
from cogrel.analysis.comparative.profiles.resemblance import (
    EXACT,
    FLAT,
    NO_CEILING,
    NOISY_GROUP,
    NOISY_SUBJECT,
    ONE_CONDITION,
    Resemblance,
    Shared,
)

_FEW = 20
_CAUTIONS = {
    FLAT: "One of two profiles is the same in every condition, so there is no r",
    ONE_CONDITION: "Without one condition a profile would be flat, so r could be anything",
    EXACT: "These are exactly in line, as coarse scores can be by luck, so r has no interval or test",
    NOISY_SUBJECT: "Not shown to find some conditions harder than others, so its r may be only noise",
    NOISY_GROUP: "Not shown to agree on which conditions are hard, so a low r with them says nothing",
    NO_CEILING: "No ceiling, which needs several subjects in a condition, or one subject's numbers of trials",
}
_ABOUT = {NOISY_SUBJECT: ["subject"], NOISY_GROUP: ["group"], NO_CEILING: ["group"]}


def credits(found: Resemblance) -> list[str]:
    return [credit for profile, credit in benchmarks.shipped().items() if profile in found.profiles]


def notes_of(found: Resemblance) -> list[str]:
    notes = [*credits(found), *_on_certainty(found)]
    for caution, text in _CAUTIONS.items():
        about = _ABOUT.get(caution, ["subject", "group"])
        names = [
            f"{' with '.join(row[side] for side in about)}{_on(row['task'])} ({row['conditions']} conditions)"
            for row in found.rows
            if caution in row["caution"]
        ]
        if names:
            notes.append(f"{text}: {listed(names, 4)}.")
    return notes + _on_matching(found)


def _on(task: str) -> str:
    return f" on {task}" if task else ""


def _on_certainty(found: Resemblance) -> list[str]:
    notes = []
    if few := sorted({len(pair.keys) for pair in found.pairs if len(pair.keys) < _FEW}):
        low, high = (math.tanh(math.atanh(0.5) + side / math.sqrt(few[-1] - 3)) for side in (-1.96, 1.96))
        notes.append(
            f"A profile of {few[-1]} conditions decides little: an r of 0.5 has an interval of {low:.2f} to "
            f"{high:.2f} at best, however many trials there are. Undecided does not mean equally near."
        )
    if len({pair.subject.who for pair in found.pairs if pair.subject.kind == MODEL}) > 1:
        notes.append(
            "The highest r of several models or layers overstates its resemblance. Intervals are for one "
            "chosen beforehand, so report all of them, and go by p (Holm)."
        )
    if alone := [each.who for each in found.profiles if each.kind != MODEL and each.subjects == 1]:
        notes.append(f"With one subject, r and its ceiling are about that subject alone: {listed(alone)}.")
    return notes


def _on_matching(found: Resemblance) -> list[str]:
    """Say where the conditions that were compared are not simply all that the user gave."""
    met = {pair.subject for pair in found.pairs}
    too_few = [p for p in found.candidates if 1 < len(p.keys) < FEWEST and p.subject.kind == MODEL]
    too_few += [p for p in found.candidates if 1 < len(p.keys) < FEWEST <= len(p.subject.cells)]
    notes = []
    for text, pairs in {
        f"A profile needs {FEWEST} shared conditions or tasks, so there is no r for": [
            pair for pair in too_few if pair.subject not in met or pair.group in found.own
        ],
        "Data that name no task were matched by the names of their conditions alone. Check that these are "
        "the same task": [pair for pair in found.pairs if _by_names_alone(pair)],
        "Chance differs between conditions, so scores were corrected for guessing before r was taken": [
            pair for pair in found.pairs if any(np.ptp(each) > 1e-9 for each in pair.stretches)
        ],
        "Chance differs between the two, so compare their patterns and not their means": [
            pair for pair in found.pairs if not np.allclose(pair.stretches[0], pair.stretches[1], rtol=0.01)
        ],
    }.items():
        if pairs:
            names = (f"{pair.subject.who} with {pair.group.who}{_on(pair.task)}" for pair in pairs)
            notes.append(f"{text}: {listed(names, 4)}.")
    for own in found.own:
        others = [pair for pair in found.pairs if own in pair.whole]
        # Two groups of one table match each other, which would hide a name that matches nothing else.
        others = [pair for pair in others if not all(each in found.own for each in pair.whole)] or others
        used = {key for pair in others for key in pair.keys}
        if used and (unused := [name for key, name in own.cells["name"].items() if key not in used]):
            notes.append(
                f"Nothing matches these {own.over} of {own.who}, which are left out of r: {listed(unused)}."
            )
    return notes


def _by_names_alone(pair: Shared) -> bool:
    return bool(pair.task) and any(each.over == CONDITIONS and not each.task for each in pair.whole)


def methods_of(found: Resemblance) -> list[str]:
    if not found.pairs:
        return []
    parts = [
        "A profile is the mean of subjects' or runs' scores in each condition or task, corrected for "
        "guessing where chance varies. Profiles were compared by Pearson's r over the conditions that both "
        "had. Conditions were treated as a sample: the 95% interval is Fisher's, widened to the jackknife's "
        "where that is wider. A group's ceiling is the square root of its profile's reliability (Cronbach's "
        "alpha for complete data, with Feldt's interval)."
    ]
    if any(math.isfinite(row["p"]) for row in found.nearer_rows):
        parts.append(
            "Whether a subject was nearer one group than another was tested by Williams's t for dependent "
            "correlations, or by a jackknife t if that was smaller, after the correlations of the more "
            "reliable group had been scaled down to the other's ceiling."
        )
    return [*parts, "The p values of each table on profiles were Holm-corrected."]
