"""What the probes' figures and tables share."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure
from rich import box
from rich.table import Table

from cogrel._support.console import plain_table
from cogrel.analysis.figures import figure
from cogrel.results.records import task_title


def design_title(run: xr.Dataset) -> str:
    return f"{run.attrs['model']} on {task_title(run.attrs['task'], run.attrs['suite'])}"


def by_design(runs: Sequence[xr.Dataset]) -> dict[str, list[xr.Dataset]]:
    """Put together, under a title, the runs that differ only in their seed."""
    groups: dict[str, list[xr.Dataset]] = {}
    for run in runs:
        groups.setdefault(design_title(run), []).append(run)
    return groups


def seeds_of(runs: Sequence[xr.Dataset]) -> str:
    return f"seed {runs[0].attrs['seed']}" if len(runs) == 1 else f"{len(runs)} seeds"


def caveats(runs: Sequence[xr.Dataset]) -> list[str]:
    """Say how the runs depart from the published protocol."""
    notes = []
    if any(run.attrs["scale"] != "paper" for run in runs):
        notes.append("Quick scale: not the published protocol.")
    changed = {run.attrs["model"]: run.attrs["settings"] for run in runs if run.attrs["settings"]}
    return notes + [f"Changed settings for {model}: {settings}." for model, settings in changed.items()]


@contextmanager
def captioned(
    path: Path, width: float, height: float, caption: str, runs: Sequence[xr.Dataset]
) -> Iterator[Figure]:
    """Yield a figure whose foot says what is drawn, and what the runs' caveats are."""
    lines = textwrap.wrap(" ".join([caption, *caveats(runs)]), int(16 * width))
    with figure(path, width, height + 0.15 * len(lines)) as canvas:
        canvas.supxlabel("\n".join(lines), fontsize=8, x=0.01, ha="left")
        yield canvas


def text_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    table = Table(*headings, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*row)
    return plain_table(table)


def percent(value: float, low: float, high: float) -> str:
    return f"{100 * value:.1f}% [{100 * low:.1f}, {100 * high:.1f}]"
