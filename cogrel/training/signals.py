"""Holding back a request to stop until training has been saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Ctrl-C, a polite kill, a closed terminal, and Slurm's warning that time is nearly up.
_STOPS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR2") if hasattr(signal, n)]


class Held:
    """Signals that have arrived, and the handlers that they were meant for."""

    def __init__(self) -> None:
        self.arrived: list[int] = []
        self._handlers: dict[int, Any] = {}

    def hold(self) -> None:
        for number in _STOPS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (None, signal.SIG_IGN):
                self._handlers[number] = signal.signal(number, self._note)

    def release(self) -> None:
        """Let each signal do what it would have done, which is usually to end the process."""
        while self._handlers:
            signal.signal(*self._handlers.popitem())
        arrived, self.arrived = self.arrived, []
        for number in dict.fromkeys(arrived):
            signal.raise_signal(number)

    def _note(self, number: int, frame: object) -> None:
        self.arrived.append(number)
        if self.arrived.count(signal.SIGINT) > 1:
            self.release()


@contextmanager
def held_signals() -> Iterator[Held]:
    """Hold signals until the block ends or releases them. A second Ctrl-C is not held."""
    held = Held()
    held.hold()
    try:
        yield held
    finally:
        held.release()
