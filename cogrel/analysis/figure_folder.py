"""A folder of figures, in which only files that cogrel wrote and nobody has edited are replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cogrel._support.errors import CogrelError
from cogrel._support.files import file_digest, read_record, slug, write_json
from cogrel._support.locks import locked

FIGURES = "figures"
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
        ours = read_record(manifest, _FORMAT, 1).get("files", {}) if manifest.exists() else {}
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
