"""Drawing objects from a family: a "first" object, and foils, which are objects that differ from it."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

from numpy.random import Generator, Philox

from cogrel._support.files import digest
from cogrel.specs.base import parse
from cogrel.specs.family import SIZE_SCALES, FamilySpec, Form, Size
from cogrel.specs.inheritance import overlay
from cogrel.specs.library import Document
from cogrel.specs.source import Map, placed
from cogrel.stimuli.families.controls import Controls, Poses
from cogrel.stimuli.families.identity import copies_among
from cogrel.stimuli.families.parameters import chooser
from cogrel.stimuli.families.variant import TRIES, VariantSampler, sprites_of
from cogrel.stimuli.registry import SHAPES
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.rendering.sprite import Canvas, Sprite
from cogrel.stimuli.shapes.items import Item
from cogrel.stimuli.shapes.likeness import Look

_SAMPLE = 256
_FOUND_IN_SAMPLE: dict[Hashable, bool] = {}
"""One command opens a family many times, so what a sample of it shows is remembered."""


class Drawn(NamedTuple):
    """An object as its family drew it, before any change that `up_to` declares."""

    sprite: Sprite
    variant: VariantSampler
    is_first: bool = True
    foil: "Drawn | None" = None
    """In a counterbalanced family, the other half of the pair that it was drawn with."""


class Family:
    """A family spec, compiled for one task's size and canvas."""

    def __init__(
        self,
        document: Document[FamilySpec],
        size: Size,
        scale: float,
        canvas: Canvas,
        own_shape: Map | None,
        poses: Poses,
        *,
        simple: bool,
    ) -> None:
        """`own_shape` holds the task's own shape parameters. `simple` redraws self-crossing outlines."""
        self.name, self.location = document.name, document.at("shape")
        base = document.data.without(*(FamilySpec.model_fields.keys() - {*Form.model_fields, "sizes"}))
        forms = [overlay(base, own or Map(base.location)) for own in document.data.get("variants") or [None]]
        variants = []
        for form in forms:
            declared = (form.get("sizes") or {}).get(size)
            data = form.without("sizes", "weight")
            data = _with_values(data if declared is None else overlay(data, declared), own_shape)
            factor = SIZE_SCALES[size] if declared is None else 1
            only = len(forms) == 1
            variants.append(VariantSampler(data, scale * factor, canvas, simple=simple, only_variant=only))
        weights = [float(variant.weight) for variant in document.spec.variants] or [1.0]
        self._variant = chooser(variants, weights)
        self.controls = Controls(document, poses)
        self._counterbalance = document.spec.counterbalance
        self.content = [[variant.content for variant in variants], weights]
        if self.controls.active or self._counterbalance:
            self.content.append([self.controls.content, self._counterbalance])
        self._variants = variants
        self._key = digest(self.content), canvas, simple, *(variant.entry.function for variant in variants)
        self._copies = copies_among(tuple(dict.fromkeys(k for v in variants for k in v.looks.values())))
        least = document.spec.least_difference
        self._controls_outlines = least is not None or self.controls.inexact or poses != Poses()
        self._any_difference_counts = least == 0
        self._can_coincide = any(variant.identity.can_coincide for variant in variants)
        self._can_coincide |= sum(bool(variant.looks) for variant in variants) > 1

    def items(self) -> set[Item] | None:
        """Return all its items, if they are picture files."""
        sets = [variant.identity.pictures() for variant in self._variants]
        return None if None in sets else {item for items in sets for item in items or ()}

    def copies(self, item: Item) -> set[Item]:
        """Return an item and, if it is a picture, its near-copies in other files."""
        looks = self._copies.get(item.form.pixels, ()) if isinstance(item.form, Look) else ()
        return {item, *(Item(look, item.facts) for look in looks)}

    def are_different(self, a: Sprite, b: Sprite) -> bool:
        """Tell whether two objects may be called different."""
        return self.controls.are_different(a, b) and not self._seen_as_one(a, b)

    def _seen_as_one(self, a: Sprite, b: Sprite) -> bool:
        if self._any_difference_counts or not (self._can_coincide or self._copies):
            return False
        identities = [variant.identity for variant in self._variants]
        if a.picture is None and b.picture is None:
            return not self._controls_outlines and any(identity.same_outline(a, b) for identity in identities)
        if a.picture is None or b.picture is None:
            return False
        if Item(b.item.form, a.item.facts) not in self.copies(a.item):
            return False
        # Items that are not files are told apart by their facts alone.
        return (a.item.form is not None or a.item == b.item) and all(k.same_picture(a, b) for k in identities)

    def had_false_foils(self) -> bool:
        """Tell whether the first release, which compared pixels, could call one object two different ones."""
        pairs = [(pixels, look.pixels) for pixels, looks in self._copies.items() for look in looks]
        if not self._any_difference_counts and any(self.controls.active or a != b for a, b in pairs):
            return True
        if not self._can_coincide or (self._controls_outlines and not any(v.looks for v in self._variants)):
            return False
        if (key := ("foils", self._key)) not in _FOUND_IN_SAMPLE:
            rng, sprites = Generator(Philox(key=0)), {}
            for sprite, variant, *_ in self._sample():
                sprites[sprite.key] = sprite
                if variant.rule is not None:
                    with suppress(Unusable):
                        foil = variant.partner(variant.rule(rng), [sprite], rng)
                        sprites[foil.key] = foil
            _FOUND_IN_SAMPLE[key] = any(
                self._seen_as_one(a, b) and self.controls.are_different(a, b)
                for a, b in combinations(sprites.values(), 2)
            )
        return _FOUND_IN_SAMPLE[key]

    def had_split_items(self) -> bool:
        """Tell whether the first release, which compared pixels, could take one item for several."""
        if any(variant.looks and variant.identity.poses_pictures for variant in self._variants):
            return True
        if any(pixels != look.pixels for pixels, looks in self._copies.items() for look in looks):
            return True
        if (key := ("items", self._key)) not in _FOUND_IN_SAMPLE:
            first: dict[Item, Sprite] = {}
            sprites = (drawn.sprite for drawn in self._sample())
            _FOUND_IN_SAMPLE[key] = any(first.setdefault(s.item, s).key != s.key for s in sprites)
        return _FOUND_IN_SAMPLE[key]

    def _sample(self) -> Iterator[Drawn]:
        rng = Generator(Philox(key=0))
        for _ in range(_SAMPLE):
            with suppress(Unusable):
                yield self.independent(rng)

    def independent(self, rng: Generator) -> Drawn:
        variant = self._variant(rng)
        return Drawn(variant.draw(rng), variant)

    def first(self, rng: Generator) -> Drawn:
        """Draw an object that need not differ from any other."""
        if not self._counterbalance:
            return self.independent(rng)
        # A pair is drawn even for a "same" trial, so that no single object gives the answer away.
        for _ in range(TRIES // 5):
            one = self.independent(rng)
            if other := self.different([one], rng):
                one, other = (one, other) if rng.random() < 0.5 else (other, one)
                return one._replace(is_first=True, foil=other._replace(is_first=False))
        raise Unusable("has no different partner to be counterbalanced with")

    def different(self, others: Sequence[Drawn], rng: Generator) -> Drawn | None:
        """Draw a foil for `others[0]` that differs from all `others`. Return None if none is found."""
        first, sprites = others[0], [other.sprite for other in others]
        if first.foil and self._accepts(first.foil.sprite, sprites[1:]):
            return first.foil
        if (rule := first.variant.rule) is not None:
            for _ in range(TRIES):
                partner = first.variant.partner(rule(rng), sprites, rng)
                if foil := self._finish(first.variant, partner, sprites, rng):
                    return foil
            # A family of mirror pairs has no third partner, so a larger set needs independent draws.
            if len(others) == 1 and first.is_first:
                return None
        for _ in range(TRIES):
            sprite, variant, *_ = self.independent(rng)
            if variant.rule is not None and not self._accepts(sprite, sprites):
                sprite = variant.partner(variant.rule(rng), [sprite], rng)
            if foil := self._finish(variant, sprite, sprites, rng):
                return foil
        return None

    def _finish(
        self, variant: VariantSampler, sprite: Sprite, others: list[Sprite], rng: Generator
    ) -> Drawn | None:
        foil = self.controls.matched(others[0], sprite, variant.anchor, rng)
        return Drawn(foil, variant, is_first=False) if foil and self._accepts(foil, others) else None

    def _accepts(self, sprite: Sprite, others: Sequence[Sprite]) -> bool:
        return all(self.are_different(other, sprite) for other in others)


def _with_values(form: Map, values: Map | None) -> Map:
    """Override a form's shape parameters with the task's, ignoring those that the shape does not take."""
    if not (values and (shape := parse(Form, form).shape)):
        return form
    (name,) = shape
    child = placed({"shape": {}}, values.location)
    child["shape"].locations[name] = values.location
    child["shape"][name] = values.without(*values.keys() - SHAPES.find(name, form.location).arguments.keys())
    return overlay(form, child)


def forget_samples() -> None:
    """Make families that are compiled from now on draw their objects again."""
    _FOUND_IN_SAMPLE.clear()
    sprites_of.cache_clear()
