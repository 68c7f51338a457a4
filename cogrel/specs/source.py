"""YAML text to plain data that remembers the line each value came from."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from cogrel._support.errors import CogrelError
from cogrel._support.files import read_text

MAX_BYTES = 100_000
MAX_DEPTH = 24
MAX_VALUES = 50_000

# The keys under these are the user's own names, so their spelling is kept.
_NAMED = {("objects",), ("answers",), ("trials_by_task",), ("test_folders",)}
_SPELLINGS = {"color": "colour", "center": "centre", "optimizer": "optimiser"}
_TAG = "tag:yaml.org,2002:"
_IN_MEMORY = Path("<dict>")
"""Stands for the file of a spec that was given as a dict. Its folder is the current one."""


@dataclass(frozen=True)
class Location:
    """A line of a spec file."""

    path: Path
    line: int

    def error(self, message: str) -> CogrelError:
        """Return an error that points here."""
        return CogrelError(f"{self}: {message}")

    def __str__(self) -> str:
        return str(self.path) if self.path == _IN_MEMORY else f"{self.path}:{self.line}"


class Map(dict[str, Any]):
    """A YAML mapping, with the location of itself and of each key."""

    def __init__(self, location: Location) -> None:
        super().__init__()
        self.location = location
        self.locations: dict[str, Location] = {}

    def take(self, other: "Map", key: str) -> None:
        """Copy one entry of another mapping, with its location."""
        self[key], self.locations[key] = other[key], other.locations[key]

    def without(self, *keys: str) -> "Map":
        """Return a shallow copy that lacks some keys."""
        rest = Map(self.location)
        for key in self:
            if key not in keys:
                rest.take(self, key)
        return rest


class Seq(list[Any]):
    """A YAML sequence, with the location of each item."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        super().__init__(items)
        self.locations: dict[int, Location] = {}


def locate(data: Map, keys: Iterable[str | int]) -> Location:
    """Return the location of the deepest value that `keys` reach. Keys that lead nowhere are skipped."""
    location, value = data.location, data
    for key in keys:
        if isinstance(value, Map | Seq) and key in value.locations:
            location, value = value.locations[key], value[key]  # type: ignore[index]
    return location


def placed(value: Any, location: Location) -> Any:
    """Return stored plain data as if all of it had been read from one line."""
    if isinstance(value, dict):
        mapping = Map(location)
        mapping.update({key: placed(item, location) for key, item in value.items()})
        mapping.locations = dict.fromkeys(value, location)
        return mapping
    return [placed(item, location) for item in value] if isinstance(value, list) else value


def standard_key(key: str) -> str:
    """Return the one spelling of a key: `Line-Width` is `line_width`, and `color` is `colour`."""
    key = re.sub(r"[-\s]+", "_", key.strip().lower())
    return _SPELLINGS.get(key, key)


def read_yaml(path: Path) -> Map:
    """Read a spec file. Nothing in it can run code."""
    # Text pasted from a web page often has no-break spaces, which look like spaces but are not.
    text = read_text(path, max_bytes=MAX_BYTES).replace("\N{NO-BREAK SPACE}", " ")
    reader = _Reader(path, text.split("\n"))
    data = reader.value(reader.compose(text), ())
    if not isinstance(data, Map):
        raise Location(path, 1).error("is not a set of `key: value` lines. `cogrel new` writes an example.")
    return data


def read_dict(spec: Mapping[str, Any]) -> Map:
    """Read a dict just as a file with the same keys would be read."""
    try:
        text = json.dumps(spec, ensure_ascii=False, indent=0, default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise Location(_IN_MEMORY, 1).error(
            f"{error}. A spec holds only numbers, text, lists and dicts."
        ) from None
    reader = _Reader(_IN_MEMORY, text.split("\n"))
    return reader.value(reader.compose(text), ())


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"holds a {type(value).__name__}")


def read_value(text: str) -> Any:
    """Read one value as a spec would, for `--set KEY=VALUE`."""
    reader = _Reader(Path("--set"), text.split("\n"))
    return reader.value(reader.compose(text), ())


@lru_cache(maxsize=512)
def _nodes(text: str) -> Node | None:
    """Parsing is slow, and one study reads the same specs many times. The nodes are never changed."""
    return YAML(typ="safe", pure=True).compose(text)


