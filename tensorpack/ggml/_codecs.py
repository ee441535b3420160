"""`quantize` and `dequantize`."""

import math
from typing import Any

import numpy as np

from .._advice import phrase
from .._checks import is_strict
from .._dtypes import name_of, resolve_dtype
from .._errors import LayoutError
from .._interop.arrays import Array, aligned_empty
from .._native.run.pool import DefaultFloatMode
from ._buffers import as_blocks, as_rows, checked_out
from ._importance import checked_importance, weights_for
from ._native.codecs import convert
from ._types import BY_DTYPE, BlockType, Method, current_type, needs_importance, row_bytes
from ._underflow import check_underflow

_FLOATS = ("float32", "float16", "bfloat16")
# What one value costs the thread pool: the bytes that a copy would move in the same time.
_COST, _SEARCH_COST, _GRID_COST = 8, 64, 1024


def quantize(
    x: Any, type: Any, *, importance: Any = None, out: Any = None, threads: int | None = None, strict: bool = True
) -> Array:
    """Encodes the rows (the last axis) of a float array as blocks of a ggml type.

    As in the `gguf` package, the result is `uint8` with each row's bytes on the last axis; a type that NumPy has
    keeps its shape and gets that dtype. `strict=False` accepts values so small that the blocks' scales underflow.

    `importance` says how much each column's errors matter: one row for all of `x`, or one for each matrix of a stack.

    >>> quantize(np.ones((4, 512), np.float32), "q4_K").shape
    (4, 288)
    """
    kind = current_type(type)
    if importance is None and needs_importance(kind):
        raise LayoutError(
            f"{kind.type_name} has so few bits that it needs importance. Pass importance=, such as an entry of "
            "read_importance for a file of llama-imatrix's, or use q2_K, which does without."
        )
    values = as_rows(x)
    if name_of(values.dtype) not in (*_FLOATS, "float64"):
        raise LayoutError(
            f"quantize takes float32, float16, bfloat16 or float64, but the array is {values.dtype}. "
            'If it holds blocks, dequantize them first; if plain numbers, pass x.astype("float32").'
        )
    source_kind = BY_DTYPE[name_of(values.dtype)]
    dtype = np.dtype("uint8" if kind._dtype in (None, "bfloat16") else kind._dtype)
    shape = (*values.shape[:-1], row_bytes(kind, values.shape[-1]) // dtype.itemsize)
    target = aligned_empty(shape, dtype) if out is None else checked_out(out, values, shape, dtype, packed=True)

    with DefaultFloatMode():
        weights = None
        if importance is not None:
            rows = checked_importance(importance, values.shape)
            if kind._method is not Method.RULE and values.size:
                weights = weights_for(rows, values.shape)
        if is_strict(strict) and kind.is_quantized:
            check_underflow(values, kind)
        limits, unfit = kind._limits, None
        if out is not None and limits is not None:
            # Look before writing, so that an error leaves `out` as it was.
            unfit = convert(values, source_kind, None, kind, limits, _COST, threads, weights)
            limits = None
        if unfit is None:
            unfit = convert(values, source_kind, target, kind, limits, _cost(kind, weights), threads, weights)
        if unfit is not None:
            raise _unfit_error(values, unfit, kind)
    return target if out is None else out


def _cost(kind: BlockType, weights: Array | None) -> int:
    if kind._method in (Method.GRID, Method.GRID_WITH_IMPORTANCE):
        return _GRID_COST
    return _SEARCH_COST if kind._method is Method.SEARCH or weights is not None else _COST


def _unfit_error(values: Array, flat_index: int, kind: BlockType) -> LayoutError:
    index = tuple(int(i) for i in np.unravel_index(flat_index, values.shape))
    value = float(values[index])
    if not math.isfinite(value):
        return LayoutError(
            f"The value at index {index} is {'NaN' if math.isnan(value) else value}, and {kind.type_name} holds only "
            "finite numbers."
            + phrase(" Replace it, as with np.nan_to_num(x, posinf=0, neginf=0), or keep this tensor as f32 or bf16.")
        )
    room = f"the scale of its {kind.type_name} block" if kind.is_quantized else kind.type_name
    wider = "f64" if abs(value) > float(np.finfo(np.float32).max) else "f32"
    return LayoutError(
        f"The value at index {index} is {value:g}, which is too large for {room}."
        + phrase(f" Clip the values, divide them by a tensor-wide scale, or keep this tensor as {wider}.")
    )


def dequantize(data: Any, type: Any, *, dtype: Any = "float32", out: Any = None, threads: int | None = None) -> Array:
    """Decodes rows of blocks (the last axis) to float32, float16 or bfloat16. Any bytes decode.

    >>> dequantize(np.zeros((4, 288), np.uint8), "q4_K").shape
    (4, 512)
    """
    kind = current_type(type)
    blocks = as_blocks(data, kind)
    dtype = resolve_dtype(dtype)
    if name_of(dtype) not in _FLOATS or not dtype.isnative:
        raise LayoutError(
            f"dequantize gives float32, float16 or bfloat16, not {dtype}. Convert its result with astype."
        )
    shape = (*blocks.shape[:-1], blocks.shape[-1] * blocks.itemsize // kind.type_size * kind.blck_size)
    target = aligned_empty(shape, dtype) if out is None else checked_out(out, blocks, shape, dtype, packed=False)
    convert(blocks, kind, target, BY_DTYPE[name_of(dtype)], None, _COST, threads)
    return target if out is None else out
