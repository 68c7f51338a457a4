"""Packing a job for another process or a Slurm node. Run as a program, this does one packed job."""

import importlib.abc
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import cloudpickle

from cogrel._support.errors import CogrelError
from cogrel._support.plugins import USERS, module_name
from cogrel.identity.inventory import Inventory

if TYPE_CHECKING:
    from cogrel.studies.execution.jobs import Job


class Packer(importlib.abc.Loader):
    """Pickles jobs with the user's Python files as they are now, so that later edits cannot change them."""

    def __init__(self) -> None:
        self._sources: dict[str, tuple[str, bytes]] = {}
        for name, module in list(sys.modules.items()):
            if name.startswith(USERS):
                path = Path(module.__file__ or "")
                if path.is_file() and module_name(path) == name:
                    self._sources[name] = str(path), path.read_bytes()
                else:
                    cloudpickle.register_pickle_by_value(module)
            elif _is_users_file(name, module):
                self._sources[name] = str(module.__file__), Path(str(module.__file__)).read_bytes()

    def pack(self, job: "Job") -> bytes:
        try:
            whole = cloudpickle.dumps(job)
        except Exception as error:  # Pickling runs the user's own code, which may raise anything.
            raise CogrelError(
                f"{job.title} cannot be sent to another process ({error}). Give the model as file.py:Name, "
                "or use one local worker."
            ) from error
        return cloudpickle.dumps((str(Path.cwd()), sys.path, self._sources, whole))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._sources else None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__, source = self._sources[module.__name__]
        exec(compile(source, module.__file__, "exec"), vars(module))

    @classmethod
    def unpack(cls, packed: bytes) -> "Job":
        packer = cls()
        folder, path, packer._sources, whole = pickle.loads(packed)
        os.chdir(folder)
        sys.path += [entry for entry in path if entry not in sys.path]
        sys.meta_path.insert(0, packer)
        return pickle.loads(whole)


def _is_users_file(name: str, module: ModuleType) -> bool:
    """Whether it is one that a model or plug-in may import. A package's own file is read from disk."""
    file = str(getattr(module, "__dict__", {}).get("__file__"))
    plain = file.endswith(f"{name.rpartition('.')[2]}.py") and not name.startswith("__")
    return plain and Inventory().is_users(module) and Path(file).is_file()


def stop_with_parent() -> None:
    """Interrupt this process when its standard input closes, as it does if the parent says stop, or dies."""
    # On Windows, importing numpy hangs while a thread waits on standard input. So the pipe is moved away.
    pipe, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)

    def wait() -> None:
        while os.read(pipe, 1):
            pass
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=wait, daemon=True).start()


def _main(device: str, sharers: str, length: str) -> None:
    packed = sys.stdin.buffer.read(int(length))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        stop_with_parent()
        from cogrel.studies.execution.jobs import perform
        from cogrel.training.step import shared_by

        with shared_by(int(sharers), device):
            perform(Packer.unpack(packed), device, sharers=int(sharers))


if __name__ == "__main__":
    _main(*sys.argv[1:])
