"""Reads and writes plain arrays: .npy files and pictures."""

import contextlib
import io
import math
import tokenize
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy

from .._checks import MAX_BYTES, Shape, checked_shape
from .._dtypes import DType
from .._errors import LayoutError
from .._interop.arrays import Array
from ..tensorrt._files import map_bytes
from . import _pictures
from ._output import mapped, replacing
from ._suffixes import PICTURE_SUFFIXES, suffix_of

_MOST_HEADER_BYTES = 1 << 16


class Loaded(NamedTuple):
    array: Array
    is_picture: bool  # if so, the array is (1, C, H, W)


def _npy_array(data: Array) -> Array:
    header = io.BytesIO(data[:_MOST_HEADER_BYTES].tobytes())
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(header) == (1, 0) else npy.read_array_header_2_0
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            shape, is_fortran, dtype = read_header(header)
        shape = checked_shape(shape)
        if math.prod(size or 1 for size in shape) * dtype.itemsize > MAX_BYTES:
            raise ValueError(f"the shape {shape} overflows.")
    except (ValueError, TypeError, SyntaxError, LookupError, RecursionError, tokenize.TokenError) as error:
        raise LayoutError(f"The .npy header is damaged: {str(error)[:100]}") from None
    if dtype.hasobject:
        raise LayoutError("The file holds pickled Python objects, which are never loaded. Save an array of numbers.")
    if dtype.kind not in "biufc":
        raise LayoutError(f"The file holds {dtype}, not numbers. .npy has no bfloat16 or FP8: save those as float32.")
    body, nbytes = data[header.tell() :], math.prod(shape) * dtype.itemsize
    if body.size != nbytes:
        raise LayoutError(f"The file has {body.size} bytes of data, but {dtype} {shape} needs {nbytes}. Save it again.")
    return body.view(dtype).reshape(shape, order="F" if is_fortran else "C")


def _is_npy(data: Array) -> bool:
    return data[:6].tobytes() == npy.MAGIC_PREFIX


def is_picture(path: str, data: Array) -> bool:
    """If not, it is a .npy file."""
    if not _is_npy(data) and suffix_of(path) in (".npy", ".npz", ".raw", ".bin", ".pt", ".pkl"):
        raise _pictures.unknown_kind()
    return not _is_npy(data)


def load(path: str, data: Array | None = None) -> Loaded:
    """A .npy file is mapped, not read, and never unpickled. `data` is the file's bytes, if they are at hand."""
    data = map_bytes(path) if data is None else data
    if is_picture(path, data):
        return Loaded(_pictures.decode(data)[None], is_picture=True)
    return Loaded(_npy_array(data), is_picture=False)


def map_packed(path: str) -> Array:
    data = map_bytes(path)
    if _is_npy(data):
        raise LayoutError(
            "The file is .npy, not raw bytes. For a plain array, use `tensorpack pack`; "
            "save one that is already packed with its .tofile()."
        )
    return data


@contextlib.contextmanager
def new_npy(path: str, shape: Shape, dtype: DType) -> Iterator[Array]:
    """An array to fill, which becomes the .npy file at `path` if the block succeeds."""
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    with mapped(path, header.tell() + math.prod(shape) * dtype.itemsize, "a .npy array") as data:
        data[: header.tell()] = np.frombuffer(header.getvalue(), np.uint8)
        yield data[header.tell() :].view(dtype).reshape(shape)


def check_is_picture(shape: Shape) -> None:
    if len(shape) < 3 or math.prod(shape[:-3]) != 1 or shape[-3] not in (1, 3) or 0 in shape:
        raise LayoutError(f"A picture is one image of 1 or 3 channels, but the shape is {shape}. Write a .npy file.")


def save_picture(path: str, values: Array) -> str:
    """`values` is (..., C, H, W). Returns what became of them, to tell the user.

    Any type but uint8 and uint16 is stretched, so that its least value is black.
    """
    check_is_picture(values.shape)
    planes, changes = values.reshape(-1, *values.shape[-2:]), ""
    if planes.dtype not in (np.uint8, np.uint16):
        wide = planes.astype(np.float64)
        finite = wide[np.isfinite(wide)]
        least, most = (finite.min(), finite.max()) if finite.size else (0, 0)
        planes = np.rint(np.nan_to_num((wide - least) / (most - least or 1)).clip(0, 1) * 255).astype(np.uint8)
        changes = f", stretched so that {least:g} is black and {most:g} is white"
    encoded = _pictures.encode(planes, suffix_of(path))
    with replacing(path, "a picture") as file:
        file.write(encoded)
    return changes + (", with JPEG's loss" if PICTURE_SUFFIXES[suffix_of(path)] == "JPEG" else "")
