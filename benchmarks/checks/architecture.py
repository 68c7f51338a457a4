"""One architecture trains on the device, and computes there what it does on the CPU in float64.

Some untrained networks magnify rounding errors a thousandfold, so no one tolerance suits them all. Each is
also run on the CPU with errors of the device's size added to every layer, and may differ ten times as much.
"""

import copy
import dataclasses
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import xarray as xr
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim.optimizer import register_optimizer_step_pre_hook

import cogrel
from benchmarks import model_setup
from benchmarks.checks.bench import (
    CPU,
    FAILED,
    FAMILY,
    TEST_TRIALS,
    UNCLEAR,
    Bench,
    Line,
    Verdict,
    attempt,
    joined,
    relative,
    verdict,
)
from cogrel.models.catalogue import split_settings
from cogrel.models.layers.precision import without_tf32
from cogrel.models.layers.slot_attention import SlotAttention, fixed_slot_noise
from cogrel.models.network import Network
from cogrel.models.recipe import Recipe
from cogrel.models.slots.weights import load_slot_autoencoder
from cogrel.results.records import RunRecord
from cogrel.results.runs import RESPONSES, tests_of
from cogrel.studies.pretraining.design import SLOTS
from cogrel.training.device import describe_device, fast_arithmetic, seeded
from cogrel.training.replay import STEPS_BEFORE_RECORDING, can_replay
from cogrel.training.schedule import make_optimiser
from cogrel.training.step import Stepper

# The relative error of one layer's output.
_FLOAT32_ERROR, _TF32_ERROR = 2**-19, 2**-11
_MARGIN = 10
# A difference below the first always passes, and one above the second never does.
_PROBABILITY_LIMITS, _GRADIENT_LIMITS = (1e-4, 0.02), (1e-2, 0.25)
_REPLAY_LIMITS = 1e-4, 0.05
_BATCH_NORM_TOLERANCE, _UPDATE_TOLERANCE = 1e-2, 1e-3
_REPLAYS = 2


def check_architecture(bench: Bench, name: str) -> Iterator[Line]:
    with bench.logged(name) as folder:
        model = Trained(bench, name, folder)
        yield attempt("trains", model.trains)
        if name != model_setup.AUTOENCODER and model.run:
            yield attempt("probabilities", model.probabilities_agree)
        with fast_arithmetic():
            yield attempt("gradients", model.gradients_agree)
            if _uses_tf32(bench.device):
                with without_tf32():
                    yield attempt("gradients, no TF32", model.gradients_agree)
            if any(isinstance(module, _BatchNorm) for module in model.network.modules()):
                yield attempt("batch norm", model.batch_norms_agree)
            yield attempt("optimiser", model.updates_agree)
            yield attempt("bf16", model.steps_in_bf16)
            if can_replay(bench.device) and model_setup.card(name).cuda_graph:
                yield attempt("replay", model.replays_agree)


