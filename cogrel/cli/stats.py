"""`cogrel stats`."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import PATH, named_values, printer, reading_options, table_options


@click.command("stats", short_help="Compare models and tasks, or fit a mixed model to any table.")
@click.argument("source", metavar="DIR|TABLE", type=PATH)
@click.argument("more", metavar="[TABLE]...", nargs=-1, type=PATH)
@click.option("--formula", metavar="F", help="The model to fit, in the syntax of R's lme4.")
@click.option("--against", metavar="F", help="A second formula, to compare with the first.")
@click.option(
    "--reference",
    metavar="COLUMN=LEVEL",
    multiple=True,
    help="The level of a factor with which its other levels are compared.",
)
@click.option(
    "--distribution",
    metavar="NAME",
    help="The kind of response: gaussian, binomial or poisson.  "
    "[default: binomial for 0/1 or cbind(), else gaussian]",
)
@click.option("--chance", metavar="P", help="Test against this chance level, such as 0.25, 1/3 or 25%.")
@click.option(
    "--reml/--ml",
    default=None,
    help="Fit a linear mixed model by REML or by maximum likelihood.  [default: REML]",
)
@click.option("--by", metavar="COLUMN", multiple=True, help="Analyse each value of this column separately.")
@reading_options(
    column_help="Rename one of your columns, as in correct=hit. With a column for each trial, "
    "list them, as in correct=t1,t2."
)
@table_options(
    csv_default="pairs or fixed",
    tables="accuracy, gaps, pairs, difficulty, task_pairs or runs; "
    "with a formula, fixed, random, means, contrasts, observed, fits or comparison; "
    "with --chance, chance, chance_model or subjects",
)
def command(
    source: Path, more: tuple[Path, ...], columns: tuple[str, ...], reference: tuple[str, ...], **options: Any
) -> None:
    """Test the differences in a results folder, or fit a mixed model to a table of your own.

    Without a formula, this prints how well each model generalises, whether the models differ, and which
    tasks are hardest. With a formula, it fits a logistic model to a response of 0 and 1 or to
    cbind(successes, failures), and a linear model to any other.

    A TABLE is a CSV, tab-separated or .xlsx file, or a folder of them. Read the notes that follow the output
    before you report a number.

    \b
    Examples:
      cogrel stats results
      cogrel stats results --csv --table gaps > gaps.csv
      cogrel stats results --where trained=false \\
          --formula "elogit ~ model + (1|family) + (1|model:family) + (1|run)"
      cogrel stats children.xlsx --formula "correct ~ age + (1|subject) + (1|item)"
      cogrel stats birds.csv --formula "correct ~ side + (1|bird)" --against "correct ~ 1 + (1|bird)"
      cogrel stats apes.csv --chance 1/3 --by species
    """
    from cogrel.analysis.stats import stats

    show = printer(options)
    show(
        stats(
            [source, *more],
            columns=named_values("--column", columns, "NAME=YOURS, as in correct=t1,t2"),
            reference=named_values("--reference", reference, "COLUMN=LEVEL, as in group=control"),
            **options,
        )
    )
