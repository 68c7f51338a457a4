"""GAMR: an LSTM guides attention over a feature map, and a relation network compares what it stored.

Vaishnav & Serre (2023), GAMR: a guided attention model for (visual) reasoning.
This is the version that Puebla & Bowers (2024) trained.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.layers.context_norm import ContextNorm
from cogrel.models.layers.initialisation import xavier_lstm, zero_biases
from cogrel.models.layers.precision import full_precision
from cogrel.models.layers.relation_mlp import RelationMLP
from cogrel.models.layers.slot_attention import as_tokens
from cogrel.models.layers.winograd import SameConv
from cogrel.models.option_checks import at_least, multiple_of, probability

_STAGES = ((64,), (64, 64), (128, 128), (128, 128), (128, 256, 256, 256))


class GuidedController(nn.Module):
    """Maps tokens (batch, token, width) to (batch, out)."""

    def __init__(
        self,
        width: int,
        out: int,
        *,
        steps: int,
        hidden: int,
        heads: int,
        dropout: float,
        context_norm: bool = True,
        average: bool = False,
    ) -> None:
        super().__init__()
        self.steps, self.average = steps, average
        self.norm = ContextNorm(width) if context_norm else nn.Identity()
        self.lstm = nn.LSTMCell(width, hidden)
        self.query = nn.Linear(hidden, width)
        self.gate = nn.Linear(hidden, width)
        self.attention = nn.MultiheadAttention(width, heads, dropout=dropout, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.attention_norm = nn.LayerNorm(width)
        self.relations = RelationMLP(width, hidden, hidden // 2, self_pairs=True, final_activation=True)
        self.head = nn.Linear(hidden + hidden // 2, out)
        zero_biases(self)
        xavier_lstm(self.lstm)
        nn.init.kaiming_normal_(self.query.weight, nonlinearity="relu")
        nn.init.xavier_normal_(self.gate.weight)
        nn.init.xavier_normal_(self.head.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        # Learning starts from rounding noise (see below), so its size must not depend on the precision.
        with full_precision(tokens):
            tokens = self.norm(tokens)
            read = stored = torch.zeros_like(tokens[:, 0])
            state = None
            memory = []
            pool = torch.mean if self.average else torch.sum
            for _ in range(self.steps):
                state = self.lstm(read, state)
                # With one key, as published, attention adds the same to every token and selects no location.
                query = self.query(state[0])[:, None]
                guidance = self.attention(tokens, query, query, need_weights=False)[0]
                weights = pool(self.attention_norm(tokens + self.dropout(guidance)), 1)
                # Do not factor this sum. Normalised tokens add up to a multiple of the norm's bias, which
                # starts at 0: only rounding noise opens the ReLUs of the relation network.
                memory.append(pool(tokens * weights[:, None], 1))
                stored = stored + memory[-1]
                read = self.gate(state[0]).relu() * weights.sum(1, keepdim=True) * stored
            assert state is not None
            return self.head(torch.cat([state[0], self.relations(torch.stack(memory, dim=1))], dim=1))


class GAMR(nn.Module):
    """A convolutional encoder under the guided controller. It sees RGB images, each standardised.

    Parameters
    ----------
    steps
        The number of steps of attention. If unset, it is 4 for up to three objects, and otherwise the number
        of objects plus 2.
    resolution
        The side of the square to which each image is resized, in pixels.
    stages
        For each resolution, the widths of its double convolutions. Pooling halves the image between them.
    width
        The width of the feature map that is attended to.
    hidden
        The number of units in the LSTM controller.
    heads
        The number of attention heads.
    dropout
        The dropout rate in the attention.
    initial_norm_bias
        The initial bias of the context normalisation. The memory is a multiple of this bias, so with the
        published value of 0 it starts empty.
    average
        Whether the controller averages over the feature map. As published it adds, twice over, which makes
        the memory large and training unsteady at any but a low rate.
    """

    def __init__(
        self,
        task: TaskInfo,
        *,
        steps: int | None = None,
        resolution: int = 128,
        stages: Sequence[Sequence[int]] = _STAGES,
        width: int = 128,
        hidden: int = 512,
        heads: int = 8,
        dropout: float = 0.1,
        initial_norm_bias: float = 0.0,
        average: bool = False,
    ) -> None:
        super().__init__()
        at_least(1, steps=steps, heads=heads, stages=[channels for stage in stages for channels in stage])
        at_least(2, width=width, hidden=hidden)
        at_least(2 ** len(stages), resolution=resolution)
        multiple_of(heads, "the number of heads", width=width)
        probability(dropout=dropout)
        self.preprocessing = Preprocessing(size=(resolution, resolution), standardise=True)
        self.encoder = nn.Sequential()
        before = 3
        for depth, stage in enumerate(stages):
            if depth:
                self.encoder.append(nn.MaxPool2d(2))
            for after in stage:
                for _ in range(2):
                    conv = SameConv(before, after, 3)
                    self.encoder.extend([conv, nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
                    before = after
        self.encoder.extend([nn.Conv2d(before, width, 1), nn.ReLU(inplace=True)])
        if steps is None:
            # Gives the published 4, 4, 6 and 8 steps for 2, 3, 4 and 6 objects.
            steps = 4 if task.n_objects <= 3 else task.n_objects + 2
        self.controller = GuidedController(
            width, task.n_answers, steps=steps, hidden=hidden, heads=heads, dropout=dropout, average=average
        )
        nn.init.constant_(self.controller.norm.get_parameter("bias"), initial_norm_bias)

    def forward(self, images: Tensor) -> Tensor:
        return self.controller(as_tokens(self.encoder(images)))
