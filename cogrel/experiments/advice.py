"""What an experimenter should know about an export before anyone takes part."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from cogrel._support.lists import listed
from cogrel.experiments import wording
from cogrel.experiments.design import CHILD_TRIALS, Part, Procedure, ShownTrial
from cogrel.experiments.folder import TEXT, Experiment

_LUCKY = 0.1
"""The largest share of guessing participants that may pass practice without a warning."""
_PHONE, _GAP = (336, 480), 12
"""The CSS pixels that a phone of 360 by 640 has for a trial's pictures, and those between two of them."""
_SMALL_PX, _PALE = 24, 2.0
_CHECKED = 100


def advice(experiment: Experiment, parts: Sequence[Part], procedure: Procedure, cycle: int) -> Iterator[str]:
    n_trials, n_lists = sum(len(part.test) for part in parts), len(experiment.lists)
    each = f"{procedure.n} in each condition"
    yield f"{len(parts)} task(s), {n_trials:,} test trials ({each}), {n_lists} list(s)."
    if procedure.child and n_trials > CHILD_TRIALS:
        yield (
            f"Warning: a young child may not finish more than about {CHILD_TRIALS} test trials. "
            "Name fewer conditions with --test-family, or fewer tasks, or lower -n."
        )
    if n_lists % cycle:
        yield f"Warning: tasks and buttons are counterbalanced only by a multiple of {cycle} lists."
    answers = {part["task"]: len(part["answers"]) for part in experiment.parts}
    if uneven := [task for task, n_answers in answers.items() if procedure.n % n_answers]:
        yield f"Warning: in {', '.join(uneven)}, {procedure.n} trials cannot hold each answer equally often."
    if procedure.practice and (lucky := procedure.chance_of_passing(min(answers.values()))) > _LUCKY:
        yield f"Warning: {lucky:.0%} of participants who guess will reach the practice criterion."
    for part in parts:
        yield from _hard_to_see(part)
    words, text = experiment.wording(), experiment.folder / TEXT
    if unasked := [task for task, question in words.questions.items() if question == wording.NO_QUESTION]:
        yield f"Warning: there is no `question` for {', '.join(unasked)}. Add one to the task, or to {text}."
    if words.lacks_consent:
        yield f"Put your own consent text in {text} before anyone takes part."


def _hard_to_see(part: Part) -> Iterator[str]:
    by_condition: dict[str, list[ShownTrial]] = defaultdict(list)
    for item in (*part.practice, *part.test):
        by_condition[item.condition or "practice"].append(item)
    task = part.protocol.task.name
    sizes = {name: np.median([_size(item) for item in items]) for name, items in by_condition.items()}
    if small := {name: size for name, size in sizes.items() if size < _SMALL_PX}:
        yield (
            f"Warning: in {task} ({listed(small)}), items are as small as {min(small.values()):.0f} px on a "
            "phone. Use a tablet or a larger screen."
        )
    contrasts = {name: min(map(_contrast, items[:_CHECKED])) for name, items in by_condition.items()}
    if pale := {name: contrast for name, contrast in contrasts.items() if contrast < _PALE}:
        yield (
            f"Warning: in {task} ({listed(pale)}), some items are too pale to see well, with a contrast of "
            f"{min(pale.values()):.1f} to 1. Look at them with `cogrel preview`, or leave that family out."
        )


def _size(item: ShownTrial) -> float:
    """Return the longer side of a trial's median object on a phone, laid out as the page would."""
    canvas, n = item.stream.canvas, len(item.trial.scenes)
    width = max(
        min(
            (_PHONE[0] + _GAP) / columns - _GAP,
            ((_PHONE[1] + _GAP) / math.ceil(n / columns) - _GAP) * canvas.width / canvas.height,
        )
        for columns in range(1, n + 1)
    )
    boxes = np.array([own.box for scene in item.trial.scenes for own in scene]).reshape(-1, 4)
    if not len(boxes):
        return width
    return float(np.median((boxes[:, 2:] - boxes[:, :2]).max(1))) * width / item.box_units[0]


def _contrast(item: ShownTrial) -> float:
    """Return the contrast ratio (WCAG 2) of a trial's palest object, at its strongest pixel."""
    found = [math.inf]
    for image, scene in zip(item.trial.images(), item.trial.scenes, strict=True):
        shares = image / 255
        linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
        light = linear @ [0.2126, 0.7152, 0.0722] + 0.05
        masks = [mask for own in scene if (mask := own.mask).any()]
        if masks and len(bare := light[~np.any(masks, axis=0)]):
            ratios = np.maximum(light / np.median(bare), np.median(bare) / light)
            found += [ratios[mask].max() for mask in masks]
    return float(min(found))
