"""`cogrel preview`, `generate` and `cache`, which draw and store trials."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import COUNT, NATURAL, PATH, json_flag, one_of, out_folder, repeatable


@click.command("preview", short_help="Draw a labelled sheet of example trials.")
@click.argument("task")
@repeatable(
    "--family",
    "families",
    "F",
    help="A family to show in a row. Repeat for several.  [default: those that the suite tests]",
)
@click.option(
    "--suite", metavar="S", help="Show this suite's test conditions.  [default: the task's own suite]"
)
@click.option(
    "--examples",
    type=COUNT,
    metavar="N",
    default=3,
    show_default=True,
    help="How many trials of each answer to show.",
)
@click.option("--seed", type=NATURAL, metavar="S", default=0, help="The random seed of the stimuli.")
@click.option(
    "--out", required=True, metavar="FILE", type=PATH, help="The file to write: .png, .svg or .pdf."
)
def preview_command(task: str, families: tuple[str, ...], **arguments: Any) -> None:
    """Draw the first test trials of TASK, grouped by answer.

    \b
    Examples:
      cogrel preview rmts --out rmts.png
      cogrel preview oddity.yaml --family star.yaml --family arrows --out oddity.pdf
    """
    from cogrel.stimuli.api import preview

    click.echo(preview(task, families, **arguments))


@click.command("generate", short_help="Write trials as image files.")
@click.argument("task")
@click.option(
    "--family", metavar="F", help="The family of objects.  [default: the first that the suite trains on]"
)
@click.option(
    "--suite",
    metavar="S",
    help="A suite, which gives the default family and seed. If it holds items out of training, only the "
    "items of --split are drawn.",
)
@click.option(
    "--condition",
    metavar="NAME",
    help="One of the suite's test conditions, named as in the results, in place of --family.",
)
@click.option(
    "--run-seed",
    type=NATURAL,
    default=0,
    metavar="S",
    help="Each run holds out other items. This is the seed of the run whose items you want.  [default: 0]",
)
@click.option("-n", required=True, type=COUNT, metavar="N", help="The number of trials.")
@click.option("--seed", type=NATURAL, metavar="S", help="The random seed of the stimuli.  [default: 0]")
@click.option(
    "--split",
    type=one_of("train", "validation", "test"),
    default="test",
    show_default=True,
    help="Which of three independent sequences of trials to draw.",
)
@click.option(
    "--workers",
    type=COUNT,
    metavar="W",
    help="The number of processes.  [default: every core, for a large N]",
)
@click.option(
    "--format",
    type=one_of("png", "svg", "pdf"),
    default="png",
    show_default=True,
    help="SVG and PDF draw the same scenes from their geometry.",
)
@click.option(
    "--presentation",
    type=one_of("scene", "objects", "centred-objects", "aligned-choices"),
    default="scene",
    help="scene, the default, writes an image of each trial, or of each choice. objects writes each object "
    "alone, where it lies, and centred-objects puts it in the middle. aligned-choices gives every "
    "choice the positions of the first.",
)
@click.option("--masks", is_flag=True, help="Also write, for each object, an image that marks its pixels.")
@out_folder("A new or empty folder, or one in which this command was stopped.")
def generate_command(task: str, out: Path, **arguments: Any) -> None:
    """Write N trials of TASK as image files, for use in other software.

    The images go to DIR/images. DIR/trials.csv gives each trial's answer, and DIR/objects.csv gives the
    position and parameters of each object.

    A trial depends only on the task, the family, the seed, the split and its own number. So its files are the
    same whatever N and W are, and the test trials are those that `cogrel evaluate` uses. For any N, the
    answers are balanced to within one trial.

    If the command is stopped, run it again to finish. A task with a camera keeps the images that it has
    already rendered.

    \b
    Examples:
      cogrel generate mts --family arrows -n 100 --out arrows
      cogrel generate oddity.yaml --family star.yaml -n 20 --format svg --out figures
    """
    from cogrel.stimuli.api import generate

    click.echo(generate(task, out=out, **arguments) / "trials.csv")


@click.command("cache", short_help="Show or prune the cached stimuli.")
@click.argument("action", type=one_of("show", "prune"), default="show", metavar="[show|prune]")
@click.option(
    "--older-than",
    type=click.FloatRange(min=0),
    metavar="DAYS",
    help="Only the sets that have not been used for this many days.",
)
@json_flag
def cache_command(action: str, older_than: float | None, as_json: bool) -> None:
    """List the sets of trials that cogrel has saved for reuse, or delete them with `prune`.

    Deleting a set loses nothing but time, since it is drawn again when it is next needed.

    \b
    Examples:
      cogrel cache
      cogrel cache prune --older-than 30
    """
    from cogrel.stimuli.storage.cache_contents import cache, cache_text

    table = cache(prune=action == "prune", older_than=older_than)
    if as_json:
        click.echo(table.to_json(orient="records", indent=2, date_format="iso"))
    else:
        click.echo(cache_text(table, pruned=action == "prune"))
