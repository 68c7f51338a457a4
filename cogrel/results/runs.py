"""Run folders, the source of truth. `docs/formats.md` describes their files."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, claim_folder, read_bytes, read_record, write_json

FORMAT_VERSION = 1
MARKER = "cogrel.json"
RUN, TEST, WEIGHTS, CURVE, RESPONSES = (
    "run.json",
    "test.json",
    "weights.safetensors",
    "curve.csv",
    "responses.nc",
)
PRETRAINING, SEGMENTATION = "pretraining", "segmentation.csv"
"""The folder of a study's pretrainings, and the file that each writes last."""
_REQUESTED, _GRID = "requested.txt", "grid.json"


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


def lock_file(results: Path, name: str) -> Path:
    return results / ".locks" / name


def describe_settings(settings: Mapping[str, Any]) -> str:
    return "; ".join(f"{key}={value}" for key, value in sorted(settings.items()))


def swept_name(model: str, swept: Mapping[str, Any]) -> str:
    """Name a model at one point of a grid, so that nothing pools it with the other points."""
    return f"{model} [{describe_settings(swept)}]" if swept else model


def claim_results(folder: Path) -> None:
    """Check that results may go to a folder, without writing anything."""
    if claim_folder(folder, MARKER, "cogrel results"):
        read_record(folder / MARKER, "cogrel-results", FORMAT_VERSION)


def create_results(folder: Path) -> None:
    claim_results(folder)
    if not (folder / MARKER).exists():
        write_json(folder / MARKER, stamp("results"))


def mark_requested(folder: Path, nanoseconds: int) -> None:
    """Note when a test was asked for. The latest, with its run, is the current one of its cell."""
    with atomic(folder / _REQUESTED) as partial:
        partial.write_text(f"{nanoseconds}\n")


def mark_grid(folder: Path, grid: Mapping[str, Any] | None) -> None:
    """Note the grid in which a run is asked for now. One run may serve several grids, and none."""
    if read_run(folder).record["grid"] != grid:
        write_json(folder / _GRID, stamp("grid") | {"grid": grid})


def read_run(folder: Path) -> Stored:
    """Its record gains `model_name`, the plain name, and its `subject` names its point of a grid."""
    if not (folder / RUN).is_file():
        raise CogrelError(f"{folder}: is not a run folder. Runs are the folders in RESULTS/runs.")
    run = _read(folder, RUN, "run")
    latest = read_record(folder / _GRID, "cogrel-grid", FORMAT_VERSION) if (folder / _GRID).exists() else None
    grid, name = (latest or run.record).get("grid"), run.record["subject"]
    swept, key = (grid["swept"], grid["key"]) if grid else ({}, run.record.get("design_key"))
    run.record.update(grid=grid, swept=swept, grid_key=key, model_name=name, subject=swept_name(name, swept))
    return run


def require_results(results: Path) -> None:
    if not (results / MARKER).is_file():
        raise CogrelError(f"{results}: is not a results folder. Give the folder that --out named.")
    claim_results(results)


def all_runs(results: Path) -> list[Stored]:
    require_results(results)
    return _in_order(map(read_run, _holding(results / "runs", RUN)))


def tests_of(run: Stored, *, brief: bool = False) -> list[Stored]:
    """With `brief`, records lose their specs and versions, which are most of their size."""
    tests = _in_order(_read(folder, TEST, "test") for folder in _holding(run.folder / "tests", TEST))
    for test in tests if brief else ():
        test.record.update(source=None, versions=None)
    return tests


def _holding(parent: Path, file: str) -> list[Path]:
    # pathlib's glob takes several times as long.
    names = os.listdir(parent) if parent.is_dir() else []  # noqa: PTH208
    return [parent / n for n in names if n[0] != "." and os.access(f"{parent}/{n}/{file}", os.F_OK)]


def _asked(record: Mapping[str, Any]) -> int:
    return record.get("asked_ns", record["created_ns"])


def _in_order(items: Iterator[Stored]) -> list[Stored]:
    """Runs keep the order of their study, whichever of them finished first."""
    return sorted(items, key=lambda item: (_asked(item.record), item.record["created_ns"], item.folder.name))


def _read(folder: Path, file: str, kind: str) -> Stored:
    record = read_record(f"{folder}{os.sep}{file}", f"cogrel-{kind}", FORMAT_VERSION)
    requested = _asked(record)
    with suppress(OSError, ValueError):
        requested = int(read_bytes(f"{folder}/{_REQUESTED}"))
    return Stored(folder, record, requested)
