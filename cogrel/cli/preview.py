"""`cogrel preview`."""

from pathlib import Path

import click

from cogrel.cli.options import COUNT


@click.command("preview", short_help="Draw a labelled sheet of example trials.")
@click.argument("task")
@click.option(
    "--family", "families", metavar="F", multiple=True, help="One row each.  [default: its suite's]"
)
@click.option(
    "--examples", type=COUNT, metavar="N", default=3, show_default=True, help="Trials of each answer."
)
@click.option("--seed", type=click.IntRange(min=0), metavar="S", default=0, help="The stimulus seed.")
@click.option(
    "--out", required=True, metavar="FILE", type=click.Path(path_type=Path), help=".png, .svg or .pdf."
)
def command(task: str, families: tuple[str, ...], examples: int, seed: int, out: Path) -> None:
    """Draw the first test trials of TASK, grouped by answer.

    \b
    Examples:
      cogrel preview rmts --out rmts.png
      cogrel preview oddity.yaml --family star.yaml --family arrows --out oddity.pdf
    """
    from cogrel.stimuli.api import preview

    click.echo(preview(task, families, out=out, examples=examples, seed=seed))
