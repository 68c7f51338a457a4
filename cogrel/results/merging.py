"""Combining results folders. Only plain files are copied, and none is overwritten."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import h5py
import xarray as xr
from safetensors import SafetensorError, safe_open

from cogrel._support.console import say
from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic, file_digest
from cogrel._support.lists import as_list, listed
from cogrel._support.locks import locked
from cogrel.results import runs
from cogrel.results.participants import FOLDER, TRIALS, all_participants, write_all_trials
from cogrel.results.records import ParticipantRecord, RunRecord, Tested
from cogrel.results.recruitment import write_recruitment
from cogrel.results.selection import current_cells
from cogrel.results.store import finished_cells, say_outdated, to_cube, write_summaries
from cogrel.results.withdrawals import Withdrawals, erase_withdrawn

_Folder = str | os.PathLike[str]


def merge(dirs: _Folder | Sequence[_Folder], *, out: _Folder) -> xr.Dataset:
    """Copy to `out` the finished runs, tests, probes, pretrainings and participants that it lacks.

    The folders that are read stay as they are. Where they differ in specs or settings, the runs that were
    asked for last are the current ones, as they are within one folder.

    Parameters
    ----------
    dirs
        Results folders.
    out
        A folder that is new, is empty, or holds earlier results.

    Returns
    -------
    xarray.Dataset
        What `load_results(out)` returns, or an empty dataset if there are only participants.
    """
    target = Path(out)
    runs.claim_results(target)
    folders = [Path(folder) for folder in as_list(dirs)]
    if not folders:
        raise CogrelError("There is nothing to merge. Name one or more results folders.")
    sources = {folder: runs.all_runs(folder) for folder in folders if folder.resolve() != target.resolve()}
    for folder, found in sources.items():
        for stored in found + all_participants(folder):
            _require_whole(stored)
    runs.create_results(target)
    wanted = {
        target / cell.test.folder.relative_to(folder)
        for folder in (*sources, target)
        for cell in current_cells(folder)
    }
    for folder, found in sources.items():
        added = sum(_merge_run(run, target) for run in found)
        people = _merge_participants(folder, target)
        for scores in folder.glob(f"{runs.PRETRAINING}/[!.]*/{runs.SEGMENTATION}"):
            name = scores.parent.name
            with locked(runs.lock_file(target, f"{runs.PRETRAINING}_{name}"), f"{name} is being written."):
                _copy(scores.parent, target / runs.PRETRAINING / name)
        say(
            f"{folder}: added or extended {added} of {len(found)} run(s), and {people} participant record(s)."
        )
    current = {cell.test.folder for cell in current_cells(target)}
    say_outdated(sum(map(Path.exists, wanted - current)))
    write_summaries(target)
    # A figure of the earlier runs alone would mislead.
    for suffix in (".png", ".pdf"):
        (target / f"accuracy{suffix}").unlink(missing_ok=True)
    return to_cube(finished_cells(target)) if current else xr.Dataset()


def _require_whole(stored: Tested) -> None:
    """A copy between machines may have been cut short."""
    files = [test.folder / runs.RESPONSES for test in runs.tests_of(stored)]
    if isinstance(stored, RunRecord) and stored.has_weights:
        files.append(stored.folder / runs.WEIGHTS)
    for path in files:
        try:
            with h5py.File(path, locking=False) if path.suffix == ".nc" else safe_open(path, "numpy"):
                pass
        except (OSError, SafetensorError):
            raise CogrelError(f"{path}: is missing or cut short. Copy it again, and then merge.") from None


def _merge_run(run: RunRecord, results: Path) -> bool:
    folder = results / "runs" / run.folder.name
    with locked(runs.lock_file(results, folder.name), f"Another process is working on {folder}."):
        if _copy(run.folder, folder):
            return True
        if _differ(run.folder / runs.WEIGHTS, folder / runs.WEIGHTS):
            say(f"{run.folder}: was trained twice, and the weights differ. {folder} and its tests are kept.")
            return False
        own = {test.folder.name: test.requested_ns for test in runs.tests_of(runs.read_run(folder))}
        added = [_copy(probe, folder / "probes" / probe.name) for probe in run.folder.glob("probes/[!.]*")]
        for test in runs.tests_of(run):
            added.append(_copy(test.folder, folder / "tests" / test.folder.name))
            if test.requested_ns > own.get(test.folder.name, test.requested_ns):
                runs.mark_requested(folder / "tests" / test.folder.name, test.requested_ns)
            if test.requested_ns > max(own.values(), default=0):
                runs.mark_grid(folder, run.grid)
        return any(added)


def _merge_participants(source: Path, results: Path) -> int:
    with locked(runs.lock_file(results, FOLDER), f"Another process is adding participants to {results}."):
        if erased := erase_withdrawn(results, Withdrawals.read(source / FOLDER).sessions):
            say(f"Erased from {results}, since they withdrew: {', '.join(erased)}.")
        withdrawn, people = Withdrawals.read(results / FOLDER), all_participants(source)
        if left_out := [own for own in people if own.session in withdrawn.sessions]:
            say(f"{source}: left out, since they withdrew: {listed(own.subject for own in left_out)}.")
        added = sum(_merge_participant(own, source, results) for own in people if own not in left_out)
        write_all_trials(results)
        write_recruitment(results)
        return added


def _merge_participant(person: ParticipantRecord, source: Path, results: Path) -> bool:
    folder = results / person.folder.relative_to(source)
    if _copy(person.folder, folder):
        return True
    if _differ(person.folder / TRIALS, folder / TRIALS):
        say(f"{person.folder}: is not merged, since {folder} has other trials of a participant of that name.")
    return False


def _differ(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and file_digest(first) != file_digest(second)


def _copy(source: Path, target: Path) -> bool:
    """Copy a file or folder whole, unless it is there already. Links could lead anywhere, and are left."""
    if target.exists() or source.is_symlink():
        return False
    with atomic(target) as partial:
        _copy_plain(source, partial)
    return True


def _copy_plain(source: Path, target: Path) -> None:
    # `shutil.copytree` would go on after a disk is full, and lose the cause among its list of errors.
    if not source.is_dir():
        shutil.copyfile(source, target)
        return
    target.mkdir()
    for entry in source.iterdir():
        if not (entry.name.startswith(".") or entry.is_symlink()):
            _copy_plain(entry, target / entry.name)
