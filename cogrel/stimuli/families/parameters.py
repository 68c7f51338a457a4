"""Samplers for a spec's parameters, whether fixed or random, with every value checked against its type."""

import colorsys
import math
from bisect import bisect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from numpy.random import Generator

from cogrel._support.console import progress, say
from cogrel._support.errors import suggest
from cogrel._support.files import file_digest
from cogrel.specs.colour import PALETTE
from cogrel.specs.distribution import Distribution
from cogrel.specs.source import Location, Map, locate
from cogrel.stimuli.registry import Argument
from cogrel.stimuli.shapes.image_files import PICTURE_SUFFIXES, files_in, image_file, is_picture, version_of
from cogrel.stimuli.shapes.likeness import Look
from cogrel.stimuli.shapes.outlines import SVG_SUFFIXES, svg_file

T = TypeVar("T")
_MOST_LISTED = 1024
_VIVID = 204


@dataclass(frozen=True, repr=False)
class Sampler:
    """Draws one parameter.

    Every draw is made from `Generator.random`, because NumPy may change its other methods' streams.
    """

    draw: Callable[[Generator], Any]
    varies: bool
    content: Any
    """All that determines the draws, as JSON-like data for seeds and keys. A file is given by its digest."""
    bounds: tuple[float, float] = (0, 0)
    """The lowest and highest values of a number."""
    continuous: bool = False
    looks: Mapping[Path, Look] = field(default_factory=dict)
    """The picture files that it chooses from."""
    options: Sequence[Any] = ()
    """Its values, if it has few enough to list."""
    chances: Sequence[float] = ()
    is_dealt: bool = False
    within: Callable[[Any], bool] | None = None
    """Tells whether a value is in its range, where its values are not listed."""

    def __repr__(self) -> str:
        return repr(self.content)

    def permits(self, value: Any) -> bool:
        return self.within(value) if self.within else value in self.options


def chooser(options: Sequence[T], weights: Sequence[float] | None = None) -> Callable[[Generator], T]:
    """Return a function that draws one of `options`. A lone option uses no random number."""
    if len(options) == 1:
        return lambda rng: options[0]
    edges = list(accumulate(weights or [1] * len(options)))
    return lambda rng: options[bisect(edges, rng.random() * edges[-1])]


def samplers(
    given: Mapping[str, Any],
    arguments: Mapping[str, Argument],
    data: Map,
    keys: tuple[str | int, ...],
    owner: str,
    *,
    may_deal: bool = False,
) -> dict[str, Sampler]:
    """Return a sampler for each parameter written under `keys`."""
    result = {}
    for name in sorted(given):
        location = locate(data, (*keys, name))
        if name not in arguments:
            misplaced = name in ("line_width", "colour", "fill") and keys[0] == "shape"
            hint = "It goes under `style`." if misplaced else suggest(name, arguments)
            raise location.error(f"'{name}' is not a parameter of {owner}. {hint}")
        result[name] = _sampler(name, given[name], arguments[name], location)
        if result[name].is_dealt and not may_deal:
            raise location.error("`deal` shares values out among a task's objects. Here, use `choice`.")
    return result


