"""A severe test as a table and a paragraph."""

import numpy as np
import xarray as xr

from cogrel.probes.drawing import percent, text_table
from cogrel.probes.severe.changes import CHANGES, Graded

_HEADINGS = ("change", "threshold", "passes to", "fails at", "strongest", "accuracy there", "d'")


def _level(value: xr.DataArray, change: Graded) -> str:
    number = float(value)
    return "" if np.isnan(number) else f"{float(f'{number:.2g}') if number % 1 else number:g}{change.unit}"


def _tested(curve: xr.Dataset) -> xr.Dataset:
    return curve.isel(step=curve["accuracy"].notnull().to_numpy())


def _accuracy(point: xr.Dataset) -> str:
    return percent(*(float(point[name]) for name in ("accuracy", "low", "high")))


def threshold_text(curve: xr.Dataset, change: Graded) -> str:
    status = curve["threshold_status"].item()
    if status == "by the first level":
        return f"by {_level(_tested(curve)['level'][1], change)}"
    return _level(curve["threshold"], change) or status


def table(data: xr.Dataset) -> str:
    rows = []
    for change in CHANGES:
        curve = data.sel(change=change.name)
        row = [change.name, threshold_text(curve, change)]
        if int(curve["n_trials"]):
            last = _tested(curve).isel(step=-1)
            criterion = last["criterion"].to_series()
            row += [_level(value, change) for value in (curve["passes_to"], curve["fails_at"], last["level"])]
            row += [_accuracy(last), f"{float(last['d_prime'].mean()):z.1f}"]
            row += [f"{criterion.min():.1f} ({criterion.idxmin()})" if criterion.min() <= -0.05 else "0.0"]
            row += [f"{int(n)}" for n in (curve["n_trials"], curve["n_dropped"], curve["n_moved"].max())]
        rows.append(row)
    return text_table((*_HEADINGS, "c (towards)", "trials", "dropped", "moved"), rows)


def finding(data: xr.Dataset) -> str:
    criterion = f"{float(data['threshold_accuracy']):.0%}"
    fallen, held, notes = [], [], []
    for change in CHANGES:
        curve = data.sel(change=change.name)
        status = curve["threshold_status"].item()
        if status == "not tested":
            notes.append(f"{change.name} was not tested, because {curve['not_tested_because'].item()}")
            continue
        if status == "not reached":
            held.append(f"{change.name} (to {_level(_tested(curve)['level'][-1], change)})")
        elif status != "fails unchanged":
            unsure = ", within sampling error" if np.isnan(curve["fails_at"]) else ""
            fallen.append(f"{change.name} ({threshold_text(curve, change)}{unsure})")
        if missing := [_level(v, change) for v in curve["level"][curve["accuracy"].isnull()].dropna("step")]:
            notes.append(f"too few trials could take {change.name} at {', '.join(missing)}")
    fullest = data.isel(change=int(data["n_trials"].to_numpy().argmax()), step=0)
    text = (
        f"On unchanged trials of {data.attrs['families']}, accuracy [95% interval] is {_accuracy(fullest)}."
    )
    if fallen:
        text += f" It falls below {criterion} with {', '.join(fallen)}."
    if held:
        threshold = "That threshold" if fallen else f"The threshold of {criterion}"
        text += f" {threshold} is not reached with {', '.join(held)}."
    if not (fallen or held):
        text += f" That is already below {criterion}, so there are no thresholds."
    return text + (f" Note that {'; '.join(notes)}." if notes else "")
