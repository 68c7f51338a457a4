"""Fused self-attention, and the transformer that reads out a set of tokens in the slot models."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cogrel.models.option_checks import at_least, probability


class SelfAttention(nn.Module):
    """Multi-head attention whose query, key and value maps have no bias."""

    def __init__(self, width: int, heads: int, head_width: int, *, dropout: float, out_bias: bool) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = dropout
        self.qkv = nn.Linear(width, 3 * heads * head_width, bias=False)
        self.out = nn.Linear(heads * head_width, width, bias=out_bias)

    def forward(self, tokens: Tensor, keep: int | None = None) -> Tensor:
        """Return the outputs of the first `keep` tokens, or of all."""
        query, key, value = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(
            query[:, :, :keep], key, value, dropout_p=self.dropout if self.training else 0.0
        )
        return self.out(mixed.transpose(1, 2).flatten(2))


class Block(nn.Module):
    """A pre-norm transformer block."""

    def __init__(self, width: int, heads: int, head_width: int, mlp_width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = SelfAttention(width, heads, head_width, dropout=dropout, out_bias=True)
        self.dropout = nn.Dropout(dropout)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, mlp_width),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(mlp_width, width),
        )

    def forward(self, tokens: Tensor, keep: int | None = None) -> Tensor:
        tokens = tokens[:, :keep] + self.dropout(self.attention(self.norm(tokens), keep))
        return tokens + self.dropout(self.mlp(tokens))


class Transformer(nn.Module):
    """Maps (batch, token, width) to (batch, out) through a class token. No positions and no final norm."""

    def __init__(
        self, width: int, out: int, *, depth: int, heads: int, head_width: int, mlp_width: int, dropout: float
    ) -> None:
        super().__init__()
        at_least(1, depth=depth, heads=heads, head_width=head_width, mlp_width=mlp_width)
        probability(dropout=dropout)
        self.class_token = nn.Parameter(torch.randn(width))
        self.blocks = nn.ModuleList(Block(width, heads, head_width, mlp_width, dropout) for _ in range(depth))
        self.head = nn.Linear(width, out)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = torch.cat([self.class_token.expand(len(tokens), 1, -1), tokens], dim=1)
        for depth, block in enumerate(self.blocks, start=1):
            tokens = block(tokens, keep=1 if depth == len(self.blocks) else None)
        return self.head(tokens[:, 0])
