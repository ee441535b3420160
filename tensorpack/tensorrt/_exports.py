"""The JSON of trtexec's --exportOutput."""

import json
import math
import os
import re
from typing import Any

import numpy as np

from .._arrays import Array
from .._checks import checked_shape
from .._errors import LayoutError
from ._files import PathLike, read_text

SIX_DIGITS = 1e-5  # the relative error that printing leaves
_MOST_MIB = 256
# C++ prints nan, -nan and inf, which JSON lacks. Strings are matched so as to be skipped.
_STRING_OR_NON_FINITE = re.compile(r'"(?:[^"\\]|\\.)*"?|-?nan(?:\(\w*\))?|inf\b', re.DOTALL)


def _as_json(match: re.Match[str]) -> str:
    return match[0] if match[0][0] == '"' else "Infinity" if match[0] == "inf" else "NaN"


def _tensor(entry: Any) -> tuple[str, Array]:
    if not (isinstance(entry, dict) and entry.keys() >= {"name", "dimensions", "values"}):
        raise ValueError("each entry needs a name, dimensions and values")
    name, dimensions, values = str(entry["name"]), str(entry["dimensions"]), np.array(entry["values"])
    if not re.fullmatch(r"(\d+(x\d+)*|scalar)?", dimensions, re.ASCII):
        raise ValueError(f"the dimensions of {name!r} are {dimensions[:60]!r}, not like '1x3x4x4'")
    shape = checked_shape([int(size) for size in re.findall(r"\d+", dimensions)])
    if values.dtype.kind not in "biuf" or values.shape != (math.prod(shape),):
        raise ValueError(f"the values of {name!r} are not the list of {math.prod(shape)} numbers that {shape} needs")
    return name, values.reshape(shape)


def read_exported_outputs(path: PathLike) -> dict[str, Array]:
    """Tensor name to values, in logical order and not dequantized. The limit is 256 MiB."""
    text = read_text(path, "trtexec's JSON", _MOST_MIB)
    try:
        if "nan" in text or "inf" in text:
            text = _STRING_OR_NON_FINITE.sub(_as_json, text)
        entries = json.loads(text)
        if not isinstance(entries, list) or not entries:
            raise ValueError("it is no list of tensors")
        return dict(map(_tensor, entries))
    except (ValueError, RecursionError) as error:
        raise LayoutError(f"{os.fspath(path)} is not what trtexec's --exportOutput writes: {error}.") from None
