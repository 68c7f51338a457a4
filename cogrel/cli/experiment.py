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
@repeatable("--task", "tasks", "T", help="Replaces the suite's tasks.")
@repeatable("--suite", "suites", "S", help="The suite of a task.")
@repeatable("--train-family", "train_families", "F", help="A family to practise on.")
@repeatable("--test-family", "test_families", "F", help="Replaces the conditions.")
@click.option(
    "-n", default=12, type=COUNT, metavar="N", help="Test trials in each condition; fewer with --child."
)
@click.option("--child", is_flag=True, help="Needs no reading: for children and animals.")
@click.option("--practice", default=12, type=NATURAL, metavar="N", help="Trials in a block of practice.")
@click.option("--practice-blocks", default=4, type=COUNT, metavar="N", help="The most blocks of practice.")
@click.option("--criterion", default=0.8, help="The share right in one block that ends practice.")
@click.option("--break-every", default=48, type=NATURAL, metavar="N", help="Test trials between breaks.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="For each trial.  [default: none]")
@click.option(
    "--least-time", type=float, metavar="SECONDS", help="Before an answer counts.  [default: 0.2; child 0.4]"
)
@click.option("--discover", is_flag=True, help="Name no rule: it is to be found from feedback.")
@click.option("--lists", type=COUNT, metavar="N", help="[default: enough to counterbalance]")
@click.option("--seed", default=0, type=NATURAL, metavar="S", help="Of the lists' orders.")
@click.option("--format", default="svg", type=one_of("svg", "png"), help="png is the models' pixels.")
@click.option("--frames/--no-frames", default=True, help="Outline the regions that hold groups of objects.")
@click.option("--text", type=PATH, metavar="FILE", help="Wording to start from: another text.yaml.")
@click.option("--jspsych", type=PATH, metavar="PATH", help="npm's jsPsych, to bundle for use offline.")
@click.option("--jatos", is_flag=True, help="Send the data to the JATOS server that hosts the page.")
@out_folder("A new or empty folder.")
def export(spec: str | None, **arguments: Any) -> None:
    """Write the static site DIR/site, and print the path of its page.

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
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes any.")
def serve(folder: Path, host: str, port: int) -> None:
    """Print the experiment's address, and save each response in DIR/data until stopped with Ctrl+C."""
    from cogrel.experiments.api import serve_experiment

    serve_experiment(folder, host=host, port=port)


@command.command(
    "simulate", short_help="Write the data of scripted participants.", context_settings={"show_default": True}
)
@_folder
@click.option("-n", default=8, type=COUNT, metavar="N", help="Participants.")
@click.option("--accuracy", default=0.8, help="The probability of getting each trial right.")
@click.option("--group", default="", metavar="NAME")
@click.option("--age", type=float, metavar="YEARS")
@click.option("--seed", default=0, type=NATURAL, metavar="S")
def simulate(folder: Path, **arguments: Any) -> None:
    """Add scripted participants to DIR/simulated, to try an analysis. They are labelled as simulated."""
    from cogrel.experiments.api import simulate_experiment

    click.echo(simulate_experiment(folder, **arguments))


@command.command("import", short_help="Store participants beside the models' runs.")
@_folder
@click.argument("data", metavar="[DATA]...", nargs=-1, type=PATH)
@out_folder("A results folder, or a new one.")
def import_(folder: Path, data: tuple[Path, ...], out: Path) -> None:
    """Join responses to the trials of the experiment DIR, and print the path of the table of all trials.

    DATA are downloaded files, JATOS's exports or folders of them. The default is DIR/data, which `serve`
    fills. Importing again adds what is new, and counts nothing twice.
    """
    from cogrel.experiments.api import import_experiment

    click.echo(import_experiment(folder, data, out=out))


@command.command("withdraw", short_help="Erase one participant everywhere, for good.")
@_folder
@click.argument("code")
@click.option("--results", multiple=True, type=PATH, metavar="DIR", help="Erase them from these results too.")
@click.option("--data", multiple=True, type=PATH, metavar="PATH", help="Erase them from these downloads too.")
@click.option("--unseen", is_flag=True, help="Take a code whose session is still only in a browser.")
def withdraw(folder: Path, code: str, **arguments: Any) -> None:
    """Erase the participant CODE from the experiment DIR, and never save or import them again.

    CODE may also be a recruitment identifier. The server may be running. A browser that holds their session
    erases it when it next opens the page. This cannot be undone.

    \b
    Example:
      cogrel experiment withdraw game P07 --results results
    """
    from cogrel.experiments.api import withdraw_participant

    withdraw_participant(folder, code, **arguments)
