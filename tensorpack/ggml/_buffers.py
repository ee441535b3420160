"""Checks on the arrays that hold a ggml type's bytes, and on `out`."""

import math
from typing import Any

import numpy as np

from .._dtypes import DType, check_storable, name_of
from .._errors import BufferSizeError, LayoutError
from .._interop.arrays import Array, as_array, overlapping_out, read_only
from ._types import BlockType


def as_rows(value: Any) -> Array:
    """`value` as an array whose last axis is a row."""
    if isinstance(value, tuple) and hasattr(value, "tensor_type"):
        raise LayoutError(
            "Got gguf's ReaderTensor, whose array is its .data. "
            "For its values, call dequantize(tensor.data, tensor.tensor_type)."
        )
    array = as_array(value)
    if array.ndim == 0:
        raise LayoutError("Got a scalar, but blocks run along an array's last axis. Pass an array with at least one.")
    return array


def is_raw(array: Array) -> bool:
    return name_of(array.dtype) == "uint8"


def as_blocks(data: Any, kind: BlockType) -> Array:
    """`data` as rows of whole blocks: raw bytes, or the numbers of a type that is not quantized."""
    array = as_rows(data)
    own = (kind._dtype, f"uint{8 * kind.type_size}") if kind._dtype else ()
    if not is_raw(array) and name_of(array.dtype) not in own:
        raise LayoutError(
            f"{kind.type_name} data is {' or '.join(('uint8', *own[:1]))}, but the array is {array.dtype}. "
            "If those are its bytes, pass data.view(np.uint8); if they are values to encode, call quantize."
        )
    nbytes = array.shape[-1] * array.itemsize
    if nbytes % kind.type_size:
        raise BufferSizeError(
            f"A row of {nbytes} bytes is not a whole number of {kind.type_name} blocks, which have {kind.type_size} "
            "bytes each. Check the type, and that the last axis is one row."
        )
    return array


def as_bytes(value: Any, role: str) -> Array:
    """The memory of a C-contiguous buffer, as flat `uint8`."""
    array = as_array(value)
    check_storable(array.dtype)
    if not array.flags.c_contiguous:
        raise LayoutError(f"{role} has strides {array.strides}, but must be C-contiguous. Allocate it with np.empty.")
    return array.reshape(-1).view(np.uint8)


def _own_memory(value: Any, role: str) -> Array:
    """`__array__` may share memory, as a Tensor's does, or copy it, and then what is written would be lost."""
    array = as_array(value)
    if array is not value and array.size and not np.may_share_memory(array, as_array(value)):
        raise LayoutError(f"The {type(value).__name__} gives only a copy, so it cannot be {role}. Pass a NumPy array.")
    return array


def as_writable_bytes(value: Any, role: str) -> Array:
    array = as_bytes(_own_memory(value, role), role)
    if not array.flags.writeable:
        raise read_only(role)
    return array


def checked_out(out: Any, source: Array, shape: tuple[int, ...], dtype: DType, *, packed: bool) -> Array:
    """The bytes of `out`. A packed one may have any shape, and may be raw bytes."""
    array = _own_memory(out, "out")
    if array.dtype != dtype and not (packed and is_raw(array)):
        hint = "" if packed else ", or name the type that you want with dtype="
        raise LayoutError(f"The result is {dtype}, but out is {array.dtype}. Pass an out of that type{hint}.")
    nbytes = math.prod(shape) * dtype.itemsize
    if array.nbytes != nbytes:
        raise BufferSizeError(f"Expected {nbytes} bytes in out, for {dtype} {shape}, but got {array.nbytes}.")
    if not packed and array.shape != shape:
        raise LayoutError(f"The result has shape {shape}, but out has {array.shape}. Pass out.reshape{shape}.")
    if np.may_share_memory(array, source):
        raise overlapping_out()
    return as_writable_bytes(array, "out")
