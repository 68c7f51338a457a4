"""Scenes whose objects may lie anywhere in their places, and so can be placed again with no checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.scenes.answers import Plan
from cogrel.stimuli.scenes.checks import SAMENESS
from cogrel.stimuli.scenes.layout import Box, Layout
from cogrel.stimuli.scenes.placement import Range, anchor_range
from cogrel.stimuli.trial import SceneObject


def may_be_loose(layout: Layout, plans: Sequence[Plan]) -> bool:
    """Tell whether a task gives each object one place, and has no relation that depends on positions."""
    placed_alone = not layout.counts_vary and all(len(spot.regions) == 1 for spot in layout.places)
    checks = (check for plan in plans for check in plan.checks)
    return placed_alone and all(check.relation.name in SAMENESS or check.attribute for check in checks)


@dataclass(frozen=True, slots=True)
class LooseScene:
    """Objects at the first anchors of their ranges, which no position in those ranges can bring together."""

    objects: list[SceneObject]
    ranges: list[Range]

    def placed(self, images: Sequence[Sequence[int]], rng: Generator) -> list[list[SceneObject]]:
        """Return the objects with these indices, for each image, as `place` would from the same numbers."""
        scenes = []
        for indices, shares in zip(
            images, rng.random((len(images), len(self.objects), 2)).tolist(), strict=True
        ):
            scene = []
            for k in indices:
                item, (x, y, n_x, n_y), (across, down) = self.objects[k], self.ranges[k], shares[k]
                x, y = x + int(across * n_x), y + int(down * n_y)
                scene.append(SceneObject(item.name, item.identity, item._sprite, x, y))
            scenes.append(scene)
        return scenes


class LooseTrial(NamedTuple):
    """A trial before its objects are placed. `images` has the indices of the objects of each image."""

    number: int
    label: int
    case: str
    scene: LooseScene
    images: list[list[int]]


def loose_scene(layout: Layout, plan: Plan, sprites: Sequence[Sprite]) -> LooseScene | None:
    """Return None if `place` could reject any position of these sprites, in a task that `may_be_loose`."""
    objects: list[SceneObject] = []
    ranges: list[Range] = []
    reaches: list[Box] = []
    for spot, sprite, identity, step in zip(
        layout.places, sprites, plan.identity_of, plan.steps, strict=True
    ):
        x, y, n_x, n_y = span = anchor_range(spot, spot.regions[0], sprite)
        if n_x < 1 or n_y < 1 or sprite.attributes.keys() & {"spread", "density"}:
            return None
        left, top = x + sprite.left, y + sprite.top
        reach = left, top, left + n_x - 1 + sprite.width, top + n_y - 1 + sprite.height
        if not all(_apart(reach, reaches[k], layout.gap) for k, _ in step.neighbours):
            return None
        objects.append(SceneObject(spot.name, identity, sprite, x, y))
        if not all(check.holds(objects) for check in step.checks):
            return None
        ranges.append(span)
        reaches.append(reach)
    return LooseScene(objects, ranges)


def _apart(a: Box, b: Box, gap: int) -> bool:
    return a[0] >= b[2] + gap or b[0] >= a[2] + gap or a[1] >= b[3] + gap or b[1] >= a[3] + gap
