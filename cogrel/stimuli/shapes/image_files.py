"""Finding image files and reading them as a viewer shows them, for pictures and folders of trials alike."""

import hashlib
import io
import os
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from cogrel._support.errors import CogrelError
from cogrel._support.lists import listed
from cogrel.specs.colour import RGB
from cogrel.stimuli.shapes.likeness import Look

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
"""The usual endings. Any other that Pillow reads is accepted too."""
AS_SHOWN = " as shown"
"""Follows the digest of a file that the first release misread, so that no result of that is reused."""
# Pillow recognises these, but cannot read them, or only by running another program.
_NOT_READ = {"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF"}
_USUAL_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
_MAX_PIXELS = 64_000_000
_NEARLY_BLACK, _NEARLY_WHITE = 16, 235
_FEW_COLOURS = 64
_DRAFT = (256, 256)


class Listing(NamedTuple):
    """The files below a folder, in the same order on every system."""

    used: list[Path]
    skipped: list[Path]

    def summary(self, folder: Path) -> str:
        names = listed((path.relative_to(folder).as_posix() for path in self.skipped), 3)
        counts = f"{folder}: {len(self.used):,} file(s) used, {len(self.skipped):,} skipped"
        return f"{counts} ({names})." if names else f"{counts}."


def files_in(folder: Path, wanted: Callable[[Path], bool]) -> Listing:
    """List the files below a folder and its linked subfolders, apart from the system's hidden ones."""
    listing = Listing([], [])
    for path in _walk(folder, (folder.resolve(),)):
        (listing.used if wanted(path) and path.is_file() else listing.skipped).append(path)
    return listing


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise CogrelError(f"{folder}: cannot be read ({error.strerror}). Check its permissions.") from None
    for entry in entries:
        if entry.name.startswith((".", "__MACOSX")):
            continue
        path = folder / entry.name
        # A link back to a folder above is not followed, and so counts as a skipped file.
        if os.path.isdir(path) and (target := path.resolve()) not in above:  # noqa: PTH112
            yield from _walk(path, (*above, target))
        else:
            yield path


@cache
def picture_formats() -> dict[str, str]:
    """Return the format of each ending that can be read. This loads all of Pillow, which takes a moment."""
    known = Image.registered_extensions()
    formats = {suffix: name for suffix, name in known.items() if name in Image.OPEN and name not in _NOT_READ}
    return formats | {".mpo": "JPEG"}


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES or path.suffix.lower() in picture_formats()


def read_picture(path: Path) -> Image.Image:
    """Read an image as upright 8-bit RGBA."""
    with _opened(path) as (file, _):
        return _as_shown(file)[0]


def read_on(background: RGB, path: Path) -> Image.Image:
    """Read an image as RGB, with the background showing where it is transparent."""
    return flattened(read_picture(path), background)


def flattened(picture: Image.Image, background: RGB | None = None) -> Image.Image:
    """Lay an RGBA image on a background: by default white, or black for an image that white would hide."""
    if picture.getchannel("A").getextrema()[0] == 255:
        return picture.convert("RGB")
    image = Image.alpha_composite(Image.new("RGBA", picture.size, background or "white"), picture)
    if background is None and np.asarray(image).min() > _NEARLY_WHITE:
        return flattened(picture, (0, 0, 0))
    return image.convert("RGB")


class ImageFile(NamedTuple):
    """What is learned of a file by reading it once."""

    digest: str
    look: Look
    transparent: bool

    @property
    def lossy(self) -> bool:
        """Whether its compression adds noise to a plain background."""
        return self.look.compression not in (None, "palette")


def image_file(path: Path, *, trim: bool = False, background: RGB | None = None) -> ImageFile:
    """Describe a file, which is read again only if it has changed. `trim` removes a transparent margin."""
    return _image_file(path, version_of(path), trim, background)


def version_of(path: Path) -> Hashable:
    """Return something that changes when a file does."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=200_000)
def _image_file(path: Path, version: Hashable, trim: bool, background: RGB | None) -> ImageFile:
    with _opened(path) as (file, data):
        width, height = file.size
        # A large JPEG decodes several times as fast at a fraction of its size.
        file.draft(None, _DRAFT)
        reduced = file.size
        compression: Hashable = None
        if file.format in ("JPEG", "MPO", "JPEG2000", "WEBP", "AVIF"):
            compression = file.format, repr(getattr(file, "quantization", None))
        elif file.mode == "P" and not file.getcolors(_FEW_COLOURS):
            compression = "palette"
        picture, misread = _as_shown(file)
    size = (width, height) if picture.size == reduced else (height, width)
    transparent = picture.getchannel("A").getextrema()[0] != 255
    if transparent:
        picture = picture.crop(picture.getbbox() if trim else None)
        size = picture.size
    digest = hashlib.sha256(data).hexdigest() + (AS_SHOWN if misread else "")
    return ImageFile(digest, Look.of(flattened(picture, background), size, compression), transparent)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Image.Image, bytes]]:
    formats = list(_USUAL_FORMATS)
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        formats += sorted(set(picture_formats().values()))
    try:
        data = path.read_bytes()
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=formats) as file:
            if file.width * file.height > _MAX_PIXELS:
                raise ValueError(f"it is over the limit of {_MAX_PIXELS:,} pixels")
            # A camera's JPEG may hold previews, and Photoshop's file its layers, after the image itself.
            if file.format not in ("MPO", "PSD") and getattr(file, "is_animated", False):
                raise ValueError("it has several frames or pages")
            yield file, data
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        cause = "it is damaged, or no image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise CogrelError(
            f"{path}: cannot be read as a picture ({cause}). Save it as one 8-bit PNG, or remove it."
        ) from None


def _as_shown(file: Image.Image) -> tuple[Image.Image, bool]:
    """Return the image in RGBA, and whether the first release read it otherwise."""
    stored = repr(getattr(file, "tile", None))
    deep = file.mode[0] in "IF" or any(mark in stored for mark in (";16B", ";16L", ";16N"))
    image, misread = ImageOps.exif_transpose(file), False
    profile = image.info.get("icc_profile")
    if image.mode[0] in "IF":
        image, misread = _grey_levels(image)
    if deep and np.asarray(image).max() < _NEARLY_BLACK:
        raise ValueError("its values fill so little of its 16 or 32 bits that it shows as black")
    picture = image.convert("RGBA")
    if profile and (managed := _in_srgb(image, profile)):
        managed.putalpha(picture.getchannel("A"))
        return managed, True
    return picture, misread


def _grey_levels(image: Image.Image) -> tuple[Image.Image, bool]:
    """Reduce 16-bit, 32-bit or floating-point grey to 8 bits, which Pillow would do by clipping."""
    values, whole = np.asarray(image), image.mode != "F"
    low, high = values.min(), values.max()
    if not (low >= 0 and high <= (65_535 if whole else 255)):
        raise ValueError(f"its values run from {low:g} to {high:g}, so black and white are unknown")
    fractions = not whole and high <= 1
    levels = values >> 8 if whole else np.rint(values * 255) if fractions else values
    grey = Image.fromarray(levels.astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey, bool(fractions) or grey.mode == "LA"


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image | None:
    """Apply a colour profile. Return None if it is sRGB already or unusable, when viewers ignore it too."""
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError, OSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "srgb" not in ImageCms.getProfileDescription(source).lower():
            mode = "L" if image.mode in ("L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image.convert(mode), source, srgb, outputMode="RGB")
    return None
