"""What all kinds of spec share, and pydantic's errors in a user's words."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import as_list
from cogrel.specs.source import Map, locate, standard_key

SPEC_VERSION = 1


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _doubled(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value, value]


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise mistake(f"The range [{pair[0]:g}, {pair[1]:g}] is reversed. Write [{pair[1]:g}, {pair[0]:g}].")
    return pair


class _OrOneItem:
    """Tells the JSON Schema that one item will do for a list."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        array = handler(schema)
        return {"anyOf": [array["prefixItems"][0] if "prefixItems" in array else array["items"], array]}


T = TypeVar("T")
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(as_list), _OrOneItem()]
Pair = Annotated[tuple[T, T], BeforeValidator(_doubled), _OrOneItem()]
Range = Annotated[tuple[T, T], BeforeValidator(_doubled), _OrOneItem(), AfterValidator(_ordered)]
AnyCase = Annotated[T, BeforeValidator(_lower)]
AnySpelling = Annotated[T, BeforeValidator(lambda key: standard_key(key) if isinstance(key, str) else key)]
"""The name of a key, written as a value."""


class Section(BaseModel):
    """A mapping in a spec: frozen, and with no unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )
    shorthand: ClassVar[str | None] = None
    """The field that takes a value written in place of the whole mapping."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, dict):
            return {cls.shorthand: data} if cls.shorthand and not isinstance(data, cls) else data
        for key in data:
            if key not in cls.model_fields:
                name, colon, value = str(key).partition(":")
                hint = suggest(key, cls.model_fields)
                if colon and name in cls.model_fields:
                    hint = f"Put a space after the colon, as in `{name}: {value}`."
                raise mistake(f"'{key}' is not a known key. {hint}", key)
        # A key that is left empty takes its default.
        return {k: v for k, v in data.items() if v is not None or cls.model_fields[k].is_required()}


class Spec(Section):
    """A spec of any kind can have the keys below.

    A spec that `extends` another starts with all of that spec's keys. Those that it gives itself replace the
    inherited ones, and a random value is replaced whole. Some sections are instead merged key by key: the
    parameters of `shape`, `style`, `up_to`, `camera`, each of the `objects`, `attributes`, `variables`,
    `factors`, the numbers of trials, the settings, `grid` and `slurm`.

    A family that names another shape than its parent's does not inherit `different`, `variants`, `sizes` or
    `declared_cues`. An inherited entry of `sizes` is also dropped if it would override a value that the
    family sets.
    """

    version: int = Field(SPEC_VERSION, ge=1, le=SPEC_VERSION)
    """The version of the spec language. So far there is only version 1."""
    description: str = ""
    """One line about the spec, which `cogrel list` and preview sheets show. It is not inherited."""
    extends: str | None = None
    """The name or path of a spec of the same kind, whose keys this one inherits."""


class StimulusSpec(Spec):
    """The keys of every task and family."""

    variables: dict[str, Any] = Field(default_factory=dict)
    """Named values, such as `{ratio: 2}`. Write `$ratio` anywhere else in the spec to use one. A variable can
    hold any value, even a list of relations. A suite's `factors` can vary it, and a spec that extends this
    one can change it."""


def mistake(message: str, *keys: str | int) -> PydanticCustomError:
    """Return a finished message for a validator to raise about the value under `keys`."""
    return PydanticCustomError("mistake", "{message}", {"message": message, "keys": keys})


def explain(error: ErrorDetails, name: str) -> str:
    """Say what is wrong with the value of `name`, and what would be right."""
    value, kind, context = error["input"], error["type"], error.get("ctx", {})
    if kind == "mistake":
        return context["message"]
    if kind == "missing":
        lacks = "has too few values. Add the rest." if isinstance(value, list) else "is missing. Add it."
        return f"{name} {lacks}"
    shown = "empty" if value is None else _shorten(repr(value))
    if kind == "literal_error":
        valid = [option.strip("'") for option in context["expected"].replace(" or ", ", ").split(", ")]
        return f"{name} cannot be {shown}. {suggest(value, valid)}"
    if kind in ("model_type", "dict_type"):
        return f"{name} cannot be {shown}. It should be a set of `key: value` entries."
    rule = error["msg"].removeprefix("Value error, ").replace("valid tuple", "list in [brackets]")
    for subject in ("Input", "Tuple", "Dictionary", "String", "List"):
        rule = rule.replace(f"{subject} should", "It should")
    return f"{name} cannot be {shown}. {rule.replace(' after validation', '').rstrip('.')}."


S = TypeVar("S", bound=Section)


def parse(model: type[S], data: Any) -> S:
    """Validate data, and report every mistake, with its line if the data came from a file."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        messages = []
        for error in failure.errors():
            keys = (*error["loc"], *error.get("ctx", {}).get("keys", ()))
            where = f"{locate(data, keys)}: " if isinstance(data, Map) else ""
            messages.append(where + explain(error, f"'{_last_name(keys)}'"))
        raise CogrelError("\n".join(list(dict.fromkeys(messages))[:10])) from None


def _last_name(keys: Iterable[str | int]) -> str:
    names = [key for key in keys if isinstance(key, str) and not key.startswith(("<", "["))]
    return names[-1] if names else "the spec"


def _shorten(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."
