"""The six baselines that share OCRAbs's frozen slots and reason over them in other ways.

Webb, Mondal & Cohen (2023) released no code for them, so each is a reconstruction from their supplement.
"""

from typing import Any

import torch
from torch import Tensor, nn

from cogrel.models.architectures.esbn import BindingController
from cogrel.models.architectures.gamr import GuidedController
from cogrel.models.contract import TaskInfo
from cogrel.models.layers.precision import full_precision
from cogrel.models.layers.relation_mlp import RelationMLP
from cogrel.models.layers.transformer import Transformer
from cogrel.models.option_checks import at_least, multiple_of, probability
from cogrel.models.slots.base import SlotModel, SumThenMLP, mlp


class SlotTransformer(SlotModel):
    """OCRAbs's transformer, with the slots themselves as its tokens.

    Parameters
    ----------
    depth
        The number of transformer layers.
    heads
        The number of attention heads.
    head_width
        The width of each attention head.
    mlp_width
        The width of the hidden layer in each transformer layer.
    dropout
        The dropout rate in the transformer.
    """

    def __init__(
        self,
        task: TaskInfo,
        *,
        depth: int = 24,
        heads: int = 8,
        head_width: int = 64,
        mlp_width: int = 512,
        dropout: float = 0.0,
        **options: Any,
    ) -> None:
        super().__init__(task, **options)
        self.head = Transformer(
            self.width,
            self.n_scores,
            depth=depth,
            heads=heads,
            head_width=head_width,
            mlp_width=mlp_width,
            dropout=dropout,
        )


class SlotRN(SlotModel):
    """A relation network (Santoro et al., 2017) over all ordered pairs of slots.

    Parameters
    ----------
    hidden
        The width of the relation network's first layer. The later layers are half as wide.
    """

    def __init__(self, task: TaskInfo, *, hidden: int = 512, **options: Any) -> None:
        super().__init__(task, **options)
        at_least(2, hidden=hidden)
        self.head = nn.Sequential(
            RelationMLP(self.width, hidden, hidden // 2, self_pairs=True, final_activation=True),
            mlp(hidden // 2, hidden // 2, self.n_scores),
        )


class SlotIN(SlotModel):
    """An interaction network (Watters et al., 2017) updates the slots, with one set of weights.

    Parameters
    ----------
    steps
        How many times the slots are updated.
    """

    def __init__(self, task: TaskInfo, *, steps: int = 6, **options: Any) -> None:
        super().__init__(task, **options)
        at_least(1, steps=steps)
        self.steps, width = steps, self.width
        self.own = mlp(width, width, width)
        self.relation = mlp(2 * width, width, width, width)
        self.affector = mlp(width, width, width, width)
        self.update = mlp(2 * width, width // 2, width)
        self.head = SumThenMLP(width, width, self.n_scores)
        # PyTorch's default shrinks a signal at each of the 48 layers, until no gradient is left.
        for part in (self.own, self.relation, self.affector, self.update):
            for layer in part[::2]:
                weight = layer.get_parameter("weight")
                nn.init.kaiming_normal_(weight, nonlinearity="linear" if layer is part[-1] else "relu")
        with torch.no_grad():
            self.relation[-1].get_parameter("weight").div_(self.n_slots - 1)

    def score(self, slots: Tensor) -> Tensor:
        others = 1 - torch.eye(self.n_slots, device=slots.device)[:, :, None]
        for _ in range(self.steps):
            pairs = torch.cat(torch.broadcast_tensors(slots[:, :, None], slots[:, None]), dim=3)
            effects = self.own(slots) + (self.relation(pairs) * others).sum(2)
            slots = self.update(torch.cat([slots, self.affector(effects)], dim=2))
        return self.head(slots)


class SlotCoRelNet(SlotModel):
    """CoRelNet (Kerg et al., 2022): an MLP on the matrix of similarities between slots, and nothing else.

    Parameters
    ----------
    hidden
        The width of the hidden layer.
    """

    def __init__(self, task: TaskInfo, *, hidden: int = 256, **options: Any) -> None:
        super().__init__(task, **options)
        at_least(1, hidden=hidden)
        self.head = mlp(self.n_slots**2, hidden, self.n_scores)

    def score(self, slots: Tensor) -> Tensor:
        with full_precision(slots):
            return self.head((slots @ slots.mT).softmax(2).flatten(1))


class SlotESBN(SlotModel):
    """ESBN's controller and memory, given one slot at each step.

    Parameters
    ----------
    hidden
        The number of units in the LSTM controller.
    key_width
        The width of each key in the memory.
    """

    def __init__(self, task: TaskInfo, *, hidden: int = 512, key_width: int = 256, **options: Any) -> None:
        super().__init__(task, **options)
        at_least(1, hidden=hidden, key_width=key_width)
        self.head = BindingController(self.n_scores, hidden=hidden, key_width=key_width)


class SlotGAMR(SlotModel):
    """GAMR's controller, with the slots in place of its feature map.

    Parameters
    ----------
    steps
        The number of steps of attention.
    hidden
        The number of units in the LSTM controller.
    heads
        The number of attention heads.
    dropout
        The dropout rate in the attention.
    """

    def __init__(
        self,
        task: TaskInfo,
        *,
        steps: int = 4,
        hidden: int = 512,
        heads: int = 8,
        dropout: float = 0.1,
        **options: Any,
    ) -> None:
        super().__init__(task, **options)
        at_least(1, steps=steps, heads=heads)
        at_least(2, hidden=hidden)
        multiple_of(heads, "the number of heads", width=self.width)
        probability(dropout=dropout)
        self.head = GuidedController(
            self.width,
            self.n_scores,
            steps=steps,
            hidden=hidden,
            heads=heads,
            dropout=dropout,
            context_norm=False,
        )
