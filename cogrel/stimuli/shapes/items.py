"""An item is what an object is, whatever its pose, size or file format. Suites hold out items."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
import shapely
from PIL.Image import Image
from shapely import Geometry

from cogrel.stimuli.shapes.likeness import Look, near_copies

# Coordinates are often round numbers, which must not lie where rounding could go either way.
_STEPS = 1000 * 2**0.5


@dataclass(frozen=True, eq=False)
class Item:
    """Items are equal if their forms and facts are. `shared` also matches the near-copies of a picture."""

    form: Geometry | Image | Look | None
    """An outline at any size, an image, or the look of a picture's file."""
    facts: Hashable
    """Whatever else tells it apart, such as its colour."""

    @cached_property
    def _key(self) -> Hashable:
        if self.form is None or isinstance(self.form, Look):
            return self.form and self.form.pixels, self.facts
        if isinstance(self.form, Image):
            return blake2b(self.form.tobytes()).digest(), self.facts
        points = shapely.get_coordinates(self.form)
        points -= points.min(axis=0)
        steps = np.rint(points * (_STEPS / (points.max() or 1))).astype(np.int32)
        return self.form.geom_type, blake2b(steps.tobytes(), digest_size=16).digest(), self.facts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Item) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def shared(these: Iterable[Item], those: Iterable[Item]) -> set[Item]:
    """Return the items of `these` that are also among `those`, as they are or as near-copies."""
    ours, theirs = set(these), set(those)
    rest = [(item, item.form) for item in ours - theirs if isinstance(item.form, Look)]
    others = [item.form for item in theirs if isinstance(item.form, Look)]
    return ours & theirs | {rest[i][0] for i, _ in near_copies([look for _, look in rest], others)}
