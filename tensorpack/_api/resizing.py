"""Finds the two halves of a call that resizes in the cache: its target, and a layout that is its source."""

from typing import Any

from .._advice import phrase
from .._cache import recipes, remember
from .._errors import LayoutError
from .._native.fingerprint import fingerprint
from .arguments import AnyLayout, Planes, checked_source, chip_of, format_of, source_of
from .decoder import Decoder
from .pictures import check_pixel_type, picture_axes
from .resizer import Resizer
from .sides import Window


def resizer_for(verb: str, to: object, *arguments: Any) -> Resizer:
    """The arguments are those of `Resizer`. No picture's size is among them."""
    key = fingerprint(None, "resize", verb, to, arguments, chip_of(to))
    resizer: Resizer = recipes.get(key) or remember(recipes, key, Resizer(verb, to, *arguments))
    return resizer


def _decoder(source: AnyLayout, window: Window | None, planes: Planes, to: object) -> Decoder:
    check_pixel_type(source.dtype)
    pixels = source_of(source, window, planes, to)
    if 0 in pixels.shape[-2:]:
        raise LayoutError(
            f"The source has shape {pixels.shape}{'' if window is None else ' in the region'}: no pixels."
        )
    return Decoder(pixels, picture_axes(format_of(source), pixels.shape, "source"))


def decoder_for(source: object, window: Window | None, planes: Planes, to: object, resizer: Resizer) -> Decoder:
    key = fingerprint(None, "decode", source, window, planes, to if resizer.channels == 1 else None)
    decoder: Decoder = recipes.get(key) or remember(recipes, key, _decoder(checked_source(source), window, planes, to))
    if decoder.channels != resizer.channels:
        raise LayoutError(
            f"The source has {decoder.channels} channel{'s' * (decoder.channels != 1)}, but the target has "
            f"{resizer.channels}. Give both the same number{phrase(', or pick some with region=')}."
        )
    return decoder
