"""Check that a GPU gives the right results, through `evaluate`, in under eight minutes.

    python benchmarks/gpu_check.py [--model NAME]... [--check NAME]... [--compile]
    python benchmarks/gpu_check.py --device cpu --tiny

This script has run only on a CPU, so its tolerances for a GPU are estimates. It downloads nothing, and needs
no Cairo. The exit status is 1 if any check failed, and otherwise 3 if time ran out.

Each model that can train from random weights does so for three batches of 8 trials, in its own process. A
tiny ResNet stands for timm. clip-vit is left out unless open_clip is installed. A line passes if:

    trains         the run finishes on the device, and its weights have changed and are finite
    probabilities  its answers to four test trials are what its weights give on the CPU in float64
    gradients      its gradients agree too, in evaluation mode; on CUDA, both with and without TF32
    batch norm     each such layer, alone and in training mode, agrees with the CPU within 1%
    optimiser      a step from the same gradients agrees within 0.1%
    bf16           a training step in mixed precision is finite
    replay         with COGREL_CUDA_GRAPHS=1, steps that are replayed give the gradients of ordinary ones

Some networks magnify rounding errors. So each is also run on the CPU with errors of the device's size added
to its layers, and the device may be off by ten times what that causes. Probabilities always pass within
0.0001 and never beyond 0.02. Gradients always pass within 1% and never beyond 25%. A larger difference that
rounding could explain is `unclear`, which is not a failure.

Three more checks use a small network of their own, and pass if:

    kill           a run that is killed within an epoch resumes, and ends as an uninterrupted run does
    memory         a run that runs out of memory splits its batch, and ends as an unsplit run does
    workers        two runs that share the device end as they do one after the other

On CUDA their weights may differ by 1% of the distance that training moved them. On a CPU they may differ by
0.1%, and after a kill not at all.

On CUDA, float32 training keeps torch's default: convolutions round their inputs to TF32, and matrix products
do not. The steps that a model keeps in float32 under precision=bf16, such as ESBN's encoder, also turn TF32
off in the forward pass, unless the model is compiled.
"""

import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

BEGAN = time.monotonic()
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import isolated, model_setup  # noqa: E402
from benchmarks.checks.architecture import check_architecture  # noqa: E402
from benchmarks.checks.bench import FAILED, OK, UNCLEAR, Bench, Line  # noqa: E402
from benchmarks.checks.recovery import CHECKS, check_recovery  # noqa: E402


def main() -> None:
    parser = model_setup.parser(__doc__, device="cuda")
    parser.add_argument("--compile", action="store_true", help="check the models under torch.compile")
    parser.add_argument(
        "--check", action="append", choices=["models", *CHECKS], help="repeatable; default: all"
    )
    parser.add_argument("--logs", type=Path, metavar="DIR", help="keep each check's messages and tracebacks")
    parser.set_defaults(bf16=False)
    arguments = parser.parse_args()
    names, device = model_setup.start(arguments)
    chosen, counts, late = arguments.check or ["models", *CHECKS], Counter[str](), []
    at_once, deadline = model_setup.at_once(arguments, device), model_setup.deadline(arguments, device, BEGAN)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        bench = Bench.of(arguments, device, Path(folder))
        tasks = {name: partial(check_recovery, bench, name) for name in CHECKS if name in chosen}
        if "models" in chosen:
            tasks |= {name: partial(check_architecture, bench, name) for name in names}
        for name, item in isolated.run(tasks, device, at_once, deadline):
            if isinstance(item, isolated.Ended):
                _keep_log(bench.folder / f"{name}.log", arguments.logs)
                if item.out_of_time:
                    late.append(name)
                if not item.problem:
                    continue
                item = Line("finishes", FAILED, item.problem, 0)
            counts[item.verdict] += 1
            print(
                f"{item.verdict:7} {name:16} {item.check:18} {item.seconds:5.1f} s  {item.figure}", flush=True
            )
    tally = f"{counts[OK]} ok, {counts[FAILED]} failed, {counts[UNCLEAR]} unclear"
    print(f"{tally}, in {time.monotonic() - BEGAN:.0f} s.")
    if late:
        print(f"Not finished in the time allowed: {', '.join(late)}. Raise --minutes, or name fewer.")
    sys.exit(1 if counts[FAILED] else 3 if late else 0)


def _keep_log(log: Path, folder: Path | None) -> None:
    if folder and log.exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(log, folder)


if __name__ == "__main__":
    main()
