"""`cogrel pretrain`."""

from pathlib import Path
from typing import Any

import click

from cogrel.cli.options import NATURAL, PATH, out_folder, repeatable, settings_from, training_options


@click.command("pretrain", short_help="Pretrain the slots that ocrabs and the slot-* models need.")
@repeatable("--task", "tasks", "T", help="A task whose images it learns from.")
@repeatable("--family", "families", "F", help="A family of objects to show. [default: the suite's]")
@click.option(
    "--suite", metavar="S", help="Take the tasks and families from this suite, such as art-displays."
)
@click.option(
    "--seed",
    type=NATURAL,
    default=0,
    metavar="S",
    help="Decides the initial weights and the order of the trials.",
)
@click.option(
    "--import",
    "weights",
    metavar="FILE",
    type=PATH,
    help="Do not train, but convert and score these weights, such as those released with OCRAbs.",
)
@training_options
@out_folder("A new folder, or one to resume.")
def command(out: Path, **arguments: Any) -> None:
    """Teach a network to divide images into objects, as the first step of training a slot model.

    The network, a slot autoencoder, learns without labels by redrawing images. The folder gets its weights
    (slots.safetensors), its learning curve (curve.csv), a picture of what each slot holds (masks.png) and its
    scores (segmentation.csv). The score is the foreground ARI, which is 1 when each object has a slot of its
    own and about 0 by chance.

    --train-size is shared among all tasks and families. Running the command again resumes it, with more
    --epochs if you wish.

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
