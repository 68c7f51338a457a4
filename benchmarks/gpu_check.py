"""Check that a GPU gives the right results, through `evaluate`, in under eight minutes.

    python benchmarks/gpu_check.py [--model NAME]... [--check NAME]... [--compile]
    python benchmarks/gpu_check.py --device cpu --tiny

Every architecture trains, and agrees with the CPU. A run resumes after kill -9, survives running out of
memory, and is the same in a worker. Nothing is downloaded, and Cairo is not needed. The exit status is 1 if
any check failed, and otherwise 3 if time ran out. For rates and memory, run benchmarks/models.py.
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
