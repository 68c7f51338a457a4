"""Checking a spec of any kind by using it. Loads no torch."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.lists import as_list
from cogrel.models.catalogue import model_descriptions
from cogrel.protocols.request import Request, check_training_settings, suite_settings
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import (
    Document,
    Reference,
    References,
    built_in,
    first_family,
    load,
    load_any,
    own_suite,
)
from cogrel.specs.study import StudySpec
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import DEFAULT_SUITE, TaskSpec
from cogrel.stimuli.augmentation import check_augmentation
from cogrel.stimuli.stream import TrialStream

_TRIALS = 24
_PLAIN_FAMILIES = ("regular", "straight-lines")
_PARTNER = {"task": "family", "family": "task"}


def validate(spec: Reference, *, task: References | None = None, family: References | None = None) -> str:
    """Check a family, task, suite or study, build some trials from it, and return its kind.

    Parameters
    ----------
    spec
        A built-in name, or a path that ends in .yaml.
    task
        When you check a family, the tasks that it must work in. By default it passes if it works in one of
        MTS, SD, SOSD and RMTS. A built-in family that is made for another suite is tried in that suite.
    family
        When you check a task, the families that it must work with. By default it passes if it works with one
        of a few built-in families.

    Raises
    ------
    CogrelError
        If the spec has a mistake. The message gives the file, the line, the cause and how to mend it.
    """
    return Validator([spec], as_list(task or ()), as_list(family or ())).check(spec)


class Validator:
    """Checks specs that were named together. Tasks and families look for a partner among them first."""

    def __init__(
        self, specs: Sequence[Reference], tasks: Sequence[Reference], families: Sequence[Reference]
    ) -> None:
        self._together: list[Document[Any]] = []
        for spec in specs:
            # Its mistake is reported when it is checked.
            with suppress(CogrelError):
                self._together.append(load_any(spec))
        self._chosen: dict[str, list[Document[Any]]] = {
            "task": [load(TaskSpec, name) for name in tasks],
            "family": [load(FamilySpec, name) for name in families],
        }
        wanted = {_PARTNER.get(document.spec.kind) for document in self._together}
        for kind, partners in self._chosen.items():
            if partners and kind not in wanted and len(self._together) == len(specs):
                raise CogrelError(
                    f"--{kind} chooses a partner for a {_PARTNER[kind]}, and none is named. Remove it."
                )

    def check(self, spec: Reference) -> str:
        """Return the spec's kind, or raise its mistake."""
        document = load_any(spec)
        if isinstance(document.spec, FamilySpec):
            self._working_stream(document)
        elif isinstance(document.spec, TaskSpec):
            check_augmentation(self._working_stream(document))
        elif isinstance(document.spec, SuiteSpec):
            suite_settings(load(SuiteSpec, spec), "paper")
            _check_protocols(Request(None, {"suites": spec}))
        elif isinstance(document.spec, StudySpec):
            _check_study(Request(spec, {}))
        return document.data["kind"].strip().lower()

    def _working_stream(self, document: Document[Any]) -> TrialStream:
        """Build trials with every chosen partner. With none, any will do, as a spec may be meant for one."""
        kind = _PARTNER[document.spec.kind]
        if chosen := [_tried(_stream(document, partner)) for partner in self._chosen[kind]]:
            return chosen[0]
        failures = []
        for partner in self._together:
            try:
                if partner.spec.kind == kind:
                    return _tried(_stream(document, partner))
            except CogrelError as error:
                failures.append(str(error))
        working = []
        for partner in _built_in_partners(document):
            stream = _stream(document, partner)
            try:
                working.append(_tried(stream))
            except CogrelError as error:
                failures.append(f"{error} If it is meant for another {kind}, name that with --{kind}.")
            if working and kind == "family":
                break
        if not working:
            raise CogrelError(failures[0])
        if failures:
            from cogrel._support.console import say

            say(f"Warning: {failures[0]}")
        return working[0]


def _built_in_partners(document: Document[Any]) -> Iterator[Document[Any]]:
    if isinstance(document.spec, TaskSpec):
        yield first_family(own_suite(document))
        yield from (load(FamilySpec, name) for name in _PLAIN_FAMILIES)
        return
    suite = load(SuiteSpec, DEFAULT_SUITE).spec
    # A built-in family may be made for one suite, as white shapes are for a black background.
    names = {path.resolve(): name for name, path in built_in("family").items()}
    name = names.get(document.data.location.path.resolve())
    if name and all(each.family != name for each in suite.test):
        for own in (load(SuiteSpec, each).spec for each in built_in("suite")):
            if name in (*own.train, *(condition.family for condition in own.test)):
                yield load(TaskSpec, own.tasks[0])
                return
    yield from (load(TaskSpec, name) for name in suite.tasks)


def _stream(document: Document[Any], partner: Document[Any]) -> TrialStream:
    if isinstance(document.spec, TaskSpec):
        return TrialStream(document, partner)
    return TrialStream(partner, document)


def _tried(stream: TrialStream) -> TrialStream:
    list(stream.trials(range(max(_TRIALS, len(stream.answers)))))
    return stream


def _check_protocols(request: Request) -> None:
    # Protocols load pandas, which takes longer than checking a family or a task does.
    from cogrel.protocols.requested import protocols

    for protocol in protocols(request):
        suite = protocol.suite.spec
        changed = chain(suite.settings, suite.paper_settings, request.settings(), *request.grid())
        # Where a setting may turn the flips off, each run is checked when it is planned.
        if not any(key.rpartition("/")[2] == "augment" for key in changed):
            protocol.check_augmentation()


def _check_study(request: Request) -> None:
    from cogrel.protocols.requested import suites_with_tasks

    known = model_descriptions()
    for entry in request.entries("models"):
        file = entry.value.rpartition(":")[0]
        head, colon, _ = entry.value.strip().lower().replace("_", "-").partition(":")
        if file.lower().endswith(".py"):
            if not entry.path(file).is_file():
                raise entry.error(f"There is no file {entry.path(file)}. Check the path.")
        elif entry.value not in known and (f"{head}:NAME" if colon else head) not in known:
            raise entry.error(f"There is no model '{entry.value}'. {suggest(entry.value, known)}")
    for settings in (request.settings(), *request.grid()):
        check_training_settings(settings)
    for declared in request.pretrainings():
        if declared.spec.suite:
            suites_with_tasks(Request(None, {"suites": [declared.source]}))
    _check_protocols(request)
