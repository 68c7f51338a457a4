"""A pool is a limited set of training objects ("items"), as used with animals. Other objects are novel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from numpy.random import Generator, Philox

from cogrel._support.files import digest
from cogrel.stimuli.families.family import Drawn, Family
from cogrel.stimuli.families.variant import TRIES
from cogrel.stimuli.rendering.raster import Unusable


@dataclass(frozen=True)
class Items:
    """Selects the first `count` distinct objects of a family or, if `novel`, every object but those."""

    count: int
    novel: bool = False


class AtMost(Items):
    """The same, but a family that has fewer objects gives all that it has."""


class Pool:
    """Stands in for `Family`, drawing from a pool or from outside it. A foil is simply another item."""

    def __init__(self, family: Family, items: Items, seed: int | tuple[int, int]) -> None:
        self._family, self._wanted, self._seed = family, items, seed

    @cached_property
    def items(self) -> list[Drawn]:
        """The pool's items. Their order is the same for every split and count, so pools are nested."""
        rng = Generator(Philox(key=int(digest([self._family.content, self._seed])[:32], 16)))
        found: dict[object, Drawn] = {}
        count = self._wanted.count
        for _ in range(TRIES * count):
            item = self._family.independent(rng)
            found.setdefault(item.sprite.key, item)
            if len(found) == count:
                return list(found.values())
        if isinstance(self._wanted, AtMost):
            return list(found.values())
        raise self._family.location.error(
            f"The family '{self._family.name}' has only {len(found):,} distinct objects, "
            f"and the suite asks for {count:,}. Use a richer family, or smaller `stages` or `hold_out`."
        )

    @cached_property
    def _keys(self) -> set[object]:
        return {item.sprite.key for item in self.items}

    def first(self, rng: Generator) -> Drawn:
        if not self._wanted.novel:
            return self.items[int(rng.random() * len(self.items))]
        for _ in range(TRIES):
            if (item := self._family.independent(rng)).sprite.key not in self._keys:
                return item
        raise Unusable(f"is hardly ever novel after {self._wanted.count:,} training items")

    def different(self, others: Sequence[Drawn], rng: Generator) -> Drawn | None:
        for _ in range(TRIES):
            item = self.first(rng)
            if all(self._family.controls.are_different(other.sprite, item.sprite) for other in others):
                return item
        return None
