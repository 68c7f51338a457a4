"""`cogrel compare`."""

from pathlib import Path
from typing import Any

import click

from cogrel._support.errors import CogrelError
from cogrel.cli.options import PATH, printer, repeatable, table_options


@click.command("compare", short_help="Set models beside animals, children and your own data.")
@click.argument("folder", metavar="[DIR]", required=False, type=PATH)
@click.option("--data", metavar="TABLE", multiple=True, type=PATH, help="Your data, by trial or by subject.")
@repeatable(
    "--column",
    "mappings",
    "ROLE=NAME",
    help="Your name for subject, correct, accuracy, relational, n_trials, task, condition, chance or "
    "trial_id.",
)
@click.option("--by", metavar="COLUMN", multiple=True, help="Split groups further. age=3-4,5-6 makes bands.")
@click.option("--task", metavar="T", help="The task of data that have no column for it.")
@click.option("--criterion", default=0.8, show_default=True, help="The accuracy that counts as passing.")
@click.option("--margin", default=0.1, show_default=True, help="The largest difference that is equivalent.")
@click.option("--out", metavar="DIR", type=PATH, help="Where to save the figures.  [default: DIR/figures]")
@table_options(
    csv_default="the ladder",
    tables="ladder, models, groups, ages, conditions, participants, agreement, noise_ceiling, differences, "
    "pass_rates, set_size, full_transfer, learning, consistency, replication, sources or evidence",
)
def command(folder: Path | None, mappings: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Place the models of a results folder on the ladder of species and ages.

    Also give the set-size function, trials to criterion, error consistency, and tests against any data
    that have a spread. The published findings were transcribed by a language model: read a paper before
    you cite it. Without DIR, describe only those findings and your data.

    \b
    Examples:
      cogrel compare results
      cogrel compare results --data pigeons.csv --task sd --column subject=bird
      cogrel compare --data children.xlsx --by age=3-4,5-6 --table groups
      cogrel compare --table evidence --csv > evidence.csv
    """
    from cogrel.analysis.comparative import compare
    from cogrel.analysis.figure_folder import FIGURES

    show = printer(options)
    columns: dict[str, str] = {}
    for mapping in mappings:
        role, _, name = (part.strip() for part in mapping.partition("="))
        if not name:
            raise CogrelError(f"--column {mapping} has no name. Write ROLE=NAME, as in subject=bird.")
        if columns.setdefault(role.lower(), name) != name:
            raise CogrelError(f"--column gives '{role}' two names. Give one, and rename the other column.")
    out = out or (folder / FIGURES if folder else None)
    show(compare(folder, columns=columns, out=out, **options))
    if out:
        click.echo(f"Figures are in {out}.", err=True)
