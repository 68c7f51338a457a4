"""Do OCRAbs's relation embeddings separate "same" from "different" on icons that it never trained on?

python analyses/relation_embeddings.py results/runs/RUN --out relations.png

Each object is given the slot that attends most to its ink. After Webb, Mondal & Cohen (2023).

A relation embedding is a linear map of one similarity, so its first component holds all its variance.
The manual's figure is of ocrabs in art-sd-reduced/study.yaml, with -n 200.
"""

import argparse
import itertools

import common
import numpy as np
import slot_runs
import torch
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

import cogrel

COLOURS = ("#0072b2", "#d55e00")

parser = slot_runs.make_parser(__doc__)


def principal_components(points: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the points on their first two components, and the share of variance of each."""
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return (left * sizes)[:, :2], (sizes**2 / (sizes**2).sum())[:2]


def object_pairs(seen: slot_runs.Seen) -> tuple[list[tuple[int, int, bool]], int]:
    """List (trial, token, whether the objects are the same), and count the pairs that share one slot."""
    token = {pair: k for k, pair in enumerate(map(tuple, seen.model.pairs.T.tolist()))}
    pairs, merged = [], 0
    for index, (trial, attention) in enumerate(zip(seen.trials, seen.attention, strict=True)):
        slots = [int(attention[:, mask].sum(axis=1).argmax()) for mask in trial.masks()]
        for (i, one), (j, other) in itertools.combinations(zip(slots, trial.objects, strict=True), 2):
            if i == j:
                merged += 1
            else:
                pairs.append((index, token[min(i, j), max(i, j)], one.identity == other.identity))
    return pairs, merged


@torch.no_grad()
def main(arguments: argparse.Namespace) -> None:
    seen = slot_runs.look(arguments)
    model = seen.model
    if not getattr(model, "relations", False):
        raise cogrel.CogrelError(f"{arguments.run}: has no relation embeddings. Give a run of ocrabs.")
    pairs, merged = object_pairs(seen)
    if len({same for *_, same in pairs}) < 2:
        raise cogrel.CogrelError(
            f"Both same and different pairs need slots of their own, and {merged} pairs share a slot. "
            "Raise -n, or pretrain the slots for longer."
        )
    trials, tokens, same = map(np.array, zip(*pairs, strict=True))
    relations, positions = (
        x.numpy()[trials, tokens] for x in model.relate(model.norm(model.read(seen.slots)))
    )
    alone, alone_shares = principal_components(relations)
    whole, shares = principal_components(relations + positions)
    area = mannwhitneyu(alone[same, 0], alone[~same, 0]).statistic / (same.sum() * (~same).sum())
    finding = (
        f"The first component separates same from different with an area under the ROC curve of "
        f"{max(area, 1 - area):.2f}.\n"
        f"{len(pairs)} pairs of objects; {merged} more share a slot and are left out."
    )
    with slot_runs.figure(arguments.out, 7.2, 3.9) as canvas:
        # A linear map of one similarity lies on a line, so a second component would show only rounding.
        line, plane = canvas.subplots(1, 2)
        bins = np.histogram_bin_edges(alone[:, 0], 30)
        for name, chosen, colour, marker in zip(
            ("same", "different"), (same, ~same), COLOURS, "ox", strict=True
        ):
            line.hist(alone[chosen, 0], bins, color=colour, alpha=0.6, label=name)
            plane.scatter(*whole[chosen].T, 10, colour, marker=marker, linewidths=0.8, alpha=0.7, label=name)
        line.set(
            title="Relation embedding", xlabel=f"PC 1 ({alone_shares[0]:.0%} of variance)", ylabel="Pairs"
        )
        plane.set(
            title="With positions added", xlabel=f"PC 1 ({shares[0]:.0%})", ylabel=f"PC 2 ({shares[1]:.0%})"
        )
        for axes in (line, plane):
            axes.spines[["top", "right"]].set_visible(False)
        line.legend(frameon=False)
        canvas.suptitle(seen.title, fontsize=9)
        canvas.supxlabel(finding, fontsize=8)
    print(seen.title, finding, f"Figure: {arguments.out}", sep="\n")


if __name__ == "__main__":
    common.run(parser, main)
