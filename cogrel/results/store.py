"""A results folder as a table, a cube, or single trials."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cogrel import __version__
from cogrel._errors import CogrelError, suggest
from cogrel._files import atomic
from cogrel._tables import write_table
from cogrel.results.participants import participant_responses, participant_rows
from cogrel.results.responses import read_responses
from cogrel.results.runs import FORMAT_VERSION, RESPONSES
from cogrel.results.selection import Cell, current_cells

DIMENSIONS = {"model": "subject", "suite": "suite", "task": "task", "condition": "condition", "seed": "seed"}
"""The cube's dimensions, each with its column in the table."""
SHARE = "share_"
_NUMBERS = ("n_correct", "n_trials", "n_nonresponses", "accuracy", "chance", "trained", "training_items")
_TEXTS = ("scale", "settings")


def describe_settings(settings: Mapping[str, Any]) -> str:
    return "; ".join(f"{key}={value}" for key, value in sorted(settings.items()))


def _row(cell: Cell) -> dict[str, Any]:
    run, test = cell.run.record, cell.test.record
    n, n_as_labelled, choices = test["n_trials"], test["n_as_labelled"], test["preference"] or ()
    counts = n_as_labelled, n - n_as_labelled - test["n_nonresponses"]
    return {
        **{key: run[key] for key in ("subject", "kind", "suite", "task", "seed", "scale")},
        "settings": describe_settings(run["changed"] | test["changed"]),
        **{key: test[key] for key in ("condition", "condition_task", "family", "trained", "stage")},
        "training_items": test["training_items"] or np.nan,
        "chance": test["chance"],
        "n_trials": n,
        "n_correct": np.nan if choices else n_as_labelled,
        "n_nonresponses": test["n_nonresponses"],
        "accuracy": np.nan if choices else n_as_labelled / n,
        "run": cell.run.folder.name,
        # In a test of preference no response is correct, so each choice's share stands in for accuracy.
        "preference": choices[0] if choices else "",
        **{SHARE + choice: count / n for choice, count in zip(choices, counts, strict=False)},
        **{
            f"accuracy_{case}": own["n_as_labelled"] / own["n_trials"]
            for case, own in ({} if choices else test.get("cases", {})).items()
        },
    }


def _cells(folder: str | os.PathLike[str]) -> list[Cell]:
    if cells := current_cells(Path(folder)):
        return cells
    raise CogrelError(f"{folder}: holds no finished runs. Run `cogrel evaluate` with it as --out.")


def results_table(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Return one row for each current run and condition."""
    return pd.DataFrame([_row(cell) for cell in _cells(folder)])


def to_cube(table: pd.DataFrame) -> xr.Dataset:
    """Lay a results table out by model, suite, task, condition and seed. Cells with no run hold NaN."""
    codes, coords = [], {}
    for dimension, column in DIMENSIONS.items():
        code, values = pd.factorize(table[column], sort=dimension == "seed")
        codes.append(code)
        coords[dimension] = np.array(values, int if dimension == "seed" else object)
    shape = [len(values) for values in coords.values()]
    variables = {}
    for name in (*_NUMBERS, *_TEXTS):
        array = np.full(shape, np.nan) if name in _NUMBERS else np.full(shape, "", object)
        array[tuple(codes)] = table[name]
        variables[name] = (list(DIMENSIONS), array)
    if shares := [column for column in table if column.startswith(SHARE)]:
        array = np.full([*shape, len(shares)], np.nan)
        array[tuple(codes)] = table[shares]
        variables["share"] = ([*DIMENSIONS, "choice"], array)
        coords["choice"] = np.array([column.removeprefix(SHARE) for column in shares], object)
    attrs = {"format": "cogrel-cube", "format_version": FORMAT_VERSION, "cogrel_version": __version__}
    return xr.Dataset(variables, coords, attrs)


def write_summaries(results: Path) -> None:
    """Write `results.csv`, of models and participants, and `results.nc`, of models."""
    models = [_row(cell) for cell in current_cells(results)]
    if rows := models + participant_rows(results):
        table = pd.DataFrame(rows).astype({"n_correct": "Int64", "training_items": "Int64"})
        write_table(table, results / "results.csv")
    if models:
        with atomic(results / "results.nc") as partial:
            to_cube(pd.DataFrame(models)).to_netcdf(partial, engine="h5netcdf")


def load_results(dir: str | os.PathLike[str]) -> xr.Dataset:
    """Return the current results of a folder that `evaluate` wrote.

    Returns
    -------
    xarray.Dataset
        `n_correct`, `n_trials`, `n_nonresponses`, `accuracy` (0 to 1), `chance`, `trained` (0 or 1),
        `training_items`, `scale` and `settings`, by `model`, `suite`, `task`, `condition` and `seed`.
        A test of preference has no accuracy; it adds `share`, which also has the dimension `choice`.
    """
    return to_cube(results_table(dir))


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

    Returns
    -------
    pandas.DataFrame
        `model`, `suite`, `task`, `condition`, `seed` and `run`; the `trial` and its `id`; its `label` and
        `answer`; the `response` (a label, or -1 for none), its `probability`, and whether it is `correct`.
        In a test of preference, `correct` means that the task's first-named choice was made. A participant is
        named in `model`, and has no seed.
    """
    people = participant_responses(Path(dir))
    cells = current_cells(Path(dir)) if people else _cells(dir)
    rows = [(_row(cell), cell.test.folder / RESPONSES) for cell in cells] + people
    for dimension, wanted in zip(DIMENSIONS, (model, suite, task, condition, seed), strict=True):
        found = list(dict.fromkeys(row[DIMENSIONS[dimension]] for row, _ in rows))
        if wanted is not None and wanted not in found:
            raise CogrelError(f"{dir}: has no {dimension} '{wanted}'. {suggest(wanted, map(str, found))}")
        rows = [(row, file) for row, file in rows if wanted in (None, row[DIMENSIONS[dimension]])]
    frames = []
    for row, file in rows:
        trials = read_responses(file)
        keys = {dimension: row[column] for dimension, column in DIMENSIONS.items()} | {"run": row["run"]}
        frames.append(pd.DataFrame(keys, index=trials.index).join(trials))
    return pd.concat(frames, ignore_index=True)
