"""Time `evaluate` on a finished study of 280 runs: python benchmarks/reopening.py.

Seed 0 is trained on a few trials, and copied for the other nine. Only public names are used, so that
PYTHONPATH can point to another release. Each figure is the best of three fresh processes, with imports.

On one thread of an AMD EPYC, built-in models take 19 CPU seconds, including the figure. Seven ResNet-18s of a
user's own take 25, because each is built in order to take its fingerprint.
"""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

OWN = """
import torchvision

def make(num_classes):
    return torchvision.models.resnet18(num_classes=num_classes)
"""
STUDY = """
import sys, cogrel

models = {f"model-{k}": sys.argv[1] for k in range(7)}
settings = {"train_size": 2, "validation_size": 2, "test_size": 2, "epochs": 1, "batch_size": 2}
cogrel.evaluate(out="out", models=models, seeds=int(sys.argv[2]), settings=settings)
"""


def evaluate(folder: Path, model: str, seeds: int) -> float:
    """Return the CPU seconds of the study's process."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-c", STUDY, model, str(seeds)]
    said = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stderr
    assert seeds == 1 or "280 done, 0 to do" in said, said
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def copy_seeds(runs: Path) -> None:
    for first in list(runs.iterdir()):
        record = json.loads((first / "run.json").read_text())
        for seed in range(1, 10):
            copy = runs / first.name.replace("_seed0_", f"_seed{seed}_")
            shutil.copytree(first, copy, ignore=shutil.ignore_patterns("*.safetensors"))
            (copy / "run.json").write_text(json.dumps(record | {"seed": seed}))


def main() -> None:
    for title, model in (("built-in models", "small-cnn"), ("a user's ResNet-18s", "own.py:make")):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "own.py").write_text(OWN)
            evaluate(folder, model, 1)
            copy_seeds(folder / "out" / "runs")
            print(f"{title}: {min(evaluate(folder, model, 10) for _ in range(3)):.1f} CPU s", flush=True)


if __name__ == "__main__":
    main()
