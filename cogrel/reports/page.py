"""The parts that a page is made of, and their HTML. All text is escaped by the template."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from cogrel import __version__
from cogrel._support.files import slug
from cogrel.analysis.comparative.tables import Findings
from cogrel.analysis.stats.output import Statistics, laid_out

_SIGNATURE = b'<meta name="generator" content="cogrel '
_LONG_TABLE = 30


@dataclass(frozen=True)
class Text:
    """A paragraph, a "warning" or a "heading"."""

    text: str
    kind: str = "paragraph"


@dataclass(frozen=True)
class Picture:
    """An embedded PNG. `width` is in CSS pixels."""

    uri: str
    width: int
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
    kind = "grid"


Block = Text | Picture | Grid


def warning(text: str) -> Text:
    return Text(text, "warning")


def heading(text: str) -> Text:
    return Text(text, "heading")


def picture(path: Path, caption: str, root: Path, *, scale: float = 0.8) -> Picture:
    """Embed a PNG that lies under `root`."""
    with Image.open(path) as image:
        width = round(image.width * scale)
    uri = "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
    return Picture(uri, width, caption, path.relative_to(root).as_posix())


def grids(found: Statistics, *names: str, folded: bool | None = None) -> list[Grid]:
    """Lay out tables as the terminal does: those named, or else all that it shows."""
    source = found._printed if isinstance(found, Findings) else found
    return [
        Grid(text, rows, numeric, len(rows) > _LONG_TABLE if folded is None else folded)
        for text, rows, numeric in laid_out(source, names)
    ]


def render(
    title: str, overview: str, warnings: Sequence[str], sections: Mapping[str, Sequence[Block]]
) -> str:
    environment = Environment(
        loader=PackageLoader("cogrel.reports", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        title=title, overview=overview, warnings=warnings, sections=sections, slug=slug, version=__version__
    )


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(400)
