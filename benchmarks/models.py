"""Training rate, inference rate and peak memory of each published model, beside its plain form.

    python benchmarks/models.py [--model NAME]... [--device cuda]

Needs torch, torchvision and timm, and no installation. The plain forms are those of plain_models.py, in
float32 and the default layout. A training step is the forward and backward pass from uint8 pixels, without
the optimiser. Rates are trials a second in the best repeat: process time on one thread for a CPU, and
synchronised wall time for a GPU. Memory is that of tensors in a training step, weights included.
"""

import argparse
import copy
import sys
import time
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import model_setup
from benchmarks.plain_models import PLAIN
from cogrel.models.network import Network
from cogrel.models.slots.autoencoder import SlotAutoencoder

CPU_BATCH = {"resnet50": 8, "clip-vit": 4, "rvit": 4, "gamr": 8, "ocra": 32, "esbn": 32}
"""Two for the slot models."""

SHORTEST_TIMING = 0.3


class Form(NamedTuple):
    network: Network
    train: Callable[[], None]
    infer: Callable[[], object]
    flush_denormals: bool


class TensorMemory(TorchDispatchMode):
    """Follows the bytes of the tensors made in its block. A kernel's own workspace is not seen."""

    def __init__(self) -> None:
        super().__init__()
        self.live: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self.now = self.peak = 0

    def release(self, size: int) -> None:
        self.now -= size

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        given = {id(x.untyped_storage()) for x in tree_leaves(args) if isinstance(x, Tensor)}
        for storage in (x.untyped_storage() for x in tree_leaves(result) if isinstance(x, Tensor)):
            if id(storage) not in given and storage not in self.live:
                self.live[storage] = storage.nbytes()
                self.now += storage.nbytes()
                weakref.finalize(storage, self.release, storage.nbytes())
        self.peak = max(self.peak, self.now)
        return result


def forms(name: str, arguments: argparse.Namespace, device: torch.device, size: int) -> tuple[Form, Form]:
    """Return the plain form and cogrel's, with equal weights."""
    plain = model_setup.build(name, arguments.task, tiny=arguments.tiny)
    fast = model_setup.to_channels_last(copy.deepcopy(plain), device)
    pixels, labels = model_setup.batch(plain.to(device), size, device)
    function = PLAIN[name]
    if name == "ocrabs":
        # As the published scripts run it: with the decoder, and with gradients through the frozen encoder.
        encoder: Any = plain.model.encoder
        function = partial(
            function, decoder=SlotAutoencoder(plain.task, **encoder.options).decoder.to(device)
        )
        encoder.requires_grad_(True)

    def plain_loss() -> Tensor:
        return function(plain.model, plain.preprocess(pixels.contiguous()), labels)[0]

    def mixed() -> torch.autocast:
        return torch.autocast(device.type, torch.bfloat16, enabled=arguments.bf16)

    def fast_loss() -> Tensor:
        with mixed():
            return fast.loss(pixels, labels)[0]

    def fast_answer() -> Tensor:
        with mixed():
            return fast_loss() if name == "slot-autoencoder" else fast(pixels)

    def form(network: Network, loss: Callable[[], Tensor], answer: Callable[[], Tensor]) -> Form:
        def train() -> None:
            network.train()
            loss().backward()
            network.zero_grad()

        @torch.no_grad()
        def infer() -> object:
            network.eval()
            return answer()

        return Form(network, train, infer, flush_denormals=network is fast)

    return form(plain, plain_loss, plain_loss), form(fast, fast_loss, fast_answer)


def clock(device: torch.device) -> float:
    if device.type == "cpu":
        return time.process_time()
    torch.get_device_module(device).synchronize()
    return time.perf_counter()


def seconds(step: Callable[[], object], device: torch.device) -> float:
    start, steps = clock(device), 0
    while (elapsed := clock(device) - start) < SHORTEST_TIMING or not steps:
        step()
        steps += 1
    return elapsed / steps


def peak_mebibytes(form: Form, device: torch.device) -> float:
    """Run one training step, which also warms the kernels up."""
    weights = sum(parameter.nbytes for parameter in form.network.parameters())
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        form.train()
        return (weights + torch.cuda.max_memory_allocated(device) - before) / 2**20
    with TensorMemory() as memory:
        form.train()
    return (weights + memory.peak) / 2**20


def main() -> None:
    parser = model_setup.parser(__doc__, device="cpu")
    parser.add_argument("--repeats", type=model_setup.count, default=2)
    parser.add_argument("--bf16", action="store_true", help="run cogrel's form in mixed precision")
    arguments = parser.parse_args()
    names, device = model_setup.start(arguments)
    rates = [f"{mode}: plain | cogrel | gain" for mode in ("train", "infer")]
    print(f"| model | batch | {' | '.join(rates)} | MiB: plain | cogrel |")
    print("|---|" + "--:|" * 9)
    for name in names:
        size = arguments.batch or (CPU_BATCH.get(name, 2) if device.type == "cpu" else 32)
        pair = forms(name, arguments, device, size)
        memory = [peak_mebibytes(form, device) for form in pair]
        train, infer = [0.0, 0.0], [0.0, 0.0]
        # The forms take turns, so that a change in the machine's load meets both.
        for _ in range(arguments.repeats):
            for i, form in enumerate(pair):
                torch.set_flush_denormal(form.flush_denormals)
                train[i] = max(train[i], size / seconds(form.train, device))
                infer[i] = max(infer[i], size / seconds(form.infer, device))
        rates = [f"{_rate(plain)} | {_rate(fast)} | {fast / plain:.1f}x" for plain, fast in (train, infer)]
        print(f"| {name} | {size} | {' | '.join(rates)} | {memory[0]:.0f} | {memory[1]:.0f} |", flush=True)


def _rate(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    main()
