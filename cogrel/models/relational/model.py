"""The reference model: it aligns candidate objects, then learns which are the same and what to answer.

The front end is fixed. What is learned is how much of each kind of mismatch copies may have, which places
to compare, and how the answer follows from those comparisons.

1. Ink is whatever stands out from the colour and noise of the image's border.
2. Blobs of ink, and joins of near blobs, are the candidate objects (`grouping`).
3. Each pair of candidates is aligned, and five kinds of mismatch are measured (`alignment`).
4. Similarity falls from 1 as 1 / (1 + sum((mismatch / tolerance) ** 4)). The tolerances are learned.
5. Each head learns which places to compare, and longer outlines weigh more.
6. A perceptron learns the answer from the heads' similarities alone.

Tolerance of distant stray pixels, clutter, contrast and background noise is therefore built in.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.layers.precision import full_precision
from cogrel.models.option_checks import at_least, probability
from cogrel.models.relational.pairs import COLUMNS, describe_pairs

# The unit of each of `alignment.MEASURES`: three gaps in pixels, a log ratio of sizes, and radians.
_UNITS = (0.125, 0.25, 0.5, 0.1, 0.1)
# Loose enough that inexact copies look alike at first, or weight decay would win before a rule is learned.
_FIRST_TOLERANCE = 5.0
_STRICTEST = 0.08
_STEEPNESS = 4
_LENGTH_POWER = 2
_POOLING_POWER = 3
# A gain lets small weights have a large effect, despite the weight decay that keeps the tolerances tight.
_INPUT_GAIN, _OUTPUT_GAIN = 3, 9
_ABSENT = -1e3


class Similarity(nn.Module):
    """A generalisation gradient over mismatch, from 1 for an exact copy towards 0.

    Weight decay shrinks both parameters. So shapes must agree as closely as the training copies allow,
    while colour and solidity are ignored unless the training foils differ in them.
    """

    units: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("units", torch.tensor(_UNITS), persistent=False)
        self.tolerance = nn.Parameter(torch.full((len(_UNITS),), _FIRST_TOLERANCE))
        self.surface = nn.Parameter(torch.full((COLUMNS["surface"],), 0.1))

    def tolerances(self) -> Tensor:
        """Return the amount of each mismatch that alone halves similarity."""
        return self.units * (self.tolerance.abs() + _STRICTEST)

    def forward(self, mismatch: Tensor, surface: Tensor) -> Tensor:
        """Return the log similarity under the better of the two alignments."""
        relative = mismatch.unflatten(-1, (2, -1)) / self.tolerances()
        shape = relative.pow(_STEEPNESS).sum(-1).amin(-1)
        return -torch.log1p(shape + (_OUTPUT_GAIN * self.surface * surface).square().sum(-1))


class _Perceptron(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, hidden), nn.Linear(hidden, outputs)
        with torch.no_grad():
            for parameter in self.parameters():
                parameter.div_(_OUTPUT_GAIN**0.5)

    def forward(self, x: Tensor) -> Tensor:
        return _OUTPUT_GAIN * self.second(self.first(_INPUT_GAIN * x).relu())


class Relational(nn.Module):
    """Each head attends to pairs by their positions and reads their similarity. The answer uses only that.

    Parameters
    ----------
    heads
        The number of attention heads. Each learns which places to compare.
    hidden
        The width of the two perceptrons, which choose the places and the answer.
    groups
        How many of the longest blobs of ink are kept as candidate objects. As many joins of blobs are kept
        too. Raise it, and `pairs`, for more than 11 objects.
    pairs
        How many pairs of candidates are compared, the longest first.
    reach
        The widest gap between two blobs that is joined, in pixels. It is 3 less for each side of the gap that
        is not the free end of a line.
    roughen
        Whether training images are roughened. Up to 4% of the background pixels that touch ink are inked, and
        points of the outlines are jittered with a standard deviation of up to 0.25 pixels.
    coincidence
        The share of pairs that, in training, borrow the best similarity of another trial. Unrelated contours
        never match, so without these little would stop a head from comparing the wrong objects.
    """

    preprocessing = Preprocessing()

    def __init__(
        self,
        task: TaskInfo,
        *,
        heads: int = 8,
        hidden: int = 32,
        groups: int = 12,
        pairs: int = 64,
        reach: float = 12.0,
        roughen: bool = True,
        coincidence: float = 0.04,
    ) -> None:
        super().__init__()
        at_least(1, heads=heads, hidden=hidden, pairs=pairs)
        at_least(2, groups=groups)
        at_least(0, reach=reach)
        probability(coincidence=coincidence)
        self.limits, self.roughen, self.coincidence = (groups, pairs, float(reach)), roughen, coincidence
        self.similarity = Similarity()
        self.where = _Perceptron(COLUMNS["place"], hidden, heads)
        self.answer = _Perceptron(heads, hidden, task.n_answers)

    def forward(self, images: Tensor) -> Tensor:
        return self.reason(self.encode(images) if self.training else self._view(images)[:, None])

    def encode(self, images: Tensor) -> Tensor:
        """Return (trial, view, pair, column): the image as it is, then a roughened view for training."""
        views = [self._view(images)]
        if self.roughen:
            views.append(self._view(images, torch.randint(2**31, (), device=images.device)))
        return torch.stack(views, dim=1)

    def reason(self, encoding: Tensor) -> Tensor:
        with full_precision(encoding):
            table = encoding[:, -1 if self.training else 0]
            if table.device.type == "cpu":
                # Most rows are empty. They are dropped only on a CPU, since counting them would stall a GPU.
                table = table[:, : max(1, int(table[..., 0].any(0).sum()))]
            length, place, surface, mismatch = table.split(list(COLUMNS.values()), dim=-1)
            similarity = self.similarity(mismatch, surface)[..., None]
            if self.training:
                similarity = self._with_coincidences(similarity, length > 0)
            weight = functional.logsigmoid(self.where(place))
            weight = torch.where(length > 0, weight + _LENGTH_POWER * length.clamp(min=1).log(), _ABSENT)
            # A power mean, so that one good grouping is not outweighed by the many poor ones.
            pooled = ((_POOLING_POWER * weight).log_softmax(1) + _POOLING_POWER * similarity).logsumexp(1)
            readings = (pooled / _POOLING_POWER).exp() * (length[:, 0] > 0)
            return self.answer(2 * readings - 1)

    def _with_coincidences(self, similarity: Tensor, present: Tensor) -> Tensor:
        """Make random pairs match, which penalises a head that attends to too many pairs.

        They take another trial's best similarity, so that the value does not reveal a false match.
        """
        best = torch.where(present, similarity.detach(), _ABSENT).amax(1, keepdim=True)
        return torch.where(torch.rand_like(similarity) < self.coincidence, best.roll(1, 0), similarity)

    def _view(self, images: Tensor, seed: Tensor | None = None) -> Tensor:
        return describe_pairs(images.detach(), seed, *self.limits)
