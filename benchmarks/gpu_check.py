"""Check that each published model computes on a GPU what its plain form does on the CPU.

    python benchmarks/gpu_check.py [--model NAME]... [--compile]
    python benchmarks/gpu_check.py --device cpu --tiny

Needs torch, torchvision and timm, and no installation. Exits with 1 if any check fails. Differences are
relative, against float64, in evaluation mode, with fixed slot noise and TF32 off. On CUDA, the
training steps also fail if they wait for the device.
For rates and memory, run benchmarks/models.py --device cuda.
"""

import argparse
import copy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import model_setup
from benchmarks.plain_models import PLAIN
from cogrel.models.layers.slot_attention import fixed_slot_noise
from cogrel.models.network import Network

# Gradients are compared in float64 only: context normalisation magnifies their float32 rounding errors.
TOLERANCE = {
    torch.float64: {"loss": 1e-5, "logits": 1e-4, "gradients": 1e-3},
    torch.float32: {"loss": 1e-2, "logits": 2e-2},
}


def outcome(network: Network, loss: Tensor, logits: Tensor) -> dict[str, Tensor]:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    gradients = torch.cat([gradient.flatten() for gradient in torch.autograd.grad(loss, trained)])
    return {"loss": loss.detach().cpu(), "logits": logits.detach().cpu(), "gradients": gradients.cpu()}


@contextmanager
def no_waiting(device: torch.device) -> Iterator[None]:
    if device.type == "cuda":
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        if device.type == "cuda":
            torch.cuda.set_sync_debug_mode("default")


def check(name: str, arguments: argparse.Namespace, device: torch.device) -> Iterator[tuple[str, bool]]:
    """Yield a description of each check, and whether it passed."""
    plain = model_setup.build(name, arguments.task, tiny=arguments.tiny).eval().double()
    model_setup.wake_controller(plain)
    fast = model_setup.to_channels_last(copy.deepcopy(plain), device)
    loss = torch.compile(fast.loss) if arguments.compile else fast.loss
    pixels, labels = model_setup.batch(plain, arguments.batch or 2, torch.device("cpu"))
    with fixed_slot_noise(plain, 0):
        expected = outcome(plain, *PLAIN[name](plain.model, plain.preprocess(pixels.contiguous()), labels))
    pixels, labels = pixels.to(device), labels.to(device)
    for dtype, tolerances in TOLERANCE.items():
        with fixed_slot_noise(fast.to(dtype), 0):
            found = outcome(fast, *loss(pixels, labels))
        for key, tolerance in tolerances.items():
            difference = float((found[key] - expected[key]).norm() / expected[key].norm().clamp_min(1e-12))
            yield f"{str(dtype).removeprefix('torch.')} {key} {difference:.0e}", difference < tolerance

    for precision in ("float32", "bf16"):
        # The first step may wait while kernels are chosen or compiled.
        for guard in (torch.device("cpu"), device):
            fast.start_epoch(0)
            fast.zero_grad()
            with no_waiting(guard):
                with torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16"):
                    value = loss(pixels, labels)[0]
                value.backward()
            if device.type == "cpu":
                break
        results = [value, *(parameter.grad for parameter in fast.parameters() if parameter.requires_grad)]
        yield f"{precision} step", all(x is not None and bool(x.isfinite().all()) for x in results)


def main() -> None:
    parser = model_setup.parser(__doc__, device="cuda")
    parser.add_argument("--compile", action="store_true", help="check the models under torch.compile")
    arguments = parser.parse_args()
    names, device = model_setup.start(arguments)
    torch.backends.cudnn.allow_tf32 = False
    failed = False
    for name in names:
        results: list[tuple[str, bool]] = []
        try:
            results.extend(check(name, arguments, device))
        except RuntimeError as error:
            results.append((str(error).partition("\n")[0], False))
        failed |= not all(passed for _, passed in results)
        print(f"{name}:", "; ".join(f"{text} {'ok' if ok else 'FAILED'}" for text, ok in results), flush=True)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
