"""An inventory of a user's code: its functions and classes, and every value that they can reach.

A library's functions and classes are listed by name alone, so that upgrading it changes nothing.
"""

import argparse
import hashlib
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePath
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from cogrel._support.files import digest
from cogrel.identity.fingerprints import Part, Parts, summary
from cogrel.identity.statements import modules_imported, names_read, statements

_COGREL_AND_PYTHON = (f"{Path(__file__).parents[1]}{os.sep}", f"{sysconfig.get_path('stdlib')}{os.sep}")
_NAMESPACES = (ModuleType, SimpleNamespace, argparse.Namespace)


class Inventory:
    """Describes values, and collects a part for each of the user's definitions and variables among them."""

    def __init__(self, package: str = "") -> None:
        """`package` is the user's own, even if it is installed like a library."""
        self.parts: Parts = {}
        self._package = package
        self._numbers: list[list[float]] = []
        # Objects are kept beside their names, so that their ids cannot be reused.
        self._named: dict[Any, tuple[str, Any]] = {}
        self._describing: set[int] = set()

    def part(self, value: Any) -> Part:
        outer, self._numbers = self._numbers, []
        exact = digest(self.describe(value))[:16]
        numbers, self._numbers = self._numbers, outer
        return {"exact": exact, "numbers": numbers} if numbers else {"exact": exact}

    def describe(self, value: Any) -> Any:
        """Return JSON-like data that stands for a value."""
        if id(value) in self._named:
            return self._named[id(value)][0]
        if isinstance(value, PurePath | str):
            # A project can be moved. What is read from its files shows in the weights or the pixels.
            path = PurePath(value)
            return (
                (path.name if path.suffix else "a folder") if _is_absolute(str(value)) else repr(str(value))
            )
        if value is None or isinstance(value, int | float | complex | range | np.generic):
            return str(value)
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if id(value) in self._describing:
            return "itself"
        self._describing.add(id(value))
        try:
            return self._compound(value)
        finally:
            self._describing.remove(id(value))

    def is_users(self, definition: Any) -> bool:
        """Whether a module, class or function is the user's, and not a library's."""
        if isinstance(definition, FunctionType):
            # Not its `__module__`, which a decorator copies from the function that it wraps.
            scope = definition.__globals__
        elif isinstance(definition, ModuleType):
            scope = vars(definition)
        else:
            scope = getattr(sys.modules.get(definition.__module__), "__dict__", {})
        package, file = scope.get("__name__", "").partition(".")[0], scope.get("__file__")
        if package in ("", "__main__") or package == self._package != "cogrel":
            return True
        if not file:
            return package not in sys.builtin_module_names and not self._is_library(package)
        installed = {"site-packages", "dist-packages"} & set(PurePath(file).parts)
        return not (installed or file.startswith(_COGREL_AND_PYTHON))

    def _is_library(self, package: str) -> bool:
        module = sys.modules.get(package)
        return bool(getattr(module, "__file__", None)) and not self.is_users(module)

    def _compound(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype.kind == "f":
                self._numbers.append(summary(value))
                return value.shape
            return [value.shape, self.describe(value.tolist() if value.dtype.hasobject else value.tobytes())]
        if isinstance(value, Mapping):
            return [self._each(item) for item in value.items()]
        if isinstance(value, set | frozenset):
            return self._each(sorted(value, key=repr))
        if isinstance(value, list | tuple):
            return self._each(value)
        if isinstance(value, ModuleType | type | FunctionType):
            return self._definition(value)
        if inspect.ismethod(value):
            return self._each([value.__func__, value.__self__])
        if isinstance(value, property):
            return self._each([value.fget, value.fset])
        if isinstance(value, cached_property):
            return self.describe(value.func)
        if wrapped := inspect.getattr_static(value, "__wrapped__", None) and value.__wrapped__:
            return self.describe(wrapped)
        try:
            # What pickle would keep of it: how to make it, and its state.
            state = value.__reduce_ex__(4)
            state = [state] if isinstance(state, str) else [*state[1:3], *(list(e or ()) for e in state[3:5])]
        except Exception:  # Such as an open file or a lock.
            state = []
        return self._each([type(value), *state])

    def _each(self, values: Iterable[Any]) -> list[Any]:
        return [self.describe(value) for value in values]

    def _definition(self, value: ModuleType | type | FunctionType) -> Any:
        if not self.is_users(value):
            return [value.__name__, self.describe(vars(value).get("__wrapped__"))]
        if isinstance(value, FunctionType):
            name = self._reserve(id(value), f"the code of {value.__code__.co_qualname}", value)
            content = self._function(value)
        elif isinstance(value, type):
            name = self._reserve(id(value), f"the class {value.__qualname__}", value)
            content = [value.__bases__, _members(value)]
        else:
            name = self._reserve(id(value), f"the module {value.__name__}", value)
            content = [_members(value)]
        self.parts[name] = self.part(content)
        return name

    def _reserve(self, key: Any, title: str, value: Any) -> str:
        name, count = title, 1
        while name in self.parts:
            count += 1
            name = f"{title} ({count})"
        self.parts[name], self._named[key] = {}, (name, value)
        return name

    def _function(self, function: FunctionType) -> list[Any]:
        code, variables = function.__code__, []
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        for first, *attributes in names_read(code):
            # It may be one of Python's own, or have no value yet.
            with suppress(KeyError, ValueError):
                value = cells[first].cell_contents if first in cells else function.__globals__[first]
                name, scope = first, cells.get(first, function.__globals__)
                # Of a module or of a script's arguments, only what is used counts.
                while attributes and isinstance(value, _NAMESPACES) and attributes[0] in vars(value):
                    if isinstance(value, ModuleType) and not self.is_users(value):
                        break
                    name, value = f"{name}.{attributes[0]}", vars(value)[attributes.pop(0)]
                variables.append(self._variable((id(scope), name), value))
        package = function.__globals__.get("__package__")
        for name in modules_imported(code):
            self.describe(sys.modules.get(f"{package}.{name}".strip(".")) or sys.modules.get(name))
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        return [statements(code), arguments, function.__defaults__, function.__kwdefaults__, variables]

    def _variable(self, key: tuple[int, str], value: Any) -> Any:
        if isinstance(value, ModuleType | type | FunctionType):
            return value
        if key not in self._named:
            name = self._reserve(key, f"the value of {key[1]}", value)
            self.parts[name] = self.part(value)
        return self._named[key][0]


def _is_absolute(text: str) -> bool:
    return PurePath(text).is_absolute() and os.path.exists(text)  # noqa: PTH110 - any text is safe here


def _members(definition: ModuleType | type) -> list[tuple[str, Any]]:
    """Leave out what Python adds, such as the docstring, the file and the line."""
    members = sorted(vars(definition).items())
    return [
        (name, value) for name, value in members if not name.startswith("__") or inspect.isfunction(value)
    ]
