"""The house style of figures."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from cogrel._support.files import atomic
from cogrel.specs.colour import PALETTE

# The last is yellow, which is too pale for a line.
COLOURS = PALETTE[:-1]
MARKERS = "osD^vP<X>*"
_NOTE_LINE = 0.118
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure in the house style, and save it as PNG and PDF. Users' text is never read as maths."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Figure(figsize=(width, height), layout="constrained")
        yield canvas
        for target in (path, path.with_suffix(".pdf")):
            with atomic(target) as partial:
                canvas.savefig(partial, dpi=150)


def footnote(notes: Iterable[str], width: float) -> tuple[str, float]:
    """Wrap notes to a figure's width, and return them with the height that they need, in inches."""
    lines = [line for note in notes for line in textwrap.wrap(note, int(17.5 * width), max_lines=14)]
    return "\n".join(lines), _NOTE_LINE * len(lines) + 0.1


def sign(canvas: Figure, text: str) -> None:
    canvas.supxlabel(text, fontsize=7, x=0.01, ha="left")


def wrapped(name: str, width: int) -> str:
    """Break a label into lines. Only one of more than four lines is shortened."""
    return textwrap.fill(short(name, 4 * width), width)


def short(text: str, limit: int = 44) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2) :]}"
