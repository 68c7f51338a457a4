"""If this fails on purpose, raise GENERATOR_VERSION and run this file to renew the checksums."""

import hashlib
import json
from pathlib import Path

import cogrel

CHECKSUMS = Path(__file__).parents[2] / "data/paradigm-checksums.json"
PARADIGMS = ("intruder", "psvrt", "cvr", "crows", "kotovsky-gentner")


def checksum(task):
    found = hashlib.sha256()
    for trial in cogrel.trials(task, n=4):
        # Cairo draws the smooth ones, and its versions differ in single pixels.
        if task.startswith(("psvrt", "cvr")):
            found.update(trial.images().tobytes())
        objects = [
            (o.name, o.position, o.parameters, round(o.attributes.get("size", 0), 6)) for o in trial.objects
        ]
        found.update(json.dumps([trial.id, trial.label, objects], default=str).encode())
    return found.hexdigest()[:16]


def checksums():
    return {task: checksum(task) for task in cogrel.describe("tasks") if task.startswith(PARADIGMS)}


def test_trials_do_not_drift():
    assert checksums() == json.loads(CHECKSUMS.read_text())


if __name__ == "__main__":
    CHECKSUMS.write_text(json.dumps(checksums(), indent=1) + "\n")
