"""The layouts into which ggml's CPU backend repacks weights: the blocks of a few rows, merged field by field."""

import operator
from typing import Any, NamedTuple

from .._errors import LayoutError
from .._interop.arrays import Array, aligned_empty
from ._buffers import as_blocks
from ._native.weave import weave
from ._types import current_type


class Field(NamedTuple):
    """Part of a block. A record takes `width` bytes of it from each row in turn, until all is taken."""

    offset: int
    size: int
    width: int
    flip: int = 0  # XORed into every byte


def _half(offset: int) -> Field:
    return Field(offset, 2, 2)


# Not cut into chunks: the rows' 6-bit scales and minimums are unpacked, transposed and packed again.
_SIX_BIT_PACK = Field(4, 12, 0)


def _records(width: int) -> dict[str, tuple[Field, ...]]:
    """Each type's fields, in the order of its record."""
    return {
        "q4_0": (_half(0), Field(2, 16, width, flip=0x88)),  # makes each nibble two's complement
        "q8_0": (_half(0), Field(2, 32, width)),
        "iq4_nl": (_half(0), Field(2, 16, width)),
        "mxfp4": (Field(0, 1, 1), Field(1, 16, width)),
        "q2_K": (_half(80), _half(82), Field(0, 16, 2), Field(16, 64, width)),
        "q4_K": (_half(0), _half(2), _SIX_BIT_PACK, Field(16, 128, width)),
        "q5_K": (_half(0), _half(2), _SIX_BIT_PACK, Field(16, 32, width), Field(48, 128, width)),
        "q6_K": (_half(208), Field(192, 16, 1), Field(0, 128, width), Field(128, 64, width)),
    }


# The (rows, width) of each type. ggml also has 16x1 for RISC-V, of q4_0, q8_0, iq4_nl, q2_K and q4_K.
_SHAPES = {
    "q4_0": ((4, 4), (4, 8), (8, 8)),
    "q8_0": ((4, 4), (4, 8)),
    "iq4_nl": ((4, 4), (8, 8)),
    "mxfp4": ((4, 4), (8, 8)),
    "q2_K": ((8, 8),),
    "q4_K": ((8, 4), (8, 8)),
    "q5_K": ((8, 4), (8, 8)),
    "q6_K": ((8, 4), (8, 8)),
}
_LAYOUTS = {(name, rows, width): _records(width)[name] for name in _SHAPES for rows, width in _SHAPES[name]}


def interleave(data: Any, type: Any, rows: int, width: int) -> Array:
    """Merges the blocks of each `rows` rows, `width` bytes at a time, as ggml's layout "rows x width" does.

    `data` is what `quantize` returns, with at least two axes. The result has the same shape.
    """
    return _weave(data, type, rows, width, undo=False)


def deinterleave(data: Any, type: Any, rows: int, width: int) -> Array:
    """The inverse of `interleave`."""
    return _weave(data, type, rows, width, undo=True)


def _weave(data: Any, type: Any, rows: int, width: int, *, undo: bool) -> Array:
    kind = current_type(type)
    name = kind.type_name
    if name not in _SHAPES:
        raise LayoutError(f"tensorpack has no interleaved layout for {name}. It has them for {', '.join(_SHAPES)}.")
    try:
        fields = _LAYOUTS[name, operator.index(rows), operator.index(width)]
    except (KeyError, TypeError):
        known = " or ".join(map(str, _SHAPES[name]))
        raise LayoutError(
            f"tensorpack has no {rows!r}x{width!r} layout for {name}. Its (rows, width) are {known}, and none can "
            "stand in for another."
        ) from None
    blocks = as_blocks(data, kind)
    if blocks.ndim < 2 or blocks.shape[-2] % rows:
        raise LayoutError(
            f"The {rows}x{width} layout merges {rows} rows at a time, but the data has shape {blocks.shape}. "
            f"Pass (..., rows, bytes of a row), with a multiple of {rows} rows."
        )
    result = aligned_empty(blocks.shape, blocks.dtype)
    weave(blocks, result, fields, rows, undo)
    return result
