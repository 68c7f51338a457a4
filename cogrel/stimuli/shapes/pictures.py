"""Reading image files, as shapes and as whole stimuli."""

import warnings
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image, ImageOps

from cogrel._support.errors import CogrelError
from cogrel.specs.colour import RGB
from cogrel.stimuli.registry import Suffixes, register_shape
from cogrel.stimuli.shapes.geometric import Length

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
_MAX_PIXELS = 64_000_000


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """List the files below a folder that end in one of `suffixes`, in the same order on every system."""
    found = {path.relative_to(folder).parts: path for path in folder.rglob("*") if path.is_file()}
    return [
        path
        for parts, path in sorted(found.items())
        if (not suffixes or path.suffix.lower() in suffixes)
        and not any(part.startswith((".", "__MACOSX")) for part in parts)
    ]


def read_picture(path: Path) -> Image.Image:
    """Read an image of any common mode as upright 8-bit RGBA."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > _MAX_PIXELS:
                raise ValueError(f"over the limit of {_MAX_PIXELS:,} pixels")
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith("I"):
                # Pillow would clip 16-bit grey at 255, which turns nearly all of it white.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return image.convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise CogrelError(f"{path}: cannot be read as a picture ({error}). Replace or remove it.") from None


def read_on(background: RGB, path: Path) -> Image.Image:
    """Read an image as RGB, with the background showing where it is transparent."""
    picture = read_picture(path)
    return Image.alpha_composite(Image.new("RGBA", picture.size, background), picture).convert("RGB")


@register_shape("picture")
def picture(
    *, zoom: float, source: Annotated[Path, Suffixes(PICTURE_SUFFIXES)], size: Length = 36
) -> Image.Image:
    """An image file, or one of a folder of them, trimmed of its margin. `size` is its longer side."""
    return _resized(source, source.stat().st_mtime_ns, max(1, round(size * zoom)))


@lru_cache(maxsize=4096)
def _resized(path: Path, modified: int, longer_side: int) -> Image.Image:
    image = read_picture(path)
    image = image.crop(image.getbbox())
    ratio = longer_side / max(image.size)
    size = max(1, round(image.width * ratio)), max(1, round(image.height * ratio))
    return image.resize(size, Image.Resampling.LANCZOS)
