"""Participants, stored as runs are: a folder for each participant and task, with a test of each condition."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cogrel import __version__
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest, read_record, slug
from cogrel.results.runs import FORMAT_VERSION, RESPONSES, Stored, tests_of
from cogrel.results.selection import SHARE, Cell

KIND = "participant"
FOLDER, RECORD, TRIALS = "participants", "participant.json", "trials.csv"
_DIMENSIONS = ["participant", "suite", "task", "condition"]
_NUMBERS = ["n_correct", "n_trials", "n_nonresponses", "accuracy", "chance", "trained", "median_rt"]


def subject_name(code: str, simulated: bool) -> str:
    """Name a participant. A simulated one carries the word in its name, so that no table can lose it."""
    return f"{code} (simulated)" if simulated else code


def participant_folder(results: Path, subject: str, suite: str, task: str) -> Path:
    key = digest([subject.casefold(), suite, task])
    return results / FOLDER / f"{slug(subject)}_{slug(suite)}_{slug(task)}_{key[:10]}"


def all_participants(results: Path) -> list[Stored]:
    found = []
    for path in results.glob(f"{FOLDER}/[!.]*/{RECORD}"):
        record = read_record(path, f"cogrel-{KIND}", FORMAT_VERSION)
        found.append(Stored(path.parent, record, record["created_ns"]))
    return sorted(found, key=lambda stored: (stored.record["subject"], stored.folder.name))


def participant_cells(results: Path) -> list[Cell]:
    return [Cell(stored, test) for stored in all_participants(results) for test in tests_of(stored)]


def participant_row(cell: Cell) -> dict[str, Any]:
    """Describe one participant in one condition, with the keys of a run's row and a few more."""
    person, test = cell.run.record, cell.test.record
    return {
        **{key: person[key] for key in ("subject", "kind", "suite", "task")},
        **dict.fromkeys(("seed", "scale", "settings"), ""),
        **cell.test_columns(),
        "group": person["group"],
        "age": np.nan if person["age"] is None else float(person["age"]),
        "simulated": person["simulated"],
        "passed_practice": person["practice"]["passed"],
        "median_rt": np.nan if test["median_rt"] is None else test["median_rt"],
    }


def participant_rows(results: Path) -> list[dict[str, Any]]:
    """Return one row for each participant and condition."""
    return [participant_row(cell) for cell in participant_cells(results)]


def participant_responses(results: Path) -> list[tuple[dict[str, Any], Path]]:
    """Return each row with its file of responses, which holds only the trials that were met."""
    return [(participant_row(cell), cell.test.folder / RESPONSES) for cell in participant_cells(results)]


def load_participants(dir: str | os.PathLike[str]) -> xr.Dataset:
    """Return the results of the participants that `import_experiment` has stored in a results folder.

    Returns
    -------
    xarray.Dataset
        `n_correct`, `n_trials`, `n_nonresponses`, `accuracy` (0 to 1), `chance`, `trained` (0 or 1: whether
        the family was practised) and `median_rt` (milliseconds), by `participant`, `suite`, `task` and
        `condition`. Each participant has the coordinates `group`, `age` (the lowest given) and `simulated`.
        A test of preference has no accuracy; it adds `share`, which also has the dimension `choice`.
    """
    table = pd.DataFrame(participant_rows(Path(dir))).rename(columns={"subject": "participant"})
    if table.empty:
        raise CogrelError(f"{dir}: holds no participants. Add some with `cogrel experiment import`.")
    order = {name: np.array(table[name].unique(), object) for name in _DIMENSIONS}
    cells = table.astype(dict.fromkeys(_DIMENSIONS, object)).set_index(_DIMENSIONS)
    cube = cells[_NUMBERS].astype(float).to_xarray()
    if shares := [column for column in cells if column.startswith(SHARE)]:
        choices = cells[shares].rename(columns=lambda name: name.removeprefix(SHARE))
        cube["share"] = choices.to_xarray().to_dataarray("choice").transpose(..., "choice")
    people = table.groupby("participant", sort=False).agg(
        {"group": "first", "age": "min", "simulated": "any"}
    )
    cube = cube.reindex(order).assign_coords(order)
    cube = cube.assign_coords({name: ("participant", people[name].to_numpy()) for name in people})
    return cube.assign_attrs(
        format="cogrel-participants", format_version=FORMAT_VERSION, cogrel_version=__version__
    )
