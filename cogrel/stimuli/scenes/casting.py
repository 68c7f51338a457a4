"""Casting: drawing a sprite for each object of a trial, before the objects are placed."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import permutations
from typing import Any

from numpy.random import Generator

from cogrel._support.errors import CogrelError, suggest
from cogrel.specs.family import FamilySpec, Variant
from cogrel.specs.library import Document
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.families.controls import Poses, looks_turned
from cogrel.stimuli.families.family import Drawn, Family
from cogrel.stimuli.families.hold_out import Problems, Share
from cogrel.stimuli.families.parameters import Sampler
from cogrel.stimuli.families.pool import AtMost, Items, Pool
from cogrel.stimuli.families.variant import STYLE
from cogrel.stimuli.registry import SHAPES
from cogrel.stimuli.relations.dimensions import SHAPE
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.rendering.sprite import AbsentSprite, Sprite
from cogrel.stimuli.scenes.answers import Answer, Plan
from cogrel.stimuli.scenes.attributes import Values, own_samplers, own_scale, scale_for_area, with_attributes
from cogrel.stimuli.scenes.checks import Check
from cogrel.stimuli.scenes.dealing import Dealer, Levels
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
        self._layout, self._task_scale, self._absent = layout, task.spec.scale, AbsentSprite(layout.floor)
        samplers, tables = own_samplers(task, layout), dict[str, Levels]()
        plans = [plan for answer in answers for plan in answer.plans]
        self._dealers = {plan: Dealer(plan.checks, samplers, layout, tables) for plan in plans}
        checks = [check for plan in plans for check in plan.checks]
        self.attributes = {key for dealer in self._dealers.values() for own in dealer.samplers for key in own}
        """The attributes that the task gives any of its objects."""
        poses = _range_of(samplers, checks, self.attributes)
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

    def of_groups(self, plan: Plan, rng: Generator) -> list[Values]:
        """Draw the attributes of whole groups, such as their counts."""
        return self._dealers[plan].of_groups(rng)

    def sprites(
        self, plan: Plan, rng: Generator, number: int, deck: int, of_groups: Sequence[Values] = ()
    ) -> list[Sprite] | Obstacle:
        """Return a sprite for each object. With a hold-out, `number` and `deck` choose the items."""
        if self._mismatch:
            raise self._mismatch
        of_groups = of_groups or self.of_groups(plan, rng)
        present = [
            index
            for index, (place, values) in enumerate(zip(self._layout.places, of_groups, strict=True))
            if not place.may_be_absent or index - place.members[0] < values["count"]
        ]
        try:
            wanted = {plan.identity_of[index] for index in present}
            forms = self._dealt(plan, number, deck) if self._problems else self._drawn(plan, wanted, rng)
            if isinstance(forms, Obstacle):
                return forms
            sprites: dict[int, Sprite] = {}
            for index in present:
                form, variant, *_ = forms[plan.identity_of[index]]
                if self.controls.inexact:
                    form = self.controls.copy(form, variant.anchor, list(sprites.values()), rng)
                sprites[index] = form
            posed = self._posed(sprites, self._dealers[plan].of_objects(rng, of_groups))
        except Unusable as error:
            return Obstacle(self._family.location, f"an object {error}", "Check its size and style.")
        return posed if isinstance(posed, Obstacle) else _unseen_turn(plan, posed) or posed

    def _posed(self, sprites: dict[int, Sprite], attributes: Iterable[Values]) -> list[Sprite] | Obstacle:
        """Give each object its attributes, and put a stand-in where one is absent."""
        factors: dict[int, float] = {}
        if "area" in self.attributes:
            attributes = list(attributes)
            for members in {self._layout.places[k].members for k in sprites if "area" in attributes[k]}:
                group = [sprites[k] for k in members if k in sprites]
                scales = [
                    own_scale(sprites[k], attributes[k], self._task_scale) for k in members if k in sprites
                ]
                area = attributes[members[0]]["area"] * (self._task_scale * self._layout.floor.zoom) ** 2
                factors |= dict.fromkeys(members, scale_for_area(group, scales, area))
        posed: list[Sprite] = []
        drawn: dict[Hashable, Sprite] = {}
        for index, values in enumerate(attributes):
            sprite = sprites.get(index, self._absent)
            if values and not sprite.is_absent:
                if (key := (id(sprite), factors.get(index), *values.items())) not in drawn:
                    scale = own_scale(sprite, values, self._task_scale) * factors.get(index, 1)
                    try:
                        drawn[key] = with_attributes(sprite, values, scale)
                    except Unusable as error:
                        place, fix = (
                            self._layout.places[index],
                            "Check the attributes that it is given.",
                        )
                        return Obstacle(place.location, f"'{place.name}' {error}", fix)
                sprite = drawn[key]
            posed.append(sprite)
        return posed

    def _drawn(self, plan: Plan, wanted: set[int], rng: Generator) -> dict[int, Drawn] | Obstacle:
        forms: dict[int, Drawn] = {}
        for number in sorted(wanted):
            identity = plan.identities[number]
            source = self._sources[identity.first]
            earlier = (k for k in identity.unlike if k in forms)
            unlike = [forms[k] for k in earlier if self._sources[plan.identities[k].first] is source]
            drawn = source.different(unlike, rng) if unlike else source.first(rng)
            if drawn is None:
                return self._alike(plan, number)
            forms[number] = drawn
        return forms

    def _dealt(self, plan: Plan, number: int, deck: int) -> dict[int, Drawn] | Obstacle:
        assert self._problems is not None
        forms = self._problems.deal(len(plan.identities), number, deck)
        for k, identity in enumerate(plan.identities):
            unlike = [forms[j].sprite for j in identity.unlike]
            if not all(self.are_different(other, forms[k].sprite) for other in unlike):
                return self._alike(plan, k)
        return dict(enumerate(forms))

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


def _range_of(samplers: Sequence[dict[str, Sampler]], checks: Sequence[Check], attributes: set[str]) -> Poses:
    """Return the ways in which the task itself lets copies differ, and which therefore make no foil."""
    turns, scales = (
        [bound for own in samplers for bound in (own[key].bounds if key in own else [neutral])]
        for key, neutral in (("rotation", 0), ("scale", 1))
    )
    reflects = any(check.construction.redraw for check in checks)
    by_shape = any(check.dimension == SHAPE for check in checks)
    styles = {"colour": ["colour"], "texture": ["fill"]}
    # Between a turned object and a turned mirror image, the range of the turns no longer bounds the angle.
    any_turn = reflects or by_shape or "orientation" in attributes or {"mirror", "rotation"} <= attributes
    return Poses(
        turn=180 if any_turn else max(turns) - min(turns),
        scale_ratio=max(scales) / min(scales),
        mirror=reflects or "mirror" in attributes,
        any_size=by_shape or not attributes.isdisjoint({"size", "area"}),
        styles=frozenset(STYLE if by_shape else (key for name in attributes for key in styles.get(name, ()))),
    )


def _unseen_turn(plan: Plan, sprites: Sequence[Sprite]) -> Obstacle | None:
    """Return an obstacle if two orientations are called different, yet an object looks the same in both."""
    for check in plan.checks:
        if check.dimension == "orientation" and check.arguments.get("kind") == "different":
            for a, b in permutations([sprites[k] for k in check.objects if not sprites[k].is_absent], 2):
                if not looks_turned(a.original, b.attributes["orientation"] - a.attributes["orientation"]):
                    cause = f"{check.text} cannot be seen, because an object looks the same when it is turned"
                    return Obstacle(check.location, cause, "Use other angles, or a less symmetrical family.")
    return None
