"""`no-shared-objects`: finding the draws in which two groups have an object in common.

Groups are drawn as if the relation were not there, and a trial that breaks it is drawn again as a whole. So
each group still shows the family's own kind of difference, and none is left with the rarer objects.
"""

from collections.abc import Sequence
from functools import cached_property

from numpy.random import Generator, Philox

from cogrel._support.console import say
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.scenes.answers import Plan
from cogrel.stimuli.scenes.casting import Cast
from cogrel.stimuli.scenes.checks import Check
from cogrel.stimuli.scenes.placement import Obstacle

_SAMPLE, _ENOUGH = 100, 5


class Sharing:
    """Judges the sprites that a cast draws for a task's plans."""

    def __init__(self, cast: Cast, plans: Sequence[Plan], family: str) -> None:
        self._cast, self._family = cast, family
        self._plans = [plan for plan in plans if plan.unshared]

    def objection(self, plan: Plan, sprites: Sequence[Sprite]) -> Obstacle | None:
        if plan.unshared and (check := self._broken(plan, sprites, self._by_shape)):
            cause = f"{check.text} fails because the family has too few objects"
            return Obstacle(check.location, cause, "Give it more variety, or make the groups smaller.")
        return None

    def _broken(self, plan: Plan, sprites: Sequence[Sprite], by_shape: bool) -> Check | None:
        for check in plan.unshared.values():
            a, b = (sprites[index].original for index in check.objects)
            if a.is_absent or b.is_absent:
                continue
            if a.key == b.key or (by_shape and self._are_one(a, b)):
                return check
        return None

    def _are_one(self, a: Sprite, b: Sprite) -> bool:
        if self._cast.are_different(a, b):
            return False
        # Objects that are merely too alike to be foils of each other may be in different groups.
        controls = self._cast.controls
        return controls.are_different(a, b) or controls.are_one_object(a, b)

    @cached_property
    def _by_shape(self) -> bool:
        """Whether the family has enough shapes that `up_to` cannot turn into each other."""
        if not self._cast.controls.inexact or all(map(self._has_shapes_for, self._plans)):
            return True
        say(
            f"Warning: the family '{self._family}' has too few shapes to give each group its own. Groups "
            "share no copies, but their objects may differ only as its `up_to` lets copies differ."
        )
        return False

    def _has_shapes_for(self, plan: Plan) -> bool:
        rng, found = Generator(Philox(key=0)), 0
        for number in range(_SAMPLE):
            sprites = self._cast.sprites(plan, rng, number, 0)
            found += not (isinstance(sprites, Obstacle) or self._broken(plan, sprites, by_shape=True))
            if found == _ENOUGH:
                return True
        return False
