"""From a request to its protocols: which suites and tasks it means, and at which levels of factors."""

from collections.abc import Sequence
from typing import Any

from cogrel.protocols.conditions import Condition, open_folder
from cogrel.protocols.protocol import Protocol, entries_of, require_distinct, training_families
from cogrel.protocols.request import Entry, Request
from cogrel.specs.factors import (
    SuiteCondition,
    conditions_of,
    in_words,
    split_name,
)
from cogrel.specs.library import Document, built_in, load, own_suite, spec_name
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import DEFAULT_SUITE, TaskSpec
from cogrel.stimuli.storage.folder import ImageFolder
from cogrel.stimuli.stream import draw_alike


def protocols(request: Request) -> list[Protocol]:
    """Return a protocol for each suite and task that was asked for, and each level that is trained apart."""
    folders = [open_folder(entry) for entry in request.entries("test_folders")]
    result = []
    for suite, tasks in suites_with_tasks(request):
        names = [task.name for task in tasks]
        for task in tasks:
            own = [entry for entry in folders if _task_of(entry, names) == task.name]
            by_training: dict[str, list[SuiteCondition]] = {}
            if not request.entries("test_families"):
                for condition in conditions_of(suite, task, training_families(suite, request)[0], draw_alike):
                    by_training.setdefault(in_words(condition.trained_at), []).append(condition)
            made = [
                Protocol(suite, task, request, own, tests) for tests in list(by_training.values()) or [[]]
            ]
            _require_effects(suite, [condition for each in made for condition in each.conditions])
            result += made
    return result


def _require_effects(suite: Document[SuiteSpec], conditions: Sequence[Condition]) -> None:
    """Refuse a factor whose levels give the same trials, as they do if the spec overrides its value."""
    for name in suite.spec.factors:
        first: dict[Any, Condition] = {}
        pairs = []
        for condition in (condition for condition in conditions if name in condition.levels):
            others = frozenset((k, level) for k, level in condition.levels.items() if k != name)
            plain = (split_name(each)[0] for each in (condition.task, condition.family))
            other = first.setdefault((condition.stage, *plain, others), condition)
            if other.levels[name] != condition.levels[name]:
                pairs.append((other, condition))
        # One factor may have no effect at some level of another, so any pair that differs will do.
        same = [(a, b) for a, b in pairs if a.key == b.key]
        if not same and all(a.stream and b.stream and a.stream.draws_as(b.stream) for a, b in pairs):
            same = pairs
        if same:
            one, another = same[0]
            raise suite.at("factors", name).error(
                f"'{one.name}' and '{another.name}' have the same trials, so '{name}' changes nothing. "
                "Check that no `sizes`, `variants`, attribute or `has` overrides what it sets."
            )


def suites_with_tasks(request: Request) -> list[tuple[Document[SuiteSpec], list[Document[TaskSpec]]]]:
    """Pair each suite with its tasks. If no suite is named, each task is in its own."""
    named = [load(TaskSpec, *entry) for entry in request.entries("tasks")]
    suites = [load(SuiteSpec, *entry) for entry in request.entries("suites")]
    pairs: list[tuple[Document[SuiteSpec], list[Document[TaskSpec]]]] = []
    if named and not suites:
        require_distinct("tasks", (task.name for task in named), "Name each once, or rename a file.")
        for task in named:
            suite, trained = _by_default(task, own_tests=bool(request.entries("test_families")))
            if found := next((tasks for known, tasks in pairs if known == suite), None):
                found += [each for each in trained if each not in found]
            else:
                pairs.append((suite, trained))
    else:
        for suite in suites or [load(SuiteSpec, DEFAULT_SUITE)]:
            pairs.append((suite, named or [load(TaskSpec, *entry) for entry in entries_of(suite, "tasks")]))
    require_distinct("suites", (suite.name for suite, _ in pairs), "Name each once, or rename a file.")
    for _, tasks in pairs:
        require_distinct("tasks", (task.name for task in tasks), "Name each once, or rename a file.")
    return pairs


def _by_default(
    task: Document[TaskSpec], *, own_tests: bool
) -> tuple[Document[SuiteSpec], list[Document[TaskSpec]]]:
    """Return the suite of a task that was named alone, and the tasks to train on."""
    suite = own_suite(task)
    if own_tests and task.at("suite").path in built_in("task").values():
        # A suite that adds only its tests has nothing left to add. The first release stored such runs so.
        default = load(SuiteSpec, DEFAULT_SUITE)
        if _training_rules(suite, task) == _training_rules(default, task):
            return default, [task]
    if task.spec.preference and not own_tests:
        tested = [spec_name(condition.task) for condition in suite.spec.test if condition.task]
        if task.name in tested:
            return suite, [load(TaskSpec, *entry) for entry in entries_of(suite, "tasks")]
    return suite, [task]


def _training_rules(suite: Document[SuiteSpec], task: Document[TaskSpec]) -> list[Any]:
    rest = suite.spec.model_dump(
        exclude={"description", "tasks", "test", "factors", "trials", "trials_by_task"}
    )
    return [suite.spec.sizes(task.name), rest]


def _task_of(entry: Entry, tasks: Sequence[str]) -> str:
    folder: ImageFolder = entry.value[1]
    if len(tasks) == 1:
        return tasks[0]
    if folder.manifest.get("task") in tasks:
        return folder.manifest["task"]
    raise entry.error(
        f"{folder.path}: could be a test of {' or '.join(tasks)}. Name its one task with --task."
    )
