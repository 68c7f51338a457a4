"""`cogrel compare`."""

from pathlib import Path
from typing import Any

import click

from cogrel._support.errors import CogrelError
from cogrel.cli.options import PATH, named_values, printer, reading_options, table_options


@click.command(
    "compare",
    short_help="Set models beside animals, children and your own data.",
    context_settings={"allow_extra_args": True},
)
@click.argument("folder", metavar="[DIR]", required=False, type=PATH)
@click.option(
    "--data", metavar="TABLE", multiple=True, type=PATH, help="Your data: a file, a folder or a pattern."
)
@reading_options(
    column_help="Your column for subject, correct, accuracy, relational, n_trials, task, condition, chance "
    "or trial_id. Scores may be in several, as in correct=t1,t2."
)
@click.option("--by", metavar="COLUMN", multiple=True, help="Split groups further. age=3-4,5-6 makes bands.")
@click.option("--task", metavar="T", help="The task of data that have no column for it.")
@click.option("--chance", metavar="P", help="The chance level of your data, such as 0.25 or 1/3.")
@click.option("--criterion", default=0.8, show_default=True, help="The accuracy that counts as passing.")
@click.option("--margin", default=0.1, show_default=True, help="The largest difference that is equivalent.")
@click.option("--out", metavar="DIR", type=PATH, help="Where to save the figures.  [default: DIR/figures]")
@table_options(
    csv_default="the ladder",
    tables="ladder, models, groups, against_chance, ages, conditions, participants, agreement, "
    "noise_ceiling, differences, pass_rates, set_size, full_transfer, learning, consistency, resemblance, "
    "nearer, profiles, benchmarks, replication, sources or evidence",
)
def command(folder: Path | None, columns: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Place the models of a results folder on the ladder of species and ages.

    Also give the set-size function, trials to criterion, error consistency, whom each model resembles,
    and tests against any data that have a spread.
    The published findings were transcribed by a language model: read a paper before
    you cite it. Without DIR, describe only those findings and your data.

    \b
    Examples:
      cogrel compare results
      cogrel compare results --data pigeons.csv --task sd --column subject=bird
      cogrel compare --data children.xlsx --by age=3-4,5-6 --table groups
      cogrel compare --table evidence --csv > evidence.csv
    """
    from cogrel.analysis.comparative import compare
    from cogrel.results.figure_folder import FIGURES

    show = printer(options)
    # The shell turns an unquoted pattern into several arguments.
    if stray := click.get_current_context().args or [str(folder)] * bool(folder and folder.is_file()):
        raise CogrelError(
            f"{stray[-1]}: is not the one results folder. Give each table after its own --data, or put a "
            "pattern in quotes, as in --data 'data/*.csv'."
        )
    lowered = [role.lower() + sign + name for role, sign, name in (text.partition("=") for text in columns)]
    roles = named_values("--column", lowered, "ROLE=NAME, as in subject=bird")
    out = out or (folder / FIGURES if folder else None)
    show(compare(folder, columns=roles, out=out, **options))
    if out:
        click.echo(f"Figures are in {out}.", err=True)
