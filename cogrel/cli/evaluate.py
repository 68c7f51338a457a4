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
@repeatable("--model", "models", "M", help="A name from `cogrel list models`, or file.py:Name for your own.")
@repeatable("--task", "tasks", "T", help="A task's name or YAML file.  [default: all of the suite's]")
@repeatable(
    "--suite",
    "suites",
    "S",
    help="A suite, which says what is trained on and what is tested.  [default: the task's own, or premack]",
)
@click.option(
    "--seeds", type=COUNT, metavar="N", help="Train each model N times, with seeds 0 to N-1.  [default: 1]"
)
@repeatable("--train-family", "train_families", "F", help="Train on this family, in place of the suite's.")
@repeatable("--test-family", "test_families", "F", help="Test this family, in place of the suite's.")
@repeatable("--test-folder", "test_folders", "[NAME=]DIR", help="Also test on a folder of labelled images.")
@repeatable(
    "--from",
    "from_runs",
    "RUN",
    help="Continue training a finished run. Give its folder, or a results folder that holds one task.",
)
@training_options
@click.option(
    "--grid",
    metavar="KEY=A,B",
    multiple=True,
    help="Try each of several values of a setting, as in learning_rate=1e-3,1e-4.",
)
@click.option(
    "--executor",
    type=one_of("local", "slurm"),
    default="local",
    help="Work on this machine, or submit jobs to a Slurm cluster and wait for them.  [default: local]",
)
@click.option(
    "--workers",
    type=COUNT,
    metavar="N",
    help="How many runs to do at once on this machine.  [default: 1, or what fits on the GPUs]",
)
@click.option("--log", type=one_of("tensorboard"), help="Also write the learning curves to DIR/tensorboard.")
@click.option(
    "--dry-run",
    is_flag=True,
    help="Check the study, fetch any weights, and estimate time and disk space. Train nothing.",
)
@click.option(
    "--prepare",
    is_flag=True,
    help="Only draw the stimuli and download the weights, for a machine that has no network.",
)
@out_folder("Where to store the results: a new folder, or one with earlier results.")
def command(study: str | None, out: Path, **arguments: Any) -> None:
    """Train each model on each task, test it in every condition, and print its accuracy and the findings.

    Work that is already in the --out folder is not repeated. A new condition is tested on the stored weights,
    and an interrupted run resumes. You can repeat most options, to name several models or tasks. STUDY is a
    file that holds these options, or a name from `cogrel list studies`.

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
