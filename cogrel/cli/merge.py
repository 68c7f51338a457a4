"""`cogrel merge`."""

from pathlib import Path

import click

from cogrel.cli.options import out_folder


@click.command("merge", short_help="Combine results folders, such as those of several machines.")
@click.argument("dirs", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@out_folder("A new folder, or one with earlier results.")
def command(dirs: tuple[Path, ...], out: Path) -> None:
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
