"""What was asked for: a study file, with any arguments laid over it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from cogrel._errors import CogrelError, suggest
from cogrel.models.catalogue import OPTION
from cogrel.models.recipe import Recipe
from cogrel.specs.base import explain, parse
from cogrel.specs.library import Document, Reference, load
from cogrel.specs.source import Location, standard_key
from cogrel.specs.study import StudySpec
from cogrel.specs.suite import SuiteSpec

RECIPE_TYPES = get_type_hints(Recipe)


class Entry(NamedTuple):
    """A value, and the line of the study file that it came from, if any."""

    value: Any
    origin: Location | None = None

    def error(self, message: str) -> CogrelError:
        return self.origin.error(message) if self.origin else CogrelError(message)

    def path(self, text: str) -> Path:
        """Resolve a path that was written in this value."""
        return (self.origin.path.parent if self.origin else Path()) / Path(text).expanduser()


class Request:
    """An argument replaces the study's key of the same name, except that settings are merged."""

    def __init__(self, study: Reference | None, arguments: Mapping[str, Any]) -> None:
        self._document = load(StudySpec, study) if study is not None else None
        self._given = {key: value for key, value in arguments.items() if value is not None and value != ()}
        scalars = {key: self._given[key] for key in ("seeds", "scale") if key in self._given}
        written = self._document.spec.model_dump() if self._document else {"kind": "study"}
        self.spec = parse(StudySpec, written | scalars)

    def entries(self, key: str) -> list[Entry]:
        if given := self._given.get(key):
            several = isinstance(given, list | tuple)
            return [
                Entry(os.fspath(v) if isinstance(v, os.PathLike) else v)
                for v in (given if several else [given])
            ]
        values: Sequence[str] = getattr(self.spec, key)
        return [
            Entry(value, self._document.at(key, k) if self._document else None)
            for k, value in enumerate(values)
        ]

    def settings(self) -> dict[str, Entry]:
        written = flat_settings(self.spec.settings, self._document and self._document.at)
        return written | flat_settings(self._given.get("settings", {}))


def flat_settings(settings: Mapping[str, Any], at: Any = None, section: str = "settings") -> dict[str, Entry]:
    """Return settings under dotted keys, whether they were written so or as `model: {...}`."""
    flat = {}
    for key, value in settings.items():
        nested = isinstance(value, Mapping) and key.rpartition("/")[2] == "model"
        for inner, item in value.items() if nested else [("", value)]:
            flat[standard_key(f"{key}.{inner}" if nested else key)] = Entry(
                item, at and at(section, key, inner)
            )
    return flat


def typed_setting(key: str, entry: Entry, annotation: Any) -> Any:
    """Return a setting's value in its declared type. One item will do for a list."""
    value = os.fspath(entry.value) if isinstance(entry.value, os.PathLike) else entry.value
    try:
        adapter = TypeAdapter(annotation, config={"allow_inf_nan": False})
        try:
            value = adapter.validate_python(value)
        except ValidationError as error:
            if error.errors()[0]["type"] not in ("tuple_type", "is_instance_of") or isinstance(value, list):
                raise
            value = adapter.validate_python([value])
        if key in RECIPE_TYPES:
            Recipe(**{key: value})
    except ValidationError as error:
        raise entry.error(explain(error.errors()[0], f"The setting '{key}'")) from None
    except CogrelError as error:
        raise entry.error(str(error)) from None
    except PydanticUserError:
        pass  # A user's own type, which only their constructor can judge.
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def check_training_settings(settings: Mapping[str, Entry]) -> None:
    """Check all but models' own options, which need torch."""
    for written, entry in settings.items():
        if not (key := written.rpartition("/")[2]).startswith(OPTION):
            if key not in RECIPE_TYPES:
                raise entry.error(f"'{key}' is not a setting. {suggest(key, RECIPE_TYPES)}")
            typed_setting(key, entry, RECIPE_TYPES[key])


def suite_settings(suite: Document[SuiteSpec], scale: str) -> dict[str, Entry]:
    """Return the training settings that a suite lays down at a scale."""
    settings = flat_settings(suite.spec.settings, suite.at)
    if scale == "paper":
        settings |= flat_settings(suite.spec.paper_settings, suite.at, "paper_settings")
    check_training_settings(settings)
    return settings
