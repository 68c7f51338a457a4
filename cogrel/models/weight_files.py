"""Reading pretrained weights without running code, and checking that they fit."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Literal

import torch
from safetensors import safe_open
from torch import Tensor, nn

from cogrel._support.errors import PREPARE, CogrelError
from cogrel.models.hub import asking_the_hub, note_fetched

RANDOM = "pass `--set model.pretrained=false` to start from random weights"

Source = Literal["hub", "torch"] | None
"""The Hugging Face hub, torch's own downloads, or None if nothing is to be fetched after all."""

_WRAPPERS = ("slot_model_state_dict", "state_dict")


def read_weights(path: str | Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the tensors of a safetensors or PyTorch file, and its metadata."""
    try:
        with (path := Path(path).expanduser()).open("rb") as file:
            is_safetensors = file.read(9).endswith(b"{")
    except OSError as error:
        raise CogrelError(f"{path}: cannot be read ({error.strerror}). Give a file of weights.") from None
    # pip sees to this, but a cluster's own torch may be older. See CVE-2025-32434 and CVE-2026-24747.
    if not is_safetensors and torch.__version__ < "2.10":
        raise CogrelError(
            f"{path}: could run code if torch {torch.__version__} opened it. "
            "Upgrade torch to 2.10 or later, or give a safetensors file."
        )
    metadata: dict[str, str] = {}
    try:
        if is_safetensors:
            with safe_open(path, "pt") as stored:
                metadata = stored.metadata() or {}
                content = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        else:
            with warnings.catch_warnings(action="ignore"):
                content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # A damaged file can make either reader raise almost anything.
        raise CogrelError(
            f"{path}: is damaged, or holds more than tensors and plain values. cogrel never runs code from "
            "a weights file. Fetch it again, or save its state dict as safetensors."
        ) from None
    state = content if isinstance(content, Mapping) else {}
    state = next((state[key] for key in _WRAPPERS if isinstance(state.get(key), Mapping)), state)
    tensors = {str(k).removeprefix("module."): v for k, v in state.items() if isinstance(v, Tensor)}
    if not tensors:
        raise CogrelError(f"{path}: holds no weights. Give a file with a model's state dict.")
    return tensors, metadata


def load_weights(module: nn.Module, state: Mapping[str, Tensor], origin: object, expected: str) -> None:
    """Copy `state` into `module`, or say what does not fit. `expected` names the right kind of weights."""
    own = module.state_dict()
    # Older checkpoints do not count batch norm's batches.
    state = {name: value for name, value in own.items() if name.endswith("num_batches_tracked")} | dict(state)
    faults = [f"'{name}' is missing" for name in own if name not in state]
    for name, value in state.items():
        if name not in own:
            faults.append(f"'{name}' has no place in the model")
        elif value.shape != own[name].shape:
            faults.append(f"'{name}' has shape {tuple(value.shape)}, not {tuple(own[name].shape)}")
        elif not value.isfinite().all():
            faults.append(f"'{name}' is not finite")
    if faults:
        more = f", and {len(faults) - 1} more do not fit" if len(faults) > 1 else ""
        raise CogrelError(
            f"{origin}: {faults[0]}{more}. Give the weights of {expected} with the model's options "
            f"to match, or {RANDOM}."
        )
    module.load_state_dict(state)


@contextmanager
def downloading(what: str, remedy: str, source: Source = "hub") -> Iterator[None]:
    """Turn any failure of a download into advice, and keep its progress off standard output."""
    try:
        with redirect_stdout(sys.stderr), asking_the_hub() if source == "hub" else nullcontext():
            yield
    except CogrelError:
        raise
    except Exception as error:  # Each hub client has its own exceptions.
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise CogrelError(
            f"Could not download {what} ({reason}). {remedy}, or {RANDOM}. "
            f"If this machine has no network, first {PREPARE} one."
        ) from error
    if source:
        note_fetched(what, Path(torch.hub.get_dir()) if source == "torch" else None)
