"""A check is one relation, applied to particular objects of a task."""

import inspect
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cogrel._support.errors import MissingLibrary
from cogrel._support.plugins import describe_failure
from cogrel.specs.source import Location
from cogrel.stimuli.families.parameters import Sampler
from cogrel.stimuli.registry import Construction, RegisteredFunction
from cogrel.stimuli.relations.dimensions import DIMENSIONS, SHAPE, Kind
from cogrel.stimuli.rendering.raster import Unusable
from cogrel.stimuli.trial import SceneObject

UNSHARED = "no-shared-objects"
SAMENESS = ("same", "different", UNSHARED)
"""The relations that say only which objects are copies."""


@dataclass(frozen=True)
class Check:
    """Its objects are given by their indices in the layout. A group's attributes are its first member's."""

    relation: RegisteredFunction
    objects: tuple[int, ...]
    arguments: dict[str, Any]
    text: str
    location: Location
    negated: bool = False
    dimension: str = ""
    may_lack: bool = False
    """Whether it names members that their group has only in some trials."""

    @property
    def construction(self) -> Construction:
        return self.relation.construction

    @property
    def key(self) -> tuple[str, tuple[int, ...], str]:
        """What it is about, whether or not it is negated."""
        return self.relation.name, self.objects, repr(self.arguments)

    @property
    def content(self) -> list[Any]:
        name = f"not {self.relation.name}" if self.negated else self.relation.name
        content = [name, self.relation.origin, self.objects, repr(self.arguments)]
        return [*content, self.dimension] if self.dimension else content

    @property
    def attribute(self) -> str:
        """The attribute that it is about, or an empty text."""
        return "" if self.dimension in ("", SHAPE) else DIMENSIONS[self.dimension].attribute

    @cached_property
    def _fewest(self) -> int:
        parameters = inspect.signature(self.relation.function).parameters.values()
        return sum(each.kind < each.VAR_POSITIONAL and each.default is each.empty for each in parameters)

    def without(self, absent: Container[int]) -> "Check | None":
        """Return what it says of the objects that are there, or None if they are too few for it."""
        objects = tuple(index for index in self.objects if index not in absent)
        return replace(self, objects=objects, may_lack=False) if len(objects) >= self._fewest else None

    def holds(self, scene: Sequence[SceneObject]) -> bool:
        items = [scene[k] for k in self.objects]
        if self.may_lack:
            items = [item for item in items if not item._sprite.is_absent]
            if len(items) < self._fewest:
                return True
        return bool(self.call(self.relation.function, *items)) != self.negated

    def where(self, scene: Sequence[SceneObject]) -> Any:
        """Return a mask of the positions where it holds, when one object's coordinates are arrays."""
        function = self.construction.where or self.relation.function
        return np.not_equal(self.call(function, *[scene[k] for k in self.objects]), self.negated)

    def call(self, function: Any, *leading: Any) -> Any:
        try:
            return function(*leading, **self.arguments)
        except (Unusable, MissingLibrary):
            raise
        except Exception as error:
            raise self.location.error(f"{self.text} cannot be checked: {describe_failure(error)}.") from error


def _compares(
    first: SceneObject,
    second: SceneObject,
    *others: SceneObject,
    kind: Kind,
    dimension: str,
    by: tuple[float, float] | None,
) -> bool:
    compared = DIMENSIONS[dimension]
    values = [item.attributes.get(compared.attribute) for item in (first, second, *others)]
    return None not in values and compared.holds(kind, list(compared.measured(values)), by)


def _has(first: SceneObject, *others: SceneObject, attribute: str, values: Sampler) -> bool:
    found = (item.attributes.get(attribute) for item in (first, *others))
    return all(value is not None and values.permits(value) for value in found)


COMPARES = RegisteredFunction("relation", "compares", _compares)
HAS = RegisteredFunction("relation", "has", _has)


def joined(n: int, links: Iterable[Sequence[int]]) -> list[int]:
    """Give each of `n` objects the lowest index among those that a chain of links joins it to."""
    heads = list(range(n))
    for link in links:
        linked = {heads[index] for index in link}
        heads = [min(linked) if head in linked else head for head in heads]
    return heads
