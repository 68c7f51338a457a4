"""The sum of one MLP over all pairs of objects.

Santoro et al. (2017), A simple neural network module for relational reasoning.
"""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional


class RelationMLP(nn.Module):
    """Maps (batch, object, width) to (batch, out): two layers on each ordered pair, summed."""

    def __init__(
        self,
        width: int,
        hidden: int,
        out: int,
        *,
        self_pairs: bool,
        final_activation: bool,
        activation: Callable[[], nn.Module] = nn.ReLU,
    ) -> None:
        super().__init__()
        self.self_pairs = self_pairs
        self.first = nn.Linear(2 * width, hidden)
        self.rest = nn.Sequential(activation(), nn.Linear(hidden, out))
        if final_activation:
            self.rest.append(activation())

    def forward(self, objects: Tensor) -> Tensor:
        # A linear map of a concatenated pair is the sum of a map of each member, so it runs once per object.
        left, right = self.first.weight.chunk(2, dim=1)
        as_first = functional.linear(objects, left, self.first.bias)
        pairs = (as_first[:, :, None] + functional.linear(objects, right)[:, None]).flatten(1, 2)
        if not self.self_pairs:
            # Drop the diagonal: after the first pair, it is the last of every n + 1.
            n = objects.shape[1]
            pairs = pairs[:, 1:].unflatten(1, (n - 1, n + 1))[:, :, :-1].flatten(1, 2)
        return self.rest(pairs).sum(1)
