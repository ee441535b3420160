"""The file of trtexec's --exportOutput, which is JSON but for a few things that C++ prints."""

import json
import math
import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._checks import Shape, checked_shape
from .._errors import LayoutError
from .._interop.arrays import Array
from .._interop.text import PathLike, has_stray_bytes, read_text

SIX_DIGITS = 1e-5  # the relative error that printing leaves
_MOST_MIB = 256
# From 10.4, an output whose shape depends on the data has its true shape in a sentence before its values.
_BEFORE_VALUES = re.compile(
    r'"dimensions"\s*:\s*"(?P<dimensions>[\w-]*)"\s*,\s*"values"\s*:\s*\[ ?'
    r"(?:\s*Final shape is (?P<final>\w*) reported by the output allocator\.[ \t]*[\r\n]?)?"
)
# C++ prints nan, -nan and inf, which JSON lacks. Strings are matched so as to be skipped.
_STRING_OR_NON_FINITE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|-?nan(?:\(\w*\))?|inf\b', re.DOTALL)
_BYTE_VALUES = {chr(byte if byte < 128 else 0xDC00 + byte): str(byte) for byte in range(256)}


def _shape(dimensions: str) -> Shape:
    if len(dimensions) > 1000 or not re.fullmatch(r"(\d+(x\d+)*|scalar)?", dimensions, re.ASCII):
        raise ValueError(f"an entry's dimensions are {dimensions[:60]!r}, not like '1x3x4x4'")
    return checked_shape([int(size) for size in re.findall(r"\d+", dimensions)])


def _raw_bytes(listed: str, count: int) -> str | None:
    """Up to 10.15, uint8 values are printed as characters. Gives them as numbers, if `listed` is "a, b, c ]"."""
    if listed[1::3] != "," * (count - 1) + " " or listed[2::3] != " " * (count - 1) + "]":
        return None
    characters = set(listed[::3])
    # Nothing tells a list of the bytes 48 to 57 from one of the numbers 0 to 9, which is far more common.
    if characters <= set("0123456789") or not characters <= _BYTE_VALUES.keys():
        return None
    return ",".join(map(_BYTE_VALUES.__getitem__, listed[::3])) + "]"


def _with_plain_lists(text: str) -> Iterator[str]:
    """The text in pieces, with each entry's true dimensions and only numbers among its values."""
    done = 0
    while match := _BEFORE_VALUES.search(text, done):
        dimensions = match["dimensions"] if match["final"] is None else match["final"]
        yield f'{text[done : match.start()]}"dimensions": "{dimensions}", "values": ['
        done, count = match.end(), min(math.prod(_shape(dimensions)), len(text))
        end = done + 3 * count
        if text[end - 2 : end] == " ]" and (numbers := _raw_bytes(text[done:end], count)):
            yield numbers
            done = end
        else:  # the values take at least this much, and passing over it keeps the search linear
            yield text[done : done + count]
            done += count
    yield text[done:]


def _as_json(match: re.Match[str]) -> str:
    return match[0] if match[0][0] == '"' else "Infinity" if match[0] == "inf" else "NaN"


def _tensor(entry: Any) -> tuple[str, Array]:
    if not (isinstance(entry, dict) and entry.keys() >= {"name", "dimensions", "values"}):
        raise ValueError("each entry needs a name, dimensions and values")
    name, shape, listed = str(entry["name"]), _shape(str(entry["dimensions"])), entry["values"]
    if has_stray_bytes(name):
        raise ValueError(f"the name {name[:200]!r} is not UTF-8")
    # Before NumPy sees them: it would give every value the room of the longest string.
    is_numbers = isinstance(listed, list) and set(map(type, listed)) <= {bool, int, float}
    if not is_numbers or len(listed) != math.prod(shape) or (values := np.array(listed)).dtype.hasobject:
        raise ValueError(
            f"the values of {name[:200]!r} are not the list of {math.prod(shape)} numbers that {shape} needs"
        )
    return name, values.reshape(shape)


def read_exported_outputs(path: PathLike) -> dict[str, Array]:
    """Tensor name to values, in logical order and not dequantized. The limit is 256 MiB."""
    text = read_text(path, "trtexec's JSON", _MOST_MIB)
    try:
        text = "".join(_with_plain_lists(text))
        if "nan" in text or "inf" in text:
            text = _STRING_OR_NON_FINITE.sub(_as_json, text)
        entries = json.loads(text)
        if not isinstance(entries, list) or not entries:
            raise ValueError("it is no list of tensors")
        return dict(map(_tensor, entries))
    except (ValueError, RecursionError) as error:
        reason = str(error)
        if isinstance(error, json.JSONDecodeError):  # its position is one in the rewritten text, so quote the place
            rest = text[error.pos : error.pos + 40]
            reason = f"{error.msg.removesuffix(' at')} at {rest!r}" if rest else "it ends too soon"
        raise LayoutError(f"{os.fspath(path)} is not what trtexec's --exportOutput writes: {reason}.") from None