def _sampler(name: str, value: Any, argument: Argument, location: Location) -> Sampler:
    """Check every value that a parameter can take, and return its sampler."""
    if not isinstance(value, Distribution):
        return _choice(name, [value], None, argument, location)
    if value.choice is not None:
        return _choice(name, list(value.choice), value.weights, argument, location)
    if value.palette:
        argument.check(name, (0, 0, 0), location)
        return _choice(name, list(PALETTE[: value.palette]), None, argument, location)
    if value.deal:
        deck = _choice(name, list(value.deal), None, argument, location)
        return replace(deck, content=["deal", deck.content], is_dealt=True)
    if value.hue:
        low, high = value.hue
        hues = [low + step for step in range(min(360, int(high - low) + 1))]
        argument.check(name, (0, 0, 0), location)
        return _choice(name, list(map(_vivid, hues)), None, argument, location)
    content = value.model_dump(mode="json", exclude_none=True)
    if value.rgb:
        least, most = value.rgb
        argument.check(name, (least, least, most), location)
        span = most - least + 1
        return Sampler(
            lambda rng: tuple(least + int(rng.random() * span) for _ in range(3)),
            span > 1,
            content,
            within=lambda colour: least <= min(colour) and max(colour) <= most,
        )
    first, last = value.integer or value.uniform or (0, 0)
    argument.check(name, first, location)
    argument.check(name, last, location)
    unit = _unit(None if value.mode is None or first == last else (value.mode - first) / (last - first))
    if value.uniform:
        if not isinstance(argument.check(name, (first + last) / 2, location), float):
            raise location.error(f"'{name}' takes whole numbers. Use `integer` in place of `uniform`.")
        return Sampler(
            lambda rng: first + (last - first) * unit(rng),
            first < last,
            content,
            (first, last),
            continuous=first < last,
            within=lambda number: first <= number <= last,
        )
    step = value.step or 1
    count = int((last - first) // step + 1)
    listed = value.mode is None and count <= _MOST_LISTED
    return Sampler(
        lambda rng: first + step * int(unit(rng) * count),
        count > 1,
        content,
        (first, last),
        options=[first + step * k for k in range(count * listed)],
        chances=[1] * count if listed else (),
        within=lambda number: first <= number <= last and (number - first) % step == 0,
    )


def _vivid(hue: float) -> tuple[int, ...]:
    # Not at full brightness, at which yellow is lost on white.
    return tuple(round(_VIVID * channel) for channel in colorsys.hsv_to_rgb(hue % 360 / 360, 1, 1))


def _unit(peak: float | None) -> Callable[[Generator], float]:
    """Return a draw from [0, 1) that is uniform, or triangular around `peak`."""
    if peak is None:
        return lambda rng: rng.random()

    def triangular(rng: Generator) -> float:
        draw = rng.random()
        return math.sqrt(draw * peak) if draw < peak else 1 - math.sqrt((1 - draw) * (1 - peak))

    return triangular


def _choice(
    name: str, written: list[Any], weights: Sequence[float] | None, argument: Argument, location: Location
) -> Sampler:
    options: list[Any] = []
    chances: list[float] = []
    for item, weight in zip(written, weights or [1.0] * len(written), strict=True):
        value = argument.check(name, item, location)
        values = _files(value, argument.suffixes, location) if isinstance(value, Path) else [value]
        if weight:
            options += values
            chances += [weight / len(values)] * len(values)
    content, looks = [], {}
    if any(isinstance(option, Path) for option in options):
        with progress(f"Reading the files of '{name}'", len(options)) as advance:
            for option in options:
                if argument.suffixes == PICTURE_SUFFIXES:
                    text, looks[option], _ = image_file(option, trim=True)
                elif option and argument.suffixes == SVG_SUFFIXES:
                    text = svg_file(option).digest
                else:
                    text = file_content(option) if isinstance(option, Path) else repr(option)
                content.append(text)
                advance(1)
    else:
        content = [repr(option) for option in options]
    numbers = [option for option in options if isinstance(option, int | float)] or [0]
    bounds = min(numbers), max(numbers)
    return Sampler(
        chooser(options, chances),
        len(set(content)) > 1,
        [content, chances],
        bounds,
        looks=looks,
        options=options,
        chances=chances,
    )


def file_content(path: Path) -> str:
    """Return a file's digest. It is read again only if it has changed."""
    return _file_content(path, version_of(path))


@lru_cache(maxsize=200_000)
def _file_content(path: Path, version: Hashable) -> str:
    return file_digest(path)


@cache
def _say_once(message: str) -> None:
    """One command opens a family many times."""
    say(message)


def _files(written: Path, suffixes: tuple[str, ...], location: Location) -> list[Path]:
    path = (location.path.parent / written.expanduser()).absolute()
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise location.error(
            f"There is no file or folder {path}. Paths are relative to the spec that has them."
        )

    def wanted(file: Path) -> bool:
        if suffixes == PICTURE_SUFFIXES:
            return is_picture(file)
        return not suffixes or file.suffix.lower() in suffixes

    if (listing := files_in(path, wanted)).used:
        _say_once(listing.summary(path))
        return listing.used
    raise location.error(
        f"{path} holds no files that end in {', '.join(suffixes)}. Add some, or check the path."
    )
