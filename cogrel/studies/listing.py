"""Listing the built-in tasks, families, models and so on. Loads no torch."""

import inspect

from cogrel._support.errors import CogrelError, suggest
from cogrel.models.catalogue import model_descriptions
from cogrel.specs.library import KINDS, PLURALS, built_in, load

_LISTS = ("tasks", "families", "suites", "models", "shapes", "relations", "studies")


def describe(what: str) -> dict[str, str]:
    """Return the names of one kind, each with a line that describes it.

    Parameters
    ----------
    what
        "tasks", "families", "suites", "models", "shapes", "relations" or "studies".
    """
    if what not in _LISTS:
        raise CogrelError(f"There is no list of '{what}'. {suggest(what, _LISTS)}")
    if what == "models":
        return model_descriptions()
    if what in ("shapes", "relations"):
        from cogrel.stimuli.registry import RELATIONS, SHAPES

        return {
            entry.name: (inspect.getdoc(entry.function) or "").partition("\n")[0]
            + (f" Takes: {', '.join(entry.arguments)}." if entry.arguments else "")
            for entry in (SHAPES if what == "shapes" else RELATIONS)
        }
    kind = next(kind for kind, plural in PLURALS.items() if plural == what)
    return {name: load(KINDS[kind], name).spec.description for name in built_in(kind)}
