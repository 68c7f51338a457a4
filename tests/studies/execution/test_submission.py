"""What Slurm is sent. submitit writes the real scripts, and a fake `sbatch` keeps them."""

import os
import sys
from pathlib import Path

import pytest

import cogrel
from cogrel.studies.execution import slurm

SBATCH = """
    #!/bin/sh
    n=$(ls sent/*.sh 2>/dev/null | wc -l | tr -d ' ')
    cp "$1" "sent/$n.sh"
    env | grep -E '^(SLURM|SBATCH|SUBMITIT)' >"sent/$n.env"
    echo "Submitted batch job 7$n"
"""
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the fake commands are shell scripts")


@pytest.fixture
def submit(noisy, write, monkeypatch):
    """Submit a study with a `slurm` section. Return the options of the stimuli's job and of the runs'."""
    for name, script in {"sbatch": SBATCH, "srun": "#!/bin/sh\n", "squeue": "#!/bin/sh\n"}.items():
        Path(write(f"bin/{name}", script)).chmod(0o755)
    Path("sent").mkdir()
    monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=os.pathsep)
    monkeypatch.setenv("COGREL_CACHE", str(Path("cache").absolute()))
    monkeypatch.setattr(slurm, "_watch", lambda names, results: None)

    def submit(section):
        study = write("cluster.yaml", f"kind: study\nextends: {noisy}\nslurm: {section}")
        with pytest.raises(cogrel.CogrelError, match="did not finish"):
            cogrel.evaluate(study, out="out", executor="slurm")
        scripts = [Path(f"sent/{n}.sh").read_text().splitlines() for n in (0, 1)]
        return [{line.split()[1] for line in lines if line.startswith("#SBATCH")} for lines in scripts]

    return submit


def test_the_job_on_the_cpu_partition_asks_for_no_gpu(submit):
    options = '{qos: long, mem-per-cpu: 4G, gres: "gpu:a100:1", gpus-per-node: 1, constraint: a100}'
    stimuli, runs = submit(f"{{partition: big, cpu_partition: small, gpus: 1, options: {options}}}")
    for_gpus = {"--partition=big", "--gres=gpu:a100:1", "--gpus-per-node=1", "--constraint=a100"}
    for_both = {"--qos=long", "--mem-per-cpu=4G"}
    assert for_gpus | for_both <= runs
    assert for_both | {"--partition=small"} <= stimuli and not for_gpus & stimuli
    assert not [option for option in stimuli if option.startswith("--gres")]


def test_two_ways_of_asking_for_memory_are_refused_before_anything_is_sent(submit, write, shell, noisy):
    study = f"kind: study\nextends: {noisy}\nslurm: {{memory: 8G, options: {{mem-per-cpu: 4G}}}}"
    said = shell(f"evaluate {write('s.yaml', study)} --executor slurm --out out", 2).stderr
    assert "only one of `memory` and the option `mem_per_cpu`" in said
    assert not list(Path("sent").iterdir())


def test_new_jobs_inherit_nothing_of_the_job_that_submits_them(submit, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SLURM", "SBATCH", "SUBMITIT"))]:
        monkeypatch.delenv(name)
    of_the_job = {"SLURM_JOB_ID": "5", "SLURM_MEM_PER_CPU": "100", "SLURM_CPU_BIND": "mask_cpu:0x1"}
    of_the_user = {"SLURM_CONF": "/cluster/slurm.conf", "SBATCH_ACCOUNT": "lab"}
    for name, value in (of_the_job | of_the_user).items():
        monkeypatch.setenv(name, value)
    submit("{cpus: 1}")
    for n in (0, 1):
        assert dict(line.split("=") for line in Path(f"sent/{n}.env").read_text().split()) == of_the_user
    assert (of_the_job | of_the_user).items() <= os.environ.items()
