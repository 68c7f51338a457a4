"""The initial weights that ESBN and GAMR share."""

import torch
from torch import nn


def zero_biases(module: nn.Module) -> None:
    """Set every bias in `module` to 0."""
    for name, parameter in module.named_parameters():
        if "bias" in name:
            nn.init.zeros_(parameter)


@torch.no_grad()
def xavier_lstm(cell: nn.LSTMCell) -> None:
    """Draw the input and forget gates as one block, then the cell candidate, then the output gate."""
    size = cell.hidden_size
    for matrix in (cell.weight_ih, cell.weight_hh):
        for block, gain in zip(matrix.split([2 * size, size, size]), (1, 5 / 3, 1), strict=True):
            nn.init.xavier_normal_(block, gain)
