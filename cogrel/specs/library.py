"""Finding a spec by name or path, and loading it with all that it extends."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import digest
from cogrel._support.lists import natural_order
from cogrel.specs.base import SPEC_VERSION, Spec, parse
from cogrel.specs.family import FamilySpec
from cogrel.specs.inheritance import overlay
from cogrel.specs.source import Location, Map, locate, placed, read_dict, read_yaml
from cogrel.specs.study import StudySpec
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.specs.variables import filled_in

KINDS: dict[str, type[Spec]] = {
    "family": FamilySpec,
    "task": TaskSpec,
    "suite": SuiteSpec,
    "study": StudySpec,
}
PLURALS = {"family": "families", "task": "tasks", "suite": "suites", "study": "studies"}
_KIND_NAMES = {model: kind for kind, model in KINDS.items()}
FILE_KEYS = ("source", "font")
_MAX_ANCESTORS = 32

Reference = str | os.PathLike[str] | Mapping[str, Any]
"""A built-in name, a path that ends in .yaml or .yml, or a dict with the keys of a spec file."""
References = Reference | Sequence[Reference]

S = TypeVar("S", bound=Spec, covariant=True)
M = TypeVar("M", bound=Spec)


@dataclass(frozen=True)
class Document(Generic[S]):
    """A validated spec, with its name and the resolved data that it was parsed from."""

    name: str
    spec: S
    data: Map
    written: Map
    """The data before its variables were filled in."""

    def at(self, *keys: str | int) -> Location:
        """Return where a value was written, which may be in a spec that this one extends."""
        return locate(self.data, keys)

    def resolved(self) -> dict[str, Any]:
        """Return the spec as plain data that extends nothing."""
        return {"version": SPEC_VERSION, **_with_whole_paths(self.data, None)}


def _with_whole_paths(value: Any, folder: Path | None) -> Any:
    """Copy data, making absolute each name of a file that lies beside the spec which has it."""
    if isinstance(value, Map):
        return {
            key: _with_whole_paths(item, value.locations[key].path.parent if key in FILE_KEYS else folder)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_with_whole_paths(item, folder) for item in value]
    if folder is not None and isinstance(value, str) and os.path.exists(path := folder / value):  # noqa: PTH110
        return str(path.absolute())
    return value


def is_path(reference: Reference) -> bool:
    """Tell a path from a built-in name or a dict."""
    return not isinstance(reference, Mapping) and _text(reference).lower().endswith((".yaml", ".yml"))


def _text(reference: object) -> str:
    if not isinstance(reference, str | os.PathLike):
        raise CogrelError(
            f"A spec cannot be a {type(reference).__name__}. Give one name, path of a .yaml file, or dict."
        )
    return os.fspath(reference)


@cache
def built_in(kind: str) -> dict[str, Path]:
    """Return the built-in specs of one kind, by name."""
    package = Path(__file__).parents[1]
    # A wheel holds the specs inside the package; a checkout holds them beside it.
    root = package if (package / "stimuli_specs").is_dir() else package.parent
    folder = root / "stimuli_specs" / PLURALS[kind]
    paths = {path.relative_to(folder).with_suffix("").as_posix(): path for path in folder.rglob("*.yaml")}
    names = sorted(natural_order(paths), key=lambda name: name.count("/"))
    return {name: paths[name] for name in names}


def load(model: type[M], reference: Reference, origin: Location | None = None) -> Document[M]:
    """Load a spec. A reference written in another spec has an `origin`, to which its path is relative."""
    kind = _KIND_NAMES[model]
    if isinstance(reference, Mapping):
        data = read_dict(reference)
        if "kind" not in data:
            data["kind"], data.locations["kind"] = kind, data.location
    else:
        data = read_yaml(_find(kind, reference, origin))
    return document_of(model, spec_name(reference), _resolve(kind, data, ()))


def document_of(model: type[M], name: str, written: Map) -> Document[M]:
    data = filled_in(written) if "variables" in model.model_fields else written
    return Document(name, parse(model, data), data, written)


def own_suite(task: Document[TaskSpec]) -> Document[SuiteSpec]:
    """Load the suite that a task is used in when none is named."""
    return load(SuiteSpec, task.spec.suite, task.at("suite"))


def first_family(suite: Document[SuiteSpec]) -> Document[FamilySpec]:
    return load(FamilySpec, suite.spec.train[0], suite.at("train", 0))


def load_stored(model: type[M], name: str, resolved: dict[str, Any], record: Path) -> Document[M]:
    """Load a resolved spec that is stored in the file `record`."""
    return document_of(model, name, placed(resolved, Location(record, 1)))


def load_any(reference: Reference) -> Document[Spec]:
    """Load a spec of whatever kind it says it is."""
    if isinstance(reference, Mapping):
        return load(KINDS[_kind(read_dict(reference))], reference)
    if is_path(reference):
        return load(KINDS[_kind(read_yaml(Path(reference).expanduser()))], reference)
    for kind, model in KINDS.items():
        if _standard_name(reference) in built_in(kind):
            return load(model, reference)
    names = [name for kind in KINDS for name in built_in(kind)]
    raise CogrelError(
        f"'{reference}' is neither a .yaml file nor a built-in spec. {suggest(reference, names)}"
    )


def _standard_name(reference: Reference) -> str:
    name = _text(reference).strip().lower().replace("_", "-").replace(" ", "-").replace("colour", "color")
    british = name.replace("color", "colour")
    return british if any(british in built_in(kind) for kind in KINDS) else name


def is_built_in(location: Location) -> bool:
    return any(location.path in built_in(kind).values() for kind in KINDS)


def _find(kind: str, reference: str | os.PathLike[str], origin: Location | None) -> Path:
    fail = origin.error if origin else CogrelError
    if is_path(reference):
        path = (origin.path.parent if origin else Path()) / Path(reference).expanduser()
        if not os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it never raises
            raise fail(f"There is no file {path}. Check the path.")
        return path
    name = _standard_name(reference)
    if name not in built_in(kind):
        raise fail(
            f"There is no {kind} '{reference}'. {suggest(name, built_in(kind))} "
            "A spec of your own is named by its path, ending in .yaml."
        )
    return built_in(kind)[name]


def _kind(data: Map) -> str:
    if "kind" not in data:
        raise data.location.error(
            f"'kind' is missing. Add one of: {', '.join(f'`kind: {k}`' for k in KINDS)}."
        )
    kind = str(data["kind"]).strip().lower()
    if kind not in KINDS:
        raise data.locations["kind"].error(f"'kind' cannot be '{data['kind']}'. {suggest(kind, KINDS)}")
    return kind


def _resolve(kind: str, data: Map, children: tuple[Path, ...]) -> Map:
    if (found := _kind(data)) != kind:
        raise data.locations["kind"].error(
            f"is a {found}, but a {kind} is needed here. Check the order of names."
        )
    if isinstance(version := data.get("version"), int) and version > SPEC_VERSION:
        raise data.locations["version"].error(
            f"is in version {version} of the spec language; this cogrel reads {SPEC_VERSION}. Upgrade cogrel."
        )
    if data.get("extends") is None:
        return data
    origin = data.locations["extends"]
    parent = _find(kind, str(data["extends"]), origin)
    chain = (*children, data.location.path.resolve())
    if parent.resolve() in chain or len(chain) > _MAX_ANCESTORS:
        names = " -> ".join(link.name for link in (*chain, parent))
        raise origin.error(f"'extends' goes round in a circle or too far: {names}. Remove one link.")
    inherited = _resolve(kind, read_yaml(parent), chain)
    return overlay(inherited.without("description"), data.without("extends"))


def spec_name(reference: Reference) -> str:
    """Return the name that a task or suite has in the results."""
    if isinstance(reference, Mapping):
        # A dict has no name. The order of its keys counts, since that of a task's answers gives their labels.
        data = read_dict(reference).without("kind")
        return f"{Path(str(data.get('extends') or 'spec')).stem}-{digest(repr(data))[:6]}"
    return Path(reference).stem if is_path(reference) else _standard_name(reference)
