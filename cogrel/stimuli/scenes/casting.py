"""Casting: drawing a sprite for each object of a trial, before the objects are placed."""

from collections.abc import Sequence
from typing import Any

from numpy.random import Generator

from cogrel._support.errors import CogrelError, suggest
from cogrel.specs.family import FamilySpec, Variant
from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.controls import Poses
from cogrel.stimuli.families.family import Drawn, Family
from cogrel.stimuli.families.hold_out import Problems, Share
from cogrel.stimuli.families.parameters import Sampler, samplers
from cogrel.stimuli.families.pool import AtMost, Items, Pool
from cogrel.stimuli.families.variant import TRANSFORMS
from cogrel.stimuli.registry import SHAPES
from cogrel.stimuli.rendering.changes import Change, changed
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.scenes.answers import Answer, Plan
from cogrel.stimuli.scenes.layout import Layout
from cogrel.stimuli.scenes.placement import Obstacle
from cogrel.stimuli.shapes.items import Item


class Cast:
    """Gives each object of a task a sprite from a family, or from a limited set of its items."""

    def __init__(
        self,
        task: Document[TaskSpec],
        family: Document[FamilySpec],
        layout: Layout,
        answers: Sequence[Answer],
        items: Items | Share | None,
        seed: int,
    ) -> None:
        self._poses = [_own_pose(task, place.group) for place in layout.places]
        checks = [check for answer in answers for plan in answer.plans for check in plan.checks]
        poses = _range_of(self._poses, reflects=any(check.construction.redraw for check in checks))
        # Only an outline that does not cross itself has a clear inside.
        simple = any(check.construction.allows for check in checks)
        shapes = [_own_shape(task, place.group) for place in layout.places]
        kinds = {
            text: Family(family, task.spec.size, task.spec.scale, layout.floor, shape, poses, simple=simple)
            for text, shape in {repr(shape): shape for shape in shapes}.items()
        }
        # Raised only when drawing, because `validate` opens a task with several families to try them.
        self._mismatch = _unfit_for_camera(task, family) if task.spec.camera else None
        self._family = first = next(iter(kinds.values()))
        self.controls = first.controls
        self.content = [kind.content for kind in kinds.values()] if len(kinds) > 1 else first.content
        sources: dict[str, Family | Pool] = {
            text: Pool(kind, items, seed) if isinstance(items, Items) else kind
            for text, kind in kinds.items()
        }
        self._sources = [sources[repr(shape)] for shape in shapes]
        self._problems = (
            Problems(first, items, seed, task.at("objects")) if isinstance(items, Share) else None
        )
        if self._problems and len(kinds) > 1:
            raise task.at("objects").error(
                "A suite's `hold_out` needs one set of items, but these objects differ in `shape`. "
                "Use `scale`, or another suite."
            )
        self._kinds = list(kinds.values())
        self.corrections = []
        """How its trials differ from the first release's wrong ones. This changes a key, and not a seed."""
        if any(kind.had_false_foils() for kind in self._kinds):
            self.corrections.append("foils")
        if items and not isinstance(items, AtMost) and any(kind.had_split_items() for kind in self._kinds):
            self.corrections.append("items")

    def items(self) -> set[Item] | None:
        """Return the items that its trials are made from, if they can be listed."""
        if self._problems:
            return {drawn.sprite.item for drawn in self._problems.items()}
        sets = [each.shown() if isinstance(each, Pool) else each.items() for each in set(self._sources)]
        return None if None in sets else {item for items in sets for item in items or ()}

    def are_different(self, a: Sprite, b: Sprite) -> bool:
        """Tell whether two objects, as their family drew them, may be called different."""
        return self._family.are_different(a, b)

    def sprites(self, plan: Plan, rng: Generator, number: int, deck: int) -> list[Sprite] | Obstacle:
        """Return a sprite for each object. With a hold-out, `number` and `deck` choose the items."""
        if self._mismatch:
            raise self._mismatch
        try:
            forms = self._dealt(plan, number, deck) if self._problems else self._drawn(plan, rng)
            if isinstance(forms, Obstacle):
                return forms
            if self.controls.inexact:
                sprites: list[Sprite] = []
                for form, variant, *_ in (forms[identity] for identity in plan.identity_of):
                    sprites.append(self.controls.copy(form, variant.anchor, sprites, rng))
            else:
                sprites = [forms[identity].sprite for identity in plan.identity_of]
            return [_posed(sprite, pose, rng) for sprite, pose in zip(sprites, self._poses, strict=True)]
        except Unusable as error:
            return Obstacle(self._family.location, f"an object {error}", "Check its size and style.")

    def _drawn(self, plan: Plan, rng: Generator) -> list[Drawn] | Obstacle:
        forms: list[Drawn] = []
        for identity in plan.identities:
            source = self._sources[identity.first]
            unlike = [forms[k] for k in identity.unlike if self._sources[plan.identities[k].first] is source]
            drawn = source.different(unlike, rng) if unlike else source.first(rng)
            if drawn is None:
                return self._alike(plan, len(forms))
            forms.append(drawn)
        return forms

    def _dealt(self, plan: Plan, number: int, deck: int) -> list[Drawn] | Obstacle:
        assert self._problems is not None
        forms = self._problems.deal(len(plan.identities), number, deck)
        for k, identity in enumerate(plan.identities):
            unlike = [forms[j].sprite for j in identity.unlike]
            if not all(self.are_different(other, forms[k].sprite) for other in unlike):
                return self._alike(plan, k)
        return forms

    def _alike(self, plan: Plan, identity: int) -> Obstacle:
        check = plan.identities[identity].check
        assert check is not None
        cause = f"{check.text} fails because the family's objects look the same"
        fix = f"Give it more variety, or check its rules ({self._family.location})."
        return Obstacle(check.location, cause, fix, drawn=identity)


