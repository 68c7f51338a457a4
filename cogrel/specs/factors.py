"""A suite's factors: the conditions that they make, and its tasks and families at their levels."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple, TypeVar

from cogrel._support.errors import CogrelError, MissingLibrary, suggest
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Document, document_of, load, spec_name
from cogrel.specs.source import Location, Map, Seq, standard_key
from cogrel.specs.suite import MAX_CONDITIONS, ConditionSpec, Level, SuiteSpec
from cogrel.specs.task import TaskSpec

D = TypeVar("D", Document[TaskSpec], Document[FamilySpec])
Levels = Mapping[str, Level]
_Suite = Document[SuiteSpec]
_Pair = tuple[Document[TaskSpec], Document[FamilySpec]]
_DrawAlike = Callable[[_Pair, _Pair], bool]
_OWN_NAMES = ("objects", "answers")


class FixedCondition(ConditionSpec):
    """A condition that gives the level of every factor, and varies none."""

    changes: Levels
    """Those of its levels that its task and family do not have already."""


class SuiteCondition(NamedTuple):
    spec: FixedCondition
    origin: Location
    trained_at: Levels
    """The levels at which its run is trained, where these are not what the task and family say."""

    def stimuli(self, suite: _Suite, task: Document[TaskSpec], family: Document[FamilySpec]) -> _Pair:
        """Return its task and family, given those that are trained on."""
        task = load(TaskSpec, self.spec.task, self.origin) if self.spec.task else task
        family = load(FamilySpec, self.spec.family, self.origin) if self.spec.family else family
        return at_levels(suite, task, self.spec.changes), at_levels(suite, family, self.spec.changes)


def in_words(levels: Levels) -> str:
    return " ".join(f"{name}={level}" for name, level in levels.items())


def named_at(name: str, levels: Levels) -> str:
    return f"{name} [{in_words(levels)}]" if levels else name


def split_name(name: str) -> tuple[str, str]:
    """Undo `named_at`: return the plain name, and the rest with its brackets."""
    found = re.search(r" \[\w+=.*\]$", name)
    return (name[: found.start()], found[0]) if found else (name, "")


def without_factors(name: str, factors: Container[str | None]) -> str:
    """Remove the levels of some factors from a name that `named_at` made."""
    plain, rest = split_name(name)
    levels = re.findall(r"(\w+)=(.*?)(?= \w+=|\]$)", rest)
    return named_at(plain, {factor: level for factor, level in levels if factor not in factors})


def conditions_of(
    suite: _Suite, task: Document[TaskSpec], family: Document[FamilySpec], draw_alike: _DrawAlike
) -> list[SuiteCondition]:
    """List a suite's conditions for a task and its first training family, with their factors crossed.

    `draw_alike` tells whether two such pairs give the same trials. It finds the level of a default value.
    """
    factors, found = suite.spec.factors, list[SuiteCondition]()
    trained = _usual_levels(suite, (task, family), draw_alike)
    for name in factors:
        is_varied = any(c.vary is None or name in (*c.vary, *c.levels) for c in suite.spec.test)
        # An inherited factor may have lost its conditions along with the parent's `test`.
        if not is_varied and (where := suite.at("factors", name)).path == suite.at("test").path:
            raise where.error(f"No condition varies '{name}'. Add `vary: {name}` under `test`.")
    for index, spec in enumerate(suite.spec.test):
        origin = suite.at("test", index)
        plain = FixedCondition.model_construct(**{**dict(spec), "vary": (), "changes": {}})
        tested = SuiteCondition(plain, origin, {}).stimuli(suite, task, family)
        varied = [name for name in (factors if spec.vary is None else spec.vary) if name not in spec.levels]
        for name in (name for name in (*varied, *spec.levels) if name in factors):
            _require_effect(suite, name, tested)
        usual = _usual_levels(suite, tested, draw_alike)
        for crossed in product(*(factors[name].values for name in varied)):
            given = {**spec.levels, **dict(zip(varied, crossed, strict=True))}
            levels = {name: each[name] for name in factors if name in (each := {**usual, **given})}
            changes = {name: level for name, level in levels.items() if usual.get(name) != level}
            own = plain.model_copy(update={"levels": levels | given, "changes": changes})
            if varied or (given.keys() & factors.keys() and not spec.name):
                own = own.model_copy(update={"name": _condition_name(spec, levels)})
                if any(own == other.spec for other in found):
                    continue
            # A condition with a task of its own may repeat another, once that task is the one trained.
            if factors and spec.task and tested[0].spec == task.spec:
                twin = own.model_copy(update={"task": None})
                if any(twin.model_copy(update={"name": other.spec.name}) == other.spec for other in found):
                    continue
            apart = (name for name in given if name in factors and factors[name].train == "each")
            at = {k: given[k] for k in apart if trained.get(k) != given[k]}
            found.append(SuiteCondition(own, origin, {name: at[name] for name in factors if name in at}))
            if len(found) > MAX_CONDITIONS and varied:
                raise origin.error(
                    f"The factors make over {MAX_CONDITIONS:,} conditions. Cross fewer of them."
                )
    return found


def _condition_name(spec: ConditionSpec, levels: Levels) -> str:
    head = spec.name or "/".join(spec_name(name) for name in (spec.task, spec.family) if name)
    return f"{head} {in_words(levels)}".strip()


def at_levels(suite: _Suite, document: D, levels: Levels, *, rename: bool = True) -> D:
    """Return a task or family with the values of some levels. Those that change it go into its name."""
    written, changes = document.written, {}
    for name, level in levels.items():
        if name in suite.spec.factors and level in suite.spec.factors[name].values:
            written = _with_level(suite, name, level, document, written)
            if (
                _parsed(document, _with_level(suite, name, level, document, document.written)).spec
                != document.spec
            ):
                changes[name] = level
    if not changes:
        return document
    return replace(_parsed(document, written), name=named_at(document.name, changes if rename else {}))


def _parsed(document: D, written: Map) -> D:
    return (
        document if written is document.written else document_of(type(document.spec), document.name, written)
    )


def _paths(suite: _Suite, name: str, document: Document[Any]) -> Iterator[list[str]]:
    """Yield the keys that lead to each value which a factor sets in a document."""
    if not (paths := suite.spec.factors[name].set) and name in (document.written.get("variables") or ()):
        yield ["variables", name]
    for kind, *keys in (path.split(".") for path in paths):
        if kind.strip().lower() == document.spec.kind:
            yield keys


def _require_effect(suite: _Suite, name: str, documents: Sequence[Document[Any]]) -> None:
    if not any(list(_paths(suite, name, document)) for document in documents):
        known = [key for document in documents for key in document.written.get("variables") or ()]
        raise suite.at("factors", name).error(
            f"Neither {' nor '.join(document.name for document in documents)} has a variable '{name}'. "
            f"{suggest(name, known) + ' ' if known else ''}Say what the factor changes, as in "
            "`set: task.objects.items.count` or `set: family.style.line_width`."
        )


def _with_level(suite: _Suite, name: str, level: Level, document: Document[Any], written: Map) -> Map:
    data = suite.data["factors"][name]
    listed = data["levels"] if isinstance(data, Map) else data
    position = list(suite.spec.factors[name].values).index(level)
    key: Any = list(listed)[position] if isinstance(listed, Map) else position
    location = suite.at("factors", name, "levels", key)
    for keys in _paths(suite, name, document):
        try:
            written = _replaced(written, keys, listed[key], location)
        except LookupError as error:
            raise suite.at("factors", name, "set").error(f"{document.name} {error.args[0]}") from None
    return written


def _replaced(data: Any, keys: Sequence[str], value: Any, location: Location, under: str = "") -> Any:
    """Return a copy of some data with one value replaced. A key that has a default need not be there."""
    if not keys:
        return value
    if isinstance(data, list):
        if not (keys[0].isdecimal() and 1 <= int(keys[0]) <= len(data)):
            raise LookupError(
                f"has a list under '{under}'. Give the number of an item, from 1 to {len(data)}."
            )
        items, index = Seq(data), int(keys[0]) - 1
        items.locations = dict(getattr(data, "locations", {}))
        items[index] = _replaced(data[index], keys[1:], value, location, under)
        return items
    key = keys[0] if under in _OWN_NAMES else standard_key(keys[0])
    if data is not None and not isinstance(data, Map) and (under, standard_key(str(data))) != ("shape", key):
        raise LookupError(f"has no keys under '{under}'. End the path there.")
    mapping = data.without() if isinstance(data, Map) else Map(location)
    if key not in mapping and (under in (*_OWN_NAMES, "variables") or (under == "shape" and mapping)):
        raise LookupError(f"has no '{key}' under '{under}'. {suggest(key, mapping)}")
    mapping[key] = _replaced(mapping.get(key), keys[1:], value, location, key)
    if len(keys) == 1 or key not in mapping.locations:
        mapping.locations[key] = location
    return mapping


def _usual_levels(suite: _Suite, pair: _Pair, draw_alike: _DrawAlike) -> Levels:
    levels = {name: _usual_level(suite, name, pair, draw_alike) for name in suite.spec.factors}
    return {name: level for name, level in levels.items() if level is not None}


def _usual_level(suite: _Suite, name: str, pair: _Pair, draw_alike: _DrawAlike) -> Level | None:
    """Return the level that a task and family have as they stand, or None if it has no name."""
    documents: Sequence[Document[Any]] = pair
    concerned = [(document, keys) for document in documents for keys in _paths(suite, name, document)]
    if not concerned:
        return None
    value: Any = concerned[0][0].written
    for part in concerned[0][1]:
        value = value.get(part, value.get(standard_key(part))) if isinstance(value, Map) else None

    def is_usual(level: Level) -> bool:
        task, family = at_levels(suite, pair[0], {name: level}), at_levels(suite, pair[1], {name: level})
        if task is pair[0] and family is pair[1]:
            return True
        return value is None and draw_alike((task, family), pair)

    try:
        usual = list(filter(is_usual, suite.spec.factors[name].values))
    except MissingLibrary:
        raise
    except CogrelError:
        # It need not fit a condition that does not vary it. One that does is told why.
        return None
    if usual:
        # A task may inherit a variable that it no longer uses, and then it is at no level.
        return usual[0] if len(usual) == 1 else None
    return value if type(value) in (int, float, str) else None
