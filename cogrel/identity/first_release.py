"""How the first release keyed a model of the user's. It only recognises old runs, and must not change."""

import hashlib
import inspect
from typing import Any

import torch
from torch import nn


def first_release_digest(model: Any, origin: str) -> str:
    """`origin` is the digest of the file that the model was named by, if any."""
    fingerprint = hashlib.sha256(
        (origin + _code(type(model) if isinstance(model, nn.Module) else model)).encode()
    )
    if isinstance(model, nn.Module):
        plain = [
            (k, v) for k, v in vars(model).items() if isinstance(v, int | float | str) and k != "training"
        ]
        fingerprint.update(repr((model, plain, getattr(model, "preprocessing", None))).encode())
        fingerprint.update(bytes(parameter.requires_grad for parameter in model.parameters()))
        for value in model.state_dict().values():
            if isinstance(value, torch.Tensor) and not nn.parameter.is_lazy(value):
                fingerprint.update(value.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return fingerprint.hexdigest()


def _code(definition: Any) -> str:
    """Return text that changes when a class or function is edited, even in a notebook."""
    module = inspect.getmodule(definition)
    try:
        # A script also holds the call to `evaluate`, and editing that must not outdate its runs.
        return inspect.getsource(definition if module is None or module.__name__ == "__main__" else module)
    except (OSError, TypeError):
        members = vars(definition).values() if inspect.isclass(definition) else [definition]
        codes = [member.__code__ for member in members if inspect.isfunction(member)]
        parts = [(c.co_code, c.co_names, [k for k in c.co_consts if not inspect.iscode(k)]) for c in codes]
        return repr(parts or definition)
