"""The command line that the analyses share."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

import xarray as xr

import cogrel

SMOKE = {"train_size": 40, "validation_size": 8, "test_size": 8, "epochs": 1}


def make_parser(description: str | None, models: Sequence[str], seeds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", required=True, help="the results folder; finished runs in it are reused")
    parser.add_argument("--model", action="append", help=f"repeat for several (default: {', '.join(models)})")
    parser.add_argument("--task", action="append", default=[], help="repeat for several (default: all)")
    parser.add_argument("--seeds", type=int, default=seeds, help=f"runs of each model (default: {seeds})")
    parser.add_argument(
        "--scale", choices=["quick", "paper"], default="quick", help="paper is the published protocol"
    )
    parser.add_argument("--slots", metavar="FILE", help="the pretrained slot weights that ocrabs needs")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or mps")
    parser.add_argument("--smoke", action="store_true", help="train on a few trials, only to see it run")
    parser.set_defaults(default_models=list(models))
    return parser


def evaluate(arguments: argparse.Namespace, suites: Sequence[str], **settings: Any) -> xr.Dataset:
    """Train and test what the command line asks for."""
    if arguments.smoke:
        settings = dict(SMOKE)
    if arguments.slots:
        settings["ocrabs/model.weights"] = arguments.slots
    return cogrel.evaluate(
        out=arguments.out,
        models=arguments.model or arguments.default_models,
        suites=suites,
        tasks=arguments.task,
        seeds=arguments.seeds,
        scale=arguments.scale,
        device=arguments.device,
        settings=settings,
    )


def run(parser: argparse.ArgumentParser, main: Callable[[argparse.Namespace], None]) -> None:
    try:
        main(parser.parse_args())
    except cogrel.CogrelError as error:
        parser.exit(2, f"Error: {error}\n")
