"""Options that several commands share."""

from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import click

from cogrel._support.errors import CogrelError

COUNT, NATURAL = click.IntRange(min=1), click.IntRange(min=0)
PATH = click.Path(path_type=Path)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
device_option = click.option(
    "--device",
    default="auto",
    show_default=True,
    help="Where to compute: cpu, cuda, cuda:N or mps. auto uses a GPU if there is one.",
)


def one_of(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


def repeatable(flag: str, name: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, name, metavar=metavar, multiple=True, help=help)


def stacked(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return one decorator that adds several options, in order."""
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


def out_folder(help: str) -> Callable[[Any], Any]:
    return click.option("--out", required=True, metavar="DIR", type=PATH, help=help)


# `settings_from` reads all of these but --scale and --device.
training_options = stacked(
    click.option(
        "--scale",
        type=one_of("quick", "paper"),
        help="quick is sized for a laptop, and paper is the published protocol.  [default: quick]",
    ),
    click.option("--train-size", type=COUNT, metavar="N", help="How many training trials of each family."),
    click.option("--test-size", type=COUNT, metavar="N", help="How many test trials in each condition."),
    click.option("--epochs", type=COUNT, metavar="N", help="The most passes through the training trials."),
    repeatable(
        "--set",
        "assignments",
        "KEY=VALUE",
        help="Change a setting, as in learning_rate=1e-4 or model.pretrained=false. To change it for one "
        "model only, write gamr/epochs=3.",
    ),
    device_option,
)


def assignments(option: str, written: Sequence[str], example: str) -> dict[str, str]:
    """Split each KEY=VALUE."""
    found = {}
    for assignment in written:
        key, equals, value = assignment.partition("=")
        if not (equals and key.strip() and value.strip()):
            raise CogrelError(
                f"{option} {assignment} needs a key and a value, as in {option} learning_rate={example}."
            )
        found[key.strip()] = value
    return found


def read_list(text: str) -> list[Any]:
    """Read values with commas between them, in brackets or not."""
    from cogrel.specs.source import read_value

    values = read_value(f"[{text}]")
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def settings_from(arguments: dict[str, Any]) -> dict[str, Any]:
    """Take the options that are settings out of `arguments`, and return them as one mapping."""
    from cogrel.specs.source import read_value

    written = assignments("--set", arguments.pop("assignments"), "1e-4")
    settings = {key: read_value(text) for key, text in written.items()}
    for key in ("train_size", "test_size", "epochs"):
        if (value := arguments.pop(key)) is not None:
            settings[key] = value
    return settings


def reading_options(*, column_help: str) -> Callable[[Any], Any]:
    return stacked(
        repeatable("--column", "columns", "NAME=YOURS", help=column_help),
        repeatable(
            "--where",
            "where",
            "CONDITION",
            help="Use only the rows that meet a condition, as in phase=test or 'rt>=200'. You can also use "
            "!=, <, <= and >. To allow several values of a column, give the option once for each.",
        ),
        repeatable(
            "--sheet", "sheet", "NAME", help="The workbook's sheet to read. '*' joins all its sheets."
        ),
        click.option("--encoding", metavar="NAME", help="The encoding of text files, such as cp1251."),
        repeatable("--correct-value", "correct_value", "CODE", help="The value that marks a right answer."),
    )


def named_values(option: str, written: Sequence[str], example: str) -> dict[str, str]:
    """Split each NAME=VALUE, and refuse a name that is given two values."""
    found: dict[str, str] = {}
    for text in written:
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise CogrelError(f"{option} {text} is incomplete. Write {example}.")
        if found.setdefault(name, value) != value:
            raise CogrelError(f"{option} gives '{name}' two values. Give one.")
    return found


def table_options(*, csv_default: str, tables: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the options that `printer` reads."""
    return stacked(
        json_flag,
        click.option(
            "--csv",
            "as_csv",
            is_flag=True,
            help=f"Print one table as CSV. Unless you choose one with --table, it is {csv_default}.",
        ),
        click.option("--latex", "as_latex", is_flag=True, help="Print the tables as LaTeX."),
        click.option("--table", metavar="NAME", help=f"Print only this table: {tables}."),
    )


def printer(arguments: dict[str, Any]) -> Callable[[Any], None]:
    """Take the options of `table_options` out of `arguments`, and return what prints a `Statistics` so."""
    formats = [name for name in ("json", "csv", "latex") if arguments.pop(f"as_{name}")]
    if len(formats) > 1:
        raise CogrelError(f"--{formats[0]} and --{formats[1]} cannot be printed together. Choose one.")
    table = arguments.pop("table")

    def show(result: Any) -> None:
        # Bytes, so that a redirected file is UTF-8 whatever the system's encoding.
        click.echo(result.render(formats[0] if formats else "text", table=table).encode(), nl=False)
        for note in result.notes:
            click.echo(f"Note: {note}", err=True)

    return show
