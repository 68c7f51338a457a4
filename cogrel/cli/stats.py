"""`cogrel stats`."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import PATH, named_values, printer, reading_options, table_options


@click.command("stats", short_help="Compare models and tasks, or fit a mixed model to any table.")
@click.argument("source", metavar="DIR|TABLE", type=PATH)
@click.argument("more", metavar="[TABLE]...", nargs=-1, type=PATH)
@click.option("--formula", metavar="F", help="A model in lme4's syntax.")
@click.option("--against", metavar="F", help="A second model, for a likelihood-ratio test and AIC.")
@click.option("--reference", metavar="COLUMN=LEVEL", multiple=True, help="A factor's reference level.")
@click.option(
    "--distribution",
    metavar="NAME",
    help="gaussian, binomial or poisson.  [default: binomial for 0/1 or cbind(), else gaussian]",
)
@click.option("--chance", metavar="P", help="Test against this chance level, such as 0.25, 1/3 or 25%.")
@click.option("--reml/--ml", default=None, help="How to fit a linear mixed model.  [default: REML]")
@click.option("--by", metavar="COLUMN", multiple=True, help="Fit or test separately for each value.")
@reading_options(column_help="A new name for a column. Several, as in correct=t1,t2, each become a row.")
@table_options(
    csv_default="pairs or fixed",
    tables="accuracy, gaps, pairs, difficulty, task_pairs or runs; "
    "with a formula, fixed, random, means, contrasts, observed, fits or comparison; "
    "with --chance, chance, chance_model or subjects",
)
def command(
    source: Path, more: tuple[Path, ...], columns: tuple[str, ...], reference: tuple[str, ...], **options: Any
) -> None:
    """Analyse a results folder, or a table: CSV, tab-separated or .xlsx, or a folder of such files.

    Without a formula, give each model's generalisation gap, each pair of models on the held-out
    conditions, and the order of task difficulty. With one, fit a mixed model: binomial for a 0/1 or
    cbind(successes, failures) response, and otherwise linear. Warnings go to standard error.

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
