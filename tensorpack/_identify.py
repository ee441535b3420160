"""`identify`: which layouts a buffer could be in."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ._api import unpack
from ._arrays import Array, is_formatted_array
from ._catalog import DLA_ROW_BYTES, FORMATS
from ._checks import Shape, checked_shape
from ._dtypes import is_four_bit, resolve_dtype
from ._errors import LayoutError
from ._image_layout import ImageLayout, planes_of
from ._layout import Layout
from ._ports import packed_array, stored_dtype

_SLAB_ELEMENTS = 1 << 22
# Bytes cannot tell types of one size apart, so each format is tried with the first of each group that it takes.
USUAL_DTYPES = (("float32",), ("float16",), ("int8", "uint8"), ("int64",))


def slabs(shape: Shape) -> Iterator[tuple[slice, ...]]:
    """Regions that cover a shape in C order, each small enough to unpack however large the buffer is."""
    if math.prod(shape) <= _SLAB_ELEMENTS:
        yield tuple(slice(0, size) for size in shape)
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= _SLAB_ELEMENTS)
    steps = (*[1] * axis, _SLAB_ELEMENTS // math.prod(shape[axis + 1 :]), *shape[axis + 1 :])
    for starts in itertools.product(*(range(0, size, step) for size, step in zip(shape, steps, strict=True))):
        yield tuple(slice(start, start + step) for start, step in zip(starts, steps, strict=True))


def raw_bytes(array: Array) -> Array:
    if not array.flags.c_contiguous or array.dtype.hasobject:
        raise LayoutError(
            f"A packed buffer is C-contiguous and holds numbers, but this one has shape {array.shape}, strides "
            f"{array.strides} and dtype {array.dtype}. Pass np.ascontiguousarray(buffer)."
        )
    return array.reshape(-1).view(np.uint8)


def _nonzero_in_pixels(data: Array, layout: ImageLayout) -> int:
    images, count = data.reshape(layout.shape[0], -1), 0
    for stored, shown in zip(layout._planes(), planes_of(layout.format, *layout.shape[2:]), strict=True):
        plane = images[:, stored.offset : stored.offset + stored.rows * stored.row_bytes]
        count += int(np.count_nonzero(plane.reshape(len(images), stored.rows, -1)[:, : shown.rows, : shown.row_bytes]))
    return count


def dirty_padding(data: Array, layout: Layout | ImageLayout) -> int:
    """How many padding bytes are not zero. `data` is the buffer as flat bytes."""
    elements = math.prod(layout.shape)
    if isinstance(layout, ImageLayout):
        in_elements = _nonzero_in_pixels(data, layout)
    elif is_four_bit(layout.dtype):
        return int(elements % 2 and data[-1] >> 4 != 0)
    elif elements * layout.dtype.itemsize == layout.nbytes:
        return 0
    else:
        parts = (unpack(data, layout, region=region) for region in slabs(layout.shape))
        in_elements = sum(int(np.count_nonzero(raw_bytes(part))) for part in parts)
    return int(np.count_nonzero(data)) - in_elements


def _first_allowed(name: str, shape: Shape, dtypes: Sequence[object], dla: str | None, strict: bool) -> Layout | None:
    for dtype in dtypes:
        with contextlib.suppress(LayoutError):
            return Layout(name, shape, dtype, dla=dla, strict=strict)
    return None


def built_in_layouts(shape: Shape, dtypes: Sequence[Sequence[object]], *, strict: bool = True) -> list[Layout]:
    """Every distinct one for this shape, in the catalog's order. `dtypes` is grouped as `USUAL_DTYPES` is."""
    choices = itertools.product(FORMATS, dtypes, (None, *DLA_ROW_BYTES))
    layouts = (_first_allowed(name, shape, group, dla, strict) for name, group, dla in choices)
    return list(dict.fromkeys(layout for layout in layouts if layout is not None))


def ranked_layouts(buffer: Any, shape: Iterable[int], dtype: object, *, strict: bool = True) -> dict[Layout, int]:
    """The layouts that fit, likeliest first, each with its count of dirty padding bytes."""
    shape = checked_shape(shape)
    array = packed_array(buffer, shape)
    data = raw_bytes(array)
    dtype = stored_dtype(array) if dtype is None else dtype
    layouts = built_in_layouts(shape, USUAL_DTYPES if dtype is None else [[resolve_dtype(dtype)]], strict=strict)
    may_be_longer = is_formatted_array(buffer)
    fitting = [each for each in layouts if each.nbytes == data.size or (may_be_longer and each.nbytes < data.size)]
    dirt = {layout: dirty_padding(data[: layout.nbytes], layout) for layout in fitting}
    return dict(sorted(dirt.items(), key=lambda item: (item[1] > 0, item[0].nbytes < data.size)))


def identify(buffer: Any, shape: Iterable[int], dtype: object = None) -> list[Layout]:
    """The built-in layouts of this logical shape that fit the buffer's size, those with all-zero padding first.

    Ties go in `TensorFormat` order, Ascend last. Raw bytes without a `dtype` are tried with one type of each size.

        >>> from tensorpack import pack
        >>> identify(pack(np.ones((1, 20, 5, 5), "int8"), "chw32"), (1, 20, 5, 5))[0]
        Layout('CHW32', (1, 20, 5, 5), 'int8')
    """
    return list(ranked_layouts(buffer, shape, dtype))
