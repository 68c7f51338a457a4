"""A variant is one kind of object in a family: a shape, its parameters, and the rules for its foils."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

from numpy.random import Generator
from PIL.Image import Image
from pydantic import Field
from shapely import Geometry, LinearRing

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import digest
from cogrel._support.plugins import describe_failure
from cogrel.specs.base import parse
from cogrel.specs.colour import Colour
from cogrel.specs.family import Different, Form
from cogrel.specs.source import Map, locate
from cogrel.stimuli.families.identity import Identity
from cogrel.stimuli.families.parameters import Sampler, chooser, samplers
from cogrel.stimuli.registry import REQUIRED, SHAPES, Argument
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.rendering.sprite import Canvas, Sprite

TRANSFORMS = {
    "rotation": Argument(float, 0, "Degrees by which the shape is turned anticlockwise."),
    "mirror": Argument(bool, False, "Whether the shape is mirrored from left to right, before it is turned."),
    "scale": Argument(Annotated[float, Field(gt=0, le=100)], 1, "A factor by which its size is multiplied."),
    "scramble": Argument(
        Annotated[float, Field(ge=0, le=4)],
        0,
        "Cuts the shape into quadrants, and moves each outward by a random distance of up to so many radii.",
    ),
    "split": Argument(
        Annotated[float, Field(ge=0, le=64)],
        0,
        "Cuts the shape into quadrants, and moves each outward by this distance along both axes.",
    ),
}
"""The parameters that every shape takes, unless it has one of the same name."""
STYLE = {
    "line_width": Argument(Annotated[float, Field(ge=0, le=256)], 1, "The width of the outline."),
    "colour": Argument(Colour, (0, 0, 0), "The colour of the outline, and of the inside if it is filled."),
    "fill": Argument(bool, False, "Whether the inside is filled."),
}
_REMEMBERED_SPRITES = 4096
TRIES = 50


@dataclass(frozen=True)
class _Rule:
    spec: Different
    assigned: dict[str, Sampler]


@lru_cache(maxsize=16)
def sprites_of(content: str, canvas: Canvas) -> dict[Any, Sprite]:
    """Return the sprite cache of one variant, which is shared by the streams of every split and seed."""
    return {}


class VariantSampler:
    """Draws and renders the objects of one variant."""

    def __init__(self, data: Map, scale: float, canvas: Canvas, *, simple: bool, only_variant: bool) -> None:
        form = parse(Form, data)
        if form.shape is None:
            raise data.location.error("'shape' is missing. Add one, such as `shape: {polygon: {sides: 5}}`.")
        ((name, given),) = form.shape.items()
        self.location = locate(data, ("shape", name))
        self.entry = entry = SHAPES.find(name, self.location)
        self.canvas, self.scale, self.anchor = canvas, scale * canvas.zoom, form.anchor
        self.padding = round(form.padding * self.scale)
        self._takes_rng, self._takes_zoom = entry.takes("rng"), entry.takes("zoom")
        self._redraws = TRIES if simple and self._takes_rng else 0

        self._arguments = TRANSFORMS | entry.arguments | STYLE
        self._samplers = samplers(given, TRANSFORMS | entry.arguments, data, ("shape", name), entry.name)
        self._samplers |= samplers({**entry.style, **form.style}, STYLE, data, ("style",), "style")
        self._defaults = {key: argument.default for key, argument in self._arguments.items()}
        for key, default in self._defaults.items():
            if default is REQUIRED and key not in self._samplers:
                raise self.location.error(f"{entry.name} needs '{key}'. Add it.")
        # A shape's own parameter replaces the transform of the same name.
        self._neutral = {key: TRANSFORMS[key].default for key in TRANSFORMS.keys() & entry.arguments.keys()}
        self._draws = [(key, self._samplers[key].draw) for key in sorted(self._samplers)]

        rules = [self._rule(rule, data, index) for index, rule in enumerate(form.different or ())]
        self.rule = chooser(rules) if rules else None
        self._swaps = [rule.spec.swap for rule in rules if rule.spec.swap]
        assigned = [sampler for rule in rules for sampler in rule.assigned.values()]
        self.looks = {f: look for s in (*self._samplers.values(), *assigned) for f, look in s.looks.items()}
        self.identity = Identity(
            entry, self._samplers, form.different or (), self.looks, only_variant=only_variant
        )
        self.content = {
            "shape": [entry.name, entry.origin],
            "parameters": {key: item.content for key, item in self._samplers.items()},
            "different": [
                [r.spec.vary, r.spec.redraw, r.spec.swap, {k: s.content for k, s in r.assigned.items()}]
                for r in rules
            ],
            "placement": [form.anchor, float(form.padding), float(scale)],
        }
        # A plug-in's code is not part of `content`, and may have changed.
        self._remembered = {} if entry.plugin else sprites_of(digest([self.content, only_variant]), canvas)

    def _rule(self, rule: Different, data: Map, index: int) -> _Rule:
        for key in ("vary", "redraw", "swap"):
            location = locate(data, ("different", index, key))
            for name in getattr(rule, key) or ():
                if name not in self._arguments:
                    raise location.error(f"There is no parameter '{name}'. {suggest(name, self._arguments)}")
                if key == "vary" and not (name in self._samplers and self._samplers[name].varies):
                    raise location.error(
                        f"'{name}' has one value, so it cannot vary. Make it random, or use `set`."
                    )
        if rule.swap and len({str(self._arguments[name].annotation) for name in rule.swap}) > 1:
            raise locate(data, ("different", index, "swap")).error(
                "Only parameters of one type can be swapped."
            )
        assigned = samplers(rule.set, self._arguments, data, ("different", index, "set"), "the family")
        return _Rule(rule, assigned)

    def draw(self, rng: Generator) -> Sprite:
        values = self._defaults.copy()
        for _ in range(TRIES):
            for key, draw in self._draws:
                values[key] = draw(rng)
            # Swapping equal values makes no foil, so they would appear only in "same" pairs and be a cue.
            if not self._swaps or all(values[a] != values[b] for a, b in self._swaps):
                return self._render(values, rng)
        raise Unusable("has equal values for the parameters that a different one swaps")

    def partner(self, rule: _Rule, others: Sequence[Sprite], rng: Generator) -> Sprite:
        """Make a foil of `others[0]` by a rule. Varied values also avoid the other objects', if they can."""
        values, spec = others[0].values.copy(), rule.spec
        if spec.swap:
            a, b = spec.swap
            values[a], values[b] = values[b], values[a]
        for key in spec.redraw:
            if key in self._samplers:
                values[key] = self._samplers[key].draw(rng)
        for key in spec.vary:
            taken, draw = [other.values.get(key) for other in others], self._samplers[key].draw
            for attempt in range(TRIES**2):
                values[key] = draw(rng)
                if values[key] not in (taken if attempt < TRIES else taken[:1]):
                    break
            else:
                raise Unusable(f"hardly ever takes another '{key}'")
        for key, assigned in rule.assigned.items():
            values[key] = assigned.draw(rng)
        return self._render(values, rng)

    def _render(self, values: dict[str, Any], rng: Generator) -> Sprite:
        drawn = values | self._neutral if self._neutral else values
        if self._takes_rng or drawn["scramble"]:
            return self._new_sprite(values, drawn, rng)
        key = repr(tuple(values.values()))
        if (sprite := self._remembered.get(key)) is None:
            sprite = self._new_sprite(values, drawn, rng)
            if len(self._remembered) < _REMEMBERED_SPRITES and sprite.mask.size < 128 * 128:
                self._remembered[key] = sprite
        return sprite

    def _new_sprite(self, values: dict[str, Any], drawn: dict[str, Any], rng: Generator) -> Sprite:
        scale = self.scale * drawn["scale"]
        arguments = {key: values[key] for key in self.entry.arguments}
        if self._takes_rng:
            arguments["rng"] = rng
        if self._takes_zoom:
            arguments["zoom"] = scale
        try:
            shape = self.entry.function(**arguments)
            for _ in range(self._redraws):
                if not isinstance(shape, LinearRing) or shape.is_simple:
                    break
                shape = self.entry.function(**arguments)
            if not isinstance(shape, Geometry | Image):
                raise TypeError(
                    f"it returned {type(shape).__name__}, not a Shapely geometry or a Pillow image"
                )
            sprite = Sprite(shape, drawn, scale, self.anchor, self.canvas)
            sprite.item = self.identity.item(shape, values)
        except (CogrelError, Unusable):
            raise
        except Exception as error:
            raise self.location.error(
                f"{self.entry.name} cannot be drawn: {describe_failure(error)}."
            ) from error
        if drawn["scramble"] or drawn["split"]:
            sprite.scramble(drawn["scramble"], round(drawn["split"] * self.scale), rng)
        sprite.values, sprite.padding = values, self.padding
        return sprite
