"""Recording a training step as a CUDA graph, and replaying it.

A step of a recurrent or small network is very many brief kernels, which Python launches one by one. A replay
launches the same kernels all at once. It runs no Python, so it suits only a network whose Python does the
same for every batch: see `Card.cuda_graph`.
"""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cogrel._support.errors import CogrelError
from cogrel.models.network import out_of_memory

Step = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

SWITCH = "COGREL_CUDA_GRAPHS"
STEPS_BEFORE_RECORDING = 2
"""The first steps choose kernels and make workspaces, which cannot be recorded."""
_PLAIN = (bool, int, float)


def plain_attributes(network: nn.Module) -> dict[str, dict[str, Any]]:
    """Return what each layer keeps outside its tensors, such as whether it is training, or the epoch."""
    return {
        name: {key: value for key, value in vars(module).items() if type(value) in _PLAIN}
        for name, module in network.named_modules()
    }


def can_replay(device: torch.device) -> bool:
    """It must be asked for, since it has not yet been checked on a real GPU."""
    return device.type == "cuda" and os.environ.get(SWITCH) == "1"


class _Recording(NamedTuple):
    """A graph, and the tensors that it reads and writes."""

    situation: tuple[Any, ...]
    graph: Any
    batch: tuple[Tensor, Tensor]
    results: tuple[Tensor, Tensor]
    gradients: list[tuple[nn.Parameter, Tensor | None]]


class Replayer:
    """Keeps a recording of the step that comes again and again. Any other step is left to the caller."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._recording: _Recording | None = None
        self._latest: tuple[Any, ...] = ()
        self._repeats = 0

    def replay(
        self, step: Step, kind: object, inputs: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor] | None:
        """Do `step`, with the gradients that it leaves, or return None. Steps of one `kind` are alike."""
        layouts = [(each.shape, each.stride(), each.dtype) for each in (inputs, labels)]
        situation = kind, layouts, plain_attributes(self._network)
        self._repeats = self._repeats + 1 if situation == self._latest else 0
        self._latest = situation
        if not (self._recording and self._recording.situation == situation):
            if self._repeats < STEPS_BEFORE_RECORDING:
                return None
            # The old recording's memory is freed first.
            self._recording = None
            self._recording = self._record(step, situation, (inputs.clone(), labels.clone()))
        recording = self._recording
        for own, given in zip(recording.batch, (inputs, labels), strict=True):
            own.copy_(given)
        recording.graph.replay()
        for parameter, gradient in recording.gradients:
            parameter.grad = gradient
        loss, logits = recording.results
        return loss.clone(), logits.clone()

    def _record(self, step: Step, situation: tuple[Any, ...], batch: tuple[Tensor, Tensor]) -> _Recording:
        """Nothing is computed here. With no gradients to add to, each replay writes them afresh."""
        self._network.zero_grad()
        graph, device = torch.cuda.CUDAGraph(), batch[0].device
        try:
            # Torch's own stream for this stays on the first GPU that used it. The feed's threads go on.
            with torch.cuda.graph(graph, stream=torch.cuda.Stream(device), capture_error_mode="thread_local"):
                results = step(*batch)
        except RuntimeError as error:
            if out_of_memory(error):
                raise
            raise CogrelError(
                f"A training step could not be recorded as a CUDA graph: {str(error).splitlines()[0]} "
                f"Set the environment variable {SWITCH}=0, and run the same command again."
            ) from error
        gradients = [(each, each.grad) for each in self._network.parameters()]
        return _Recording(situation, graph, batch, results, gradients)