def _unfit_for_camera(task: Document[TaskSpec], family: Document[FamilySpec]) -> CogrelError | None:
    spec = family.spec
    kinds: list[FamilySpec | Variant] = [spec, *spec.variants]
    forms = [form for kind in kinds for form in (kind, kind.sizes.get(task.spec.size))]
    if others := {name for form in forms if form for name in form.shape or ()} - {"solid"}:
        return task.at("camera").error(
            f"A camera shows only the shape `solid`, and the family '{family.name}' has `{min(others)}`. "
            "Use a family such as clevr-art/train, or `suite: clevr-art`."
        )
    if "noise" in spec.up_to:
        return family.at("up_to", "noise").error("A camera cannot show a warped solid. Remove 'noise'.")
    return None


def _own_shape(task: Document[TaskSpec], group: str) -> Any:
    if not task.spec.objects[group].shape:
        return None
    shape = task.data["objects"][group]["shape"]
    known = {name for entry in SHAPES for name in entry.arguments}
    if unknown := shape.keys() - known:
        name = unknown.pop()
        hint = suggest(name, sorted(known))
        raise shape.locations[name].error(f"No shape has a parameter '{name}'. {hint}")
    return shape


def _own_pose(task: Document[TaskSpec], group: str) -> dict[str, Sampler]:
    slot = task.spec.objects[group]
    given = {key: value for key in ("scale", "rotation") if (value := getattr(slot, key)) is not None}
    return samplers(given, TRANSFORMS, task.data, ("objects", group), "an object")


def _range_of(poses: Sequence[dict[str, Sampler]], *, reflects: bool) -> Poses:
    turns, scales = (
        [bound for pose in poses for bound in (pose[key].bounds if key in pose else [neutral])]
        for key, neutral in (("rotation", 0), ("scale", 1))
    )
    return Poses(180 if reflects else max(turns) - min(turns), max(scales) / min(scales), reflects)


def _posed(sprite: Sprite, pose: dict[str, Sampler], rng: Generator) -> Sprite:
    if not pose:
        return sprite
    drawn = {key: sampler.draw(rng) for key, sampler in pose.items()}
    result = changed(sprite, Change(**drawn), rng)
    result.form, result.values = sprite.original, result.values | {"pose": drawn}
    return result
