"""Run folders with planted responses, written without training anything."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from cogrel._support.files import digest, write_json
from cogrel.results import runs
from cogrel.results.learning import CURVE
from cogrel.results.records import stamp
from cogrel.results.responses import write_responses
from cogrel.stimuli.stream import open_stream


def hits(accuracy, n=200, seed=0):
    """Return `n` trials in a random order, of which exactly this share is right."""
    return np.random.default_rng(seed).permutation(n) < round(accuracy * n)


def trial_ids(condition, n):
    return [f"test-{digest(condition)[:10]}-{index}" for index in range(n)]


@cache
def _stream(task, family):
    return open_stream(task, family)


def write_run(folder, model, conditions, *, seed=0, task="sd", suite="premack", curve=(0.6, 0.9), **changes):
    """Write one run. `conditions` maps names to arrays of hits, or to (hits, changes to test.json)."""
    folder, own = Path(folder), _stream(task, changes.pop("family", "original"))
    runs.create_results(folder)
    key = digest([model, suite, task])
    run = folder / "runs" / f"{key[:10]}_seed{seed}"
    record = {
        "subject": model,
        "kind": "network",
        "suite": suite,
        "task": task,
        "seed": seed,
        "scale": "paper",
        "changed": {},
        "design_key": key,
        "training_stimuli_key": task,
        "recipe": {"epochs": len(curve)},
        "model": {"built_in": model, "options": {}, "weights_name": None, "parameters": 1000},
        "specs": {
            "suite": {},
            "task": own.task.resolved(),
            "families": {own.family.name: own.family.resolved()},
        },
        "versions": {"cogrel": "0.1.0"},
        "training": {"device": "CPU"},
    }
    write_json(run / runs.RUN, stamp("run") | record | changes)
    if curve:
        seen = 1000 * np.arange(1, len(curve) + 1)
        columns = {
            "epoch": seen // 1000,
            "trials_seen": seen,
            "train_accuracy": curve,
            "validation_accuracy": curve,
        }
        pd.DataFrame(columns).to_csv(run / CURVE, index=False)
    for name, entry in conditions.items():
        correct, extra = entry if isinstance(entry, tuple) else (entry, {})
        n, place = len(correct), run / "tests" / digest(name)[:10]
        test = {
            "condition": name,
            "condition_task": task,
            "family": name,
            "trained": name == own.family.name,
            "stage": "",
            "training_items": None,
            "preference": None,
            "chance": 0.5,
            "n_trials": n,
            "n_as_labelled": int(np.sum(correct)),
            "n_nonresponses": 0,
            "changed": {},
            "test_key": name,
            "test_stimuli_key": own.key if name == own.family.name else name,
            "source": {"task": own.task.resolved(), "family": own.family.resolved()}
            if name == own.family.name
            else {"folder": f"pictures/{name}"},
            "versions": {"cogrel": "0.1.0"},
        }
        write_json(place / runs.TEST, stamp("test") | test | extra)
        labels = np.arange(n) % 2
        write_responses(
            place / runs.RESPONSES,
            ids=trial_ids(name, n),
            answers=own.answers,
            labels=labels,
            responses=np.where(correct, labels, 1 - labels),
            probabilities=np.full((n, 2), 0.5, np.float32),
        )
    return run


def write_stages(folder, model, novel, *, seed=0, n=400):
    """Write a set-size run that is perfect on trained items. `novel` maps set sizes to accuracies."""
    conditions = {}
    for size, accuracy in novel.items():
        for items, value in (("trained", 1), ("novel", accuracy)):
            stage = {"stage": f"{size}-items", "training_items": size, "family": "original"}
            conditions[f"{size}-items/{items}"] = hits(value, n), stage | {"trained": items == "trained"}
    return write_run(folder, model, conditions, seed=seed, suite="set-size")
