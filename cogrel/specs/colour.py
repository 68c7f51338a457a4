"""Colours as people write them."""

from typing import Annotated, Any

from PIL import ImageColor
from pydantic import BeforeValidator, Field

from cogrel._support.errors import suggest
from cogrel.specs.base import mistake

RGB = tuple[int, int, int]
Channel = Annotated[int, Field(ge=0, le=255)]
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442")
"""Okabe and Ito's colours, which people with any common colour deficiency can tell apart."""


def _channels(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        channels = ImageColor.getrgb(value.replace(" ", ""))
    except ValueError:
        hint = suggest(value, ImageColor.colormap)
        hint = hint if hint.startswith("Did") else 'Use a CSS name, "#rrggbb" or [red, green, blue].'
        raise mistake(f"'{value}' is not a colour. {hint}") from None
    if len(channels) > 3:
        raise mistake(f"The colour '{value}' has transparency. Give an opaque one.")
    return channels


Colour = Annotated[
    tuple[Channel, Channel, Channel], BeforeValidator(_channels, json_schema_input_type=str | RGB)
]