class Trained:
    """A model after a brief run. If that fails, the other checks use its initial weights."""

    def __init__(self, bench: Bench, name: str, folder: Path) -> None:
        self.bench, self.name, self.folder, self.device = bench, name, folder, bench.device
        self.settings = bench.settings(name)
        self.recipe = Recipe(**split_settings(self.settings)[0])
        self.run: RunRecord | None = None
        self.stored: Any = None

    @cached_property
    def network(self) -> Network:
        return self.stored or model_setup.build(self.name, self.bench.task, tiny=self.bench.tiny)

    @cached_property
    def trials(self) -> tuple[Tensor, Tensor]:
        task, shown = self.bench.task_of(self.name), self.network.presentation
        pairs = cogrel.dataset(task, FAMILY, n=TEST_TRIALS, presentation=shown)
        images, labels = zip(*(pairs[k] for k in range(TEST_TRIALS)), strict=True)
        # As the feed gives them, with channels last in memory.
        return torch.stack(images).movedim(-3, -1).contiguous().movedim(-1, -3), torch.tensor(labels)

    def trains(self) -> Verdict:
        with _first_weights() as first:
            if self.name == model_setup.AUTOENCODER:
                task, device = self.bench.task, str(self.device)
                cogrel.pretrain(task, FAMILY, out=self.folder, settings=self.settings, device=device)
                info = model_setup.build(self.name, task, tiny=True).task
                self.stored = Network(load_slot_autoencoder(self.folder / SLOTS, info), info)
            else:
                (self.run,) = self.bench.evaluate(self.name, self.folder, {})
                self.stored = cogrel.load_model(self.run.folder)
        last = [each.detach() for each in self.stored.parameters() if each.requires_grad]
        moved = sum(not torch.equal(before, after) for before, after in zip(first, last, strict=True))
        figure = f"{moved} of {len(last)} tensors changed"
        if not all(each.isfinite().all() for each in last):
            return FAILED, "its weights are not finite"
        if self.run and (training := self.run.training):
            if training.device != describe_device(self.device):
                return FAILED, f"it ran on {training.device}"
            figure += f"; {training.waiting_share:.0%} of the time waiting for data"
        return verdict(moved > 0), figure

    def probabilities_agree(self) -> Verdict:
        assert self.run
        if any(isinstance(module, SlotAttention) for module in self.network.modules()):
            # Devices draw different noise from one seed, so its stored responses cannot be repeated.
            found = self._probabilities(model_setup.placed(self.network, self.device))
        else:
            (test,) = tests_of(self.run)
            stored = xr.load_dataset(test.folder / RESPONSES, engine="h5netcdf")["probability"]
            found = torch.from_numpy(stored.to_numpy()).double()
        expected, rough = map(self._probabilities, (self._exact(), self._rough(self._exact())))
        return _judge(*(float((each - expected).abs().max()) for each in (found, rough)), _PROBABILITY_LIMITS)

    def gradients_agree(self) -> Verdict:
        found = self._gradients(model_setup.placed(self._awake, self.device), compiled=self.bench.compile)
        rough, expected = self._gradients(self._rough(self._exact(self._awake))), self._exact_gradients
        if not expected.any():
            return FAILED, "every gradient is zero on the CPU"
        return _judge(relative(found, expected), relative(rough, expected), _GRADIENT_LIMITS)

    def batch_norms_agree(self) -> Verdict:
        """Train each such layer alone, on its real input. Fifty in a row make any rounding error huge."""
        network, inputs = model_setup.placed(self.network, self.device).eval(), {}
        with ExitStack() as hooks, torch.no_grad():
            for layer in (each for each in network.modules() if isinstance(each, _BatchNorm)):
                note = layer.register_forward_pre_hook(lambda own, x: inputs.update({own: x[0].clone()}))
                hooks.enter_context(note)
            network(self.trials[0].to(self.device))
        differences = []
        for layer, x in inputs.items():
            exact = copy.deepcopy(layer).cpu().double(), x.cpu().double().contiguous()
            pull = torch.randn(x.shape, generator=torch.Generator().manual_seed(0))
            differences += map(relative, _both_passes(layer, x, pull), _both_passes(*exact, pull))
        return _within(float(torch.tensor(differences).max()), _BATCH_NORM_TOLERANCE)

    def updates_agree(self) -> Verdict:
        """Give the optimiser the same gradients on both. On CUDA it is fused, and minds their layout."""
        ours, theirs = model_setup.placed(self._awake, self.device), self._exact(self._awake)
        before = joined(_trainable(theirs))
        self._gradients(ours)
        for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            other.grad = None if own.grad is None else own.grad.cpu().double().contiguous()
        for network in (ours, theirs):
            # At a low rate, most of a step would be lost in rounding the weight.
            make_optimiser(network, dataclasses.replace(self.recipe, learning_rate=0.1)).step()
        difference = relative(*(joined(_trainable(network)) - before for network in (ours, theirs)))
        return _within(difference, _UPDATE_TOLERANCE)

    def steps_in_bf16(self) -> Verdict:
        network = model_setup.placed(self._awake, self.device)
        stepper = Stepper(network, dataclasses.replace(self.recipe, precision="bf16"), self.device)
        step = partial(stepper.accumulate, network.loss, *(each.to(self.device) for each in self.trials))
        network.start_epoch(0)
        loss = step()[0]
        results = [loss, *(each.grad for each in network.parameters() if each.grad is not None)]
        finite = all(bool(each.isfinite().all()) for each in results)
        figure = f"loss {float(loss):.3g}" if finite else "the loss or a gradient is not finite"
        if self.device.type == "cuda":
            figure += f"; a step waits for the device {_waits(step)} time(s)"
        return verdict(finite), figure

    def replays_agree(self) -> Verdict:
        """Some kernels add up in no fixed order, so two trainings with no replay set the tolerance."""
        torch.backends.cudnn.deterministic = True
        graph = torch.cuda.CUDAGraph
        with mock.patch.object(graph, "replay", autospec=True, side_effect=graph.replay) as replays:
            found, expected, again = (self._steps(cuda_graph) for cuda_graph in (True, False, False))
        if replays.call_count < _REPLAYS:
            return FAILED, f"only {replays.call_count} steps were replayed"
        return _judge(relative(found, expected), relative(again, expected), _REPLAY_LIMITS)

    def _steps(self, cuda_graph: bool) -> Tensor:
        """Return the gradients of steps in training mode, each with other pixels, labels and weights."""
        network = model_setup.placed(self._awake, self.device)
        network.cuda_graph = cuda_graph
        stepper, gradients = Stepper(network, self.recipe, self.device), list[Tensor]()
        pixels, labels = (each.to(self.device) for each in self.trials)
        with seeded(self.device, "replay"):
            network.start_epoch(0)
            # One more, since a model may change its mode in the first step.
            for number in range(1 + STEPS_BEFORE_RECORDING + _REPLAYS):
                moved = torch.empty_like(pixels).copy_(pixels.roll(number, -1))
                stepper.accumulate(network.loss, moved, labels.roll(number))
                if number > STEPS_BEFORE_RECORDING:
                    gradients.append(_gradient_of(network))
                with torch.no_grad():
                    for each in _trainable(network).values():
                        each *= 0.99
        return torch.cat(gradients)

    @cached_property
    def _awake(self) -> Network:
        """With biases and gains off their initial values, at which a gradient can be all rounding error."""
        network = copy.deepcopy(self.network)
        with seeded(CPU, "wake"), torch.no_grad():
            for each in network.parameters():
                if each.ndim == 1:
                    each += 0.02 * torch.randn_like(each)
        return network

    @cached_property
    def _exact_gradients(self) -> Tensor:
        return self._gradients(self._exact(self._awake))

    def _exact(self, network: Network | None = None) -> Network:
        exact = copy.deepcopy(network or self.network).double()
        for module in exact.modules():
            # Some models make float32 tensors of their own.
            if isinstance(module, nn.Linear | nn.Conv2d):
                module.register_forward_pre_hook(lambda _, inputs: inputs[0].double())
        return exact

    def _rough(self, network: Network) -> Network:
        """Make each layer of a network err as much as the device's arithmetic may."""
        generator = torch.Generator().manual_seed(0)

        def blurred(x: Tensor, error: float) -> Tensor:
            return x * (1 + error * torch.randn(x.shape, generator=generator).double())

        def blur_output(error: float, module: nn.Module, inputs: Any, output: Any) -> Any:
            return blurred(output, error) if isinstance(output, Tensor) else output

        for module in network.modules():
            if weights := list(module.parameters(recurse=False)):
                # A convolution's weights have four axes or more.
                coarse = _uses_tf32(self.device) and max(each.ndim for each in weights) > 3
                error = _TF32_ERROR if coarse else _FLOAT32_ERROR
                module.register_forward_hook(partial(blur_output, error))
                # An error in a weight is the same all over a blank canvas, so it does not average out.
                for each in weights:
                    each.data = blurred(each.data, error)
        return network

    def _probabilities(self, network: Network) -> Tensor:
        with torch.no_grad(), fixed_slot_noise(network.eval(), 0):
            return network(self.trials[0].to(_device_of(network))).cpu().double().softmax(1)

    def _gradients(self, network: Network, *, compiled: bool = False) -> Tensor:
        """Take a step in evaluation mode, which has no dropout and no batch statistics."""
        network.eval()
        device, loss = _device_of(network), torch.compile(network.loss) if compiled else network.loss
        with fixed_slot_noise(network, 0):
            Stepper(network, self.recipe, device).accumulate(loss, *(each.to(device) for each in self.trials))
        return _gradient_of(network)


