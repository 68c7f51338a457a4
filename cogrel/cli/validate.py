"""`cogrel validate`."""

import click


@click.command("validate", short_help="Check spec files.")
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
def command(specs: tuple[str, ...]) -> None:
    """Check each SPEC, and build a few trials from it. Exits with 2 if any has a mistake."""
    from cogrel._support.errors import CogrelError
    from cogrel.studies.validation import validate

    mistakes = []
    for spec in specs:
        try:
            click.echo(f"{spec}: a valid {validate(spec)}")
        except CogrelError as error:
            mistakes.append(str(error))
    if mistakes:
        raise CogrelError("\n".join(mistakes))
