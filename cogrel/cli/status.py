"""`cogrel status`."""

from pathlib import Path

import click


@click.command("status", short_help="Show which runs are done, running, waiting or failed.")
@click.argument("dir", type=click.Path(path_type=Path))
@click.option("--all", "show_all", is_flag=True, help="List every run, and not only those that need a look.")
@click.option("--json", "as_json", is_flag=True, help="Print every run as JSON.")
def command(dir: Path, show_all: bool, as_json: bool) -> None:
    """Count the runs of a results folder by state, and give the cause and the log of each failure."""
    from cogrel.studies.execution.status import status, status_text

    table = status(dir)
    click.echo(table.to_json(orient="records", indent=2) if as_json else status_text(table, show_all))
