"""Keeping a step in float32 while the rest of a model runs in mixed precision."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor


def full_precision(like: Tensor) -> AbstractContextManager[object]:
    """Return a context that turns autocast off on the device of `like`, and TF32 too."""
    kind = like.device.type
    # A compiled graph has one setting of TF32 throughout.
    if kind == "cuda" and not torch.compiler.is_compiling():
        return _cuda_float32()
    return nullcontext() if kind == "meta" else torch.autocast(kind, enabled=False)


@contextmanager
def _cuda_float32() -> Iterator[None]:
    with torch.autocast("cuda", enabled=False), without_tf32():
        yield


@contextmanager
def without_tf32() -> Iterator[None]:
    """Stop CUDA from rounding float32 inputs to 10 bits, as by default it does in convolutions."""
    backends: Any = torch.backends
    kinds = backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul
    rounding = [kind for kind in kinds if kind.fp32_precision == "tf32"]
    try:
        for kind in rounding:
            kind.fp32_precision = "ieee"
        yield
    finally:
        for kind in rounding:
            kind.fp32_precision = "tf32"


def widen(x: Tensor) -> Tensor:
    """Return `x` in float32 or wider."""
    return x.to(torch.promote_types(x.dtype, torch.float32))
