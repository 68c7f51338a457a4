"""`cogrel schema`."""

import json

import click


@click.command("schema", short_help="Print the JSON Schema of spec files, for editors.")
def command() -> None:
    """Print a JSON Schema that gives an editor completion and help in spec files.

    \b
    Save it with `cogrel schema > cogrel.schema.json`, and start a spec with:
      # yaml-language-server: $schema=cogrel.schema.json
    """
    from cogrel.stimuli.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