def _gradient_of(network: Network) -> Tensor:
    weights = _trainable(network).items()
    return joined({name: torch.zeros_like(w) if w.grad is None else w.grad for name, w in weights})


def _both_passes(layer: nn.Module, x: Tensor, pull: Tensor) -> list[Tensor]:
    output = layer.train()(x.requires_grad_())
    # The gradient arrives in the output's own layout, as it does from a convolution.
    (gradient,) = torch.autograd.grad(output, x, torch.empty_like(output).copy_(pull))
    return [each.detach().cpu().double() for each in (output, gradient)]


def _within(difference: float, allowed: float) -> Verdict:
    return verdict(difference <= allowed), f"off by {difference:.1e}, of {allowed:.1e} allowed"


def _judge(difference: float, rounding: float, limits: tuple[float, float]) -> Verdict:
    explained = max(limits[0], _MARGIN * rounding)
    allowed = min(explained, limits[1])
    if allowed < difference <= explained:
        return UNCLEAR, f"off by {difference:.1e}, but rounding alone can give {rounding:.0e}"
    return _within(difference, allowed)


def _uses_tf32(device: torch.device) -> bool:
    return device.type == "cuda" and torch.backends.cudnn.conv.fp32_precision == "tf32"


def _device_of(network: Network) -> torch.device:
    return next(network.parameters()).device


def _trainable(network: Network) -> dict[str, Tensor]:
    return {name: each for name, each in network.named_parameters() if each.requires_grad}


@contextmanager
def _first_weights() -> Iterator[list[Tensor]]:
    """Yield a list that gets the weights from before the optimiser's first step."""
    first: list[Tensor] = []

    def note(optimiser: torch.optim.Optimizer, *_: Any) -> None:
        if not first:
            first.extend(each.detach().to(CPU, copy=True) for each in optimiser.param_groups[0]["params"])

    with register_optimizer_step_pre_hook(note):
        yield first


def _waits(step: Callable[[], object]) -> int:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(each.message) for each in caught)
