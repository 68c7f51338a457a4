"""Doing one run: its subject learns, responds in each condition, and the outcome is stored."""

import dataclasses
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np
import torch

from cogrel._support.console import say
from cogrel._support.files import atomic, remove_partials
from cogrel._support.tables import write_table
from cogrel.protocols.conditions import Condition
from cogrel.protocols.overlap import Training
from cogrel.results.provenance import library_versions
from cogrel.results.records import Counts, RunRecord, StoredSpecs, TestRecord, TrainingRecord
from cogrel.results.responses import NO_RESPONSE, write_responses
from cogrel.results.runs import RESPONSES, UNFINISHED
from cogrel.stimuli.stream import GENERATOR_VERSION
from cogrel.studies.execution.tensorboard_log import tensorboard_log
from cogrel.studies.run import Run
from cogrel.subjects.interface import Responses, Subject


def complete_run(run: Run, device: torch.device, capacity: int | None) -> None:
    """Do whatever a run still lacks. The caller holds its lock."""
    assignment, unfinished = run.assignment(device, capacity), run.results / UNFINISHED / run.folder.name
    # The run's folder is built here and then moved, so that it appears whole or not at all.
    draft = unfinished / "run"
    shutil.rmtree(draft, ignore_errors=True)
    remove_partials(run.folder / "tests")
    logging = tensorboard_log(run.folder) if run.logged else nullcontext(assignment.log)
    with closing(run.design.new_subject()) as subject, logging as log:
        assignment = dataclasses.replace(assignment, log=log)
        if not run.stored and (training := subject.learn(assignment, draft, unfinished)):
            _store_run(run, subject, training, draft)
        shutil.rmtree(unfinished, ignore_errors=True)
        for condition in tested_conditions(run, subject):
            responses = subject.respond(assignment, condition)
            # With no weights to keep, a run is stored only once it has responses.
            if not run.stored:
                _store_run(run, subject, None, draft)
            _store_test(run, condition, responses)
            if responses.remark is not None:
                say(f"  {condition.name}: {responses.remark}")


def tested_conditions(run: Run, subject: Subject) -> Iterator[Condition]:
    """Yield the conditions that a run lacks, each with its overlap with any training."""
    taught = subject.learns_from(run.protocol)
    has_history = taught or run.protocol.parents
    training = Training(run.protocol, subject.recipe, taught=taught) if has_history else None
    for condition in run.untested():
        yield training.measure(condition, run.design.test_size(condition)) if training else condition


def _store_run(run: Run, subject: Subject, training: TrainingRecord | None, draft: Path) -> None:
    design, protocol, description = run.design, run.design.protocol, subject.describe()
    changed = {
        key: value
        for key, value in (protocol.changed | design.settings.changed).items()
        if subject.uses(key) and key not in ("test_size", *description.unrecorded)
    }
    record = RunRecord(
        folder=draft,
        subject=design.architecture.name,
        kind=subject.kind,
        suite=protocol.suite.name,
        task=protocol.task.name,
        seed=run.seed,
        scale=design.scale,
        asked_ns=run.asked_ns or time.time_ns(),
        grid=design.grid,
        changed=changed,
        design_key=design.key,
        training_stimuli_key=protocol.key if subject.uses("train_families") else None,
        recipe=description.recipe,
        model=description.model,
        task_info=dataclasses.asdict(protocol.info),
        specs=StoredSpecs(**protocol.specs()),
        versions=library_versions() | {"generator": GENERATOR_VERSION},
    )
    optional = {"training": training, "fingerprint": run.fingerprint(), "parents": design.parents()}
    record.model_copy(update={key: value for key, value in optional.items() if value}).write()
    run.folder.parent.mkdir(exist_ok=True)
    draft.rename(run.folder)
    shutil.rmtree(draft.parent, ignore_errors=True)


def _store_test(run: Run, condition: Condition, given: Responses) -> None:
    design, n, as_labelled = run.design, len(given.labels), given.responses == given.labels
    cases = condition.stream.cases(range(n)) if condition.stream else []
    by_case = {case: as_labelled[np.equal(cases, case)] for case in sorted(set(cases) - {""})}
    changed = {key: value for key, value in design.settings.changed.items() if key == "test_size"}
    with atomic(run.test_folder(condition)) as folder:
        TestRecord(
            folder=folder,
            asked_ns=run.asked_ns or time.time_ns(),
            n_trials=n,
            n_as_labelled=int(as_labelled.sum()),
            n_nonresponses=int((given.responses == NO_RESPONSE).sum()),
            cases={case: Counts(n_trials=len(own), n_as_labelled=own.sum()) for case, own in by_case.items()},
            changed={} if condition.size else changed,
            test_key=design.test_key(condition),
            versions=library_versions(),
            overlap=condition.overlap,
            notices=[*condition.notices, *given.notices],
            **{**condition.record(), **given.record},
        ).write()
        with atomic(folder / RESPONSES) as file:
            write_responses(
                file,
                ids=[condition.trial_id(index) for index in range(n)],
                answers=condition.answers,
                labels=given.labels,
                responses=given.responses,
                probabilities=given.probabilities,
                cases=cases,
            )
        for name, table in given.tables.items():
            write_table(table, folder / name)
        shutil.rmtree(run.test_folder(condition), ignore_errors=True)  # A test that had to be repeated.
