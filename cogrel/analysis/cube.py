"""The public function that loads results."""

import os

import pandas as pd
import xarray as xr

from cogrel._support.notebook import displayed_as
from cogrel.results.rows import table_row
from cogrel.results.store import finished_cells, to_cube


def load_results(dir: str | os.PathLike[str]) -> xr.Dataset:
    """Return the current results of a folder that `evaluate` wrote.

    Parameters
    ----------
    dir
        The results folder.

    Returns
    -------
    xarray.Dataset
        The results cube, whose dimensions are `model`, `suite`, `task`, `condition` and `seed`.

        Its variables are `n_correct`, `n_trials`, `n_nonresponses`, `accuracy` (0 to 1), `chance`, `trained`
        (1 if the condition was trained on), `learned` (1 if the run learned its training condition),
        `overlap` (the share of the test that was in training), `training_items`, `validation_accuracy`,
        `criterion`, `trials_to_criterion`, `trials_trained`, `scale`, `settings`, `shaping` and `parent`.

        A test of preference has no accuracy. It adds the variable `share`, with the extra dimension `choice`.
        Each setting of a grid adds a dimension, and a model to which the setting does not apply is found at
        NaN or "" on it. Each factor of a suite is a coordinate along `condition`.
    """
    cells = finished_cells(dir)

    def text() -> str:
        # It loads scipy, which a script that only reads the cube need not wait for.
        from cogrel.analysis.accuracy_table import accuracy_text

        return accuracy_text(pd.DataFrame([table_row(*cell) for cell in cells])).rstrip()

    return displayed_as(to_cube(cells), text)
