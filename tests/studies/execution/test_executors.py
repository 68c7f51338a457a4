import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cogrel
from cogrel.specs.library import load
from cogrel.specs.study import StudySpec
from cogrel.studies.execution import job_records

WORKER = """
import os, time
from cogrel.studies.execution.packing import stop_with_parent

try:
    stop_with_parent()
    print(os.read(0, 1), flush=True)
    while True:
        time.sleep(0.01)
except KeyboardInterrupt:
    print("stopped")
"""


def test_a_worker_stops_with_its_parent_and_nothing_waits_on_its_standard_input():
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){WORKER}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as worker, ThreadPoolExecutor(1) as thread:
        try:
            # The pipe is still open, so a read of it would never return.
            assert thread.submit(worker.stdout.readline).result(timeout=300) == "b''\n"
            assert worker.poll() is None
        finally:
            worker.stdin.close()
        assert worker.stdout.read() == "stopped\n"


@pytest.mark.slow
def test_workers_give_the_same_results_and_a_killed_one_stops_no_other(with_plugin, shell, outcome):
    Path("orders").write_text("os.kill(os.getpid(), signal.SIGKILL)")
    assert "ended by signal 9" in shell(f"{with_plugin} --workers 2 --out workers", 2).stderr
    assert sorted(cogrel.status("workers")["state"]) == ["done", "failed"]
    assert "Resuming after epoch 1" in shell(f"{with_plugin} --out workers").stderr
    shell(f"{with_plugin} --out here")
    assert outcome("workers", sorted) == outcome("here", sorted)


@pytest.mark.parametrize(
    ("written", "minutes"), [("90", 90), ("12h", 720), ("4:30:00", 270), ("2-06", 3240), ("1-00:05:00", 1445)]
)
def test_a_time_limit_is_read_as_slurm_reads_it(write, written, minutes):
    slurm = load(
        StudySpec, write("s.yaml", f"kind: study\nslurm:\n  time: {written}\n  memory: 8 gb")
    ).spec.slurm
    assert (slurm.time, slurm.memory) == (minutes, "8G")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("time: 4:00", "such as 12h"),
        ("memory: 16", "with its unit"),
        ('partition: "gpu\\nrm x"', "must be one line"),
        ('options: {qos: "a\\nrm x"}', "must be one line"),
        ("options: {array: 1-5}", "cogrel sets 'array' itself"),
        ("partiton: gpu", "Did you mean 'partition'?"),
        ("mem-per-cpu: 4G", "go under `options`"),
    ],
)
def test_mistakes_in_the_slurm_section(write, shell, line, message):
    said = shell("validate " + write("s.yaml", f"kind: study\nslurm:\n  {line}"), 2).stderr
    assert "s.yaml:3" in said and message in said


def test_slurm_is_never_faked(noisy, shell, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "There is no Slurm here" in shell(f"evaluate {noisy} --executor slurm --out out", 2).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("recorded", "queue", "state"),
    [
        ("running", {"7_0": "RUNNING"}, "running"),
        ("running", {"7_0": "PENDING"}, "waiting"),
        ("stopped", {"7_0": "PENDING"}, "waiting"),
        ("stopped", {}, "stopped"),
        ("running", {"7_1": "RUNNING"}, "failed"),
        ("running", None, "running"),
    ],
)
def test_a_jobs_state_is_its_record_checked_against_the_queue(recorded, queue, state):
    job = job_records.JobRecord.model_construct(state=recorded, slurm_job="7_0")
    assert job_records.state_of(job, queue)[0] == state
