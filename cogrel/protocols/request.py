"""What the user asked for: a study file, overridden by any arguments."""

import math
import os
from collections.abc import Mapping, Sequence, Sized
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import as_list
from cogrel.models.catalogue import OPTION
from cogrel.models.recipe import Recipe
from cogrel.specs.base import explain, parse
from cogrel.specs.library import Document, Reference, load, spec_name
from cogrel.specs.source import Location, standard_key
from cogrel.specs.study import PretrainingSpec, StudySpec
from cogrel.specs.suite import Stage, SuiteSpec

RECIPE_TYPES = get_type_hints(Recipe)
_PRETRAINING = "pretraining/"
_MAX_POINTS = 1000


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
        self._given = {key: value for key, value in arguments.items() if not _is_empty(value)}
        scalars = {key: self._given[key] for key in ("seeds", "scale") if key in self._given}
        written = self._document.spec.model_dump() if self._document else {"kind": "study"}
        self.spec = parse(StudySpec, written | scalars)
        models = [standard_key(Path(m).name if ".py:" in m else m) for m in self.spec.models]
        for name in self.spec.tasks_by_model:
            origin = self.at("tasks_by_model", name)
            # A study that extends another may have fewer models.
            if standard_key(name) not in models and origin and not self._inherited(origin):
                raise origin.error(f"'{name}' is not among the models. {suggest(name, self.spec.models)}")

    def entries(self, key: str) -> list[Entry]:
        """Return the items of a list such as "models" or "tasks"."""
        if key in self._given:
            # Kept as a list, since an iterator can be read only once.
            given = self._given[key] = as_list(self._given[key])
            return [v if isinstance(v, Entry) else Entry(_as_text(v)) for v in given]
        values: Sequence[str] = getattr(self.spec, key)
        return [
            Entry(value, self._document.at(key, k) if self._document else None)
            for k, value in enumerate(values)
        ]

    def has(self, key: str) -> bool:
        """Whether an argument or the study's file gives a key."""
        return key in self._given or bool(self._document and key in self._document.spec.model_fields_set)

    def at(self, *keys: str | int) -> Location | None:
        return self._document.at(*keys) if self._document else None

    def _inherited(self, origin: Location | None) -> bool:
        return bool(origin and self._document and origin.path != self._document.data.location.path)

    def settings(self) -> dict[str, Entry]:
        return {key: entry for key, entry in self._all_settings().items() if not key.startswith(_PRETRAINING)}

    def _all_settings(self) -> dict[str, Entry]:
        return self._written("settings") | flat_settings(self._given.get("settings", {}))

    def _written(self, section: str) -> dict[str, Entry]:
        """Return a section of the file, less what it says of models that the arguments have left out."""
        asked = [entry.value for entry in self.entries("models")]
        dropped = {standard_key(model) for model in self.spec.models} - {
            standard_key(name)
            for model in asked
            for name in (model if isinstance(model, Mapping) else [model])
            if isinstance(name, str)
        }
        written = flat_settings(getattr(self.spec, section), self.at, section)
        return {key: entry for key, entry in written.items() if key.rpartition("/")[0] not in dropped}

    def grid(self) -> list[dict[str, Entry]]:
        """Return every combination of the swept settings. A setting given as an argument is not swept."""
        fixed = flat_settings(self._given.get("settings", {}))
        given = flat_settings(self._given.get("grid", {}))
        written = self._written("grid")
        levels = {}
        for key, entry in ({k: entry for k, entry in written.items() if k not in fixed} | given).items():
            values = entry.value.tolist() if hasattr(entry.value, "tolist") else entry.value
            if not isinstance(values, list | tuple | range) or not values:
                raise entry.error(f"The grid's '{key}' needs a list of values, such as [1, 2].")
            if key.rpartition("/")[2] == "test_size" or key.startswith(_PRETRAINING):
                raise entry.error(f"'{key}' is not a setting of a run's training. Move it to `settings`.")
            levels[key] = [Entry(value, entry.origin) for value in values]
            if math.prod(map(len, levels.values())) > _MAX_POINTS:
                raise entry.error(f"The grid has over {_MAX_POINTS:,} combinations. Split the study.")
        return [dict(zip(levels, point, strict=True)) for point in product(*levels.values())]

    def pretrainings(self) -> list["Pretraining"]:
        """Return those that the study declares. Settings such as `pretraining/epochs` apply to them all."""
        everyone = {
            key.removeprefix(_PRETRAINING): entry
            for key, entry in self._all_settings().items()
            if key.startswith(_PRETRAINING)
        }
        if everyone and not self.spec.pretraining:
            raise next(iter(everyone.values())).error("This study has no `pretraining` to take that setting.")
        found, suites = [], [spec_name(suite) for suite in self.spec.suites]
        for index, spec in enumerate(self.spec.pretraining):
            at = partial(self.at, "pretraining", index)
            source = Entry(spec.suite or spec.weights, at("suite" if spec.suite else "weights"))
            for name in map(spec_name, spec.for_suites):
                if suites and name not in suites and not self._inherited(source.origin):
                    problem = f"'{name}' is not among the study's suites. {suggest(name, suites)}"
                    raise Entry(name, at("for_suites")).error(problem)
            if spec.weights and not source.path(spec.weights).is_file():
                raise source.error(f"There is no file {source.path(spec.weights)}. Check the path.")
            check_training_settings(settings := flat_settings(spec.settings, at) | everyone)
            found.append(Pretraining(spec, source, settings))
        return found

    def has_task(self, model: str, task: str) -> bool:
        limits = {standard_key(name): tasks for name, tasks in self.spec.tasks_by_model.items()}
        allowed = limits.get(standard_key(model))
        return allowed is None or task in map(spec_name, allowed)


class Pretraining(NamedTuple):
    """A study's entry under `pretraining`."""

    spec: PretrainingSpec
    source: Entry
    """Its suite, or its file of weights."""
    settings: dict[str, Entry]

    def serves(self, suite: str) -> bool:
        return not self.spec.for_suites or suite in map(spec_name, self.spec.for_suites)


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, Sized) and len(value) == 0)


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def flat_settings(settings: Mapping[str, Any], at: Any = None, section: str = "settings") -> dict[str, Entry]:
    """Return settings under dotted keys, whether they were written so or as `model: {...}`."""
    flat = {}
    for key, value in settings.items():
        nested = isinstance(value, Mapping) and key.rpartition("/")[2] == "model"
        for inner, item in value.items() if nested else [("", value)]:
            name = f"{key}.{inner}" if nested else key
            flat[standard_key(name)] = Entry(item, at and at(section, key, inner))
    return flat


def typed_setting(key: str, entry: Entry, annotation: Any) -> Any:
    """Return a setting's value in its declared type. One item will do for a list."""
    value = _as_text(entry.value)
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
        if key == "shaping":
            for stage in value:
                parse(Stage, stage)
    except ValidationError as error:
        raise entry.error(explain(error.errors()[0], f"The setting '{key}'")) from None
    except CogrelError as error:
        raise entry.error(str(error)) from None
    except PydanticUserError:
        pass  # A user's own type, which only their constructor can judge.
    return _as_text(value)


def check_training_settings(settings: Mapping[str, Entry]) -> None:
    """Check every setting except models' own options, since checking those would load torch."""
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
