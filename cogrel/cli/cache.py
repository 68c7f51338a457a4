"""`cogrel cache`."""

import click


@click.command("cache", short_help="Show or prune the cached stimuli.")
@click.argument("action", type=click.Choice(["show", "prune"], False), default="show", metavar="[show|prune]")
@click.option(
    "--older-than", type=click.FloatRange(min=0), metavar="DAYS", help="Only sets unused for this long."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(action: str, older_than: float | None, as_json: bool) -> None:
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
