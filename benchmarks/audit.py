"""The audit's findings on the published stimuli, its speed, and its false alarms on shuffled labels.

The part `svrt` also checks that cogrel's SVRT has the shortcuts of the original generator. It gives the area
under the ROC curve (AUC) of two summaries of the ink, which 300 trials measure to about 0.06 either way.

  problem                summary                               AUC             AUC on the original's images
  16, 18                 centroid's distance from the midline  0.99 0.95       1.00 0.92
  4, 8, 11               spread                                0.96 0.91 0.90  0.94 0.93 0.88
  10, 17, 14             spread                                0.89 0.70 0.67  0.87 0.71 0.68
  1, 5, 7, 15, 19 to 22  either                                at most 0.58    at most 0.53
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

import cogrel
from cogrel.analysis.intervals import exact_interval
from cogrel.audits import features
from cogrel.audits.checks import check
from cogrel.audits.findings import Finding
from cogrel.audits.observers import observe
from cogrel.audits.scenes import AuditedTrials, scenes_of
from cogrel.audits.scoring import FALSE_ALARM_RATE
from cogrel.audits.structure import TaskStructure
from cogrel.stimuli.stream import open_stream

TASKS = ("mts", "sd", "sosd", "rmts")
# Together these call on every kind of observer. The objects of `lines` recur by chance, which brings in the
# observers of shared objects, and `art/rmts` has an image for each choice and a blind guesser.
SHUFFLED = (
    ("mts", "irregular"),
    ("sd", "irregular"),
    ("sosd", "irregular"),
    ("rmts", "lines"),
    ("art/rmts", "art/icons"),
)


def findings(families: list[str]) -> None:
    cogrel.audit("sd", "lines", n=20)
    print("Processor seconds on one core, imports apart, and the accuracy of each flagged observer")
    for family in families:
        for task in TASKS:
            start = time.process_time()
            rows = cogrel.audit(task, family).query("flagged and kind == 'observer'")
            found = ", ".join(f"{row.cue} {row.accuracy:.1%}" for row in rows.itertuples())
            print(f"  {task:5}{family:20}{time.process_time() - start:5.1f} s  {found}", flush=True)


def svrt(n: int) -> None:
    print(
        f"{n} trials: AUC of the centroid's distance from the vertical midline, AUC of spread, and findings"
    )
    for number in range(1, 24):
        stream = open_stream(f"svrt/{number}", "svrt")
        structure = TaskStructure(stream.task)
        scenes = list(scenes_of(stream, structure, n))
        stimuli = AuditedTrials(structure=structure, family="svrt", scenes=scenes, exact_copies=True)
        summaries = features.ink_centroid(scenes)[:, 2], features.ink_spread(scenes)[:, 0]
        areas = [roc_auc_score([scene.label for scene in scenes], values) for values in summaries]
        found = [
            f"{row.cue}{'*' * row.declared} {100 * row.accuracy:.0f}"
            for row in observe(stimuli)
            if row.flagged
        ]
        found += [f"{row.cue} {row.kind}" for row in check(stimuli, None) if row.cue != "shared-items"]
        print(f"  {number:2}", *(f"{max(a, 1 - a):.2f}" for a in areas), ", ".join(found), flush=True)


def shuffled_audits(task: str, family: str, shuffles: int, n: int) -> Iterator[list[Finding]]:
    """Audit the same trials again and again with their labels shuffled, so that any flag is false."""
    stream, rng = open_stream(task, family), np.random.default_rng(0)
    structure = TaskStructure(stream.task)
    scenes = list(scenes_of(stream, structure, n))
    for _ in range(shuffles):
        labels = rng.permutation([scene.label for scene in scenes]).tolist()
        shuffled = [replace(scene, label=label) for scene, label in zip(scenes, labels, strict=True)]
        yield observe(AuditedTrials(structure=structure, family=family, scenes=shuffled, exact_copies=True))


def false_alarms(shuffles: int, n: int = 400) -> None:
    audits: list[list[Finding]] = []
    for task, family in SHUFFLED:
        own = list(shuffled_audits(task, family, shuffles // len(SHUFFLED), n))
        flagged = [row.cue for rows in own for row in rows if row.flagged]
        print(f"{task}, {family}: {len(own)} audits flagged {', '.join(flagged) or 'nothing'}", flush=True)
        audits += own
    alarms = sum(any(row.flagged for row in rows) for rows in audits)
    low, high = exact_interval(alarms / len(audits), len(audits))
    print(f"{alarms} of {len(audits)} audits of {n} trials with shuffled labels flagged an observer")
    print(f"  95% interval {low:.1%} to {high:.1%}; the stated rate is at most {FALSE_ALARM_RATE:.0%}")
    covered = [row.low <= row.chance <= row.high for rows in audits for row in rows]
    print(f"  {np.mean(covered):.1%} of {len(covered):,} intervals held chance")
    print(f"  observers: {', '.join(sorted({row.cue for rows in audits for row in rows}))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["findings", "svrt", "false-alarms"])
    parser.add_argument("--family", action="append", help="in place of original, lines, scrambled and arrows")
    parser.add_argument("--shuffles", type=int, default=1000)
    parser.add_argument("--svrt-trials", type=int, default=300)
    arguments = parser.parse_args()
    if arguments.only in (None, "findings"):
        findings(arguments.family or ["original", "lines", "scrambled", "arrows"])
    if arguments.only in (None, "svrt"):
        svrt(arguments.svrt_trials)
    if arguments.only in (None, "false-alarms"):
        false_alarms(arguments.shuffles)
