"""Checking that the flips of a task's `augment` leave its answers true.

Scenes are flipped, and the task's own relations are evaluated on them. An image shows no names, so a flipped
object may be read as another: in match-to-sample, `left` becomes `right`. Jitter needs no check, since it
places the objects anew under the same relations.
"""

import copy
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import shapely

from cogrel._support.errors import CogrelError
from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.scenes.answers import Plan
from cogrel.stimuli.scenes.checks import Check
from cogrel.stimuli.scenes.layout import Box, Place
from cogrel.stimuli.stream import TrialStream
from cogrel.stimuli.trial import SceneObject

_HORIZONTAL, _VERTICAL = "flip-horizontal", "flip-vertical"
_SCENES, _DRAWS = 64, 2000
# Mirrored places are seldom exact mirror images in whole pixels.
_PIXELS_OF_SLACK = 2
_MOST_STEPS = 500

_Scene = dict[int, SceneObject]
"""The objects of one image, by their places in the layout."""


def check_augmentation(stream: TrialStream) -> None:
    """Raise an error if one of the task's flips, or both together, can change the answer of a trial."""
    flips = [name for name in (_HORIZONTAL, _VERTICAL) if name in stream.task.spec.augment]
    if not flips:
        return
    scenes = list(_scenes(stream))
    # A flipped rotation is written as the family writes its own: around 0, or from 0 to 360.
    signed = any(_rotation(item) < 0 for _, _, scene in scenes for item in scene.values())
    faults: dict[tuple[str, ...], str] = {}
    for size in (1, 2):
        for applied in combinations(flips, size):
            for label, plan, scene in scenes:
                if fault := _fault(stream, label, plan, _FlippedImage(stream, scene, applied, signed=signed)):
                    faults[applied] = fault
                    break
        if faults:
            raise _error(stream.task, faults)


def _error(task: Document[TaskSpec], faults: dict[tuple[str, ...], str]) -> CogrelError:
    written, own = task.at("augment"), task.data.location
    inherited = written.path != own.path
    effects = "; ".join(f"{' with '.join(applied)} {fault}" for applied, fault in faults.items())
    safe = [name for name in task.spec.augment if not any(name in applied for applied in faults)]
    source = f", which it inherits from {written}," if inherited else ""
    return (own if inherited else written).error(
        f"The `augment` of {task.name}{source} would train on wrong labels: {effects}. "
        f"Write `augment: [{', '.join(safe)}]` in this file, or train with --set augment=false."
    )


def _scenes(stream: TrialStream) -> Iterator[tuple[int, Plan, _Scene]]:
    """Yield some labelled scenes of every plan, however rare. With choices, each is the right one's image."""
    layout, plans = stream.layout, {}
    n_plans = sum(len(answer.plans) for answer in stream.compiled_answers)
    enough = math.ceil(_SCENES / n_plans)
    counts: Counter[Plan] = Counter()
    for index, _, plan, _ in stream.draws(range(_DRAWS)):
        counts[plan] += 1
        if counts[plan] <= enough:
            plans[index] = plan
        if len(plans) == n_plans * enough:
            break
    places = layout.given + (layout.choices[0] if layout.choices else [])
    for trial in stream.floor_plans().trials(plans):
        objects = (trial._places or trial.scenes)[trial.label if layout.choices else 0]
        yield trial.label, plans[trial.index], dict(zip(places, objects, strict=True))


def _fault(stream: TrialStream, label: int, plan: Plan, image: "_FlippedImage") -> str:
    """Say what has become of a scene's answer, or nothing if it is still true."""
    own = stream.compiled_answers[label]
    still_true = any(map(image.shows, (plan, *own.plans)))
    for rival in () if stream.image_per_choice else stream.compiled_answers:
        # Under the objects' own names, too, for a model that is given them one by one.
        fits = (all(map(image.holds, p.checks)) or (not still_true and image.shows(p)) for p in rival.plans)
        if rival is not own and any(fits):
            return f"turns the answer '{own.name}' into '{rival.name}'"
    if still_true:
        return ""
    # The task has no such scene. That does no harm if only the layout, or what every answer shares, is lost.
    for check in plan.checks:
        if _tells_answers_apart(check, stream) and not image.holds(check):
            return f"makes {check.text} false"
    return ""


def _tells_answers_apart(check: Check, stream: TrialStream) -> bool:
    if stream.image_per_choice:
        given, right = set(stream.layout.given), set(stream.layout.choices[0])
        return set(check.objects) <= given | right and not right.isdisjoint(check.objects)
    shared = (
        any((c.location, c.text) == (check.location, check.text) for p in answer.plans for c in p.checks)
        for answer in stream.compiled_answers
    )
    return not all(shared)


