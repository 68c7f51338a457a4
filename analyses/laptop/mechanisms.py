"""Do the slots of the small forms hold objects, and do their glimpses move?

    python analyses/laptop/mechanisms.py laptop --out summary

It scores the slots of `cogrel/premack` in every family, beside those of the same encoder before pretraining.
Then it draws seed 0 of each run on Original in the results folder that has slots or glimpses.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from sklearn.metrics import adjusted_rand_score
from torch.nn import functional

import cogrel

TASKS = ["mts", "sd", "sosd", "rmts"]
SHOWN = 3
COLOURS = colormaps["tab10"]


def inputs(network: Any, trials: list[cogrel.Trial]) -> torch.Tensor:
    pixels = np.concatenate([trial.images() for trial in trials])
    return network.preprocess(torch.from_numpy(pixels).movedim(-1, 1))


def winning_slots(network: Any, trials: list[cogrel.Trial]) -> np.ndarray:
    """Return the slot that claims each pixel: (trial, y, x)."""
    masks = network.model.slot_masks(inputs(network, trials))
    return functional.interpolate(masks, trials[0].masks().shape[1:], mode="bilinear").argmax(1).numpy()


def foreground_ari(network: Any, trials: list[cogrel.Trial]) -> float:
    scores = []
    for trial, slots in zip(trials, winning_slots(network, trials), strict=True):
        objects = trial.masks()
        scores.append(adjusted_rand_score(objects.argmax(0)[objects.any(0)], slots[objects.any(0)]))
    return float(np.mean(scores))


def segmentation(families: list[str], n: int) -> pd.DataFrame:
    rows = []
    for task in TASKS:
        torch.manual_seed(0)
        shipped, untrained = (
            cogrel.create_model("ocrabs-small", task=task, pretrained=p) for p in (True, False)
        )
        for family in families:
            trials = list(cogrel.trials(task, family, n=n))
            rows.append((task, family, foreground_ari(shipped, trials), foreground_ari(untrained, trials)))
    return pd.DataFrame(rows, columns=["task", "family", "pretrained", "untrained"])


def draw_slots(row: list[Axes], network: Any, trials: list[cogrel.Trial]) -> str:
    for axes, trial, slots in zip(row, trials, winning_slots(network, trials[:SHOWN]), strict=False):
        axes.imshow(np.where(trial.masks().any(0)[..., None], COLOURS(slots), 1.0))
    return f"foreground ARI {foreground_ari(network, trials):.2f}"


def draw_glimpses(row: list[Axes], network: Any, trials: list[cogrel.Trial]) -> str:
    centres, extents = (each.numpy() for each in network.model.glimpses(inputs(network, trials)))
    for axes, trial, corners, sides in zip(row, trials, centres - extents / 2, extents, strict=False):
        axes.imshow(trial.images()[0])
        for step, (corner, side) in enumerate(zip(corners, sides, strict=True)):
            axes.add_patch(Rectangle(corner, *side, fill=False, color=COLOURS(step)))
        axes.set(xlim=(-24, 152), ylim=(152, -24))
    step = np.linalg.norm(np.diff(centres, axis=1), axis=2).mean()
    spread = np.sqrt(centres[:, 1:].var(0).sum(1)).mean()
    return f"glimpses move {step:.0f} px a step, {spread:.0f} between trials"


@torch.no_grad()
def main(results: Path, out: Path, n: int) -> None:
    families = list(cogrel.load_results(results)["condition"].values)
    out.mkdir(parents=True, exist_ok=True)
    table = segmentation(families, n)
    table.to_csv(out / "segmentation.csv", index=False, float_format="%.3f")
    print(table.pivot(index="family", columns="task").loc[families].round(2).to_string())

    runs = pd.read_csv(results / "results.csv").query("suite == 'premack' and seed == 0 and learned")
    drawers = {"ocrabs-small": draw_slots, "sa-rn-small": draw_slots, "ocra-small": draw_glimpses}
    runs = runs[runs["subject"].isin(drawers)].drop_duplicates("run").sort_values("subject", kind="stable")
    if runs.empty:
        return
    rows = (len(runs) + 1) // 2
    figure = Figure(figsize=(9, 1.85 * rows + 0.3), layout="constrained")
    for panel, run in zip(figure.subfigures(rows, 2).flat, runs.itertuples(), strict=False):
        row = list(panel.subplots(1, SHOWN, subplot_kw={"xticks": [], "yticks": []}))
        network, trials = cogrel.load_model(results / "runs" / run.run), list(cogrel.trials(run.task, n=n))
        title = f"{run.subject}, {run.task.upper()}: {drawers[run.subject](row, network, trials)}"
        panel.suptitle(title, size=9)
        print(title)
    figure.supxlabel("Ink has its slot's colour. Glimpses are blue, orange and green in turn.", size=9)
    figure.savefig(out / "mechanisms.png", dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="for segmentation.csv and mechanisms.png")
    parser.add_argument("-n", type=int, default=100, help="test trials of each family (default: 100)")
    try:
        main(**vars(parser.parse_args()))
    except cogrel.CogrelError as error:
        parser.exit(2, f"Error: {error}\n")
