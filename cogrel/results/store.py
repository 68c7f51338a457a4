"""A results folder as a table, a cube, or single trials."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cogrel import __version__
from cogrel._support.console import say
from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import atomic
from cogrel._support.locks import locked
from cogrel._support.tables import empty_table, write_table
from cogrel.results.factors import factor_coordinate, factors_of
from cogrel.results.learning import ACQUISITION
from cogrel.results.participants import participant_cells, participant_rows
from cogrel.results.records import FORMAT_VERSION
from cogrel.results.responses import read_responses, write_netcdf
from cogrel.results.rows import SHARE, table_row
from cogrel.results.runs import RESPONSES, all_runs, lock_file
from cogrel.results.selection import Cell, current_cells, current_of

DIMENSIONS = {"model": "subject", "suite": "suite", "task": "task", "condition": "condition", "seed": "seed"}
"""The cube's dimensions, each with its column in the table."""
_NUMBERS = (
    "n_correct",
    "n_trials",
    "n_nonresponses",
    "accuracy",
    "chance",
    "trained",
    "training_items",
    "learned",
    "overlap",
    *ACQUISITION,
)
_TEXTS = ("scale", "settings", "shaping", "parent")


def _plain_rows(cells: Iterable[Cell]) -> list[dict[str, Any]]:
    return [table_row(run, test) | {"subject": run.plain_name} for run, test in cells]


def _swept(cells: Iterable[Cell]) -> list[str]:
    return list(dict.fromkeys(key for run, _ in cells if run.grid for key in run.grid.swept))


def _no_runs(folder: str | os.PathLike[str]) -> CogrelError:
    return CogrelError(f"{folder}: holds no finished runs. Run `cogrel evaluate` with it as --out.")


def finished_cells(folder: str | os.PathLike[str]) -> list[Cell]:
    if cells := current_cells(Path(folder), brief=True):
        return cells
    raise _no_runs(folder)


def results_table(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Return one row for each current run and condition. On a grid, `subject` also names the point."""
    return pd.DataFrame([table_row(*cell) for cell in finished_cells(folder)])


def to_cube(cells: Sequence[Cell]) -> xr.Dataset:
    """Lay results out by model, suite, task, condition, seed and swept settings. An empty cell holds NaN."""
    rows, swept = _plain_rows(cells), _swept(cells)
    table, dimensions = pd.DataFrame(rows), [*DIMENSIONS, *swept]
    codes, coords = [], dict[str, Any]()
    for dimension, column in DIMENSIONS.items():
        code, values = pd.factorize(table[column], sort=dimension == "seed")
        codes.append(code)
        coords[dimension] = np.array(values, int if dimension == "seed" else object)
    for key in swept:
        numeric = pd.api.types.is_numeric_dtype(table[key])
        levels = table[key] if numeric else pd.Series([str(row.get(key, "")) for row in rows])
        code, values = pd.factorize(levels, sort=numeric, use_na_sentinel=False)
        codes.append(code)
        coords[key] = np.array(values, None if numeric else object)
    shape = [len(values) for values in coords.values()]
    variables = {}
    for name in (*_NUMBERS, *_TEXTS):
        array = np.full(shape, np.nan) if name in _NUMBERS else np.full(shape, "", object)
        array[tuple(codes)] = table[name].astype(array.dtype)
        variables[name] = (dimensions, array)
    if shares := [column for column in table if column.startswith(SHARE)]:
        array = np.full([*shape, len(shares)], np.nan)
        array[tuple(codes)] = table[shares]
        variables["share"] = ([*dimensions, "choice"], array)
        coords["choice"] = np.array([column.removeprefix(SHARE) for column in shares], object)
    for name in factors_of(cells):
        coords[name] = factor_coordinate(table, name, dict(zip(dimensions, codes, strict=True)))
    attrs = {"format": "cogrel-cube", "format_version": FORMAT_VERSION, "cogrel_version": __version__}
    return xr.Dataset(variables, coords, attrs)


def write_summaries(results: Path) -> None:
    """Write `results.csv`, of models and participants, and `results.nc`, of models."""
    # Under a lock, or a process that read the folder earlier could write later.
    with locked(lock_file(results, "summaries")):
        cells = current_cells(results, brief=True)
        if rows := _plain_rows(cells) + participant_rows(results):
            table = pd.DataFrame(rows)
            counts = ("n_correct", "training_items", "trials_to_criterion", "trials_trained")
            table = table.astype({name: "Int64" for name in counts if name in table})
            # These go last, so that a script which counts columns still works.
            last = ("learned", "shaping", "overlap", "parent", "notices", *ACQUISITION)
            columns = sorted(table.columns, key=lambda name: name in last)
            write_table(table[columns], results / "results.csv")
        else:
            empty_table(results / "results.csv")
        if cells:
            with atomic(results / "results.nc") as partial:
                write_netcdf(to_cube(cells), partial)


def say_outdated(n: int) -> None:
    if n:
        say(
            f"{n} earlier result(s) had other specs or settings, and have left the tables. "
            "They stay on disk, and come back if you ask for them again."
        )


def load_responses(
    dir: str | os.PathLike[str],
    *,
    model: str | None = None,
    suite: str | None = None,
    task: str | None = None,
    condition: str | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Return one row for each test trial. Only the files that match the keywords are read.

    Parameters
    ----------
    dir
        A results folder.
    model
        Keep only this model, or this participant.
    suite, task, condition, seed
        Keep only the trials of this suite, task, condition or seed.

    Returns
    -------
    pandas.DataFrame
        `model`, `suite`, `task`, `condition`, `seed` and `run`; the `trial` and its `id`; its `label` and
        `answer`; the `response` (a label, or -1 for none), its `probability`, and whether it is `correct`.
        In a test of preference, `correct` means that the task's first-named choice was made. A participant is
        named in `model`, and has no seed. On a grid, `model` also names the point, as in
        "small-cnn [learning_rate=0.001]", and each swept setting has a column, as each factor has.
    """
    asked = dict(zip(DIMENSIONS, (model, suite, task, condition, seed), strict=True))
    people, runs = participant_cells(Path(dir)), all_runs(Path(dir))
    for key in ("suite", "task"):
        # If no run matches, all are kept, so that the error below can suggest their names.
        runs = [run for run in runs if asked[key] in (None, getattr(run, key))] or runs
    cells = current_of(runs, brief=True)
    rows = [(table_row(run, test) | {"plain": run.plain_name}, test) for run, test in cells]
    rows += [(table_row(person, test), test) for person, test in people]
    if not rows:
        raise _no_runs(dir)
    for dimension in ("suite", "task", "model", "condition", "seed"):
        wanted, column = asked[dimension], DIMENSIONS[dimension]
        found = dict.fromkeys(str(row[column]) for row, _ in rows)
        names = (column, "plain") if dimension == "model" else (column,)
        if not (rows := [(row, test) for row, test in rows if wanted in (None, *map(row.get, names))]):
            raise CogrelError(f"{dir}: has no {dimension} '{wanted}'. {suggest(wanted, found)}")
    frames, columns = [], DIMENSIONS | {key: key for key in (*_swept(cells), *factors_of(rows), "run")}
    for row, test in rows:
        trials = read_responses(test.folder / RESPONSES)
        keys = {name: row[column] for name, column in columns.items() if column in row}
        frames.append(pd.DataFrame(keys, index=trials.index).join(trials))
    return pd.concat(frames, ignore_index=True)
