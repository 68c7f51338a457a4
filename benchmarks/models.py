"""Training rate, inference rate and peak memory of each model, beside its plain form, and compiled.

    python benchmarks/models.py [--model NAME]... [--device cuda] [--bf16] [--compile] [--workers N]

Without --workers this needs only torch, torchvision and timm, and no installation. The plain forms are those
of plain_models.py, in float32 and the default layout. A training step is the forward and backward pass from
uint8 pixels, without the optimiser. Rates are trials a second in the best repeat: process time on one thread
for a CPU, and synchronised wall time for a GPU. Memory is that of tensors in a training step, weights
included. Only training is compiled, as in `evaluate`. Models get ready side by side, and are timed in turn.
With COGREL_CUDA_GRAPHS=1, cogrel's training steps are replayed on CUDA, and the plain forms' are not.

Compiling every model will probably take longer than the time limit, so name a few or raise --minutes.
With --workers N it times N whole runs through `evaluate`, with one worker and with N.

Between runs on a CPU, the training gain varies from 16x to 20x for ocrabs, and from 2.5x to 3.3x for the
autoencoder. ocra gains 1.6x with --task rmts. gamr and esbn take 2% and 26% more memory than their plain
forms, and the others take the same or less. This script has not run on a GPU.
"""

import argparse
import statistics
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks import isolated, model_setup
from benchmarks.plain_models import PLAIN
from cogrel.models.network import Network, out_of_memory
from cogrel.models.slots.autoencoder import SlotAutoencoder
from cogrel.training.replay import STEPS_BEFORE_RECORDING, Replayer, can_replay

CPU_BATCH = {"resnet50": 8, "clip-vit": 4, "rvit": 4, "gamr": 8, "ocra": 32, "esbn": 32}
"""Two for the other models of full size."""
BATCH = 32

SHORTEST_TIMING = 0.3
FORMS = ("plain", "cogrel")


class Form(NamedTuple):
    network: Network
    train: Callable[[], object]
    infer: Callable[[], object]
    train_afresh: Callable[[], object]
    """A step that is not replayed, and so shows the memory that it takes."""


class Cell(NamedTuple):
    """One figure of one form: a rate for `train` or `infer`, or `MiB`. Text says why there is none."""

    form: str
    what: str
    value: float | str


Table = dict[tuple[str, bool, str, str], float | str]
"""By model, whether it is compiled, form, and what is measured."""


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


def batch_size(name: str, arguments: argparse.Namespace, device: torch.device) -> int:
    heavy = device.type == "cpu" and not model_setup.card(name).small_form_of
    return arguments.batch or (CPU_BATCH.get(name, 2) if heavy else BATCH)


