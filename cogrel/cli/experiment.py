"""`cogrel experiment`."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import COUNT, NATURAL, PATH, one_of, out_folder, repeatable

_folder = click.argument("folder", metavar="DIR", type=PATH)


@click.group("experiment", short_help="Give the models' trials to people or animals, in a browser.")
def command() -> None:
    """Give the models' trials to people or animals, and store their responses beside the models'.

    \b
    Example:
      cogrel experiment export rmts --child --out game
      cogrel experiment serve game
      cogrel experiment import game --out results
    """


@command.command(
    "export",
    short_help="Write a task, suite or study as a jsPsych experiment.",
    context_settings={"show_default": True},
)
@click.argument("spec", metavar="[TASK|SUITE|STUDY]", required=False)
@repeatable("--task", "tasks", "T", help="A task to give, instead of the suite's own.")
@repeatable("--suite", "suites", "S", help="The suite that says what is practised and tested.")
@repeatable("--train-family", "train_families", "F", help="A family to practise on.")
@repeatable("--test-family", "test_families", "F", help="A family to test, instead of the suite's own.")
@click.option(
    "-n", default=12, type=COUNT, metavar="N", help="Test trials in each condition; fewer with --child."
)
@click.option("--child", is_flag=True, help="For children and animals: pictures and sounds replace text.")
@click.option("--practice", default=12, type=NATURAL, metavar="N", help="Trials in a block of practice.")
@click.option("--practice-blocks", default=4, type=COUNT, metavar="N", help="End practice after N blocks.")
@click.option("--criterion", default=0.8, help="End practice once this proportion of a block is right.")
@click.option(
    "--break-every", default=48, type=NATURAL, metavar="N", help="Test trials between breaks, or 0 for none."
)
@click.option(
    "--time-limit", type=float, metavar="SECONDS", help="The time allowed for each trial.  [default: none]"
)
@click.option(
    "--least-time",
    type=float,
    metavar="SECONDS",
    help="Ignore answers that come sooner than this.  [default: 0.2, or 0.4 with --child]",
)
@click.option("--discover", is_flag=True, help="Never name the rule, so that it must be found from feedback.")
@click.option(
    "--lists",
    type=COUNT,
    metavar="N",
    help="How many orders of trials to make.  [default: enough to counterbalance]",
)
@click.option("--seed", default=0, type=NATURAL, metavar="S", help="The seed for the orders of trials.")
@click.option(
    "--format",
    default="svg",
    type=one_of("svg", "png"),
    help="svg is sharp at any size. png shows the models' own pixels, enlarged.",
)
@click.option("--frames/--no-frames", default=True, help="Outline the regions that hold groups of objects.")
@click.option("--text", type=PATH, metavar="FILE", help="Wording to start from: another text.yaml.")
@click.option(
    "--jspsych", type=PATH, metavar="PATH", help="A copy of jsPsych from npm, to bundle for use offline."
)
@click.option("--jatos", is_flag=True, help="Send the data to the JATOS server that hosts the page.")
@out_folder("A new or empty folder.")
def export(spec: str | None, **arguments: Any) -> None:
    """Write an experiment that runs in a web browser into the folder DIR, and print the path of its page.

    Edit the consent and instructions in DIR/text.yaml. Publish only DIR/site, and keep the rest for `import`.

    \b
    Examples:
      cogrel experiment export sd --test-family original --test-family lines -n 40 --out sd-study
      cogrel experiment export object-match --child --jspsych jspsych-8.3.0.tgz --out game
    """
    from cogrel.experiments.api import export_experiment

    if click.get_current_context().get_parameter_source("n") is click.core.ParameterSource.DEFAULT:
        del arguments["n"]
    click.echo(export_experiment(spec, **arguments))


@command.command("serve", short_help="Run an experiment in the lab, saving each response.")
@_folder
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="0.0.0.0 admits tablets on your network."
)
@click.option(
    "--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free port."
)
def serve(folder: Path, host: str, port: int) -> None:
    """Print the experiment's address, and save each response in DIR/data until stopped with Ctrl+C."""
    from cogrel.experiments.api import serve_experiment

    serve_experiment(folder, host=host, port=port)


@command.command(
    "simulate", short_help="Write the data of scripted participants.", context_settings={"show_default": True}
)
@_folder
@click.option("-n", default=8, type=COUNT, metavar="N", help="How many participants to add.")
@click.option("--accuracy", default=0.8, help="The probability of getting each trial right.")
@click.option("--group", default="", metavar="NAME", help="Their group, such as adults.")
@click.option("--age", type=float, metavar="YEARS", help="Their age.")
@click.option("--seed", default=0, type=NATURAL, metavar="S", help="Another seed gives other participants.")
def simulate(folder: Path, **arguments: Any) -> None:
    """Add scripted participants to DIR/simulated, to try an analysis. They are labelled as simulated."""
    from cogrel.experiments.api import simulate_experiment

    click.echo(simulate_experiment(folder, **arguments))


@command.command("import", short_help="Store participants beside the models' runs.")
@_folder
@click.argument("data", metavar="[DATA]...", nargs=-1, type=PATH)
@out_folder("A results folder, or a new one.")
def import_(folder: Path, data: tuple[Path, ...], out: Path) -> None:
    """Store the responses to the experiment DIR in a results folder, and print the path of their table.

    DATA are downloaded files, JATOS's exports or folders of them. The default is DIR/data, which `serve`
    fills. Importing again adds what is new, and counts nothing twice.
    """
    from cogrel.experiments.api import import_experiment

    click.echo(import_experiment(folder, data, out=out))


@command.command("withdraw", short_help="Erase one participant's data permanently.")
@_folder
@click.argument("code")
@click.option("--results", multiple=True, type=PATH, metavar="DIR", help="Erase them from these results too.")
@click.option("--data", multiple=True, type=PATH, metavar="PATH", help="Erase them from these downloads too.")
@click.option("--unseen", is_flag=True, help="Accept a code whose data are still only in a browser.")
def withdraw(folder: Path, code: str, **arguments: Any) -> None:
    """Erase the participant CODE from the experiment DIR, and never save or import them again.

    CODE may also be a recruitment identifier. The server may be running. A browser that holds their session
    erases it when it next opens the page. This cannot be undone. Delete backups and data in JATOS yourself.

    \b
    Example:
      cogrel experiment withdraw game P07 --results results
    """
    from cogrel.experiments.api import withdraw_participant

    withdraw_participant(folder, code, **arguments)
