"""A model's recipe for one task, with the user's changes checked and applied."""

import dataclasses
import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cogrel._support.errors import suggest
from cogrel._support.files import file_digest
from cogrel.models.catalogue import OPTION, split_settings
from cogrel.models.factory import Architecture
from cogrel.models.readout import READOUT_DEFAULTS, READOUT_TYPES
from cogrel.models.recipe import Recipe
from cogrel.protocols.request import RECIPE_TYPES, Entry, typed_setting
from cogrel.specs.source import standard_key


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A run's training recipe, and the options of its model."""

    recipe: Recipe
    options: dict[str, Any]
    changed: dict[str, Any]
    """What the user set to other than its default."""
    keys: dict[str, str] = field(default_factory=dict)
    """For an option that names a file which the study itself makes: the key of what makes it."""
    unkeyed: Sequence[str] = ()
    """Options that cannot change a result."""
    words: Collection[str] = ()
    """Options that never name a file, though one may be called `output` or `frozen`."""

    def content(self, *ignored: str) -> dict[str, Any]:
        """Return what goes into a run's key. Defaults are left out, so that a new setting changes no key."""
        defaults = dataclasses.asdict(Recipe())
        recipe = dataclasses.asdict(self.recipe)
        options = {
            key: value if key in self.words else self.keys.get(key) or _file_content(value)
            for key, value in self.options.items()
            if key not in self.unkeyed
        }
        kept = {key: value for key, value in recipe.items() if value != defaults[key] and key not in ignored}
        return {"recipe": kept, "options": options}


def _file_content(value: Any) -> Any:
    return file_digest(Path(value)) if isinstance(value, str) and os.path.isfile(value) else value  # noqa: PTH113


def setting_types(architecture: Architecture) -> dict[str, Any]:
    """Return the type of every setting that a model takes."""
    types = dict(RECIPE_TYPES)
    for name, parameter in architecture.options.items():
        annotated = parameter.annotation is not parameter.empty and not isinstance(parameter.annotation, str)
        types[OPTION + name] = parameter.annotation if annotated else Any
    return types | {OPTION + name: READOUT_TYPES[name] for name in sorted(architecture.readout_options)}


def share_out(changes: Mapping[str, Entry], architectures: Sequence[Architecture]) -> list[dict[str, Entry]]:
    """Give each model the changes that it takes. `NAME/KEY` is for one model, and outranks a plain `KEY`."""
    shares: list[dict[str, Entry]] = [{} for _ in architectures]
    # Keys arrive in one spelling, which an option such as `color` or `nLayers` may not have.
    spellings = [{standard_key(key): key for key in setting_types(item)} for item in architectures]
    for written, entry in sorted(changes.items(), key=lambda change: "/" in change[0]):
        owner, _, key = written.rpartition("/")
        meant = [k for k, item in enumerate(architectures) if owner in ("", standard_key(item.name))]
        if not meant:
            raise entry.error(
                f"'{owner}' is not among the models. {suggest(owner, (a.name for a in architectures))}"
            )
        takers = [k for k in meant if standard_key(key) in spellings[k]]
        if (name := standard_key(key).removeprefix(OPTION)) in READOUT_TYPES and name != "backbone":
            # A user's own option of such a name has nothing to do with the other models' readouts.
            takers = [k for k in takers if name in architectures[k].options] or takers
        # Asking for random weights is true already of a model that has no others.
        if not takers and (key, entry.value) != (f"{OPTION}pretrained", False):
            valid = dict.fromkeys(name for k in meant for name in spellings[k].values())
            names = " or ".join(architectures[k].name for k in meant)
            raise entry.error(f"'{key}' is not a setting of {names}. {suggest(key, valid)}")
        for k in takers:
            shares[k][spellings[k][standard_key(key)]] = entry
    return shares


def resolve(
    architecture: Architecture, defaults: Mapping[str, Any], changes: Mapping[str, Entry]
) -> Settings:
    """Lay changes over a model's defaults, and check the type of each."""
    types = setting_types(architecture)
    base = {key: _checked(key, Entry(value), types, architecture) for key, value in defaults.items()}
    new = {key: _checked(key, entry, types, architecture) for key, entry in changes.items()}
    unset = dataclasses.asdict(Recipe()) | option_defaults(architecture)
    changed = {key: value for key, value in new.items() if value != (unset | base).get(key)}
    if changed.get("train_size") and "validation_size" not in new:
        # Or a short trial run would spend most of its time validating.
        base["validation_size"] = min(base["validation_size"], changed["train_size"])
    training, options = split_settings(base | changed)
    unkeyed = getattr(architecture.constructor, "unkeyed_options", ())
    return Settings(
        recipe=Recipe(**training),
        options=architecture.pinned(options),
        changed=changed,
        unkeyed=unkeyed,
        words=architecture.readout_options,
    )


def option_defaults(architecture: Architecture) -> dict[str, Any]:
    """Return the value of each `model.NAME` that nothing sets."""
    own = {name: parameter.default for name, parameter in architecture.options.items()}
    readout = {name: READOUT_DEFAULTS[name] for name in architecture.readout_options}
    return {OPTION + name: value for name, value in {**readout, **own}.items()}


def _checked(key: str, entry: Entry, types: Mapping[str, Any], architecture: Architecture) -> Any:
    if key not in types:
        raise entry.error(f"'{key}' is not a setting of {architecture.name}. {suggest(key, types)}")
    value = typed_setting(key, entry, types[key])
    of_constructor = key.startswith(OPTION) and key.removeprefix(OPTION) not in architecture.readout_options
    if isinstance(value, str) and of_constructor and os.path.isfile(entry.path(value)):  # noqa: PTH113
        value = str(entry.path(value))
    try:
        json.dumps(value)
    except TypeError:
        raise entry.error(f"The setting '{key}' cannot be recorded. Give a number, text or a list.") from None
    return value
