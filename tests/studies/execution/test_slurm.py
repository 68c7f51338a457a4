import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cogrel
from cogrel.studies.execution.status import status_text

WAIT_FOR_A_SIGNAL = """
Path("waiting").write_text(os.environ["SLURM_JOB_ID"])
held = signal.getsignal(signal.SIGUSR2).__self__
while not held.arrived:
    time.sleep(0.1)
"""


def wait_for(condition, running):
    deadline = time.monotonic() + 900
    while not condition():
        assert not running.done() and time.monotonic() < deadline, status_text(
            cogrel.status("on slurm"), True
        )
        time.sleep(0.2)


@pytest.mark.slurm
def test_a_study_on_slurm_is_requeued_and_equals_a_local_one(with_plugin, noisy, shell, outcome, monkeypatch):
    assert shutil.which("sbatch"), "Run this through tools/with-slurm.sh."
    monkeypatch.setenv("OPENAI_API_KEY", "a-secret-value")
    with Path(noisy).open("a") as study:
        study.write("slurm: {partition: test, cpus: 1, memory: 3G, time: 1h, max_parallel: 1,\n")
        study.write("        setup: ['echo \"set up $SLURM_JOB_NAME\"']}\n")
    Path("orders").write_text(WAIT_FOR_A_SIGNAL)
    command = [
        sys.executable,
        "-m",
        "cogrel",
        *with_plugin.split(),
        "--executor",
        "slurm",
        "--out",
        "on slurm",
    ]
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(subprocess.run, command, capture_output=True, text=True, timeout=1500)
        wait_for(lambda: Path("waiting").exists() and Path("waiting").read_text(), running)
        states = cogrel.status("on slurm")
        assert states["state"].tolist() == ["running", "waiting"]
        # An edit must not reach a job that is in the queue.
        model = Path("noisy.py").read_text()
        Path("noisy.py").write_text("broken")
        # This is the signal that Slurm sends shortly before the time limit.
        subprocess.run(["scancel", "--signal=USR2", states["slurm_job"][0]], check=True)
        ended = running.result()
    assert ended.returncode == 0, ended.stderr
    log = Path(states["log"][0]).read_text()
    assert log.count("set up cogrel") == 2 and "Resuming in epoch 2, after batch 3." in log
    assert not any(b"a-secret-value" in p.read_bytes() for p in Path("on slurm").rglob("*") if p.is_file())
    Path("noisy.py").write_text(model)
    shell(f"{with_plugin} --out here")
    assert outcome("on slurm") == outcome("here")
    assert "2 done, 0 to do" in shell(f"{with_plugin} --executor slurm --out 'on slurm'").stderr
    Path(noisy).write_text(Path(noisy).read_text().replace("partition: test", "partition: none"))
    assert "Slurm refused" in shell(f"{with_plugin} --seeds 3 --executor slurm --out 'on slurm'", 2).stderr
