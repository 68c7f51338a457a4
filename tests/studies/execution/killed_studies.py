"""Kills a study at 20 seeded moments, resumes each, and runs it from two processes at once.

A moment is a count of operations on files, which Python audits, so a busy machine moves none of them.
"""

import gc
import json
import os
import random
import signal
import sys
import traceback
from pathlib import Path

import cogrel
from cogrel.results import store
from cogrel.studies.execution import coordinator, remaining_work
from cogrel.training import checkpoints

EVENTS = {"open", "os.rename", "os.mkdir", "os.remove", "os.rmdir"}


def start(out, kill_at=None):
    if pid := os.fork():
        return pid
    count = 0

    def watch(event, arguments):
        nonlocal count
        reading = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if event in EVENTS and not reading and out in str(arguments[0]) and (count := count + 1) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        os.environ["COGREL_CACHE"] = f"{out}-cache"
        sys.addaudithook(watch)
        cogrel.evaluate(sys.argv[1], out=out, device="cpu")
        Path("count").write_text(str(count))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def finish(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def every_third_step(self):
    self.steps = getattr(self, "steps", 0) + 1
    return self.steps % 3 == 0


checkpoints.Checkpoints.due = property(every_third_step)
coordinator.write_accuracy_figure = lambda *arguments: None
store.write_netcdf = lambda cube, path: path.touch()
# This also imports, once, all that the forks will need.
cogrel.evaluate(sys.argv[1], out="whole", device="cpu")
# That run checked the task's flips, which touches no file.
remaining_work.check_augmentation = lambda stream: None
gc.freeze()
assert finish(start("counted")) == 0
total, rng, kills = int(Path("count").read_text()), random.Random(0), []
for number in range(20):
    out, moment = f"killed-{number}", 1 + int((number + rng.random()) / 20 * total)
    status = finish(start(out, moment))
    states = cogrel.status(out)["state"].tolist() if Path(out, "cogrel.json").exists() else []
    assert "running" not in states
    partial = any(Path(out).rglob(".partial-*"))
    kills.append({"moment": moment, "status": status, "states": states, "partial": partial})
    assert finish(start(out)) == 0
assert [finish(pid) for pid in [start("shared"), start("shared")]] == [0, 0]
Path("kills.json").write_text(json.dumps(kills))
