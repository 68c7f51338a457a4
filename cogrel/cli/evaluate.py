"""`cogrel evaluate`."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import (
    COUNT,
    assignments,
    one_of,
    out_folder,
    read_list,
    repeatable,
    settings_from,
    training_options,
)


@click.command("evaluate", short_help="Train models, and test them on every condition.")
@click.argument("study", metavar="[STUDY.yaml]", required=False)
@repeatable("--model", "models", "M", help="A name, hf:NAME, timm:NAME or file.py:Name.")
@repeatable("--task", "tasks", "T", help="Replaces the suite's tasks.")
@repeatable("--suite", "suites", "S", help="The protocol.  [default: the task's own, or premack]")
@click.option("--seeds", type=COUNT, metavar="N", help="Train with seeds 0 to N-1.  [default: 1]")
@repeatable("--train-family", "train_families", "F", help="Replaces the suite's.")
@repeatable("--test-family", "test_families", "F", help="Replaces the suite's.")
@repeatable("--test-folder", "test_folders", "[NAME=]DIR", help="Adds a condition.")
@repeatable("--from", "from_runs", "RUN", help="Go on from a finished run, or from a folder's runs.")
@training_options
@click.option(
    "--grid", metavar="KEY=A,B", multiple=True, help="Sweep a setting, as in learning_rate=1e-3,1e-4."
)
@click.option(
    "--executor",
    type=one_of("local", "slurm"),
    default="local",
    help="slurm submits job arrays, and waits for them.  [default: local]",
)
@click.option(
    "--workers", type=COUNT, metavar="N", help="Local processes.  [default: 1, or what suits the GPUs]"
)
@click.option("--log", type=one_of("tensorboard"), help="Also write the curves to DIR/tensorboard.")
@click.option("--dry-run", is_flag=True, help="List the runs, with their time and disk, but train nothing.")
@click.option("--prepare", is_flag=True, help="Only draw stimuli and fetch weights, for an offline node.")
@out_folder("A new folder, or one with earlier results.")
def command(study: str | None, out: Path, **arguments: Any) -> None:
    """Train each model on each task, test it on every condition, and print its accuracy and the findings.

    Only what --out still lacks is done: a new condition is tested on the stored weights, and an
    interrupted run goes on from its last checkpoint. Most options can be repeated. STUDY may also be a name
    from `cogrel list studies`.

    \b
    Examples:
      cogrel evaluate --model small-cnn --task mts --seeds 3 --out results
      cogrel evaluate --model small-cnn --task mts --seeds 3 --test-family star.yaml --out results
      cogrel evaluate study.yaml --scale paper --executor slurm --out paper
    """
    settings = settings_from(arguments)
    swept = assignments("--grid", arguments.pop("grid"), "1e-3,1e-4")
    grid = {key: read_list(text) for key, text in swept.items()}

    from cogrel._evaluate import evaluate
    from cogrel.analysis.accuracy_figure import FIGURE
    from cogrel.analysis.accuracy_table import accuracy_text
    from cogrel.reports.findings.terminal import say_findings
    from cogrel.results.store import results_table

    evaluate(study, out=out, settings=settings, grid=grid, **arguments)
    if not (arguments["dry_run"] or arguments["prepare"]):
        click.echo(accuracy_text(results_table(out)), nl=False)
        click.echo(f"Results: {out / 'results.csv'}, {out / 'results.nc'}\nFigure:  {out / FIGURE}")
        say_findings(out)
