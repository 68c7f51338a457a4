"""Private: the command line. Each command is a module that imports what is heavy only when it runs."""

import importlib
import sys
from pathlib import Path
from typing import Any

import click

from cogrel import __version__
from cogrel._support.errors import CogrelError

_COMMANDS = (
    "list",
    "new",
    "validate",
    "preview",
    "generate",
    "audit",
    "evaluate",
    "pretrain",
    "status",
    "merge",
    "cache",
    "probe",
    "stats",
    "compare",
    "report",
    "experiment",
    "schema",
    "doctor",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        # Once the command `list` is imported, its module hides the built-in of that name here.
        return [*_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"cogrel.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CogrelError as error:
            message = str(error)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message = f"{place}{error.strerror or error}. Check the path, its permissions and the free space."
        click.echo(f"Error: {message}", err=True)
        ctx.exit(2)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="cogrel %(version)s")
@click.option(
    "--plugin",
    "plugins",
    metavar="FILE.py",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A Python file that registers shapes or relations.",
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
