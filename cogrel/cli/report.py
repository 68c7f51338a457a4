"""`cogrel report`."""

from pathlib import Path
from typing import Any

import click


@click.command("report", short_help="Write one HTML page about a results folder.")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--audit",
    type=click.Choice(["training", "all", "none"], case_sensitive=False),
    default="training",
    show_default=True,
    help="Which families to audit for shortcuts. Each takes a few seconds, once.",
)
def command(folder: Path, audit: Any) -> None:
    """Write DIR/report.html, which needs no other file, and save its figures in DIR/figures as PNG and PDF.

    The page has the stimuli, their audit, accuracy, learning curves, published figures, statistics, probes,
    the comparison with animals and children, provenance and citations. Its path is printed.
    """
    from cogrel.reports.api import report

    click.echo(report(folder, audit=audit))
