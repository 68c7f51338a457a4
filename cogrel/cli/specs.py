"""`cogrel list`, `new`, `validate` and `schema`, which help with writing specs."""

import json
from pathlib import Path

import click

from cogrel._support.errors import CogrelError
from cogrel.cli.options import one_of, repeatable


@click.command(
    "list", short_help="List the built-in tasks, families, suites, models or studies, or a model's layers."
)
@click.argument(
    "what",
    type=one_of("tasks", "families", "suites", "models", "shapes", "relations", "studies", "layers"),
)
@click.option("--model", metavar="M", help="With `layers`: the model whose layers are listed.")
@click.option("--json", "as_json", is_flag=True, help="Print the names and descriptions as JSON.")
def list_command(what: str, model: str | None, as_json: bool) -> None:
    """List the names that commands and specs accept, each with a short description.

    For example, `cogrel list families` shows the built-in families of shapes.
    """
    from cogrel.studies.listing import describe

    names = describe(what, model=model)
    if as_json:
        click.echo(
            json.dumps([{"name": name, "description": text} for name, text in names.items()], indent=2)
        )
        return
    width = max(map(len, names))
    for name, text in names.items():
        click.echo(f"{name:<{width}}  {text}")


@click.command("new", short_help="Write a commented spec or model that already works.")
@click.argument("kind", type=one_of("family", "task", "suite", "study", "model"))
@click.argument("name")
def new_command(kind: str, name: str) -> None:
    """Write a commented example to start from, as NAME.yaml or, for a model, NAME.py.

    The example works as it is. An existing file is never replaced.
    """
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


@click.command("validate", short_help="Check spec files.")
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
@repeatable("--task", "tasks", "T", help="Also check that each family works in this task.")
@repeatable("--family", "families", "F", help="Also check that each task works with this family.")
def validate_command(specs: tuple[str, ...], tasks: tuple[str, ...], families: tuple[str, ...]) -> None:
    """Check each SPEC for mistakes, and build a few trials from it.

    A mistake is reported with its file and line, and the exit status is then 2. Tasks and families that you
    name together are tried with each other, and then with built-in ones.
    """
    from cogrel.studies.validation import Validator

    validator, mistakes = Validator(specs, tasks, families), []
    for spec in specs:
        try:
            click.echo(f"{spec}: a valid {validator.check(spec)}")
        except CogrelError as error:
            mistakes.append(str(error))
    if mistakes:
        raise CogrelError("\n".join(dict.fromkeys(mistakes)))


@click.command("schema", short_help="Print the JSON Schema of spec files, for editors.")
def schema_command() -> None:
    """Print a JSON Schema that gives an editor completion and help in spec files.

    \b
    Save it with `cogrel schema > cogrel.schema.json`, and start a spec with:
      # yaml-language-server: $schema=cogrel.schema.json
    """
    from cogrel.stimuli.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
