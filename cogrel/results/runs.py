"""Run folders, the source of truth. `docs/formats.md` describes their files."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogrel._errors import CogrelError
from cogrel._files import atomic, claim_folder, read_record, write_json

FORMAT_VERSION = 1
MARKER = "cogrel.json"
RUN, TEST, WEIGHTS, CURVE, RESPONSES = (
    "run.json",
    "test.json",
    "weights.safetensors",
    "curve.csv",
    "responses.nc",
)
_REQUESTED = "requested.txt"


@dataclass(frozen=True)
class Stored:
    """A finished run, or one of its tests."""

    folder: Path
    record: dict[str, Any]
    requested: int
    """When `evaluate` last asked for it, in nanoseconds."""


def stamp(kind: str) -> dict[str, Any]:
    """Return the first keys of a record."""
    return {"format": f"cogrel-{kind}", "format_version": FORMAT_VERSION, "created_ns": time.time_ns()}


def weights_file(run: Path, stage: str = "") -> Path:
    """Return the file of a run's final weights, or of those that it had after a stage."""
    return run / "stages" / f"{stage}.safetensors" if stage else run / WEIGHTS


def claim_results(folder: Path) -> None:
    """Check that results may go to a folder, without writing anything."""
    if claim_folder(folder, MARKER, "cogrel results"):
        read_record(folder / MARKER, "cogrel-results", FORMAT_VERSION)


def create_results(folder: Path) -> None:
    claim_results(folder)
    if not (folder / MARKER).exists():
        write_json(folder / MARKER, stamp("results"))


def mark_requested(folder: Path) -> None:
    """Make a test, and with it its run, the current one of its cell."""
    with atomic(folder / _REQUESTED) as partial:
        partial.write_text(f"{time.time_ns()}\n")


def read_run(folder: Path) -> Stored:
    if not (folder / RUN).is_file():
        raise CogrelError(f"{folder}: is not a run folder. Runs are the folders in RESULTS/runs.")
    return _read(folder / RUN, "run")


def all_runs(results: Path) -> list[Stored]:
    if not (results / MARKER).is_file():
        raise CogrelError(f"{results}: is not a results folder. Give the folder that --out named.")
    claim_results(results)
    return _in_order(_read(path, "run") for path in results.glob(f"runs/[!.]*/{RUN}"))


def tests_of(run: Stored) -> list[Stored]:
    return _in_order(_read(path, "test") for path in run.folder.glob(f"tests/[!.]*/{TEST}"))


def _in_order(items: Iterator[Stored]) -> list[Stored]:
    return sorted(items, key=lambda item: (item.record["created_ns"], item.folder.name))


def _read(path: Path, kind: str) -> Stored:
    record = read_record(path, f"cogrel-{kind}", FORMAT_VERSION)
    requested = record["created_ns"]
    with suppress(OSError, ValueError):
        requested = int((path.parent / _REQUESTED).read_text())
    return Stored(path.parent, record, requested)
