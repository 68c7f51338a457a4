"""`cogrel stats`."""

from pathlib import Path
from typing import Any

import click

from cogrel._support.errors import CogrelError
from cogrel.cli.options import PATH, printer, table_options


@click.command("stats", short_help="Compare models and tasks, or fit a mixed model to any table.")
@click.argument("source", metavar="DIR|TABLE", type=PATH)
@click.option("--formula", metavar="F", help="A model in lme4's syntax.")
@click.option("--reml/--ml", default=None, help="How to fit a linear mixed model.  [default: REML]")
@click.option("--by", metavar="COLUMN", multiple=True, help="Fit the formula separately for each value.")
@click.option(
    "--where",
    metavar="COLUMN=VALUE",
    multiple=True,
    help="Use only these rows. Repeat a column to allow several values.",
)
@table_options(
    csv_default="pairs or fixed",
    tables="accuracy, gaps, pairs, difficulty, task_pairs or runs; "
    "with a formula, fixed, random, means, contrasts, observed or fits",
)
def command(source: Path, where: tuple[str, ...], **options: Any) -> None:
    """Analyse a results folder or a table (CSV, tab-separated or .xlsx).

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
    """
    from cogrel.analysis.stats import stats

    show = printer(options)
    wanted: dict[str, list[str]] = {}
    for condition in where:
        column, equals, value = condition.partition("=")
        if not equals:
            raise CogrelError(f"--where {condition} has no value. Write COLUMN=VALUE, as in trained=false.")
        wanted.setdefault(column.strip(), []).append(value)
    show(stats(source, where=wanted, **options))
