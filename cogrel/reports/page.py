"""The parts that a page is made of, and their HTML. All text is escaped by the template."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from cogrel import __version__
from cogrel._support.files import slug

# Text in a figure: its height in the PNG (7 points at 150 dpi), and the least that may be shown.
_FIGURE_TEXT, _LEAST_PIXELS, _LEAST_POINTS = 14.6, 11, 5.8
UPRIGHT_TEXT = 18.75
"""The same height in the figures that are drawn for a phone, whose text is all 9 points."""
_SHEETS = {"upright": (7.1, 9.2), "sideways": (9.8, 6.3)}
"""The room for a figure, in inches, on both A4 and US Letter."""
_CHARACTERS = {"phone": 47, "paper": 108, "desktop": 140}
"""How wide a table can be. A wider one is laid out there as a card for each row."""
_INTERVAL = re.compile(r"(\[-?\d+\.\d+, -?\d+\.\d+\])")
_LONGEST_WORD = 18


@dataclass(frozen=True)
class Text:
    """A paragraph, a "warning", a "heading" or a "finding", which has a `topic`."""

    text: str
    kind: str = "paragraph"
    topic: str = ""


@dataclass(frozen=True)
class Picture:
    """An embedded PNG. It is shown between `least_width` and `width` CSS pixels wide."""

    uri: str
    width: int
    least_width: int
    sheet: str
    """How it is printed: "upright", "sideways", or "too-large" if its text would be too small."""
    caption: str
    file: str
    kind = "picture"


@dataclass(frozen=True)
class Grid:
    """A table, whose first row holds the headings."""

    caption: str
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool] = ()
    folded: bool = False
    printed: bool = True
    kind = "grid"

    @property
    def too_wide_for(self) -> list[str]:
        width = sum(2 + max(map(_unbroken, column)) for column in zip(*self.rows, strict=True))
        return [medium for medium, most in _CHARACTERS.items() if width > most]


@dataclass(frozen=True)
class Beside:
    """Some blocks with a narrow picture, which is beside them where there is room."""

    blocks: Sequence[Text | Grid]
    picture: Picture
    picture_first: bool = False
    kind = "beside"


Block = Text | Picture | Grid | Beside


def _unbroken(cell: str) -> int:
    """Return how many characters of a cell must fit on one line."""
    if interval := _INTERVAL.search(cell):
        # It is set in smaller type, and its punctuation is narrow.
        return len(interval[0]) - 3
    longest = max(map(len, re.split(r"[\s-]", cell)))
    # Prose in a column as narrow as its longest word would be unreadable.
    return min(_LONGEST_WORD, max(longest, len(cell) // 4))


def _has_long_word(cell: str) -> bool:
    return any(len(word) > _LONGEST_WORD for word in cell.split())


def warning(text: str) -> Text:
    return Text(text, "warning")


def heading(text: str) -> Text:
    return Text(text, "heading")


def picture(path: Path, caption: str, root: Path, *, text_height: float = _FIGURE_TEXT) -> Picture:
    """Embed a PNG that lies under `root`. `text_height` is the size of its smallest text, in its pixels."""
    with Image.open(path) as image:
        width, height = image.size
    most_dpi = text_height * 72 / _LEAST_POINTS
    fits = (name for name, (x, y) in _SHEETS.items() if max(width / x, height / y) <= most_dpi)
    uri = "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
    shown, least = (round(width * pixels / text_height) for pixels in (13, _LEAST_PIXELS))
    return Picture(uri, shown, least, next(fits, "too-large"), caption, path.relative_to(root).as_posix())


def drawn_picture(drawn: Mapping[str, Path], name: str, caption: str) -> list[Picture]:
    """Embed one of a comparison's figures, if it was drawn."""
    return [picture(drawn[name], caption, drawn[name].parents[1])] if name in drawn else []


def _without_repeats(sections: Mapping[str, Sequence[Block]]) -> dict[str, list[Block]]:
    """Keep a warning only where it is first given, and drop the sections that are then empty."""
    said, kept = "", {}
    for name, blocks in sections.items():
        own = []
        for block in blocks:
            if isinstance(block, Text) and block.kind == "warning" and block.text in said:
                continue
            parts = block.blocks if isinstance(block, Beside) else [block]
            said += "".join(part.text for part in parts if isinstance(part, Text))
            own.append(block)
        if own:
            kept[name] = own
    return kept


def render(title: str, overview: str, sections: Mapping[str, Sequence[Block]]) -> str:
    environment = Environment(
        loader=PackageLoader("cogrel.reports", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "slug": slug,
        "around_intervals": _INTERVAL.split,
        "has_long_word": _has_long_word,
        "version": __version__,
    }
    template = environment.get_template("report.html")
    return template.render(title=title, overview=overview, sections=_without_repeats(sections))
