"""`cogrel status`, `merge` and `report`, which work on results folders."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import PATH, one_of, out_folder


@click.command("status", short_help="Show which runs are done, running, waiting or failed.")
@click.argument("dir", type=PATH)
@click.option(
    "--all", "show_all", is_flag=True, help="List every run, and not only those that need attention."
)
@click.option("--json", "as_json", is_flag=True, help="Print every run as JSON.")
def status_command(dir: Path, show_all: bool, as_json: bool) -> None:
    """Count the runs of a results folder by state, and give the cause and the log of each failure."""
    from cogrel.studies.execution.status import status, status_text

    table = status(dir)
    click.echo(table.to_json(orient="records", indent=2) if as_json else status_text(table, show_all))


@click.command("merge", short_help="Combine results folders, such as those of several machines.")
@click.argument("dirs", metavar="DIR...", nargs=-1, required=True, type=PATH)
@out_folder("A new folder, or one with earlier results.")
def merge_command(dirs: tuple[Path, ...], out: Path) -> None:
    """Copy the finished runs, tests and participants that --out lacks. Nothing is overwritten.

    \b
    Example:
      cogrel merge laptop cluster --out all
    """
    from cogrel.analysis.accuracy_figure import FIGURE, write_accuracy_figure
    from cogrel.results.merging import merge
    from cogrel.results.store import results_table

    if merge(dirs, out=out):
        write_accuracy_figure(results_table(out), out / FIGURE)
    click.echo(f"Results: {out / 'results.csv'}")


@click.command("report", short_help="Write one HTML page about a results folder.")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--audit",
    type=one_of("training", "all", "none"),
    default="training",
    show_default=True,
    help="Which families to audit for shortcuts. Each takes a few seconds, once.",
)
def report_command(folder: Path, audit: Any) -> None:
    """Write DIR/report.html, which needs no other file, and save its figures in DIR/figures as PNG and PDF.

    The page opens with the findings in plain sentences. Then come accuracy, participants, statistics, the
    audit, probes, learning curves, the stimuli, methods and the literature. Its path is printed.
    """
    from cogrel.reports.api import report

    click.echo(report(folder, audit=audit))
