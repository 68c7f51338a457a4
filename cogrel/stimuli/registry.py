"""The registries of shapes and relations: the functions that specs refer to by name."""

import importlib
import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal, TypeVar, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.plugins import describe_failure
from cogrel.identity.keys import PluginCode
from cogrel.specs.base import explain
from cogrel.specs.library import is_built_in
from cogrel.specs.source import Location, standard_key

REQUIRED = inspect.Parameter.empty
_PARAMETERS = "\nParameters\n----------\n"
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Suffixes:
    """Marks a `Path` parameter: a folder given for it stands for its files with these endings."""

    endings: tuple[str, ...]


@dataclass(frozen=True)
class Argument:
    """A parameter that a spec may set."""

    annotation: Any
    default: Any = REQUIRED
    description: str = ""

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.annotation, config={"allow_inf_nan": False, "coerce_numbers_to_str": True})

    @property
    def suffixes(self) -> tuple[str, ...]:
        return next((part.endings for part in _parts(self.annotation) if isinstance(part, Suffixes)), ())

    def check(self, name: str, value: Any, location: Location) -> Any:
        """Return the value in its declared type."""
        try:
            return self.adapter.validate_python(value)
        except ValidationError as error:
            raise location.error(explain(error.errors()[0], f"'{name}'")) from None


def _parts(annotation: Any) -> list[Any]:
    return [annotation, *(part for argument in get_args(annotation) for part in _parts(argument))]


EACH = Argument(
    bool,
    False,
    "Pairs the members of the groups. For example, `inside: {objects: [small, large], each: true}` puts "
    "`small.1` in `large.1`, `small.2` in `large.2`, and so on.",
)
"""The parameter that every relation takes."""


def parameters_in(docstring: str) -> dict[str, str]:
    """Return the description of each parameter in a NumPy-style docstring."""
    entries = re.findall(r"^(\w+).*\n((?: .*\n?)+)", docstring.partition(_PARAMETERS)[2], re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in entries}


@dataclass(frozen=True, kw_only=True)
class Construction:
    """How placement makes a relation true. By default, it tries random positions until the relation holds."""

    broadcasts: bool = False
    """Whether the relation accepts arrays as one object's coordinates, to test all positions at once."""
    where: Callable[..., Any] | None = None
    """A separate function that tests all positions at once, for two objects."""
    arrange: Callable[..., Any] | None = None
    """A function of (canvas, number of objects, generator) that draws all the objects' anchors together."""
    redraw: Callable[..., Any] | None = None
    """A function that makes the later object's sprite from the earlier one's, as for a reflection."""
    pairwise: bool = False
    """Whether the relation holds for a group exactly when it holds for every pair."""
    allows: Literal["nesting", "contact"] | None = None
    restates: bool = False
    """Whether its function takes groups of objects' indices, and returns statements about attributes."""


