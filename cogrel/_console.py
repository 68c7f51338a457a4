"""Messages and progress, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_LOG_INTERVAL = 30
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    """Print a message as it is: nothing in it is read as markup."""
    if _console.is_terminal or _console.is_jupyter:
        _console.print(message)
    else:
        print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """Round a duration to the unit that a person would use."""
    for unit, length, limit in (("s", 1, 100), ("min", 60, 100), ("h", 3600, 72)):
        if seconds < length * limit:
            return f"{max(1, round(seconds / length))} {unit}" if unit != "h" else f"{seconds / length:.1f} h"
    return f"{seconds / 86_400:.1f} days"


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar with the time left. A log file gets a line now and then."""
    if _console.is_terminal or _console.is_jupyter:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        with Progress(*columns, TimeRemainingColumn(), console=_console, transient=True) as bar:
            task = bar.add_task(description, total=total)
            yield lambda steps: bar.advance(task, steps)
        return

    start = reported = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, reported
        done += steps
        if 0 < done < total and (now := time.monotonic()) - reported > _LOG_INTERVAL:
            reported = now
            say(f"{description}: {done / total:.0%}, {duration((now - start) * (total / done - 1))} left")

    yield advance