def make_form(
    name: str, form: str, compiled: bool, arguments: argparse.Namespace, device: torch.device
) -> Form:
    """Both forms of a model get the same weights."""
    # Like the plain form, ocra stays in training mode.
    options = {"eval_after_first_batch": False} if name == "ocra" else {}
    network = model_setup.build(name, arguments.task, tiny=arguments.tiny, **options)
    network = network.to(device) if form == "plain" else model_setup.placed(network, device)
    pixels, labels = model_setup.batch(network, batch_size(name, arguments, device), device)
    loss = answer = plain_loss(name, network, device) if form == "plain" else network.loss
    if form == "cogrel" and name != model_setup.AUTOENCODER:
        answer = lambda pixels, _: network(pixels)  # noqa: E731
    if compiled:
        loss = torch.compile(loss, backend=arguments.backend)
    bf16 = arguments.bf16 and form == "cogrel"
    mixed = partial(torch.autocast, device.type, torch.bfloat16, enabled=bf16)
    replayer = Replayer(network) if form == "cogrel" and network.cuda_graph and can_replay(device) else None

    def step(pixels: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        with mixed():
            value = loss(pixels, labels)[0]
        value.backward()
        return value.detach(), labels

    def train(replayer: Replayer | None) -> None:
        torch.set_flush_denormal(form == "cogrel")
        network.train()
        if not (replayer and replayer.replay(step, "training", pixels, labels)):
            step(pixels, labels)
        network.zero_grad()

    def infer() -> object:
        torch.set_flush_denormal(form == "cogrel")
        network.eval()
        with torch.no_grad(), mixed():
            return answer(pixels, labels)

    return Form(network, partial(train, replayer), infer, partial(train, None))


def plain_loss(name: str, network: Network, device: torch.device) -> Callable[[Tensor, Tensor], Any]:
    function = PLAIN[name]
    if name == "ocrabs":
        # As the published scripts run it: with the decoder, and with gradients through the frozen encoder.
        encoder: Any = network.model.encoder
        decoder = SlotAutoencoder(network.task, **encoder.options).decoder.to(device)
        function = partial(function, decoder=decoder)
        encoder.requires_grad_(True)
    return lambda pixels, labels: function(network.model, network.preprocess(pixels.contiguous()), labels)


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
    """Run one training step."""
    weights = sum(parameter.nbytes for parameter in form.network.parameters())
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        form.train_afresh()
        return (weights + torch.cuda.max_memory_allocated(device) - before) / 2**20
    with TensorMemory() as memory:
        form.train_afresh()
    return (weights + memory.peak) / 2**20


def measure(name: str, compiled: bool, arguments: argparse.Namespace, device: torch.device) -> Iterator[Any]:
    """Yield a model's cells. A later one replaces an earlier one."""
    size, forms = batch_size(name, arguments, device), {}
    modes = ["train"] if compiled else ["train", "infer"]
    for kind in FORMS if name in PLAIN else FORMS[1:]:
        try:
            forms[kind] = make_form(name, kind, compiled, arguments, device)
            # The first steps choose, compile or record kernels.
            for mode in modes * (1 if device.type == "cpu" else STEPS_BEFORE_RECORDING + 2):
                getattr(forms[kind], mode)()
        except Exception as error:
            # It may yet fit, once it has the device to itself.
            if not (out_of_memory(error) and kind in forms):
                forms.pop(kind, None)
                yield Cell(kind, "train", isolated.first_line(error))
    if device.type == "cuda":
        with suppress(RuntimeError):
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
    yield isolated.ALONE
    best: dict[tuple[str, str], float] = {}
    # Following a CPU's tensors would undo the compiling.
    memory = ["MiB"] if device.type == "cuda" or not compiled else []
    # The forms take turns, so that a change in the machine's load meets both.
    for what in memory + modes * arguments.repeats:
        for kind, form in forms.items():
            try:
                if what == "MiB":
                    value = peak_mebibytes(form, device)
                else:
                    value = max(best.get((kind, what), 0), size / seconds(getattr(form, what), device))
                best[kind, what] = value
                yield Cell(kind, what, value)
            except Exception as error:
                form.network.zero_grad()
                yield Cell(kind, what, isolated.first_line(error))


def gain(plain: float | str | None, own: float | str | None) -> float | None:
    return own / plain if isinstance(plain, float) and isinstance(own, float) else None


def row(table: Table, name: str, compiled: bool) -> str:
    cells = []
    for what in ("train", "infer", "MiB"):
        pair = [table.get((name, compiled, form, what)) for form in FORMS]
        cells += map(_shown, pair)
        if what != "MiB":
            cells.append(f"{ratio:.1f}x" if (ratio := gain(*pair)) else "-")
    return " | ".join(cells)


def mean_gains(table: Table) -> Iterator[str]:
    """Yield the geometric mean of each kind of gain, over the models that have both rates."""
    for title, what, plain_compiled, compiled in (
        ("training", "train", False, False),
        ("inference", "infer", False, False),
        ("training, both forms compiled", "train", True, True),
        ("training, only cogrel's form compiled", "train", False, True),
    ):
        gains = [
            gain(
                table.get((name, plain_compiled, "plain", what)), table.get((name, compiled, "cogrel", what))
            )
            for name in PLAIN
        ]
        if found := list(filter(None, gains)):
            mean = statistics.geometric_mean(found)
            yield f"Geometric mean of the gains in {title}: {mean:.2f}x, over {len(found)} model(s)."


def _shown(value: float | str | None) -> str:
    if not isinstance(value, float):
        return "failed" if value else "-"
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    began, parser = time.monotonic(), model_setup.parser(__doc__, device="cpu")
    parser.add_argument("--repeats", type=model_setup.count, default=2)
    parser.add_argument("--bf16", action="store_true", help="run cogrel's form in mixed precision")
    parser.add_argument(
        "--compile", action=argparse.BooleanOptionalAction, help="add compiled rows; default: only on CUDA"
    )
    parser.add_argument("--backend", default="inductor", help="of torch.compile")
    parser.add_argument(
        "--workers", type=model_setup.count, metavar="N", help="in place of the table, time 1 and N workers"
    )
    parser.add_argument("--trials", type=model_setup.count, default=40_000, help="of a run, with --workers")
    arguments = parser.parse_args()
    names, device = model_setup.start(arguments)
    deadline = model_setup.deadline(arguments, device, began)
    if arguments.workers:
        from benchmarks import sharing

        sys.exit(sharing.report(names if arguments.model else ["ocra-small"], arguments, device, deadline))
    compiles = device.type == "cuda" if arguments.compile is None else arguments.compile
    rates = [f"{mode}: plain | cogrel | gain" for mode in ("train", "infer")]
    print(f"| model | batch | {' | '.join(rates)} | MiB: plain | cogrel |")
    print("|---|" + "--:|" * 9, flush=True)
    tasks = {
        (name, compiled): partial(measure, name, compiled, arguments, device)
        for compiled in (False, True)[: 1 + compiles]
        for name in names
    }
    table: Table = {}
    failures, late = [], []
    at_once = model_setup.at_once(arguments, device)
    for (name, compiled), item in isolated.run(tasks, device, at_once, deadline):
        title = f"{name}, compiled" if compiled else name
        if isinstance(item, Cell):
            table[name, compiled, item.form, item.what] = item.value
            if isinstance(item.value, str):
                failures.append(f"Failed: {title}, {item.form} form: {item.value}")
            continue
        if item.problem:
            failures.append(f"Failed: {title}: {item.problem}")
        if item.out_of_time:
            late.append(title)
        if any(key[:2] == (name, compiled) for key in table):
            size = batch_size(name, arguments, device)
            print(f"| {title} | {size} | {row(table, name, compiled)} |", flush=True)
    print("", *mean_gains(table), *dict.fromkeys(failures), sep="\n")
    if late:
        print(f"Not finished in the time allowed: {'; '.join(late)}. Raise --minutes, or name a --model.")
    sys.exit(int(bool(failures)))


if __name__ == "__main__":
    main()
