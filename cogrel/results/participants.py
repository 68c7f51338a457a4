"""Participants, stored as runs are: a folder for each participant and task, with a test of each condition."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cogrel import __version__
from cogrel._support.errors import CogrelError
from cogrel._support.files import digest, slug
from cogrel._support.tables import empty_table, read_table, write_table
from cogrel.results.factors import factor_coordinate, factors_of
from cogrel.results.records import FORMAT_VERSION, ParticipantRecord, TestRecord
from cogrel.results.rows import SHARE, table_row
from cogrel.results.runs import tests_of

FOLDER, TRIALS = "participants", "trials.csv"
_DIMENSIONS = ["participant", "suite", "task", "condition"]
_NUMBERS = ["n_correct", "n_trials", "n_nonresponses", "accuracy", "chance", "trained", "median_rt"]


def subject_name(code: str, simulated: bool) -> str:
    """Name a participant. A simulated one carries the word in its name, so that no table can lose it."""
    return f"{code} (simulated)" if simulated else code


def participant_folder(results: Path, subject: str, suite: str, task: str) -> Path:
    key = digest([subject.casefold(), suite, task])
    return results / FOLDER / f"{slug(subject)}_{slug(suite)}_{slug(task)}_{key[:10]}"


def all_participants(results: Path) -> list[ParticipantRecord]:
    found = [ParticipantRecord.read(path.parent) for path in results.glob(f"{FOLDER}/[!.]*/participant.json")]
    return sorted(found, key=lambda person: (person.subject, person.folder.name))


def write_all_trials(results: Path) -> None:
    """Join every participant's trials in one table, which is left empty if nobody remains."""
    path = results / FOLDER / TRIALS
    if tables := [table for own in all_participants(results) if (table := own.folder / TRIALS).is_file()]:
        write_table(pd.concat(map(read_table, tables)), path)
    else:
        empty_table(path)


def participant_cells(results: Path) -> list[tuple[ParticipantRecord, TestRecord]]:
    return [(person, test) for person in all_participants(results) for test in tests_of(person)]


def participant_rows(results: Path) -> list[dict[str, Any]]:
    """Return one row for each participant and condition."""
    return [table_row(*cell) for cell in participant_cells(results)]


def load_participants(dir: str | os.PathLike[str]) -> xr.Dataset:
    """Return the results of the participants that `import_experiment` has stored in a results folder.

    Parameters
    ----------
    dir
        The results folder.

    Returns
    -------
    xarray.Dataset
        `n_correct`, `n_trials`, `n_nonresponses`, `accuracy` (0 to 1), `chance`, `trained` (0 or 1: whether
        the family was practised) and `median_rt` (milliseconds), by `participant`, `suite`, `task` and
        `condition`. Each participant has the coordinates `group`, `age` (the lowest given) and `simulated`.
        A test of preference has no accuracy; it adds `share`, which also has the dimension `choice`.
        Each factor of a suite is a coordinate along `condition`.
    """
    stored = participant_cells(Path(dir))
    table = pd.DataFrame([table_row(*cell) for cell in stored]).rename(columns={"subject": "participant"})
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
    codes = {name: pd.factorize(table[name])[0] for name in _DIMENSIONS}
    for name in factors_of(stored):
        cube.coords[name] = factor_coordinate(table, name, codes)
    return cube.assign_attrs(
        format="cogrel-participants", format_version=FORMAT_VERSION, cogrel_version=__version__
    )
