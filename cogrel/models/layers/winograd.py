"""Winograd convolution for the CPU: a quarter (3 x 3) or a sixth (5 x 5) of the usual multiplications.

Lavin & Gray (2016), Fast algorithms for convolutional neural networks. cuDNN chooses such algorithms
by itself. PyTorch's x86 kernels do not, and these layers are most of the cost of GAMR and the slot models.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

_TILE = 4
_POINTS = (0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5)
_TILES_IN_CACHE = 128
# The fewest channels at which it is faster, by kernel size. AVX-512 speeds up PyTorch's own kernels.
_NARROWEST = {3: 128 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 32, 5: 32}


@cache
def _matrices(kernel: int, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """Return the Toom-Cook transforms of inputs, kernels and outputs. The last point is infinity."""
    span = _TILE + kernel - 1
    powers = torch.zeros(span, span, dtype=torch.float64)
    powers[:-1] = torch.vander(torch.tensor(_POINTS[: span - 1], dtype=torch.float64), span, increasing=True)

    def evaluate(terms: int) -> Tensor:
        matrix = powers[:, :terms].clone()
        matrix[-1, -1] = 1
        return matrix

    a, b, c = evaluate(span).inverse().T, evaluate(kernel), evaluate(_TILE).T
    return a.to(dtype).contiguous(), b.to(dtype), c.to(dtype).contiguous()


def _transform(matrix: Tensor, x: Tensor) -> Tensor:
    """Apply `matrix` along both leading axes of (n, n, ..., channel), giving (m * m, item, channel)."""
    m, n = matrix.shape
    return (matrix @ (matrix @ x.reshape(n, -1)).view(m, n, -1)).view(m * m, -1, x.shape[-1])


def _tiles(images: Tensor, span: int) -> Tensor:
    """View (batch, y, x, channel) as (y in tile, x in tile, batch, tile row, tile column, channel)."""
    return images.unfold(1, span, _TILE).unfold(2, span, _TILE).permute(4, 5, 0, 1, 2, 3)


def _sweep(x: Tensor, weight: Tensor, bias: Tensor | None, pull: Tensor | None) -> tuple[Tensor, Tensor]:
    """Return y = conv(x, weight), and the gradient for `weight` when `pull` is the gradient of y."""
    batch, before, height, width = x.shape
    after, kernel = len(weight), weight.shape[-1]
    to_input, to_kernel, to_output = _matrices(kernel, x.dtype)
    filters = _transform(to_kernel, weight.permute(2, 3, 1, 0))
    gradient = torch.zeros_like(filters)
    y = torch.empty(
        batch, after, height, width, dtype=x.dtype, device="cpu", memory_format=torch.channels_last
    )
    y_tiles = _tiles(y.permute(0, 2, 3, 1), _TILE)
    pull_tiles = None if pull is None else _tiles(pull.permute(0, 2, 3, 1), _TILE)

    # Work in pieces that fit the processor's cache: some rows of a large image, or several small images.
    n_rows = max(1, _TILES_IN_CACHE * _TILE // width)
    n_images = max(1, n_rows * _TILE // height)
    for first in range(0, batch, n_images):
        images = slice(first, first + n_images)
        padded = functional.pad(x[images].permute(0, 2, 3, 1), (0, 0, *[kernel // 2] * 4))
        x_tiles = _tiles(padded, len(to_input))
        for top in range(0, height // _TILE, n_rows):
            rows = slice(top, top + n_rows)
            spectrum = _transform(to_input, x_tiles[:, :, :, rows])
            piece = _transform(to_output, spectrum @ filters)
            target = y_tiles[:, :, images, rows]
            target.copy_((piece if bias is None else piece.add_(bias)).view(target.shape))
            if pull_tiles is not None:
                gradient.baddbmm_(spectrum.mT, _transform(to_output.T, pull_tiles[:, :, images, rows]))
    if pull is None:
        return y, torch.zeros_like(weight)
    return y, _transform(to_kernel.T, gradient).view(kernel, kernel, before, after).permute(3, 2, 0, 1)


def _flip(weight: Tensor) -> Tensor:
    """Turn the kernel of a stride-1 convolution into that of its transpose, or back."""
    return weight.transpose(0, 1).flip(2, 3)


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _sweep(x, weight, bias, None)[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, pull: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # The input's gradient is itself a convolution, and the kernel's shares its transformed tiles.
        x, weight = ctx.saved_tensors
        to_x, to_weight = _sweep(pull, _flip(weight), None, x if ctx.needs_input_grad[1] else None)
        return to_x, _flip(to_weight), pull.sum((0, 2, 3))


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Convolve at stride 1, padding with zeros to keep the size, by the faster of two algorithms."""
    batch, _, height, width = x.shape
    if (
        x.device.type == "cpu"
        and not torch.compiler.is_compiling()
        and not torch.is_autocast_enabled("cpu")
        and type(x) is Tensor
        and x.dtype in (torch.float32, torch.float64)
        and bias is not None
        and weight.shape[-1] in _NARROWEST
        and min(weight.shape[:2]) >= _NARROWEST[weight.shape[-1]]
        and height % _TILE == width % _TILE == 0
        and batch * height * width >= 1024
    ):
        return _Winograd.apply(x, weight, bias)
    return functional.conv2d(x, weight, bias, padding=weight.shape[-1] // 2)


class SameConv(nn.Conv2d):
    """A convolution that keeps the size of its input."""

    def __init__(self, before: int, after: int, kernel: int) -> None:
        super().__init__(before, after, kernel, padding=kernel // 2)

    def forward(self, x: Tensor) -> Tensor:
        return convolve(x, self.weight, self.bias)


class SameTransposedConv(nn.ConvTranspose2d):
    """A transposed convolution that keeps the size: stored and initialised as one, run as an ordinary one."""

    def __init__(self, before: int, after: int, kernel: int) -> None:
        super().__init__(before, after, kernel, padding=kernel // 2)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        return convolve(x, _flip(self.weight), self.bias)
