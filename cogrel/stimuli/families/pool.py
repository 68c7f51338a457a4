"""A pool is a limited set of training objects ("items"), as used with animals. Other objects are novel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from numpy.random import Generator, Philox

from cogrel._support.files import digest
from cogrel.stimuli.families.family import Drawn, Family
from cogrel.stimuli.families.variant import TRIES
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.shapes.items import Item


@dataclass(frozen=True)
class Items:
    """Selects the first `count` items of a family or, if `novel`, every item but those."""

    count: int
    novel: bool = False


class AtMost(Items):
    """Selects up to `count` objects for shaping. Nothing is held out, so another pose is another object."""


class Pool:
    """Stands in for `Family`, drawing from a pool or from outside it. A foil is simply another item."""

    def __init__(self, family: Family, items: Items, seed: int | tuple[int, int]) -> None:
        self._family, self._wanted, self._seed = family, items, seed

    @cached_property
    def items(self) -> list[Drawn]:
        """The pool's items. Their order is the same for every split and count, so pools are nested."""
        rng = Generator(Philox(key=int(digest([self._family.content, self._seed])[:32], 16)))
        found: dict[object, Drawn] = {}
        taken: set[Item] = set()
        count = self._wanted.count
        for _ in range(TRIES * count):
            drawn = self._family.independent(rng)
            if isinstance(self._wanted, AtMost):
                found.setdefault(drawn.sprite.key, drawn)
            elif drawn.sprite.key not in found and drawn.sprite.item not in taken:
                found[drawn.sprite.key] = drawn
                taken |= self._family.copies(drawn.sprite.item)
            if len(found) == count:
                return list(found.values())
        if isinstance(self._wanted, AtMost):
            return list(found.values())
        raise self._family.location.error(
            f"The family '{self._family.name}' has only {len(found):,} distinct objects, "
            f"and the suite asks for {count:,}. Other poses, sizes or files of one object do not count. "
            "Use a richer family, or smaller `stages` or `hold_out`."
        )

    @cached_property
    def _taken(self) -> set[object]:
        sprites = [drawn.sprite for drawn in self.items]
        return {sprite.key for sprite in sprites}.union(*(self._family.copies(s.item) for s in sprites))

    def shown(self) -> set[Item] | None:
        """Return the items that it draws, if they can be listed."""
        if not self._wanted.novel:
            return {drawn.sprite.item for drawn in self.items}
        every = self._family.items()
        return every and every - self._taken

    def first(self, rng: Generator) -> Drawn:
        if not self._wanted.novel:
            return self.items[int(rng.random() * len(self.items))]
        for _ in range(TRIES):
            drawn = self._family.independent(rng)
            if drawn.sprite.key not in self._taken and drawn.sprite.item not in self._taken:
                return drawn
        raise Unusable(f"is hardly ever novel after {self._wanted.count:,} training items")

    def different(self, others: Sequence[Drawn], rng: Generator) -> Drawn | None:
        for _ in range(TRIES):
            item = self.first(rng)
            if all(self._family.are_different(other.sprite, item.sprite) for other in others):
                return item
        return None
