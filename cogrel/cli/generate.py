"""`cogrel generate`."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import COUNT, out_folder


@click.command("generate", short_help="Write trials as image files.")
@click.argument("task")
@click.option("--family", metavar="F", help="[default: the first that the suite trains on]")
@click.option("--suite", metavar="S", help="Gives the default family and seed, and any hold-out of items.")
@click.option("--run-seed", type=click.IntRange(min=0), default=0, metavar="S", help="Whose hold-out to use.")
@click.option("-n", required=True, type=COUNT, metavar="N", help="The number of trials.")
@click.option("--seed", type=click.IntRange(min=0), metavar="S", help="The stimulus seed.  [default: 0]")
@click.option(
    "--split", type=click.Choice(["train", "validation", "test"], False), default="test", show_default=True
)
@click.option("--workers", type=COUNT, metavar="W", help="Processes.  [default: every core, for a large N]")
@click.option("--format", type=click.Choice(["png", "svg", "pdf"], False), default="png", show_default=True)
@click.option(
    "--presentation",
    type=click.Choice(["scene", "objects", "centred-objects", "aligned-choices"], False),
    default="scene",
    help="One image for each trial or choice (the default), or for each object.",
)
@click.option("--masks", is_flag=True, help="Also write a mask of each object.")
@out_folder("A new or empty folder.")
def command(task: str, out: Path, **arguments: Any) -> None:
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
