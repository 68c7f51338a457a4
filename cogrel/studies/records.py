"""What is stored of any run and of its tests, whether its subject is trained or only asked."""

import dataclasses
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogrel._support.files import atomic, write_json
from cogrel.protocols.conditions import Condition
from cogrel.results import runs
from cogrel.results.provenance import library_versions
from cogrel.results.responses import NO_RESPONSE, write_responses
from cogrel.stimuli.stream import GENERATOR_VERSION
from cogrel.studies.plan import Run


def run_record(run: Run, model: Mapping[str, Any]) -> dict[str, Any]:
    """Return the content of `run.json`. `model` adds what is known of the subject."""
    design, protocol, settings = run.design, run.design.protocol, run.design.settings
    return runs.stamp("run") | {
        "subject": design.architecture.name,
        "kind": design.architecture.card.kind,
        "suite": protocol.suite.name,
        "task": protocol.task.name,
        "seed": run.seed,
        "scale": design.scale,
        "asked_ns": run.asked_ns or time.time_ns(),
        "grid": design.grid,
        "changed": protocol.changed | {k: v for k, v in settings.changed.items() if k != "test_size"},
        "design_key": design.key,
        "training_stimuli_key": protocol.key,
        "recipe": {k: v for k, v in dataclasses.asdict(settings.recipe).items() if k != "test_size"},
        "model": {"built_in": design.architecture.built_in_name, "options": settings.options, **model},
        "task_info": dataclasses.asdict(protocol.info),
        "specs": protocol.specs(),
        "versions": library_versions() | {"generator": GENERATOR_VERSION},
    }


def write_test(
    run: Run,
    condition: Condition,
    *,
    labels: NDArray[np.int64],
    responses: NDArray[np.int64],
    probabilities: NDArray[np.float32],
    extra: Mapping[str, Any],
) -> None:
    """Store the responses to a condition's first trials. `extra` is laid over `test.json`."""
    design, n, as_labelled = run.design, len(labels), responses == labels
    cases = condition.stream.cases(range(n)) if condition.stream else []
    changed = {key: value for key, value in design.settings.changed.items() if key == "test_size"}
    record = runs.stamp("test") | {
        "asked_ns": run.asked_ns or time.time_ns(),
        **condition.record(),
        "n_trials": n,
        "n_as_labelled": int(as_labelled.sum()),
        "n_nonresponses": int((responses == NO_RESPONSE).sum()),
        "cases": {
            case: {
                "n_trials": cases.count(case),
                "n_as_labelled": int(as_labelled[np.equal(cases, case)].sum()),
            }
            for case in sorted(set(cases) - {""})
        },
        "changed": {} if condition.size else changed,
        "test_key": design.test_key(condition),
        "versions": library_versions(),
    }
    with atomic(run.test_folder(condition)) as folder:
        write_json(folder / runs.TEST, record | dict(extra))
        with atomic(folder / runs.RESPONSES) as file:
            write_responses(
                file,
                ids=[condition.trial_id(index) for index in range(n)],
                answers=condition.answers,
                labels=labels,
                responses=responses,
                probabilities=probabilities,
                cases=cases,
            )
