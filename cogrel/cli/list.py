"""`cogrel list`."""

import json

import click


@click.command("list", short_help="List the built-in tasks, families, suites, models or studies.")
@click.argument(
    "what",
    type=click.Choice(["tasks", "families", "suites", "models", "shapes", "relations", "studies"], False),
)
@click.option("--json", "as_json", is_flag=True, help="Print a list of {name, description}.")
def command(what: str, as_json: bool) -> None:
    """List names that commands and specs take."""
    from cogrel.studies.listing import describe

    names = describe(what)
    if as_json:
        click.echo(
            json.dumps([{"name": name, "description": text} for name, text in names.items()], indent=2)
        )
        return
    width = max(map(len, names))
    for name, text in names.items():
        click.echo(f"{name:<{width}}  {text}")
