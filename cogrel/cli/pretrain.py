"""`cogrel pretrain`."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import NATURAL, PATH, out_folder, repeatable, settings_from, training_options


@click.command("pretrain", short_help="Train the slot autoencoder that ocrabs starts from.")
@repeatable("--task", "tasks", "T", help="A task to draw trials from.")
@repeatable("--family", "families", "F", help="[default: those of the suite]")
@click.option("--suite", metavar="S", help="Gives the tasks and families, as art-displays or svrt-500 does.")
@click.option("--seed", type=NATURAL, default=0, metavar="S", help="Of the weights and batch order.")
@click.option(
    "--import",
    "weights",
    metavar="FILE",
    type=PATH,
    help="Convert and score this checkpoint, such as one released with OCRAbs, in place of training.",
)
@training_options
@out_folder("A new folder, or one to resume.")
def command(out: Path, **arguments: Any) -> None:
    """Train the slot autoencoder to reconstruct trials, then draw its masks and score them.

    --train-size is shared among all tasks and families. Running the command again resumes it.

    \b
    Examples:
      cogrel pretrain --task mts --task sd --scale paper --out slots
      cogrel evaluate --model ocrabs --task sd --set model.weights=slots/slots.safetensors --out results
    """
    settings = settings_from(arguments)

    from cogrel.studies.pretraining.api import SLOTS, pretrain
    from cogrel.studies.pretraining.scores import MASKS

    scores = pretrain(out=out, settings=settings, **arguments)
    click.echo(scores.to_string(index=False, float_format="{:.3f}".format))
    click.echo(f"Weights: {out / SLOTS}\nMasks:   {out / MASKS}")
