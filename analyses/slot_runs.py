"""What the analyses of one trained slot model share: its command line, its test trials and its slots."""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch.nn import functional

import cogrel


class Seen(NamedTuple):
    """A run's test trials, and what its encoder found in them."""

    title: str
    model: Any
    trials: list[cogrel.Trial]
    slots: Any
    """The encoder's output for all trials, as a named tuple of tensors."""
    attention: NDArray[np.float32]
    """(trial, slot, y, x), at the size of the images."""


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path, help="a folder in RESULTS/runs")
    parser.add_argument("--out", type=Path, required=True, help="a new PNG file; a PDF is put beside it")
    parser.add_argument(
        "--task", help="show it another task, in that task's own suite, whose icons it may have trained on"
    )
    parser.add_argument("-n", type=int, default=300, help="test trials (default: 300)")
    return parser


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure, and then save it as PNG and PDF."""
    with matplotlib.rc_context({"font.size": 9, "pdf.fonttype": 42, "text.parse_math": False}):
        canvas = Figure(figsize=(width, height), layout="constrained")
        yield canvas
        path.parent.mkdir(parents=True, exist_ok=True)
        for target in (path, path.with_suffix(".pdf")):
            canvas.savefig(target, dpi=150)


@torch.no_grad()
def look(arguments: argparse.Namespace) -> Seen:
    if arguments.n < 4:
        raise cogrel.CogrelError(f"-n is {arguments.n}. Give 4 or more trials.")
    out = arguments.out
    if out.suffix != ".png" or out.exists() or out.with_suffix(".pdf").exists():
        raise cogrel.CogrelError(f"{out}: give a name ending in .png that no PNG or PDF has yet.")
    network: Any = cogrel.load_model(arguments.run)
    record = json.loads((arguments.run / "run.json").read_text(encoding="utf-8"))
    if not hasattr(network.model, "n_slots"):
        raise cogrel.CogrelError(f"{arguments.run}: is a run of {record['subject']}. Give a slot model's.")
    task, suite = arguments.task or record["task"], None if arguments.task else record["suite"]
    trials = list(cogrel.trials(task, n=arguments.n, suite=suite, run_seed=record["seed"]))
    if len(trials[0].images()) > 1:
        raise cogrel.CogrelError(
            f"{task} has an image for each choice. Name a task with a single image, such as --task art/sd."
        )
    pixels = torch.from_numpy(np.concatenate([trial.images() for trial in trials])).movedim(-1, 1)
    torch.manual_seed(0)
    parts = [network.model.encoder(network.preprocess(batch)) for batch in pixels.split(16)]
    slots = type(parts[0])(*map(torch.cat, zip(*parts, strict=True)))
    attention = functional.interpolate(slots.attention, pixels.shape[2:], mode="bilinear").numpy()
    title = f"{record['subject']} on {len(trials)} test trials of {task}"
    if suite:
        title += f" ({suite})"
    if record["scale"] != "paper" or record["changed"]:
        title += ".\nNot the published protocol"
    return Seen(title + ".", network.model, trials, slots, attention)
