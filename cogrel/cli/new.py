"""`cogrel new`."""

from pathlib import Path

import click

from cogrel._support.errors import CogrelError


@click.command("new", short_help="Write a commented spec or model that already works.")
@click.argument("kind", type=click.Choice(["family", "task", "suite", "study", "model"], False))
@click.argument("name")
def command(kind: str, name: str) -> None:
    """Write NAME.yaml, or NAME.py for a model, to start from. An existing file is never replaced."""
    endings = (".py",) if kind == "model" else (".yaml", ".yml")
    path = Path(name if name.lower().endswith(endings) else name + endings[0])
    template = Path(__file__).parent / "templates" / f"{kind}{endings[0]}"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(template.read_bytes())
    except FileExistsError:
        raise CogrelError(f"{path}: exists already. Choose another name.") from None
    click.echo(path)
    if kind == "model":
        click.echo(f"Name it to `cogrel evaluate` as {path}:Model", err=True)
