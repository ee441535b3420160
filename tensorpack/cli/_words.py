"""Reads values as people type them."""

import argparse
import contextlib
import functools
import math
import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from .._catalog.notation import Format
from .._catalog.rows import resolve_format
from .._checks import Shape, checked_shape
from .._dtypes import DType
from .._errors import LayoutError
from .._image_formats import ImageFormat, find_image_format, resolve_image_format
from ..tensorrt._dumps import trtexec_dtype

Value = TypeVar("Value")

_TIMES = "xX*\N{MULTIPLICATION SIGN}"
_LIKE_AN_IMAGE = re.compile(r"(?i)nv|v4l2|[ipvy]\d\d|y8|[aiuvx]?y[uv]|vuy|[0ax]?(rgb|bgr)|gbr|gr[ae]y|mono|bayer")


class FormatWord(NamedTuple):
    """A format, and the type before it in trtexec's `int8:chw32`."""

    format: Format | ImageFormat
    dtype: DType | None
    name: str  # the format as it was typed


def _for_argparse(read: Callable[[str], Value]) -> Callable[[str], Value]:
    """argparse hides the message of any other error."""

    @functools.wraps(read)
    def read_or_explain(word: str) -> Value:
        try:
            return read(word)
        except LayoutError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read_or_explain


def _items(word: str, separators: str) -> list[str]:
    inner = word.strip()
    for opening, closing in (("torch.Size(", ")"), ("(", ")"), ("[", "]")):
        if inner.startswith(opening) and inner.endswith(closing):
            inner = inner[len(opening) : -1].strip()
    inner = " ".join(inner.removesuffix(",").split())
    return re.split(f" ?[{separators}] ?| ", inner) if inner else []


def _whole_numbers(word: str, example: str) -> Shape:
    items = _items(word, f",{_TIMES}")
    if not word.strip(" ,") or not all(re.fullmatch("-?[0-9]{1,19}", item) for item in items):
        raise LayoutError(f"Cannot read {word!r}. Write whole numbers, as in {example}.")
    return tuple(map(int, items))


@_for_argparse
def shape(word: str) -> Shape:
    sizes = _whole_numbers(word, "1x3x224x224 or 1,3,224,224")
    if min(sizes, default=0) < 0:
        raise LayoutError(f"{word!r} has a dynamic axis. Write the size that this tensor has in place of -1.")
    return checked_shape(sizes)


@_for_argparse
def width_by_height(word: str) -> Shape:
    """Pictures are measured width first. This gives (height, width), as the library takes them."""
    sizes = _whole_numbers(word, "1920x1080")
    if len(sizes) != 2 or min(sizes) < 1:
        raise LayoutError(f"Cannot read {word!r}. Write a width and a height, as in 1920x1080.")
    return sizes[::-1]


@_for_argparse
def numbers(word: str) -> float | list[float]:
    with contextlib.suppress(ValueError):
        values = [float(item) for item in _items(word, ",;")]
        if values and all(map(math.isfinite, values)):
            return values[0] if len(values) == 1 else values
    blocks = " For a scale per block, use BlockScales in Python." if word.lower().endswith(".npy") else ""
    raise LayoutError(f"Cannot read {word!r}. Write a number, or one per channel, as in 123.7,116.3,103.5.{blocks}")


@_for_argparse
def count(word: str) -> int:
    if not re.fullmatch("0*[1-9][0-9]{0,18}", word.strip()):
        raise LayoutError(f"Cannot read {word!r}. Write a whole number from 1 up.")
    return int(word)


def fit(word: str) -> str | Shape:
    """A name, which the library checks, or WxH+LEFT+TOP as (height, width, top, left)."""
    place = re.fullmatch(f"([0-9]{{1,9}})[{_TIMES}]([0-9]{{1,9}})([+-][0-9]{{1,9}})([+-][0-9]{{1,9}})", word.strip())
    return tuple(int(place[group]) for group in (2, 1, 4, 3)) if place else word.strip().lower()


@_for_argparse
def fill(word: str) -> str | int | Shape:
    if word.strip().lower() == "none":
        return "none"
    values = _whole_numbers(word, "114 or 124,116,104, or none")
    return values[0] if len(values) == 1 else values


@_for_argparse
def pitch(word: str) -> dict[str, int]:
    matches = [re.fullmatch(r"([A-Za-z])[=:]([0-9]{1,19})", item) for item in word.replace(" ", "").split(",")]
    if not all(matches):
        raise LayoutError(f"Cannot read {word!r}. Write an axis and its stride in bytes, as in H=2048.")
    return {match[1].upper(): int(match[2]) for match in matches if match}


@_for_argparse
def dtype(word: str) -> DType:
    name = word.strip()
    return trtexec_dtype(name[1:] if re.match("k[A-Z]", name) else name)


def _format(word: str) -> Format | ImageFormat:
    name = word.strip()
    if image := find_image_format(name):
        return image
    if _LIKE_AN_IMAGE.match(name):
        return resolve_image_format(name)  # its error lists them, with their byte orders
    return resolve_format(name)


@_for_argparse
def format(word: str) -> FormatWord:
    type_word, _, name = word.rpartition(":")
    return FormatWord(_format(name), dtype(type_word) if type_word else None, name.strip())
