"""Drawing trials on Cairo pages: SVG and PDF from their geometry, PNG and renders from their pixels."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogrel._support.errors import CogrelError
from cogrel._support.files import atomic
from cogrel.stimuli.rendering.cairo import cairo
from cogrel.stimuli.rendering.raster import paint, trace
from cogrel.stimuli.rendering.sprite import Sprite
from cogrel.stimuli.scenes.camera_scenes import RenderedTrial
from cogrel.stimuli.trial import Trial


@contextmanager
def page(path: Path, width: int, height: int) -> Iterator[Any]:
    """Yield a Cairo context for a file whose ending gives its format."""
    library, suffix = cairo(), path.suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise CogrelError(f"{path}: the format is not known. End the name in .png, .svg or .pdf.")
    # Cairo cannot pass on an error in writing, so it writes to memory.
    file = io.BytesIO()
    if suffix == ".png":
        surface = library.ImageSurface(library.FORMAT_RGB24, width, height)
    elif suffix == ".svg":
        surface = library.SVGSurface(file, width, height)
    else:
        surface = library.PDFSurface(file, width, height)
        # With a date, the same trial would not give the same bytes.
        surface.set_metadata(library.PDF_METADATA_CREATE_DATE, "2000-01-01T00:00:00Z")
    try:
        yield library.Context(surface)
        if suffix == ".png":
            surface.write_to_png(file)
    finally:
        surface.finish()
    with atomic(path) as partial:
        partial.write_bytes(file.getbuffer())


def draw_scene(context: Any, trial: Trial, image: int = 0) -> None:
    """Draw one image of a trial with its top left corner at the context's origin, one unit to a pixel."""
    canvas = trial._canvas
    if isinstance(context.get_target(), cairo().ImageSurface) or isinstance(trial, RenderedTrial):
        _draw_pixels(context, np.dstack([trial._image(image), np.full(canvas.blank.shape[:2], 255)]), 0, 0)
        return
    context.set_source_rgb(*(channel / 255 for channel in canvas.background))
    context.rectangle(0, 0, canvas.width, canvas.height)
    context.fill()
    for item in trial.scenes[image]:
        with context:
            context.translate(item._x, item._y)
            _draw_sprite(context, item._sprite, far=canvas.width + canvas.height)


def _draw_sprite(context: Any, sprite: Sprite, far: int) -> None:
    if sprite.picture is not None:
        draw = _draw_cells if _is_two_toned(sprite.picture) else _draw_pixels
        draw(context, sprite.picture, sprite.left, sprite.top)
        return
    parts = trace(sprite.shape, sprite.matrix, snap=False)
    context.set_source_rgb(*(channel / 255 for channel in sprite.values["colour"]))
    for piece in sprite.pieces or [None]:
        with context:
            if piece:
                context.translate(piece.dx, piece.dy)
                context.rectangle(0, 0, piece.side_x * far, piece.side_y * far)
                context.clip()
            context.translate(sprite.origin[0] + 0.5, sprite.origin[1] + 0.5)
            paint(context, parts, line_width=sprite.line_width, fill=sprite.values["fill"])


def _is_two_toned(rgba: NDArray[np.uint8]) -> bool:
    return bool((rgba[..., 3] == 255).all()) and len(np.unique(rgba.reshape(-1, 4), axis=0)) <= 2


def _draw_cells(context: Any, rgba: NDArray[Any], x: int, y: int) -> None:
    """Draw a pattern of bits as squares, since a viewer would blur its pixels when it enlarges them."""
    context.set_source_rgb(*(rgba[0, 0, :3] / 255))
    context.rectangle(x, y, rgba.shape[1], rgba.shape[0])
    context.fill()
    for row, column in np.argwhere((rgba != rgba[0, 0]).any(axis=2)).tolist():
        context.set_source_rgb(*(rgba[row, column, :3] / 255))
        context.rectangle(x + column, y + row, 1, 1)
    context.fill()


def _draw_pixels(context: Any, rgba: NDArray[Any], x: int, y: int) -> None:
    library = cairo()
    red, green, blue, alpha = np.moveaxis(rgba.astype(np.uint32), -1, 0)
    # Cairo wants premultiplied ARGB in words of the machine's own byte order.
    words = alpha << 24 | (red * alpha // 255) << 16 | (green * alpha // 255) << 8 | blue * alpha // 255
    height, width = words.shape
    memory = bytearray(words.tobytes())
    surface = library.ImageSurface(library.FORMAT_ARGB32, width, height, memory, 4 * width)
    with context:
        context.set_source_surface(surface, x, y)
        context.paint()
    # A vector page keeps a reference to the pixels until told to copy them.
    surface.finish()
