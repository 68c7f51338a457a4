"""Private: the command line. Each command imports what is heavy only when it runs."""

import sys
from pathlib import Path
from typing import Any

import click

from cogrel import __version__
from cogrel._support.errors import CogrelError, file_errors_explained
from cogrel.cli import (
    audit,
    compare,
    doctor,
    evaluate,
    experiment,
    pretrain,
    probe,
    results,
    specs,
    stats,
    stimuli,
)
from cogrel.cli.options import PATH


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """List them in the order of work, and not alphabetically."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with file_errors_explained():
                return super().invoke(ctx)
        except CogrelError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)


@click.group(
    cls=_Commands,
    commands=[
        specs.list_command,
        specs.new_command,
        specs.validate_command,
        stimuli.preview_command,
        stimuli.generate_command,
        audit.command,
        evaluate.command,
        pretrain.command,
        results.status_command,
        results.merge_command,
        stimuli.cache_command,
        probe.command,
        stats.command,
        compare.command,
        results.report_command,
        experiment.command,
        specs.schema_command,
        doctor.command,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="cogrel %(version)s")
@click.option(
    "--plugin",
    "plugins",
    metavar="FILE.py",
    multiple=True,
    type=PATH,
    help="A Python file that adds shapes or relations of your own. Put this before the command.",
)
def main(plugins: tuple[Path, ...]) -> None:
    """Test whether a network has learned a visual relation or a shortcut.

    \b
    Start with:
      cogrel preview mts --out mts.png
      cogrel evaluate --model object-files --task mts --out results
    """
    # A name in any script must not end a run just because the console cannot show it.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    for plugin in plugins:
        from cogrel._support.plugins import load_plugin

        load_plugin(plugin)
