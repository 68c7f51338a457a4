"""What the model benchmark and the GPU check share: the models, a batch, and their common arguments."""

import argparse
import importlib.util
import inspect
import pkgutil
import platform
import sys
from typing import Any

import torch
from torch import Tensor

from benchmarks.plain_models import PLAIN
from cogrel.models import catalogue
from cogrel.models.contract import TaskInfo
from cogrel.models.network import Network
from cogrel.models.slots.base import SlotModel

OBJECTS = {"mts": 3, "sd": 2, "sosd": 4, "rmts": 6}


def card(name: str) -> catalogue.Card:
    """Return the card of a model, or of the slot autoencoder."""
    return catalogue.read_card(name if name in catalogue.cards() else f"pretraining/{name}")


def build(name: str, task: str, *, tiny: bool = False, **options: Any) -> Network:
    """Return a model with seeded random weights."""
    constructor = pkgutil.resolve_name(card(name).source)
    if tiny:
        options = catalogue.split_settings(card(name).section("tiny", task))[1] | options
    if "pretrained" in inspect.signature(constructor).parameters or issubclass(constructor, SlotModel):
        options["pretrained"] = False
    info = TaskInfo(name=task, n_answers=2, n_objects=OBJECTS[task])
    torch.manual_seed(0)
    return Network(constructor(info, **options), info)


def batch(network: Network, size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return uint8 pixels and labels."""
    return network.example_pixels(size).to(device), torch.arange(size, device=device) % 2


def to_channels_last(network: Network, device: torch.device) -> Network:
    """Place a network as the training loop does."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


@torch.no_grad()
def wake_controller(network: Network) -> None:
    """Move GAMR and ESBN off their initial state, where the output is rounding noise or nothing."""
    for name, parameter in network.named_parameters():
        if name.endswith("controller.norm.bias"):
            parameter.normal_(std=1e-3)
        elif name.endswith("controller.lstm.bias_ih"):
            parameter.normal_(std=0.1)


def parser(description: str | None, device: str) -> argparse.ArgumentParser:
    """Return the arguments that both scripts take."""
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    arguments.add_argument("--model", action="append", choices=list(PLAIN), help="repeatable; default: all")
    arguments.add_argument("--task", choices=list(OBJECTS), default="sd")
    arguments.add_argument("--device", default=device)
    arguments.add_argument("--batch", type=count, help="trials in a batch")
    arguments.add_argument("--tiny", action="store_true", help="use the small forms that the tests use")
    return arguments


def count(text: str) -> int:
    """Parse a positive integer."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def start(arguments: argparse.Namespace) -> tuple[list[str], torch.device]:
    """Print the machine, and return the models that can run on it and the device."""
    try:
        device = torch.empty(0, device=arguments.device).device
    except (RuntimeError, AssertionError):
        print(f"The device '{arguments.device}' is not available. Try --device cpu.", file=sys.stderr)
        sys.exit(2)
    if device.type == "cpu":
        torch.set_num_threads(1)
        machine = f"one thread of {platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"
    else:
        machine = torch.cuda.get_device_name(device) if device.type == "cuda" else str(device)
    print(f"torch {torch.__version__} on {machine}; task {arguments.task}; random weights")
    names = arguments.model or list(PLAIN)
    if "clip-vit" in names and importlib.util.find_spec("open_clip") is None:
        print("clip-vit is left out: it needs open_clip_torch.")
        names.remove("clip-vit")
    return names, device
