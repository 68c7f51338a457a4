"""Checking a spec of any kind by using it. Loads no torch."""

from cogrel._support.errors import CogrelError, suggest
from cogrel.models.catalogue import model_descriptions
from cogrel.protocols.request import Request, check_training_settings, suite_settings
from cogrel.specs.family import FamilySpec
from cogrel.specs.library import Reference, first_family, load, load_any, own_suite
from cogrel.specs.study import StudySpec
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec
from cogrel.stimuli.stream import TrialStream, open_stream

_TRIALS = 24
_PLAIN_FAMILIES = ("regular", "straight-lines")


def validate(spec: Reference) -> str:
    """Check a family, task, suite or study, build some trials from it, and return its kind.

    A family is tried in the suite `premack`'s four tasks, and a task with a few built-in families.

    Raises
    ------
    CogrelError
        With the file, line, cause and fix.
    """
    document = load_any(spec)
    if isinstance(document.spec, FamilySpec):
        _any_builds([open_stream(task, spec) for task in load(SuiteSpec, "premack").spec.tasks])
    elif isinstance(document.spec, TaskSpec):
        task = load(TaskSpec, spec)
        families = [first_family(own_suite(task)), *(load(FamilySpec, name) for name in _PLAIN_FAMILIES)]
        _any_builds([TrialStream(task, family) for family in families], first_is_enough=True)
    elif isinstance(document.spec, SuiteSpec):
        # Protocols load pandas, which takes longer than checking a family or a task does.
        from cogrel.protocols.protocol import protocols

        suite_settings(load(SuiteSpec, spec), "paper")
        protocols(Request(None, {"suites": spec}))
    elif isinstance(document.spec, StudySpec):
        _check_study(Request(spec, {}))
    return document.data["kind"].strip().lower()


def _any_builds(streams: list[TrialStream], first_is_enough: bool = False) -> None:
    """A spec may be meant for one partner, so it is an error only if it works with none."""
    failures = []
    for stream in streams:
        try:
            list(stream.trials(range(max(_TRIALS, len(stream.answers)))))
        except CogrelError as error:
            failures.append(error)
        else:
            if first_is_enough:
                break
    if len(failures) == len(streams):
        raise failures[0]
    if failures:
        from cogrel._support.console import say

        say(f"Warning: {failures[0]}")


def _check_study(request: Request) -> None:
    from cogrel.protocols.protocol import protocols, suites_with_tasks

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
    protocols(request)