@dataclass(frozen=True)
class RegisteredFunction:
    """A registered function. Its keyword-only parameters are what a spec may set."""

    noun: str
    name: str
    function: Callable[..., Any]
    style: Mapping[str, Any] = field(default_factory=dict)
    construction: Construction = field(default_factory=Construction)
    plugin: PluginCode | None = None
    gives_way: bool = False
    """Whether a plug-in may take its name. Older plug-ins may already use it."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # A worker reads specs too, and may never have run the code that registered this.
        if self.plugin:
            registry = SHAPES if self.noun == SHAPES.noun else RELATIONS
            registry._import_built_in()
            old = registry._entries.get(key := standard_key(self.name))
            if old is None or old.gives_way:
                registry._entries[key] = self

    @cached_property
    def arguments(self) -> dict[str, Argument]:
        hints = get_type_hints(self.function, include_extras=True)
        described = parameters_in(inspect.getdoc(self.function) or "")
        return {
            name: Argument(hints.get(name, Annotated[Any, None]), parameter.default, described.get(name, ""))
            for name, parameter in inspect.signature(self.function).parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY and name not in ("rng", "zoom")
        }

    @property
    def description(self) -> str:
        """Its docstring, without the list of parameters."""
        return (inspect.getdoc(self.function) or "").partition(_PARAMETERS)[0].strip()

    @property
    def origin(self) -> str | None:
        """What marks it in the content of a spec: None for a built-in, and never its code."""
        return self.plugin.name if self.plugin else None

    def takes(self, name: str) -> bool:
        return name in inspect.signature(self.function).parameters


class Registry:
    """Functions by name. The built-in ones register themselves when first needed."""

    def __init__(self, noun: str, *modules: str) -> None:
        self.noun = noun
        self._modules = modules
        self._entries: dict[str, RegisteredFunction] = {}
        self._built_in: dict[str, RegisteredFunction] = {}

    def register(
        self,
        name: str,
        style: Mapping[str, Any] | None = None,
        construction: Construction | None = None,
        *,
        gives_way: bool = False,
    ) -> Callable[[F], F]:
        def add(function: F) -> F:
            plugin = None
            if not function.__module__.startswith("cogrel."):
                self._import_built_in()
                plugin = PluginCode(f"the {self.noun} '{name}'", function)
            key = standard_key(name)
            old = self._entries.get(key)
            # Running a notebook cell again, or loading an edited file, redefines a function.
            redefined = old and old.plugin and old.function.__qualname__ == function.__qualname__
            if old and not (redefined or old.gives_way):
                raise CogrelError(f"There is already a {self.noun} named '{name}'. Choose another name.")
            self._entries[key] = RegisteredFunction(
                self.noun, name, function, style or {}, construction or Construction(), plugin, gives_way
            )
            if not plugin:
                self._built_in[key] = self._entries[key]
            return function

        return add

    def find(self, name: str, location: Location) -> RegisteredFunction:
        self._import_built_in()
        if name in self._built_in and self._built_in[name].gives_way and is_built_in(location):
            return self._built_in[name]
        if name not in self._entries or self._entries[name].gives_way:
            _load_installed_plugins()
        if name not in self._entries:
            hint = suggest(name, (entry.name for entry in self))
            raise location.error(
                f"There is no {self.noun} '{name}'. {hint} To use one of your own, load it with --plugin."
            )
        return self._entries[name]

    def __iter__(self) -> Iterator[RegisteredFunction]:
        self._import_built_in()
        return iter(self._entries.values())

    def _import_built_in(self) -> None:
        for module in self._modules:
            importlib.import_module(f"cogrel.stimuli.{module}")


@cache
def _load_installed_plugins() -> None:
    for point in entry_points(group="cogrel.plugins"):
        try:
            point.load()
        except Exception as error:
            raise CogrelError(
                f"The plugin '{point.name}' cannot be loaded: {describe_failure(error)}"
            ) from error


SHAPES = Registry("shape", "shapes.geometric", "shapes.outlines", "shapes.pictures", "shapes.solids")
RELATIONS = Registry(
    "relation", "relations.form", "relations.positions", "relations.contact", "relations.statements"
)


def plugins_in(content: Any) -> list[PluginCode]:
    """Return the user's functions whose `origin` is in the content of some specs."""
    plugins = [entry.plugin for registry in (SHAPES, RELATIONS) for entry in registry if entry.plugin]
    used = [plugin for plugin in plugins if json.dumps(plugin.name) in json.dumps(content)]
    return sorted(used, key=lambda plugin: plugin.name)


def register_shape(name: str, *, style: Mapping[str, Any] | None = None) -> Callable[[F], F]:
    """Return a decorator that makes a function available to families as a shape.

    The function returns a Shapely geometry around the origin, with y running down, or a Pillow image. Its
    keyword-only parameters can be set in a spec, and are checked against their type annotations. If it has a
    parameter `rng`, it gets a NumPy generator, and it must use no other source of randomness. A function that
    returns an image takes `zoom`, the number of pixels to a unit of length.

    Parameters
    ----------
    name
        The name that a family writes under `shape`. It cannot be that of a built-in shape, except `bits`. If
        you take that name, your specs mean your shape, and the built-in specs still mean cogrel's.
    style
        Defaults for `line_width`, `colour` and `fill`.
    """
    return SHAPES.register(name, style)


def register_relation(name: str) -> Callable[[F], F]:
    """Return a decorator that makes a function available to tasks as a relation.

    The function takes the objects of a scene, each a `SceneObject`, as positional arguments. It returns
    whether the relation holds, and cogrel draws positions and shapes until it does. Its keyword-only
    parameters can be set in a spec, and are checked against their type annotations.

    Parameters
    ----------
    name
        The name that a task writes in a list of relations. It cannot be that of a built-in relation, except
        `along`, `same-position` or a relation of attributes such as `larger`. If you take one of those names,
        your specs mean your relation, and the built-in specs still mean cogrel's.
    """
    return RELATIONS.register(name)
