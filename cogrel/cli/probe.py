"""`cogrel probe`."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import (
    COUNT,
    NATURAL,
    PATH,
    device_option,
    repeatable,
    settings_from,
    stacked,
    training_options,
)
from cogrel.probes.stored import BASELINES, CENTRING, data_path

_folder = click.argument("dir", type=PATH)
_stored_runs = stacked(
    _folder,
    repeatable("--model", "models", "M", help="Probe only this model. Needed for a model of your own."),
    repeatable("--task", "tasks", "T", help="Probe only the runs on this task."),
    click.option("--seed", type=NATURAL, metavar="S", help="Probe only the runs with this seed."),
)


def _shown_trials(default: int) -> Callable[[Any], Any]:
    return stacked(
        _stored_runs,
        repeatable("--family", "families", "F", help="A family to show.  [default: those trained on]"),
        click.option("--trials", type=COUNT, metavar="N", help=f"Test trials to show.  [default: {default}]"),
        device_option,
    )


@click.group("probe", short_help="Find out what a trained model has learned.")
def command() -> None:
    """Find out what the trained models in a results folder, or in one run's folder, have learned.

    Each probe prints a summary. It saves its data in each run's folder as probes/NAME.nc, and its figure
    beside that as PNG and PDF.

    \b
    Examples:
      cogrel probe severe results
      cogrel probe attribution results --model small-cnn --baseline black
      cogrel probe centred-vs-translated esbn-results --seeds 3
    """


@command.command("severe", short_help="Test whether accuracy survives small changes to the pictures.")
@_shown_trials(200)
def severe(**arguments: Any) -> None:
    """Measure accuracy, d' and bias under graded changes that keep the right answer.

    Copies are shifted, resized and rotated relative to each other, and foils are made more and more similar.
    The image also gets stray pixels, clutter, less contrast and a noisy background.

    In the table, the threshold is the strength at which accuracy falls below halfway from chance to 100%.
    Accuracy is reliably above that up to "passes to", and first reliably below it at "fails at". The
    accuracy, d' and bias c are those at the strongest change. "dropped" counts the trials that could not be
    changed fairly, and "moved" those in which an object had to be moved to make room.
    """
    _probe("severe", **arguments)


@command.command("activations", short_help="Find out what can be decoded from each layer.")
@_stored_runs
@repeatable(
    "--layer", "layers", "NAME", help="A layer's name or number.  [default: those of `cogrel list layers`]"
)
@repeatable("--family", "families", "F", help="A family to show.  [default: the run's test conditions]")
@click.option("--trials", type=COUNT, metavar="N", help="Test trials of each condition.  [default: 50]")
@device_option
def activations(**arguments: Any) -> None:
    """Store each layer's activations, and decode the answer, the family and each factor from them.

    Each run also gets probes/activations-rdms.h5, which rsatoolbox opens.
    """
    _probe("activations", **arguments)


@command.command("attribution", short_help="Map the pixels that drive a response.")
@_shown_trials(8)
@click.option(
    "--baseline",
    type=click.Choice(BASELINES),
    help="The image that each trial is compared with.  [default: blank]",
)
def attribution(**arguments: Any) -> None:
    """Attribute responses to pixels by integrated gradients, and measure the share on the objects.

    The figure also shows the slots or glimpses of a model that has them.
    """
    _probe("attribution", **arguments)


@command.command(
    "pixel-inversion", short_help="Find how many inverted pixels make a copy count as different."
)
@_shown_trials(100)
def pixel_inversion(**arguments: Any) -> None:
    """Invert 0 to 1,000 pixels of one copy, and plot the probability that the model keeps its answer.

    A model that sees one object at a time is shown noise images, and any other model real trials.
    """
    _probe("pixel-inversion", **arguments)


@command.command("weight-drift", short_help="Show which parts of a model changed in training.")
@_stored_runs
def weight_drift(**arguments: Any) -> None:
    """Plot each part's cosine similarity to its initial weights, by epoch, beside the loss."""
    _probe("weight-drift", **arguments)


@command.command(CENTRING, short_help="Train with objects centred, and placed at random.")
@_folder
@repeatable("--model", "models", "M", help="A model to train.  [default: esbn]")
@repeatable("--task", "tasks", "T", help="A task to train on.  [default: sd]")
@repeatable("--family", "families", "F", help="Test families.  [default: all 14]")
@click.option("--seeds", type=COUNT, metavar="N", help="Train with seeds 0 to N-1.  [default: 1]")
@training_options
def centred_vs_translated(**arguments: Any) -> None:
    """Train a model that sees one object at a time twice: with objects centred, and placed at random.

    DIR is a new folder, or one with earlier results. The runs are named M-centred and M-translated,
    and the other probes work on them.
    """
    settings = settings_from(arguments)
    _probe(CENTRING, settings=settings, **arguments)


def _probe(name: str, dir: Path, **arguments: Any) -> None:
    from cogrel.probes.api import probe
    from cogrel.results.runs import RUN

    data = probe(name, dir, **arguments)
    tables = list(data["table"].to_numpy()) if "table" in data.coords else []
    for line in data.attrs["summary"].splitlines():
        click.echo(textwrap.fill(line, 100, break_on_hyphens=False))
        if tables:
            click.echo(f"\n{tables.pop(0)}\n")
    run_folders = [dir / "runs" / run for run in data["run"].to_numpy()]
    folders = [dir] if (dir / RUN).is_file() else [*run_folders, dir]
    for folder in folders:
        if (figure := data_path(folder, name).with_suffix(".png")).is_file():
            click.echo(f"Figure: {figure}")
