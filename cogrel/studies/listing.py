"""Listing the built-in tasks, families, models and so on. Only layers need torch."""

import inspect
from typing import TYPE_CHECKING

from cogrel._support.errors import CogrelError, suggest
from cogrel.models.catalogue import model_descriptions
from cogrel.specs.library import KINDS, PLURALS, built_in, load

if TYPE_CHECKING:
    from cogrel.models.factory import ModelLike

_LISTS = ("tasks", "families", "suites", "models", "shapes", "relations", "studies", "layers")


def describe(what: str, *, model: "ModelLike | None" = None) -> dict[str, str]:
    """List what is built in, such as the tasks, as a dict from each name to a one-line description.

    Parameters
    ----------
    what
        "tasks", "families", "suites", "models", "shapes", "relations", "studies" or "layers".
    model
        The model whose "layers" you want. It can be anything that `evaluate` takes as a model.
    """
    if what not in _LISTS:
        raise CogrelError(f"There is no list of '{what}'. {suggest(what, _LISTS)}")
    if (what == "layers") != (model is not None):
        raise CogrelError("Only layers are listed for a model, as in `cogrel list layers --model resnet50`.")
    if model is not None:
        from cogrel.studies.networks import describe_layers

        return describe_layers(model)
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
