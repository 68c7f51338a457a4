"""Which item each object of a variant is, and whether two objects would be seen as one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.random import Generator, Philox
from PIL import Image
from shapely import Geometry

from cogrel.specs.family import Different
from cogrel.stimuli.families.parameters import Sampler, file_content
from cogrel.stimuli.registry import RegisteredFunction
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.shapes.geometric import Length
from cogrel.stimuli.shapes.image_files import flattened
from cogrel.stimuli.shapes.items import Item
from cogrel.stimuli.shapes.likeness import Look, are_alike, near_copies

_POSE = {"rotation", "mirror"}
_STYLE = ("colour", "fill", "line_width")
_STANDARD_LENGTH = 32
_REMEMBERED_FORMS = 4096
# How far apart two outlines must lie to look different: in canvas units, or as a share of a small diagonal.
_VISIBLE = (0.5, 0.015)
_VISIBLY_TURNED = (2, 0.1)


class Identity:
    """Sorts a variant's parameters into those that decide what an object is, and its pose and size."""

    def __init__(
        self,
        entry: RegisteredFunction,
        samplers: Mapping[str, Sampler],
        rules: Sequence[Different],
        looks: Mapping[Path, Look],
        *,
        only_variant: bool,
    ) -> None:
        self._entry, self._looks, self._is_random = entry, looks, entry.takes("rng")
        self._lengths = [key for key, argument in entry.arguments.items() if argument.annotation == Length]
        # Several lengths decide a shape's proportions, and one decides only its size.
        self._sizes = {"scale", "size", *(self._lengths if len(self._lengths) == 1 else ())}
        self._incidental = _POSE | self._sizes
        self.poses = {key: samplers[key].content for key in self._incidental & samplers.keys()}
        """How its objects are turned and sized."""
        varying = {key for key, sampler in samplers.items() if sampler.varies}
        changes = [{*rule.vary, *rule.set, *(rule.swap or ())} for rule in rules]
        # A length by which a rule makes objects different, such as a rectangle's width, is part of an item.
        self._kept = sorted(set().union(*changes) & {*self._lengths} - {"size"})
        if only_variant and not self._is_random and varying <= self._incidental:
            # A family of one form, such as circles, can mean its items to differ only in size, or else pose.
            self._kept = sorted(varying & self._sizes or varying)
        self._in_rules = set().union(*changes, *(rule.redraw for rule in rules)) & self._incidental
        self._declared = self._in_rules | {*self._kept}
        continuous = {key for key, sampler in samplers.items() if sampler.continuous}
        always_differ = changes and all(keys - self._incidental - continuous for keys in changes)
        posed = (varying | self._declared) & _POSE
        self._outlines_can_coincide = bool(posed or continuous) and not always_differ
        self.poses_pictures = entry.takes("zoom") and bool((varying | self._declared) & self._incidental)
        self.can_coincide = self._outlines_can_coincide or self.poses_pictures
        """Whether two objects with other pixels could be seen as one, apart from near-copies of files."""
        rng = Generator(Philox(key=0))
        own_pose = {*_POSE, "scale"} & entry.arguments.keys() & varying
        self._standard_pose = {key: samplers[key].draw(rng) for key in sorted(own_pose)}
        self._forms: dict[str, Geometry] = {}

    def item(self, shape: Geometry | Image.Image, values: dict[str, Any]) -> Item:
        """Return the item of an object, given what its shape function returned for these values."""
        facts = [values[key] for key in self._kept]
        if isinstance(shape, Geometry):
            facts += [values[key] for key in (*_STYLE, "scramble", "split")]
            return Item(self._standard_form(shape, values), tuple(facts))
        if self._is_random:
            return Item(shape, tuple(facts))
        own = [values[key] for key in self._entry.arguments if key not in self._incidental]
        if self._looks:
            return Item(self._looks[values["source"]], tuple(facts))
        own = [file_content(value) if isinstance(value, Path) else repr(value) for value in own]
        return Item(None, (self._entry.name, *own, *facts))

    def pictures(self) -> set[Item] | None:
        """Return all its items, if they are picture files."""
        return {Item(look, ()) for look in self._looks.values()} if self._looks and not self._kept else None

    def _standard_form(self, shape: Geometry, values: dict[str, Any]) -> Geometry:
        """Draw a shape again at one size and pose, since a larger circle has more corners."""
        if self._is_random or not (self._lengths or self._standard_pose):
            return shape
        arguments = {key: values[key] for key in self._entry.arguments} | self._standard_pose
        longest = max((values[key] for key in self._lengths), default=1)
        arguments |= {key: round(values[key] / longest * _STANDARD_LENGTH, 9) for key in self._lengths}
        if self._entry.takes("zoom"):
            arguments["zoom"] = 1
        if (form := self._forms.get(key := repr(arguments))) is None:
            form = self._entry.function(**arguments)
            if len(self._forms) < _REMEMBERED_FORMS:
                self._forms[key] = form
        return form

    def same_picture(self, a: Sprite, b: Sprite) -> bool:
        """Tell whether two poses or sizes of one picture count as one object."""
        assert a.picture is not None and b.picture is not None
        if all(a.values.get(key) == b.values.get(key) for key in self._declared):
            return True
        if max(abs(a.width - b.width), abs(a.height - b.height)) > 1:
            return False
        one, other = (Look.of(flattened(Image.fromarray(pixels))) for pixels in (a.picture, b.picture))
        return are_alike(one, other)

    def same_outline(self, a: Sprite, b: Sprite) -> bool:
        """Tell whether two shapes coincide, as do two turned circles whose pixels differ only by rounding."""
        if not self._outlines_can_coincide or max(abs(a.width - b.width), abs(a.height - b.height)) > (
            2 * _VISIBLY_TURNED[0] * a.canvas.zoom + 2
        ):
            return False
        differing = {key for key, value in a.values.items() if value != b.values.get(key)}
        if a.solid or not differing.isdisjoint(_STYLE):
            return False
        only_turned = not self._is_random and differing <= _POSE - self._in_rules
        units, share = _VISIBLY_TURNED if only_turned else _VISIBLE
        corners = np.reshape([a.geometry.bounds, b.geometry.bounds], (2, 2, 2))
        sides = corners[:, 1] - corners[:, 0]
        least = min(units * a.canvas.zoom, share * float(np.hypot(*sides[0])))
        if not least or np.abs(sides[0] - sides[1]).max() > 2 * least:
            return False
        move = corners[0].mean(axis=0) - corners[1].mean(axis=0)
        pair = [a.geometry, shapely.transform(b.geometry, lambda xy: xy + move)]
        outlines = shapely.segmentize(shapely.simplify(pair, least / 10), 8 * least)
        # GEOS 3.11.1 gives wrong distances to a ring. WKB has no rings, and so makes each a closed line.
        one, other = shapely.from_wkb(shapely.to_wkb(outlines))
        return bool(shapely.hausdorff_distance(one, other) < least)


@lru_cache(maxsize=16)
def copies_among(looks: tuple[Look, ...]) -> dict[bytes, set[Look]]:
    """Return the near-copies of each picture that has any, by the digest of its pixels."""
    copies = defaultdict(set)
    for i, j in near_copies(looks, looks):
        if i != j:
            copies[looks[i].pixels].add(looks[j])
    return dict(copies)
