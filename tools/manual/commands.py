"""The reference of commands: what `--help` prints for each, with its examples laid out as there."""

from collections.abc import Iterator

import click

from cogrel.cli import main

# The most that fits the page with no scrolling.
_WIDTH = 84


def markdown() -> str:
    return "\n\n".join(sections(click.Context(main, info_name="cogrel", terminal_width=_WIDTH)))


def sections(context: click.Context) -> Iterator[str]:
    level = "###" if context.parent and context.parent.parent else "##"
    yield f"{level} {context.command_path}\n\n```text\n{context.get_help()}\n```"
    for name, command in getattr(context.command, "commands", {}).items():
        yield from sections(click.Context(command, parent=context, info_name=name))
