"""A key that changes makes every user train or draw again, though all their files still open."""

import json
from pathlib import Path

from release import samples


def test_runs_and_tests_keep_their_folders(release, questions, first_release_digests):
    for name, pinned in release.keys["studies"].items():
        Path("keyed.yaml").write_text(json.dumps(pinned["study"]))
        assert samples.planned("keyed.yaml") == pinned["folders"], name


def test_every_task_and_family_keeps_its_key(release):
    assert {pair: samples.stimulus_key(pair) for pair in release.keys["stimuli"]} == release.keys["stimuli"]
