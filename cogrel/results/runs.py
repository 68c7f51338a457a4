"""Run folders, the source of truth. `docs/formats.md` describes their files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, claim_folder, read_bytes, read_record, slug, write_json
from cogrel._support.locks import sole_writer
from cogrel.results.records import FORMAT_VERSION, GridPoint, Json, RunRecord, Tested, TestRecord, stamp

MARKER, UNFINISHED = "cogrel.json", "unfinished"
RUN, TEST = "run.json", "test.json"
WEIGHTS, RESPONSES = "weights.safetensors", "responses.nc"
PRETRAINING, SEGMENTATION = "pretraining", "segmentation.csv"
"""The folder of a study's pretrainings, and the file that each writes last."""
_REQUESTED, _GRID, _FINGERPRINT = "requested.txt", "grid.json", "fingerprint.json"
R = TypeVar("R", RunRecord, TestRecord)


def weights_file(run: Path, stage: str = "") -> Path:
    """Return the file of a run's final weights, or of those that it had after a stage."""
    return run / "stages" / f"{slug(stage)}.safetensors" if stage else run / WEIGHTS


def lock_file(results: Path, name: str) -> Path:
    return results / ".locks" / name


def claim_results(folder: Path) -> None:
    """Check that results may go to a folder, without writing anything."""
    if claim_folder(folder, MARKER, "cogrel results"):
        read_record(folder / MARKER, "cogrel-results", FORMAT_VERSION)


def create_results(folder: Path) -> None:
    claim_results(folder)
    if not (folder / MARKER).exists():
        with sole_writer(folder, MARKER, "cogrel results", wait=True):
            write_json(folder / MARKER, stamp("results"))


def mark_requested(folder: Path, nanoseconds: int) -> None:
    """Note when a test was last asked for, which is how `selection` finds the current ones."""
    with atomic(folder / _REQUESTED) as partial:
        partial.write_text(f"{nanoseconds}\n")


def mark_grid(folder: Path, grid: GridPoint | None) -> None:
    """Note the grid in which a run is asked for now. One run may serve several grids, and none."""
    if read_run(folder).grid != grid:
        write_json(folder / _GRID, stamp("grid") | {"grid": grid and grid.model_dump()})


def read_run(folder: Path) -> RunRecord:
    """Read a run, with the grid in which it was last asked for."""
    if not (folder / RUN).is_file():
        raise CogrelError(f"{folder}: is not a run folder. Runs are the folders in RESULTS/runs.")
    if (folder / _GRID).exists():
        return RunRecord.read(folder, grid=read_record(folder / _GRID, "cogrel-grid", FORMAT_VERSION)["grid"])
    return RunRecord.read(folder)


def read_fingerprint(run: RunRecord) -> Json:
    """Return what a run's model and stimuli were, or {} for a run of the first release."""
    if run.fingerprint is None and (path := run.folder / _FINGERPRINT).exists():
        return read_record(path, "cogrel-fingerprint", FORMAT_VERSION)["fingerprint"]
    return run.fingerprint or {}


def add_fingerprint(folder: Path, fingerprint: Json) -> None:
    """Give a fingerprint to a run that has none, once it has been recognised."""
    if not read_fingerprint(read_run(folder)):
        write_json(folder / _FINGERPRINT, stamp("fingerprint") | {"fingerprint": fingerprint})


def require_results(results: Path) -> None:
    if not (results / MARKER).is_file():
        raise CogrelError(
            f"{results}: is not a results folder. Give the --out of an `evaluate` that has begun its runs."
        )
    claim_results(results)


def all_runs(results: Path) -> list[RunRecord]:
    require_results(results)
    return _in_order(map(read_run, _holding(results / "runs", RUN)))


def tests_of(who: Tested, *, brief: bool = False) -> list[TestRecord]:
    """With `brief`, records lose their specs and versions, which are most of their size."""
    left_out: Json = {"source": {}, "versions": {}} if brief else {}
    return _in_order(
        TestRecord.read(folder, marked_ns=_marked(folder), **left_out)
        for folder in _holding(who.folder / "tests", TEST)
    )


def _holding(parent: Path, file: str) -> list[Path]:
    # pathlib's glob takes several times as long.
    names = os.listdir(parent) if parent.is_dir() else []  # noqa: PTH208
    return [parent / n for n in names if n[0] != "." and os.access(f"{parent}/{n}/{file}", os.F_OK)]


def _marked(folder: Path) -> int | None:
    with suppress(OSError, ValueError):
        return int(read_bytes(f"{folder}/{_REQUESTED}"))
    return None


def _in_order(records: Iterable[R]) -> list[R]:
    """Runs keep the order of their study, whichever of them finished first."""
    return sorted(records, key=lambda r: (r.asked_ns or r.created_ns, r.created_ns, r.folder.name))
