"""Drawing a trial's objects again, in such a way that its answer still holds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from numpy.random import Generator, default_rng

from cogrel.probes.probed_run import BaseTrial, copy_groups
from cogrel.stimuli.rendering.changes import Change, changed
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.scenes.answers import Plan
from cogrel.stimuli.scenes.placement import clash, within
from cogrel.stimuli.trial import SceneObject, Trial

_ATTEMPTS = 8
_MOVES = 40

Redraw = Callable[[BaseTrial, float, Generator], list[Sprite] | None]
"""Returns the new sprites in the task's order, or None if this draw does not make the change asked for."""


class Rebuilt(NamedTuple):
    """A changed trial, and whether an object had to be moved to make room."""

    trial: Trial
    moved: bool


def plan_of(base: BaseTrial) -> Plan:
    """Return the alternative of its answer that a trial was built from."""
    objects, plans = base.objects(), base.stream.compiled_answers[base.trial.label].plans
    identities = [item.identity for item in objects]
    return next(plan for plan in plans if plan.identity_of == identities and plan.holds(objects))


def form_of(item: SceneObject) -> Sprite:
    return item._sprite.original


def shifted(base: BaseTrial, pixels: float, rng: Generator) -> list[Sprite] | None:
    angle, reach = 2 * math.pi * rng.random(), pixels / 2 / base.stream.canvas.zoom
    dx, dy = reach * math.cos(angle), reach * math.sin(angle)
    return _apart(base, (Change(shift=(dx, dy)), Change(shift=(-dx, -dy))), rng)


def scaled(base: BaseTrial, percent: float, rng: Generator) -> list[Sprite] | None:
    factor = math.sqrt(1 + percent / 100)
    return _apart(base, (Change(scale=factor), Change(scale=1 / factor)), rng)


def turned(base: BaseTrial, degrees: float, rng: Generator) -> list[Sprite] | None:
    return _apart(base, (Change(rotation=degrees / 2), Change(rotation=-degrees / 2)), rng)


def _apart(base: BaseTrial, halves: tuple[Change, Change], rng: Generator) -> list[Sprite] | None:
    """Give every object half of a change, and copies opposite halves, so that none stands out."""
    objects, sprites = base.objects(), {}
    for group in copy_groups(objects):
        looks: tuple[set[object], set[object]] = set(), set()
        for turn, index in enumerate(rng.permutation(group).tolist(), int(rng.integers(2))):
            sprites[index] = sprite = changed(objects[index]._sprite, halves[turn % 2], rng)
            sprite.form = form_of(objects[index])
            looks[turn % 2].add(sprite.key)
        # A small change can round to the same pixels, which would pass for tolerance. Without
        # anti-aliasing, a figure with whole-pixel corners, such as a rectangle, never takes a small shift.
        if looks[0] & looks[1]:
            return None
    return [sprites[index] for index in range(len(objects))]


def near_foils(base: BaseTrial, pixels: float, rng: Generator) -> list[Sprite] | None:
    """Make objects that must differ into opposite warps of one form, so that none looks the more warped.

    `pixels` is the furthest that matching points lie apart. With three or more objects it is approximate.
    """
    stream, trial = base
    plan, controls, reach = plan_of(base), stream.controls, pixels / 2 / stream.canvas.zoom
    sources = {item.identity: form_of(item) for item in trial.objects}
    forms: list[Sprite] = []
    unpaired: dict[int, tuple[int, float]] = {}
    for number, identity in enumerate(plan.identities):
        warp = int(rng.integers(2**32)), reach
        if identity.unlike:
            sources[number] = sources[identity.unlike[0]]
            # Only one partner can take the opposite warp. Any more get warps of their own.
            warp = unpaired.pop(identity.unlike[0], warp)
        else:
            unpaired[number] = warp[0], -reach
        forms.append(changed(sources[number], Change(noise=warp[1]), default_rng(warp[0])))
        if not all(controls.are_different(forms[other], forms[-1]) for other in identity.unlike):
            return None
    sprites: list[Sprite] = []
    for number in plan.identity_of:
        form = forms[number]
        sprites.append(controls.copy(form, "origin", sprites, rng) if controls.inexact else form)
    return sprites


def rebuilt(base: BaseTrial, redraw: Redraw, level: float, rng: Generator) -> Rebuilt | None:
    """Return the changed trial, or None if the change cannot be made with the answer kept."""
    stream, trial = base
    plan, answer = plan_of(base), stream.compiled_answers[trial.label]
    for _ in range(_ATTEMPTS):
        try:
            sprites = redraw(base, level, rng)
        except Unusable:
            continue
        if sprites is None:
            continue
        moved, scenes = False, []
        for image, old in enumerate(trial.scenes):
            scene = _placed(base, image, sprites, plan, rng)
            if not scene or stream.rival(answer, scene):
                break
            by_name = {item.name: item for item in scene}
            scenes.append(tuple(by_name[item.name] for item in old))
            moved |= [item.position for item in old] != [item.position for item in scenes[-1]]
        else:
            objects, choices = stream.shown(scenes)
            return Rebuilt(replace(trial, objects=objects, _choices=choices), moved)
    return None


def _placed(
    base: BaseTrial, image: int, sprites: Sequence[Sprite], plan: Plan, rng: Generator
) -> list[SceneObject] | None:
    """Keep each object where it was if the task allows, and otherwise move it as little as will do."""
    layout, scene = base.stream.layout, list[SceneObject]()
    for old, sprite, place, step in zip(base.objects(image), sprites, layout.places, plan.steps, strict=True):
        for attempt in range(_MOVES):
            dx, dy = rng.integers(-(reach := (attempt + 3) // 4), reach + 1, 2).tolist()
            item = SceneObject(old.name, old.identity, sprite, old._x + dx, old._y + dy)
            if (
                any(within(item, region) for region in place.regions)
                and not any(clash(scene[k], item, layout.gap, may_nest) for k, may_nest in step.neighbours)
                and all(check.holds([*scene, item]) for check in step.checks)
            ):
                scene.append(item)
                break
        else:
            return None
    return scene
