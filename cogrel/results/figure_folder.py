"""Figures and the report. Only files that cogrel wrote, and figures that nobody has edited, are replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cogrel._support.errors import CogrelError
from cogrel._support.files import file_digest, read_record, slug, write_json
from cogrel._support.locks import locked

FIGURES, REPORT = "figures", "report.html"
_SIGNATURE = b'<meta name="generator" content="cogrel '
_MANIFEST, _FORMAT = ".cogrel-figures.json", "cogrel-figures"


def file_name(*parts: str, used: set[str]) -> str:
    """Make a safe name that is not yet in `used`, and add it there. Different names can share a slug."""
    name = "_".join(map(slug, parts))
    if name in used:
        name += f"__{len(used)}"
    used.add(name)
    return name


@contextmanager
def claimed(folder: Path, name: str) -> Iterator[Path]:
    """Yield the path of a figure's PNG, having checked that it and its PDF may be written."""
    if folder.exists() and not folder.is_dir():
        raise CogrelError(f"{folder}: is a file, but the figures need a folder of that name. Move it.")
    with locked(folder / ".lock"):
        manifest, paths = folder / _MANIFEST, [folder / f"{name}.{suffix}" for suffix in ("png", "pdf")]
        ours = _checksums(folder)
        for path in paths:
            if path.exists() and not (path.is_file() and ours.get(path.name) == file_digest(path)):
                raise CogrelError(
                    f"{path}: was not written by cogrel, or has been edited. Move or rename it."
                )
        try:
            yield paths[0]
        finally:
            if written := {path.name: file_digest(path) for path in paths if path.is_file()}:
                write_json(manifest, {"format": _FORMAT, "format_version": 1, "files": ours | written})


def _checksums(folder: Path) -> dict[str, str]:
    manifest = folder / _MANIFEST
    return read_record(manifest, _FORMAT, 1).get("files", {}) if manifest.exists() else {}


def is_our_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(400)


def discard_report(results: Path) -> bool:
    """Delete the report and the figures that can be made again, and return whether there were any."""
    ours = _checksums(results / FIGURES)
    listed = (path for path in (results / FIGURES).glob("*") if path.name in ours and path.is_file())
    found = [path for path in listed if file_digest(path) == ours[path.name]]
    if is_our_report(results / REPORT):
        found.append(results / REPORT)
    for path in found:
        path.unlink()
    return bool(found)
