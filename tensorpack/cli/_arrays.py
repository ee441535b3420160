"""Reads and writes plain arrays: .npy files and pictures."""

import contextlib
import io
import math
import os
import tokenize
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy

from .._arrays import Array
from .._checks import MAX_BYTES, Shape, checked_shape
from .._dtypes import DType
from .._errors import LayoutError, TensorpackError
from ..tensorrt._files import map_bytes
from ._output import mapped, replacing

# Pillow's others include formats that it hands to outside programs.
PICTURE_SUFFIXES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP", ".webp": "WEBP"}
PICTURE_SUFFIXES |= {".tif": "TIFF", ".tiff": "TIFF", ".ppm": "PPM", ".pgm": "PPM", ".gif": "GIF"}
_MOST_HEADER_BYTES = 1 << 16


class Loaded(NamedTuple):
    array: Array
    is_picture: bool  # if so, the array is (1, C, H, W)


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _pillow() -> ModuleType:
    try:
        from PIL import Image
    except ImportError:
        raise TensorpackError("Pictures need Pillow (the `images` extra): pip install pillow") from None
    return Image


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


def _picture_array(data: Array, size: Shape | None) -> Array:
    pillow = _pillow()
    from PIL import ImageOps

    try:
        picture = pillow.open(io.BytesIO(data.data), formats=sorted(set(PICTURE_SUFFIXES.values())))
        picture = ImageOps.exif_transpose(picture)
        if picture.mode not in ("I", "F") and not picture.mode.startswith("I;16"):
            picture = picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB")
        pixels = np.asarray(picture.resize((size[1], size[0]), pillow.Resampling.BILINEAR) if size else picture)
    except pillow.UnidentifiedImageError:
        raise _unknown_kind() from None
    except (OSError, ValueError, SyntaxError, OverflowError, pillow.DecompressionBombError) as error:
        raise LayoutError(f"Cannot decode the picture: {error}.") from None
    return np.atleast_3d(pixels).transpose(2, 0, 1)[None]


def _unknown_kind() -> LayoutError:
    return LayoutError(
        "The file is neither .npy nor a picture. Save one array with np.save; for raw bytes, use tensorpack repack."
    )


def load(path: str, resize: Shape | None = None) -> Loaded:
    """A .npy file is mapped, not read, and never unpickled."""
    data = map_bytes(path)
    if data[:6].tobytes() == npy.MAGIC_PREFIX:
        if resize:
            raise LayoutError("--resize is for pictures, but the file is .npy. Leave it out.")
        return Loaded(_npy_array(data), is_picture=False)
    if suffix_of(path) in (".npy", ".npz", ".raw", ".bin", ".pt", ".pkl"):
        raise _unknown_kind()
    return Loaded(_picture_array(data, resize), is_picture=True)


@contextlib.contextmanager
def new_npy(path: str, shape: Shape, dtype: DType) -> Iterator[Array]:
    """An array to fill, which becomes the .npy file at `path` if the block succeeds."""
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    with mapped(path, header.tell() + math.prod(shape) * dtype.itemsize) as data:
        data[: header.tell()] = np.frombuffer(header.getvalue(), np.uint8)
        yield data[header.tell() :].view(dtype).reshape(shape)


def check_is_picture(shape: Shape) -> None:
    if len(shape) < 3 or math.prod(shape[:-3]) != 1 or shape[-3] not in (1, 3) or 0 in shape:
        raise LayoutError(f"A picture is one image of 1 or 3 channels, but the shape is {shape}. Write a .npy file.")


def save_picture(path: str, values: Array) -> None:
    """`values` is (..., C, H, W). Any type but uint8 is stretched, so that its least value is black."""
    check_is_picture(values.shape)
    pixels = np.moveaxis(values.reshape(-1, *values.shape[-2:]), 0, -1)
    if pixels.dtype != np.uint8:
        wide = pixels.astype(np.float64)
        finite = wide[np.isfinite(wide)]
        least, most = (finite.min(), finite.max()) if finite.size else (0, 0)
        pixels = np.rint(np.nan_to_num((wide - least) / (most - least or 1)).clip(0, 1) * 255).astype(np.uint8)
    picture = _pillow().fromarray(pixels[..., 0] if values.shape[-3] == 1 else pixels)
    with replacing(path) as file:
        picture.save(file, PICTURE_SUFFIXES[suffix_of(path)])
