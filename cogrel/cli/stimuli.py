"""`cogrel preview`, `generate` and `cache`, which draw and keep trials."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import COUNT, NATURAL, PATH, json_flag, one_of, out_folder, repeatable


@click.command("preview", short_help="Draw a labelled sheet of example trials.")
@click.argument("task")
@repeatable("--family", "families", "F", help="One row each.  [default: its suite's]")
@click.option("--suite", metavar="S", help="Show its families, at each level of its factors.")
@click.option(
    "--examples", type=COUNT, metavar="N", default=3, show_default=True, help="Trials of each answer."
)
@click.option("--seed", type=NATURAL, metavar="S", default=0, help="The stimulus seed.")
@click.option("--out", required=True, metavar="FILE", type=PATH, help=".png, .svg or .pdf.")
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
@click.option("--family", metavar="F", help="[default: the first that the suite trains on]")
@click.option("--suite", metavar="S", help="Gives the default family and seed, and any hold-out of items.")
@click.option("--condition", metavar="NAME", help="One of the suite's test conditions, in place of --family.")
@click.option("--run-seed", type=NATURAL, default=0, metavar="S", help="Whose hold-out to use.")
@click.option("-n", required=True, type=COUNT, metavar="N", help="The number of trials.")
@click.option("--seed", type=NATURAL, metavar="S", help="The stimulus seed.  [default: 0]")
@click.option("--split", type=one_of("train", "validation", "test"), default="test", show_default=True)
@click.option("--workers", type=COUNT, metavar="W", help="Processes.  [default: every core, for a large N]")
@click.option("--format", type=one_of("png", "svg", "pdf"), default="png", show_default=True)
@click.option(
    "--presentation",
    type=one_of("scene", "objects", "centred-objects", "aligned-choices"),
    default="scene",
    help="One image for each trial or choice (the default), or for each object.",
)
@click.option("--masks", is_flag=True, help="Also write a mask of each object.")
@out_folder("A new or empty folder.")
def generate_command(task: str, out: Path, **arguments: Any) -> None:
    """Write N trials of TASK to DIR/images, with DIR/trials.csv and DIR/objects.csv.

    A trial's files are the same whatever N and W are. A task with a camera keeps the images that are already
    in DIR, so a stopped render resumes.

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
    "--older-than", type=click.FloatRange(min=0), metavar="DAYS", help="Only sets unused for this long."
)
@json_flag
def cache_command(action: str, older_than: float | None, as_json: bool) -> None:
    """List the cached sets of trials, or delete them. A set is drawn again when it is next needed.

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
