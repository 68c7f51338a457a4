"""Taking a step to another process, on this machine or on a node."""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cogrel.studies.steps import Step


def pack(step: "Step") -> bytes:
    """Return a step with its specs and the user's own code as they are now, so that edits cannot reach it."""
    import cloudpickle

    from cogrel._errors import CogrelError

    for name, module in list(sys.modules.items()):
        if name.startswith("_cogrel_user_"):
            cloudpickle.register_pickle_by_value(module)
    try:
        whole = cloudpickle.dumps(step)
    except Exception as error:  # Pickling runs the user's own code, which may raise anything.
        raise CogrelError(
            f"{step.title} cannot be sent to another process ({error}). Keep open files and the like out of "
            "the model and its file's globals, or use one local worker."
        ) from error
    return pickle.dumps((os.getcwd(), sys.path, whole))  # noqa: PTH109


def unpack(packed: bytes) -> "Step":
    folder, path, whole = pickle.loads(packed)
    os.chdir(folder)
    sys.path += [entry for entry in path if entry not in sys.path]
    return pickle.loads(whole)


def _stop_with_parent() -> None:
    """The parent closes the pipe to stop this process, and so does its death."""
    while os.read(0, 1):
        pass
    signal.raise_signal(signal.SIGINT)


def _main(device: str, sharers: str, length: str) -> None:
    packed = sys.stdin.buffer.read(int(length))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        from cogrel.studies.steps import perform

        perform(unpack(packed), device, sharers=int(sharers))


if __name__ == "__main__":
    _main(*sys.argv[1:])
