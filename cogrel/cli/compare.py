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
    column_help="Say what one of your columns holds, as in subject=bird. NAME is subject, correct, accuracy, "
    "relational, n_trials, task, condition, chance or trial_id. With a column for each trial, list them, as "
    "in correct=t1,t2."
)
@click.option(
    "--by",
    metavar="COLUMN",
    multiple=True,
    help="Divide your subjects into groups by this column. age=3-4,5-6 makes age bands.",
)
@click.option("--task", metavar="T", help="The task that your subjects did, if no column names it.")
@click.option("--chance", metavar="P", help="The chance level of your data, such as 0.25 or 1/3.")
@click.option("--criterion", default=0.8, show_default=True, help="The accuracy that counts as passing.")
@click.option(
    "--margin",
    default=0.1,
    show_default=True,
    help="The largest difference in accuracy that counts as equivalent.",
)
@click.option("--out", metavar="DIR", type=PATH, help="Where to save the figures.  [default: DIR/figures]")
@table_options(
    csv_default="the ladder",
    tables="ladder, models, groups, against_chance, ages, conditions, participants, agreement, "
    "noise_ceiling, differences, pass_rates, set_size, full_transfer, learning, consistency, resemblance, "
    "nearer, profiles, benchmarks, replication, sources or evidence",
)
def command(folder: Path | None, columns: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Compare the models in a results folder with animals, children and your own subjects.

    This prints the ladder, which shows who passes which task, and tests the models against your data and
    any imported participants. Where the results allow, it also says how much training each model needed,
    and whether it finds the same trials or conditions hard as others do. Without DIR, it describes only the
    published findings and your data.

    The published findings were transcribed by a language model, so read a paper before you cite it.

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
    extra = click.get_current_context().args
    if extra or (folder and folder.is_file()):
        raise CogrelError(
            f"{extra[-1] if extra else folder}: was not expected, since the only argument is one results "
            "folder. Give each table after its own --data, or put a pattern in quotes, as in "
            "--data 'data/*.csv'."
        )
    lowered = [role.lower() + sign + name for role, sign, name in (text.partition("=") for text in columns)]
    roles = named_values("--column", lowered, "ROLE=NAME, as in subject=bird")
    out = out or (folder / FIGURES if folder else None)
    show(compare(folder, columns=roles, out=out, **options))
    if out:
        click.echo(f"Figures are in {out}.", err=True)
