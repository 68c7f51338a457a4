"""Pin the commit that is checked out, in `tests/data/releases/COMMIT`. A folder there is never rewritten.

`tests/release` then holds every later commit to what this one wrote, printed and offered.
"""

import json
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from release import samples, surface  # noqa: E402

import cogrel  # noqa: E402

SIZES = "--train-size 4 --test-size 4 --set validation_size=2 --set batch_size=2"
CNN = f"evaluate --model small-cnn --set model.channels=[2,2] --set warmup_steps=0 {SIZES}"
SD, ONCE = "--task sd --test-family original", f"{CNN} --epochs 1"
TWO = f"{SD} --test-family lines"
SLOTS = "--set model.resolution=8 --set model.width=2 --set model.decoder_depth=1"
STUDIES = {
    "plain": f"{ONCE} {TWO} --seeds 2",
    "own": f"evaluate --model specs/net.py:Model --set model.width=2 {SIZES} --epochs 1 "
    "--task specs/task.yaml --train-family specs/family.yaml --test-family lines --test-folder stimuli",
    "grid": f"{ONCE} {SD} --grid learning_rate=0.001,0.01",
    "stages": f"{ONCE} --suite specs/stages.yaml --test-family original",
    "hold-out": f"{ONCE} --suite specs/hold-out.yaml --test-family original --seeds 2",
    "svrt": f"{ONCE} --task svrt/1",
    "preference": f"{ONCE} --suite object-match",
    "pretrained": "evaluate specs/pretrained.yaml",
    "vlm": f"evaluate --model vlm:lab/mock --set model.url=http://endpoint.invalid/v1 {SD} --test-size 8",
}
UNFINISHED = {
    "failed": f"{CNN} {SD} --epochs 1 --set learning_rate=1e30",
    "stopped": f"{CNN} {SD} --epochs 2 --seeds 2 --set stop_accuracy=null",
    "drawing": f"{ONCE} --task sd --test-family arrows",
}
COMMANDS = {
    "before": ["generate specs/task.yaml --family specs/family.yaml -n 2 --masks --out stimuli"],
    "studies": {name: f"{command} --out {name}" for name, command in STUDIES.items()},
    "after": [
        f"pretrain --task sd {SIZES} {SLOTS} --epochs 1 --out slots",
        "probe weight-drift plain --seed 0",
        "experiment export sd --train-family lines --test-family lines -n 4 --practice 4 --out experiment",
        "experiment simulate experiment -n 2 --group children --age 4.5",
        "experiment import experiment experiment/simulated --out plain",
    ],
    "unfinished": {name: f"{command} --out {name}" for name, command in UNFINISHED.items()},
}
SPECS = {
    "stages": {"kind": "suite", "extends": "set-size", "stages": [4, 8]},
    "hold-out": {
        "kind": "suite",
        "tasks": ["sd"],
        "train": ["original"],
        "test": [{"name": "trained", "items": "trained"}, {"name": "novel"}],
        "hold_out": {"items": 4, "of": 10},
    },
    "pretrained": {
        "kind": "study",
        "models": ["slot-corelnet"],
        "tasks": ["sd"],
        "test_families": ["original"],
        "settings": {"train_size": 4, "test_size": 4, "epochs": 1, "model.hidden": 2},
        "pretraining": {
            "suite": "hold-out.yaml",
            "settings": {"train_size": 4, "test_size": 2, "epochs": 1}
            | {"model": {"resolution": 8, "width": 4, "decoder_depth": 1}},
        },
    },
}
NOT_KEPT = (".locks", "*.lock", "logs", "figures", "report.html", "*.pdf", "accuracy.png", "masks.png")


def write(path: Path, data: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(data, indent=1) + "\n")


def studies_to_key() -> dict[str, dict[str, Any]]:
    models = [name.partition(":")[0] + ":x" * (":" in name) for name in cogrel.describe("models")]
    one = {"models": ["small-cnn"], "tasks": ["mts"], "test_families": ["lines"]}
    studies = {
        "quick": one | {"models": models},
        "paper": one | {"models": models, "scale": "paper"},
        "conditions": {"models": ["small-cnn"], "tasks": ["sd"]},
        "families": one | {"train_families": ["filled", "specs/family.yaml"], "seeds": 2},
        "grid": one | {"grid": {"learning_rate": [0.01, 0.1], "model.channels": [[2], [2, 2]]}},
        "own-model": one | {"models": ["specs/net.py:Model"], "settings": {"model.width": 3}},
        "stages": {"models": ["small-cnn"], "suites": ["specs/stages.yaml"]},
        "hold-out": {"models": ["small-cnn"], "suites": ["specs/hold-out.yaml"], "seeds": 2},
        "art": {"models": ["small-cnn"], "suites": ["art-m95"], "tasks": ["art/sd"]},
        "pretraining": {"extends": "webb/svrt", "tasks": ["svrt/1"], "seeds": 1, "scale": "paper"},
    }
    return {name: {"kind": "study"} | study for name, study in studies.items()}


def pin(work: Path, target: Path) -> None:
    for kind in ("family", "task", "suite", "study"):
        samples.run(f"new {kind} specs/{kind}")
    samples.run("new model specs/net")
    for name, spec in SPECS.items():
        write(Path(f"specs/{name}.yaml"), spec)
    samples.make(COMMANDS)
    cogrel.report("plain")
    for large in (*Path().glob("pretrained/**/checkpoint.pt"), *Path().rglob("*.previous.pt")):
        large.unlink()
    shutil.copytree(work, target / "samples", ignore=shutil.ignore_patterns(*NOT_KEPT))

    read = {name: {"status": samples.status(name)} for name in (*STUDIES, *UNFINISHED)}
    for name in STUDIES:
        read[name]["responses"] = samples.responses(name)
    samples.run(COMMANDS["unfinished"]["stopped"])
    expected = {
        "version": cogrel.__version__,
        "commands": COMMANDS,
        "read": read,
        "resumed": samples.responses("stopped"),
        "stats": json.loads(samples.run("stats plain --json").stdout),
        "participants": samples.table(cogrel.load_participants("plain").to_dataframe().reset_index()),
    }
    write(target / "expected.json", expected)

    studies = {}
    for name, study in studies_to_key().items():
        write(Path("keyed.yaml"), study)
        studies[name] = {"study": study, "folders": samples.planned("keyed.yaml")}
    pairs = [*cogrel.describe("tasks")]
    partners = {"clevr-art": "clevr-art/rmts", "quadrilaterals": "intruder"}
    pairs += [f"{partners.get(f.split('/')[0], 'mts')} {f}" for f in cogrel.describe("families")]
    write(target / "keys.json", {"studies": studies, "stimuli": {p: samples.stimulus_key(p) for p in pairs}})
    write(target / "surface.json", surface.surface())


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def main() -> None:
    target = ROOT / "tests/data/releases" / git("rev-parse", "--short=7", "HEAD")
    if target.exists():
        sys.exit(f"{target} exists, and a pinned release is never rewritten.")
    if git("status", "--porcelain", "cogrel", "stimuli_specs"):
        sys.exit("cogrel differs from the commit that is checked out. Commit or stash the changes.")
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryDirectory() as pinned:
        with samples.working_in(Path(work)), mock.patch("platform.platform", platform.system):
            pin(Path(work), Path(pinned))
        shutil.copytree(pinned, target)
    print(target)


if __name__ == "__main__":
    main()
