"""`cogrel evaluate`."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import COUNT, out_folder, settings_from, training_options


@click.command("evaluate", short_help="Train models, and test them on every condition.")
@click.argument("study", metavar="[STUDY.yaml]", required=False)
@click.option("--model", "models", metavar="M", multiple=True, help="A name, timm:NAME or file.py:Name.")
@click.option("--task", "tasks", metavar="T", multiple=True, help="Replaces the suite's tasks.")
@click.option(
    "--suite",
    "suites",
    metavar="S",
    multiple=True,
    help="The protocol.  [default: the task's own, or premack]",
)
@click.option("--seeds", type=COUNT, metavar="N", help="Train with seeds 0 to N-1.  [default: 1]")
@click.option("--train-family", "train_families", metavar="F", multiple=True, help="Replaces the suite's.")
@click.option("--test-family", "test_families", metavar="F", multiple=True, help="Replaces the suite's.")
@click.option("--test-folder", "test_folders", metavar="[NAME=]DIR", multiple=True, help="Adds a condition.")
@training_options
@click.option("--dry-run", is_flag=True, help="Check everything and estimate the time, but train nothing.")
@out_folder("A new folder, or one with earlier results.")
def command(study: str | None, out: Path, **arguments: Any) -> None:
    """Train each model on each task, test it on every condition, and print its accuracy.

    Only what --out still lacks is done: a new condition is tested on the stored weights, and an
    interrupted run goes on from its last epoch. Most options can be repeated.

    \b
    Examples:
      cogrel evaluate --model small-cnn --task mts --seeds 3 --out results
      cogrel evaluate --model small-cnn --task mts --seeds 3 --test-family star.yaml --out results
      cogrel evaluate study.yaml --scale paper --out paper
    """
    settings = settings_from(arguments)

    from cogrel._evaluate import evaluate
    from cogrel.analysis.accuracy_table import accuracy_text
    from cogrel.analysis.figures import FIGURE
    from cogrel.results.store import results_table

    evaluate(study, out=out, settings=settings, **arguments)
    if not arguments["dry_run"]:
        click.echo(accuracy_text(results_table(out)), nl=False)
        click.echo(f"Results: {out / 'results.csv'}, {out / 'results.nc'}\nFigure:  {out / FIGURE}")
