"""The fixed front end of `relational`: from images to a table of pairs of candidate objects."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from cogrel.models.relational.alignment import MEASURES, Shapes, align
from cogrel.models.relational.grouping import Outlines, candidates, find_ink, members, trace

COLUMNS = {"length": 1, "place": 4, "surface": 4, "mismatch": 2 * len(MEASURES)}
"""The widths of the table's parts. A row of zeros holds no pair.

length
    The edge pixels of the shorter of the two.
place
    The least and greatest x and y of their centres, from -1 to 1.
surface
    Their differences in red, green, blue and solidity.
mismatch
    What `align` measures.
"""

_MOST_SPECKS = 0.04
_MOST_JITTER = 0.25
_PAIRS_AT_ONCE = 256


@torch.library.custom_op("cogrel::describe_pairs", mutates_args=())
def describe_pairs(images: Tensor, seed: Tensor | None, groups: int, pairs: int, reach: float) -> Tensor:
    """Return (image, pair, column), longest pairs first. With a seed, the outlines are roughened."""
    pixels = images.detach().float().cpu().numpy()
    ink = find_ink(pixels)
    if seed is None:
        outlines = trace(ink, pixels, ink)
    else:
        outlines = _roughened(ink, pixels, np.random.default_rng(int(seed)))
    table = np.zeros((len(images), pairs, sum(COLUMNS.values())), np.float32)
    _fill(table, outlines, groups, reach, complex(images.shape[3], images.shape[2]))
    return torch.from_numpy(table).to(images.device)


@describe_pairs.register_fake
def _(images: Tensor, seed: Tensor | None, groups: int, pairs: int, reach: float) -> Tensor:
    return images.new_empty((images.shape[0], pairs, sum(COLUMNS.values())), dtype=torch.float32)


def _roughened(ink: NDArray[np.bool_], pixels: NDArray[np.float32], rng: Generator) -> Outlines:
    """Add specks beside the ink and jitter its edges, each by an amount drawn for each image."""
    specks, jitter = rng.random((2, len(ink))) * [[_MOST_SPECKS], [_MOST_JITTER]]
    padded = np.pad(ink, ((0, 0), (1, 1), (1, 1)))
    near = padded[:, :-2] | padded[:, 1:-1] | padded[:, 2:]
    image, y, x = np.nonzero((near[..., :-2] | near[..., 1:-1] | near[..., 2:]) & ~ink)
    rough = ink.copy()
    rough[image, y, x] = rng.random(len(image)) < specks[image]
    outlines = trace(rough, pixels, ink)
    spread = np.repeat(jitter[outlines.image], np.diff(outlines.starts))
    moves = spread * (rng.standard_normal((len(spread), 2)) @ [1, 1j])
    return replace(outlines, point=(outlines.point + moves).astype(np.complex64))


def _fill(table: NDArray[np.float32], outlines: Outlines, most: int, reach: float, canvas: complex) -> None:
    groups: list[list[int]] = []
    rows = []
    lengths = np.diff(outlines.starts).tolist()
    for image in range(len(table)):
        found = sorted(candidates(outlines, image, most, reach), key=lambda g: -sum(lengths[k] for k in g))
        sets = [set(group) for group in found]
        apart = [(b, a) for a, b in combinations(range(len(found)), 2) if sets[a].isdisjoint(sets[b])]
        for row, (b, a) in enumerate(sorted(apart)[: table.shape[1]]):
            rows.append((image, row, len(groups) + a, len(groups) + b))
        groups += found
    if not rows:
        return
    shapes = Shapes(outlines, [members(outlines, group) for group in groups])
    totals = np.array([outlines.totals[group].sum(axis=0) for group in groups])
    # Solidity is the inside's share of a disc of the same radius, so size does not change it.
    surface = np.column_stack([totals[:, :3] / totals[:, 4:], totals[:, 3] / (np.pi * shapes.radius**2)])
    centre = np.column_stack([shapes.centre.real / canvas.real, shapes.centre.imag / canvas.imag]) * 2 - 1
    for start in range(0, len(rows), _PAIRS_AT_ONCE):
        images, places, first, second = np.array(rows[start : start + _PAIRS_AT_ONCE]).T
        table[images, places] = np.column_stack(
            [
                shapes.length[second],
                np.minimum(centre[first], centre[second]),
                np.maximum(centre[first], centre[second]),
                np.abs(surface[first] - surface[second]),
                align(shapes, first, second).reshape(len(first), -1),
            ]
        )
