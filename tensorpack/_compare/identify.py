"""`identify`: which layouts a buffer could be in."""

import contextlib
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from .._api.ports import packed_array, stored_dtype
from .._catalog.layout import Layout
from .._catalog.rows import DLA_ROW_BYTES, FORMATS, named_format, row_of
from .._checks import Shape, checked_shape
from .._dtypes import is_four_bit, resolve_dtype
from .._errors import LayoutError
from .._interop.arrays import is_formatted_array
from .padding import dirty_padding, raw_bytes

# Bytes cannot tell types of one size apart, so each format is tried with one of each group: its own first choice.
_FOUR_BIT = ("int4", "uint4")
USUAL_DTYPES = (("float32",), ("float16",), ("int8", "uint8"), ("int64",), _FOUR_BIT)


def _first_allowed(name: str, shape: Shape, dtypes: Sequence[object], dla: str | None, strict: bool) -> list[Layout]:
    """Two, where the dtype leaves Ascend's C0 open."""
    preferred = [dtype for dtype in row_of(FORMATS[name]).dtypes if dtype in dtypes]
    for dtype in map(resolve_dtype, [*preferred, *dtypes]):
        sizes = (16, 32 // dtype.itemsize) if FORMATS[name]._lacks_c0(dtype) else (0,)
        with contextlib.suppress(LayoutError):
            return [Layout(named_format(name, c0), shape, dtype, dla=dla, strict=strict) for c0 in sizes]
    return []


def built_in_layouts(shape: Shape, dtypes: Sequence[Sequence[object]], *, strict: bool = True) -> list[Layout]:
    """Every distinct one for this shape, in the catalog's order. `dtypes` is grouped as `USUAL_DTYPES` is."""
    choices = itertools.product(FORMATS, dtypes, (None, *DLA_ROW_BYTES))
    layouts = (_first_allowed(name, shape, group, dla, strict) for name, group, dla in choices)
    return list(dict.fromkeys(itertools.chain.from_iterable(layouts)))


def ranked_layouts(buffer: Any, shape: Iterable[int], dtype: object, *, strict: bool = True) -> dict[Layout, int]:
    """The layouts that fit, likeliest first, each with its count of dirty padding bytes."""
    shape = checked_shape(shape)
    array = packed_array(buffer, shape)
    data = raw_bytes(array)
    known = stored_dtype(array) if dtype is None else resolve_dtype(dtype)
    layouts = built_in_layouts(shape, USUAL_DTYPES if known is None else [[known]], strict=strict)
    if dtype is None and array.dtype.kind in "iu" and all(each.nbytes != data.size for each in layouts):
        layouts += built_in_layouts(shape, [_FOUR_BIT], strict=strict)  # checkpoints hold them in int32
    may_be_longer = is_formatted_array(buffer)
    fitting = [each for each in layouts if each.nbytes == data.size or (may_be_longer and each.nbytes < data.size)]
    dirt = {layout: dirty_padding(data[: layout.nbytes], layout) for layout in fitting}
    ranked = sorted(dirt, key=lambda layout: (dirt[layout] > 0, layout.nbytes < data.size, is_four_bit(layout.dtype)))
    return {layout: dirt[layout] for layout in ranked}


def identify(buffer: Any, shape: Iterable[int], dtype: object = None) -> list[Layout]:
    """The built-in layouts of this logical shape that fit the buffer's size, those with all-zero padding first.

    Ties go in `TensorFormat` order, Ascend last, with both of its C0 for wide types; then the 4-bit types.
    Raw bytes without a `dtype` are tried with one type of each size.

        >>> from tensorpack import pack
        >>> identify(pack(np.ones((1, 20, 5, 5), "int8"), "chw32"), (1, 20, 5, 5))[0]
        Layout('CHW32', (1, 20, 5, 5), 'int8')
    """
    return list(ranked_layouts(buffer, shape, dtype))
