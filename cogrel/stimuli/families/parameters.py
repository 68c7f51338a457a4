"""Samplers for a spec's parameters, whether fixed or random, with every value checked against its type."""

import math
from bisect import bisect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from numpy.random import Generator

from cogrel._support.console import progress, say
from cogrel._support.errors import suggest
from cogrel._support.files import file_digest
from cogrel.specs.distribution import Distribution
from cogrel.specs.source import Location, Map, locate
from cogrel.stimuli.registry import Argument
from cogrel.stimuli.shapes.image_files import PICTURE_SUFFIXES, files_in, image_file, is_picture, version_of
from cogrel.stimuli.shapes.likeness import Look
from cogrel.stimuli.shapes.outlines import SVG_SUFFIXES, svg_file

T = TypeVar("T")


@dataclass(frozen=True)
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
    return result


def _sampler(name: str, value: Any, argument: Argument, location: Location) -> Sampler:
    """Check every value that a parameter can take, and return its sampler."""
    if not isinstance(value, Distribution):
        return _choice(name, [value], None, argument, location)
    if value.choice is not None:
        return _choice(name, list(value.choice), value.weights, argument, location)
    content = value.model_dump(mode="json", exclude_none=True)
    if value.rgb:
        low, high = value.rgb
        argument.check(name, (low, low, high), location)
        span = high - low + 1
        return Sampler(lambda rng: tuple(low + int(rng.random() * span) for _ in range(3)), span > 1, content)
    first, last = value.integer or value.uniform or (0, 0)
    argument.check(name, first, location)
    argument.check(name, last, location)
    unit = _unit(None if value.mode is None or first == last else (value.mode - first) / (last - first))
    if value.uniform:
        if not isinstance(argument.check(name, (first + last) / 2, location), float):
            raise location.error(f"'{name}' takes whole numbers. Use `integer` in place of `uniform`.")
        varies = first < last
        return Sampler(lambda rng: first + (last - first) * unit(rng), varies, content, (first, last), varies)
    step = value.step or 1
    count = (last - first) // step + 1
    return Sampler(lambda rng: first + step * int(unit(rng) * count), count > 1, content, (first, last))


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
    return Sampler(chooser(options, chances), len(set(content)) > 1, [content, chances], bounds, looks=looks)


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