class _FlippedImage:
    """A flipped scene. A reading of it says which object stands in each place of the layout."""

    def __init__(self, stream: TrialStream, scene: _Scene, flips: Sequence[str], *, signed: bool) -> None:
        self._before, places, floor = scene, stream.layout.places, stream.layout.floor
        self._after = {k: _flipped(item, flips, signed=signed) for k, item in scene.items()}
        # Places are compared about their own middle, which need not be the canvas's.
        boxes = [box for k in scene for box in _boxes(places[k])]
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        dx = min(lefts) + max(rights) - floor.width if _HORIZONTAL in flips else 0
        dy = min(tops) + max(bottoms) - floor.height if _VERTICAL in flips else 0
        spec = stream.task.spec
        looks = {k: (spec.objects[places[k].group].shape, spec.attributes_of(places[k].group)) for k in scene}
        self._candidates: dict[int, list[int]] = {k: [] for k in sorted(scene)}
        """For each place, the objects that look like its own and lie nearer to no other place."""
        for k, item in self._after.items():
            if item._sprite.is_absent:
                # It goes where its group does.
                item = self._after[places[k].members[0]]
            distances = {j: _distance(item, places[j], dx, dy) for j in scene if looks[j] == looks[k]}
            reach = min(distances.values()) + _PIXELS_OF_SLACK
            for j in (j for j, distance in distances.items() if distance <= reach):
                self._candidates[j].append(k)

    def holds(self, check: Check, reading: Mapping[int, int] | None = None) -> bool:
        # A reflection survives any flip, though drawing it anew may give other pixels.
        objects = self._before if check.construction.redraw else self._after
        # Relations index a scene, which a dict allows too.
        scene: Any = {k: objects[reading[k] if reading else k] for k in check.objects}
        try:
            return check.holds(scene)
        except Unusable:
            return False

    def shows(self, plan: Plan) -> bool:
        """Search, depth first, for a reading under which all of a plan's relations hold."""
        order = list(self._candidates)
        checks = [check for check in plan.checks if self._after.keys() >= set(check.objects)]
        pending: list[dict[int, int]] = [{}]
        for _ in range(_MOST_STEPS):
            if not pending:
                break
            reading = pending.pop()
            latest = max(reading, default=None)
            if all(self.holds(check, reading) for check in checks if max(check.objects) == latest):
                if len(reading) == len(order):
                    return True
                place = order[len(reading)]
                free = [k for k in self._candidates[place] if k not in reading.values()]
                pending += [reading | {place: k} for k in reversed(free)]
        return False


def _boxes(place: Place) -> tuple[Box, ...]:
    return (place.anchors,) if place.anchors else place.regions


def _distance(item: SceneObject, place: Place, dx: int, dy: int) -> float:
    """Return how far an object's anchor, once shifted, lies outside a place."""
    x, y = item._x + dx, item._y + dy
    return min(
        math.hypot(max(left - x, 0, x - right), max(top - y, 0, y - bottom))
        for left, top, right, bottom in _boxes(place)
    )


def _flipped(item: SceneObject, flips: Sequence[str], *, signed: bool) -> SceneObject:
    """Flip all that a relation can ask of an object. Copies stay copies, so its key and form are kept."""
    if item._sprite.is_absent:
        return item
    old, new, x, y = item._sprite, copy.copy(item._sprite), item._x, item._y
    across, down = -1 if _HORIZONTAL in flips else 1, -1 if _VERTICAL in flips else 1
    if across < 0:
        x, new.left = old.canvas.width - 1 - x, 1 - old.left - old.width
    if down < 0:
        y, new.top = old.canvas.height - 1 - y, 1 - old.top - old.height
    new.form, new.mask = old.original, old.mask[::down, ::across]
    new.geometry = shapely.transform(old.geometry, lambda xy: xy * (across, down))
    vars(new).pop("area", None)
    turn = across * down * _rotation(item) + 180 * (down < 0)
    new.values = old.values | {
        "rotation": (turn + 180) % 360 - 180 if signed else turn % 360,
        "mirror": bool(old.values.get("mirror")) != (across != down),
    }
    if "orientation" in old.attributes:
        angle = across * down * old.attributes["orientation"] + 180 * (down < 0)
        new.attributes = {
            **old.attributes,
            "orientation": (angle + 180) % 360 - 180 if signed else angle % 360,
        }
    return SceneObject(item.name, item.identity, new, x, y)


def _rotation(item: SceneObject) -> float:
    value = item.attributes.get("orientation", item._sprite.values.get("rotation"))
    return value if isinstance(value, int | float) else 0
