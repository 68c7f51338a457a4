"""Image files as shapes."""

from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from PIL import Image

from cogrel.stimuli.registry import Suffixes, register_shape
from cogrel.stimuli.shapes.geometric import Length
from cogrel.stimuli.shapes.image_files import PICTURE_SUFFIXES, read_picture, version_of


@register_shape("picture")
def picture(
    *, zoom: float, source: Annotated[Path, Suffixes(PICTURE_SUFFIXES)], size: Length = 36
) -> Image.Image:
    """A photograph or other image, with its own colours and transparency.

    Parameters
    ----------
    source
        An image file, or a folder from which one is picked for each object.
    size
        The length of its longer side, after any transparent margin is trimmed. A white margin is part of the
        picture, and counts toward its size.
    """
    return _resized(source, version_of(source), max(1, round(size * zoom)))


@lru_cache(maxsize=32_768)
def _resized(path: Path, version: Hashable, longer_side: int) -> Image.Image:
    image = read_picture(path)
    image = image.crop(image.getbbox())
    ratio = longer_side / max(image.size)
    size = max(1, round(image.width * ratio)), max(1, round(image.height * ratio))
    return image.resize(size, Image.Resampling.LANCZOS)