class _Reader:
    def __init__(self, path: Path, lines: list[str]) -> None:
        self.path = path
        self.lines = lines
        self.count = 0

    def compose(self, text: str) -> Node | None:
        for number, line in enumerate(self.lines, start=1):
            # The parser takes quadratic time over a long run of open brackets.
            if re.search(rf"(?:[\[{{]\s*){{{MAX_DEPTH}}}", line):
                raise self.too_deep(Location(self.path, number))
        try:
            return _nodes(text)
        except MarkedYAMLError as error:
            raise self.syntax_error(error) from None
        except RecursionError:
            raise self.too_deep(Location(self.path, 1)) from None
        except (YAMLError, AssertionError, ValueError) as error:
            number = text.count("\n", 0, getattr(error, "position", 0)) + 1
            cause = str(error).partition("\n")[0]
            raise Location(self.path, number).error(f"is not valid YAML: {cause}. Retype it.") from None

    def syntax_error(self, error: MarkedYAMLError) -> CogrelError:
        mark = error.problem_mark or error.context_mark
        number = min(mark.line, len(self.lines) - 1)
        if "\t" in self.lines[number]:
            return Location(self.path, number + 1).error("has a tab, which YAML forbids. Use spaces.")
        start = error.context_mark.line if error.context_mark else number
        for index, line in enumerate(self.lines[: number + 1]):
            if re.search(r"[\[{].*[:,\[]\s*#[0-9a-fA-F]{3,6}\b", line):
                return self.bare_colour(Location(self.path, index + 1))
        since = f" from line {start + 1} on" if start < number else ""
        return Location(self.path, number + 1).error(
            f"is not valid YAML: {error.problem}. Check the indentation, brackets and quotes{since}."
        )

    def too_deep(self, location: Location) -> CogrelError:
        return location.error(f"nests over {MAX_DEPTH} levels deep, or contains itself. Flatten it.")

    def bare_colour(self, location: Location) -> CogrelError:
        return location.error('# starts a comment, so this colour is lost. Put it in quotes: "#ff0000".')

    def at(self, node: Node) -> Location:
        return Location(self.path, node.start_mark.line + 1)

    def value(self, node: Node | None, keys: tuple[str, ...]) -> Any:
        if node is None:
            return None
        self.count += 1
        if self.count > MAX_VALUES:
            raise self.at(node).error(f"expands to over {MAX_VALUES:,} values. Use fewer aliases.")
        if len(keys) > MAX_DEPTH:
            raise self.too_deep(self.at(node))
        tag = str(node.tag).removeprefix(_TAG)
        if tag not in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "value", "merge"):
            raise self.at(node).error(f"has the tag '{tag}'. Specs are plain data: remove it.")
        if isinstance(node, ScalarNode):
            return _scalar(tag, node.value)
        if isinstance(node, MappingNode):
            return self.mapping(node, keys)
        items = Seq()
        for index, child in enumerate(node.value):
            items.append(self.value(child, (*keys, "")))
            items.locations[index] = self.at(child)
        return items

    def mapping(self, node: MappingNode, keys: tuple[str, ...]) -> Map:
        result, inherited = Map(self.at(node)), []
        for key_node, child in node.value:
            location = self.at(key_node)
            if not isinstance(key_node, ScalarNode):
                raise location.error("has a list or mapping as a key. Check the brackets and colons.")
            is_named = keys in _NAMED or (len(keys) == 3 and keys[::2] == ("factors", "levels"))
            key = key_node.value if is_named else standard_key(key_node.value)
            if key in result:
                raise location.error(f"repeats '{key}' from line {result.locations[key].line}. Keep one.")
            value = self.value(child, (*keys, key))
            if value is None and re.search(r":\s+#[0-9a-fA-F]{3,6}\b", self.lines[location.line - 1]):
                raise self.bare_colour(location)
            if key == "<<":
                inherited = value if isinstance(value, list) else [value]
                if not all(isinstance(item, Map) for item in inherited):
                    raise location.error("`<<` takes a mapping. Point it at one.")
            else:
                result[key], result.locations[key] = value, location
        for other in inherited:
            for key in other:
                if key not in result:
                    result.take(other, key)
        return result


def _scalar(tag: str, text: str) -> Any:
    if tag == "null":
        return None
    if tag == "bool":
        return text.lower() in ("true", "yes", "on", "y")
    try:
        return {"int": int, "float": float}.get(tag, str)(text)
    except ValueError:
        return text
