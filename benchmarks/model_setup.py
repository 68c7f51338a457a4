"""What the model benchmark and the GPU check share: the models, a batch, and their common arguments."""

import argparse
import copy
import importlib.util
import inspect
import math
import pkgutil
import platform
import sys
from typing import Any

import torch
from torch import Tensor

from benchmarks import isolated
from benchmarks.plain_models import PLAIN
from cogrel.models import catalogue
from cogrel.models.contract import TaskInfo
from cogrel.models.network import Network
from cogrel.models.slots.base import SlotModel
from cogrel.training.device import to_device

OBJECTS = {"mts": 3, "sd": 2, "sosd": 4, "rmts": 6}
AUTOENCODER, CHOICE_TASK = "slot-autoencoder", "art/dist3"
MODELS = list(dict.fromkeys([*PLAIN, *(n for n, c in catalogue.cards().items() if c.section("tiny", ""))]))
"""All that can be trained with nothing to download. Those with a plain form are first."""
_BYTES_A_JOB = 9 * 2**30


def card(name: str) -> catalogue.Card:
    """Return the card of a model, or of the slot autoencoder."""
    return catalogue.read_card(name if name in catalogue.cards() else f"pretraining/{name}")


def fills_in_a_choice(name: str) -> bool:
    return getattr(pkgutil.resolve_name(card(name).source), "presentation", "") == "aligned-choices"


def settings(name: str, task: str, *, tiny: bool) -> dict[str, Any]:
    """Return a model's flat settings at the quick scale, with random weights."""
    constructor = pkgutil.resolve_name(card(name).source)
    task = CHOICE_TASK if fills_in_a_choice(name) else task
    found = card(name).settings(task, "quick")
    # A card that takes a library's model by name has one only in its tiny form.
    if tiny or card(name).argument:
        found |= card(name).section("tiny", task)
    if "pretrained" in inspect.signature(constructor).parameters or issubclass(constructor, SlotModel):
        found["model.pretrained"] = False
    return found


def build(name: str, task: str, *, tiny: bool = False, **options: Any) -> Network:
    """Return a model with seeded random weights."""
    constructor = pkgutil.resolve_name(card(name).source)
    options = catalogue.split_settings(settings(name, task, tiny=tiny))[1] | options
    info = TaskInfo(name=task, n_answers=2, n_objects=OBJECTS[task])
    if fills_in_a_choice(name):
        info = TaskInfo(name=CHOICE_TASK, n_answers=4, n_objects=9, image_per_choice=True)
    torch.manual_seed(0)
    return Network(constructor(info, **options), info, cuda_graph=card(name).cuda_graph)


def batch(network: Network, size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return uint8 pixels and labels."""
    return network.example_pixels(size).to(device), torch.arange(size, device=device) % 2


def placed(network: Network, device: torch.device) -> Network:
    """Return a copy of a network, on a device as the training loop puts it there."""
    to_device(network := copy.deepcopy(network), device)
    return network


def parser(description: str | None, device: str) -> argparse.ArgumentParser:
    """Return the arguments that both scripts take."""
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    arguments.add_argument(
        "--model", action="append", choices=MODELS, metavar="NAME", help="repeatable; default: all"
    )
    arguments.add_argument("--task", choices=list(OBJECTS), default="sd")
    arguments.add_argument("--device", default=device)
    arguments.add_argument("--batch", type=count, help="trials in a batch")
    arguments.add_argument("--tiny", action="store_true", help="use the tiny networks that the tests use")
    arguments.add_argument("--jobs", type=count, help="models under way at once; default: what a GPU holds")
    arguments.add_argument("--minutes", type=float, help="time limit; default: 7.5 on a GPU, none on a CPU")
    return arguments


def deadline(arguments: argparse.Namespace, device: torch.device, began: float) -> float:
    """Return when to stop, by `time.monotonic`."""
    usual = math.inf if device.type == "cpu" else 7.5
    return began + 60 * (usual if arguments.minutes is None else arguments.minutes)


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
    names = list(dict.fromkeys(arguments.model or MODELS))
    if "clip-vit" in names and importlib.util.find_spec("open_clip") is None:
        print("clip-vit is left out: it needs open_clip_torch.")
        names.remove("clip-vit")
    sys.stdout.flush()
    return names, device


def at_once(arguments: argparse.Namespace, device: torch.device) -> int:
    """Return how many models to have under way. Most of their time goes on the CPU's work."""
    if arguments.jobs or device.type != "cuda":
        return arguments.jobs or 1
    return max(1, min(isolated.cores() // 2, torch.cuda.mem_get_info(device)[0] // _BYTES_A_JOB))
