"""With no cue to find, flags are as rare and intervals as wide as the audit says."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from cogrel.audits.observers import observe
from cogrel.audits.scenes import AuditedTrials, scenes_of
from cogrel.audits.scoring import FALSE_ALARM_RATE, blocks, recombine
from cogrel.audits.structure import TaskStructure
from cogrel.stimuli.stream import open_stream


@pytest.mark.parametrize(
    ("task", "shuffles"),
    [
        ("mts", 3),
        pytest.param("sd", 60, marks=pytest.mark.slow),
        pytest.param("sosd", 20, marks=pytest.mark.slow),
        pytest.param("art/rmts", 8, marks=pytest.mark.slow),
    ],
)
def test_shuffled_labels(task, shuffles):
    stream, rng = open_stream(task, "irregular"), np.random.default_rng(1)
    structure = TaskStructure(stream.task)
    scenes, audits = list(scenes_of(stream, structure, 200)), []
    for _ in range(shuffles):
        labels = rng.permutation([scene.label for scene in scenes]).tolist()
        shuffled = [replace(scene, label=label) for scene, label in zip(scenes, labels, strict=True)]
        audits.append(
            observe(AuditedTrials(structure=structure, family="", scenes=shuffled, exact_copies=True))
        )
    alarms = sum(any(row.flagged for row in rows) for rows in audits)
    assert alarms <= stats.binom.ppf(0.95, shuffles, FALSE_ALARM_RATE)
    missed = [not row.low <= row.chance <= row.high for rows in audits for row in rows]
    assert sum(missed) <= stats.binom.ppf(0.95, len(missed), 0.05)


def test_recombined_trials_share_no_source_and_keep_their_answer_and_block():
    labels = np.arange(300) % 2
    sources = np.arange(300)[:, None, None].repeat(4, axis=1)
    roles = np.random.default_rng(0).integers(3, size=(300, 4))
    mixed = recombine(sources, roles, [(0, 1), (2, 3)], labels)[..., 0]
    assert np.mean([len(set(row)) == 4 for row in mixed]) > 0.95
    assert (labels[mixed] == labels[:, None]).all()
    assert (blocks(labels)[mixed] == blocks(labels)[:, None]).all()
