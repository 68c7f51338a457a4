"""Messages and progress, on standard error."""

import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

_LOG_INTERVAL = 30
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_logs: list[Path] = []


def say(message: str) -> None:
    """Print a message to standard error and to any open logs. It is never read as Rich markup."""
    if _console.is_terminal or _console.is_jupyter:
        _console.print(message)
    else:
        print(message, file=sys.stderr, flush=True)
    for path in _logs:
        append_to_log(path, message)


def append_to_log(path: Path, message: str) -> None:
    """Add a line to a log file. A failure to write is ignored, so that it cannot stop a run."""
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            print(message, file=file)


@contextmanager
def logged(path: Path) -> Iterator[None]:
    """Copy every message to a file."""
    _logs.append(path)
    try:
        yield
    finally:
        _logs.remove(path)


def plain_table(table: Table) -> str:
    """Return a table as text, with nothing in it read as markup."""
    text = io.StringIO()
    Console(file=text, width=1000, markup=False, highlight=False, emoji=False, color_system=None).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines() if line.strip())


def size(n_bytes: float) -> str:
    """Format a number of bytes, as in "2.5 MB" or "340 GB"."""
    for unit, length in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if n_bytes >= length or unit == "kB":
            break
    return f"{n_bytes / length:.1f} {unit}" if n_bytes < 10 * length else f"{n_bytes / length:.0f} {unit}"


def duration(seconds: float) -> str:
    """Round a duration to the unit that a person would use."""
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    if seconds < 100 * 60:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} h" if seconds < 72 * 3600 else f"{seconds / 86_400:.1f} days"


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a progress bar. With no terminal, a line is printed every 30 s."""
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
